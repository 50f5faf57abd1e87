package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"skillforest/internal/arena/eval"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite"
	"skillforest/internal/arena/suite/code"
	"skillforest/internal/arena/world"
	"skillforest/internal/textfile"
)

const (
	skipFlag = "skip-unrunnable"
	// slowAfter is how long tasks may take to prepare before the user is told of each.
	slowAfter      = time.Second
	maxReasonRunes = 1000
	namesPerLine   = 10 // so that no line is cut before its cure
)

func isCode(s world.Suite) bool { return s.Info().Kind == code.Kind }

// sandboxOf names what isolates a run whose submissions alone would have this sandbox.
func sandboxOf(submissions string, suites []world.Suite) string {
	if submissions == plan.InProcess && slices.ContainsFunc(suites, isCode) {
		return sandbox.Namespaces // the one that has workspaces
	}
	return submissions
}

// equip tells a set how to run its code tasks.
func (f *playFlags) equip(set *suite.Set) {
	shop := set.Workshop()
	if shop.Sandbox = f.setting.Sandbox; f.set.Changed("jobs") {
		shop.Workspaces = f.jobs
	}
}

// warnOfAnswers names each submission that carries a code task, whose tests and
// solution it could then read.
func (a *app) warnOfAnswers(submissions []*submission.Submission, suites []world.Suite) {
	if !slices.ContainsFunc(suites, isCode) {
		return
	}
	for _, s := range submissions {
		files := s.Files
		if isSkill(s) {
			files = s.Readable()
		}
		for _, file := range slices.Sorted(maps.Keys(files)) {
			if name := path.Base(file); name == "task.toml" || name == "workspace.yaml" {
				a.note("warning: %s can read a code task's answer, as %s is in its folder; move the tasks out of it", s.Name, file)
				break
			}
		}
	}
}

// readyPlan checks and prepares a plan's tasks, and names those that cannot run here.
func (a *app) readyPlan(ctx context.Context, p *plan.Plan, set *suite.Set, skip bool) error {
	err := a.ready(skip, "cure that, or pass --"+skipFlag+" to run the rest", func(r *eval.Readier) error { return r.Plan(ctx, p, set.Find) })
	if err == nil {
		a.noteTasks("warning: left out", p.LeftOut())
	}
	return err
}

// readySuites is readyPlan for commands that draw on all of a suite's tasks.
func (a *app) readySuites(ctx context.Context, suites []world.Suite) error {
	return a.ready(false, "cure that, or name a folder without them", func(r *eval.Readier) error { return r.Suites(ctx, suites) })
}

func (a *app) ready(skip bool, cure string, do func(*eval.Readier) error) error {
	var mu sync.Mutex
	var latest string
	var slow bool
	say := func(line string, isSlow bool) {
		mu.Lock()
		defer mu.Unlock()
		if line != "" {
			latest = line
		}
		if slow = slow || isSlow; slow && latest != "" {
			a.note("%s", latest)
			latest = ""
		}
	}
	timer := time.AfterFunc(slowAfter, func() { say("", true) })
	err := do(&eval.Readier{Skip: skip, Progress: func(name string, n, of int) {
		say(fmt.Sprintf("Preparing task %d of %d, %s", n, of, textfile.OneLine(name, maxReasonRunes)), false)
	}})
	timer.Stop()
	mu.Lock()
	latest = ""
	mu.Unlock()

	unready, ok := errors.AsType[*eval.UnreadyError](err)
	if !ok {
		return err
	}
	a.noteTasks("cannot run", unready.Tasks)
	if !unready.Rest {
		cure = "cure that, or name another suite"
	}
	return fmt.Errorf("%s cannot run here, so nothing was run; %s", counted(len(unready.Tasks), "task"), cure)
}

// noteTasks groups tasks by their reason.
func (a *app) noteTasks(what string, tasks []plan.LeftOut) {
	var reasons []string
	names := map[string][]string{}
	for _, t := range tasks {
		if !slices.Contains(reasons, t.Reason) {
			reasons = append(reasons, t.Reason)
		}
		names[t.Reason] = append(names[t.Reason], textfile.OneLine(t.Name, maxReasonRunes))
	}
	for _, reason := range reasons {
		for some := range slices.Chunk(names[reason], namesPerLine) {
			a.note("%s %s: %s", what, strings.Join(some, ", "), textfile.OneLine(reason, maxReasonRunes))
		}
	}
}
