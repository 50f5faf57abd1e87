package market

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"skillforest/internal/arena/score"
	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/premium"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/market/ledger"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/signed"
	"skillforest/internal/subnet/station"
)

const (
	// MaxRows bounds a list.
	MaxRows = 1000
	// maxListings are a hotkey's that are on sale.
	maxListings = 16
	// leastTasks give an interval.
	leastTasks = 3
)

// A ListingState says whether a skill can be bought.
type ListingState string

const (
	OnSale    ListingState = "listed"
	Withdrawn ListingState = "withdrawn"
	// Copied means that another hotkey entered the digest earlier, or another seller listed nearly the same.
	Copied ListingState = "copied"
)

// A Listing is all that the public may know of a premium skill. Its name, version and description are a miner's text.
type Listing struct {
	ID          string       `json:"id" doc:"That of its entry in the challenge premium"`
	State       ListingState `json:"state" enum:"listed,withdrawn,copied"`
	Name        string       `json:"name"`
	Version     string       `json:"version"`
	Digest      string       `json:"digest"`
	Description string       `json:"description"`
	Price       chain.Rao    `json:"price_rao"`
	Hotkey      account.ID   `json:"hotkey"`
	Seller      account.ID   `json:"seller" doc:"The coldkey that is paid"`
	Sales       int          `json:"sales"`
	Entered     uint64       `json:"entered_block" doc:"That of its entry's commitment"`
	Resembles   *Likeness    `json:"resembles,omitempty" doc:"As of its first listing"`

	Round      uint64     `json:"round" doc:"The last that measured it. Its scores stay as they were then"`
	Score      score.Rate `json:"skill_score" doc:"The validators' median in that round"`
	Lift       score.Rate `json:"lift" doc:"Its lead in that round over having no skill"`
	Average    score.Rate `json:"smoothed_score" doc:"Its skill_score, smoothed over its rounds"`
	Robustness score.Rate `json:"robustness_score"`

	Tasks        int             `json:"tasks" doc:"How many the operator ran with and without it in that round; 0 if it ran none"`
	LiftInterval *score.Interval `json:"lift_interval,omitempty" doc:"At 95%, of the lift on those tasks alone. Under three give none"`

	Offer signed.Document `json:"offer" doc:"The price and description, as the hotkey signed them"`
}

func (s *shop) listings(ctx context.Context, where string, args ...any) ([]Listing, error) {
	return documents[Listing](ctx, s, `SELECT json_set(listing, '$.sales', (SELECT count(*) FROM purchases p WHERE p.listing = l.id)) FROM listings l WHERE `+where, args...)
}

// Listings gives up to MaxRows of those on sale, with the greatest lift first.
func (m *Market) Listings(ctx context.Context) ([]Listing, error) {
	if s := m.opened.Load(); s != nil {
		return s.listings(ctx, `state = ? ORDER BY listing ->> 'lift' DESC, id LIMIT ?`, OnSale, MaxRows)
	}
	return []Listing{}, nil
}

var errNoListing = gateway.Errorf(http.StatusNotFound, "there is no such listing; see: skillforest market list")

// listing finds one in any state, by the start of its ID.
func (s *shop) listing(ctx context.Context, id string) (Listing, error) {
	switch found, err := s.listings(ctx, `id >= ?1 AND id < ?1 || 'g' LIMIT 2`, id); {
	case err != nil:
		return Listing{}, err
	case len(found) == 0:
		return Listing{}, errNoListing
	case len(found) > 1:
		return Listing{}, refuse("several listings begin with %s; give more of the ID", id)
	default:
		return found[0], nil
	}
}

func (s *shop) saveListing(ctx context.Context, l Listing) error {
	_, err := s.db.ExecContext(ctx, `INSERT INTO listings VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET state = excluded.state, listing = excluded.listing`,
		l.ID, l.Hotkey.String(), l.Digest, l.State, string(world.JSON(l)))
	return err
}

// offer lists a skill, or changes or withdraws its listing.
func (s *shop) offer(ctx context.Context, hotkey account.ID, d signed.Document) (Listing, error) {
	o, id, err := OpenOffer(d, s.station.Netuid, s.ledger.Account())
	if err != nil {
		return Listing{}, refuse("%v", err)
	} else if d.Signer != hotkey {
		return Listing{}, gateway.Errorf(http.StatusForbidden, "the offer is %s's; send it in a request that this hotkey signs", d.Signer)
	}
	s.changing.Lock()
	defer s.changing.Unlock()
	l, err := s.listing(ctx, id)
	if err != nil && (o.Withdrawn || !errors.Is(err, errNoListing)) {
		return l, err
	}
	if serial := l.Serial() + 1; o.Serial != serial {
		return l, gateway.Errorf(http.StatusConflict, "the offer's serial is %d, and the next is %d; sign it again", o.Serial, serial)
	}
	l.ID, l.Hotkey, l.Digest, l.Price, l.Description, l.Offer = id, hotkey, o.Digest, o.Price, o.Description, d
	switch {
	case l.isCopy():
	case o.Withdrawn:
		l.State = Withdrawn
	case l.State != OnSale:
		if err := s.admit(ctx, &l); err != nil {
			return l, err
		}
	}
	// A copy is saved too, so that it is compared only once.
	if err := s.saveListing(ctx, l); err != nil || !l.isCopy() {
		return l, err
	}
	return l, gateway.Errorf(http.StatusForbidden, "that skill holds %d%% of the instructions of the earlier listing %.12s, and little else; list your own work", l.Resembles.Percent, l.Resembles.ID)
}

func (l Listing) isCopy() bool { return l.Resembles != nil && l.Resembles.Copy }

// Serial is that of its offer, and 0 for the zero Listing.
func (l Listing) Serial() uint64 {
	var o Offer
	_, _ = signed.Open(l.Offer.JSON(), OfferDomain, &o) // one that does not open has none
	return o.Serial
}

// admit keeps a measured skill, and puts it on sale unless it is a near copy.
func (s *shop) admit(ctx context.Context, l *Listing) error {
	if _, err := s.selling(); err != nil {
		return err
	}
	now, _ := s.station.Now()
	n, registered := now.Neuron(l.Hotkey)
	lane, runs := s.station.Lane(premium.Slug)
	if !runs {
		return refuse("the rules have no challenge %s, so no skill can be measured for sale; ask the owner to add it", premium.Slug)
	} else if !registered {
		return refuse("%s is not registered; register it, and submit the skill", l.Hotkey)
	}
	if first, err := s.earlierAuthor(ctx, *l); err != nil {
		return err
	} else if first != "" {
		return gateway.Errorf(http.StatusForbidden, "%s entered that very skill first; list your own work", first)
	}
	if others, err := s.listings(ctx, `hotkey = ? AND state = ?`, l.Hotkey.String(), OnSale); err != nil {
		return err
	} else if len(others) >= maxListings {
		return refuse("a hotkey may have %d skills on sale; withdraw one", maxListings)
	}
	standing, err := lane.Standing(ctx)
	if err != nil {
		return err
	}
	results, err := ownResults(ctx, lane, standing)
	if err != nil {
		return err
	}
	statuses, err := lane.Statuses(ctx, round.Filter{Hotkey: l.Hotkey.String(), ID: l.ID})
	if err != nil {
		return err
	} else if len(statuses) > 0 && statuses[0].Package != nil {
		l.Name, l.Version = statuses[0].Package.Name, statuses[0].Package.Version
		l.Entered = cmp.Or(l.Entered, statuses[0].Seniority)
	}
	err = round.ErrNotFound
	if l.rescore(standing, results); l.Round > 0 {
		err = s.keepPackage(ctx, l.Digest, func() ([]byte, error) { return lane.Package(ctx, l.ID) })
	}
	if errors.Is(err, round.ErrNotFound) {
		return gateway.Errorf(http.StatusConflict, "that skill has no score; submit it with --challenge %s, and list it once a round has measured it", premium.Slug)
	}
	first := l.State == ""
	if l.State, l.Seller = OnSale, n.Coldkey; err == nil && first {
		err = s.judge(ctx, l)
	}
	if l.isCopy() {
		l.State = Copied
	}
	return err
}

// earlierAuthor names another hotkey that entered the digest first, in any challenge: a paid skill of another is public.
func (s *shop) earlierAuthor(ctx context.Context, l Listing) (string, error) {
	var first *reward.Entry
	for _, lane := range s.station.Lanes() {
		standing, err := lane.Standing(ctx)
		if err != nil {
			return "", err
		}
		if e, seen := standing.Owners[l.Digest]; seen && (first == nil || e.Block < first.Block) {
			first = &e.Entry
		}
	}
	// A standing may have forgotten the listing's own entry, and know only a buyer's.
	if first == nil || first.Hotkey == l.Hotkey.String() || l.Entered > 0 && l.Entered < first.Block {
		return "", nil
	}
	return first.Hotkey, nil
}

// ownResults are what the operator signed in a standing's round, since a standing keeps no task's score.
// There are none if it missed that round.
func ownResults(ctx context.Context, lane station.Lane, standing *round.Standing) (map[string]challenge.Result, error) {
	data, err := lane.Signed(ctx, standing.Number)
	if errors.Is(err, round.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	r, _, err := round.Open(data)
	if err != nil {
		return nil, err
	}
	return r.Results, nil
}

// rescore leaves the scores as they were if the standing has none.
func (l *Listing) rescore(standing *round.Standing, results map[string]challenge.Result) {
	own, baseline := standing.Scores[l.ID], standing.Scores[reward.Baseline]
	if own == nil || baseline == nil {
		return
	}
	l.Round, l.Score, l.Lift, l.Average, l.Robustness = standing.Number, own.Last, own.Last-baseline.Last, own.EMA, own.Final
	with, without := results[l.ID].Tasks, results[reward.Baseline].Tasks
	l.Tasks, l.LiftInterval = min(len(with), len(without)), nil
	if l.Tasks >= leastTasks {
		_, bounds := score.Paired(with, without)
		l.LiftInterval = &bounds
	}
}

// rescore brings the listings up to a new standing.
func (s *shop) rescore(ctx context.Context, now station.Now) error {
	lane, runs := s.station.Lane(premium.Slug)
	if !runs {
		return nil
	}
	standing, err := lane.Standing(ctx)
	if err != nil || standing == s.rescored {
		return err
	}
	results, err := ownResults(ctx, lane, standing)
	if err != nil {
		return err
	}
	s.changing.Lock()
	defer s.changing.Unlock()
	listed, err := s.listings(ctx, `state = ?`, OnSale)
	if err != nil {
		return err
	}
	for _, l := range listed {
		if first, err := s.earlierAuthor(ctx, l); err != nil {
			return err
		} else if first != "" {
			l.State = Copied
		}
		if n, registered := now.Neuron(l.Hotkey); registered {
			l.Seller = n.Coldkey
		}
		l.rescore(standing, results)
		if err := s.saveListing(ctx, l); err != nil {
			return err
		}
	}
	if err := s.dropUnsold(ctx); err != nil {
		return err
	}
	s.rescored = standing
	return nil
}

// dropUnsold forgets the packages that are off sale, and that nobody has bought or may yet pay for.
func (s *shop) dropUnsold(ctx context.Context) error {
	unsold, err := s.listings(ctx, `digest IN (SELECT digest FROM packages)
		AND digest NOT IN (SELECT digest FROM listings o WHERE state = ? OR EXISTS (SELECT 1 FROM purchases p WHERE p.listing = o.id))
		AND digest NOT IN (SELECT g.value ->> 'digest' FROM tracks, json_each(track, '$.gains') g)`, OnSale)
	if err != nil {
		return err
	}
	invoiced := map[string]bool{}
	for _, l := range unsold {
		invoices, err := s.ledger.Invoices(ctx, ledger.Filter{Reference: l.ID})
		if err != nil {
			return err
		}
		invoiced[l.Digest] = invoiced[l.Digest] || len(invoices) == ledger.MaxRows || slices.ContainsFunc(invoices, Stands)
	}
	for digest, keep := range invoiced {
		if !keep && err == nil {
			_, err = s.db.ExecContext(ctx, `DELETE FROM packages WHERE digest = ?`, digest)
		}
	}
	return err
}

func (s *shop) deliverSkill(ctx context.Context, inv ledger.Invoice) error {
	_, err := s.db.ExecContext(ctx, `INSERT OR IGNORE INTO purchases VALUES (?, ?)`, inv.Payer.String(), inv.Reference)
	return err
}

func (s *shop) bought(ctx context.Context, buyer account.ID, id string) ([]byte, error) {
	found, err := s.listings(ctx, `id = ? AND EXISTS (SELECT 1 FROM purchases p WHERE p.listing = l.id AND buyer = ?)`, id, buyer.String())
	if err != nil {
		return nil, err
	} else if len(found) == 0 {
		return nil, gateway.Errorf(http.StatusPaymentRequired, "%s has not bought that skill; buy it with: skillforest market buy", buyer)
	}
	return s.packaged(ctx, found[0].Digest)
}
