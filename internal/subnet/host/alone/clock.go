package alone

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/rules"
)

// An openRound is the one that takes entries.
type openRound struct {
	number uint64
	closes time.Time
}

func (h *Host) openRound(ctx context.Context) (o openRound, err error) {
	var opened int64
	err = h.db.QueryRowContext(ctx, `SELECT round, opened FROM host`).Scan(&o.number, &opened)
	o.closes = time.UnixMilli(opened).Add(h.Round).UTC()
	return o, err
}

// Tick closes the open round if its time has come, plays what is closed, and says how
// long it is until the next close. After an error the weights stand, and it can be
// called again. It takes one caller at a time.
func (h *Host) Tick(ctx context.Context) (wait time.Duration, err error) {
	o, err := h.advance(ctx)
	if err == nil {
		err = h.play(ctx, o)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.trouble, h.checked = err, err == nil
	if o.number == 0 {
		return retryPause, err
	}
	return o.closes.Sub(h.Now()), err
}

// advance gives the round that is open once any that was due has closed.
func (h *Host) advance(ctx context.Context) (openRound, error) {
	o, err := h.openRound(ctx)
	if err != nil {
		return openRound{}, err
	}
	closed, _, err := h.driver.Progress(ctx)
	if err != nil {
		return openRound{}, err
	}
	late := h.Now().Sub(o.closes)
	if closed < o.number {
		if late < 0 {
			return o, nil
		}
		if err := h.close(ctx, o.number); err != nil {
			return openRound{}, err
		}
	}
	// After a crash here the driver is a round ahead, and only this is done again.
	// Time away is not made up for with more rounds.
	opened := o.closes.Add(max(0, late) / h.Round * h.Round)
	if _, err := h.db.ExecContext(ctx, `UPDATE host SET round = ?, opened = ?`, max(closed, o.number)+1, opened.UnixMilli()); err != nil {
		return openRound{}, err
	}
	return h.openRound(ctx)
}

// close puts the last arrival, or the clock, for a block's number, and the hash of the entry
// list for its hash.
func (h *Host) close(ctx context.Context, number uint64) error {
	signed, err := h.rulesOf(ctx, number)
	if err != nil {
		return err
	}
	h.arriving.Lock()
	defer h.arriving.Unlock()
	entries, err := h.entries(ctx)
	if err != nil {
		return err
	}
	anchor, seed := h.anchor(number)
	c := round.Close{
		Number: number, Block: chain.Block{Hash: sha256.Sum256(world.JSON(entries))}, Entries: entries,
		Rules: signed.Digest(), Terms: h.terms(signed, number), Secret: anchor.Secret(seed, number),
	}
	for _, e := range entries {
		c.Registered, c.Block.Number = append(c.Registered, e.Hotkey), e.Block
	}
	c.Block.Number = max(c.Block.Number, h.clock())
	if c.Notice, err = h.announced(ctx); err != nil {
		return err
	}
	return h.driver.Close(ctx, c)
}

func (h *Host) terms(s rules.Signed, number uint64) challenge.Terms {
	return challenge.TermsAt(s.Rules, h.Slug, number)
}

// anchor commits to a round's secret, and is served while the round is open.
func (h *Host) anchor(number uint64) (commitment.Anchor, commitment.Hash) {
	first := number - (number-1)%commitment.SecretRounds
	seed := commitment.Hash(h.seed.Derive("anchor").At(first))
	return commitment.NewAnchor(seed, first), seed
}

// play checks the machine at the start and after a failure, so that the operator
// hears of a missing model at once and not at the first close.
func (h *Host) play(ctx context.Context, o openRound) error {
	signed, err := h.rulesOf(ctx, o.number)
	if err != nil {
		return err
	}
	h.mu.Lock()
	h.inForce = signed.Digest()
	checked := h.checked
	h.mu.Unlock()
	if err := h.driver.Prune(ctx, h.KeptRounds); err != nil {
		return err
	}
	if !checked {
		forecast, err := h.Challenge.Check(ctx, h.driver.Machine, h.terms(signed, o.number))
		if err != nil && h.lacksModel() && !errors.Is(err, challenge.ErrNoWorkspaces) {
			return fmt.Errorf("%w, or set OPENAI_BASE_URL and OPENAI_MODEL", err)
		} else if err != nil {
			return err
		}
		for _, warning := range forecast.Warnings {
			h.Log.Warn(warning)
		}
		h.Log.Info("ready to measure", "round", o.number, "closes", o.closes,
			"full_round_episodes", forecast.Episodes, "full_round_tokens", forecast.PromptTokens+forecast.CompletionTokens)
		h.mu.Lock()
		h.trouble, h.checked = nil, true
		h.mu.Unlock()
	}
	if err := h.driver.Play(ctx); err != nil {
		return err
	}
	return h.driver.Prune(ctx, h.KeptRounds)
}
