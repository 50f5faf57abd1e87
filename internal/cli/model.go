package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"skillforest/internal/arena/eval"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/submission"
	"skillforest/internal/config"
)

// modelFlags name the model, and bound what is spent on it.
type modelFlags struct {
	// ownModel means that the command itself can use a model.
	ownModel bool

	model, modelURL string
	grader          string
	maxTokens       int64
	maxCost         float64
	cache, config   string
	noPreflight     bool
	modelTimeout    time.Duration

	// These follow from the flags.
	caps       model.Caps
	prices     *plan.Prices
	needsTools bool
	// namedModel stays when model is dropped, as no submission can use it.
	namedModel string
}

func (f *modelFlags) registerModel(set *pflag.FlagSet) {
	set.StringVar(&f.model, "model", "", "the `NAME` of the model that skills and agents get (default $OPENAI_MODEL)")
	set.StringVar(&f.modelURL, "model-url", "", "the `URL` of its OpenAI-compatible server (default $OPENAI_BASE_URL); the key is $OPENAI_API_KEY")
	set.DurationVar(&f.modelTimeout, "model-timeout", model.DefaultRequestTimeout, "the `TIME` to wait for one reply of the model")
	set.Int64Var(&f.maxTokens, "max-tokens", 0, "never spend more than `N` tokens in all")
	set.Float64Var(&f.maxCost, "max-cost", 0, "never spend more than this many `USD`, at the configured prices")
	set.StringVar(&f.config, "config", "", "read prices from `FILE` (default "+config.File+", if there is one)")
	set.StringVar(&f.cache, "cache", "", "keep the model's replies in `DIR`, so that a repeat with the same --seed is free")
	set.BoolVar(&f.noPreflight, "no-preflight", false, "do not check first that the model can call tools")
}

func (a *app) checkModel(f *playFlags, submissions []*submission.Submission) error {
	f.model, f.modelURL = cmp.Or(f.model, os.Getenv("OPENAI_MODEL")), cmp.Or(f.modelURL, os.Getenv("OPENAI_BASE_URL"))
	f.namedModel = f.model
	// Backward, so that the error names a skill and not its baseline.
	for _, s := range slices.Backward(submissions) {
		if f.needsTools = f.needsTools || eval.NeedsModel(s); f.needsTools && f.model == "" {
			return fmt.Errorf("the %s %s needs a model; pass --model NAME, and --model-url URL or set OPENAI_BASE_URL", s.Kind, s.Name)
		}
	}
	if !slices.ContainsFunc(submissions, eval.MayUseModel) {
		if f.noPreflight = true; !f.ownModel {
			f.model = ""
		}
	} else if f.model == "" && f.set.Changed("model-url") {
		return errors.New("--model-url is set, but no model is named; pass --model NAME")
	}
	if err := a.checkCaps(f); err != nil {
		return err
	}
	_, err := f.client(nil, nil)
	return err
}

func (a *app) checkCaps(f *playFlags) (err error) {
	if f.caps.Tokens = f.maxTokens; f.set.Changed("max-tokens") && f.maxTokens < 1 {
		return fmt.Errorf("--max-tokens is %d; give a number above 0, or leave it out for no cap", f.maxTokens)
	}
	if f.caps.Cost, err = model.Dollars(f.maxCost); err != nil || f.set.Changed("max-cost") && f.caps.Cost == 0 {
		return fmt.Errorf("--max-cost is %v; give US dollars above 0, such as 2.50, or leave it out for no cap", f.maxCost)
	}
	if f.model == "" && f.config == "" {
		return nil
	}
	c, err := config.Load(f.config)
	if err != nil {
		return err
	}
	for _, w := range c.Warnings {
		a.note("warning: %s", w)
	}
	if f.prices = c.PricesOf(f.model); f.prices == nil {
		if f.caps.Cost > 0 && f.model != "" {
			return noPrices(f.model, f.config)
		}
		return nil
	}
	if f.caps.Prices.Prompt, err = model.Dollars(f.prices.Prompt); err == nil {
		f.caps.Prices.Completion, err = model.Dollars(f.prices.Completion)
	}
	if err != nil {
		return fmt.Errorf("%s: a price of %s: %w", cmp.Or(f.config, config.File), f.model, err)
	}
	return nil
}

func noPrices(name, file string) error {
	return fmt.Errorf("--max-cost needs the model's prices; add [prices.%q] to %s, with prompt and completion in USD for a million tokens", name, cmp.Or(file, config.File))
}

// client is nil if no model is set.
func (f *modelFlags) client(budget *model.Budget, warn func(string)) (*model.Client, error) {
	if f.model == "" {
		return nil, nil
	}
	return model.New(model.Config{URL: f.modelURL, Key: os.Getenv("OPENAI_API_KEY"), Name: f.model, Budget: budget, Cache: f.cache, RequestTimeout: f.modelTimeout, Warn: warn})
}

// connect gives a client that has passed the preflight, or nil if no model is set.
// A server that is down passes with a warning: its episodes will be void.
func (f *modelFlags) connect(ctx context.Context, budget *model.Budget, warn func(string)) (*model.Client, error) {
	client, err := f.client(budget, warn)
	if client == nil || f.noPreflight {
		return client, err
	}
	err = client.Preflight(ctx)
	// A program may have no use for tools, or may speak another API.
	if f.needsTools && (errors.Is(err, model.ErrNoTools) || errors.Is(err, model.ErrNoChat)) {
		return nil, fmt.Errorf("%w. To run all the same, pass --no-preflight", err)
	}
	if err != nil && ctx.Err() == nil {
		warn(err.Error())
	}
	return client, nil
}

// forecast words an estimate.
func (f *modelFlags) forecast(e eval.Estimate) string {
	likely := e.Likely.Prompt + e.Likely.Completion
	text := fmt.Sprintf("Expect about %s tokens of %s", roughly(likely), f.model)
	if f.prices != nil {
		text += fmt.Sprintf(" ($%.2f)", *f.prices.USD(e.Likely.Prompt, e.Likely.Completion))
	}
	text += fmt.Sprintf(" for %d episodes. Their limits allow up to %s.", e.Episodes, roughly(e.Most))
	if f.caps.Tokens > 0 && f.caps.Tokens < likely || f.caps.Cost > 0 && f.caps.Cost < f.caps.Prices.Cost(e.Likely) {
		text += " The cap will probably stop the run early."
	}
	return text
}

func roughly(n int64) string {
	if n >= 1e6 {
		return fmt.Sprintf("%.1f million", float64(n)/1e6)
	}
	return fmt.Sprintf("%d thousand", max(1, (n+500)/1000))
}
