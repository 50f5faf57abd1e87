package chain

import (
	"context"

	"skillforest/internal/bittensor/account"
)

// A Call is one of Register, Commit, SetWeights and Transfer.
type Call interface{ call() }

// Register buys Hotkey a UID. Its signer is the coldkey that pays.
type Register struct {
	Netuid   uint16
	Hotkey   account.ID
	MaxPrice Rao
}

// Commit replaces its signer's commitment. Data is at most MaxCommitmentBytes.
type Commit struct {
	Netuid uint16
	Data   []byte
}

// MaxCommitmentBytes is three fields of 512.
const MaxCommitmentBytes = 3 * 512

// SetWeights replaces its signer's vector: at once, or by a timelocked commit
// where the subnet demands one. Such a commit is checked only when it is opened,
// and fails silently, so use package weights and not this call alone.
type SetWeights struct {
	Netuid     uint16
	Weights    []Weight
	VersionKey uint64
}

// LastBlocks of an epoch are too late for timelocked weights. A commit that slipped
// into the next epoch would keep its round, and so could be read an epoch early.
const LastBlocks = 4

// Transfer sends TAO, and never empties its signer's account.
type Transfer struct {
	To     account.ID
	Amount Rao
}

func (Register) call()   {}
func (Commit) call()     {}
func (SetWeights) call() {}
func (Transfer) call()   {}

// A Tx is a signed call. Stored before it is submitted, it lets a process that
// crashed learn what became of it.
type Tx struct {
	Hash  Hash   `json:"hash"`
	Bytes []byte `json:"bytes"`
	// It can be included only in the blocks after Born, up to Expires.
	Born    uint64 `json:"born"`
	Expires uint64 `json:"expires"`
	// RevealAt is the block about which timelocked weights open; otherwise 0.
	RevealAt uint64 `json:"reveal_at,omitempty"`
}

// A Receipt says that a transaction succeeded in a final block.
type Receipt struct {
	Tx    Hash  `json:"tx"`
	Block Block `json:"block"`
}

// Send signs and submits a call whose repetition would do no harm.
func Send(ctx context.Context, c Chain, signer account.Signer, call Call) (Receipt, error) {
	tx, err := c.Sign(ctx, signer, call)
	if err != nil {
		return Receipt{}, err
	}
	return c.Submit(ctx, tx)
}
