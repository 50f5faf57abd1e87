package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/round"
	"skillforest/internal/textfile"
)

const (
	maxProblems = 50
	maxPages    = 2000
)

// A Verification is an outsider's of one validator's history.
type Verification struct {
	Format int    `json:"format"`
	URL    string `json:"url"`
	// Part describes the round, seat or episode that the address named, if it named one.
	Part      string     `json:"-"`
	OK        bool       `json:"ok"`
	Validator account.ID `json:"signer"`
	Rounds    int        `json:"rounds"`
	Episodes  struct {
		Verified int `json:"verified"`
		// Withheld episodes are for validators alone. Unchecked ones are pruned, or of
		// a kind or release that cannot be replayed here.
		Withheld  int `json:"withheld"`
		Unchecked int `json:"unchecked"`
	} `json:"episodes"`
	Problems []Problem `json:"problems"`

	only scope
}

// A Problem is something wrong, as a rule with one round.
type Problem struct {
	Challenge string `json:"challenge,omitempty"`
	Round     uint64 `json:"round,omitempty"`
	Seat      string `json:"seat,omitempty"`
	Episode   string `json:"episode,omitempty"`
	What      string `json:"problem"`
}

func (p Problem) String() string {
	if p.Challenge == "" {
		return p.What
	}
	text := fmt.Sprintf("%s, round %d", p.Challenge, p.Round)
	if p.Seat != "" {
		text += ", seat " + p.Seat
	}
	if p.Episode != "" {
		text += ", episode " + p.Episode
	}
	return textfile.OneLine(text+": "+p.What, 2*maxFault)
}

// Verify checks every round that the validator at an address has signed, and all the
// evidence that is public. It reads no chain, so the closes are the server's word.
// The address of a round's or an episode's page has it check only that.
// An error means that it could not judge.
func Verify(ctx context.Context, client *remote.Client, address string, find func(slug string) (challenge.Challenge, bool)) (*Verification, error) {
	address, only := scopeOf(address)
	o, err := overview(ctx, client, address)
	if remote.NotFound(err) || errors.Is(err, errForeign) || err == nil && o.Challenges == nil {
		return nil, Absent{errors.New("no Skillforest validator answers there")}
	} else if err != nil {
		return nil, err
	}
	v := &Verification{Format: 1, URL: address, Part: only.String(), Validator: o.Hotkey, Problems: []Problem{}, only: only}
	for _, slug := range slices.Sorted(maps.Keys(o.Challenges)) {
		if only.slug != "" && only.slug != slug {
			continue
		}
		c, _ := find(slug)
		auditor, _ := c.(challenge.Auditor)
		if err := v.history(ctx, Server{client, address, slug}, o.Netuid, auditor); err != nil {
			return nil, fmt.Errorf("challenge %.60q: %w", slug, err)
		}
		v.struck(slug, o.Challenges[slug])
	}
	if only.slug != "" && v.Rounds == 0 {
		return nil, only.missing("signed round")
	}
	v.OK = len(v.Problems) == 0
	return v, nil
}

// struck adds the rounds that the server itself reports as proved false. The proof may
// lie in evidence that is withheld, where no outsider would find it.
func (v *Verification) struck(slug string, report *Report) {
	if report == nil {
		return
	}
	for _, h := range report.Rounds[:min(len(report.Rounds), reportedRounds)] {
		if (v.only.slug == "" || v.only.number == h.Number) &&
			slices.ContainsFunc(h.Validators, func(p Part) bool { return p.Validator == v.Validator && p.Fate == Struck }) &&
			!slices.ContainsFunc(v.Problems, func(p Problem) bool { return p.Challenge == slug && p.Round == h.Number }) {
			v.Problems = append(v.Problems, Problem{Challenge: slug, Round: h.Number, What: "validators have proved it false, and struck it out"})
		}
	}
}

// signedBy lists an author's rounds by number.
func (s Server) signedBy(ctx context.Context, author account.ID) (own []Listed, _ error) {
	var after int64
	for range maxPages {
		page, err := s.Page(ctx, after)
		if err != nil {
			return nil, err
		}
		for _, d := range page.Documents {
			if after = d.Position; d.Kind == roundKind && d.Signer == author.String() {
				own = append(own, d)
			}
		}
		if len(page.Documents) < pageSize {
			slices.SortStableFunc(own, func(a, b Listed) int { return cmp.Compare(a.Number, b.Number) })
			return own, nil
		}
	}
	return nil, fmt.Errorf("it lists over %d documents", maxPages*pageSize)
}

func (v *Verification) history(ctx context.Context, s Server, netuid uint16, auditor challenge.Auditor) error {
	own, err := s.signedBy(ctx, v.Validator)
	if err != nil {
		return err
	}
	var last Listed
	for _, listed := range own {
		if len(v.Problems) >= maxProblems {
			break
		} else if v.only.slug != "" && v.only.number != listed.Number {
			last = listed
			continue
		}
		data, err := s.Document(ctx, listed.Digest)
		if err != nil {
			return err
		}
		c, err := s.Close(ctx, listed.Number)
		if err != nil {
			return err
		}
		r, _, fault := round.Open(data)
		switch {
		case fault != nil:
		case r.Validator != v.Validator || r.Number != listed.Number || r.Challenge != s.Slug || r.Netuid != netuid:
			fault = errors.New("another round is served in its place")
		case r.Number == last.Number:
			fault = errors.New("its author signed two rounds with this number")
		case last.Number > 0 && r.Previous != last.Digest: // it may have signed some before it was a member
			fault = errors.New("it does not follow the round that is served before it")
		default:
			fault = r.Check(&c)
		}
		if v.Rounds, last = v.Rounds+1, listed; fault != nil {
			v.Problems = append(v.Problems, Problem{Challenge: s.Slug, Round: listed.Number, What: fault.Error()})
		} else if err := v.evidence(ctx, s, auditor, &c, r, listed.Digest); err != nil {
			return err
		}
	}
	return nil
}

func (v *Verification) evidence(ctx context.Context, s Server, auditor challenge.Auditor, c *round.Close, r *round.Round, digest string) error {
	// A round signs only its total of episodes, so all that were not verified count alike.
	left, rest := r.Episodes, &v.Episodes.Unchecked
	seats := subjects(c, r)
	if v.only.seat != "" {
		left, seats = 1, slices.DeleteFunc(seats, func(s subject) bool { return s.name != v.only.seat })
		if len(seats) == 0 {
			return v.only.missing("seat")
		}
	}
	for _, seat := range seats {
		if auditor == nil || r.Scoring != challenge.Scoring() {
			break
		}
		evidence, err := s.Evidence(ctx, digest, seat.name)
		if status, ok := errors.AsType[*remote.StatusError](err); ok && status.Code == http.StatusUnauthorized {
			rest = &v.Episodes.Withheld
			continue
		} else if remote.NotFound(err) {
			continue
		} else if err != nil {
			return err
		}
		o, err := Examine(ctx, auditor, c, r, seat.name, evidence, v.only.sample)
		if err != nil {
			return err
		} else if o.Withheld {
			o.Fault = challenge.ErrUnbound.Error()
		}
		if o.Fault != "" {
			v.Problems = append(v.Problems, Problem{s.Slug, r.Number, seat.name, o.Episode, o.Fault})
			continue
		} else if v.only.episode != "" && o.Replayed == 0 {
			return v.only.missing("episode")
		}
		v.Episodes.Verified, left = v.Episodes.Verified+o.Replayed, left-o.Replayed
	}
	*rest += max(left, 0)
	return nil
}
