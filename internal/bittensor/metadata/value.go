package metadata

import (
	"fmt"
	"iter"

	"skillforest/internal/bittensor/scale"
)

const (
	maxDepth = 128 // of types inside types; events and storage need about a dozen
	// Types that take no bytes could keep a walk going for ever.
	stepsPerByte, spareSteps = 32, 256
)

// A Decoder gives Values. It holds the first error of any of them, after which
// their answers mean nothing; so read all that is wanted, then check Err.
type Decoder struct{ err error }

func (d *Decoder) Err() error { return d.err }

// Failf records an error, unless there is an earlier one.
func (d *Decoder) Failf(format string, args ...any) Value {
	if d.err == nil {
		d.err = fmt.Errorf(format, args...)
	}
	return Value{d: d, t: new(Type)}
}

// Decode checks that data is exactly one t.
func (d *Decoder) Decode(t *Type, data []byte) Value {
	r := scale.NewReader(data)
	v := d.Next(t, r)
	if err := r.Finish(); err != nil {
		return d.Failf("%w", err)
	}
	return v
}

// Next takes one t from r.
func (d *Decoder) Next(t *Type, r *scale.Reader) Value {
	data := r.Rest()
	w := walk{r, stepsPerByte*len(data) + spareSteps}
	if w.pass(t, 0); r.Err() != nil {
		return d.Failf("%w", r.Err())
	}
	return Value{d, t.Unwrap(), data[:len(data)-len(r.Rest())]}
}

// A walk finds where a value ends, and allocates nothing.
type walk struct {
	*scale.Reader
	steps int
}

func (w *walk) pass(t *Type, depth int) {
	if w.steps--; w.steps < 0 || depth > maxDepth {
		w.Failf("a value is too deeply nested")
	}
	if w.Err() != nil {
		return
	}
	switch t.Kind {
	case Struct:
		for i := 0; i < len(t.Fields) && w.Err() == nil; i++ {
			w.pass(t.Fields[i].Type, depth+1)
		}
	case Enum:
		index := w.Byte()
		if c := t.CaseAt(index); c != nil {
			w.pass(c.Body, depth+1)
		} else {
			w.Failf("there is no variant %d", index)
		}
	case Sequence, Array:
		n := length(t, w.Reader)
		if t.isBytes() {
			w.Take(n)
			return
		}
		for ; n > 0 && w.Err() == nil; n-- {
			w.pass(t.Elem, depth+1)
		}
	case Bool:
		w.Bool()
	case Text:
		w.Bytes()
	case Uint, Opaque:
		w.Take(t.Size)
	case Compact:
		// Compact<()>, as in an address by index, takes no bytes.
		if inner := t.Elem.Unwrap(); inner.Kind != Struct || len(inner.Fields) > 0 {
			w.SkipCompact()
		}
	case Bits:
		word := uint64(8 * min(max(t.Elem.Size, 1), 8))
		bits := min(w.Compact(), 1<<32)
		w.Take(int((bits + word - 1) / word * word / 8))
	}
}

func length(t *Type, r *scale.Reader) int {
	if t.Kind == Array {
		return t.Size
	}
	return r.Count(1)
}

// A Value is a view of bytes that are known to fit a type. Asking it for what
// that type does not have is an error of its Decoder.
type Value struct {
	d    *Decoder
	t    *Type
	data []byte
}

// Raw gives v as it was encoded.
func (v Value) Raw() []byte { return v.data }

// Field gives a struct's field by name.
func (v Value) Field(name string) Value {
	for i, field := range v.Items() {
		if v.t.Kind == Struct && v.t.Fields[i].Name == name {
			return field
		}
	}
	return v.d.Failf("there is no field %s", name)
}

// At gives a tuple's field by position.
func (v Value) At(position int) Value {
	for i, field := range v.Items() {
		if i == position {
			return field
		}
	}
	return v.d.Failf("there is no field %d", position)
}

// Items gives a sequence's or array's elements, or a struct's fields.
func (v Value) Items() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		r, n := scale.NewReader(v.data), len(v.t.Fields)
		if v.t.Kind == Sequence || v.t.Kind == Array {
			n = length(v.t, r)
		} else if v.t.Kind != Struct {
			v.d.Failf("a value is not a list")
		}
		for i := 0; i < n && v.d.err == nil; i++ {
			t := v.t.Elem
			if v.t.Kind == Struct {
				t = v.t.Fields[i].Type
			}
			if !yield(i, v.d.Next(t, r)) {
				return
			}
		}
	}
}

// Variant gives an enum's variant and its body.
func (v Value) Variant() (string, Value) {
	if v.t.Kind != Enum {
		return "", v.d.Failf("a value is not an enum")
	}
	c := v.t.CaseAt(v.data[0])
	return c.Name, Value{v.d, c.Body.Unwrap(), v.data[1:]}
}

// IsEnum reports whether v has a Variant.
func (v Value) IsEnum() bool { return v.t.Kind == Enum }

// Uint gives an unsigned integer of any width, plain or compact, up to 64 bits.
func (v Value) Uint() (n uint64) {
	r := scale.NewReader(v.data)
	switch v.t.Kind {
	case Uint:
		n = r.Uint(v.t.Size)
	case Compact:
		n = r.Compact()
	default:
		r.Failf("a value is not a number")
	}
	if r.Err() != nil {
		v.d.Failf("%w", r.Err())
	}
	return n
}

func (v Value) Uint16() uint16 {
	n := v.Uint()
	if n > 1<<16-1 {
		v.d.Failf("%d exceeds 16 bits", n)
	}
	return uint16(n)
}

func (v Value) Bool() bool {
	if v.t.Kind != Bool {
		v.d.Failf("a value is neither true nor false")
		return false
	}
	return v.data[0] == 1
}

// Bytes gives a sequence or array of bytes.
func (v Value) Bytes() []byte {
	if !v.t.isBytes() {
		v.d.Failf("a value is not bytes")
		return nil
	}
	r := scale.NewReader(v.data)
	return r.Take(length(v.t, r))
}

// Bytes32 gives an account or a hash.
func (v Value) Bytes32() (b [32]byte) {
	if data := v.Bytes(); len(data) == len(b) {
		return [32]byte(data)
	}
	v.d.Failf("a value is not 32 bytes")
	return b
}
