package local

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"golang.org/x/crypto/blake2b"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
)

const (
	// A transaction lives for so many blocks, or for that long where blocks are fast.
	lifeBlocks = 128
	lifeTime   = time.Minute

	maxTxBytes = 256 << 10 // holds a weight for each of maxUIDs
)

// An envelope, as JSON, is a transaction's bytes.
type envelope struct {
	Body      json.RawMessage
	Scheme    account.Scheme
	Signature []byte
}

// A body is what is signed. One of its calls is set.
type body struct {
	Signer        account.ID
	Nonce         uint32
	Born, Expires uint64
	// Salt makes each signing a transaction of its own, with Ed25519 too.
	Salt       string
	Register   *chain.Register   `json:",omitempty"`
	Commit     *chain.Commit     `json:",omitempty"`
	SetWeights *chain.SetWeights `json:",omitempty"`
	Transfer   *chain.Transfer   `json:",omitempty"`
}

// message is valid on this chain alone, and is nothing that a real one would take.
func (c *Chain) message(body []byte) []byte {
	return fmt.Appendf(nil, "skillforest-local-tx-v1\n%s\n%s", c.Info().Genesis, body)
}

func (c *Chain) Sign(ctx context.Context, signer account.Signer, call chain.Call) (chain.Tx, error) {
	b := body{Signer: signer.ID(), Salt: rand.Text()}
	var netuid *uint16
	switch call := call.(type) {
	case chain.Register:
		b.Register, netuid = &call, &call.Netuid
	case chain.Commit:
		if len(call.Data) > chain.MaxCommitmentBytes {
			return chain.Tx{}, fmt.Errorf("the commitment has %d bytes; shorten it to %d", len(call.Data), chain.MaxCommitmentBytes)
		}
		b.Commit, netuid = &call, &call.Netuid
	case chain.SetWeights:
		b.SetWeights, netuid = &call, &call.Netuid
	case chain.Transfer:
		b.Transfer = &call
	default:
		return chain.Tx{}, fmt.Errorf("the local chain has no call %T", call)
	}
	var tx chain.Tx
	err := c.write(ctx, func(s state) error {
		if netuid != nil {
			sub, err := s.subnet(*netuid)
			if err != nil {
				return err
			}
			if b.SetWeights != nil && sub.Settings.CommitReveal {
				tx.RevealAt = sub.revealBlock()
			}
		}
		err := s.tx.QueryRow(`SELECT coalesce(max(nonce) + 1, 0) FROM nonces WHERE signer = ?`, b.Signer[:]).Scan(&b.Nonce)
		b.Nonce, b.Born = c.takeNonce(b.Signer, b.Nonce), s.block-1
		return err
	})
	if err != nil {
		return chain.Tx{}, err
	}
	b.Expires = b.Born + lifeBlocks
	if c.blockTime > 0 {
		b.Expires = max(b.Expires, b.Born+uint64(lifeTime/c.blockTime))
	}
	e := envelope{Scheme: signer.Scheme()}
	if e.Body, err = json.Marshal(b); err != nil {
		return chain.Tx{}, err
	}
	if e.Signature, err = signer.Sign(c.message(e.Body)); err != nil {
		return chain.Tx{}, err
	}
	tx.Bytes, err = json.Marshal(e)
	tx.Hash, tx.Born, tx.Expires = blake2b.Sum256(tx.Bytes), b.Born, b.Expires
	return tx, err
}

// takeNonce keeps a signer's transactions apart while the file knows of neither.
// As on the real chain, two processes can still take the same nonce.
func (c *Chain) takeNonce(signer account.ID, unspent uint32) uint32 {
	c.mu.Lock()
	defer c.mu.Unlock()
	nonce := max(unspent, c.nextNonce[signer])
	c.nextNonce[signer] = nonce + 1
	return nonce
}

func (c *Chain) verify(data []byte) (body, error) {
	var e envelope
	var b body
	if len(data) > maxTxBytes || json.Unmarshal(data, &e) != nil || json.Unmarshal(e.Body, &b) != nil ||
		!b.Signer.Verify(e.Scheme, c.message(e.Body), e.Signature) {
		return body{}, &chain.Refusal{Name: "BadProof", Detail: "it is damaged, or was signed for another chain or by another key"}
	}
	return b, nil
}

func (c *Chain) Submit(ctx context.Context, tx chain.Tx) (chain.Receipt, error) {
	b, err := c.verify(tx.Bytes)
	if err != nil {
		return chain.Receipt{}, err
	}
	var (
		hash    chain.Hash = blake2b.Sum256(tx.Bytes)
		block   uint64
		refusal string
	)
	err = c.write(ctx, func(s state) error {
		err := s.tx.QueryRow(`SELECT block, refusal FROM transactions WHERE hash = ?`, hash[:]).Scan(&block, &refusal)
		if !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		if block = s.block; block > b.Expires {
			refusal = expired
		} else if err := s.include(hash, b); err != nil {
			r, ok := errors.AsType[*chain.Refusal](err)
			if !ok {
				return err
			}
			refusal = r.Name
		}
		// A refusal is kept too: that it never will take effect is a promise.
		_, err = s.tx.Exec(`INSERT INTO transactions VALUES (?, ?, ?)`, hash[:], block, refusal)
		return err
	})
	if err == nil {
		err = c.finalise(ctx, block)
	}
	switch {
	case err != nil:
		return chain.Receipt{}, err
	case refusal == expired:
		return chain.Receipt{}, chain.ErrExpired
	case refusal != "":
		return chain.Receipt{}, refuse(refusal)
	}
	return chain.Receipt{Tx: hash, Block: c.block(block)}, nil
}

const expired = "AncientBirthBlock"

// include spends the nonce, and makes the call whole or not at all. There is no
// pool to wait in, so nonces may be spent in any order.
func (s state) include(hash chain.Hash, b body) error {
	if b.Born >= s.block {
		return refuse("Future")
	}
	err := s.tx.QueryRow(`INSERT OR IGNORE INTO nonces VALUES (?, ?) RETURNING nonce`, b.Signer[:], b.Nonce).Scan(new(uint32))
	if errors.Is(err, sql.ErrNoRows) {
		return refuse("Stale")
	} else if err != nil {
		return err
	}
	if _, err := s.tx.Exec(`SAVEPOINT call`); err != nil {
		return err
	}
	err = s.dispatch(hash, b)
	if err != nil {
		if _, err := s.tx.Exec(`ROLLBACK TO call`); err != nil {
			return err
		}
	}
	if errors.Is(err, chain.ErrNoSubnet) {
		return refuse("SubnetNotExists")
	}
	return err
}
