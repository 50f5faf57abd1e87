package audit

import (
	"context"
	"maps"
	"slices"
	"strings"

	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/rules"
)

// Secrets name what every run of a round holds that was secret when it was played.
// A run's plan has them all, whichever of its episodes used them.
type Secrets struct {
	// Suites are digests, and Attacks are IDs.
	Suites  []string `json:"suites,omitempty"`
	Attacks []string `json:"attacks,omitempty"`
}

// SecretsOf gives a round's.
func SecretsOf(r *round.Round, c *round.Close) Secrets {
	s := Secrets{Attacks: r.AttackPool.Seats.Live}
	for _, suite := range c.Terms.SuitesAt(c.Block.Number) {
		if suite.Private() {
			s.Suites = append(s.Suites, suite.Digest)
		}
	}
	return s
}

// Secrecy is why a seat's evidence is for validators alone. With the zero value it is public.
type Secrecy struct {
	// Suite and Attack mean that it shows one which has not retired.
	Suite, Attack bool
	// Traces show much of a package, so they are public only when it is.
	Unpaid, Private bool
}

// Public reports whether anyone may see the evidence, provided that it is OnlyRuns.
func (s Secrecy) Public() bool { return s == Secrecy{} }

// Secrecy is the one rule for what the public may see of a seat. Its answer changes as
// suites and attacks retire and entries are paid, so it must not be kept.
func (l *Ledger) Secrecy(ctx context.Context, now commitment.Board, history rules.History, held Secrets, seat string) (Secrecy, error) {
	standing, err := l.Standing(ctx)
	if err != nil {
		return Secrecy{Private: true}, err
	}
	s := Secrecy{
		Suite: slices.ContainsFunc(held.Suites, func(digest string) bool {
			return !announced(now, history) || !history.Retired(digest, now.Block.Number)
		}),
		Attack: slices.ContainsFunc(held.Attacks, func(id string) bool { return standing.Attacks.Standing(id, "").Stage != attackpool.Retired }),
	}
	if seat != reward.Baseline {
		s.Unpaid = standing.Weights[seat] <= 0 && !slices.ContainsFunc(standing.Ladder, func(h *reward.Holder) bool { return h.ID == seat })
		s.Private, err = l.Private(ctx, seat)
	}
	return s, err
}

// announced reports whether a history ends in the owner's newest rules. Newer ones might use a suite again.
func announced(now commitment.Board, history rules.History) bool {
	newest := now.Posted[now.OwnerHotkey].Rules
	if newest == nil || len(history) == 0 {
		return false
	}
	last := history[len(history)-1]
	return last.Document.Signer == now.OwnerHotkey && last.Announcement("").Digest == newest.Digest
}

// Folders lists the runs that a round binds to a seat.
func Folders(r *round.Round, seat string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.Runs)), func(folder string) bool { return folder != seat && !strings.HasPrefix(folder, seat+"-") })
}
