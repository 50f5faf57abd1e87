package validator_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"skillforest/internal/subnet/audit"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/round"
)

func TestPeersCannotDictateAClose(t *testing.T) {
	p := newPanel(t, "one", nil)
	p.submit(ann, "one", "60")
	p.all[1].serve(http.NotFound)
	p.all = []*operator{p.all[0], p.all[2]}
	p.close()
	p.ticks(2)
	p.passDeadline()
	p.ticks(1)
	honest, err := audit.Server{Client: p.client, Address: p.config.Address, Slug: "one"}.Close(t.Context(), 1)
	p.must(err)

	// first starts afresh on a pruned node, and only dan, who has less stake, answers.
	third := p.all[1]
	takes := func(change func(*round.Close)) bool {
		c := honest
		c.Members = []round.Member{honest.Members[0], honest.Members[1]}
		change(&c)
		third.serve(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/closes/1") {
				_ = json.NewEncoder(w).Encode(c)
				return
			}
			third.Handler().ServeHTTP(w, r)
		})
		p.stop()
		p.config.Data = t.TempDir()
		p.node.oldest.Store(p.board().Block.Number)
		p.start().tick()
		_, err := audit.Server{Client: p.client, Address: p.config.Address, Slug: "one"}.Close(t.Context(), 1)
		return err == nil
	}
	for name, change := range map[string]func(*round.Close){
		"itself as sole member": func(c *round.Close) { c.Members = c.Members[1:] },
		"other terms":           func(c *round.Close) { c.Terms.Pay.Rule = "another" },
		"another deadline":      func(c *round.Close) { c.Deadline++ },
		"another block hash":    func(c *round.Close) { c.Block.Hash[0]++ },
	} {
		if takes(change) {
			t.Errorf("a close with %s is taken", name)
		}
	}
	if !takes(func(*round.Close) {}) {
		t.Error("a close that its own stake and round bear out is not taken")
	}
}

// byHand gives first's round as dan's, with a change.
func (p *panel) byHand(third *operator, number uint64, change func(*round.Round)) []byte {
	return p.resign(p.roundOf(first, number), func(r *round.Round) {
		r.Validator, r.Secret = key(dan).ID(), third.secret(number)
		change(r)
	})
}

func TestARoundThatRunsNothingIsChargedAsSkipped(t *testing.T) {
	p := newPanel(t, "one", nil)
	p.submit(ann, "one", "60")
	third := p.all[2]
	p.all = p.all[:2]
	previous := ""
	for number := range uint64(2) {
		p.close()
		p.ticks(1)
		idle := p.byHand(third, number+1, func(r *round.Round) {
			r.Previous, r.Entries, r.Seats, r.Measured = previous, nil, r.Seats[:1], challenge.Measured{}
		})
		_, document, err := round.Open(idle)
		p.must(err)
		previous = document.Digest()
		p.dispute([]byte{ann, bob}[number], idle, "", "")
		p.ticks(2)
		p.want(number+1, dan, []audit.Fate{audit.Counted, audit.Idle}[number], "")
		if number == 0 { // ann may have kept her new package from it
			p.wantCredibility(dan, 100)
		}
	}
	p.wantCredibility(dan, 90)
}
