package audit

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/store"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/signed"
)

// DisputeDomain is that of a signed dispute, and names its format.
const DisputeDomain = "skillforest-dispute-v1"

const (
	// quota is a miner's disputes in one round, and a validator's for each member.
	quota = 2
	// barredRounds is what a false dispute costs a miner, who has no credibility to lose.
	barredRounds = 8
	// EvidenceRounds is how many rounds' evidence a validator with peers must keep.
	EvidenceRounds = lateRounds + 2
	maxName        = 200
)

// A Dispute says that a signed round is false.
type Dispute struct {
	Netuid    uint16 `json:"netuid"`
	Challenge string `json:"challenge"`
	Number    uint64 `json:"number"`
	// Round is its digest.
	Round string `json:"round"`
	// With no Seat, the signed rounds alone must prove it. With no Episode, all of the seat's are replayed.
	Seat    string `json:"seat,omitempty"`
	Episode string `json:"episode,omitempty"`
	// Withheld claims only that the seat's evidence was not given. Nobody can disprove
	// that, so it never costs its filer.
	Withheld bool `json:"withheld,omitempty"`
}

// A Filing is a signed dispute with the signed round that it names, which may be a
// version that only the filer was shown.
type Filing struct {
	Dispute json.RawMessage `json:"dispute"`
	Round   json.RawMessage `json:"round"`
}

// A Verdict is how a dispute stands.
type Verdict string

const (
	Pending    Verdict = "pending"
	Unanswered Verdict = "unanswered" // its evidence cannot be had so far
	Answered   Verdict = "answered"   // evidence that was said to be withheld came, and holds
	Unexamined Verdict = "unexamined" // the round is of another release than this validator's
	Upheld     Verdict = "upheld"
	False      Verdict = "false"
)

// Filed is a dispute that a ledger holds.
type Filed struct {
	Dispute
	Digest  string     `json:"digest"`
	Filer   account.ID `json:"filer"`
	Accused account.ID `json:"accused"`
	Verdict Verdict    `json:"verdict"`
	Why     string     `json:"reason,omitempty"`
}

func disputesOf(ctx context.Context, q querier, number uint64, rounds []held[round.Round]) (all []Filed, _ error) {
	disputes, err := documents[Dispute](ctx, q, disputeKind, `number = ?`, number)
	for _, d := range disputes {
		accused := rounds[slices.IndexFunc(rounds, func(r held[round.Round]) bool { return r.Digest == d.Body.Round })] // AddDispute saw to it
		f := Filed{Dispute: d.Body, Digest: d.Digest, Filer: d.Signer, Accused: accused.Signer, Why: selfEvident(rounds, accused)}
		switch {
		case f.Why != "":
			f.Verdict = Upheld
		case f.Seat == "":
			f.Verdict = False
		case accused.Body.Scoring != challenge.Scoring() && (d.Outcome == nil || d.Outcome.Withheld):
			f.Verdict, f.Why = Unexamined, "the round was scored by another release than this validator's; those that run it decide"
		case d.Outcome == nil:
			f.Verdict = Pending
		case d.Outcome.Fault != "":
			f.Verdict, f.Why = Upheld, d.Outcome.String()
		case d.Outcome.Withheld:
			f.Verdict = Unanswered
		case f.Withheld:
			f.Verdict = Answered
		default:
			f.Verdict = False
		}
		all = append(all, f)
	}
	return all, err
}

// File takes a dispute from its filer, and says how it stands.
func (l *Ledger) File(ctx context.Context, f Filing, block uint64) (Filed, error) {
	d, document, c, err := l.openDispute(ctx, f.Dispute)
	if err != nil {
		return Filed{}, err
	}
	if _, known := l.Document(ctx, document.Digest()); known != nil {
		if err := l.mayFile(ctx, document.Signer, c); err != nil {
			return Filed{}, err
		}
		if err := l.AddRound(ctx, f.Round, block); err != nil {
			return Filed{}, err
		}
		if err := l.keepDispute(ctx, d, document, c, block, 1); err != nil {
			return Filed{}, err
		}
	}
	h, err := hear(ctx, l.DB(), d.Number)
	if err != nil {
		return Filed{}, err
	}
	return h.disputes[slices.IndexFunc(h.disputes, func(f Filed) bool { return f.Digest == document.Digest() })], nil
}

// InTime gives a *Refusal if a round can no longer be disputed, now that the newest has closed.
func InTime(number, newest uint64) error {
	if newest >= number+lateRounds {
		return refuse("round %d is settled; a round can be disputed until the next one ends", number)
	}
	return nil
}

// Examinable gives a *Refusal if no validator would examine the seat. The auditor is nil for a challenge that has none.
func Examinable(a challenge.Auditor, c *round.Close, r *round.Round, seat string) error {
	switch {
	case a == nil:
		return refuse("validators have no way to examine a seat of %s, so only the median guards its scores; a dispute without a seat can still show a second version of the round", r.Challenge)
	case c.Unaudited:
		return refuse("nobody may see that round's evidence, as its suite is private and the rules name no validator; dispute it without a seat")
	case !slices.ContainsFunc(subjects(c, r), func(s subject) bool { return s.name == seat }):
		return refuse("the round has a result for no seat %.140q; name baseline, an entry's ID from its results, or attack-ID-TARGET", seat)
	}
	return nil
}

func (l *Ledger) mayFile(ctx context.Context, filer account.ID, c *round.Close) error {
	newest, err := l.newestClose(ctx)
	if err != nil {
		return err
	} else if err := InTime(c.Number, newest); err != nil {
		return err
	} else if _, member := c.Member(filer); member {
		return nil
	}
	earlier, err := store.Column[uint64](ctx, l.DB(), `SELECT DISTINCT number FROM documents WHERE number > ?2 - ?1 AND kind = 'dispute' AND signer = ?3`, barredRounds, c.Number, filer.String())
	for _, number := range earlier {
		h, err := hear(ctx, l.DB(), number)
		if err != nil {
			return err
		} else if slices.ContainsFunc(h.disputes, func(d Filed) bool { return d.Filer == filer && d.Verdict == False }) {
			return refuse("this hotkey's dispute of round %d was false, so it can dispute no round before %d", number, number+barredRounds)
		}
	}
	return err
}

// AddDispute takes one that a peer relays. Its filer may have used its quota with
// each member, and all must end with the same disputes.
func (l *Ledger) AddDispute(ctx context.Context, data []byte, block uint64) error {
	d, document, c, err := l.openDispute(ctx, data)
	if err != nil {
		return err
	}
	return l.keepDispute(ctx, d, document, c, block, len(c.Members))
}

func (l *Ledger) openDispute(ctx context.Context, data []byte) (d Dispute, document signed.Document, c *round.Close, err error) {
	if document, err = signed.Open(data, DisputeDomain, &d); err != nil {
		return d, document, nil, refuse("the dispute: %v", err)
	}
	if c, err = l.closeFor(ctx, d.Netuid, d.Challenge, d.Number); err == nil && !slices.Contains(c.Registered, document.Signer) {
		err = refuse("%s was not registered at the close of round %d; sign with a hotkey that was", document.Signer, d.Number)
	}
	return d, document, c, err
}

func (l *Ledger) keepDispute(ctx context.Context, d Dispute, document signed.Document, c *round.Close, block uint64, quotas int) error {
	accused, err := roundOf(ctx, l.DB(), d.Round)
	switch {
	case errors.Is(err, round.ErrNotFound) || err == nil && accused.Body.Number != d.Number:
		return refuse("there is no round %d with the digest %.80q; send it with the dispute", d.Number, d.Round)
	case err != nil:
		return err
	case d.Seat == "" && (d.Episode != "" || d.Withheld), len(d.Episode) > maxName:
		return refuse("an episode, of at most %d characters, or withheld evidence is a seat's; name the seat", maxName)
	case d.Seat != "":
		if err := Examinable(l.Auditor, c, &accused.Body, d.Seat); err != nil {
			return err
		}
	}
	if _, member := c.Member(document.Signer); member {
		quotas *= len(c.Members)
	} else if d.Withheld {
		return refuse("only a validator is owed evidence; dispute the seat instead")
	}
	return l.keep(ctx, disputeKind, document, d.Number, block, quota*quotas, "")
}
