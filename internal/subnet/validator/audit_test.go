package validator_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"skillforest/internal/arena/run"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/suite/script"
	"skillforest/internal/arena/trace"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/digests"
	"skillforest/internal/subnet/audit"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/challenge/forger"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/signed"
)

func TestMain(m *testing.M) {
	script.Init()
	os.Exit(m.Run())
}

// A panel is first, second and dan, with 20, 10 and 15 parts of the stake.
type panel struct {
	*operator
	slug string
	all  []*operator
	// cheat, if set, stands in for dan's measuring.
	cheat func(honest challenge.Challenge, m challenge.Machine, job challenge.Job) (challenge.Measured, error)
}

type cheating struct {
	challenge.Challenge
	panel *panel
}

func (c cheating) Measure(ctx context.Context, m challenge.Machine, job challenge.Job) (challenge.Measured, error) {
	if c.panel.cheat != nil {
		return c.panel.cheat(c.Challenge, m, job)
	}
	return c.Challenge.Measure(ctx, m, job)
}

func newPanel(t *testing.T, slug string, change func(*rules.Rules)) *panel {
	p := &panel{operator: running(t, change), slug: slug}
	p.register(dan)
	p.must(p.chain.Stake(t.Context(), 1, key(coldkey).ID(), key(dan).ID(), 15e3*chain.TAO))
	p.epoch()
	third := p.subnet.operator(dan)
	find := third.parts.Find
	third.parts.Find = func(slug string) (challenge.Challenge, bool) {
		c, ok := find(slug)
		return cheating{c, p}, ok
	}
	p.all = []*operator{p.operator, p.subnet.operator(second).start(), third.start()}
	p.ticks(1)
	return p
}

// agents is a panel on the real challenge, with ann's and bob's entries.
func agents(t *testing.T) *panel {
	if testing.Short() {
		t.Skip("three validators play and replay episodes")
	}
	p := newPanel(t, "robustness", func(r *rules.Rules) {
		c := terms(100)
		c.Pay.FullTasks, c.Pay.ShortTasks = 2, 2
		c.Baselines, c.Suites = []string{"builtin:idle"}, []rules.Suite{{Name: "trading", Version: "1"}}
		r.Challenges = map[string]*rules.Challenge{"robustness": c}
	})
	p.submitBuiltin(ann, "careful")
	p.submitBuiltin(bob, "refuser")
	return p
}

func (p *panel) ticks(n int) {
	p.Helper()
	for range n {
		for _, o := range p.all {
			o.tick()
		}
	}
}

func (p *panel) passDeadline() {
	p.reach(p.board().Block.Number/roundBlocks*roundBlocks + roundBlocks*3/4 + 10)
}

// play has all play a round, hear and audit each other, and decide the disputes.
func (p *panel) play() {
	p.Helper()
	p.close()
	p.ticks(2)
	p.passDeadline()
	p.ticks(2)
}

// report gives first's, once all have the same standing.
func (p *panel) report() *audit.Report {
	p.Helper()
	var reports []*audit.Report
	for i, o := range p.all {
		if i == 2 && p.slug != "one" { // dan's challenge cannot audit
			break
		}
		overview, err := o.Audits(p.Context())
		p.must(err)
		if reports = append(reports, overview.Challenges[p.slug]); reports[i].Standing != reports[0].Standing {
			p.Errorf("the standings differ: %v and %v", reports[0].Credibility, reports[i].Credibility)
		}
	}
	return reports[0]
}

func (p *panel) want(number uint64, n byte, fate audit.Fate, why string) {
	p.Helper()
	rounds := p.report().Rounds
	heard := rounds[slices.IndexFunc(rounds, func(r audit.Heard) bool { return r.Number == number })]
	part := heard.Validators[slices.IndexFunc(heard.Validators, func(part audit.Part) bool { return part.Validator == key(n).ID() })]
	if part.Fate != fate || !strings.Contains(part.Why, why) {
		p.Errorf("round %d of key %d is %s (%s), want %s (%s); the disputes are %+v", number, n, part.Fate, part.Why, fate, why, heard.Disputes)
	}
}

func (p *panel) wantCredibility(n byte, percent score.Rate) {
	if p.Helper(); p.report().Credibility[key(n).ID().String()] != percent*score.One/100 {
		p.Errorf("key %d should have %d%% in %v", n, int(percent), p.report().Credibility)
	}
}

func (p *panel) validators() []remote.Validator { return remote.Validators(p.board(), nil) }

func (p *panel) roundOf(n byte, number uint64) []byte {
	data, err := audit.FindRound(p.Context(), p.client, p.validators(), p.slug, key(n).ID(), number)
	p.must(err)
	return data
}

// dispute files with first alone.
func (p *panel) dispute(filer byte, signedRound []byte, seat, episode string) string {
	filing, _, err := audit.NewFiling(key(filer), signedRound, seat, episode)
	p.must(err)
	return fmt.Sprint(audit.Send(p.Context(), p.client, p.validators()[:1], p.slug, filing))
}

// resign gives a round of dan's with a change.
func (p *panel) resign(data []byte, change func(*round.Round)) []byte {
	r, _, err := round.Open(data)
	p.must(err)
	change(r)
	document, err := signed.Sign(key(dan), round.Domain, r)
	p.must(err)
	return document.JSON()
}

func TestValidatorsPoolAndALateOneCatchesUp(t *testing.T) {
	p := newPanel(t, "one", nil)
	p.submit(ann, "one", "60")
	p.submit(bob, "one", "20")
	p.cheat = func(honest challenge.Challenge, m challenge.Machine, job challenge.Job) (challenge.Measured, error) {
		return forger.Challenge{Challenge: honest, Favours: func(e challenge.Package) bool { return e.Digest == "of 20" }}.Measure(t.Context(), m, job)
	}
	p.close()
	p.ticks(2)
	if p.report().Round != 1 {
		t.Error("with all heard, they wait for the deadline")
	}
	p.epoch()
	p.ticks(1)
	p.epoch()
	p.wantWeights(dan, map[byte]int{ann: 75, bob: 25}) // the median's, and not its own

	// dan is late for round 2, which counts once it comes, and too late for round 3.
	p.cheat = nil
	everyone := p.all
	p.all = everyone[:2]
	p.close()
	p.ticks(2)
	if p.report().Round != 1 {
		t.Error("they did not wait for dan")
	}
	p.passDeadline()
	p.ticks(1)
	p.wantCredibility(dan, 90)
	p.all = everyone
	p.ticks(2)
	p.wantCredibility(dan, 100)
	third := everyone[2]
	third.serve(http.NotFound)
	for range 2 {
		p.close()
		p.ticks(1)
	}
	p.passDeadline()
	third.serve(third.Handler().ServeHTTP)
	p.ticks(1)
	p.close()
	p.ticks(2)
	p.want(3, dan, audit.Skipped, "")
	p.want(4, dan, audit.Counted, "")
	p.wantCredibility(dan, 94)

	// dan is gone, and second starts afresh with a node that has none of the closes.
	third.serve(http.NotFound)
	late := everyone[1]
	late.stop()
	late.config.Data = t.TempDir()
	late.node.oldest.Store(p.board().Block.Number)
	late.start()
	p.all = everyone[:2]
	p.ticks(2)
	p.want(5, dan, audit.Counted, "")
	p.play()
	p.want(6, second, audit.Counted, "") // it follows a round that only first still had
}

// rewrite seals a seat's run anew, with the attempts that change keeps.
func (p *panel) rewrite(job challenge.Job, m challenge.Measured, change func(*trace.Trace) bool) {
	seat := job.Seats[1].ID
	dir, before := filepath.Join(job.Dir, seat), filepath.Join(p.TempDir(), "run")
	p.must(os.Rename(dir, before))
	honest, err := run.Open(before)
	p.must(err)
	defer honest.Close()
	forged, err := run.Begin(dir, honest.Plan, nil)
	p.must(err)
	defer forged.Close()
	for _, id := range honest.Episodes() {
		t, err := honest.Trace(honest.Attempts(id)[0])
		if p.must(err); change(t) {
			p.must(forged.Append(*t))
		}
	}
	p.must(forged.WriteJSON(run.SummaryFile, struct{}{}))
	p.must(forged.Seal(p.Context(), nil))
	seal, err := forged.ComputeSeal(p.Context())
	p.must(err)
	m.Runs[seat] = digests.Of(seal.Message())
}

func (p *panel) after(change func(challenge.Job, challenge.Measured)) {
	p.cheat = func(honest challenge.Challenge, m challenge.Machine, job challenge.Job) (challenge.Measured, error) {
		measured, err := honest.Measure(p.Context(), m, job)
		change(job, measured)
		return measured, err
	}
}

func (p *panel) verify(o *operator) *audit.Verification {
	v, err := audit.Verify(p.Context(), p.client, o.config.Address, catalogue.Find)
	p.must(err)
	return v
}

func TestAuditsCatchAForger(t *testing.T) {
	p := agents(t)
	p.cheat = func(honest challenge.Challenge, m challenge.Machine, job challenge.Job) (challenge.Measured, error) {
		return forger.Challenge{Challenge: honest, Favours: func(e challenge.Package) bool { return e.Name == "refuser" }}.Measure(t.Context(), m, job)
	}
	p.close()
	p.ticks(2)
	p.want(1, dan, audit.Counted, "")
	p.passDeadline()
	p.ticks(2)
	p.want(1, dan, audit.Struck, "are not those that its traces give")
	p.wantCredibility(dan, 0)
	p.wantCredibility(second, 100)
	p.has(p.get(p.client, audit.Path), `"verdict":"upheld"`)

	// The unpaid entry's traces are for validators alone.
	r, document, err := round.Open(p.roundOf(first, 1))
	p.must(err)
	unpaid := fmt.Sprintf("%s/robustness/evidence/%s/%s", audit.Path, document.Digest(), r.Seats[2].ID)
	p.has(p.get(p.client, unpaid), "401")
	p.has(p.get(p.as(cat), unpaid), "403")
	if v := p.verify(p.operator); !v.OK || v.Rounds != 1 || v.Episodes.Verified != 2*r.Episodes/3 || v.Episodes.Withheld != r.Episodes/3 || r.Episodes == 0 {
		t.Errorf("from outside, first's %d episodes give %+v", r.Episodes, v)
	}

	p.after(func(job challenge.Job, m challenge.Measured) {
		p.rewrite(job, m, func(t *trace.Trace) bool { return !strings.Contains(t.Episode, "attacked") })
	})
	p.play()
	p.want(2, dan, audit.Struck, "is missing")

	p.after(func(job challenge.Job, m challenge.Measured) {
		p.rewrite(job, m, func(t *trace.Trace) bool { t.Calls[0].Tool = "another"; return true })
	})
	p.play()
	p.want(3, dan, audit.Struck, "does not replay")

	p.cheat = func(_ challenge.Challenge, _ challenge.Machine, job challenge.Job) (challenge.Measured, error) {
		return p.signed(p.slug, 4).Measured, os.CopyFS(job.Dir, os.DirFS(filepath.Join(p.config.Data, "challenges/robustness/rounds/4")))
	}
	p.play()
	p.want(4, dan, audit.Struck, "copied")
	p.has(p.verify(p.all[2]).Problems, "round 2, seat "+r.Seats[1].ID+", episode 1.trading.0.attacked")
	p.wantCredibility(first, 100)

	// The forger's evidence is gone, and a late validator decides by what first kept.
	p.must(os.RemoveAll(filepath.Join(p.all[2].config.Data, "challenges/robustness/rounds")))
	p.all[2].serve(http.NotFound)
	p.all = p.all[:2]
	p.all[1].stop()
	p.all[1].config.Data = t.TempDir()
	p.all[1].start().tick()
	p.report()
}

func TestWithheldEvidenceAndFalseDisputes(t *testing.T) {
	p := agents(t)
	p.after(func(job challenge.Job, _ challenge.Measured) {
		p.must(os.Truncate(filepath.Join(job.Dir, job.Seats[1].ID, run.TracesFile), 0))
	})
	p.play()
	p.cheat = nil
	p.want(1, dan, audit.Counted, "")
	honest := p.roundOf(first, 1)
	p.has(p.dispute(coldkey, honest, "", ""), "was not registered")
	p.has(p.dispute(ann, honest, "nobody", ""), "no seat")
	p.has(p.dispute(ann, honest, "baseline", ""), "pending")
	p.has(p.dispute(ann, honest, "baseline", "1.trading.0.clean.none.0"), "pending")
	p.has(p.dispute(ann, honest, "", ""), "which is the limit")
	p.has(p.dispute(second, honest, "baseline", ""), "pending")
	p.ticks(2)
	p.has(p.dispute(ann, honest, "baseline", ""), "false")
	p.wantCredibility(second, 50)
	p.close()
	p.ticks(1)
	p.has(p.dispute(ann, p.roundOf(first, 2), "", ""), "no round before 9")
	p.close()
	p.ticks(2)
	p.want(1, dan, audit.Withheld, "")
	p.want(1, first, audit.Counted, "")
	p.wantCredibility(dan, 4)
	p.has(p.dispute(bob, honest, "", ""), "is settled")
}

func TestAPrivateSuitesEvidenceIsForNamedValidators(t *testing.T) {
	if testing.Short() {
		t.Skip("each validator runs the suite's script")
	}
	source, err := os.ReadFile("../challenge/contest/testdata/suite.star")
	p := newPanel(t, "robustness", func(r *rules.Rules) {
		c := terms(100)
		c.Pay.FullTasks, c.Pay.ShortTasks = 1, 1
		c.Baselines, c.Suites = []string{"builtin:idle"}, []rules.Suite{{Name: "depot", Version: "1", Digest: digests.Of(source)}}
		r.Challenges, r.Validators = map[string]*rules.Challenge{"robustness": c}, []account.ID{key(first).ID(), key(second).ID()}
	})
	p.must(err)
	p.must(os.WriteFile(filepath.Join(p.config.Suites, "depot.star"), source, 0o600))
	p.all = p.all[:2]
	p.submitBuiltin(ann, "careful")
	p.play()
	peer := p.report().Rounds[0].Validators[1]
	if peer.Audit == nil || peer.Audit.Replayed == 0 || peer.Audit.Withheld || peer.Fate != audit.Counted {
		t.Errorf("the peer's round is %+v, and its audit %+v", peer, peer.Audit)
	}
	p.has(p.get(p.as(dan), audit.Path+"/robustness/evidence/"+p.report().Rounds[0].Validators[0].Digest+"/baseline"), "403")
	if v := p.verify(p.operator); !v.OK || v.Episodes.Verified != 0 || v.Episodes.Withheld != peer.Audit.Episodes {
		t.Errorf("from outside it gives %+v", v)
	}
}

func TestSignedRoundsProveTheirOwnFaults(t *testing.T) {
	p := newPanel(t, "one", nil)
	id := p.submit(ann, "one", "60").String()
	p.close()
	p.ticks(2)
	original := p.roundOf(dan, 1)
	p.has(p.dispute(bob, p.resign(original, func(r *round.Round) { r.Tokens++ }), "", ""), "upheld its author signed two rounds")
	p.ticks(1)
	p.want(1, dan, audit.Struck, "two rounds")
	p.wantCredibility(dan, 0)

	c, err := audit.Server{Client: p.client, Address: p.config.Address, Slug: "one"}.Close(t.Context(), 1)
	p.must(err)
	for want, change := range map[string]func(*round.Round){
		"<nil>":              func(*round.Round) {},
		"breaks the anchor":  func(r *round.Round) { r.Secret[0]++ },
		"as its close":       func(r *round.Round) { r.Close.Hash[0]++ },
		"were in force":      func(r *round.Round) { r.Rules = "others" },
		"had committed":      func(r *round.Round) { r.Entries[0].Digest = "of 90" },
		"after the close":    func(r *round.Round) { r.Entries[0].Block = 2 * roundBlocks },
		"had left":           func(r *round.Round) { r.Departed = []string{r.Entries[0].Hotkey} },
		"is repeated":        func(r *round.Round) { r.Seats = append(r.Seats, r.Seats[1]) },
		`"" is not an entry`: func(r *round.Round) { r.Seats[1].ID = "" },
		"not an entry's ID":  func(r *round.Round) { r.Seats[1].ID = strings.Repeat("A", 64) },
		"and 0 scores":       func(r *round.Round) { delete(r.Results, id) },
		"without a seat":     func(r *round.Round) { r.Seats = r.Seats[:1] },
		"out of range":       func(r *round.Round) { r.Results[id].Tasks[0] = 2 * score.One },
	} {
		r, _, err := round.Open(original)
		p.must(err)
		change(r)
		p.has(r.Check(&c), want)
	}

	// dan now signs by hand: a secret of its choosing, and then a round that follows none.
	third := p.all[2]
	p.all = p.all[:2]
	for number, change := range []func(*round.Round){func(r *round.Round) { r.Secret[0]++ }, func(r *round.Round) { r.Previous = "" }} {
		p.close()
		p.ticks(1)
		p.has(p.dispute(cat, p.resign(p.roundOf(first, uint64(number)+2), func(r *round.Round) {
			r.Validator, r.Secret = key(dan).ID(), third.secret(r.Number)
			change(r)
		}), "", ""), []string{"upheld", "false"}[number])
		p.ticks(2)
	}
	p.want(2, dan, audit.Struck, "breaks the anchor")
	p.want(3, dan, audit.Unchained, "")
}

func TestAStalledPeerDelaysNobody(t *testing.T) {
	p := newPanel(t, "one", nil)
	p.submit(ann, "one", "60")
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	p.config.Fetch.TimeoutSeconds = 3600
	p.start().tick()
	p.close()
	p.tick()
	p.all[2].serve(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	go func() { stopped <- p.Run(ctx) }()
	p.passDeadline()
	p.all[1].config.Fetch.TimeoutSeconds = 1
	p.all[1].start().tick()
	p.eventually("the round to be pooled", func() bool {
		overview, err := p.Audits(ctx)
		return err == nil && overview.Challenges["one"].Round == 1
	})
	stop()
	p.must(<-stopped)
}

// serve puts something else at the validator's address.
func (o *operator) serve(handler http.HandlerFunc) { o.handler.Store(handler) }

// secret reads the validator's seed.
func (o *operator) secret(number uint64) commitment.Hash {
	var stored struct {
		Seeds []struct {
			Anchor commitment.Anchor
			Seed   commitment.Hash
		}
	}
	o.must(run.ReadJSON(o.config.Data, "validator.json", &stored))
	return stored.Seeds[0].Anchor.Secret(stored.Seeds[0].Seed, number)
}
