package miner

import (
	"context"
	"slices"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
)

// warnOfCosts says what committing an entry does to the hotkey's others, and
// reports whether one would lose its place in the order.
func (m Miner) warnOfCosts(ctx context.Context, view View, hotkey account.ID, entry commitment.Entry) (costly bool) {
	posted := view.Board.Posted[hotkey]
	for _, e := range posted.Entries {
		switch held := m.wasHeld(ctx, view, hotkey, e); {
		case e.Challenge == entry.Challenge && e.ID != entry.ID && view.books(e.Challenge) && held:
			m.report(Note, "Your earlier entry %.8s keeps whatever place it has in the challenge's book.", e.ID)
		case e.Challenge == entry.Challenge && e.ID != entry.ID && view.books(e.Challenge):
			costly = true
			m.report(Warning, "no round has closed on your earlier entry %.8s, so this one withdraws it. To enter both, submit this after block %d.", e.ID, view.Next.Close)
		case e.Challenge == entry.Challenge && e.ID != entry.ID:
			m.report(Note, "Your earlier entry %.8s %s.", e.ID, m.fate(ctx, view, hotkey, e, held))
		case !held:
			costly = true
			m.report(Warning, "no round has closed on your entry in %s, so a new commitment moves it in the order from block %d to now. To keep its place, submit after block %d, in %s.",
				e.Challenge, posted.Block, view.Next.Close, Span(view.Next.Close-view.Board.Block.Number, m.Chain.Info().BlockTime))
		}
	}
	return costly
}

func (v View) books(slug string) bool {
	c := v.Next.Rules.Challenges[slug]
	return c != nil && c.Pay.Rule == reward.Booked
}

// wasHeld reports whether the last close is known to have listed an entry, which
// fixes its seniority.
func (m Miner) wasHeld(ctx context.Context, view View, hotkey account.ID, e commitment.Entry) bool {
	if view.Next.Number == 1 {
		return false
	}
	closed := view.History.Round(view.Next.Number - 1).Close
	if view.Board.Posted[hotkey].Block <= closed {
		return true
	}
	status, known := m.firstStatus(ctx, view, hotkey, e)
	return known && status.Seniority > 0
}

func (m Miner) firstStatus(ctx context.Context, view View, hotkey account.ID, e commitment.Entry) (round.Status, bool) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	list, _ := remote.First(ctx, view.Validators(), func(ctx context.Context, v remote.Validator) ([]round.Status, error) {
		slug, _ := commitment.CutTrack(e.Challenge)
		answer, err := m.Client.Submissions(ctx, v, slug, hotkey)
		return answer.Submissions, err
	})
	if i := slices.IndexFunc(list, func(s round.Status) bool { return s.ID == e.ID.String() }); i >= 0 {
		return list[i], true
	}
	return round.Status{}, false
}

func (m Miner) fate(ctx context.Context, view View, hotkey account.ID, e commitment.Entry, held bool) string {
	if _, attack := commitment.CutTrack(e.Challenge); attack {
		return "stays if it is open or confirmed, and is otherwise withdrawn; a hotkey has one attack open at a time"
	}
	if rule := view.Next.Rules.Challenges[e.Challenge].Pay.Rule; rule == reward.Booked {
		return "keeps what the book has given it, for as long as the challenge's guide says; if no round has taken it in yet, it is withdrawn"
	} else if rule != reward.Gain {
		return "is withdrawn at the next close, with its score and any pay; the new one starts afresh"
	}
	switch status, _ := m.firstStatus(ctx, view, hotkey, e); {
	case status.Stage == reward.Holding:
		return "keeps its place and its pay; the new one goes on trial"
	case status.Stage == reward.OnTrial:
		return "stays on trial; the new one waits, with its seniority, until that one is promoted, expires or is clearly losing"
	case status.Stage == reward.Closed:
		return "is closed already"
	case status.Stage == reward.Waiting, !held:
		return "has had no trial, and is withdrawn"
	}
	return "stays if it holds a place or is on trial, and is otherwise withdrawn; a hotkey has one trial at a time"
}
