// Package scale reads and writes the primitives of SCALE, Substrate's encoding.
// Package metadata builds the chain's own types from them.
package scale

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
)

// A Reader takes values from the front of some bytes, which it never copies.
// After its first error every read gives zero, so one check at the end will do.
type Reader struct {
	rest []byte
	err  error
}

func NewReader(data []byte) *Reader { return &Reader{rest: data} }

// Rest gives what has not been read.
func (r *Reader) Rest() []byte { return r.rest }

func (r *Reader) Err() error { return r.err }

// Failf ends the reading, unless an earlier error has.
func (r *Reader) Failf(format string, args ...any) {
	if r.err == nil {
		r.rest, r.err = nil, fmt.Errorf(format, args...)
	}
}

// Finish gives the first error, and counts unread bytes as one.
func (r *Reader) Finish() error {
	if len(r.rest) > 0 {
		r.Failf("%d bytes are left over", len(r.rest))
	}
	return r.err
}

var errShort = errors.New("the data ends early")

// Take reads n bytes. It gives nil if there are fewer.
func (r *Reader) Take(n int) []byte {
	if n < 0 || n > len(r.rest) {
		r.Failf("%w", errShort)
		return nil
	}
	taken := r.rest[:n:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *Reader) Byte() byte { return byte(r.Uint(1)) }

// Bool also reads the tag of an Option.
func (r *Reader) Bool() bool {
	b := r.Byte()
	if b > 1 {
		r.Failf("%d is neither true nor false", b)
	}
	return b == 1
}

// Uint reads an integer of size bytes, whose value must fit in 64 bits.
func (r *Reader) Uint(size int) (n uint64) {
	for i, b := range r.Take(size) {
		if i >= 8 && b != 0 {
			r.Failf("a number exceeds 64 bits")
			return 0
		}
		n |= uint64(b) << (8 * i)
	}
	return n
}

// Compact reads a compact integer, whose value must fit in 64 bits.
func (r *Reader) Compact() uint64 {
	before := len(r.rest)
	first := r.Byte()
	var n uint64
	if mode := first & 3; mode == 3 {
		n = r.Uint(compactSize(first) - 1)
	} else {
		n = r.Uint(compactSize(first)-1)<<6 | uint64(first>>2)
	}
	var shortest [9]byte
	if before-len(r.rest) != len(AppendCompact(shortest[:0], n)) {
		r.Failf("%d is not in its shortest form", n)
	}
	if r.err != nil {
		return 0
	}
	return n
}

// SkipCompact passes a compact integer of any size.
func (r *Reader) SkipCompact() { r.Take(compactSize(r.Byte()) - 1) }

func compactSize(first byte) int {
	if first&3 == 3 {
		return int(first>>2) + 5
	}
	return 1 << (first & 3)
}

// Count reads the length of a sequence whose items take at least itemSize
// bytes each. It is safe to allocate by: the items must be able to follow.
func (r *Reader) Count(itemSize int) int {
	n := r.Compact()
	if n > uint64(len(r.rest)/itemSize) {
		r.Failf("%d items are promised in %d bytes", n, len(r.rest))
		return 0
	}
	return int(n)
}

// Bytes reads a length and that many bytes.
func (r *Reader) Bytes() []byte { return r.Take(r.Count(1)) }

// AppendUint writes n in size bytes, which must be enough.
func AppendUint(b []byte, n uint64, size int) []byte {
	for range size {
		b, n = append(b, byte(n)), n>>8
	}
	return b
}

func AppendCompact(b []byte, n uint64) []byte {
	switch {
	case n < 1<<6:
		return append(b, byte(n<<2))
	case n < 1<<14:
		return binary.LittleEndian.AppendUint16(b, uint16(n<<2|1))
	case n < 1<<30:
		return binary.LittleEndian.AppendUint32(b, uint32(n<<2|2))
	}
	size := (bits.Len64(n) + 7) / 8
	return AppendUint(append(b, byte(size-4)<<2|3), n, size)
}

// AppendBytes writes data after its length.
func AppendBytes(b, data []byte) []byte {
	return append(AppendCompact(b, uint64(len(data))), data...)
}
