package data_test

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"skillforest/internal/arena/submission"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/data"
	"skillforest/internal/subnet/miner"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/subnettest"
	"skillforest/internal/subnet/validator"
)

func TestOnlyNewAndTrueDataReachesTheWeights(t *testing.T) {
	data.NeedVenue(t)
	s := subnettest.New(t, subnettest.Options{Validators: 2, Rules: func(r *rules.Rules) {
		r.Challenges["data"] = subnettest.Terms("data", 100)
		r.Challenges["data"].Settings = map[string]any{"conversations": 3, "sample": 1}
	}})
	receipts := map[string]miner.Receipt{}
	submit := func(name string, lines ...string) {
		var err error
		receipts[name], err = s.Submit(name, "data", submission.NewBundle(data.Kind, data.Printing(lines...)))
		s.Must(err)
		s.Reach(s.Board().Block.Number + 1)
	}
	faults := func(want map[string]string) {
		t.Helper()
		for name, fault := range want {
			if status, _ := json.Marshal(s.Status(receipts[name])); !strings.Contains(string(status), fault) {
				t.Errorf("%s's status does not say %q: %s", name, fault, status)
			}
		}
	}
	submit("good", data.True(0))
	submit("copy", data.Renamed(data.True(0)))
	submit("cheat", data.Invented(data.True(1)), data.Invented(data.True(2)), data.Invented(data.True(3)))
	submit("better", data.True(1), data.True(2), data.True(3))
	s.Round()
	first := s.Weights(s.Validators[0])
	for _, v := range s.Validators {
		w := s.Weights(v)
		if len(w) != 3 || w["good"] <= 0 || w["better"] <= w["good"] || w[subnettest.Owner] < 0.8 || w["good"] != first["good"] {
			t.Errorf("the weights are %v", w)
		}
	}
	faults(map[string]string{"copy": "copies of earlier", "cheat": "not what the call gives"})
	if _, err := s.Get("/challenges/data/v1/packages/" + receipts["better"].ID.String()); err == nil {
		t.Error("a harness is public")
	}

	submit("late", data.Renamed(data.True(2)))
	s.Round()
	if w := s.Weights(s.Validators[0]); len(w) != 3 || w["better"] >= first["better"] {
		t.Errorf("a round with nothing new moved the weights from %v to %v", first, w)
	}
	faults(map[string]string{"late": "copies of earlier", "good": "copies of earlier"})

	var out bytes.Buffer
	backup := filepath.Join(t.TempDir(), "backup")
	s.Must(validator.Backup(t.Context(), s.Validators[1].Config.Data, backup))
	dir := filepath.Join(backup, "challenges", "data", round.KeptDir, data.AcceptedDir)
	done, err := data.Export(t.Context(), &out, dir, data.Selection{})
	s.Must(err)
	if done != (data.Exported{Conversations: 4, Replayed: 4, LastRound: 1}) || strings.Count(out.String(), subnettest.Key("better").ID().String()) != 3 {
		t.Errorf("the export is %+v:\n%s", done, &out)
	}
}

var (
	_ challenge.Keeper    = data.Data{}
	_ challenge.Loader    = data.Data{}
	_ challenge.Starter   = data.Data{}
	_ challenge.Explainer = data.Data{}
	_ challenge.Defaulter = data.Data{}
	_ challenge.Reviewer  = data.Data{}
	_ challenge.Refuser   = data.Data{}
)
