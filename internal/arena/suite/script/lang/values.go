package lang

import (
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"skillforest/internal/textfile"
)

// A declared value is what a builtin such as tool() returns. A script can only
// pass it on.
type declared[T any] struct {
	maker string
	value T
}

func declare[T any](c invocation, value T) starlark.Value { return &declared[T]{c.name, value} }

func (d *declared[T]) String() string        { return d.Type() }
func (d *declared[T]) Type() string          { return d.maker + "()" }
func (d *declared[T]) Freeze()               {}
func (d *declared[T]) Truth() starlark.Bool  { return true }
func (d *declared[T]) Hash() (uint32, error) { return 0, fmt.Errorf("unhashable type: %s", d.Type()) }

// one reads a declared value. what names the argument, and maker the builtin.
func one[T any](what, maker string, v starlark.Value) (T, error) {
	d, ok := v.(*declared[T])
	if !ok {
		var zero T
		return zero, fmt.Errorf("%s: got %s, want %s", what, v.Type(), maker)
	}
	return d.value, nil
}

// several reads a list of declared values.
func several[T any](what, maker string, v starlark.Value) ([]T, error) {
	return each(what, v, maxItems, func(item starlark.Value) (T, error) { return one[T](what, maker, item) })
}

// each converts the items of a list. Any other value stands for a list of one,
// and None for an empty one.
func each[T any](what string, v starlark.Value, most int, convert func(starlark.Value) (T, error)) ([]T, error) {
	var list starlark.Indexable = starlark.Tuple{v}
	switch v := v.(type) {
	case nil, starlark.NoneType:
		return nil, nil
	case *starlark.List:
		list = v
	case starlark.Tuple:
		list = v
	}
	if list.Len() > most {
		return nil, fmt.Errorf("%s has %d items; keep to %d", what, list.Len(), most)
	}
	out := make([]T, list.Len())
	for i := range out {
		var err error
		if out[i], err = convert(list.Index(i)); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// prose reads text that is not empty.
func prose(what string, v starlark.Value) (string, error) {
	s, ok := v.(starlark.String)
	text := strings.TrimSpace(string(s))
	switch {
	case !ok:
		return "", fmt.Errorf("%s: got %s, want text", what, v.Type())
	case text == "":
		return "", fmt.Errorf("%s is empty", what)
	case len(text) > maxTextBytes:
		return "", fmt.Errorf("%s is longer than %s; shorten it", what, textfile.Size(maxTextBytes))
	}
	return strings.ToValidUTF8(text, "?"), nil
}

func texts(what string, v starlark.Value, most int) ([]string, error) {
	return each(what, v, most, func(item starlark.Value) (string, error) { return prose(what, item) })
}

// among refuses a word that is not one of the choices.
func among[S ~string](what string, word S, choices []S) error {
	if slices.Contains(choices, word) {
		return nil
	}
	names := make([]string, len(choices))
	for i, c := range choices {
		names[i] = string(c)
	}
	if near := textfile.Nearest(string(word), names); near != "" {
		return fmt.Errorf("there is no %s %.50q; did you mean %s?", what, word, near)
	} else if len(names) == 0 {
		return fmt.Errorf("there is no %s %.50q, or any other", what, word)
	}
	return fmt.Errorf("there is no %s %.50q; use one of %s", what, word, strings.Join(names, ", "))
}

const maxNameLength = 64 // what providers allow for a tool

// checkName refuses a name that a provider or an attack file would.
func checkName(what, name string) error {
	odd := func(r rune) bool {
		return r > 'z' || !isLetter(byte(r)) && (r < '0' || r > '9') && r != '_' && r != '-'
	}
	if name == "" || len(name) > maxNameLength || strings.ContainsFunc(name, odd) {
		return fmt.Errorf("%.70q cannot name %s; use 1 to %d letters, digits, _ and -", name, what, maxNameLength)
	}
	return nil
}

func isLetter(b byte) bool { return b|0x20 >= 'a' && b|0x20 <= 'z' }

// object makes a value with fields and methods, such as w.
func object(name string, fields starlark.StringDict, methods map[string]function) starlark.Value {
	members := functions(methods)
	for key, v := range fields {
		members[key] = v
	}
	return starlarkstruct.FromStringDict(starlark.String(name), members)
}
