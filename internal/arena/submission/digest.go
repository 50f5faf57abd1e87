package submission

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"regexp"
	"slices"
)

const digestDomain = "skillforest-submission-v1"

var digestForm = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// digest names a package. Entries are committed by it, so the layout, which
// docs/submissions.md gives byte for byte, may change only with the domain.
func digest(kind Kind, files map[string][]byte) string {
	h := sha256.New()
	field := func(b []byte) {
		h.Write(binary.BigEndian.AppendUint64(nil, uint64(len(b))))
		h.Write(b)
	}
	field([]byte(digestDomain))
	field([]byte(kind))
	for _, path := range slices.Sorted(maps.Keys(files)) {
		sum := sha256.Sum256(files[path])
		field([]byte(path))
		field(sum[:])
	}
	return fmt.Sprintf("sha256:%x", h.Sum(nil))
}

// builtinDigest uses a kind that no user's package has, so none can claim it.
func builtinDigest(name string) string {
	return digest("builtin", map[string][]byte{name: nil})
}

// foreignDigest uses kinds that neither a package nor a built-in has.
func foreignDigest(form, identity string) string {
	return digest(Kind("foreign:"+form), map[string][]byte{identity: nil})
}
