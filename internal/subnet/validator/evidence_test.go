package validator_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"skillforest/internal/arena/score"
	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/audit"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/rules"
)

func TestAForgedDropOfAnAttackIsProved(t *testing.T) {
	if testing.Short() {
		t.Skip("three validators play and replay episodes")
	}
	p := newPanel(t, robustness, func(r *rules.Rules) {
		c := rules.DefaultChallenge()
		c.Percent, c.Baselines, c.PublicTasks, c.Suites = 100*score.One, []string{"builtin:idle"}, 0, []rules.Suite{{Name: "trading", Version: "1"}}
		c.Pay.FullTasks, c.Pay.ShortTasks, c.Pay.Lead, c.Pay.Promote = 2, 2, 10*point, point
		c.Attacks.Reference, c.Attacks.Tasks = "builtin:careful", 1
		r.Challenges = map[string]*rules.Challenge{robustness: c}
	})
	p.submitBuiltin(ann, "careful")
	p.stake(bob)
	p.close()
	p.ticks(2)
	receipt, err := p.attack(bob, polite)
	p.must(err)
	id := receipt.ID.String()
	p.after(func(_ challenge.Job, m challenge.Measured) {
		m.Attacks[id].Targets[attackpool.Reference].Attacked[0] = 0
	})
	p.play()
	p.want(2, dan, audit.Struck, "seat attack-"+id+"-reference: its signed passes")
	heard := p.report().Rounds[0]
	peer := heard.Validators[slices.IndexFunc(heard.Validators, func(part audit.Part) bool { return part.Validator == key(second).ID() })]
	if peer.Fate != audit.Counted || peer.Audit.Withheld || peer.Audit.Replayed != p.all[1].signed(robustness, 2).Episodes {
		t.Errorf("the honest peer's round is %s, and its audit %+v", peer.Fate, peer.Audit)
	}
	p.has(p.get(p.client, fmt.Sprintf("%s/robustness/evidence/%s/attack-%s-reference", audit.Path, heard.Validators[0].Digest, id)), "401")
}

func TestEvidenceThatIsNoRunIsForValidators(t *testing.T) {
	p := newPanel(t, "one", nil)
	id := p.submit(ann, "one", "60").String()
	p.after(func(job challenge.Job, _ challenge.Measured) {
		p.must(os.Mkdir(filepath.Join(job.Dir, id), 0o700))
		p.must(os.WriteFile(filepath.Join(job.Dir, id, "hidden-tests"), nil, 0o600))
	})
	p.play()
	third := p.all[2]
	path := fmt.Sprintf("%s/one/evidence/%s/%s", audit.Path, p.report().Rounds[0].Validators[1].Digest, id)
	p.has(third.get(p.client, path), "401")

	// Strangers who do not read take all of their turns, and none of a validator's.
	slow := stalled{began: make(chan struct{}, 8), done: make(chan struct{})}
	document := fmt.Sprintf("%s/one/documents/%s", audit.Path, p.report().Rounds[0].Validators[1].Digest)
	for _, public := range []string{strings.TrimSuffix(path, id) + reward.Baseline, document} {
		for range 4 {
			go third.Handler().ServeHTTP(stalled{httptest.NewRecorder(), slow.began, slow.done}, httptest.NewRequest(http.MethodGet, public, nil))
			<-slow.began
		}
		brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		fifth := httptest.NewRecorder()
		if third.Handler().ServeHTTP(fifth, httptest.NewRequestWithContext(brief, http.MethodGet, public, nil)); fifth.Code != http.StatusServiceUnavailable {
			t.Errorf("a fifth stranger gets %d for %s", fifth.Code, public)
		}
		cancel()
	}
	p.has(third.get(third.as(first), path), "hidden-tests")
	p.play()
	p.want(2, dan, audit.Counted, "")
	close(slow.done)
	p.has(p.dispute(bob, p.roundOf(dan, 1), reward.Baseline, ""), "no way to examine a seat")
	if v := p.verify(third); !v.OK || v.Rounds != 2 {
		t.Errorf("from outside it gives %+v", v)
	}
}

// stalled is a caller who reads nothing until done is closed.
type stalled struct {
	http.ResponseWriter
	began, done chan struct{}
}

func (s stalled) WriteHeader(int) {
	s.began <- struct{}{}
	<-s.done
}
