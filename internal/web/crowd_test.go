package web_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"skillforest/internal/arena/score"
	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/audit"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/market"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/station"
	"skillforest/internal/subnet/subnettest"
	"skillforest/internal/web"
	"skillforest/internal/web/api"
)

// A stub is a package that says how good it is. Its digest is its name's, so that parents can form a cycle.
type stub struct {
	Name, Parent string
	Skill        float64
}

func digestOf(name string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(name))) }

// stubs is a challenge that costs nothing to measure.
type stubs struct{ challenge.Challenge }

func (stubs) Admit(data []byte) (challenge.Package, error) {
	var s stub
	err := json.Unmarshal(data, &s)
	p := challenge.Package{Digest: digestOf(s.Name), Name: s.Name}
	if s.Parent != "" {
		p.Parent = digestOf(s.Parent)
	}
	return p, err
}

func (stubs) Measure(_ context.Context, _ challenge.Machine, job challenge.Job) (challenge.Measured, error) {
	m, noise := challenge.Measured{Results: map[string]challenge.Result{}}, rand.New(rand.NewPCG(job.Number, 1))
	for _, seat := range job.Seats {
		s := stub{Skill: 0.3}
		if seat.ID != reward.Baseline {
			data, err := job.Package(seat.ID)
			if err != nil || json.Unmarshal(data, &s) != nil {
				return m, fmt.Errorf("seat %s: %w", seat.ID, err)
			}
		}
		var r challenge.Result
		for range seat.Tasks {
			r.Tasks = append(r.Tasks, score.FromFloat(min(1, max(0, s.Skill+0.4*(noise.Float64()-0.5)))))
		}
		m.Results[seat.ID], m.Episodes = r, m.Episodes+3*seat.Tasks
	}
	return m, nil
}

type realChain struct{ chain.Chain }

func (realChain) Info() chain.Info { return chain.Info{BlockTime: 12 * time.Second} }

// A crowd is a site on real drivers, with stubs for entries and no chain.
type crowd struct {
	testing.TB
	station *station.Station
	site    *web.Site
	now     station.Now
	sealed  *gateway.Sealed
	lanes   []station.Lane
	live    map[string]map[account.ID]round.Committed
	closed  uint64
}

func (c *crowd) must(err error) {
	if c.Helper(); err != nil {
		c.Fatal(err)
	}
}

// newCrowd has no rules yet.
func newCrowd(t testing.TB) *crowd {
	c := &crowd{TB: t, live: map[string]map[account.ID]round.Committed{}}
	c.now.Netuid, c.now.OwnerHotkey, c.now.OwnerColdkey = 1, subnettest.Key("owner").ID(), account.ID{1}
	c.now.Posted = map[account.ID]commitment.Posted{}
	c.station = &station.Station{
		Dir: t.TempDir(), Netuid: 1, Hotkey: subnettest.Key("validator"), Chain: realChain{}, Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
		Now: func() (station.Now, bool) { return c.now, true }, Lanes: func() []station.Lane { return c.lanes }, Sealed: func() *gateway.Sealed { return c.sealed },
	}
	c.open()
	t.Cleanup(func() { c.must(c.site.Close()) })
	return c
}

func (c *crowd) open() {
	c.station.Pages = http.NewServeMux()
	c.station.API = api.New(c.station.Pages)
	m, err := market.Open(c.Context(), c.station, market.Config{})
	c.must(err)
	c.site, err = web.Open(c.Context(), c.station, nil, m)
	c.must(err)
}

// publish adds rules with daily rounds, and opens the lanes that they need.
func (c *crowd) publish(from uint64, terms map[string]*rules.Challenge) rules.Signed {
	r := rules.Defaults()
	r.Netuid, r.FromBlock, r.Challenges = 1, from, terms
	signed, err := rules.Sign(subnettest.Key("owner"), &r)
	c.must(err)
	c.now.History = append(c.now.History, signed)
	for _, slug := range r.Slugs() {
		if _, open := c.station.Lane(slug); open {
			continue
		}
		d, err := round.NewDriver(c.Context(), round.Config{
			Dir: filepath.Join(c.station.Dir, slug), Netuid: 1, Slug: slug, Challenge: stubs{}, Signer: c.station.Hotkey,
			Machine: challenge.Machine{Log: slog.New(slog.DiscardHandler)},
		})
		c.must(err)
		c.Cleanup(func() { c.must(d.Release()) })
		c.lanes, c.live[slug] = append(c.lanes, station.Lane{Driver: d, Ledger: &audit.Ledger{Driver: d}}), map[account.ID]round.Committed{}
	}
	return signed
}

func share(percent score.Rate) *rules.Challenge {
	terms := rules.DefaultChallenge()
	terms.Percent = percent * score.One
	return terms
}

// enter commits in the next block, and gives the entry's ID.
func (c *crowd) enter(slug, miner string, s stub) string {
	hotkey := account.ID(sha256.Sum256([]byte(miner)))
	if _, registered := c.now.Neuron(hotkey); !registered {
		c.now.Neurons = append(c.now.Neurons, chain.Neuron{Hotkey: hotkey, Coldkey: hotkey})
	}
	c.now.Block.Number++
	e := round.Committed{Hotkey: hotkey, ID: commitment.EntryID(1, slug, hotkey, digestOf(s.Name)), Block: c.now.Block.Number}
	lane, _ := c.station.Lane(slug)
	_, err := lane.Receive(c.Context(), e, world.JSON(s))
	c.must(err)
	c.live[slug][hotkey] = e
	return e.ID.String()
}

// play plays a round of each challenge that has entries, and has the site follow.
func (c *crowd) play() {
	c.closed++
	next := c.now.History.Round(c.closed)
	c.now.Block.Number = next.Close
	for _, lane := range c.lanes {
		closing := round.Close{Number: c.closed, Block: c.now.Block, Terms: challenge.TermsAt(next.Rules.Rules, lane.Slug, next.Close)}
		for hotkey, e := range c.live[lane.Slug] {
			closing.Entries, closing.Registered = append(closing.Entries, e), append(closing.Registered, hotkey)
		}
		if len(closing.Entries) > 0 {
			c.must(lane.Close(c.Context(), closing))
			c.must(lane.Play(c.Context()))
			c.must(lane.Prune(c.Context(), 1))
		}
	}
	c.follow()
}

func (c *crowd) follow() {
	for _, job := range c.site.Jobs() {
		c.must(job(c.Context()))
	}
}

// grow plays rounds in which miners keep entering: a few improve on the best, and most copy it or do worse.
func (c *crowd) grow(slug string, rounds, entriesPerRound, miners int) {
	luck, best, entered := rand.New(rand.NewPCG(2, 3)), stub{Skill: 0.3}, 0
	for r := range rounds {
		for i := range entriesPerRound {
			s := stub{Name: fmt.Sprintf("%s-%d", []string{"oak", "sentinel", "careful-clerk", "wary"}[luck.IntN(4)], entered), Skill: best.Skill - 0.15*luck.Float64()}
			if luck.IntN(3) == 0 {
				s.Parent = best.Name
			}
			if i == 0 && r%max(1, rounds/7) == 0 {
				s.Skill = best.Skill + 0.05 + 0.04*luck.Float64()
				best = s
			}
			c.enter(slug, fmt.Sprint("miner ", entered%miners), s)
			entered++
		}
		c.play()
	}
}

func (c *crowd) request(path string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	c.station.Pages.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	return w
}

func (c *crowd) get(path string) document {
	c.Helper()
	w := c.request(path)
	if w.Code != http.StatusOK {
		c.Fatalf("%s gives %d: %s", path, w.Code, w.Body)
	}
	return document{c.TB, path, w.Body.String()}
}

// BenchmarkPages serves a subnet of 256 miners, after 300 rounds and 1,200 entries.
func BenchmarkPages(b *testing.B) {
	c := newCrowd(b)
	c.publish(0, map[string]*rules.Challenge{"robustness": share(100)})
	c.grow("robustness", 300, 4, 256)
	for _, path := range []string{"/", "/leaderboards/robustness", "/forest", "/forest?page=4", "/rounds?page=6", "/rules"} {
		b.Run(path, func(b *testing.B) {
			for b.Loop() {
				c.get(path)
			}
		})
	}
	b.Run("leaderboard in a new block", func(b *testing.B) {
		for b.Loop() {
			c.now.Block.Number++
			c.get("/leaderboards/robustness")
		}
	})
}
