package metadatatest

import "skillforest/internal/bittensor/metadata"

// Uint is an unsigned integer of so many bits.
func Uint(bits int) *metadata.Type { return &metadata.Type{Kind: metadata.Uint, Size: bits / 8} }

func Compact(t *metadata.Type) *metadata.Type { return &metadata.Type{Kind: metadata.Compact, Elem: t} }

func List(t *metadata.Type) *metadata.Type { return &metadata.Type{Kind: metadata.Sequence, Elem: t} }

func Array(n int, t *metadata.Type) *metadata.Type {
	return &metadata.Type{Kind: metadata.Array, Size: n, Elem: t}
}

func Tuple(types ...*metadata.Type) *metadata.Type {
	t := new(metadata.Type)
	for _, field := range types {
		t.Fields = append(t.Fields, metadata.Field{Type: field})
	}
	return t
}

// Struct takes names and types in turn.
func Struct(fields ...any) *metadata.Type {
	t := new(metadata.Type)
	for i := 0; i < len(fields); i += 2 {
		t.Fields = append(t.Fields, metadata.Field{Name: fields[i].(string), Type: fields[i+1].(*metadata.Type)})
	}
	return t
}

// Enum takes names, each followed by its Struct or Tuple if it has a body. They are numbered from first.
func Enum(first byte, cases ...any) *metadata.Type {
	t := &metadata.Type{Kind: metadata.Enum}
	for _, c := range cases {
		if name, ok := c.(string); ok {
			t.Cases = append(t.Cases, metadata.Case{Name: name, Index: first + byte(len(t.Cases)), Body: Tuple(), Docs: "About " + name + "."})
		} else {
			t.Cases[len(t.Cases)-1].Body = c.(*metadata.Type)
		}
	}
	return t
}

// Complete gives each field of a t that value leaves out a zero, at any depth.
func Complete(t *metadata.Type, value any) any {
	t = t.Unwrap()
	switch value := value.(type) {
	case nil:
		return zero(t)
	case metadata.Fields:
		whole := metadata.Fields{}
		for _, f := range t.Fields {
			whole[f.Name] = Complete(f.Type, value[f.Name])
		}
		return whole
	case metadata.Variant:
		return metadata.Variant{Name: value.Name, Body: Complete(t.Case(value.Name).Body, value.Body)}
	case []metadata.Fields:
		var whole []any
		for _, item := range value {
			whole = append(whole, Complete(t.Elem, item))
		}
		return whole
	}
	return value
}

func zero(t *metadata.Type) (data metadata.Encoded) {
	switch t.Kind {
	case metadata.Struct:
		for _, f := range t.Fields {
			data = append(data, zero(f.Type)...)
		}
	case metadata.Enum:
		data = append(append(data, t.Cases[0].Index), zero(t.Cases[0].Body)...)
	case metadata.Array:
		for range t.Size {
			data = append(data, zero(t.Elem)...)
		}
	default:
		data = make([]byte, max(t.Size, 1))
	}
	return data
}
