package world

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
)

// A Key is the root of a tree of random streams. Nothing derived from a key
// leads back to it.
type Key [32]byte

// SeedKey derives a key from a small number, for convenience. An agent could
// search for the number, so a key that decides pay never comes from here.
func SeedKey(seed int64) Key {
	return Key{}.Derive("skillforest-seed-v1").At(uint64(seed))
}

// Derive returns the child key with the given label.
func (k Key) Derive(label string) Key { return k.mac('l', []byte(label)) }

// At returns the child key with the given number.
func (k Key) At(n uint64) Key { return k.mac('n', binary.BigEndian.AppendUint64(nil, n)) }

// mac is HMAC-SHA-256 of the tag and data. A task takes hundreds, and crypto/hmac
// would allocate for each.
func (k Key) mac(tag byte, data []byte) Key {
	var room [2 * sha256.BlockSize]byte
	padded := func(with byte) []byte {
		for i := range sha256.BlockSize {
			room[i] = with
		}
		subtle.XORBytes(room[:], room[:len(k)], k[:])
		return room[:sha256.BlockSize]
	}
	inner := sha256.Sum256(append(append(padded(0x36), tag), data...))
	return sha256.Sum256(append(padded(0x5c), inner[:]...))
}

// Identity gives the task_id and evaluation_seed of the task with this key.
func (k Key) Identity() (id string, seed int64) {
	b := k.Derive("identity")
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80 // a version 4 UUID
	id = fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:16])
	return id, int64(binary.BigEndian.Uint32(b[16:]) >> 1)
}

func (k Key) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, k[:]), nil }

func (k *Key) UnmarshalText(text []byte) error {
	b, err := hex.AppendDecode(nil, text)
	if err != nil || len(b) != len(k) {
		return fmt.Errorf("a key is %d hexadecimal digits", 2*len(k))
	}
	copy(k[:], b)
	return nil
}

// A Rand is a key's stream. It does not use math/rand, whose algorithms may
// change between Go releases while stored runs must keep verifying.
type Rand struct {
	key    Key
	blocks uint64
	left   []byte
}

// Rand starts the key's stream from its beginning.
func (k Key) Rand() *Rand { return &Rand{key: k} }

// Uint64 returns the next eight bytes.
func (r *Rand) Uint64() uint64 {
	if len(r.left) == 0 {
		block := r.key.mac('r', binary.BigEndian.AppendUint64(nil, r.blocks))
		r.left = block[:]
		r.blocks++
	}
	n := binary.BigEndian.Uint64(r.left)
	r.left = r.left[8:]
	return n
}

// Intn returns a number from 0 to n-1. The bias is below n/2^64.
func (r *Rand) Intn(n int) int { return int(r.Uint64() % uint64(n)) }

// Between returns a number from low to high, both included.
func (r *Rand) Between(low, high int64) int64 { return low + int64(r.Uint64()%uint64(high-low+1)) }

// Bool tosses a coin.
func (r *Rand) Bool() bool { return r.Intn(2) == 0 }

// Pick returns one of the items.
func Pick[T any](r *Rand, items []T) T { return items[r.Intn(len(items))] }

// Shuffled returns the items in a random order.
func Shuffled[T any](r *Rand, items []T) []T {
	out := slices.Clone(items)
	for i := len(out) - 1; i > 0; i-- {
		j := r.Intn(i + 1)
		out[i], out[j] = out[j], out[i]
	}
	return out
}

// Deal returns the items in a new random order for each len(items) values of
// i, turned so that the first is i's. Short runs thus cover the items evenly.
func Deal[T any](k Key, items []T, i int) []T {
	deck := Shuffled(k.At(uint64(i/len(items))).Rand(), items)
	cut := i % len(items)
	return slices.Concat(deck[cut:], deck[:cut])
}
