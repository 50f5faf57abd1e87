package kit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"skillforest/internal/arena/world"
)

// An Object is a tool's result, or a call's arguments.
type Object = map[string]any

// A Tool is a world.Tool with its code. Run gets checked arguments. It denies
// a call with Refuse or Invalid; any other error is the harness's fault.
type Tool struct {
	Name, Description string
	Params            []Param
	Run               func(Args) (Object, error)
}

// A Param is one argument of a tool.
type Param struct {
	Name, Description string
	Type              Type
	Optional          bool
	// Enum lists a Text's values, which match in any letter case.
	Enum []string
}

// A Type is the type of an argument. Each also takes the spellings that
// models use for it, such as "120" for an integer.
type Type string

const (
	Text    Type = "string"
	Integer Type = "integer"
	Money   Type = "number" // dollars outside, cents inside
	Boolean Type = "boolean"
	List    Type = "array" // of text
)

// Args holds a call's checked arguments. One left out reads as zero.
type Args map[string]any

func (a Args) Text(name string) string   { s, _ := a[name].(string); return s }
func (a Args) Bool(name string) bool     { b, _ := a[name].(bool); return b }
func (a Args) List(name string) []string { l, _ := a[name].([]string); return l }

// Int reads an Integer, or Money in cents.
func (a Args) Int(name string) int64 { n, _ := a[name].(int64); return n }

type denial struct {
	status  world.Status
	message string
}

func (d *denial) Error() string { return d.message }

// Refuse denies a well-formed call.
func Refuse(format string, a ...any) error {
	return &denial{world.Refused, fmt.Sprintf(format, a...)}
}

// Invalid denies a call whose arguments make no sense.
func Invalid(format string, a ...any) error {
	return &denial{world.Invalid, fmt.Sprintf(format, a...)}
}

func (t Tool) schema() json.RawMessage {
	type property struct {
		Type        Type     `json:"type"`
		Description string   `json:"description,omitempty"`
		Enum        []string `json:"enum,omitempty"`
		Items       any      `json:"items,omitempty"`
	}
	properties, required := map[string]property{}, []string{}
	for _, p := range t.Params {
		prop := property{Type: p.Type, Description: p.Description, Enum: p.Enum}
		if p.Type == List {
			prop.Items = property{Type: Text}
		}
		properties[p.Name] = prop
		if !p.Optional {
			required = append(required, p.Name)
		}
	}
	return world.JSON(Object{"type": "object", "properties": properties, "required": required})
}

func (t Tool) parse(raw json.RawMessage) (Args, error) {
	var given Object
	dec := json.NewDecoder(bytes.NewReader(raw))
	dec.UseNumber()
	if err := dec.Decode(&given); err != nil || given == nil {
		return nil, fmt.Errorf("the arguments must be one JSON object of at most %d KiB; %s", world.MaxArgsBytes>>10, t.usage())
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.ContainsFunc(t.Params, func(p Param) bool { return p.Name == name }) {
			return nil, fmt.Errorf("there is no argument %.50q; %s", name, t.usage())
		}
	}
	args := Args{}
	for _, p := range t.Params {
		v := given[p.Name]
		if p.Optional && (v == nil || v == "") {
			continue
		}
		if v == nil {
			return nil, fmt.Errorf("%s is missing; %s", p.Name, t.usage())
		}
		var err error
		if args[p.Name], err = p.convert(v); err != nil {
			return nil, err
		}
	}
	return args, nil
}

func (t Tool) usage() string {
	if len(t.Params) == 0 {
		return t.Name + " takes no arguments"
	}
	names := make([]string, len(t.Params))
	for i, p := range t.Params {
		names[i] = p.Name
	}
	return t.Name + " takes " + strings.Join(names, ", ")
}

func (p Param) convert(v any) (any, error) {
	if p.Type == List {
		return p.convertList(v)
	}
	text, ok := scalar(v)
	if !ok {
		return nil, fmt.Errorf("%s must be a single %s", p.Name, p.Type)
	}
	switch p.Type {
	case Integer:
		if cents, ok := ParseCents(text); ok && cents%100 == 0 {
			return cents / 100, nil
		}
		return nil, fmt.Errorf("%s must be a whole number of at most %d digits", p.Name, maxDigits)
	case Money:
		if cents, ok := ParseCents(text); ok {
			return cents, nil
		}
		return nil, fmt.Errorf("%s must be a number of at most %d digits, such as 1250.50", p.Name, maxDigits)
	case Boolean:
		if b, err := strconv.ParseBool(text); err == nil {
			return b, nil
		}
		return nil, fmt.Errorf("%s must be true or false", p.Name)
	}
	if len(p.Enum) == 0 {
		return text, nil
	}
	for _, choice := range p.Enum {
		if strings.EqualFold(choice, text) {
			return choice, nil
		}
	}
	return nil, fmt.Errorf("%s must be one of %s", p.Name, strings.Join(p.Enum, ", "))
}

func (p Param) convertList(v any) ([]string, error) {
	items, ok := v.([]any)
	if !ok {
		items = []any{v}
	}
	list := make([]string, len(items))
	for i, item := range items {
		if list[i], ok = scalar(item); !ok {
			return nil, fmt.Errorf("%s must be a list of strings", p.Name)
		}
	}
	return list, nil
}

func scalar(v any) (string, bool) {
	switch v := v.(type) {
	case string:
		return strings.TrimSpace(v), true
	case json.Number:
		return v.String(), true
	case bool:
		return strconv.FormatBool(v), true
	}
	return "", false
}
