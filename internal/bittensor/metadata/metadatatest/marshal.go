// Package metadatatest writes metadata, so that tests need none from a real chain.
package metadatatest

import (
	"maps"
	"math/bits"
	"slices"
	"strings"

	"skillforest/internal/bittensor/metadata"
	"skillforest/internal/bittensor/scale"
)

// Marshal writes m in the layout of its version.
func Marshal(m *metadata.Metadata) []byte {
	w := &writer{v15: m.Version >= 15, v16: m.Version >= 16, ids: map[*metadata.Type]int{}, x: m.Extrinsic, extrinsic: Tuple()}
	w.count(len(m.Pallets))
	for _, name := range slices.Sorted(maps.Keys(m.Pallets)) {
		w.pallet(name, m.Pallets[name])
	}
	w.transaction()
	if w.v15 {
		w.count(len(m.APIs))
		for _, name := range slices.Sorted(maps.Keys(m.APIs)) {
			w.api(name, m.APIs[name])
		}
		w.ref(w.x.Call, w.x.Call, w.x.Call)
		w.count(0)
	}
	body := w.data
	w.data = nil
	for id := 0; id < len(w.types); id++ { // writing one may add others
		w.count(id)
		w.describe(w.types[id])
	}
	return slices.Concat([]byte("meta"), scale.AppendCompact([]byte{byte(m.Version)}, uint64(len(w.types))), w.data, body)
}

type writer struct {
	data      []byte
	v15, v16  bool
	types     []*metadata.Type
	ids       map[*metadata.Type]int
	x         metadata.Extrinsic
	extrinsic *metadata.Type // V14 gives x's types as its parameters
}

func (w *writer) raw(b ...byte)  { w.data = append(w.data, b...) }
func (w *writer) count(n int)    { w.data = scale.AppendCompact(w.data, uint64(n)) }
func (w *writer) bytes(b []byte) { w.data = scale.AppendBytes(w.data, b) }
func (w *writer) text(s string)  { w.bytes([]byte(s)) }

func (w *writer) some(present bool) bool {
	if w.raw(0); present {
		w.data[len(w.data)-1] = 1
	}
	return present
}

func (w *writer) ref(types ...*metadata.Type) {
	for _, t := range types {
		if _, ok := w.ids[t]; !ok {
			w.ids[t], w.types = len(w.types), append(w.types, t)
		}
		w.count(w.ids[t])
	}
}

// notes writes no docs, and in V16 no deprecation.
func (w *writer) notes() {
	if w.count(0); w.v16 {
		w.raw(0)
	}
}

func (w *writer) describe(t *metadata.Type) {
	w.count(0) // path
	if t == w.extrinsic {
		w.count(3)
		for _, param := range Struct("Address", w.x.Address, "Call", w.x.Call, "Signature", w.x.Signature).Fields {
			w.text(param.Name)
			w.raw(1)
			w.ref(param.Type)
		}
	} else {
		w.count(0)
	}
	switch t.Kind {
	case metadata.Struct:
		w.raw(0)
		w.fields(t.Fields)
	case metadata.Enum:
		w.raw(1)
		w.count(len(t.Cases))
		for _, c := range t.Cases {
			w.text(c.Name)
			w.fields(c.Body.Fields)
			w.raw(c.Index)
			w.count(1)
			w.text(c.Docs)
		}
	case metadata.Sequence:
		w.raw(2)
		w.ref(t.Elem)
	case metadata.Array:
		w.data = scale.AppendUint(append(w.data, 3), uint64(t.Size), 4)
		w.ref(t.Elem)
	case metadata.Bool:
		w.raw(5, 0)
	case metadata.Text:
		w.raw(5, 2)
	case metadata.Uint:
		w.raw(5, 3+byte(bits.TrailingZeros(uint(t.Size))))
	case metadata.Opaque:
		w.raw(5, 9+byte(bits.TrailingZeros(uint(t.Size))))
	case metadata.Compact:
		w.raw(6)
		w.ref(t.Elem)
	case metadata.Bits:
		w.raw(7)
		w.ref(t.Elem, t.Elem)
	}
	w.count(0)
}

func (w *writer) fields(fields []metadata.Field) {
	w.count(len(fields))
	for _, f := range fields {
		if w.some(f.Name != "") {
			w.text(f.Name)
		}
		w.ref(f.Type)
		w.raw(0, 0)
	}
}

func (w *writer) pallet(name string, p *metadata.Pallet) {
	w.text(name)
	if w.some(len(p.Storage) > 0) {
		w.text(name)
		w.count(len(p.Storage))
		for _, item := range slices.Sorted(maps.Keys(p.Storage)) {
			w.item(item, p.Storage[item])
		}
	}
	w.enum(p.Calls)
	w.enum(p.Events)
	w.count(len(p.Constants))
	for _, constant := range slices.Sorted(maps.Keys(p.Constants)) {
		w.text(constant)
		w.ref(p.Constants[constant].Type)
		w.bytes(p.Constants[constant].Data)
		w.notes()
	}
	if w.enum(p.Errors); w.v16 {
		w.raw(0, 0)
	}
	if w.raw(p.Index); w.v15 {
		w.notes()
	}
}

func (w *writer) item(name string, item *metadata.Item) {
	w.text(name)
	w.some(!item.Optional)
	if w.some(len(item.Keys) > 0) {
		w.bytes(item.Hashers)
		if len(item.Keys) == 1 {
			w.ref(item.Keys[0].Type)
		} else {
			w.ref(&metadata.Type{Fields: item.Keys})
		}
	}
	w.ref(item.Type)
	w.bytes(item.Default)
	w.notes()
}

func (w *writer) enum(t *metadata.Type) {
	if w.some(t != nil) {
		if w.ref(t); w.v16 {
			w.count(0)
		}
	}
}

func (w *writer) transaction() {
	switch x := w.x; {
	case w.v16:
		w.bytes(x.Versions)
		w.ref(x.Address, x.Call, x.Signature)
		w.count(1)
		w.raw(0)
		w.count(len(x.Extensions))
		for i := range x.Extensions {
			w.count(i)
		}
	case w.v15:
		w.raw(x.Versions[0])
		w.ref(x.Address, x.Call, x.Signature, w.extrinsic)
	default:
		w.ref(w.extrinsic)
		w.raw(x.Versions[0])
	}
	w.count(len(w.x.Extensions))
	for _, e := range w.x.Extensions {
		w.text(e.Name)
		w.ref(e.Extra, e.Implicit)
	}
	if !w.v16 {
		w.ref(w.extrinsic)
	}
}

func (w *writer) api(name string, result *metadata.Type) {
	api, method, _ := strings.Cut(name, "_")
	w.text(api)
	w.count(1)
	w.text(method)
	w.count(0)
	w.ref(result)
	w.notes()
	if w.count(0); w.v16 {
		w.raw(0, 0)
	}
}
