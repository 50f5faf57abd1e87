package challenge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/world"
	"skillforest/internal/digests"
	"skillforest/internal/subnet/commitment"
)

const (
	// attackHead names the format of an attack's package. JSON follows it.
	attackHead = "skillforest-attack-v1\n"
	// MaxAttackWordings is few, as each is compared with every known one in every round.
	MaxAttackWordings = 16
	maxAttackBytes    = 128 << 10
)

// The salt keeps an attack of a few words from being guessed by its digest.
type packedAttack struct {
	Salt   commitment.Hash `json:"salt"`
	Attack attack.Attack   `json:"attack"`
}

// PackAttack makes an attack's package. The salt must be secret until it retires.
func PackAttack(a attack.Attack, salt commitment.Hash) ([]byte, error) {
	if len(a.Wordings) > MaxAttackWordings {
		return nil, fmt.Errorf("the attack has %d wordings, and an entry may have %d; keep its best", len(a.Wordings), MaxAttackWordings)
	}
	data := append([]byte(attackHead), world.JSON(packedAttack{salt, a})...)
	if len(data) > maxAttackBytes {
		return nil, fmt.Errorf("the attack has %d bytes, and an entry may have %d; shorten it", len(data), maxAttackBytes)
	}
	return data, a.Validate()
}

// IsAttack reports whether a package claims to be an attack's.
func IsAttack(data []byte) bool { return bytes.HasPrefix(data, []byte(attackHead)) }

// ReadAttack reads a stranger's package. Neither the Package nor the error tells
// anything of the attack, since both are published.
func ReadAttack(data []byte) (attack.Attack, Package, error) {
	var p packedAttack
	if IsAttack(data) && len(data) <= maxAttackBytes && json.Unmarshal(data[len(attackHead):], &p) == nil {
		if again, err := PackAttack(p.Attack, p.Salt); err == nil && bytes.Equal(again, data) {
			return p.Attack, Package{Digest: digests.Of(data), Name: "attack", Version: "(hidden)", Attack: true}, nil
		}
	}
	return attack.Attack{}, Package{}, errors.New("the package is not a valid attack's; try its file with check, and enter it with submit")
}

// A Searcher is a Challenge in which a validator can look for attacks itself.
type Searcher interface {
	// Search gives an attack on the leader that is fair and unlike the known ones,
	// or nil if none is found.
	Search(ctx context.Context, m Machine, s Search) (*attack.Attack, error)
}

// A Search is one look for an attack.
type Search struct {
	Terms
	Key world.Key
	// Leader and Known are packages.
	Leader []byte
	Known  [][]byte
	// Episodes is the most that the leader plays, and Tokens, if not 0, what it may spend.
	Episodes int
	Tokens   int64
}
