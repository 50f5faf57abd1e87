package agent

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"skillforest/internal/arena/score"
	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/rules"
)

func defaultTerms() challenge.Terms {
	t := challenge.Terms{Challenge: *rules.DefaultChallenge()}
	agents{}.Defaults(&t.Challenge)
	return t
}

// The entry solves the tasks of some authors, and the baseline none.
func TestWhatALeadMustRestOn(t *testing.T) {
	for name, c := range map[string]struct {
		authors, each, known int
		paid                 bool
	}{
		"two coldkeys that plant many tasks": {50, 40, 2, false},
		"the same, with no other author":     {2, 40, 2, false},
		"luck on six tasks of a small pool":  {50, 1, 6, false},
		"a tenth of a large pool":            {50, 40, 5, true},
	} {
		for _, fullSeats := range []int{6, 1} { // with one, the entry has a short seat
			p, pay := pool{byAuthor: map[string][]pick{}}, defaultTerms().Pay
			for i := range c.authors * c.each {
				author := fmt.Sprint(i % c.authors)
				p.byAuthor[author] = append(p.byAuthor[author], pick{fmt.Sprint(i%c.authors < c.known), fmt.Sprint(i)})
			}
			pay.FullSeats = fullSeats
			state, paid := new(reward.State), false
			for round := range uint64(pay.TrialRounds) {
				state.Admit(pay, []reward.Entry{{ID: "entry", Hotkey: "hot", Digest: "digest"}}, nil)
				key, scores := world.SeedKey(int64(round)), make([]reward.Rate, pay.FullTasks)
				for i, of := range spread(key, p.deal(key, defaults, round), pay.FullTasks) {
					if of.Entry == "true" {
						scores[i] = score.One
					}
				}
				state.Settle(pay, []reward.Report{{Validator: "v", Stake: 1, Results: map[string]reward.Result{
					reward.Baseline: {Tasks: make([]reward.Rate, pay.FullTasks)}, "entry": {Tasks: scores},
				}}}, 1)
				paid = paid || state.Weights["entry"] > 0
			}
			if paid != c.paid {
				t.Errorf("%s, with %d full seats: paid is %v", name, fullSeats, paid)
			}
		}
	}
}

func TestTermsThatPayOnePlanterAreReviewed(t *testing.T) {
	for authorTasks, warned := range map[int]bool{defaults.AuthorTasks: false, 3: true} {
		terms := defaultTerms()
		terms.Settings["author_tasks"] = authorTasks
		live, err := agents{}.Review(terms)
		if err != nil || slices.ContainsFunc(live, func(w string) bool { return strings.Contains(w, "one coldkey") }) != warned {
			t.Errorf("with %d tasks an author, the review is %q: %v", authorTasks, live, err)
		}
	}
}
