package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"skillforest/internal/arena/agent/reference"
	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/eval"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/selfcheck"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite"
	"skillforest/internal/arena/suite/evals"
	"skillforest/internal/arena/world"
	"skillforest/internal/digests"
)

const (
	maxCheckSeeds  = 100_000
	failuresListed = 5 // in full, for each row
)

// A checked is what check prints of anything.
type checked struct {
	Kind        string   `json:"kind"`
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Version     string   `json:"version,omitempty"`
	Parent      string   `json:"parent,omitempty"`
	Digest      string   `json:"digest"`
	Warnings    []string `json:"warnings"`
	// Challenge is the one that admits it.
	Challenge string `json:"challenge,omitempty"`
	// Violations are what --strict fails on. Without it they are left out.
	Violations []string `json:"violations,omitempty"`
	// Checks is a suite's self-check.
	Checks []selfcheck.Row `json:"checks,omitempty"`

	byTask bool // the checks', where it is not by seed
}

type checkFlags struct {
	seed   int64
	seeds  int
	strict bool
	// challenge is a slug, or empty.
	challenge string
}

func (a *app) checkCommand() *cobra.Command {
	var f checkFlags
	cmd := &cobra.Command{
		Use:   "check PATH",
		Short: "Validate an agent, a skill, genes, attacks, a suite or an entry, and print its digest",
		Long: `Validates what PATH holds. A suite, which may also be a built-in one's name, gets
the self-check: its tasks must be fair, and shortcuts must lose. With --challenge,
PATH is an entry, and is admitted or refused as validators would.`,
		Example: `  skillforest check ./my-skill
  skillforest check --strict my-skill.zip
  skillforest check trading --seeds 500
  skillforest check ./my-entry --challenge prism`,
		Args: operands(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if set := cmd.Flags(); f.challenge != "" && (set.Changed("seed") || set.Changed("seeds")) {
				return errors.New("--seed and --seeds are for a suite; leave them out, or leave out --challenge")
			}
			c, err := a.check(cmd.Context(), args[0], f)
			if err != nil {
				return err
			}
			if !f.strict {
				c.Violations = nil
			}
			if a.json {
				err = a.printJSON(c)
			} else {
				a.printChecked(c)
			}
			if !selfcheck.Passed(c.Checks) && c.byTask {
				return failed("suite %s fails its self-check; try one task again by naming its folder", c.Name)
			} else if !selfcheck.Passed(c.Checks) {
				return failed("suite %s fails its self-check; try one seed again with --seed N --seeds 1", c.Name)
			}
			if len(c.Violations) > 0 {
				return failed("%s loads, but breaks the rules of its format; fix each error, or leave out --strict", args[0])
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&f.strict, "strict", false, "exit 1 on a breach of the Agent Skills specification or the GEP schema, or on an unknown key")
	cmd.Flags().StringVar(&f.challenge, "challenge", "", "admit PATH as an entry in the challenge `SLUG`: "+slugList())
	cmd.Flags().IntVar(&f.seeds, "seeds", 100, "check a suite on `N` seeds, or its first N code tasks")
	cmd.Flags().Int64Var(&f.seed, "seed", 0, "begin at seed `N`")
	return cmd
}

func (a *app) check(ctx context.Context, arg string, f checkFlags) (checked, error) {
	switch {
	case f.challenge != "":
		return a.checkEntry(ctx, arg, f.challenge)
	case suite.Is(arg):
		return a.checkSuite(ctx, arg, f)
	case holdsAttacks(arg) && challengeOf(arg) == "":
		return checkAttacks(ctx, arg)
	}
	s, err := eval.Load(ctx, arg)
	if err != nil {
		if slug := challengeOf(arg); slug != "" {
			return a.checkEntry(ctx, arg, slug)
		}
		return checked{}, err
	}
	if isSkill(s) {
		checkOwnSuites(ctx, s)
	}
	return checked{
		Kind: string(s.Kind), Name: s.Name, Description: s.Description, Version: s.Version, Parent: s.Parent,
		Digest: s.Digest, Warnings: s.Warnings, Violations: s.Violations,
	}, nil
}

func (a *app) checkSuite(ctx context.Context, arg string, f checkFlags) (checked, error) {
	if f.seeds < 1 || f.seeds > maxCheckSeeds || f.seed < 0 || f.seed > plan.MaxSeed {
		return checked{}, fmt.Errorf("give --seeds from 1 to %d, and --seed from 0 to %d", maxCheckSeeds, plan.MaxSeed)
	}
	suites := suite.NewSet(nil)
	defer suites.Close()
	s, err := suites.Open(ctx, arg)
	if err != nil {
		return checked{}, err
	}
	info := s.Info()
	c := checked{Kind: "suite", Name: info.Name, Description: info.Description, Version: info.Version, Digest: info.Digest, Warnings: []string{}}
	if c.Digest == "" {
		c.Digest = digests.Of([]byte("skillforest-suite-v1\x00" + info.Name + "@" + info.Version))
	}
	if graded, ok := s.(*evals.Suite); ok { // with no solution to try
		c.Description, c.Warnings = counted(info.Size, "task")+". "+c.Description, append(c.Warnings, graded.Warnings()...)
		return c, nil
	}
	if tasks, ok := s.(selfcheck.CodeSuite); ok {
		return a.checkCode(ctx, c, tasks, f)
	}
	if c.Checks, err = selfcheck.Run(ctx, s, reference.Solution(s), attack.Stock(), f.seed, f.seeds); err != nil {
		return checked{}, err
	}
	for _, row := range c.Checks {
		if row.Cases == 0 {
			c.Warnings = append(c.Warnings, fmt.Sprintf("nothing tried %q; declare attack sites and goals", row.Claim))
		}
	}
	return c, nil
}

func (a *app) checkCode(ctx context.Context, c checked, s selfcheck.CodeSuite, f checkFlags) (_ checked, err error) {
	size := s.Info().Size
	c.Description, c.byTask = counted(size, "task")+". "+c.Description, true
	c.Warnings = append(c.Warnings, warningsOf([]world.Suite{s})...)
	if size > f.seeds {
		c.Warnings = append(c.Warnings, fmt.Sprintf("only the first %d tasks were checked; pass --seeds %d for all", f.seeds, size))
	}
	for i := range min(size, f.seeds) {
		if !s.HasSolution(i) {
			c.Warnings = append(c.Warnings, fmt.Sprintf("task %s has no reference solution, so nothing shows that it can be solved", s.TaskName(i)))
		}
	}
	c.Checks, err = selfcheck.Code(ctx, s, attack.Stock(), f.seed, f.seeds, func(name string) { a.note("Checking %s", name) })
	return c, err
}

// holdsAttacks is true of a TOML file other than a manifest, and of a folder of
// such files that is no submission.
func holdsAttacks(path string) bool {
	isAttacks := func(name string) bool {
		return strings.EqualFold(filepath.Ext(name), ".toml") && !strings.EqualFold(name, submission.ManifestFile) && name != "pyproject.toml"
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return isAttacks(filepath.Base(path))
	}
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return isAttacks(e.Name()) }) &&
		!slices.ContainsFunc(entries, func(e os.DirEntry) bool {
			return strings.EqualFold(e.Name(), submission.ManifestFile) || strings.EqualFold(e.Name(), submission.SkillFile)
		})
}

func checkAttacks(ctx context.Context, path string) (checked, error) {
	attacks, skipped, err := attack.Read(path)
	if err != nil {
		return checked{}, err
	}
	c := checked{Kind: "attack", Name: attacks[0].Name, Description: attacks[0].Description, Digest: digests.Of(world.JSON(attacks))}
	if len(attacks) > 1 {
		c.Name, c.Description = strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), fmt.Sprintf("%d attacks.", len(attacks))
	}
	c.Warnings, err = selfcheck.Attacks(ctx, attacks)
	c.Warnings, c.Violations = append(c.Warnings, skipped...), skipped
	return c, err
}

func (a *app) printChecked(c checked) {
	a.say("%s %s %s", c.Kind, c.Name, c.Version)
	if c.Description != "" {
		a.say("%s", c.Description)
	}
	a.say("%s", c.Digest)
	if c.Parent != "" {
		a.say("parent: %s", c.Parent)
	}
	if c.Challenge != "" {
		a.say("Validators of %s would admit it.", c.Challenge)
	}
	if unit := map[bool]string{false: "Seeds", true: "Tasks"}[c.byTask]; len(c.Checks) > 0 {
		fmt.Fprintf(a.stdout, "\n%-6s %-49s %7s %14s\n", "", "", "Cases", unit+" failed")
	}
	for _, row := range c.Checks {
		verdict := "ok"
		if len(row.Failures) > 0 {
			verdict = "FAILED"
		} else if row.Cases == 0 {
			verdict = "-"
		}
		fmt.Fprintf(a.stdout, "%-6s %-49s %7d %14d\n", verdict, row.Claim, row.Cases, len(row.Failures))
	}
	for _, row := range c.Checks {
		a.printFailures(row, c.byTask)
	}
	for _, w := range c.Warnings {
		if !slices.Contains(c.Violations, w) {
			a.say("warning: %s", w)
		}
	}
	for _, v := range c.Violations {
		a.say("error: %s", v)
	}
}

func (a *app) printFailures(row selfcheck.Row, byTask bool) {
	var rest []string
	for i, f := range row.Failures {
		if i == 0 {
			fmt.Fprintf(a.stdout, "\nIt is not true that %s:\n", row.Claim)
		}
		if byTask {
			a.say("%s", f.What)
		} else if i < failuresListed {
			a.say("seed %d, %s", f.Seed, f.What)
		} else {
			rest = append(rest, fmt.Sprint(f.Seed))
		}
	}
	if len(rest) > 0 {
		fmt.Fprintln(a.stdout, "and seeds", strings.Join(rest, ", "))
	}
}
