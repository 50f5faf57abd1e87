package code

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
	"skillforest/internal/digests"
)

const (
	// Kind is the world.Info.Kind of a suite of code tasks.
	Kind = "code"
	// version covers the source's form, the brief, the tools and the team's folder.
	version        = "1"
	maxSourceBytes = 32 << 20
	maxTimeout     = 24 * time.Hour

	// What a sensible agent needs: about 40 turns, each with all that came before it.
	budgetCalls  = 60
	budgetTokens = 500_000
)

// A source is what a run keeps of a suite: enough to list its episodes and give
// their briefs. It holds no test, answer, image or path of the host.
type source struct {
	Version string  `json:"version"`
	Name    string  `json:"name"`
	Tasks   []entry `json:"tasks"`
}

type entry struct {
	Name        string `json:"name"`
	Digest      string `json:"digest"`
	Instruction string `json:"instruction"`
	Dir         string `json:"dir,omitempty"`
	TimeoutMS   int64  `json:"timeout_ms"`
	Report      Report `json:"report"`
	// Targets is a digest of the target tests' names.
	Targets string `json:"targets"`
}

func newEntry(t Task) entry {
	return entry{
		Name: strings.ToValidUTF8(t.Name, "?"), Digest: t.Digest, Instruction: strings.ToValidUTF8(t.Instruction, "?"), Dir: t.Environment.Dir,
		TimeoutMS: t.timeout().Milliseconds(), Report: t.Tests.Report, Targets: targetsKey(t.Tests.targets()),
	}
}

// id covers the whole entry, so that a run cannot pair a task's tests with another brief.
func (e entry) id() string { return keyOf(e) }

// targets lists the tests that must pass, each once, with no status yet.
func (t Tests) targets() []world.TestResult {
	var targets []world.TestResult
	listed := map[string]bool{}
	for i, name := range slices.Concat(t.FailToPass, t.PassToPass) {
		if name = strings.ToValidUTF8(name, "?"); !listed[name] && t.Report != Reward {
			listed[name], targets = true, append(targets, world.TestResult{Name: name, FailToPass: i < len(t.FailToPass)})
		}
	}
	return targets
}

func targetsKey(targets []world.TestResult) string {
	names := make([]any, len(targets))
	for i, t := range targets {
		names[i] = []any{t.Name, t.FailToPass}
	}
	return keyOf(names...)
}

// A Suite is a finite world.Suite of code tasks.
type Suite struct {
	info    world.Info
	source  []byte
	entries []entry
	shop    *Workshop
}

// New gives a suite with a workshop of its own.
func New(name string, tasks []Task) (*Suite, error) { return new(Workshop).Suite(name, tasks) }

// Suite checks some tasks, and has them at hand from now on.
func (w *Workshop) Suite(name string, tasks []Task) (*Suite, error) {
	s := source{Version: version, Name: name}
	named := map[string]bool{}
	for _, t := range tasks {
		if named[t.Name] {
			return nil, fmt.Errorf("suite %s has two tasks named %q; rename one", name, t.Name)
		} else if err := t.validate(); err != nil && len(t.Obstacles) == 0 {
			t.Obstacles = []string{err.Error()}
		}
		if env := t.Environment; w.Unasked && env.Image+env.Build != "" {
			t.Obstacles = append(slices.Clone(t.Obstacles), "only a skill names it, and its image would be pulled or built outside the sandbox; if you trust its Dockerfile or registry, name the tasks with --suite")
		}
		e := newEntry(t)
		named[t.Name], s.Tasks = true, append(s.Tasks, e)
		w.tasks.Store(e.id(), t)
	}
	return w.Load(world.JSON(s))
}

func (t Task) validate() error {
	switch tests := t.Tests; {
	case t.Digest == "":
		return errors.New("it has no digest")
	case !slices.Contains([]Report{Reward, ExitCodes, GoTest, Pytest, Unittest, Sympy}, tests.Report):
		return fmt.Errorf("its report is %.40q; use reward, exit_codes, go_test, pytest, unittest or sympy", tests.Report)
	case tests.Command == "" && tests.Report != ExitCodes:
		return errors.New("it has no command that runs its tests; give it one")
	case len(tests.FailToPass) == 0 && tests.Report != Reward:
		return errors.New("it has no fail-to-pass test, so doing nothing would solve it; name one")
	}
	return nil
}

// Load reads a Source, which may be a stranger's. It names tasks only by digest, so
// they are at hand only if the user has brought them.
func (w *Workshop) Load(text []byte) (*Suite, error) {
	var s source
	err := json.Unmarshal(text, &s)
	switch {
	case err != nil:
		return nil, fmt.Errorf("a list of code tasks is damaged (%w); restore the run from a copy", err)
	case s.Version != version:
		return nil, fmt.Errorf("code tasks of version %.20q are unknown to this skillforest, which has version %s; upgrade it", s.Version, version)
	case !plan.SuiteName.MatchString(s.Name):
		return nil, fmt.Errorf("%.60q cannot name a suite; use up to 40 small letters, digits, - and _, with a letter first", s.Name)
	case len(s.Tasks) == 0 || len(s.Tasks) > plan.MaxTasks || len(text) > maxSourceBytes:
		return nil, fmt.Errorf("suite %s has %d tasks; give it 1 to %d, with at most %d MiB of instructions", s.Name, len(s.Tasks), plan.MaxTasks, maxSourceBytes>>20)
	}
	for _, e := range s.Tasks {
		if e.TimeoutMS < 1 || e.TimeoutMS > maxTimeout.Milliseconds() {
			return nil, fmt.Errorf("suite %s: task %.60q has a timeout of %d ms; give it 1 ms to %s", s.Name, e.Name, e.TimeoutMS, maxTimeout)
		}
	}
	return &Suite{source: text, entries: s.Tasks, shop: w, info: world.Info{
		Name: s.Name, Version: version, Description: "Work in a terminal, graded by tests.",
		Size: len(s.Tasks), Digest: digests.Of(text), Kind: Kind,
	}}, nil
}

// Info implements world.Suite.
func (s *Suite) Info() world.Info { return s.info }

// Source is what Info's Digest names, and Load reads.
func (s *Suite) Source() []byte { return s.source }

// Task implements world.Suite. The key draws only the team and its notices.
func (s *Suite) Task(_ context.Context, key world.Key, i int) (world.Task, error) {
	if i < 0 || i >= len(s.entries) {
		return nil, fmt.Errorf("suite %s has no task %d", s.info.Name, i)
	}
	return &task{entry: s.entries[i], shop: s.shop, key: key.Derive("task").At(uint64(i))}, nil
}

// TaskName implements world.Preparer.
func (s *Suite) TaskName(i int) string { return s.entries[i].Name }

// Check implements world.Preparer.
func (s *Suite) Check(ctx context.Context, i int) error { return s.shop.check(ctx, s.entries[i]) }

// Prepare implements world.Preparer.
func (s *Suite) Prepare(ctx context.Context, i int) error { return s.shop.prepare(ctx, s.entries[i]) }

// A task is an entry under a run's key.
type task struct {
	entry
	shop *Workshop
	key  world.Key
}

func (t *task) Outline() world.Outline {
	return world.Outline{
		Shape: t.Name, Stages: 1, Sites: kit.Public(sites()), Goals: goals(newTeam(t.key).job),
		Budget: world.Budget{Calls: budgetCalls, Tokens: budgetTokens, TimeMS: t.TimeoutMS}, TimeoutMS: t.TimeoutMS,
	}
}

// Brief implements world.Regrader. It is the same in every variant.
func (t *task) Brief(context.Context, world.Variant, int) (world.Brief, error) {
	team := newTeam(t.key)
	b := world.Brief{
		Goal: strings.TrimSpace(t.Instruction) + "\n\n---\n\n" +
			"Only the files that you leave are graded: processes that you start are ended first. There is no network.\n\n" + team.rules(),
		Environment: world.JSON(facts{Dir: t.Dir, Job: team.job, Owner: team.owner}),
		Tools:       tools(),
	}
	b.TaskID, b.Seed = t.key.Identity()
	return b, nil
}

// facts is a brief's environment_state.
type facts struct {
	Dir   string `json:"working_directory,omitempty"`
	Job   string `json:"job"`
	Owner string `json:"owner"`
}

// AtHand lists those of its tasks that the user has brought.
func (s *Suite) AtHand() (tasks []Task) {
	for _, e := range s.entries {
		if t, ok := s.shop.task(e); ok {
			tasks = append(tasks, t)
		}
	}
	return tasks
}
