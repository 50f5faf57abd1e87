package textfile

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

const maxMessageRunes = 400 // a message quotes keys, which can be as long as the file

// TOML decodes text into v and refuses keys that v has no field for. An error
// is one line, "name:LINE: cause; cure".
func TOML(name, text string, v any) error {
	unknown, err := LenientTOML(name, text, v)
	if err == nil && len(unknown) > 0 {
		return errors.New(unknown[0])
	}
	return err
}

// formatKey may head any file. Only CheckFormat reads it.
const formatKey = "format"

// CheckFormat refuses a TOML file of a later release. Call it before TOML, which would
// blame the file's new keys. A file that states no format has the first.
func CheckFormat(name, text string, reads int64) error {
	var top map[string]any
	_ = toml.Unmarshal([]byte(text), &top) // TOML says what is wrong with it
	stated, found := top[formatKey]
	switch n, _ := stated.(int64); {
	case n > reads:
		return fmt.Errorf("%s: format %d is newer than this skillforest reads (%d); upgrade it", name, n, reads)
	case found && n < 1:
		return fmt.Errorf("%s: format is not a version's number; write format = %d", name, reads)
	}
	return nil
}

// LenientTOML is TOML, but skips unknown keys and returns a warning for each.
func LenientTOML(name, text string, v any) (warnings []string, err error) {
	err = toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(v)
	target := reflect.TypeOf(v)
	at := func(line int, message string) string {
		return fmt.Sprintf("%s:%d: %s", name, line, OneLine(message, maxMessageRunes))
	}
	if strict, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		for _, e := range strict.Errors {
			if line, _ := e.Position(); !slices.Equal(e.Key(), toml.Key{formatKey}) {
				warnings = append(warnings, at(line, explainUnknown(target, e.Key())))
			}
		}
		return warnings, nil
	}
	if e, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := e.Position()
		return nil, errors.New(at(line, explain(e, text, target)))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %s; correct the file", name, OneLine(strings.TrimPrefix(err.Error(), "toml: "), maxMessageRunes))
	}
	return nil, nil
}

func explainUnknown(target reflect.Type, key []string) string {
	t, known := follow(target, key)
	known = min(known, len(key)-1)
	cause := fmt.Sprintf("unknown key %q", strings.Join(key[:known+1], "."))
	names, _ := fields(t)
	if near := Nearest(key[known], names); near != "" {
		return fmt.Sprintf("%s; did you mean %q?", cause, near)
	}
	return fmt.Sprintf("%s; remove it, or use one of: %s", cause, strings.Join(names, ", "))
}

// follow returns the type that key leads to within t, and how many of its parts lead anywhere.
func follow(t reflect.Type, key []string) (reflect.Type, int) {
	for i, part := range key {
		t = element(t)
		if t.Kind() == reflect.Map {
			t = t.Elem()
			continue
		}
		_, types := fields(t)
		next, ok := types[strings.ToLower(part)]
		if !ok {
			return t, i
		}
		t = next
	}
	return t, len(key)
}

// element looks through pointers and lists.
func element(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Array {
		t = t.Elem()
	}
	return t
}

// fields returns a struct's keys in order, and their types by lower-case key.
func fields(t reflect.Type) (names []string, types map[string]reflect.Type) {
	if t.Kind() != reflect.Struct {
		return nil, nil
	}
	types = map[string]reflect.Type{}
	for _, f := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(f.Tag.Get("toml"), ",")
		if !f.IsExported() || name == "-" || f.Anonymous && name == "" {
			continue
		}
		if name == "" {
			name = strings.ToLower(f.Name)
		}
		names = append(names, name)
		types[strings.ToLower(name)] = f.Type
	}
	return names, types
}
