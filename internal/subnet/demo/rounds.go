package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/local"
	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/host"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/rules"
)

const (
	// After a round, one epoch commits its weights, the next reveals them, and the third pays.
	payingEpochs = 3
	pollTime     = time.Second
	maxListBytes = 8 << 20
)

// reach makes blocks until block n is final, and has the validators do what is due.
func (d *Demo) reach(ctx context.Context, n uint64) error {
	head, err := d.chain.Head(ctx)
	if err != nil {
		return err
	}
	if n += local.FinalityLag; n > head.Number {
		if _, err := d.chain.Step(ctx, n-head.Number); err != nil {
			return err
		}
	}
	// A validator outlasts its failures, such as a model's outage, and so does the demo.
	err = d.tick(ctx)
	switch was := d.trouble; {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil:
		d.trouble = ""
	default:
		if d.trouble = err.Error(); was != "" {
			break
		}
		d.tell("A validator has trouble, for which no miner is punished: %s", d.trouble)
		if d.Model.Name != "" && d.allowance.spent() {
			d.tell("The demo goes on without the model, so skills keep their last standing.")
		}
	}
	return nil
}

func (d *Demo) reachEach(ctx context.Context, blocks ...uint64) error {
	for _, n := range blocks {
		if err := d.reach(ctx, n); err != nil {
			return err
		}
	}
	return nil
}

func (d *Demo) passEpoch(ctx context.Context) error {
	subnet, err := d.subnet(ctx)
	if err != nil {
		return err
	}
	// So far into an epoch, the rate limit has forgotten the last one's weights.
	return d.reach(ctx, subnet.NextEpoch+subnet.Params.WeightsRateLimit)
}

func (d *Demo) subnet(ctx context.Context) (chain.Subnet, error) {
	head, err := d.chain.Head(ctx)
	if err != nil {
		return chain.Subnet{}, err
	}
	return d.chain.Subnet(ctx, netuid, head)
}

var errUnplayed = errors.New("could not be played")

// Round plays the next round, and goes on until its weights have paid.
func (d *Demo) Round(ctx context.Context) error {
	head, err := d.chain.Head(ctx)
	if err != nil {
		return err
	}
	history := rules.History{d.rules}
	next := history.Round(history.Closed(head.Number) + 1)
	d.tell("")
	d.tell("Round %d closes at block %d.", next.Number, next.Close)
	d.arrived = false
	// They play at the close, and hear each other. At the deadline they audit, and hear the disputes.
	deadline := next.Close + d.rules.RoundBlocks*3/4
	if err := d.reachEach(ctx, next.Close, next.Close+1); err != nil {
		return err
	}
	news, err := d.business(ctx, next.Number) // its transactions make blocks, for which there is room here
	if err == nil {
		// On the way they set weights again, or those would grow too old to count.
		err = d.reachEach(ctx, next.Close+d.rules.RoundBlocks/2, deadline, deadline+1)
	}
	if err != nil {
		return err
	}
	if err := d.readEntries(ctx); err != nil {
		return err
	}
	if d.played < next.Number {
		return fmt.Errorf("round %d %w: %s", next.Number, errUnplayed, d.trouble)
	}
	d.tellRound(next.Number)
	if err := d.tellAudits(ctx, next.Number); err != nil {
		return err
	}
	for range payingEpochs {
		if err := d.passEpoch(ctx); err != nil {
			return err
		}
	}
	if err = d.tellPay(ctx); news != "" {
		d.wrap("  ", news)
	}
	return err
}

// business is what people do while a round is audited. It gives what there is to tell.
func (d *Demo) business(ctx context.Context, round uint64) (string, error) {
	switch round {
	case StoryRounds - 1:
		return d.award(ctx)
	case StoryRounds:
		return d.trade(ctx)
	}
	return "", nil
}

// An entry is what a validator tells anyone of it.
type entry struct {
	round.Status
	challenge string
	// promoted means that it became a holder in its last run, or is an attack that was just confirmed.
	promoted bool
	// before is its score in the run before the last, or 0.
	before reward.Rate
}

func (e entry) proved() bool {
	return e.Stage == reward.Holding || e.Attack != nil && e.Attack.Stage == attackpool.Live
}

// ask reads a public route of the first validator.
func (d *Demo) ask(ctx context.Context, path string, answer any) error {
	data, err := d.client.Get(ctx, d.Address()+path, maxListBytes)
	if err == nil {
		err = json.Unmarshal(data, answer)
	}
	if err != nil {
		return fmt.Errorf("ask the first validator for %s: %w", path, err)
	}
	return nil
}

func (d *Demo) readEntries(ctx context.Context) error {
	for _, slug := range d.rules.Slugs() {
		var list host.Submissions
		if err := d.ask(ctx, "/challenges/"+slug+"/v1/submissions", &list); err != nil {
			return err
		}
		if slug == Agents {
			d.played = list.Round
		}
		for _, s := range slices.Backward(list.Submissions) {
			hotkey, err := account.Parse(s.Hotkey)
			if err != nil || s.Package == nil {
				continue
			}
			c := d.contestant(hotkey)
			was, known := c.entries[s.ID]
			if s.Attack != nil {
				s.LastRun = attackNews(s.Attack, was, list.Round)
			}
			e := entry{s, slug, was.promoted, was.before}
			if s.LastRun != was.LastRun {
				if e.promoted = e.proved() && !was.proved(); was.Score != nil {
					e.before = *was.Score
				}
			}
			if c.entries[s.ID] = e; !known && c.guest {
				d.arrived = true
				d.tell("")
				d.tell("A new entry in %s, from %s: %s %s.", slug, c.name, s.Package.Name, s.Package.Version)
			}
		}
	}
	return nil
}

// contestant finds a hotkey, or adds it as a guest.
func (d *Demo) contestant(hotkey account.ID) *contestant {
	if i := slices.IndexFunc(d.miners, func(c *contestant) bool { return c.hotkey == hotkey }); i >= 0 {
		return d.miners[i]
	}
	c := &contestant{name: hotkey.String()[:nameWidth], hotkey: hotkey, guest: true, entries: map[string]entry{}}
	if hotkey == d.guest {
		c.name = "you"
	}
	d.miners = append(d.miners, c)
	return c
}

// Host plays rounds for guests' entries until ctx ends. Between them the chain
// stands still, and only customers are served.
func (d *Demo) Host(ctx context.Context) error {
	var ticked uint64
	for first := true; ; first = false {
		final, err := d.chain.Finalized(ctx)
		if err == nil && (d.disputed() || final.Number != ticked) { // a guest's call made blocks, or needs a verdict
			ticked, err = final.Number, d.reach(ctx, final.Number)
		}
		if err != nil {
			return err
		}
		d.serve(ctx)
		if err = d.readEntries(ctx); err == nil && (d.arrived || first && d.unsettled()) {
			err = d.settle(ctx)
		}
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollTime):
		}
	}
}

// settle plays rounds until guests have their verdicts. Trials expire, so that ends.
func (d *Demo) settle(ctx context.Context) error {
	for due := true; due; due = d.arrived || d.unsettled() {
		if err := d.Round(ctx); errors.Is(err, errUnplayed) { // as for a program, where there is no sandbox
			d.tell("The round could not be played. If an entry is the cause, its miner's next replaces it.")
			break
		} else if err != nil {
			return err
		}
	}
	if err := d.Summarise(ctx); err != nil {
		return err
	}
	d.tell("Waiting for the next entry.")
	return nil
}

// unsettled reports whether another round has news for a guest.
func (d *Demo) unsettled() bool {
	for _, c := range d.miners {
		for _, e := range c.entries {
			open := e.Attack != nil && e.Attack.Stage == attackpool.Open
			if c.guest && (e.promoted || open || e.Stage == reward.Waiting || e.Stage == reward.OnTrial && !d.losing(e)) {
				return true
			}
		}
	}
	return false
}

func (d *Demo) losing(e entry) bool {
	return e.Evidence != nil && *e.Evidence < d.rules.Challenges[e.challenge].Pay.GiveUp
}
