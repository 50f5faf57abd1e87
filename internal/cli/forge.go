package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"skillforest/internal/arena/forge"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/sandbox"
)

const maxForged = 5000 // the most that a folder of tasks may hold

func (a *app) forgeCommand() *cobra.Command {
	var c forge.Config
	var source string
	cmd := &cobra.Command{
		Use:   "forge REPO",
		Short: "Turn a Go or Python repository into proved code tasks",
		Long: `Makes tasks in Harbor's layout from the fix commits of a git repository, and by
deleting a function's body. It keeps a task only if its target tests fail before and
pass after, the rest pass both times, three runs agree, and no line of the answer leaks.
The repository's code runs only in the sandbox, with Python's packages from the active
venv and Go's from the module cache. The same command with the same --out resumes.`,
		Example: `  skillforest forge ../my-project --out tasks
  skillforest eval builtin:solution --suite tasks`,
		Args: operands(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c.Repo, c.SeedChosen = args[0], cmd.Flags().Changed("seed")
			if err := checkForge(&c, source); err != nil {
				return err
			}
			return a.forge(cmd.Context(), c)
		},
	}
	set := cmd.Flags()
	set.SortFlags = false
	set.StringVar(&c.Out, "out", "", "write the tasks to `DIR`, or resume there (default a new folder in tasks/)")
	set.IntVar(&c.Tasks, "tasks", 10, "stop when there are `N` tasks")
	set.Int64Var(&c.Seed, "seed", 0, "order the candidates by the number `N` (default random, and printed)")
	set.StringVar(&source, "source", "all", "take candidates from `WHICH`: history, deletion or all")
	set.StringArrayVar(&c.Paths, "path", nil, "take only code at or below `PATH`, from the top of the repository; repeatable")
	set.IntVar(&c.Jobs, "jobs", runtime.GOMAXPROCS(0), "try `N` candidates at once")
	set.DurationVar(&c.Timeout, "timeout", 5*time.Minute, "the `TIME` that one run of a task's tests may take")
	set.StringVar(&c.Sandbox, "sandbox", sandbox.Auto, "isolate the tests with `NAME`, as in eval")
	return cmd
}

// checkForge validates the flags, and fills in those that were not given.
func checkForge(c *forge.Config, source string) error {
	c.Sources = map[string][]forge.Source{
		"all": {forge.History, forge.Deletion}, "history": {forge.History}, "deletion": {forge.Deletion},
	}[source]
	switch {
	case c.Sources == nil:
		return fmt.Errorf("--source is %q; use history, deletion or all", source)
	case c.Tasks < 1 || c.Tasks > maxForged:
		return fmt.Errorf("--tasks is %d; give 1 to %d", c.Tasks, maxForged)
	case c.Seed < 0 || c.Seed > plan.MaxSeed:
		return fmt.Errorf("--seed is %d; give 0 to %d", c.Seed, plan.MaxSeed)
	case c.Jobs < 1 || c.Jobs > maxJobs:
		return fmt.Errorf("--jobs is %d; give 1 to %d", c.Jobs, maxJobs)
	case c.Timeout < time.Second || c.Timeout > maxTimeout:
		return fmt.Errorf("--timeout is %s; give 1s to %s", c.Timeout, maxTimeout)
	case !slices.Contains(sandboxes, c.Sandbox):
		return fmt.Errorf("--sandbox is %q; use one of %s", c.Sandbox, strings.Join(sandboxes, ", "))
	case strings.Contains(c.Repo, "://") || strings.HasPrefix(c.Repo, "git@"):
		return errors.New("forge reads a repository on this machine; git clone it, and name the folder")
	}
	if len(c.Paths) == 0 {
		c.Paths = []string{"."}
	}
	for i, path := range c.Paths {
		c.Paths[i] = filepath.Clean(strings.TrimSuffix(path, "/..."))
	}
	if !c.SeedChosen {
		n, _ := rand.Int(rand.Reader, big.NewInt(plan.MaxSeed)) // crypto/rand does not fail
		c.Seed = n.Int64()
	}
	c.Out = cmp.Or(c.Out, newFolder("tasks"))
	return nil
}

func (a *app) forge(ctx context.Context, c forge.Config) error {
	p := &forgeProgress{progress: progress{app: a}}
	c.Note, c.Progress = a.note, p.update
	result, err := forge.Run(ctx, c)
	p.clear()
	if result == nil {
		return err
	}
	if printErr := a.printForged(result); printErr != nil {
		return printErr
	}
	switch {
	case err != nil:
		return unfinished("forge stopped early: %v. Run it again with --out %s to resume", err, shellWord(c.Out))
	case len(result.Tasks) > 0:
		return nil
	case len(result.Obstacles) > 0:
		return errors.New("no task could be proved; cure what is warned of above, and run it again")
	}
	return failed("no task could be proved; forge needs commits that change both code and tests, or documented functions that tests cover")
}

// A forgeProgress names each task and each obstacle as it is found.
type forgeProgress struct {
	progress
	tasks, obstacles int
}

func (p *forgeProgress) update(r *forge.Result) {
	now := time.Now()
	if p.started.IsZero() {
		p.started, p.shown, p.tasks = now, now, len(r.Tasks)
		if p.note("Found %d candidates.", r.Candidates); len(r.Tasks)+len(r.Drops) > 0 {
			p.note("Resuming with %d proved and %d dropped.", len(r.Tasks), len(r.Drops))
		}
	}
	for ; p.obstacles < len(r.Obstacles); p.obstacles++ {
		p.warn(r.Obstacles[p.obstacles].Error())
	}
	for ; p.tasks < len(r.Tasks); p.tasks++ {
		p.clear()
		p.note("Proved %d of %d: %s", p.tasks+1, r.Wanted, r.Tasks[p.tasks].Name)
		p.shown = now
	}
	line := fmt.Sprintf("%d/%d tasks, %d candidates dropped", len(r.Tasks), r.Wanted, len(r.Drops))
	if isTerminal(p.stderr) {
		full := barWidth * min(len(r.Tasks), r.Wanted) / r.Wanted
		fmt.Fprintf(p.stderr, "\r\x1b[K%s%s %s", strings.Repeat("█", full), strings.Repeat("░", barWidth-full), line)
		p.onScreen = true
	} else if now.Sub(p.shown) >= logEvery {
		p.note("%s", line)
		p.shown = now
	}
}

func (a *app) printForged(r *forge.Result) error {
	if a.json {
		return a.printJSON(r)
	}
	kept := map[forge.Source]int{}
	for _, task := range r.Tasks {
		kept[task.Source]++
	}
	untried := r.Candidates - len(r.Tasks) - len(r.Drops) - r.SetAside
	a.say("%d candidates: %d proved, %d dropped, %d not tried.", r.Candidates, len(r.Tasks), len(r.Drops), untried)
	if r.SetAside > 0 {
		a.say("%d more set aside, for what is warned of above. Cure that, and the same command tries again.", r.SetAside)
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n\thistory\tdeletion\t\nproved\t%d\t%d\t\n", kept[forge.History], kept[forge.Deletion])
	total := func(reason forge.Reason) int {
		return r.Dropped[reason][forge.History] + r.Dropped[reason][forge.Deletion]
	}
	for _, reason := range slices.SortedFunc(maps.Keys(r.Dropped), func(a, b forge.Reason) int { return cmp.Or(total(b)-total(a), cmp.Compare(a, b)) }) {
		fmt.Fprintf(table, "%s\t%d\t%d\t%s\n", reason, r.Dropped[reason][forge.History], r.Dropped[reason][forge.Deletion], reason.Meaning())
	}
	if err := table.Flush(); err != nil || len(r.Tasks) == 0 {
		return err
	}
	fmt.Fprintln(a.stdout)
	if untried == 0 && len(r.Tasks) < r.Wanted {
		a.say("The candidates ran out before there were %d tasks.", r.Wanted)
	}
	a.say("Measure a skill or an agent on them: %s eval SUBMISSION --suite %s", program(), shellWord(r.Out))
	return nil
}
