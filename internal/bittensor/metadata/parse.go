package metadata

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"skillforest/internal/bittensor/scale"
)

// MaxBytes is over ten times the size of mainnet's metadata.
const MaxBytes = 4 << 20

// Parse reads metadata. The result keeps data, which must not be changed.
func Parse(data []byte) (*Metadata, error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("metadata of %d bytes is over the limit of %d", len(data), MaxBytes)
	}
	body, ok := bytes.CutPrefix(data, []byte("meta"))
	if !ok || len(body) == 0 {
		return nil, errors.New("this is not a runtime's metadata")
	}
	m := &Metadata{Version: int(body[0]), Pallets: map[string]*Pallet{}, APIs: map[string]*Type{}}
	if m.Version < OldestVersion || m.Version > NewestVersion {
		return nil, fmt.Errorf("metadata V%d is not one of V%d to V%d", m.Version, OldestVersion, NewestVersion)
	}
	p := &parser{Reader: scale.NewReader(body[1:]), v15: m.Version >= 15, v16: m.Version >= 16}
	p.registry()
	p.each(func() {
		name := p.text()
		m.Pallets[name] = p.pallet()
	})
	m.Extrinsic = p.extrinsic()
	if !p.v16 {
		p.ref() // the runtime itself
	}
	if p.v15 {
		p.each(func() { p.api(m.APIs) })
		p.refs(3) // the outer enums
		p.each(func() { p.Bytes(); p.ref(); p.Bytes() })
	}
	if err := p.Finish(); err != nil {
		return nil, fmt.Errorf("metadata V%d: %w", m.Version, err)
	}
	return m, nil
}

// A parser reads on after an error, and what it gives then is thrown away.
type parser struct {
	*scale.Reader
	v15, v16 bool
	types    []Type
}

func (p *parser) each(read func()) {
	for n := p.Count(1); n > 0 && p.Err() == nil; n-- {
		read()
	}
}

func (p *parser) text() string { return string(p.Bytes()) }

// name reads a name that others are joined to, so that its length counts many times.
func (p *parser) name() string {
	name := p.text()
	if len(name) > 128 {
		p.Failf("a name has %d bytes", len(name))
		return ""
	}
	return name
}

func (p *parser) skipTexts() { p.each(func() { p.Bytes() }) }

func (p *parser) ref() *Type {
	id := p.Compact()
	if id >= uint64(len(p.types)) {
		p.Failf("there is no type %d", id)
		return new(Type)
	}
	return &p.types[id]
}

func (p *parser) refs(n int) {
	for range n {
		p.ref()
	}
}

func (p *parser) registry() {
	p.types = make([]Type, p.Count(6))
	for i := range p.types {
		if id := p.Compact(); id != uint64(i) {
			p.Failf("type %d is in the place of %d", id, i)
			return
		}
		t := &p.types[i]
		p.skipTexts() // path
		p.each(func() {
			if name := p.text(); p.Bool() {
				t.params = append(t.params, Field{name, p.ref()})
			}
		})
		p.definition(t)
		p.skipTexts()
	}
}

func (p *parser) definition(t *Type) {
	switch tag := p.Byte(); tag {
	case 0:
		t.Fields = p.fields()
	case 1:
		t.Kind = Enum
		p.each(func() { t.Cases = append(t.Cases, p.variant()) })
		if len(t.Cases) > 256 {
			p.Failf("an enum has %d variants", len(t.Cases))
		}
	case 2:
		t.Kind, t.Elem = Sequence, p.ref()
	case 3:
		t.Kind, t.Size, t.Elem = Array, int(p.Uint(4)), p.ref()
	case 4:
		p.each(func() { t.Fields = append(t.Fields, Field{Type: p.ref()}) })
	case 5:
		p.primitive(t)
	case 6:
		t.Kind, t.Elem = Compact, p.ref()
	case 7:
		t.Kind, t.Elem = Bits, p.ref()
		p.ref() // the order of the bits
	default:
		p.Failf("%d is no kind of type", tag)
	}
}

func (p *parser) primitive(t *Type) {
	switch tag := p.Byte(); {
	case tag == 0:
		t.Kind = Bool
	case tag == 1:
		t.Kind, t.Size = Opaque, 4
	case tag == 2:
		t.Kind = Text
	case tag <= 8:
		t.Kind, t.Size = Uint, 1<<(tag-3)
	case tag <= 14:
		t.Kind, t.Size = Opaque, 1<<(tag-9)
	default:
		p.Failf("%d is no primitive", tag)
	}
}

func (p *parser) fields() (fields []Field) {
	p.each(func() {
		var f Field
		if p.Bool() {
			f.Name = p.text()
		}
		f.Type = p.ref()
		if p.Bool() {
			p.Bytes() // the type's name in the source
		}
		p.skipTexts()
		fields = append(fields, f)
	})
	return fields
}

func (p *parser) variant() Case {
	c := Case{Name: p.text(), Body: &Type{Fields: p.fields()}, Index: p.Byte()}
	var docs strings.Builder
	p.each(func() {
		docs.Write(p.Bytes())
		docs.WriteByte(' ')
	})
	c.Docs = strings.TrimSpace(docs.String())
	return c
}

func (p *parser) pallet() *Pallet {
	pallet := &Pallet{Storage: map[string]*Item{}, Constants: map[string]Constant{}}
	if p.Bool() {
		prefix := p.name()
		p.each(func() {
			item := p.item(prefix)
			pallet.Storage[item.Name] = item
		})
	}
	pallet.Calls, pallet.Events = p.enum(), p.enum()
	p.each(func() {
		name := p.text()
		pallet.Constants[name] = Constant{p.ref(), p.Bytes()}
		p.notes()
	})
	pallet.Errors = p.enum()
	if p.v16 {
		p.each(func() { p.Bytes(); p.ref(); p.skipTexts() })               // associated types
		p.each(func() { p.Take(32); p.Bytes(); p.signature(); p.notes() }) // view functions
	}
	pallet.Index = p.Byte()
	if p.v15 {
		p.notes()
	}
	return pallet
}

func (p *parser) item(prefix string) *Item {
	item := &Item{Pallet: prefix, Name: p.name(), Optional: !p.Bool()}
	if p.Bool() {
		item.Hashers = p.Bytes()
		key := p.ref()
		item.Keys = key.Fields
		if len(item.Hashers) == 1 {
			item.Keys = []Field{{Type: key}}
		}
		if len(item.Keys) != len(item.Hashers) {
			p.Failf("%q has %d keys and %d hashers", item.Name, len(item.Keys), len(item.Hashers))
		}
	}
	item.Type, item.Default = p.ref(), p.Bytes()
	p.notes()
	return item
}

// enum reads a pallet's calls, events or errors.
func (p *parser) enum() *Type {
	if !p.Bool() {
		return nil
	}
	t := p.ref()
	if p.v16 {
		p.each(func() { p.Byte(); p.deprecation(1) })
	}
	return t
}

// notes passes docs, and V16's mark of deprecation.
func (p *parser) notes() {
	p.skipTexts()
	if p.v16 {
		p.deprecation(0)
	}
}

func (p *parser) deprecation(least byte) {
	switch tag := p.Byte(); {
	case tag < least || tag > 2:
		p.Failf("%d is no mark of deprecation", tag)
	case tag == 2:
		if p.Bytes(); p.Bool() {
			p.Bytes()
		}
	}
}

// signature reads a function's parameters, and gives its result.
func (p *parser) signature() *Type {
	p.each(func() { p.Bytes(); p.ref() })
	return p.ref()
}

func (p *parser) api(results map[string]*Type) {
	api := p.name()
	p.each(func() {
		method := p.name()
		results[api+"_"+method] = p.signature()
		p.notes()
	})
	p.skipTexts()
	if p.v16 {
		p.Compact() // version
		p.deprecation(0)
	}
}

func (p *parser) extrinsic() (x Extrinsic) {
	var chosen []uint64 // V16's extensions for a signed transaction
	switch {
	case p.v16:
		x.Versions, x.Address, x.Call, x.Signature = p.Bytes(), p.ref(), p.ref(), p.ref()
		p.each(func() {
			version := p.Byte()
			p.each(func() {
				if i := p.Compact(); version == 0 {
					chosen = append(chosen, i)
				}
			})
		})
	case p.v15:
		x.Versions, x.Address, x.Call, x.Signature = p.Take(1), p.ref(), p.ref(), p.ref()
		p.ref() // the extensions as one tuple
	default:
		t := p.ref()
		x.Versions, x.Address, x.Call, x.Signature = p.Take(1), p.param(t, "Address"), p.param(t, "Call"), p.param(t, "Signature")
	}
	var all []Extension
	p.each(func() { all = append(all, Extension{p.text(), p.ref(), p.ref()}) })
	if !p.v16 {
		x.Extensions = all
	}
	for _, i := range chosen {
		if i >= uint64(len(all)) || len(chosen) > len(all) {
			p.Failf("there is no extension %d", i)
			break
		}
		x.Extensions = append(x.Extensions, all[i])
	}
	return x
}

func (p *parser) param(t *Type, name string) *Type {
	i := slices.IndexFunc(t.params, func(f Field) bool { return f.Name == name })
	if i < 0 {
		p.Failf("the extrinsic has no %s", name)
		return nil
	}
	return t.params[i].Type
}
