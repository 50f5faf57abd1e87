package miner

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/commitment"
)

const (
	pendingFormat = 1
	// finalityWait bounds the wait for a commitment that is in a block.
	finalityWait = 5 * time.Minute
)

// pending is a submission from its signing until its package is handed over. It
// holds the package, since nothing else will match the commitment.
type pending struct {
	Format  int               `json:"format"`
	Package challenge.Package `json:"package"`
	Data    []byte            `json:"data"`
	Address string            `json:"address,omitempty"`
	File    string            `json:"file,omitempty"`
	Tx      *chain.Tx         `json:"tx,omitempty"`
	// Replaces is the block of the commitment that Tx rewrites.
	Replaces uint64 `json:"replaces"`
}

func (m Miner) pendingName(r Request) string {
	return fmt.Sprintf("submit-%x", sha256.Sum256(fmt.Appendf(nil, "%s %d %s %s", m.Chain.Info().Genesis, m.Netuid, r.Hotkey.ID(), r.track())))
}

// keep stores a pending submission, or with nil forgets it.
func (m Miner) keep(ctx context.Context, r Request, p *pending) error {
	if m.Journal == nil {
		return nil
	}
	var data []byte
	if p != nil {
		data, _ = json.Marshal(p) // plain data
	}
	return m.Journal.Save(ctx, m.pendingName(r), data)
}

// resume gives the unfinished submission, if it is on the chain or may yet be.
func (m Miner) resume(ctx context.Context, board commitment.Board, r Request) (*pending, error) {
	if m.Journal == nil {
		return nil, nil
	}
	data, err := m.Journal.Load(ctx, m.pendingName(r))
	if err != nil || data == nil {
		return nil, err
	}
	var p pending
	if json.Unmarshal(data, &p) != nil || p.Format != pendingFormat {
		if r.Replace {
			return nil, nil
		}
		return nil, fmt.Errorf("the journal's %s is damaged, or from a later skillforest; upgrade, or give --replace to drop it", m.pendingName(r))
	}
	posted := board.Posted[r.Hotkey.ID()]
	listed, _ := posted.Entry(r.track())
	landed := listed.ID == commitment.EntryID(m.Netuid, r.track(), r.Hotkey.ID(), p.Package.Digest)
	// Sent after another commitment, the transaction would undo that one.
	if p.Tx != nil && (board.Block.Number >= p.Tx.Expires || posted.Block != p.Replaces && !landed) {
		p.Tx = nil
	}
	changed := r.differs(&p)
	if !landed && p.Tx == nil || changed && r.Replace {
		return nil, nil
	}
	if changed {
		m.report(Warning, "the package has changed since an unfinished submit, which is finished first, from its saved copy. Then submit again to enter the change; or give --replace to drop that one and its place in the order.")
	}
	if r.Address != "" && r.Attack == nil {
		p.Address, p.File = r.Address, r.File
	}
	return &p, nil
}

// noting tells of each transaction before it can be sent.
type noting struct {
	chain.Chain
	signed func(chain.Tx) error
}

func (n noting) Sign(ctx context.Context, signer account.Signer, call chain.Call) (chain.Tx, error) {
	tx, err := n.Chain.Sign(ctx, signer, call)
	if err == nil {
		err = n.signed(tx)
	}
	return tx, err
}

// commit gives a final board that lists the entry. It signs only if nothing signed
// before did that or still can.
func (m Miner) commit(ctx context.Context, board commitment.Board, r Request, p *pending, entry commitment.Entry) (commitment.Board, error) {
	if p.Tx != nil {
		if _, err := m.Chain.Submit(ctx, *p.Tx); err != nil && !chain.NoEffect(err) {
			return board, Unfinished{fmt.Errorf("commit: %w", err)}
		}
	}
	wrote, err := commitment.Update(ctx, noting{m.Chain, func(tx chain.Tx) error {
		p.Tx, p.Replaces = &tx, board.Posted[r.Hotkey.ID()].Block
		err := m.keep(ctx, r, p)
		if err == nil {
			m.report(Signed, "Committing. The package stays here until that is final.")
		}
		return err
	}}, r.Hotkey, m.Netuid, func(c *commitment.Commitment) { c.SetEntry(entry) })
	if chain.NoEffect(err) {
		err = errors.Join(err, m.keep(ctx, r, nil))
	} else if err == nil && !wrote {
		err = m.keep(ctx, r, p)
	}
	if err != nil {
		return board, passing(err)
	}
	for late := time.Now().Add(finalityWait); time.Now().Before(late); {
		final, err := commitment.ReadFinal(ctx, m.Chain, m.Netuid)
		if listed, _ := final.Posted[r.Hotkey.ID()].Entry(r.track()); err != nil || listed == entry {
			return final, passing(err)
		}
		if !sleep(ctx, max(m.Chain.Info().BlockTime/2, 100*time.Millisecond)) {
			break
		}
	}
	return board, Unfinished{errors.New("the commitment is not final yet")}
}

// passing marks a chain's error as unfinished, unless it is a plain no.
func passing(err error) error {
	if _, refused := errors.AsType[*chain.Refusal](err); err == nil || refused || errors.Is(err, chain.ErrNoSubnet) {
		return err
	}
	return Unfinished{err}
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
