package practice

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/rules"
)

// stated scores each package what it says, in millionths, and the baseline 0.1.
type stated struct {
	challenge.Challenge
	outage error
	jobs   []challenge.Job
}

func (c *stated) Measure(_ context.Context, _ challenge.Machine, job challenge.Job) (challenge.Measured, error) {
	c.jobs = append(c.jobs, job)
	m := challenge.Measured{Results: map[string]challenge.Result{}}
	for _, seat := range job.Seats {
		data, _ := job.Package(seat.ID)
		n, _ := strconv.Atoi(string(data))
		if seat.ID == reward.Baseline {
			n = 100_000
		}
		m.Results[seat.ID] = challenge.Result{Result: reward.Result{Tasks: slices.Repeat([]reward.Rate{reward.Rate(n)}, seat.Tasks)}}
	}
	return m, c.outage
}

func (*stated) Explain(_ challenge.Job, _ challenge.Measured, _ string) ([]challenge.Figure, error) {
	return []challenge.Figure{{Key: "said", Value: 7, Label: "It said", Text: "hi\x1b[2J\nthere"}}, nil
}

// keeper seats the first entry alone, and pays it its score.
type keeper struct{ stated }

func (*keeper) Seats(_ challenge.Terms, _ reward.Book, live []reward.Entry) []reward.Seat {
	return []reward.Seat{{ID: live[0].ID, Tasks: 1}}
}

func (*keeper) Settle(_ challenge.Terms, _ reward.Book, r challenge.Pooled) reward.Book {
	scores := map[string]reward.Rate{}
	for validator, report := range r.Reports {
		scores[validator] = report.Results[r.Live[0].ID].Mean()
	}
	return reward.Book{Lines: []reward.Line{{Entry: r.Live[0], Weight: r.Panel.Median(scores), Note: "accepted"}}}
}

func entrant(text string) Entrant {
	return Entrant{Package: challenge.Package{Name: "says-" + text, Digest: "digest of " + text}, Data: []byte(text)}
}

func newRound(t *testing.T, c challenge.Challenge) Round {
	terms := challenge.Terms{Challenge: *rules.DefaultChallenge(), Block: 10}
	return Round{Slug: "stated", Challenge: c, Terms: terms, Seed: 7, Dir: filepath.Join(t.TempDir(), "run"), Own: []Entrant{entrant("500000"), entrant("200000")}}
}

func play(t *testing.T, r Round) *Outcome {
	t.Helper()
	o, err := r.Play(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestALeadIsOverTheLeader(t *testing.T) {
	r := newRound(t, &stated{})
	r.Leader, r.Tasks = new(entrant("300000")), 30
	o := play(t, r)
	for seat, want := range map[*Seat]Lead{o.Leader: {Over: "baseline", Mean: 200_000}, &o.Submissions[0]: {Over: "leader", Mean: 200_000}, &o.Submissions[1]: {Over: "leader", Mean: -100_000}} {
		if l := seat.Lead; l.Over != want.Over || l.Mean != want.Mean || *l.Low >= l.Mean || *l.High <= l.Mean || seat.Tasks != 30 {
			t.Errorf("%s leads by %+v on %d tasks", seat.Name, l, seat.Tasks)
		}
	}
	if text := o.Text(); !strings.Contains(text, "It said  hi[2J there\n") || !strings.Contains(text, "-0.100 (") {
		t.Errorf("it reads:\n%s", text)
	}
	var summary struct {
		Submissions []struct{ Figures map[string]int }
	}
	data, err := os.ReadFile(filepath.Join(r.Dir, "summary.json"))
	if err = errors.Join(err, json.Unmarshal(data, &summary)); err != nil || summary.Submissions[1].Figures["said"] != 7 {
		t.Errorf("the summary is %s (%v)", data, err)
	}
}

func TestAKeeperGivesItsVerdict(t *testing.T) {
	r := newRound(t, &keeper{})
	r.Terms.Pay.Rule = reward.Booked
	o := play(t, r)
	if first := o.Submissions[0]; o.Baseline != nil || first.Lead != nil || *first.Weight != 500_000 || first.Note != "accepted" || o.Submissions[1].Score != nil {
		t.Errorf("it reads:\n%s", o.Text())
	}
	r.Tasks = 1
	if _, err := r.Play(t.Context()); err == nil || !strings.Contains(err.Error(), "leave out --tasks") {
		t.Errorf("with tasks, got %v", err)
	}
}

func TestOnlyTheSameRoundResumes(t *testing.T) {
	c := &stated{outage: errors.New("no model")}
	r := newRound(t, c)
	if _, err := r.Play(t.Context()); !errors.As(err, new(Unfinished)) {
		t.Fatalf("in an outage, got %v", err)
	}
	c.outage, r.Terms.Block = nil, 20
	play(t, r)
	if seed, ok := SeedIn(t.Context(), r.Dir); !ok || seed != 7 || c.jobs[1].Block != 10 || c.jobs[1].Dir != c.jobs[0].Dir || c.jobs[1].Key != c.jobs[0].Key {
		t.Errorf("it resumed from seed %d as %+v", seed, c.jobs[1])
	}
	for want, change := range map[string]func(*Round){
		"the seed 7":        func(r *Round) { r.Seed++ },
		"other packages":    func(r *Round) { r.Own = r.Own[:1] },
		"other terms":       func(r *Round) { r.Terms.Model = "another" },
		"holds other files": func(r *Round) { r.Dir = filepath.Dir(r.Dir) },
		"give 1 to 250":     func(r *Round) { r.Tasks = 251 },
	} {
		other := r
		change(&other)
		if _, err := other.Play(t.Context()); err == nil || !strings.Contains(err.Error(), want) || errors.As(err, new(Unfinished)) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// testdata/practice-1.json stands for a round that a miner left unfinished. Never regenerate it.
func TestAStoredRoundResumes(t *testing.T) {
	stored, err := os.ReadFile("testdata/practice-1.json")
	c := &stated{}
	r := newRound(t, c)
	r.Dir, r.Terms.Block = t.TempDir(), 20
	file := filepath.Join(r.Dir, "practice.json")
	if err = errors.Join(err, os.WriteFile(file, stored, 0o600)); err != nil {
		t.Fatal(err)
	}
	if play(t, r); c.jobs[0].Block != 10 {
		t.Errorf("it resumed as %+v", c.jobs[0])
	}
	if err = os.WriteFile(file, []byte(`{"format": 2, "seed": "seven"}`), 0o600); err == nil {
		_, err = r.Play(t.Context())
	}
	if err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("format 2 gives %v", err)
	}
}
