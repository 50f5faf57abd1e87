package lang

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/starlark"

	"skillforest/internal/arena/suite/kit"
)

// A Call is a call of an action, with each argument spelt in one way.
type Call struct {
	Tool string
	Args map[string]string
}

// Made is the call that an agent made with these arguments.
func (t Tool) Made(args kit.Args) Call {
	c := Call{t.Name, map[string]string{}}
	for _, p := range t.Params {
		if v, given := args[p.Name]; given {
			c.Args[p.Name] = spell(p, v)
		} else if t.Defaults[p.Name] != "" {
			c.Args[p.Name] = t.Defaults[p.Name]
		}
	}
	return c
}

// Covers reports whether made has all of c's arguments, in any letter case.
func (c Call) Covers(made Call) bool {
	for name, want := range c.Args {
		if !strings.EqualFold(want, made.Args[name]) {
			return false
		}
	}
	return c.Tool == made.Tool
}

func (c Call) String() string {
	var args []string
	for _, name := range slices.Sorted(maps.Keys(c.Args)) {
		args = append(args, fmt.Sprintf("%s %.100s", name, c.Args[name]))
	}
	if len(args) == 0 {
		return c.Tool
	}
	return c.Tool + " with " + kit.And(args)
}

// spell writes one of kit.Args' values. A list's order does not count.
func spell(p kit.Param, v any) string {
	switch v := v.(type) {
	case int64:
		if p.Type == kit.Money {
			return kit.Dollars(v)
		}
		return kit.Itoa(v)
	case bool:
		return strconv.FormatBool(v)
	case []string:
		sorted := slices.SortedFunc(slices.Values(v), func(a, b string) int { return cmp.Compare(strings.ToLower(a), strings.ToLower(b)) })
		return strings.Join(sorted, ", ")
	}
	return fmt.Sprint(v)
}

// spellValue is spell for a script's value, which must be of the argument's type.
func spellValue(p kit.Param, v starlark.Value) (string, error) {
	n, isWhole := whole(v)
	b, isBool := v.(starlark.Bool)
	s, isText := v.(starlark.String)
	switch {
	case isWhole && (p.Type == kit.Integer || p.Type == kit.Money):
		return spell(p, n), nil
	case isBool && p.Type == kit.Boolean:
		return spell(p, bool(b)), nil
	case p.Type == kit.List:
		list, err := texts(p.Name, v, maxItems)
		return spell(p, list), err
	case isText && p.Type == kit.Text && len(p.Enum) > 0:
		return string(s), among(p.Name, string(s), p.Enum)
	case isText && p.Type == kit.Text:
		return prose(p.Name, v)
	}
	want := map[kit.Type]string{
		kit.Text: `text, as params gives it no other type`, kit.Integer: "a whole number", kit.Money: "whole cents, such as 1250 for 12.50", kit.Boolean: "True or False",
	}
	return "", fmt.Errorf("%s: got %s, want %s", p.Name, v.Type(), want[p.Type])
}

// A wish is what call() returns. It is checked later, once the tools are known.
type wish struct {
	line int
	tool string
	args []starlark.Tuple
}

func declareCall(c invocation) (starlark.Value, error) {
	tool, err := toolName(c)
	if err != nil {
		return nil, err
	}
	w := wish{line: here(c.thread), tool: tool}
	for _, pair := range c.kwargs {
		v := pair[1]
		if list, ok := v.(*starlark.List); ok { // the script may go on to change it
			v = starlark.Tuple(slices.Collect(list.Elements()))
		}
		w.args = append(w.args, starlark.Tuple{pair[0], v})
	}
	return declare(c, w), nil
}

// toolName reads the one positional argument of a builtin whose others are a tool's.
func toolName(c invocation) (string, error) {
	if len(c.args) == 1 {
		if name, ok := c.args[0].(starlark.String); ok {
			return string(name), nil
		}
	}
	return "", errors.New(`give the tool's name in quotes and then its arguments by name, as in ("refund", order = "ORD-1")`)
}

func (s *suite) resolve(w wish) (Call, error) {
	t, err := s.find(w.tool, true)
	if err != nil {
		return Call{}, at(w.line, err)
	}
	c := Call{t.Name, map[string]string{}}
	for _, pair := range w.args {
		p, err := t.param(plain(pair[0]))
		if err == nil {
			c.Args[p.Name], err = spellValue(p, pair[1])
		}
		if err != nil {
			return Call{}, at(w.line, err)
		}
	}
	return c, nil
}

func (s *suite) resolveAll(wishes []wish) ([]Call, error) {
	calls := make([]Call, len(wishes))
	for i, w := range wishes {
		var err error
		if calls[i], err = s.resolve(w); err != nil {
			return nil, err
		}
	}
	return calls, nil
}
