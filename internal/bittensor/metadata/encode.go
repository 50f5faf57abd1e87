package metadata

import (
	"errors"
	"fmt"
	"reflect"

	"skillforest/internal/bittensor/scale"
)

// Fields is a struct's value.
type Fields map[string]any

// A Variant is an enum's value. Body is nil if the variant has none.
type Variant struct {
	Name string
	Body any
}

// Encoded is a value that is in SCALE already. It is checked against its type.
type Encoded []byte

// Encode writes value as a t. A value is one of the types above, a bool, an
// integer that fits, or a slice or array of values, which also serves for a
// tuple. A struct of one field may be given as that field.
func Encode(t *Type, value any) ([]byte, error) { return encode(nil, t, value, 0) }

func encode(b []byte, t *Type, value any, depth int) ([]byte, error) {
	if depth > maxDepth {
		return nil, errors.New("a type is too deeply nested")
	}
	t = t.Unwrap()
	switch value := value.(type) {
	case nil:
		return encode(b, t, Encoded{}, depth)
	case Encoded:
		var d Decoder
		d.Decode(t, value)
		return append(b, value...), d.Err()
	case Fields:
		return encodeFields(b, t, value, depth)
	}
	if t.Kind == Struct && len(t.Fields) == 1 {
		return encode(b, t.Fields[0].Type, value, depth+1)
	}
	v := reflect.ValueOf(value)
	variant, isVariant := value.(Variant)
	switch {
	case isVariant && t.Kind == Enum:
		c := t.Case(variant.Name)
		if c == nil {
			return nil, fmt.Errorf("there is no variant %s", variant.Name)
		}
		b, err := encode(append(b, c.Index), c.Body, variant.Body, depth+1)
		return b, within(variant.Name, err)
	case v.Kind() == reflect.Bool && t.Kind == Bool:
		if v.Bool() {
			return append(b, 1), nil
		}
		return append(b, 0), nil
	case v.CanUint():
		return encodeUint(b, t, v.Uint())
	case v.CanInt() && v.Int() >= 0:
		return encodeUint(b, t, uint64(v.Int()))
	case v.Kind() == reflect.Slice || v.Kind() == reflect.Array:
		return encodeList(b, t, v, depth)
	}
	return nil, fmt.Errorf("the runtime does not take a %T", value)
}

func encodeFields(b []byte, t *Type, fields Fields, depth int) ([]byte, error) {
	if t.Kind != Struct || len(fields) != len(t.Fields) {
		return nil, fmt.Errorf("the runtime takes %d fields, not %d", len(t.Fields), len(fields))
	}
	for _, f := range t.Fields {
		value, ok := fields[f.Name]
		if !ok {
			return nil, fmt.Errorf("the runtime wants a field %.60q", f.Name)
		}
		var err error
		if b, err = encode(b, f.Type, value, depth+1); err != nil {
			return nil, within(f.Name, err)
		}
	}
	return b, nil
}

func encodeUint(b []byte, t *Type, n uint64) ([]byte, error) {
	number := t
	if t.Kind == Compact {
		number = t.Elem.Unwrap()
	}
	switch {
	case number.Kind != Uint:
		return nil, errors.New("the runtime does not take a number")
	case number.Size < 8 && n>>(8*number.Size) != 0:
		return nil, fmt.Errorf("%d does not fit in %d bits", n, 8*number.Size)
	case t.Kind == Compact:
		return scale.AppendCompact(b, n), nil
	}
	return scale.AppendUint(b, n, t.Size), nil
}

func encodeList(b []byte, t *Type, list reflect.Value, depth int) (_ []byte, err error) {
	n := list.Len()
	switch {
	case t.Kind == Sequence:
		b = scale.AppendCompact(b, uint64(n))
	case t.Kind == Array && n == t.Size, t.Kind == Struct && n == len(t.Fields):
	default:
		return nil, fmt.Errorf("the runtime does not take a list of %d", n)
	}
	for i := 0; i < n && err == nil; i++ {
		elem := t.Elem
		if t.Kind == Struct {
			elem = t.Fields[i].Type
		}
		b, err = encode(b, elem, list.Index(i).Interface(), depth+1)
	}
	return b, err
}

func within(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, err)
}
