package commitment

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"skillforest/internal/bittensor/chain"
)

// The bytes are magic, format, then records: a tag, a 16-bit length and a body.
const (
	magic  = "SKF"
	format = 1

	entryTag     = 1 // ID, the slug's length, the slug, the address
	validatorTag = 2 // the anchor's hash and 64-bit round, the address
	rulesTag     = 3 // digest, the address
	voteTag      = 5 // the rules' digest, 1 for yes or 0 for no
	noticeTag    = 6 // digest, the slug
	coverageTag  = 7 // the six 64-bit numbers of a Coverage

	// MaxAddress is in bytes.
	MaxAddress = 200
)

type record struct {
	tag  byte
	body []byte
}

var slug = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,38}[a-z0-9]$`) })

// CheckSlug refuses what cannot name a challenge.
func CheckSlug(name string) error {
	if !slug().MatchString(name) {
		return fmt.Errorf("%.60q cannot name a challenge; use 2 to 40 lower-case letters, digits and inner hyphens", name)
	}
	return nil
}

func checkAddress(address string) error {
	if len(address) > MaxAddress || strings.ContainsFunc(address, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return fmt.Errorf("the address %.60q does not fit a commitment; keep it to %d ASCII characters with no spaces", address, MaxAddress)
	}
	return nil
}

// Encode gives the bytes for the chain.
func (c Commitment) Encode() ([]byte, error) {
	var records []record
	for _, e := range c.Entries {
		if err := CheckSlug(e.Challenge); err != nil {
			return nil, err
		}
		records = append(records, record{entryTag, append(append(e.ID[:], byte(len(e.Challenge))), e.Challenge+e.Address...)})
	}
	if v := c.Validator; v != nil {
		records = append(records, record{validatorTag, append(binary.BigEndian.AppendUint64(bytes.Clone(v.Anchor.Hash[:]), v.Anchor.Round), v.Address...)})
	}
	if r := c.Rules; r != nil {
		records = append(records, record{rulesTag, append(bytes.Clone(r.Digest[:]), r.Address...)})
	}
	for _, challenge := range slices.Sorted(maps.Keys(c.Notices)) {
		digest := c.Notices[challenge]
		records = append(records, record{noticeTag, append(digest[:], challenge...)})
	}
	for _, s := range c.Coverage {
		records = append(records, s.record())
	}
	for _, v := range c.Votes {
		records = append(records, v.record())
	}
	data := append([]byte(magic), format)
	for _, r := range append(records, c.unknown...) {
		data = append(binary.BigEndian.AppendUint16(append(data, r.tag), uint16(len(r.body))), r.body...)
	}
	if len(data) > chain.MaxCommitmentBytes {
		return nil, fmt.Errorf("the commitment would be %d bytes, and the chain takes %d; use shorter addresses", len(data), chain.MaxCommitmentBytes)
	}
	_, err := Decode(data)
	return data, err
}

var (
	errForeign = errors.New("the commitment is not in Skillforest's format")
	errNewer   = errors.New("the commitment is in the format of a later skillforest; upgrade this one")
	errCut     = errors.New("the commitment is cut short; commit again")
)

// Decode reads a stranger's bytes.
func Decode(data []byte) (Commitment, error) {
	rest, ours := bytes.CutPrefix(data, []byte(magic))
	if !ours || len(rest) == 0 || len(data) > chain.MaxCommitmentBytes {
		return Commitment{}, errForeign
	}
	if rest[0] != format {
		return Commitment{}, errNewer
	}
	var c Commitment
	for rest = rest[1:]; len(rest) > 0; {
		if len(rest) < 3 || len(rest)-3 < int(binary.BigEndian.Uint16(rest[1:])) {
			return Commitment{}, errCut
		}
		end := 3 + int(binary.BigEndian.Uint16(rest[1:]))
		if err := c.add(record{rest[0], bytes.Clone(rest[3:end])}); err != nil {
			return Commitment{}, err
		}
		rest = rest[end:]
	}
	return c, nil
}

func (c *Commitment) add(r record) error {
	switch r.tag {
	case voteTag:
		return c.addVote(r.body)
	case coverageTag:
		return c.addCoverage(r.body)
	}
	if r.tag != entryTag && r.tag != validatorTag && r.tag != rulesTag && r.tag != noticeTag {
		c.unknown = append(c.unknown, r)
		return nil
	}
	if len(r.body) < len(Hash{}) {
		return errCut
	}
	hash, rest := Hash(r.body), r.body[len(Hash{}):]
	switch {
	case r.tag == noticeTag:
		c.setNotice(string(rest), hash)
		return CheckSlug(string(rest))
	case r.tag == rulesTag:
		c.Rules = &Rules{hash, string(rest)}
		return checkAddress(c.Rules.Address)
	case r.tag == validatorTag && len(rest) >= 8:
		c.Validator = &Validator{string(rest[8:]), Anchor{binary.BigEndian.Uint64(rest), hash}}
		return checkAddress(c.Validator.Address)
	case r.tag == entryTag && len(rest) > 0 && len(rest) > int(rest[0]):
		end := 1 + int(rest[0])
		e := Entry{string(rest[1:end]), hash, string(rest[end:])}
		c.SetEntry(e)
		return errors.Join(CheckSlug(e.Challenge), checkAddress(e.Address))
	}
	return errCut
}
