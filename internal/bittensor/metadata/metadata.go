// Package metadata reads a Substrate runtime's description of itself (V14 to
// V16), and encodes and decodes values, storage keys and calls by it. Both the
// description and the values come from a node, so neither is trusted.
package metadata

import (
	"fmt"
	"slices"
)

// The versions that Parse reads.
const (
	OldestVersion = 14
	NewestVersion = 16
)

// Metadata describes one runtime. It is not changed after Parse.
type Metadata struct {
	Version   int
	Pallets   map[string]*Pallet
	Extrinsic Extrinsic
	// APIs give the result of each runtime call by its name in state_call. V14 has none.
	APIs map[string]*Type
}

// A Pallet is one module of a runtime. Calls, Events and Errors may be nil.
type Pallet struct {
	Index                 byte
	Storage               map[string]*Item
	Constants             map[string]Constant
	Calls, Events, Errors *Type
}

type Constant struct {
	Type *Type
	Data []byte
}

// Extrinsic gives the parts of a signed transaction.
type Extrinsic struct {
	Versions                 []byte
	Address, Call, Signature *Type
	Extensions               []Extension
}

// An Extension adds Extra to a transaction, and Implicit only to what is signed.
type Extension struct {
	Name            string
	Extra, Implicit *Type
}

// A Kind is a shape of type.
type Kind byte

const (
	Struct Kind = iota // also a tuple
	Enum
	Sequence
	Array
	Bool
	Text
	Uint
	Opaque // a signed integer or a character, which nothing here reads
	Compact
	Bits
)

// A Type may refer to itself.
type Type struct {
	Kind Kind
	// Size is an Array's length, or the bytes of a Uint or an Opaque.
	Size int
	// Elem is what a Sequence, an Array, a Compact or Bits holds.
	Elem   *Type
	Fields []Field
	Cases  []Case

	params []Field
}

// A Field of a tuple has no name.
type Field struct {
	Name string
	Type *Type
}

// A Case is one variant of an Enum. Its Body is a Struct.
type Case struct {
	Name  string
	Index byte
	Body  *Type
	Docs  string
}

// Case finds a variant by name. It gives nil if there is none, or t is nil.
func (t *Type) Case(name string) *Case {
	return t.find(func(c *Case) bool { return c.Name == name })
}

// CaseAt finds a variant by index, likewise.
func (t *Type) CaseAt(index byte) *Case {
	return t.find(func(c *Case) bool { return c.Index == index })
}

func (t *Type) find(match func(*Case) bool) *Case {
	for i := 0; t != nil && i < len(t.Cases); i++ {
		if match(&t.Cases[i]) {
			return &t.Cases[i]
		}
	}
	return nil
}

// Unwrap looks through structs of one unnamed field, such as NetUid(u16).
// Runtimes add and drop those freely, as the bytes stay the same.
func (t *Type) Unwrap() *Type {
	for range maxDepth {
		if t.Kind != Struct || len(t.Fields) != 1 || t.Fields[0].Name != "" {
			break
		}
		t = t.Fields[0].Type
	}
	return t
}

func (t *Type) isBytes() bool {
	return (t.Kind == Sequence || t.Kind == Array) && t.Elem.Kind == Uint && t.Elem.Size == 1
}

// Item finds an item of storage, or gives nil.
func (m *Metadata) Item(pallet, name string) *Item {
	if p := m.Pallets[pallet]; p != nil {
		return p.Storage[name]
	}
	return nil
}

// HasCall reports whether the runtime has a call.
func (m *Metadata) HasCall(pallet, name string) bool {
	p := m.Pallets[pallet]
	return p != nil && p.Calls.Case(name) != nil
}

// Call encodes a call. It fails unless args name exactly the call's arguments.
func (m *Metadata) Call(pallet, name string, args Fields) ([]byte, error) {
	if !m.HasCall(pallet, name) {
		return nil, fmt.Errorf("the runtime has no call %s.%s", pallet, name)
	}
	p := m.Pallets[pallet]
	data, err := Encode(p.Calls, Variant{name, args})
	if err != nil {
		return nil, fmt.Errorf("call %s.%w", pallet, err)
	}
	return slices.Insert(data, 0, p.Index), nil
}

// Error finds the error that a dispatch gave by its indices, or gives nil.
func (m *Metadata) Error(pallet, index byte) *Case {
	for _, p := range m.Pallets {
		if p.Index == pallet {
			return p.Errors.CaseAt(index)
		}
	}
	return nil
}
