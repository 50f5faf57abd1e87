package validator

import (
	"context"
	"errors"
	"slices"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/rules"
)

// maxMissed bounds the closes that are read after an absence, or that wait for a round to end.
const maxMissed = 1000

// A closing is a close, and whether it is to be played.
type closing struct {
	round.Close
	play bool
}

// readCloses reads each new close for all challenges, from the newest back to the
// oldest that the node can show.
func (v *Validator) readCloses(ctx context.Context, now view) error {
	if v.countedBy != now.traced { // under these rules, that number may be yet to close
		v.countedBy = now.traced
		v.lastClose.Store(0)
	}
	newest := now.history.Closed(now.Block.Number)
	if newest <= v.lastClose.Load() {
		return nil
	}
	recorded := map[*lane]uint64{}
	for _, l := range v.allLanes() {
		recorded[l], _, _ = l.Progress(ctx) // at worst it is given closes that it has, and ignores them
	}
	found := map[*lane][]closing{}
	histories := map[announcement]rules.History{now.traced: now.history}
	for n := newest; n > v.lastClose.Load() && newest-n < maxMissed; n-- {
		scheduled := now.history.Round(n)
		if !lacking(recorded, scheduled) {
			continue
		}
		board, r, err := v.readClose(ctx, scheduled, histories, n == newest)
		gone := errors.Is(err, chain.ErrPruned) || errors.Is(err, chain.ErrNoSubnet) || errors.Is(err, errNoRules)
		switch {
		case err == nil:
			v.deal(board, r, n == newest, found)
		case n == newest && (gone || errors.Is(err, errMoved)):
			v.log.Warn("round not played", "round", n, "why", err)
		case n == newest || !gone && !errors.Is(err, errMoved) && !isWaiting(err):
			return err
		}
		if gone { // and so is every earlier one
			break
		}
	}
	for l, closes := range found {
		slices.Reverse(closes)
		for _, c := range closes {
			if err := l.ledger.Record(ctx, c.Close); err != nil {
				return err
			}
		}
		l.queue(closes)
	}
	v.lastClose.Store(newest)
	return nil
}

// lacking reports whether a challenge of the round has yet to record its close.
func lacking(recorded map[*lane]uint64, r rules.Round) bool {
	for l, last := range recorded {
		if last < r.Number && r.Rules.Challenges[l.Slug] != nil {
			return true
		}
	}
	return false
}

var (
	errNoRules = errors.New("no rules were announced at its close")
	errMoved   = errors.New("the rules that were announced at its close did not have it")
)

// readClose gives a round under the rules as they were announced at its close, so
// that no later document can change it. histories keeps those that were traced.
func (v *Validator) readClose(ctx context.Context, r rules.Round, histories map[announcement]rules.History, fetch bool) (commitment.Board, rules.Round, error) {
	block, err := v.parts.Chain.Block(ctx, r.Close)
	if err != nil {
		return commitment.Board{}, r, err
	}
	board, err := commitment.Read(ctx, v.parts.Chain, v.config.Netuid, block)
	if err != nil {
		return board, r, err
	}
	a := announced(board)
	if a == (announcement{}) {
		return board, r, errNoRules
	}
	if histories[a] == nil {
		if histories[a], err = v.trace(ctx, board, fetch); err != nil {
			return board, r, err
		}
	}
	then := histories[a].Round(r.Number)
	if then.Close != r.Close {
		return board, r, errMoved
	}
	return board, then, nil
}

// deal adds a close to what was found for each of its challenges.
func (v *Validator) deal(board commitment.Board, r rules.Round, newest bool, found map[*lane][]closing) {
	c := closing{Close: round.Close{Number: r.Number, Block: board.Block, Rules: r.Rules.Digest(), Tokens: round.Stakes(board)}}
	c.Members, c.Deadline = members(board, r), deadline(r)
	c.Coldkeys = map[string]string{}
	for _, n := range board.Neurons {
		c.Registered, c.Coldkeys[n.Hotkey.String()] = append(c.Registered, n.Hotkey), n.Coldkey.String()
	}
	own, anchored := v.state.get().seedOf(board.Posted[v.parts.Hotkey.ID()].Validator)
	if c.play = newest && anchored && own.Anchor.Covers(r.Number); c.play {
		c.Secret = own.Anchor.Secret(own.Seed, r.Number)
	} else if newest {
		v.log.Warn("round not played", "round", r.Number, "why", "this data folder's anchor for it was not on the chain at its close")
	}
	for _, l := range v.allLanes() {
		if r.Rules.Challenges[l.Slug] != nil {
			c.Terms, c.Entries = challenge.TermsAt(r.Rules.Rules, l.Slug, r.Close), round.Commitments(board, l.Slug)
			if c.Notice = ""; l.ReadsNotices() {
				c.Notice = board.Posted[board.OwnerHotkey].Notice(l.Slug)
			}
			c.Unaudited = unaudited(r, c.Terms)
			found[l] = append(found[l], c)
		}
	}
}

func (l *lane) queue(closes []closing) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closes = append(l.closes, closes...)
	l.closes = l.closes[max(0, len(l.closes)-maxMissed):]
}

func (l *lane) recordCloses(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for ; len(l.closes) > 0; l.closes = l.closes[1:] {
		record := l.Pass
		if l.closes[0].play {
			record = l.Close
		}
		if err := record(ctx, l.closes[0].Close); err != nil {
			return err
		}
	}
	return nil
}
