package market

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"skillforest/internal/arena/score"
	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/digests"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/market/ledger"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/station"
)

const (
	// MaxTrackRounds is a year of daily ones.
	MaxTrackRounds = 366
	// startRounds is how long a paid track waits for its first round. It then has twice its own to finish.
	startRounds = 14
)

// A TrackOrder subscribes to improvement on a suite, which is handed over once the fee is paid.
type TrackOrder struct {
	Name   string `json:"name"`
	Rounds int    `json:"rounds"`
	Digest string `json:"digest" doc:"The suite's"`
}

var trackName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,23}$`) })

// Check says what a customer must mend.
func (o TrackOrder) Check(terms *rules.Market, fee chain.Rao) error {
	switch least := max(terms.TrackRound, MinPrice) * chain.Rao(o.Rounds); {
	case !trackName().MatchString(o.Name):
		return fmt.Errorf("%.40q cannot name a track; use up to 24 lower-case letters, digits and hyphens", o.Name)
	case o.Rounds < 1 || o.Rounds > MaxTrackRounds:
		return fmt.Errorf("that is %d rounds; give 1 to %d", o.Rounds, MaxTrackRounds)
	case !rules.IsDigest(o.Digest):
		return errors.New("that is no suite's digest; give sha256: and 64 hexadecimal digits")
	case fee < least || fee > ledger.MaxAmount:
		return fmt.Errorf("the fee is %s TAO; for %d rounds give %s to %s", fee, o.Rounds, least, ledger.MaxAmount)
	}
	return nil
}

// Slug ends in a part of the invoice's ID, so that no name can be taken or used again.
func (o TrackOrder) Slug(invoice string) string {
	return fmt.Sprintf("%s%s-%.8s", rules.TrackPrefix, o.Name, strings.TrimPrefix(invoice, "inv-"))
}

// A TrackState is how far a track has come.
type TrackState string

const (
	// Funded lacks its suite, and Proposed waits for the owner's rules and its first round.
	Funded   TrackState = "funded"
	Proposed TrackState = "proposed"
	Running  TrackState = "running"
	// Ending has yet to return what is left of its fee.
	Ending TrackState = "ending"
	Ended  TrackState = "ended"
)

// A Track is all that the public may know of a subscription. Its description is a customer's text.
type Track struct {
	Slug        string     `json:"slug" doc:"Its challenge"`
	State       TrackState `json:"state" enum:"funded,proposed,running,ending,ended"`
	Description string     `json:"description"`
	Digest      string     `json:"digest" doc:"The suite's"`
	Invoice     string     `json:"invoice"`
	Fee         chain.Rao  `json:"fee_rao"`
	Released    chain.Rao  `json:"released_rao" doc:"What gains have earned"`
	Returned    chain.Rao  `json:"returned_rao"`
	Rounds      int        `json:"rounds"`
	Played      int        `json:"played" doc:"The rounds whose part of the fee is settled"`
	StartBy     uint64     `json:"start_by_block" doc:"It ends then if no round has been played"`
	EndBy       uint64     `json:"end_by_block" doc:"It ends then in any case"`
	Gains       []Gain     `json:"gains" doc:"The entries that the fee has paid, which the customer may download. The best is last"`
}

// A Gain is a holder that a track has paid.
type Gain struct {
	ID     string     `json:"id"`
	Hotkey string     `json:"hotkey"`
	Digest string     `json:"digest"`
	Lead   score.Rate `json:"lead" doc:"Over the holder before it, when it was last paid"`
}

// Tracks gives up to MaxRows of them: those that have not ended first, and then the newest.
func (m *Market) Tracks(ctx context.Context) ([]Track, error) {
	if s := m.opened.Load(); s != nil {
		return documents[Track](ctx, s, `SELECT track FROM tracks ORDER BY state = ?, rowid DESC LIMIT ?`, Ended, MaxRows)
	}
	return []Track{}, nil
}

var errNoTrack = gateway.Errorf(http.StatusNotFound, "there is no such track; see: skillforest market tracks")

func (s *shop) track(ctx context.Context, slug string) (Track, error) {
	found, err := documents[Track](ctx, s, `SELECT track FROM tracks WHERE slug = ?`, slug)
	if err != nil {
		return Track{}, err
	} else if len(found) == 0 {
		return Track{}, errNoTrack
	}
	return found[0], nil
}

func (s *shop) ownTrack(ctx context.Context, customer account.ID, slug string) (Track, error) {
	t, err := s.track(ctx, slug)
	if err != nil {
		return t, err
	}
	inv, err := s.ledger.Invoice(ctx, t.Invoice)
	if err == nil && inv.Payer != customer {
		err = gateway.Errorf(http.StatusForbidden, "that track is not %s's; use the wallet that paid for it", customer)
	}
	return t, err
}

// saveTrack forgets the suite of one that has ended.
func (s *shop) saveTrack(ctx context.Context, t Track) error {
	_, err := s.db.ExecContext(ctx, `UPDATE tracks SET state = ?1, track = ?2, suite = iif(?1 = 'ended', NULL, suite) WHERE slug = ?3`, t.State, string(world.JSON(t)), t.Slug)
	return err
}

func (s *shop) deliverTrack(ctx context.Context, inv ledger.Invoice) error {
	var o TrackOrder
	if _, err := fmt.Sscan(inv.Reference, &o.Name, &o.Rounds, &o.Digest); err != nil {
		return err
	}
	now, _ := s.station.Now()
	period := now.History.Round(now.History.Closed(inv.PaidAt) + 1).Rules.RoundBlocks
	t := Track{Slug: o.Slug(inv.ID), State: Funded, Digest: o.Digest, Invoice: inv.ID, Fee: inv.Amount, Rounds: o.Rounds, Gains: []Gain{}}
	t.StartBy = inv.PaidAt + startRounds*period
	t.EndBy = t.StartBy + 2*uint64(o.Rounds)*period
	if _, err := s.db.ExecContext(ctx, `INSERT OR IGNORE INTO tracks VALUES (?, ?, ?, NULL)`, t.Slug, t.State, string(world.JSON(t))); err != nil {
		return err
	}
	kept, err := s.track(ctx, t.Slug)
	if err == nil && kept.Invoice != inv.ID { // two slugs have met by chance
		_, err = s.ledger.Return(ctx, inv.ID)
	}
	return err
}

// A Proposal completes a track that is paid for.
type Proposal struct {
	Description string `json:"description" doc:"What miners are told of the work. It is public"`
	Suite       string `json:"suite" doc:"The script's source"`
}

func (s *shop) propose(ctx context.Context, customer account.ID, slug string, p Proposal) (Track, error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	t, err := s.ownTrack(ctx, customer, slug)
	if err != nil || t.State == Ending || t.State == Ended {
		return t, err
	} else if err := CheckDescription(p.Description); err != nil {
		return t, refuse("%v", err)
	} else if digests.Of([]byte(p.Suite)) != t.Digest {
		return t, refuse("that is not the suite %s, which the invoice names; send that one, or cancel the track", t.Digest)
	}
	if _, err := s.db.ExecContext(ctx, `UPDATE tracks SET suite = ? WHERE slug = ?`, []byte(p.Suite), slug); err != nil {
		return t, err
	}
	if t.Description = p.Description; t.State == Funded {
		t.State = Proposed
	}
	return t, s.saveTrack(ctx, t)
}

// suite is for the owner, who hands it to the validators with the rules.
func (s *shop) suite(ctx context.Context, hotkey account.ID, slug string) (source []byte, err error) {
	if now, _ := s.station.Now(); hotkey != now.OwnerHotkey {
		return nil, gateway.Errorf(http.StatusForbidden, "a track's suite is only for the subnet's owner; sign with its hotkey, %s", now.OwnerHotkey)
	}
	if t, err := s.track(ctx, slug); err != nil {
		return nil, err
	} else if t.State != Proposed && t.State != Running {
		return nil, gateway.Errorf(http.StatusConflict, "the track is %s, and has no suite here; adopt one that is proposed", t.State)
	}
	return source, s.db.QueryRowContext(ctx, `SELECT suite FROM tracks WHERE slug = ?`, slug).Scan(&source)
}

// adopted reports whether the last round had the track, or one to come will. Miners may be at work on it.
func adopted(now station.Now, t Track) bool {
	last := now.History.Round(max(1, now.History.Closed(now.Block.Number))).Rules
	return slices.ContainsFunc(now.History, func(r rules.Signed) bool { return r.FromBlock >= last.FromBlock && r.Uses(t.Slug, t.Digest) })
}

func (s *shop) cancelTrack(ctx context.Context, customer account.ID, slug string) (Track, error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	t, err := s.ownTrack(ctx, customer, slug)
	if err != nil || t.State == Ended {
		return t, err
	} else if now, _ := s.station.Now(); adopted(now, t) {
		return t, gateway.Errorf(http.StatusConflict, "the rules have adopted the track, and miners count on its fee; what they do not earn returns when it ends")
	}
	return t, s.endTrack(ctx, &t)
}

func (s *shop) gained(ctx context.Context, customer account.ID, slug, id string) ([]byte, error) {
	t, err := s.ownTrack(ctx, customer, slug)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(t.Gains, func(g Gain) bool { return g.ID == id })
	if i < 0 {
		return nil, gateway.Errorf(http.StatusNotFound, "the track has paid no such entry; see its gains")
	}
	return s.packaged(ctx, t.Gains[i].Digest)
}

func (s *shop) settleTracks(ctx context.Context, now station.Now) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	tracks, err := documents[Track](ctx, s, `SELECT track FROM tracks WHERE state != ?`, Ended)
	for _, t := range tracks {
		if lane, runs := s.station.Lane(t.Slug); runs && t.State != Ending {
			err = errors.Join(err, s.release(ctx, now, lane, &t))
		}
		block := now.Block.Number
		if t.State == Ending || t.Played == t.Rounds || block >= t.EndBy || t.Played == 0 && block >= t.StartBy || t.Played > 0 && !adopted(now, t) {
			err = errors.Join(err, s.endTrack(ctx, &t))
		}
	}
	return err
}

// release settles the part of the fee of each round that the track has pooled.
// Holders get their weights of it, and the rest stays to be returned.
func (s *shop) release(ctx context.Context, now station.Now, lane station.Lane, t *Track) error {
	standing, err := lane.Standing(ctx)
	if err != nil || min(standing.Round, t.Rounds) <= t.Played {
		return err
	}
	weights, earned, err := s.earners(ctx, now, lane, standing, t)
	if err != nil {
		return err
	}
	for t.Played < min(standing.Round, t.Rounds) {
		upTo := func(rounds int) chain.Rao { return t.Fee * chain.Rao(rounds) / chain.Rao(t.Rounds) }
		if amount := shareOf(upTo(t.Played+1)-upTo(t.Played), earned); amount > 0 {
			released, err := s.ledger.Release(ctx, fmt.Sprint("round ", t.Played+1), t.Invoice, amount, weights)
			if err != nil {
				return err
			}
			t.Released += released
		}
		t.Played, t.State = t.Played+1, Running
		if err := s.saveTrack(ctx, *t); err != nil {
			return err
		}
	}
	return nil
}

// shareOf rounds down, and cannot overflow.
func shareOf(amount chain.Rao, share score.Rate) chain.Rao {
	const one = chain.Rao(score.One)
	return amount/one*chain.Rao(share) + amount%one*chain.Rao(share)/one
}

// earners gives the holders' weights and their sum, and keeps their packages for the customer.
// A round that paid on any suite but the customer's earns nothing.
func (s *shop) earners(ctx context.Context, now station.Now, lane station.Lane, standing *round.Standing, t *Track) (ledger.Weights, score.Rate, error) {
	played := now.History.Round(standing.Number)
	if !played.Rules.Uses(t.Slug, t.Digest) || slices.ContainsFunc(played.Rules.Challenges[t.Slug].Suites, func(s rules.Suite) bool { return s.Private() && s.Digest != t.Digest }) {
		return nil, 0, nil
	}
	weights, earned := ledger.Weights{}, score.Rate(0)
	for _, h := range standing.Ladder {
		hotkey, err := account.Parse(h.Hotkey)
		if err != nil || !addWeight(weights, now, hotkey, standing.Weights[h.ID]) {
			continue
		}
		if err := s.keepPackage(ctx, h.Digest, func() ([]byte, error) { return lane.Package(ctx, h.ID) }); err != nil {
			return nil, 0, fmt.Errorf("%s: the package of the holder %.8s: %w", t.Slug, h.ID, err)
		}
		earned += standing.Weights[h.ID]
		t.Gains = append(slices.DeleteFunc(t.Gains, func(g Gain) bool { return g.ID == h.ID }), Gain{h.ID, h.Hotkey, h.Digest, h.Gain})
	}
	return weights, min(earned, score.One), nil
}

// endTrack marks the end first, so that after a crash nothing is released from an escrow that is gone.
func (s *shop) endTrack(ctx context.Context, t *Track) (err error) {
	t.State = Ending
	if err := s.saveTrack(ctx, *t); err != nil {
		return err
	}
	if t.Returned, err = s.ledger.Return(ctx, t.Invoice); err != nil {
		return err
	}
	t.State, t.Released = Ended, t.Fee-t.Returned
	return s.saveTrack(ctx, *t)
}
