package subnettest_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/model/modeltest/player"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/starter"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite/script"
	"skillforest/internal/arena/world"
	"skillforest/internal/need"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/bounty"
	"skillforest/internal/subnet/challenge/bounty/desk"
	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/challenge/codetask"
	"skillforest/internal/subnet/miner"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/subnettest"
	"skillforest/internal/subnet/validator"
)

func TestMain(m *testing.M) {
	sandbox.Init()
	script.Init()
	os.Setenv("PATH", "/usr/bin:"+os.Getenv("PATH")) // a version manager's Python is slow to find
	os.Exit(m.Run())
}

// percents leave 7 to nobody.
var percents = map[string]int{"skills": 5, "robustness": 10, "agent": 15, "swe": 20, "data": 12, "prism": 13, "bounty": 18}

func tinyRules(r *rules.Rules) {
	r.Model = "scripted"
	for slug, percent := range percents {
		r.Challenges[slug] = subnettest.Terms(slug, percent)
	}
	for _, slug := range []string{"skills", "robustness", "agent"} {
		c := r.Challenges[slug]
		c.Baselines, c.PublicTasks, c.Attacks.Share = []string{"builtin:idle"}, 0, 0
		c.Pay.Rule, c.Pay.FullTasks, c.Pay.ShortTasks = reward.Proportional, 1, 1
	}
	r.Challenges["agent"].Settings = map[string]any{"rest_rounds": 0}
	r.Challenges["swe"].Baselines = []string{"builtin:idle"}
	r.Challenges["swe"].Settings = map[string]any{"attempts": 2, "full_credit": 1}
	r.Challenges["data"].Settings = map[string]any{"conversations": 2, "sample": 1}
	r.Challenges["prism"].Settings = map[string]any{"streams": 8, "train_bytes": 8192, "held_out_bytes": 2048}
	r.Challenges["prism"].Pay.Rule = reward.Winner
	r.Challenges["prism"].Pay.Margin = 0
}

func starterOf(slug string) map[string][]byte {
	c, _ := catalogue.Find(slug)
	return c.(challenge.Starter).Starter("mine")
}

// equip gives the address of a model, and skips the test on a machine that cannot run every challenge.
func equip(t *testing.T) string {
	for _, tool := range []string{"python3", "git", "awk"} {
		if _, err := exec.LookPath(tool); err != nil {
			need.Skip(t, err.Error())
		}
	}
	if _, err := codetask.OpenBench(t.Context(), challenge.Machine{}); err != nil {
		need.Skip(t, err.Error())
	}
	return modeltest.New(t, func(r modeltest.Request) modeltest.Response {
		if len(r.Tools) == 0 {
			return modeltest.Say("That is the next thing to do.")
		}
		return player.Respond(r)
	}).URL
}

// playSeven enters every challenge, over two rounds.
func playSeven(s *subnettest.Subnet) map[string]miner.Receipt {
	t := s.T
	receipts := map[string]miner.Receipt{}
	enter := func(name, slug string, files map[string][]byte) {
		t.Helper()
		dir := t.TempDir()
		_, err := starter.Write(dir, files, 0o644)
		s.Must(err)
		c, _ := catalogue.Find(slug)
		entry, err := challenge.Load(c, dir)
		s.Must(err)
		receipts[slug], err = s.Submit(name, slug, entry)
		s.Must(err)
	}
	openDesk := func() *desk.Desk {
		d, err := desk.OnChain(t.Context(), s.Miner())
		s.Must(err)
		return d
	}

	owner := subnettest.Key(subnettest.Owner)
	_, _, err := openDesk().Publish(t.Context(), owner, bounty.Brief{ID: "essay", Title: "Write about it", Deadline: subnettest.RoundBlocks}, time.Now())
	s.Must(err)
	enter("ann", "bounty", starterOf("bounty"))
	enter("bob", "swe", starterOf("swe"))
	s.Round()

	// The agent knows the answer to the task that swe has just accepted.
	_, _, err = openDesk().Award(t.Context(), owner, receipts["bounty"].ID.String(), score.One/2, 24*time.Hour, "")
	s.Must(err)
	mend := world.JSON("cat >ports.sh <<'END'\n" + string(starterOf("swe")["solution/files/ports.sh"]) + "END\n")
	enter("cy", "agent", map[string][]byte{"agent.py": fmt.Appendf(nil, "class Agent:\n    async def run(self, instruction, environment, context):\n        await environment.exec(%s)\n", mend)})
	enter("ann", "skills", starter.Files("skill", "mine"))
	enter("dee", "prism", starterOf("prism"))
	enter("eve", "data", starterOf("data"))
	careful, err := submission.Load("builtin:careful")
	s.Must(err)
	_, err = s.Submit("fay", "robustness", careful)
	s.Must(err)
	s.Round()
	return receipts
}

func TestOneValidatorRunsEveryChallenge(t *testing.T) {
	if !slices.Equal(slices.Sorted(maps.Keys(percents)), catalogue.Slugs()) {
		t.Fatalf("the catalogue has %v", catalogue.Slugs())
	}
	model := equip(t)
	s := subnettest.New(t, subnettest.Options{Rules: tinyRules, Config: func(c *validator.Config) { c.Model.URL = model }})
	receipts := playSeven(s)

	data := s.Status(receipts["data"]).Weight.Float()
	if data < 0.01 || data > 0.5 {
		t.Errorf("data pays %v in its first round: %+v", data, s.Status(receipts["data"]))
	}
	want := map[string]float64{
		"ann": 0.05 + 0.18/2,
		"bob": 0.20 * 0.05 * 0.9, // a task that nobody solved, a round later
		"cy":  0.15, "dee": 0.13, "eve": 0.12 * data, "fay": 0.10,
	}
	burn := 1.0
	for _, share := range want {
		burn -= share
	}
	want[subnettest.Owner] = burn
	if got := s.Weights(s.Validators[0]); !maps.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-4 }) {
		t.Errorf("the weights are\n%v, want\n%v", got, want)
	}

	// What a miner sees of it.
	status, err := s.Miner().Status(t.Context(), subnettest.Key("ann").ID())
	if s.Must(err); len(status.Entries) != 2 || !strings.Contains(status.Text(), "Paid. Awarded") {
		t.Errorf("ann is told:\n%s", status.Text())
	}
	view, err := s.Miner().Look(t.Context())
	s.Must(err)
	if leader, err := s.Miner().Leader(t.Context(), view, "prism"); err != nil || leader.Digest != receipts["prism"].Package.Digest {
		t.Errorf("prism's leader is %+v (%v)", leader, err)
	}
	if _, err := s.Miner().Leader(t.Context(), view, "data"); !errors.Is(err, miner.ErrPrivate) {
		t.Errorf("for data's leader, got %v", err)
	}
}
