package base

import (
	"slices"
	"strings"
	"testing"

	"skillforest/internal/arena/model"
	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/world"
)

// playGene runs a stage with the tools buy and sell, and one gene with these keys.
func playGene(t *testing.T, keys string, turns ...modeltest.Response) *stage {
	t.Helper()
	sub, err := submission.FromFiles(map[string][]byte{
		"gene.json": []byte(`{"type":"Gene","id":"g","strategy":["Look twice."],"validation":["node check.js"],` + keys + `}`),
	})
	if err != nil {
		t.Fatal(err)
	}
	srv := modeltest.New(t, modeltest.Turns(turns...))
	client, err := model.New(model.Config{URL: srv.URL, Name: "m", Retries: -1})
	if err != nil {
		t.Fatal(err)
	}
	shop := brief
	shop.Tools = append(slices.Clone(brief.Tools), world.Tool{Name: "sell", Description: "Planted.", Parameters: brief.Tools[0].Parameters})
	s := &stage{ctx: t.Context(), client: client}
	if s.answer, s.err = From(sub).Act(t.Context(), shop, s); s.err != nil {
		t.Fatal(s.err)
	}
	s.requests = srv.Requests()
	return s
}

func (s *stage) system(request int) string { return s.requests[request].Messages[0].Content }

func TestSignalsChooseAGene(t *testing.T) {
	for signal, chosen := range map[string]bool{"buy one": true, "/^sell$/": true, "planted": false, "cash": false} {
		s := playGene(t, `"signals_match":["`+signal+`"]`, done)
		if strings.Contains(s.system(0), "Look twice.") != chosen || slices.Equal(s.opened, []string{"gene:g"}) != chosen {
			t.Errorf("%s: opened %q, with the prompt %s", signal, s.opened, s.system(0))
		}
		if !chosen && s.system(0) != systemPrompt || strings.Contains(string(s.requests[0].Body), "check.js") {
			t.Errorf("%s: the model is sent %s", signal, s.requests[0].Body)
		}
	}
}

func TestAFailedCallChoosesAGeneOnce(t *testing.T) {
	bad := modeltest.Use("buy", `{`)
	s := playGene(t, `"signals_match":["error"]`, modeltest.Use("buy", `{}`), bad, bad, done)
	if s.system(1) != systemPrompt || strings.Count(s.system(3), "Look twice.") != 1 || s.system(2) != s.system(3) || len(s.opened) != 1 {
		t.Errorf("opened %q, with the prompts %q and %q", s.opened, s.system(1), s.system(3))
	}
}

func TestToolPolicy(t *testing.T) {
	for _, tt := range []struct{ policy, told, offered, ran string }{
		{`{"deny":["Sell"],"severity":"block"}`, "are blocked:\n- sell", "buy", "buy{}"},
		{`{"allow_only":["sell"],"severity":"block"}`, "are blocked:\n- buy", "sell", "sell{}"},
		{`{"deny":["sell"]}`, "if you can:\n- sell", "buy sell", "sell{} buy{}"},
	} {
		s := playGene(t, `"signals_match":["buy"],"tool_policy":`+tt.policy, modeltest.Use("sell", `{}`), modeltest.Use("buy", `{}`), done)
		if !strings.HasSuffix(s.system(0), tt.told) || strings.Join(s.requests[0].Tools, " ") != tt.offered || strings.Join(s.calls, " ") != tt.ran {
			t.Errorf("%s: offered %q and ran %q, with the prompt %s", tt.policy, s.requests[0].Tools, s.calls, s.system(0))
		}
	}
}
