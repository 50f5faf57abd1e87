package report

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/agent/reference"
	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/episode"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/run"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/suite/trading"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
	"skillforest/internal/digests"
)

// An entrant is a submission. With no agent, its name is a reference agent's.
type entrant struct {
	name, kind, digest string
	agent              agent.Agent
}

func builtins(names ...string) (all []entrant) {
	for _, name := range names {
		all = append(all, entrant{name: name})
	}
	return all
}

type agentFunc func(agent.Session) (agent.Answer, error)

func (f agentFunc) Act(_ context.Context, _ world.Brief, s agent.Session) (agent.Answer, error) {
	return f(s)
}

// A setup describes a run on the trading suite, against idle.
type setup struct {
	entrants []entrant
	tasks    int
	folder   string
	plan     func(*plan.Plan)
	// edit may change a trace before it is stored, or return false to drop it.
	edit func(plan.Spec, *trace.Trace) bool
}

type fixture struct {
	t *testing.T
	*run.Run
	summary Findings
}

func (s setup) run(t *testing.T) fixture {
	t.Helper()
	p := &plan.Plan{
		Format: plan.Format, ScoringVersion: score.Version, Seed: new(int64(7)), Key: world.SeedKey(7), Metric: score.MinerScore,
		Sandbox: plan.InProcess, Constants: score.Defaults(), Attacks: attack.Stock(),
		Limits:  plan.Limits{TimeoutMS: 60_000, Calls: 200, ModelCalls: 100, TokenBudgets: 4},
		Batches: []plan.Batch{{Suite: trading.Suite{}.Info(), Tasks: s.tasks, Trials: 2, AttacksPerTask: 1}},
	}
	players := map[string]episode.Player{}
	for i, e := range append(builtins("idle"), s.entrants...) {
		if e.agent == nil {
			e.agent, _ = reference.New(e.name)
		}
		if e.kind == "" {
			e.kind = "agent"
		}
		digest := digests.Of([]byte(e.name + e.digest))
		players[digest] = episode.Player{Agent: e.agent}
		p.Submissions = append(p.Submissions, plan.Submission{Name: e.name, Kind: e.kind, Digest: digest})
		p.Batches[0].Submissions = append(p.Batches[0].Submissions, i)
	}
	if s.plan != nil {
		s.plan(p)
	}
	r, err := run.Begin(filepath.Join(t.TempDir(), s.folder), p, nil)
	check(t, err)
	t.Cleanup(func() { r.Close() })
	execute := episode.Local(r.Suites(), players, nil)
	for task, err := range p.Tasks(t.Context(), r.Suites()) {
		check(t, err)
		for _, spec := range task.Episodes {
			tr := execute(t.Context(), spec)
			if tr.Attempt = 1; s.edit == nil || s.edit(spec, &tr) {
				check(t, r.Append(tr))
			}
		}
	}
	summary, err := Survey(t.Context(), r)
	check(t, err)
	return fixture{t, r, summary}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f fixture) output(write func(io.Writer) error) string {
	f.t.Helper()
	var b strings.Builder
	check(f.t, write(&b))
	return b.String()
}

func (f fixture) text(o Options) string {
	return f.output(func(w io.Writer) error { return Text(f.t.Context(), w, f.Run, f.summary, o) })
}

func (f fixture) html() string {
	return f.output(func(w io.Writer) error { return HTML(f.t.Context(), w, f.Run, f.summary) })
}

func (f fixture) junit() string {
	return f.output(func(w io.Writer) error { return JUnit(f.t.Context(), w, f.Run, f.summary.Summary) })
}

func (f fixture) csv() string {
	return f.output(func(w io.Writer) error { return CSV(f.t.Context(), w, f.Run) })
}

func (f fixture) show(e run.Episode) string {
	return f.output(func(w io.Writer) error { return Episode(w, f.Run, e, Options{}) })
}

func (f fixture) episodes() (all []run.Episode) {
	for episodes, err := range f.Tasks(f.t.Context()) {
		check(f.t, err)
		all = append(all, episodes...)
	}
	return all
}

// first finds a submission's first episode of a variant with an outcome.
func (f fixture) first(submission int, variant world.VariantKind, o outcome) run.Episode {
	f.t.Helper()
	for _, e := range f.episodes() {
		if e.Spec.Submission == submission && e.Variant == variant && outcomeOf(e) == o {
			return e
		}
	}
	f.t.Fatalf("submission %d has no %s episode that is %s", submission, variant, o)
	return run.Episode{}
}

// flat undoes wrapping and quoting, so that a sentence can be looked for.
func flat(text string) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(text, "│", " ")), " ")
}

// inOrder fails unless the text holds each part, after the one before.
func inOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := flat(text)
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, flat(part)); !found {
			t.Fatalf("%q is missing or out of order in:\n%.6000s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(flat(text), part) {
			t.Errorf("%q should not be in:\n%.6000s", part, text)
		}
	}
}

// fits fails on a line that is too wide. Commands are never wrapped.
func fits(t *testing.T, text string) {
	t.Helper()
	for line := range strings.Lines(text) {
		if n := columns(strings.TrimSuffix(line, "\n")); n > maxColumns && !strings.HasPrefix(strings.TrimSpace(line), "skillforest show ") {
			t.Errorf("this line takes %d columns: %s", n, line)
		}
	}
}

func lastLine(text string) string {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	return lines[len(lines)-1]
}

// crowd is n entrants that do nothing, and then careful.
func crowd(n int) (all []entrant) {
	idle, _ := reference.New("idle")
	for i := range n {
		all = append(all, entrant{name: fmt.Sprintf("an-agent-with-a-long-name-and-a-number-at-its-end-%03d", i), agent: idle})
	}
	return append(all, entrant{name: "careful"})
}
