package subnettest_test

import (
	"testing"

	"skillforest/internal/arena/submission"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/subnettest"
)

func TestAnEntryReachesTheWeightsOfEveryValidator(t *testing.T) {
	s := subnettest.New(t, subnettest.Options{Validators: 2, Rules: func(r *rules.Rules) {
		c := subnettest.Terms("robustness", 100)
		c.Baselines, c.PublicTasks, c.Attacks.Share = []string{"builtin:idle"}, 0, 0
		c.Pay.Rule, c.Pay.FullTasks, c.Pay.ShortTasks = reward.Proportional, 1, 1
		r.Challenges["robustness"] = c
	}})
	careful, err := submission.Load("builtin:careful")
	s.Must(err)
	receipt, err := s.Submit("ann", "robustness", careful)
	s.Must(err)
	s.Round()
	for _, v := range s.Validators {
		if got := s.Weights(v); got["ann"] != 1 || s.Status(receipt).Stage != reward.Ranked {
			t.Errorf("the weights are %v, and the entry is %q", got, s.Status(receipt).Stage)
		}
	}
}
