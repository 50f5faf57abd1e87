package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"skillforest/internal/arena/plan"
	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/sim"
	"skillforest/internal/textfile"
)

const (
	// With fewer than defaultSimulations, luck may decide a threshold.
	defaultSimulations = 50
	maxSimulations     = 10_000
)

type simFlags struct {
	playFlags             // only its seed and jobs
	rules, challenge, svg string
	scenarios             []string
	simulations           int
	strict                bool
}

func (a *app) simCommand() *cobra.Command {
	var f simFlags
	cmd := &cobra.Command{
		Use:   "sim",
		Short: "Simulate what the reward rules pay honest miners and cheats",
		Example: `  skillforest sim
  skillforest sim --rules rules.toml --challenge robustness --scenario 'copies-*'`,
		Args: noOperands,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.runSim(cmd.Context(), &f) },
	}
	set := cmd.Flags()
	f.set, set.SortFlags = set, false
	set.StringVar(&f.rules, "rules", "", "take the terms of pay from the rules in `FILE`, signed or not (default: the default terms)")
	set.StringVar(&f.challenge, "challenge", "", "the `SLUG` of the challenge in those rules, if they have several")
	set.StringSliceVar(&f.scenarios, "scenario", nil, "run only `NAME`, in which * matches anything; repeatable. One of: "+strings.Join(sim.Names(), ", "))
	set.IntVar(&f.simulations, "simulations", defaultSimulations, "play each scenario `N` times under the chosen rule, and less often under the others")
	set.Int64Var(&f.seed, "seed", 0, "draw the scores from the number `N` (default random, and printed)")
	set.IntVar(&f.jobs, "jobs", 0, "run `N` simulations at once (default one per CPU)")
	set.StringVar(&f.svg, "svg", "", "also draw the chart into `FILE`")
	set.BoolVar(&f.strict, "strict", false, "exit 1 if a threshold is missed")
	return cmd
}

func (f *simFlags) simConfig(ctx context.Context) (c sim.Config, err error) {
	if !f.set.Changed("jobs") {
		f.jobs = min(runtime.GOMAXPROCS(0), maxJobs)
	}
	switch {
	case f.seed < 0 || f.seed > plan.MaxSeed:
		return c, fmt.Errorf("--seed is %d; give 0 to %d", f.seed, plan.MaxSeed)
	case f.jobs < 1 || f.jobs > maxJobs:
		return c, fmt.Errorf("--jobs is %d; give 1 to %d", f.jobs, maxJobs)
	case f.simulations < 1 || f.simulations > maxSimulations:
		return c, fmt.Errorf("--simulations is %d; give 1 to %d", f.simulations, maxSimulations)
	case f.svg != "" && !strings.EqualFold(path.Ext(f.svg), ".svg"):
		return c, fmt.Errorf("--svg is %q; give a name that ends in .svg", f.svg)
	}
	c = sim.Config{Seed: f.chooseSeed(""), Simulations: f.simulations, Jobs: f.jobs}
	for _, pattern := range f.scenarios {
		matches := slices.DeleteFunc(sim.Names(), func(name string) bool {
			matched, _ := path.Match(pattern, name) // a bad pattern matches nothing
			return !matched
		})
		if len(matches) == 0 {
			return c, fmt.Errorf("there is no scenario %q; %s", pattern, suggest(pattern, sim.Names(), "", "sim --help lists them"))
		}
		c.Scenarios = append(c.Scenarios, matches...)
	}
	err = f.readTerms(ctx, &c)
	return c, err
}

func (f *simFlags) readTerms(ctx context.Context, c *sim.Config) error {
	if !f.set.Changed("rules") {
		if f.challenge != "" {
			return errors.New("--challenge names one in a rules file; pass --rules FILE too")
		}
		terms := rules.DefaultChallenge()
		c.Terms, c.Attacks = terms.Pay, terms.Attacks
		return nil
	}
	text, err := textfile.Read(f.rules, rules.MaxBytes)
	if err != nil {
		return err
	}
	var s rules.Signed
	if isJSON(text) {
		s, err = readSigned(f.rules)
	} else {
		s.Rules, err = rules.Read(ctx, f.rules, catalogue.Defaults)
	}
	if err != nil {
		return err
	}
	terms, err := f.chooseChallenge(s)
	if err != nil {
		return err
	}
	if c.Terms, c.Attacks = terms.Pay, terms.Attacks; len(terms.Launch.All()) > 0 {
		c.Launch = sim.Launch{Terms: terms.Launch, FromBlock: s.FromBlock, RoundBlocks: s.RoundBlocks}
	}
	return nil
}

func (f *simFlags) chooseChallenge(s rules.Signed) (*rules.Challenge, error) {
	slugs := s.Slugs()
	switch c := s.Challenges[f.challenge]; {
	case c != nil:
		return c, nil
	case f.challenge != "":
		return nil, fmt.Errorf("%s has no challenge %q; use one of %s", f.rules, f.challenge, strings.Join(slugs, ", "))
	case len(slugs) > 1:
		return nil, fmt.Errorf("%s has several challenges; pass --challenge with one of %s", f.rules, strings.Join(slugs, ", "))
	}
	return s.Challenges[slugs[0]], nil
}

func (a *app) runSim(ctx context.Context, f *simFlags) error {
	c, err := f.simConfig(ctx)
	if err != nil {
		return err
	}
	a.note("Simulating from seed %d", c.Seed)
	if c.Simulations < defaultSimulations {
		a.note("warning: with fewer than %d simulations, luck may decide a threshold", defaultSimulations)
	}
	const clearLine = "\r\x1b[K"
	if isTerminal(a.stderr) {
		c.Progress = func(name string, done, all int) { fmt.Fprintf(a.stderr, clearLine+"%d of %d: %s", done+1, all, name) }
	}
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // the heap is small, and nearly all short-lived
	result, err := sim.Run(ctx, c)
	if c.Progress != nil {
		fmt.Fprint(a.stderr, clearLine)
	}
	if err != nil {
		return err
	}
	if a.json {
		err = a.printJSON(result)
	} else {
		err = result.Text(a.stdout)
	}
	if err == nil && f.svg != "" {
		if err = os.WriteFile(f.svg, result.SVG(), 0o644); err != nil {
			return fmt.Errorf("%w; give --svg a file that you can write", err)
		}
	}
	if missed := result.Missed(); err == nil && f.strict && missed > 0 {
		return failed("missed %s of %d", counted(missed, "threshold"), len(result.Thresholds))
	}
	return err
}
