package validator

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"time"

	"skillforest/internal/arena/model"
	"skillforest/internal/arena/trace"
	"skillforest/internal/bittensor/weights"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/rules"
)

// A Report says whether a validator could do its work.
type Report struct {
	Ready    bool      `json:"ready"`
	Findings []Finding `json:"findings"`
	// DailyTokens is for rounds with every seat taken, and so is DailyUSD, which
	// needs prices. A chain with no clock has neither.
	DailyTokens *int64   `json:"daily_tokens"`
	DailyUSD    *float64 `json:"daily_cost_usd"`
	// Burn is the share that would burn now. It needs rules in force, and a round played.
	Burn *float64 `json:"burn"`
}

// A Finding is about one thing that was tested.
type Finding struct {
	Subject  string   `json:"subject"`
	OK       bool     `json:"ok"`
	Detail   string   `json:"detail"`
	Warnings []string `json:"warnings,omitempty"`
}

func (r *Report) add(subject string, err error, detail string, warnings ...string) {
	if err != nil {
		r.Ready, detail = false, err.Error()
	}
	r.Findings = append(r.Findings, Finding{subject, err == nil, detail, warnings})
}

// Check tests the permit, rules, suites, sandbox and model. It sends nothing to the
// chain, and works beside a running validator: at most it adds documents to its store.
func Check(ctx context.Context, c Config, p Parts) (*Report, error) {
	if _, err := os.Stat(c.Data); errors.Is(err, os.ErrNotExist) {
		if c.Data, err = os.MkdirTemp("", "skillforest-check-"); err != nil {
			return nil, err
		}
		defer os.RemoveAll(c.Data)
	}
	v, err := open(ctx, c, p)
	if err != nil {
		return nil, err
	}
	defer v.Close()
	r := &Report{Ready: true}
	if err := v.observe(ctx); err != nil {
		r.add("chain", err, "")
		return r, ctx.Err()
	}
	board := v.current().Board
	r.add("chain", nil, fmt.Sprintf("subnet %d at block %d", board.Netuid, board.Block.Number))
	if c.Address != "" && v.machine.Live {
		r.add("address", checkPublic(c), c.Address)
	}
	history, err := v.trace(ctx, board, true)
	if err == nil {
		err = v.adopt(ctx, history, announced(board))
	}
	if err == nil {
		err = v.openLanes(ctx, v.current())
	}
	now := v.current()
	if len(now.history) == 0 {
		r.add("rules", err, "")
	} else {
		next := now.history.Round(now.history.Closed(now.Block.Number) + 1)
		r.add("rules", err, fmt.Sprintf("round %d closes at block %d under %.19s", next.Number, next.Close, next.Rules.Digest()), unchecked(now.history, next)...)
		r.add("suites", v.gatherSuites(ctx, now), "every private suite of the rules is at hand")
		v.checkChallenges(ctx, now, next.Rules.RoundBlocks, r)
	}
	v.checkWeights(ctx, now, r)
	return r, ctx.Err()
}

// unchecked warns of rules that follow the next round's, since they may need what this machine lacks.
func unchecked(h rules.History, next rules.Round) []string {
	last := h[len(h)-1]
	if last.Digest() == next.Rules.Digest() {
		return nil
	}
	return []string{fmt.Sprintf("other rules take force at block %d, and are not checked before then; see what they need with: skillforest rules show", last.FromBlock)}
}

// checkPublic judges an address as its peers will. It looks no name up.
func checkPublic(c Config) error {
	policy, _ := c.Fetch.policy(false) // open has checked both
	address, _ := url.Parse(c.Address)
	if ip, err := netip.ParseAddr(address.Hostname()); err == nil {
		return policy.Check(ip)
	}
	return nil
}

func (v *Validator) checkChallenges(ctx context.Context, now view, roundBlocks uint64, r *Report) {
	var tokens int64
	var cost model.USD
	caps := v.machine.Caps
	for _, l := range v.allLanes() {
		terms, _, ok := now.nextTerms(l.Slug)
		if !ok {
			continue
		}
		f, err := l.Challenge.Check(ctx, l.Machine, terms)
		r.add(l.Slug, err, describe(f), f.Warnings...)
		tokens += f.PromptTokens + f.CompletionTokens
		cost += caps.Prices.Cost(trace.Tokens{Prompt: f.PromptTokens, Completion: f.CompletionTokens})
	}
	if blockTime := v.parts.Chain.Info().BlockTime; blockTime > 0 {
		rounds := float64(24*time.Hour) / float64(blockTime) / float64(roundBlocks)
		r.DailyTokens = new(int64(rounds * float64(tokens)))
		if caps.Prices != (model.Prices{}) {
			r.DailyUSD = new(rounds * float64(cost) / 1e6)
		}
	}
}

func describe(f challenge.Forecast) string {
	switch tokens := f.PromptTokens + f.CompletionTokens; {
	case tokens > 0:
		return fmt.Sprintf("a full round has about %d episodes and %d tokens", f.Episodes, tokens)
	case f.Episodes > 0:
		return fmt.Sprintf("a full round has about %d episodes and uses no model", f.Episodes)
	}
	return "a round runs nothing on this machine"
}

func (v *Validator) checkWeights(ctx context.Context, now view, r *Report) {
	shares := weights.Shares{Burn: 1}
	_, inForce := now.history.At(now.Block.Number)
	if inForce {
		preview, err := v.gateway.Preview(ctx)
		if err != nil {
			r.add("weights", err, "")
			return
		}
		for _, s := range preview.Sources {
			if !s.OK {
				r.add(s.Slug, errors.New("it gives no weights: "+*s.Error), "")
			}
		}
		shares = preview.Shares()
	}
	plan, err := v.checker().Prepare(now.Subnet, shares)
	if _, soon := errors.AsType[*weights.TooSoon](err); soon {
		err = nil
	}
	r.add("permit", err, v.parts.Hotkey.ID().String()+" may set weights")
	// One that has played no round sets no weights of its own, and so burns nothing.
	if o, err := v.opinion(ctx, now); err == nil && o != unplayed && len(plan.Entries) > 0 {
		r.Burn = &plan.Burned
	}
}
