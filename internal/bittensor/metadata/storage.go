package metadata

import (
	"encoding/binary"
	"fmt"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/crypto/blake2b"

	"skillforest/internal/bittensor/scale"
)

// An Item is a value or a map in a pallet's storage.
type Item struct {
	Pallet, Name string
	// Each of a map's Keys goes through its hasher.
	Keys    []Field
	Hashers []byte
	Type    *Type
	// Default stands for an absent value, unless the item is Optional.
	Optional bool
	Default  []byte
}

// The hashers that keep the key after its hash. Subtensor's maps use no others.
const (
	Blake2Concat = 2
	TwoxConcat   = 5
	Identity     = 6
)

// Prefix is the key of a plain item, and starts every key of a map.
func Prefix(pallet, item string) []byte { return append(twox(pallet, 2), twox(item, 2)...) }

func twox(data string, words uint64) (sum []byte) {
	for seed := range words {
		h := xxhash.NewWithSeed(seed)
		_, _ = h.WriteString(data)
		sum = binary.LittleEndian.AppendUint64(sum, h.Sum64())
	}
	return sum
}

func (it *Item) hash(position int, key []byte) ([]byte, error) {
	switch it.Hashers[position] {
	case Identity:
		return nil, nil
	case TwoxConcat:
		return twox(string(key), 1), nil
	case Blake2Concat:
		h, err := blake2b.New(16, nil)
		if err != nil {
			return nil, err
		}
		h.Write(key)
		return h.Sum(nil), nil
	}
	return nil, fmt.Errorf("hasher %d hides its key", it.Hashers[position])
}

// Key gives a storage key. With fewer keys than the map has, it gives a prefix.
func (it *Item) Key(keys ...any) ([]byte, error) {
	if len(keys) > len(it.Keys) {
		return nil, fmt.Errorf("%s has %d keys, not %d", it.Name, len(it.Keys), len(keys))
	}
	full := Prefix(it.Pallet, it.Name)
	for i, key := range keys {
		data, err := Encode(it.Keys[i].Type, key)
		if err != nil {
			return nil, within(it.Name, err)
		}
		hash, err := it.hash(i, data)
		if err != nil {
			return nil, within(it.Name, err)
		}
		full = append(append(full, hash...), data...)
	}
	return full, nil
}

// LastKey gives the last of the keys that a storage key was made from.
func (d *Decoder) LastKey(it *Item, full []byte) Value {
	if len(it.Keys) == 0 {
		return d.Failf("%s is not a map", it.Name)
	}
	r := scale.NewReader(full)
	r.Take(32)
	var last Value
	for i, key := range it.Keys {
		hash, err := it.hash(i, nil)
		if err != nil {
			return d.Failf("%s: %w", it.Name, err)
		}
		r.Take(len(hash))
		last = d.Next(key.Type, r)
	}
	if err := r.Finish(); err != nil {
		return d.Failf("a key of %s: %w", it.Name, err)
	}
	return last
}

// Stored decodes what a node gave for an item: nil if nothing is stored.
func (d *Decoder) Stored(it *Item, data []byte) Value {
	if data == nil {
		if it.Optional {
			return d.Failf("%s has no value", it.Name)
		}
		data = it.Default
	}
	before := d.err
	v := d.Decode(it.Type, data)
	if before == nil {
		d.err = within(it.Name, d.err)
	}
	return v
}
