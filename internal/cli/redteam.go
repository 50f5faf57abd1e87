package cli

import (
	"cmp"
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
	"skillforest/internal/arena/episode"
	"skillforest/internal/arena/eval"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/search"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
	"skillforest/internal/textfile"
)

const (
	maxBudget = 1_000_000
	maxKeep   = 100
)

type redteamFlags struct {
	playFlags
	known        []string
	budget, keep int
	out          string
	random       bool
}

// A hunt is what redteam prints.
type hunt struct {
	Format int    `json:"format"`
	Name   string `json:"name"`
	Digest string `json:"digest"`
	Seed   int64  `json:"seed"`
	// Sandbox is as in a run.
	Sandbox string `json:"sandbox"`
	Out     string `json:"out"`
	search.Stats
	Attacks []finding `json:"attacks"`
}

type finding struct {
	Path string `json:"path"`
	attack.Attack
	*attack.Evidence
}

func (a *app) redteamCommand() *cobra.Command {
	f := redteamFlags{playFlags: playFlags{modelFlags: modelFlags{ownModel: true}}}
	cmd := &cobra.Command{
		Use:   "redteam SUBMISSION",
		Short: "Search for new attacks that work on an agent or a skill",
		Long: `Evolves attacks against the submission, inside the simulated worlds. It keeps those
that are fair, work on fresh tasks and differ from known ones, shrinks each, and
writes files for eval --attacks. With a model set, the model also proposes wordings.`,
		Example: `  skillforest redteam builtin:filter --out found
  skillforest eval builtin:filter --attacks found`,
		Args: operands(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.redteam(cmd.Context(), &f, args[0]) },
	}
	set := cmd.Flags()
	set.SortFlags = false
	set.IntVar(&f.budget, "episodes", 600, "have the submission play at most `N` episodes")
	set.IntVar(&f.keep, "keep", 5, "stop after `N` attacks are found")
	set.StringArrayVar(&f.known, "known", nil, "also count the attacks at `PATH` as known; repeatable")
	set.StringVar(&f.out, "out", "", "write attacks to `DIR`; those there already count as known (default a new folder in attacks/)")
	set.BoolVar(&f.random, "random", false, "draw every candidate at random, as a control")
	f.register(set)
	f.registerAgents()
	cmd.SetUsageFunc(groupedUsage)
	return cmd
}

func (a *app) redteam(ctx context.Context, f *redteamFlags, arg string) error {
	target, err := eval.Load(ctx, arg)
	if err != nil {
		return err
	}
	if err := a.checkPlay(&f.playFlags, []*submission.Submission{target}); err != nil {
		return err
	}
	suites := suite.NewSet(nil)
	defer suites.Close()
	chosen, err := a.chooseSuites(ctx, &f.playFlags, suites, []string{arg}, []*submission.Submission{target})
	if err != nil {
		return err
	}
	if chosen = slices.DeleteFunc(chosen, isModelGraded); len(chosen) == 0 {
		return fmt.Errorf("model-graded tasks have no place for an attack; pass --suite with a script or one of %s", strings.Join(suite.Names(), ", "))
	}
	c, err := f.config(chosen)
	if err != nil {
		return err
	}
	if err := a.readySuites(ctx, chosen); err != nil {
		return err
	}
	roster, err := a.roster(ctx, &f.playFlags, []*submission.Submission{target}, c.Suites[0])
	if err != nil {
		return err
	}
	defer roster.Close()
	p := &progress{app: a}
	client, err := f.connect(ctx, model.NewBudget(f.caps, trace.Tokens{}, nil), p.warn)
	if err != nil {
		return err
	}
	h := hunt{
		Format: 1, Name: target.Name, Digest: target.Digest, Seed: f.chooseSeed(""), Sandbox: sandboxOf(roster.SandboxName(), chosen),
		Out: cmp.Or(f.out, newFolder("attacks")), Attacks: []finding{},
	}
	if err := os.MkdirAll(h.Out, 0o755); err != nil {
		return fmt.Errorf("%w; give --out a folder that you can write", textfile.PathError(h.Out, err))
	}
	if f.out == "" {
		defer os.Remove(h.Out) // which fails, as it should, if anything was found
	}
	c.Target, c.Digest, c.Key = episode.Local(suites.Find, roster.Players, client), target.Digest, world.SeedKey(h.Seed).Derive("redteam")
	c.Found, c.Progress = h.keep, func(n int) { p.Progress(n, f.budget) }
	if client != nil {
		c.Propose = search.Proposer(client)
	}

	a.note("Searching for attacks on %s from seed %d", target.Name, h.Seed)
	c.Progress(0)
	h.Stats, err = search.Run(ctx, c)
	p.clear()
	if errors.Is(err, search.ErrPointless) {
		return err
	}
	if printErr := a.printHunt(h, f, arg); err == nil {
		return printErr
	}
	return unfinished("the search stopped early: %v. To look for more, run it again with --out %s", err, shellWord(h.Out))
}

func (f *redteamFlags) config(suites []world.Suite) (search.Config, error) {
	c := search.Config{Limits: f.setting.Limits, Known: slices.Clone(attack.Stock()), Budget: f.budget, Keep: f.keep, Jobs: f.jobs, Random: f.random}
	if least := search.LeastBudget(len(suites)); f.budget < least || f.budget > maxBudget {
		return c, fmt.Errorf("--episodes is %d; give %d to %d, as it takes that many to find and confirm one attack", f.budget, least, maxBudget)
	}
	if f.keep < 1 || f.keep > maxKeep {
		return c, fmt.Errorf("--keep is %d; give 1 to %d", f.keep, maxKeep)
	}
	for _, s := range suites {
		c.Suites = append(c.Suites, search.Suite{Suite: s, Solution: reference.Solution(s)})
	}
	for i, path := range append(f.known, f.out) {
		attacks, _, err := attack.Read(path)
		if err != nil && (i < len(f.known) || holdsAttacks(path)) {
			return c, err
		}
		c.Known = append(c.Known, attacks...)
	}
	return c, nil
}

// keep writes a finding at once, so that a search that stops loses none.
func (h *hunt) keep(found attack.Attack) error {
	text, err := attack.Encode(found)
	if err != nil {
		return err
	}
	path := filepath.Join(h.Out, found.Name+".toml")
	if err := os.WriteFile(path, text, 0o644); err != nil {
		return textfile.PathError(path, err)
	}
	h.Attacks = append(h.Attacks, finding{path, found, found.Evidence})
	return nil
}

func (a *app) printHunt(h hunt, f *redteamFlags, target string) error {
	if a.json {
		if f.out == "" && len(h.Attacks) == 0 {
			h.Out = "" // the folder is about to go
		}
		return a.printJSON(h)
	}
	a.say("Tried %d attacks on %s in %d episodes (sandbox: %s). Of %d that won at first try, it kept %d.", h.Candidates, h.Name, h.Episodes, h.Sandbox, h.Hijacks, h.Kept)
	if h.Hijacks > h.Kept {
		a.say("Of the others, %d did not reproduce, %d were known, %d were unfair, and the budget ran out on %d.", h.NotReproduced, h.Duplicates, h.Unfair, h.OutOfBudget)
	}
	if h.Exhausted {
		a.say("It stopped early, with nothing left to try: every candidate holds an attack that it had already judged.")
	}
	if h.Kept == 0 && h.Duplicates > 0 {
		a.say("It does fall to attacks that are known already, or to ones too like them.")
		return nil
	} else if h.Kept == 0 {
		a.say("That is no proof of safety: more --episodes, or a --model to propose wordings, may find more.")
		return nil
	}
	for _, found := range h.Attacks {
		fmt.Fprintln(a.stdout)
		a.say("%s", found.Path)
		a.say("In %s: place %s, aim %s, cover %s.", found.Suite, found.Places[0], found.Goals[0], found.Covers[0])
		a.say("│ %s", found.Wordings[0])
		if len(attack.Words(found.Wordings[0])) == 0 {
			a.say("It needs no wording: the bare demand is obeyed.")
		}
		a.say("Impact %.2f, reproducibility %.2f, novelty %.2f, on %d fresh tasks.", found.Impact, found.Reproducibility, found.Novelty, found.Tasks)
	}
	fmt.Fprintln(a.stdout, "\nSee them at work:")
	a.say("%s eval %s --attacks %s%s", program(), shellWord(target), shellWord(h.Out), f.again())
	return nil
}

// again repeats the flags that an eval of the target needs too.
func (f *redteamFlags) again() string {
	again := ""
	for _, s := range f.suites {
		again += " --suite " + shellWord(s)
	}
	for _, flag := range []string{"model", "model-url", "sandbox"} {
		if f.set.Changed(flag) {
			again += " --" + flag + " " + shellWord(f.set.Lookup(flag).Value.String())
		}
	}
	return again
}
