package run

import (
	"crypto/sha256"
	"math/bits"
	"slices"
	"testing"

	"golang.org/x/mod/sumdb/tlog"
)

// treeHash is the recursive definition in RFC 6962, section 2.1.
func treeHash(leaves [][]byte) [32]byte {
	switch len(leaves) {
	case 0:
		return sha256.Sum256(nil)
	case 1:
		return sha256.Sum256(append([]byte{0}, leaves[0]...))
	}
	k := 1 << (bits.Len(uint(len(leaves)-1)) - 1)
	left, right := treeHash(leaves[:k]), treeHash(leaves[k:])
	return sha256.Sum256(slices.Concat([]byte{1}, left[:], right[:]))
}

func TestMerkleRoot(t *testing.T) {
	var tree merkleTree
	var leaves [][]byte
	for n := range 70 {
		if tree.root() != treeHash(leaves) {
			t.Fatalf("the root of %d leaves is wrong", n)
		}
		leaves = append(leaves, []byte{byte(n)})
		tree.add(tlog.RecordHash(leaves[n]))
	}
}
