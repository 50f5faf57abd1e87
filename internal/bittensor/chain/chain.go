// Package chain says what Skillforest needs of a Bittensor chain. Package
// subtensor is the real one and package local the embedded one; both pass
// chaintest.
package chain

import (
	"context"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"

	"skillforest/internal/bittensor/account"
)

// A Chain is safe for concurrent use. Every read is of the state after the
// given block, so that related reads agree. A read or a call that names a
// subnet which does not exist gives ErrNoSubnet.
type Chain interface {
	Info() Info
	// Head gives the newest block, which may yet be replaced.
	Head(ctx context.Context) (Block, error)
	// Finalized gives the newest block that cannot be.
	Finalized(ctx context.Context) (Block, error)
	// Block gives block n, or ErrNoBlock.
	Block(ctx context.Context, n uint64) (Block, error)

	// Subnet gives the metagraph and hyperparameters.
	Subnet(ctx context.Context, netuid uint16, at Block) (Subnet, error)
	// Commitments are sorted by hotkey. One may outlive its hotkey's registration.
	Commitments(ctx context.Context, netuid uint16, at Block) ([]Commitment, error)
	// Weights gives each UID's weights, and the commits that wait to be revealed.
	Weights(ctx context.Context, netuid uint16, at Block) (Weights, error)
	Balance(ctx context.Context, of account.ID, at Block) (Rao, error)
	// Transfers gives those that succeeded in that one block.
	Transfers(ctx context.Context, in Block) ([]Transferred, error)

	// Sign makes a transaction, and sends nothing that could take effect. It may
	// give a *Refusal, where the chain can tell in advance.
	Sign(ctx context.Context, signer account.Signer, call Call) (Tx, error)
	// Submit sends tx unless it is in a block already, and waits until that
	// block is final. However often it is repeated, tx takes effect at most
	// once. A *Refusal or ErrExpired means that it had no effect and never will;
	// after any other error nothing is known, so submit the same tx again.
	Submit(ctx context.Context, tx Tx) (Receipt, error)

	Close() error
}

// Info names a chain.
type Info struct {
	Genesis Hash `json:"genesis"`
	// BlockTime is the usual time between blocks; 0 where they are stepped.
	BlockTime time.Duration `json:"block_time_ns"`
	// Local means the embedded chain, whose money is not real.
	Local bool `json:"local"`
}

// A Block is a point in the chain.
type Block struct {
	Number uint64 `json:"number"`
	Hash   Hash   `json:"hash"`
}

// A Hash names a block or a transaction. As text it is 0x and 64 digits.
type Hash [32]byte

func (h Hash) String() string               { return "0x" + hex.EncodeToString(h[:]) }
func (h Hash) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

func (h *Hash) UnmarshalText(text []byte) error {
	b, err := hex.DecodeString(strings.TrimPrefix(string(text), "0x"))
	if err != nil || len(b) != len(h) {
		return fmt.Errorf("a hash is %d hexadecimal digits, not %.80q", 2*len(h), text)
	}
	*h = Hash(b)
	return nil
}

// Rao is an amount of TAO or alpha, in billionths.
type Rao uint64

// TAO is one whole token.
const TAO Rao = 1_000_000_000

// String gives whole tokens, exactly and with no unit.
func (r Rao) String() string {
	return strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%d.%09d", r/TAO, r%TAO), "0"), ".")
}

// ParseRao reads whole tokens, as String writes them.
func ParseRao(text string) (Rao, error) {
	whole, fraction, _ := strings.Cut(text, ".")
	if len(fraction) <= 9 && whole+fraction != "" {
		if n, err := strconv.ParseUint(whole+fraction+strings.Repeat("0", 9-len(fraction)), 10, 64); err == nil {
			return Rao(n), nil
		}
	}
	return 0, fmt.Errorf("%.40q is not an amount; give one such as 2.5, under 18 billion and with at most 9 decimals", text)
}
