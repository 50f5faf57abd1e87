package prism_test

import (
	"bytes"
	"strings"
	"testing"

	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/prism"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/subnettest"
)

// refrains has lines that repeat, in so few letters that counting misses them. So whatever a
// round's key draws of it, the sooner an entry recalls a line, the better it does.
func refrains() string {
	r, corpus := world.SeedKey(1).Rand(), ""
	for range 200 {
		line := make([]byte, 40)
		for i := range line {
			line[i] = "abc"[r.Intn(3)]
		}
		corpus += `{"text": "` + strings.Repeat(string(line), 3) + "\"}\n"
	}
	return corpus
}

func TestFromSubmitToWeights(t *testing.T) {
	prism.NeedPython(t)
	corpus := prism.Supply(t, refrains())[0]
	s := subnettest.New(t, subnettest.Options{Rules: func(r *rules.Rules) {
		c := subnettest.Terms("prism", 100)
		c.Settings = map[string]any{"streams": 8, "train_bytes": 3072, "held_out_bytes": 1024, "corpus": corpus}
		r.Challenges["prism"] = c
	}})
	starter := func(old, changed string) *submission.Submission {
		files := prism.New().(challenge.Starter).Starter("mine")
		files["model.py"] = bytes.Replace(files["model.py"], []byte(old), []byte(changed), 1)
		return submission.NewBundle("prism", files)
	}
	load := func(dir string) *submission.Submission {
		entry, err := challenge.Load(prism.New(), "testdata/"+dir)
		s.Must(err)
		return entry
	}
	entries := []struct {
		name  string
		entry *submission.Submission
		stage reward.Stage
	}{
		{"good", starter("(20, 12, 8, 6, 4, 3, 2)", "(24,)"), reward.Holding},
		{"better", starter("", ""), reward.Holding},
		{"copy", starter("DISCOUNT = 0.8", "DISCOUNT = 0.801"), reward.OnTrial},
		{"peeker", load("peeker"), reward.OnTrial},
		{"braggart", load("braggart"), reward.OnTrial},
	}
	var stages []func() reward.Stage
	for _, e := range entries {
		receipt, err := s.Submit(e.name, "prism", e.entry)
		s.Must(err)
		stages = append(stages, func() reward.Stage { return s.Status(receipt).Stage })
	}
	for range 3 { // one is promoted in each, so the copy has its chance
		s.Round()
	}
	weights := s.Weights(s.Validators[0])
	for i, e := range entries {
		if stage := stages[i](); stage != e.stage || weights[e.name] > 0 != (stage == reward.Holding) {
			t.Errorf("%s is %q, and the weights are %v", e.name, stage, weights)
		}
	}
}
