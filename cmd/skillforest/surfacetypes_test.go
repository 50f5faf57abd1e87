package main

import (
	"cmp"
	"go/ast"
	"go/types"
	"reflect"
	"slices"
	"strings"
)

func fact(name string, optional bool, kind string) string {
	if optional {
		name += "?"
	}
	return name + "=" + kind
}

// value adds the fields of what an expression is in JSON. A map's are the keys that are written out.
func (s surface) value(subject string, src *source, e ast.Expr) { s.valueAt(subject+" ", src, e) }

func (s surface) valueAt(at string, src *source, e ast.Expr) string {
	t := types.Default(src.info.TypeOf(e))
	if results, ok := t.(*types.Tuple); ok {
		t = results.At(0).Type()
	}
	literal := src.mapLiteral(e)
	if literal == nil || len(literal.Elts) == 0 {
		return s.describe(at, "json", t, nil)
	}
	for _, element := range literal.Elts {
		pair := element.(*ast.KeyValueExpr)
		if name, known := src.constant(pair.Key); known {
			_, isPointer := src.info.TypeOf(pair.Value).(*types.Pointer)
			s.add(strings.TrimSpace(at), fact(name, isPointer, s.valueAt(at+"."+name, src, pair.Value)))
		}
	}
	return "object"
}

// marshalled says what the types with a MarshalJSON of their own give. Any other is "any".
var marshalled = map[string]string{internal + "arena/score.Rate": "number", "time.Time": "string"}

// describe gives a type's name in JSON or TOML, and adds the fields of the objects in it.
func (s surface) describe(at, tag string, t types.Type, within []types.Type) string {
	t = types.Unalias(t)
	has := func(method string) bool { return types.NewMethodSet(types.NewPointer(t)).Lookup(nil, method) != nil }
	if _, named := t.(*types.Named); named && has("MarshalJSON") {
		return cmp.Or(marshalled[t.String()], "any")
	} else if named && has("MarshalText") {
		return "string"
	}
	switch u := t.Underlying().(type) {
	case *types.Pointer:
		return s.describe(at, tag, u.Elem(), within)
	case *types.Map:
		return "{}" + s.describe(at+"{}", tag, u.Elem(), within)
	case *types.Array:
		return "[]" + s.describe(at+"[]", tag, u.Elem(), within)
	case *types.Slice:
		if types.Identical(u.Elem(), types.Typ[types.Byte]) {
			return "string"
		}
		return "[]" + s.describe(at+"[]", tag, u.Elem(), within)
	case *types.Struct:
		if !slices.Contains(within, t) {
			s.fields(at, tag, u, append(within, t), nil)
		}
		return "object"
	case *types.Basic:
		for info, name := range map[types.BasicInfo]string{types.IsBoolean: "boolean", types.IsInteger: "integer", types.IsFloat: "number", types.IsString: "string"} {
			if u.Info()&info != 0 {
				return name
			}
		}
	}
	return "any"
}

// fields adds a struct's, and then those of the structs embedded in it that they do not hide.
func (s surface) fields(at, tag string, of *types.Struct, within []types.Type, hidden []string) {
	var embedded []*types.Struct
	for i := range of.NumFields() {
		f := of.Field(i)
		name, options, _ := strings.Cut(reflect.StructTag(of.Tag(i)).Get(tag), ",")
		t := f.Type()
		pointer, isPointer := t.(*types.Pointer)
		if isPointer {
			t = pointer.Elem()
		}
		if inner, ok := t.Underlying().(*types.Struct); ok && f.Embedded() && name == "" {
			embedded = append(embedded, inner)
		} else if name = cmp.Or(name, f.Name()); f.Exported() && name != "-" && !slices.Contains(hidden, name) {
			hidden = append(slices.Clip(hidden), name)
			optional := tag == "json" && (isPointer || strings.Contains(options, "omit"))
			s.add(strings.TrimSpace(at), fact(name, optional, s.describe(at+"."+name, tag, t, within)))
		}
	}
	for _, inner := range embedded {
		s.fields(at, tag, inner, within, hidden)
	}
}
