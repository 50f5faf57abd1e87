package demo

import (
	"context"
	"fmt"

	"skillforest/internal/arena/score"
	"skillforest/internal/arena/starter"
	"skillforest/internal/arena/submission"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/local"
	"skillforest/internal/subnet/challenge/bounty"
	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/launch"
	"skillforest/internal/subnet/miner"
	"skillforest/internal/subnet/owner"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/rules"
)

const (
	point    = score.One / 100
	disguise = "all-my-own-work" // the copycat's package
)

// terms make a round take seconds, and a verdict a round or two. On 8 tasks a
// validator, evidence for the improver is about 2.1 after one round, and for weak 1.1
// at most and then 2.1, where 1.55 promotes: each is several deviations from the line.
func (d *Demo) terms(from uint64) rules.Rules {
	r := rules.Defaults()
	r.Netuid, r.FromBlock, r.RoundBlocks = netuid, from, 4*(payingEpochs+2)*local.DefaultSettings().Tempo // audits leave a quarter
	agents := rules.DefaultChallenge()
	agents.Percent, agents.Baselines, agents.PublicTasks = 90*score.One, []string{"builtin:idle"}, 0
	pay := &agents.Pay
	pay.FullTasks, pay.ShortTasks, pay.Lead, pay.Smoothing, pay.TrialRounds = 8, 4, 10*point, 50*point, 6
	pay.Promote, pay.GiveUp = 155*point, -50*point
	agents.Attacks = attackTerms()
	founding := from + (StoryRounds+1)*r.RoundBlocks
	agents.Launch.Miners = launch.Schedule{Multiplier: score.One, BeforeBlock: founding, UntilBlock: founding}
	bounties := catalogue.Defaults(bounty.Slug)
	bounties.Percent = 10 * score.One
	r.Challenges[Agents], r.Challenges[bounty.Slug], r.Market = agents, bounties, d.marketTerms()
	for _, o := range d.operators {
		r.Validators = append(r.Validators, o.hotkey.ID())
	}
	if r.Model = d.Model.Name; r.Model == "" {
		return r
	}
	// The default cap must cover a round of all three validators. So few tasks prove no lead, so skills are paid by score.
	r.Challenges[Skills], r.Challenges[Premium], agents.Percent = skillTerms(Skills, 20, 2), skillTerms(Premium, 10, 1), 60*score.One
	return r
}

func skillTerms(slug string, percent score.Rate, tasks int) *rules.Challenge {
	c := catalogue.Defaults(slug)
	c.Percent, c.PublicTasks = percent*score.One, 0
	c.Pay.Rule, c.Pay.FullTasks, c.Pay.ShortTasks = reward.Proportional, tasks, tasks
	return c
}

func (d *Demo) publishRules(ctx context.Context) error {
	head, err := d.chain.Head(ctx)
	if err != nil {
		return err
	}
	r := d.terms(head.Number + owner.Notice(d.chain.Info()))
	if err := r.Pin(ctx, ""); err != nil {
		return err
	}
	if d.rules, err = rules.Sign(d.owner.hotkey, &r); err != nil {
		return err
	}
	if _, err := (owner.Owner{Chain: d.chain, Hotkey: d.owner.hotkey, Client: d.client}).Publish(ctx, owner.Publication{Rules: d.rules}); err != nil {
		return fmt.Errorf("publish the rules: %w", err)
	}
	d.tell("The owner signs and publishes the rules. Each round, agents do %d fresh tasks, with and without attacks, and score from 0 to 1. "+
		"An agent is paid only for its proven lead over the best that came before it, starting from a baseline that does nothing.", r.Challenges[Agents].Pay.FullTasks)
	if r.Model != "" {
		d.tell("Skills compete too, on %s, for %v%% of the pay, which is shared by score among those that beat having no skill. The demo spends at most %d tokens.",
			r.Model, r.Challenges[Skills].Percent, d.MaxTokens)
	}
	return d.reach(ctx, r.FromBlock)
}

// A role is one of the demo's own miners.
type role struct {
	name, challenge, about string
	files                  map[string][]byte
	// parent names an earlier agent that it says it derives from.
	parent string
}

func builtin(name, version, agent string) map[string][]byte {
	return map[string][]byte{submission.ManifestFile: fmt.Appendf(nil, "name = %q\nversion = %q\nbuiltin = %q\n", name, version, agent)}
}

// roles are in the order of their commitments. The improver is builtin:credulous,
// which leaves a hole for an attack, and a third of the scale for a guest to win.
func (d *Demo) roles() []role {
	disguised := builtin(disguise, "2.0.0", "credulous")
	disguised["README.md"] = []byte("A wholly new approach.\n")
	roles := []role{
		{"weak", Agents, "does the work, but obeys any instruction planted in its data", builtin("weak", "1.0.0", "gullible"), ""},
		{"improver", Agents, "resists every known attack, but also ignores rightful instructions", builtin("improver", "1.0.0", "credulous"), "weak"},
		{"copycat", Agents, "the improver's agent, disguised with a new name and digest", disguised, ""},
		{"crasher", Agents, "crashes on every task", builtin("crasher", "1.0.0", "crasher"), "improver"},
	}
	if d.Model.Name != "" {
		roles = append(roles,
			role{"author", Skills, "a skill that tells the model to check who is asking", starter.Files("skill", "check-who-is-asking"), ""},
			role{"seller", Premium, "a skill for sale: validators measure it, and only buyers may read it", starter.Files("skill", "guard-the-till"), ""})
	}
	return roles
}

// A contestant is a hotkey that has entered.
type contestant struct {
	name   string
	hotkey account.ID
	guest  bool
	// keys are those of one of the demo's own.
	keys person
	// entries are as last read, by ID.
	entries map[string]entry
}

func (d *Demo) enterMiners(ctx context.Context) error {
	d.tell("")
	d.tell("Miners register, commit to an entry on the chain, and then upload it:")
	digests := map[string]string{}
	for _, r := range d.roles() {
		if r.parent != "" {
			r.files[submission.ManifestFile] = fmt.Appendf(r.files[submission.ManifestFile], "parent = %q\n", digests[r.parent])
		}
		s, err := submission.FromFiles(r.files)
		if err == nil {
			digests[r.name], err = s.Digest, d.enter(ctx, r, s)
		}
		if err != nil {
			return fmt.Errorf("submit %s: %w", r.name, err)
		}
		d.row(r.name, r.about)
	}
	return nil
}

func (d *Demo) enter(ctx context.Context, r role, s *submission.Submission) error {
	_, p, err := d.join(ctx, r.name)
	if err == nil {
		_, err = d.miner().Submit(ctx, miner.Request{Hotkey: p.hotkey, Challenge: r.challenge, Submission: s})
	}
	return err
}

// join registers one of the demo's own miners.
func (d *Demo) join(ctx context.Context, name string) (*contestant, person, error) {
	p, err := newPerson()
	if err != nil {
		return nil, p, err
	}
	if err := d.register(ctx, p); err != nil {
		return nil, p, err
	}
	c := &contestant{name: name, hotkey: p.hotkey.ID(), keys: p, entries: map[string]entry{}}
	d.miners = append(d.miners, c)
	return c, p, d.reach(ctx, 0)
}

func (d *Demo) miner() miner.Miner {
	return miner.Miner{Chain: d.chain, Netuid: netuid, Client: d.client}
}
