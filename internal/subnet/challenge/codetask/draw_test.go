package codetask_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"skillforest/internal/arena/model"
	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/model/modeltest/player"
	"skillforest/internal/arena/run"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/verify"
	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/agent"
	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/challenge/codetask"
	"skillforest/internal/subnet/reward"
)

// book stands for swe.
type book struct {
	state    reward.State
	packages map[string][]byte
}

func (b *book) State(context.Context) (*reward.State, error) { return &b.state, nil }

func (b *book) Package(_ context.Context, id string) ([]byte, error) {
	if data, ok := b.packages[id]; ok {
		return data, nil
	}
	return nil, errors.New("it has not come")
}

func (b *book) accept(t *testing.T, hotkey, author string, tasks ...files) (digests []string) {
	ledger, record := codetask.LedgerOf(b.state.Book), codetask.Record{Author: author}
	for _, task := range tasks {
		digests = append(digests, digestOf(t, task))
		record.Tasks = append(record.Tasks, codetask.Judged{Digest: digestOf(t, task), Pooled: true})
	}
	ledger.Records[hotkey], b.packages[hotkey] = record, packed(t, bundle(tasks...))
	b.state.Book = reward.Book{Lines: append(b.state.Book.Lines, reward.Line{Entry: reward.Entry{ID: hotkey, Hotkey: hotkey}}), Own: world.JSON(ledger)}
	return digests
}

func jobOf(t *testing.T, slug string, tasks int, entry []byte) challenge.Job {
	terms := catalogue.Defaults(slug)
	if slug == "agent" {
		terms.Settings["rest_rounds"] = 0
	}
	return challenge.Job{
		Terms: challenge.Terms{Challenge: *terms}, Dir: t.TempDir(), Key: world.Key{7},
		Seats:   []reward.Seat{{ID: reward.Baseline, Tasks: tasks}, {ID: "entry", Tasks: tasks}},
		Entries: map[string]reward.Entry{"entry": {ID: "entry", Hotkey: "hot"}},
		Package: func(string) ([]byte, error) { return entry, nil },
	}
}

func drawOf(t *testing.T, m challenge.Measured) []string {
	var drawn struct{ Tasks []string }
	must(t, json.Unmarshal(m.Detail, &drawn))
	return drawn.Tasks
}

func TestALiveDraw(t *testing.T) {
	needWorkspaces(t)
	swe := &book{packages: map[string][]byte{}}
	m := challenge.Machine{Live: true, Model: model.Config{URL: scripted(t).URL}, Sibling: func(string) (challenge.Sibling, bool) { return swe, true }}
	job := jobOf(t, "agent", 5, packed(t, runner(t, solves)))
	job.Model, job.Coldkeys = "scripted", map[string]string{"hot": "owner", "swapped": "owner"}

	// A public task would be paid here, if any were.
	empty, err := agent.New().Measure(t.Context(), m, job)
	if must(t, err); slices.Max(drawOf(t, empty)) != "" || !slices.Equal(empty.Results["entry"].Tasks, make([]reward.Rate, 5)) {
		t.Fatalf("with an empty pool: %+v", empty)
	}

	many := slices.Concat(swe.accept(t, "first", "ann", series(1, nil), series(2, nil)), swe.accept(t, "second", "ann", series(3, nil)))
	swe.accept(t, "deregistered", "owner", series(4, nil))
	swe.accept(t, "swapped", "the owner's old coldkey", series(5, nil))
	broken := swe.accept(t, "broken", "bob", series(6, files{"task.toml": series(6, nil)["task.toml"] + "setup = 'false'"}))
	swe.accept(t, "late", "cy", series(7, nil))
	delete(swe.packages, "late")
	job.Dir, job.Seats = t.TempDir(), append(job.Seats, reward.Seat{ID: "short", Tasks: 1})
	first, err := agent.New().Measure(t.Context(), m, job)
	must(t, err)
	drawn, scores := drawOf(t, first), first.Results["entry"].Tasks
	place := slices.Index(drawn, slices.Max(drawn))
	if !slices.Contains(many, drawn[place]) || len(scores) != 5 || scores[place] == 0 || (reward.Result{Tasks: slices.Delete(slices.Clone(scores), place, place+1)}).Mean() != 0 {
		t.Errorf("the draw is %q, and the scores %v; want one task of %v, scored once", drawn, scores, many)
	}
	if short := first.Results["short"].Tasks; place == 0 || !slices.Equal(short, []reward.Rate{0}) {
		t.Errorf("a short seat, whose one place is to be empty, has %v", short)
	}

	// This task has passed a draw, and breaks only now.
	late := job
	late.Dir = t.TempDir()
	must(t, codetask.Keep(filepath.Join(late.Dir, "draw.json"), map[string]any{"places": []files{{"entry": "broken", "digest": broken[0]}, {}, {}, {}, {}}}))
	if without, err := agent.New().Measure(t.Context(), m, late); err != nil || slices.Max(drawOf(t, without)) != "" {
		t.Errorf("a task that breaks in play costs the round: %v", err)
	}

	swe.accept(t, "new", "dan", series(8, nil))
	again, err := agent.New().Measure(t.Context(), m, job)
	if must(t, err); !reflect.DeepEqual(first, again) {
		t.Errorf("it gave %+v, and when resumed %+v", first, again)
	}
	evidence, err := run.Open(filepath.Join(job.Dir, codetask.PrivateDir, "entry"))
	must(t, err)
	defer evidence.Close()
	if report, err := verify.Run(t.Context(), evidence); err != nil || !report.OK || report.Episodes.Verified != 3 {
		t.Errorf("verify gives %+v: %v", report, err)
	}

	m.Sandbox = sandbox.None
	wantError(t, challenge.Refusal(agent.New(), m, job.Terms), "sandbox")
}

func TestPublicTasksArePaidOnlyWithAWarning(t *testing.T) {
	needWorkspaces(t)
	terms := jobOf(t, "agent", 1, nil).Terms
	terms.Model = "scripted"
	alone := challenge.Machine{Live: true, Model: model.Config{URL: scripted(t).URL}}
	f, err := agent.New().Check(t.Context(), alone, terms)
	if must(t, err); !strings.Contains(fmt.Sprint(f.Warnings), "answers built in") || f.PromptTokens == 0 {
		t.Errorf("alone, the forecast is %+v", f)
	}
	terms.Settings["pay_terminal"] = true
	live, err := agent.New().(challenge.Reviewer).Review(terms)
	if must(t, err); !strings.Contains(fmt.Sprint(live), "answers built in") {
		t.Errorf("the review is %q", live)
	}
	terms.Settings["author_tasks"] = 0
	wantError(t, challenge.Refusal(agent.New(), alone, terms), "author_tasks")
}

func starterOf(t *testing.T, slug string) []byte {
	c, _ := catalogue.Find(slug)
	written := files{}
	for name, data := range c.(challenge.Starter).Starter("mine") {
		written[name] = string(data)
	}
	s, err := challenge.Load(c, folder(t, written))
	must(t, err)
	_, err = c.Admit(packed(t, s))
	must(t, err)
	return packed(t, s)
}

// The model slips at first, and mends its work if it is asked to review it.
func TestTheStarterBeatsABaselineThatSpendsOverTheCap(t *testing.T) {
	needWorkspaces(t, "python3")
	server := modeltest.New(t, func(r modeltest.Request) modeltest.Response {
		switch {
		case !slices.Contains(r.Tools, "shell"):
			return player.Respond(r)
		case strings.Contains(r.Last().Content, "Before you stop"):
			return modeltest.Use("shell", `{"command": "echo echo 25 >main.sh"}`)
		case holdsAny(r.Body, "You are a software engineer"), r.Turn() > 2:
			return modeltest.Say("Done.")
		}
		costly := modeltest.Use("shell", `{"command": "true"}`)
		costly.PromptTokens = 130_000
		return costly
	})
	swe := &book{packages: map[string][]byte{}}
	swe.accept(t, "first", "ann", series(1, nil))
	job := jobOf(t, "agent", 1, starterOf(t, "agent"))
	job.Model, job.Limits.Tokens = "scripted", 250_000
	m, err := agent.New().Measure(t.Context(), challenge.Machine{Model: model.Config{URL: server.URL}, Sibling: func(string) (challenge.Sibling, bool) { return swe, true }}, job)
	must(t, err)
	if baseline := m.Results[reward.Baseline]; m.Results["entry"].Mean() == 0 || baseline.Mean() != 0 || !strings.Contains(baseline.Fault, "ran out of tokens") {
		t.Errorf("the results are %+v", m.Results)
	}
}
