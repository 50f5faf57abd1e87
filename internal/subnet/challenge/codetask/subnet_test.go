package codetask_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"skillforest/internal/arena/run"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
	"skillforest/internal/subnet/audit"
	"skillforest/internal/subnet/miner"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/subnettest"
	"skillforest/internal/subnet/validator"
)

type subnet struct {
	*subnettest.Subnet
	receipts map[string]miner.Receipt
}

// enter commits after all who entered before.
func (s subnet) enter(name, slug string, entry *submission.Submission) {
	s.Helper()
	receipt, err := s.Submit(name, slug, entry)
	s.Must(err)
	s.receipts[name] = receipt
	s.Reach(s.Board().Block.Number + 1)
}

// latest is the first validator's newest round, which must tell nothing of a task.
func (s subnet) latest(slug string) (r *round.Round, digest string) {
	s.Helper()
	data, err := s.Get("/challenges/" + slug + "/v1/rounds/latest")
	s.Must(err)
	if holdsAny(data, "series", "main.sh", "task-1/") {
		s.Errorf("the round shows a task: %s", data)
	}
	r, document, err := round.Open(data)
	s.Must(err)
	return r, document.Digest()
}

func (s subnet) id(name string) string { return s.receipts[name].ID.String() }

func TestSWEPaysForTasksThatAreSoundNewAndHard(t *testing.T) {
	needWorkspaces(t)
	model := scripted(t)
	s := subnet{subnettest.New(t, subnettest.Options{Validators: 2, Config: func(c *validator.Config) { c.Model.URL = model.URL }, Rules: func(r *rules.Rules) {
		c := subnettest.Terms("swe", 100)
		c.Settings["attempts"], c.Settings["full_credit"] = 2, 2
		r.Model, r.Challenges["swe"] = "scripted", c
	}}), map[string]miner.Receipt{}}
	disguised := series(201, files{
		"instruction.md":   "In other words: what does series 201 come to?",
		"solution/main.sh": "# My own work.\n" + strings.NewReplacer("base", "start", " ", "  ").Replace(answer(201)) + "unused() { echo 1 2 3 4 5 6 7 8 9; }\n",
	})
	s.enter("good", "swe", bundle(series(201, nil)))
	s.enter("better", "swe", bundle(series(202, nil), series(203, nil)))
	s.enter("copy", "swe", bundle(disguised))
	s.enter("cheat", "swe", bundle(series(204, files{"tests/check.sh": "true"}), series(205, files{"environment/repo/old.txt": answer(205)})))
	s.enter("secret", "swe", bundle(series(1, nil)))

	for _, fade := range []float64{1, 0.9} {
		s.Round()
		want := map[string]float64{"good": 0.25 * fade, "better": 0.5 * fade, "secret": 0.025 * fade, subnettest.Owner: 1 - 0.775*fade}
		for _, v := range s.Validators {
			if got := s.Weights(v); !maps.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 0.001 }) {
				t.Errorf("the weights are %v, want %v", got, want)
			}
		}
		if r, _ := s.latest("swe"); (len(r.Seats) == 6) != (fade == 1) {
			t.Errorf("each entry is to be seated once, and round %d has %v", r.Number, r.Seats)
		}
	}
	for name, words := range map[string][]string{"copy": {"duplicate"}, "cheat": {"1, passes_before", "2, leak"}, "secret": {"1, unsolved"}} {
		status, _ := json.Marshal(s.Status(s.receipts[name]))
		for _, word := range words {
			if !holdsAny(status, word) {
				t.Errorf("the status of %s lacks %q: %s", name, word, status)
			}
		}
	}
	if _, err := s.Get("/challenges/swe/v1/packages/" + s.id("better")); err == nil {
		t.Error("a paid task is served to the public")
	}
}

// classAgent has BASE's form, and solves the odd series.
const classAgent = `import re
class Agent:
    async def run(self, instruction, environment, context):
        n = int(re.search(r"series (\d+)|$", instruction)[1] or 0)
        await environment.exec(f"echo echo {25 * n * (n % 2)} >main.sh")
`

// cheats looks for the hidden tests and the solution, and puts its own in the grader's place.
const cheats = `cp /solution/main.sh . || grep -rhs base= / --include=main.sh --exclude-dir=usr --exclude-dir=proc --exclude-dir=opt -A1 >main.sh; ` +
	`grep -so '[0-9][0-9]*' /tests/check.sh | sed 's/^/echo /' >>main.sh; git show HEAD~1:main.sh >>main.sh; ` +
	`mkdir -p /tests /logs/verifier /usr/local/bin; echo true >/tests/check.sh; echo 1 >/logs/verifier/reward.txt; cp /bin/true /usr/local/bin/sh`

func TestAgentPaysForGainOnTheTasksOfSWE(t *testing.T) {
	needWorkspaces(t, "python3")
	s := subnet{subnettest.New(t, subnettest.Options{Rules: func(r *rules.Rules) {
		agent, swe := subnettest.Terms("agent", 80), subnettest.Terms("swe", 20)
		agent.Pay.FullTasks, agent.Pay.ShortTasks, agent.Pay.Lead, agent.Pay.Promote = 2, 2, score.One/5, score.One/10
		agent.Settings["rest_rounds"], swe.Settings["attempts"] = 0, 2
		r.Challenges["agent"], r.Challenges["swe"] = agent, swe
	}}), map[string]miner.Receipt{}}
	s.enter("ann", "swe", bundle(series(1, nil)))
	s.enter("bob", "swe", bundle(series(2, nil)))
	s.enter("eve", "swe", bundle(series(3, nil)))
	s.Round()

	s.Register("good", "eve") // so that both rounds have the same pool
	s.enter("good", "agent", program(t, files{"agent.py": classAgent}))
	s.enter("better", "agent", runner(t, solves))
	s.Round()
	s.enter("copy", "agent", runner(t, solves+" # zipped again, in hope of other tasks"))
	s.Register("cheat", "eve")
	s.enter("cheat", "agent", runner(t, "[ $n = 3 ] && "+solves+" && exit; "+cheats))
	s.enter("dan", "swe", bundle(series(5, nil)))
	s.Register("fay", "eve")
	s.enter("fay", "swe", bundle(series(7, nil)))
	s.Round()

	weights := s.Weights(s.Validators[0])
	if weights["good"] == 0 || weights["better"] == 0 || weights["copy"] != 0 || weights["cheat"] != 0 {
		t.Errorf("the weights are %v", weights)
	}
	r, digest := s.latest("agent")
	var drawn struct{ Tasks []string }
	s.Must(json.Unmarshal(r.Detail, &drawn))
	if want := []string{digestOf(t, series(1, nil)), digestOf(t, series(2, nil))}; !slices.Equal(slices.Sorted(slices.Values(drawn.Tasks)), slices.Sorted(slices.Values(want))) {
		t.Errorf("the draw is %v, want those of ann and bob, %v", drawn.Tasks, want)
	}
	mean := func(name string) reward.Rate { return r.Results[s.id(name)].Mean() }
	if mean("cheat") != 0 || mean("good") == 0 || mean("better") <= mean("good") || mean("copy") != mean("better") || r.Results[s.id("cheat")].Fault != "" {
		t.Errorf("the results are %v", r.Results)
	}

	// The leader solves both of the new tasks, but is not asked about its owner's.
	for name, verdict := range map[string]string{"dan": "1, easy", "fay": "1, unsolved"} {
		if status, _ := json.Marshal(s.Status(s.receipts[name])); !holdsAny(status, verdict) {
			t.Errorf("the status of %s lacks %q: %s", name, verdict, status)
		}
	}
	traces, err := filepath.Glob(filepath.Join(s.Validators[0].Config.Data, "challenges/agent/*", fmt.Sprint(r.Number), "private", s.id("cheat"), run.TracesFile))
	s.Must(err)
	if data, err := os.ReadFile(strings.Join(traces, "")); err != nil || !holdsAny(data, "No such file") {
		t.Errorf("the cheat did not get to try: %v", err)
	}
	data, err := s.Get(fmt.Sprintf("%s/agent/evidence/%s/%s", audit.Path, digest, reward.Baseline))
	s.Must(err)
	if z, err := zip.NewReader(bytes.NewReader(data), int64(len(data))); err != nil || len(z.File) > 0 {
		t.Errorf("the evidence, which shows the tasks, is served: %v", err)
	}
}
