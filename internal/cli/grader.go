package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/pflag"

	"skillforest/internal/arena/model"
	"skillforest/internal/arena/world"
	"skillforest/internal/config"
)

func (f *modelFlags) registerGrader(set *pflag.FlagSet) {
	set.StringVar(&f.grader, "grader-model", "", "have the model `NAME`, on the same server, grade expectations in prose (default --model)")
}

func isModelGraded(s world.Suite) bool { return s.Info().ModelGraded }

// checkGrader follows checkModel. It leaves f.grader empty unless a suite needs one.
func (a *app) checkGrader(f *playFlags, suites []world.Suite) error {
	if !slices.ContainsFunc(suites, isModelGraded) {
		if f.grader != "" {
			a.note("warning: --grader-model is not used, as these suites are judged by code")
		}
		f.grader = ""
		return nil
	}
	if f.grader = cmp.Or(f.grader, f.namedModel); f.grader == "" {
		return errors.New("expectations in prose are graded by a model; pass --grader-model NAME, and --model-url URL or set OPENAI_BASE_URL")
	}
	if _, err := f.graderClient(nil, nil, nil); err != nil || f.caps.Cost == 0 {
		return err
	}
	c, err := config.Load(f.config)
	if err != nil {
		return err
	}
	prices := c.PricesOf(f.grader)
	if prices == nil {
		return noPrices(f.grader, f.config)
	}
	// One budget holds both models, so it counts every token at the dearer price.
	prompt, promptErr := model.Dollars(prices.Prompt)
	completion, completionErr := model.Dollars(prices.Completion)
	if err := cmp.Or(promptErr, completionErr); err != nil {
		return fmt.Errorf("%s: a price of %s: %w", cmp.Or(f.config, config.File), f.grader, err)
	}
	f.caps.Prices = model.Prices{Prompt: max(f.caps.Prices.Prompt, prompt), Completion: max(f.caps.Prices.Completion, completion)}
	return nil
}

// graderClient is the run's own client where it can be, so that they slow down together.
func (f *modelFlags) graderClient(own *model.Client, budget *model.Budget, warn func(string)) (*model.Client, error) {
	if f.grader == "" || own != nil && f.grader == f.model {
		return own, nil
	}
	return model.New(model.Config{URL: f.modelURL, Key: os.Getenv("OPENAI_API_KEY"), Name: f.grader, Budget: budget, Cache: f.cache, RequestTimeout: f.modelTimeout, Warn: warn})
}
