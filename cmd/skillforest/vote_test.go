package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"skillforest/internal/subnet/vote"
)

func TestMinersVoteOnProposedRules(t *testing.T) {
	t.Parallel()
	b := newTestbed(t).publish()
	const miner, judge = " --wallet-name miner", " --wallet-name judge"
	b.run("rules vote rules.signed.json yes"+miner).exits(t, 2).says(t, "voting on the rules ended")
	write(t, quickRules+"[challenges.bounty]\n", b.dir, "rules.toml")
	b.run("rules sign --in 5000 --out next.json --wallet-name owner").exits(t, 0)
	b.run("rules vote next.json maybe"+miner).exits(t, 2).says(t, "give yes, no or withdraw")
	b.run("rules vote next.json yes --netuid 2"+miner).exits(t, 2).says(t, "for subnet 1")
	b.run("rules vote next.json yes --wallet-name outsider").exits(t, 2).says(t, "not registered")

	entry := b.agent("careful", "1.0.0")
	b.run(submitMine).exits(t, 0)
	b.run("rules vote next.json no"+miner).exits(t, 2).says(t, "later in the order", "--lose-place")
	b.run("rules vote next.json no --lose-place"+miner).exits(t, 0).says(t, "is no")
	b.run("rules vote next.json yes --lose-place"+miner).exits(t, 0).says(t, "is yes")
	voted := b.posted("miner")
	b.run("rules vote next.json yes"+miner).exits(t, 0).says(t, "is yes")
	if now := b.posted("miner"); now.Block != voted.Block || len(now.Votes) != 1 || now.Entries[0].ID != entry {
		t.Fatalf("after a repeat the miner says %+v", now)
	}

	b.run("rules show next.json --votes").exits(t, 0).says(t, "1 of 3")

	// Others find the proposal by its digest, without the file.
	digest := "sha256:" + voted.Votes[0].Rules.String()
	b.run("rules show").exits(t, 0).says(t, "Proposed and not announced", digest, "1 of 3")
	b.run("rules vote "+digest+" no"+judge).exits(t, 0).says(t, "100.0%")
	b.run("rules publish next.json --wallet-name owner").exits(t, 0)
	b.run("bounty list").exits(t, 2).says(t, "only under the rules to come")
	b.tick()
	var served vote.Tally
	var shown struct {
		ToCome   []struct{ Votes vote.Tally } `json:"to_come"`
		Proposed []any
	}
	answer := httptest.NewRecorder()
	b.validator.Handler().ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/v1/rules/"+digest+"/votes", nil))
	b.must(json.NewDecoder(answer.Body).Decode(&served))
	b.must(json.NewDecoder(strings.NewReader(b.run("rules show --json").exits(t, 0).stdout)).Decode(&shown))
	if len(shown.ToCome) != 1 || len(shown.Proposed) != 0 || served.Yes.Hotkeys != 1 || served.No.Hotkeys != 1 || served.Yes != shown.ToCome[0].Votes.Yes || served.No.Stake == 0 {
		t.Errorf("the validator counts %+v, and rules show %+v", served, shown)
	}
	b.run("rules vote next.json withdraw"+judge).exits(t, 0).says(t, "You have no vote", "0 of 3")
}
