package miner

import (
	"strings"
	"testing"
	"time"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
)

func TestStatusInWords(t *testing.T) {
	rate := func(millionths reward.Rate) *reward.Rate { return &millionths }
	for want, standing := range map[string]reward.Standing{
		"a gap of +0.300 over the private ones; it may lean":             {Stage: reward.OnTrial, Score: rate(600_000), EMA: rate(600_000)},
		"if this lead holds, it is promoted in 7200 blocks (about 24 ho": {Stage: reward.OnTrial, RoundsToVerdict: 1, RoundsLeft: 9},
		"not measured yet; it needs +0.030 to be paid":                   {Stage: reward.Ranked, LeadNeeded: rate(30_000)},
		"+0.200; it is paid for as long as it has any lead":              {Stage: reward.Ranked, Lead: rate(200_000), LeadNeeded: rate(0)},
		"REFUSED as a copy: the earlier entry 01234567 has":              {Stage: reward.Closed, Closed: reward.Copied, Rival: "0123456789"},
		"Closed: its trial ended before it proved a lead.":               {Stage: reward.Closed, Closed: reward.Expired},
		"Setback       4, and one less":                                  {Stage: reward.OnTrial, Setback: 4},
		"not on the chain yet":                                           {Stage: reward.Holding, Weight: 500_000},
		"Paid. Its 3 tasks are accepted.":                                {Stage: reward.InBook, Weight: 1, Note: "its 3 tasks are accepted"},
		"Not paid. It is a copy.\n":                                      {Stage: reward.InBook, Note: "It is a copy."},
		"Admitted, and not judged yet":                                   {Stage: reward.InBook},
		"its results are not in yet":                                     {},
	} {
		seen := Sighting{Status: &round.Status{Package: &challenge.Package{}, Seniority: 5, PublicScore: rate(900_000), Standing: standing}, VerdictBlock: 7300}
		s := Status{Block: 100, BlockTime: 12 * time.Second, Neuron: &chain.Neuron{}, Entries: []Entry{{Sightings: []Sighting{seen, seen}}}}
		if got := s.Text(); !strings.Contains(got, want) || !strings.Contains(got, "all 2 that answered agree") {
			t.Errorf("it does not say %q:\n%s", want, got)
		}
	}
}

func TestANoteStaysText(t *testing.T) {
	var hotkey account.ID
	kept := cleaned([]round.Status{{ID: strings.Repeat("0", 64), Hotkey: hotkey.String(), Standing: reward.Standing{Note: "a\x1b[2J\nb"}}}, hotkey)
	if len(kept) != 1 || kept[0].Note != "a[2J b" {
		t.Errorf("got %+v", kept)
	}
}
