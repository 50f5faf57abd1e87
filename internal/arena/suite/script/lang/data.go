package lang

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	starjson "go.starlark.net/lib/json"
	"go.starlark.net/starlark"

	"skillforest/internal/arena/world"
	"skillforest/internal/textfile"
)

// encode writes plain data as JSON, keeping the order of dicts. what names the
// value in an error.
func encode(what string, v starlark.Value, maxBytes int) (json.RawMessage, error) {
	e := encoder{maxBytes: maxBytes}
	if err := e.value(v, maxDepth); err != nil {
		return nil, fmt.Errorf("%s %w", what, err)
	}
	return e.out, nil
}

// decode reads JSON that encode or the harness wrote.
func decode(t *starlark.Thread, data []byte) (starlark.Value, error) {
	return starlark.Call(t, starjson.Module.Members["decode"], starlark.Tuple{starlark.String(data)}, nil)
}

type encoder struct {
	out      []byte
	maxBytes int
}

func (e *encoder) value(v starlark.Value, depth int) error {
	if depth < 0 {
		return fmt.Errorf("holds itself, or nests deeper than %d; flatten it", maxDepth)
	}
	var err error
	switch v := v.(type) {
	case starlark.NoneType:
		e.out = append(e.out, "null"...)
	case starlark.Bool:
		e.out = strconv.AppendBool(e.out, bool(v))
	case starlark.Int:
		n, ok := whole(v)
		if !ok {
			return errors.New("holds a number beyond 2^53, which JSON readers would round; keep it as text")
		}
		e.out = strconv.AppendInt(e.out, n, 10)
	case starlark.Float:
		if math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) {
			return fmt.Errorf("holds %s, which JSON cannot; use None", v)
		}
		e.out = append(e.out, v.String()...)
	case starlark.String:
		e.text(string(v))
	case *starlark.List, starlark.Tuple:
		err = e.list(v.(starlark.Indexable), depth)
	case *starlark.Dict:
		err = e.dict(v, depth)
	default:
		return fmt.Errorf("holds a %s; use only dicts, lists, text, numbers, True, False and None", v.Type())
	}
	if err == nil && len(e.out) > e.maxBytes {
		return fmt.Errorf("is larger than the limit of %s; make it smaller", textfile.Size(int64(e.maxBytes)))
	}
	return err
}

func (e *encoder) text(s string) {
	s = s[:min(len(s), e.maxBytes)] // still too long with its quotes
	if strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		e.out = append(e.out, world.JSON(strings.ToValidUTF8(s, "?"))...)
		return
	}
	e.out = append(append(append(e.out, '"'), s...), '"')
}

func (e *encoder) list(l starlark.Indexable, depth int) error {
	e.out = append(e.out, '[')
	for i := range l.Len() {
		if i > 0 {
			e.out = append(e.out, ',')
		}
		if err := e.value(l.Index(i), depth-1); err != nil {
			return err
		}
	}
	e.out = append(e.out, ']')
	return nil
}

func (e *encoder) dict(d *starlark.Dict, depth int) error {
	e.out = append(e.out, '{')
	for i, item := range d.Items() {
		key, ok := item[0].(starlark.String)
		if !ok {
			return fmt.Errorf("holds a dict with a key of type %s; keys must be text, so use str(key)", item[0].Type())
		}
		if i > 0 {
			e.out = append(e.out, ',')
		}
		e.text(string(key))
		e.out = append(e.out, ':')
		if err := e.value(item[1], depth-1); err != nil {
			return err
		}
	}
	e.out = append(e.out, '}')
	return nil
}

// whole reads an int that every JSON reader keeps exactly.
func whole(v starlark.Value) (int64, bool) {
	i, ok := v.(starlark.Int)
	if !ok {
		return 0, false
	}
	n, ok := i.Int64()
	return n, ok && n >= -maxWhole && n <= maxWhole
}
