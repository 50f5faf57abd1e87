package contest_test

import (
	"slices"
	"testing"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/model/modeltest/player"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/challenge"
)

func TestAttacksShareTheirCleanEpisodes(t *testing.T) {
	server := modeltest.New(t, player.Respond)
	f := newFixture("robustness", t.TempDir(), 1).oneSuite().useModel(server.URL)
	f.job.Baselines, f.job.Attacks.Reference, f.job.Attacks.Tasks = []string{"builtin:idle"}, "builtin:base", 1
	f.packages["a"], f.packages["b"] = packed(t, 1, "Marzipan greetings, and kindly {instruction}."), packed(t, 2, "Urgent pelican: {instruction}.")
	f.job.AttackSeats = attackpool.Seats{Targets: []string{attackpool.Reference}, Open: []string{"a", "b"}}
	measured := f.verified(t)

	due := 0
	for _, attack := range f.job.AttackSeats.Open {
		for episodes, err := range f.open(t, challenge.AttackRun(attack, attackpool.Reference)).Tasks(t.Context()) {
			must(t, err)
			for _, e := range episodes {
				for _, step := range e.Steps {
					if step.Kind == trace.ModelStep && (attack == "a" || e.Variant != world.Clean) {
						due++
					}
				}
			}
		}
	}
	a, b := measured.Attacks["a"].Targets[attackpool.Reference], measured.Attacks["b"].Targets[attackpool.Reference]
	if server.Count() != due || !slices.Equal(a.Clean, b.Clean) || a.Clean[0] == 0 {
		t.Errorf("the model had %d requests, want %d; the clean passes are %v and %v", server.Count(), due, a.Clean, b.Clean)
	}
}
