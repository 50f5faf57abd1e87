package weights

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
)

// A Setter sets one hotkey's weights on one subnet. It keeps nothing but its
// journal, so a new one takes up where a killed one stopped. One process at a
// time may use a journal.
type Setter struct {
	Chain      chain.Chain
	Netuid     uint16
	Hotkey     account.Signer
	VersionKey uint64
	Journal    chain.Journal

	mu sync.Mutex
}

// An Attempt is one vector on its way to the chain.
type Attempt struct {
	Plan
	State State    `json:"state"`
	Tx    chain.Tx `json:"tx"`
	// VersionKey is the one that it carries.
	VersionKey uint64 `json:"version_key"`
	// Block is the one that included it, or 0.
	Block uint64 `json:"block,omitempty"`
	// Reason says why it failed.
	Reason string `json:"reason,omitempty"`
	// Outdated means that one of its UIDs has changed hands. A reveal gives the
	// newcomer that weight, so set weights again as soon as the subnet allows.
	Outdated bool `json:"outdated,omitempty"`
	// Resumed means that Set finished an earlier call's attempt, and did not use its own shares.
	Resumed bool `json:"resumed,omitempty"`
}

// A State is how far an attempt has come. The last three are ends.
type State string

const (
	Signed     State = "signed"     // it may or may not be in a block
	Included   State = "included"   // in a final block, and not yet revealed
	Confirmed  State = "confirmed"  // read back from a final block
	Superseded State = "superseded" // a later one landed before it was read back
	Failed     State = "failed"
)

func (a Attempt) ended() bool { return a.State != Signed && a.State != Included }

// ErrFailed means that the vector is not on the chain, and never will be.
var ErrFailed = errors.New("the weights were not set")

// Set signs shares as they map to UIDs now, and waits for a final block but
// never for a reveal. The attempt is then Confirmed or Included; follow an
// Included one with Settle.
//
// Before that it settles a transaction that a crash or a lost reply left open.
// If that one lands, it is the attempt returned, Resumed, and nothing new is signed.
//
// An error is one of Check's, or ErrFailed, or leaves the outcome open. After
// any of them it is safe to call Set or Settle again.
func (s *Setter) Set(ctx context.Context, shares Shares) (Attempt, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	attempts, err := s.load(ctx)
	if err != nil {
		return Attempt{}, err
	}
	resumed, err := s.submit(ctx, attempts)
	if err != nil {
		return Attempt{}, err
	}
	if resumed = resumed && attempts[len(attempts)-1].State != Failed; !resumed {
		if attempts, err = s.sign(ctx, attempts, shares); err != nil {
			return Attempt{}, err
		}
		if _, err := s.submit(ctx, attempts); err != nil {
			return Attempt{}, err
		}
	}
	if err := s.readBack(ctx, attempts); err != nil {
		return Attempt{}, err
	}
	// Earlier attempts' ends are kept for Settle to report.
	last := attempts[len(attempts)-1]
	if last.Resumed = resumed; last.ended() {
		attempts = attempts[:len(attempts)-1]
	}
	if err := s.save(ctx, attempts); err != nil {
		return Attempt{}, err
	}
	if last.State == Failed {
		return last, fmt.Errorf("%w: %s", ErrFailed, last.Reason)
	}
	return last, nil
}

// Settle reports on each attempt that is open, or whose end nobody was told,
// oldest first; an end is reported once. It signs nothing and waits for no
// reveal. With an empty journal it asks nothing of the chain.
func (s *Setter) Settle(ctx context.Context) ([]Attempt, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	attempts, err := s.load(ctx)
	if err != nil || len(attempts) == 0 {
		return nil, err
	}
	resumed, err := s.submit(ctx, attempts)
	if err != nil {
		return nil, err
	}
	if err := s.readBack(ctx, attempts); err != nil {
		return nil, err
	}
	if !resumed && !slices.ContainsFunc(attempts, Attempt.ended) {
		return attempts, nil
	}
	return attempts, s.save(ctx, slices.DeleteFunc(slices.Clone(attempts), Attempt.ended))
}

// maxAttempts bounds the journal of a caller that never settles.
const maxAttempts = 128

// sign adds an attempt, and stores it before anything is sent.
func (s *Setter) sign(ctx context.Context, attempts []Attempt, shares Shares) ([]Attempt, error) {
	plan, err := Validator{s.Netuid, s.Hotkey.ID(), s.VersionKey}.Check(ctx, s.Chain, shares)
	if err != nil {
		return nil, err
	}
	call := chain.SetWeights{Netuid: s.Netuid, VersionKey: s.VersionKey}
	for _, e := range plan.Entries {
		call.Weights = append(call.Weights, e.Weight)
	}
	tx, err := s.Chain.Sign(ctx, s.Hotkey, call)
	if err != nil {
		return nil, err
	}
	attempts = append(attempts, Attempt{Plan: plan, State: Signed, Tx: tx, VersionKey: s.VersionKey})
	attempts = attempts[max(len(attempts)-maxAttempts, 0):]
	return attempts, s.save(ctx, attempts)
}

// submit learns the fate of the last attempt, the only one that can be Signed,
// and reports whether it was.
func (s *Setter) submit(ctx context.Context, attempts []Attempt) (bool, error) {
	if len(attempts) == 0 || attempts[len(attempts)-1].State != Signed {
		return false, nil
	}
	a := &attempts[len(attempts)-1]
	receipt, err := s.Chain.Submit(ctx, a.Tx)
	a.Block = receipt.Block.Number
	if errors.Is(err, chain.ErrPruned) {
		a.Block, err = s.infer(ctx, a.Tx, err)
	}
	switch {
	case err == nil:
		a.State = Included
	case chain.NoEffect(err):
		a.State, a.Reason = Failed, err.Error()
	default:
		return true, fmt.Errorf("send weights, which may yet land: %w", err)
	}
	return true, nil
}

// infer finds a transaction's block from the hotkey's last update, after so
// long an outage that the node has forgotten the blocks it could be in.
func (s *Setter) infer(ctx context.Context, tx chain.Tx, pruned error) (uint64, error) {
	final, err := s.Chain.Finalized(ctx)
	if err != nil || final.Number < tx.Expires {
		return 0, errors.Join(pruned, err)
	}
	subnet, err := s.Chain.Subnet(ctx, s.Netuid, final)
	if err != nil {
		return 0, err
	}
	if n, _ := subnet.Neuron(s.Hotkey.ID()); n.LastUpdate > max(tx.Born, n.RegisteredAt) && n.LastUpdate <= tx.Expires {
		return n.LastUpdate, nil
	}
	return 0, chain.ErrExpired
}
