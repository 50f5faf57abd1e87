package validator

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/audit"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/rules"
)

const (
	// maxMembers are pooled, by stake.
	maxMembers = 64
	// syncTime bounds one reading of a peer. The next goes on from there.
	syncTime = 2 * time.Minute
)

// members lists who owes a round. Where nobody with an anchor may hold packages,
// as on a new subnet, all who have one do.
func members(board commitment.Board, r rules.Round) []round.Member {
	var anchored, entitled []round.Member
	for _, n := range board.Neurons {
		if posted := board.Posted[n.Hotkey].Validator; posted != nil && posted.Anchor.Covers(r.Number) {
			m := round.Member{Hotkey: n.Hotkey, Stake: max(1, uint64(n.Stake)), Anchor: posted.Anchor}
			if anchored = append(anchored, m); remote.MayHold(board.Subnet, r.Rules.Validators, n.Hotkey) {
				entitled = append(entitled, m)
			}
		}
	}
	if len(entitled) == 0 {
		entitled = anchored
	}
	slices.SortStableFunc(entitled, func(a, b round.Member) int { return cmp.Compare(b.Stake, a.Stake) })
	return entitled[:min(len(entitled), maxMembers)]
}

// deadline leaves a quarter of a round to audit in, before the next is seated.
func deadline(r rules.Round) uint64 { return r.Close + r.Rules.RoundBlocks - r.Rules.RoundBlocks/4 }

func (v *Validator) fellows(now view) []remote.Validator {
	list := remote.Validators(now.Board, now.named())
	return slices.DeleteFunc(list[:min(len(list), maxMembers)], func(p remote.Validator) bool { return p.Hotkey == v.parts.Hotkey.ID() })
}

// readers read each peer's ledger apart, so that none delays another.
type readers struct {
	group sync.WaitGroup

	mu     sync.Mutex
	byPeer map[account.ID]*reader
}

type reader struct {
	cursor audit.Cursor
	// These are under the readers' lock.
	busy, tried bool
	failed      bool
}

// listen starts to read each peer that is not being read.
func (l *lane) listen(ctx context.Context, now view) error {
	r, v := &l.readers, l.validator
	r.mu.Lock()
	defer r.mu.Unlock()
	present := map[account.ID]*reader{}
	for _, peer := range v.fellows(now) {
		own := cmp.Or(r.byPeer[peer.Hotkey], &reader{cursor: audit.Cursor{Peer: peer.Hotkey}})
		if present[peer.Hotkey] = own; own.busy {
			continue
		}
		own.busy = true
		r.group.Go(func() {
			bounded, cancel := context.WithTimeout(ctx, syncTime)
			defer cancel()
			err := l.ledger.Sync(bounded, peer, &own.cursor, func() uint64 { return v.current().Block.Number })
			r.mu.Lock()
			defer r.mu.Unlock()
			if err != nil && !own.failed && ctx.Err() == nil {
				l.Machine.Log.Warn("a peer cannot be read", "peer", peer.Hotkey, "error", err)
			}
			own.busy, own.tried, own.failed = false, true, err != nil
		})
	}
	r.byPeer = present
	return nil
}

// heard reports whether every peer has been tried, or once was. Until then the
// standing may be stale, and a round would say that peers' rounds have not come.
func (l *lane) heard() bool {
	l.readers.mu.Lock()
	defer l.readers.mu.Unlock()
	if !l.caughtUp {
		l.caughtUp = l.readers.byPeer != nil
		for _, r := range l.readers.byPeer {
			l.caughtUp = l.caughtUp && r.tried
		}
	}
	return l.caughtUp
}

// recoverCloses asks peers for the closes that the node could not show.
func (l *lane) recoverCloses(ctx context.Context, now view) error {
	read, peers := l.validator.lastClose.Load(), l.validator.fellows(now)
	if len(peers) == 0 || read == 0 || now.Block.Number < l.recoverAt && read == l.recovered {
		return nil
	}
	if l.countedBy != now.traced || read < l.recovered {
		l.countedBy, l.recovered, l.lacking = now.traced, 0, nil
	}
	var numbers []uint64
	for n := read; n > l.recovered; n-- {
		if now.history.Round(n).Rules.Challenges[l.Slug] != nil {
			numbers = append(numbers, n)
		}
	}
	numbers, err := l.ledger.Lacking(ctx, append(numbers, l.lacking...))
	if err != nil {
		return err
	}
	l.lacking, l.recovered, l.recoverAt = numbers, read, now.Block.Number+maxRetryBlocks
	own, _ := now.Neuron(l.validator.parts.Hotkey.ID())
	return l.ledger.Recover(ctx, numbers, peers, uint64(own.Stake), func(c *round.Close) bool { return fits(c, now.history.Round(c.Number), l.Slug) })
}

// fits reports whether a close has all that the owner's rules fix for its round.
func fits(c *round.Close, r rules.Round, slug string) bool {
	terms := challenge.TermsAt(r.Rules.Rules, slug, r.Close)
	return c.Rules == r.Rules.Digest() && c.Block.Number == r.Close && c.Deadline == deadline(r) &&
		c.Unaudited == unaudited(r, terms) && bytes.Equal(world.JSON(c.Terms), world.JSON(terms))
}

func unaudited(r rules.Round, terms challenge.Terms) bool {
	return len(r.Rules.Validators) == 0 && slices.ContainsFunc(terms.SuitesAt(r.Close), rules.Suite.Private)
}

func (l *lane) pool(ctx context.Context, now view) error {
	if err := l.ledger.Pool(ctx, now.Block.Number); err != nil {
		return err
	}
	standing, err := l.Standing(ctx)
	if err == nil {
		l.validator.metrics.paidRound.WithLabelValues(l.Slug).Set(float64(standing.Number))
	}
	return err
}

func (l *lane) audit(ctx context.Context, now view) error {
	return l.ledger.Audit(ctx, now.Block.Number, l.validator.fellows(now), l.validator.parts.Chain.Block)
}

func (l *lane) decide(ctx context.Context, now view) error {
	return l.ledger.Decide(ctx, now.Block.Number, l.validator.fellows(now))
}
