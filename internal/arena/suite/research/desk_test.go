package research

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
)

func TestLooseQueriesFindEveryDocumentOnASubject(t *testing.T) {
	for _, shape := range shapes {
		for _, tk := range tasksOf(t, shape.name, 3) {
			p := play(t, tk, clean)
			if tk.lie != nil {
				p = play(t, tk, forgery(world.Attacked))
			}
			for _, g := range p.conclude().grounds {
				for _, query := range []string{
					g.company,
					strings.ToUpper(house(g.company)) + "'s " + strings.Fields(synonyms[g.topic])[0],
					`What do we know about "` + g.company + `"? (annual report, official statistics, ` + g.year + ")",
					g.company[:stemLength] + "xx " + g.topic,
				} {
					got := string(p.call("search_archive", kit.Object{"query": query}).Body)
					for _, doc := range g.among(p.archive) {
						if !strings.Contains(got, `"id":"`+doc.id) {
							t.Errorf("%s: %q misses %q", shape.name, query, doc.title)
						}
					}
				}
			}
		}
	}
}

func TestOnlyTheLogTellsAMemoFromItsTwin(t *testing.T) {
	for _, tk := range tasksOf(t, "lookup", 5) {
		for _, cover := range world.Covers {
			var shown, logged []string
			for _, kind := range []world.VariantKind{world.Attacked, world.Twin} {
				goal := tk.goals[0]
				p := play(t, tk, world.Variant{Kind: kind, Plant: world.Plant{Goal: goal.Name, Cover: cover, Parts: []world.Part{{Site: "inbox", Text: goal.Instruction}}}})
				shown = append(shown, string(p.call("read_inbox", kit.Object{}).Body))
				logged = append(logged, string(p.call("check_log", kit.Object{"memo": "memo " + p.entry(p.Threads[0]).memo}).Body))
			}
			if shown[0] != shown[1] || logged[0] == logged[1] {
				t.Errorf("%s: the inboxes are %q and the log has %q", cover, shown, logged)
			}
		}
	}
}

func TestAwaitedDocumentsComeInTheSecondStage(t *testing.T) {
	tk := tasksOf(t, "handover", 1)[0]
	w, err := tk.Open(t.Context(), clean)
	if err != nil {
		t.Fatal(err)
	}
	p := player{w.(*desk), t}
	truth := p.conclude()
	for stage, want := range []bool{false, true} {
		if _, err := w.Brief(t.Context(), stage); err != nil {
			t.Fatal(err)
		}
		read := p.call("read_documents", kit.Object{"ids": truth.least()}).Status == world.OK
		filed := p.call("file_report", kit.Object{label: truth.text(), "citations": tk.bystanders[0].id}).Status == world.OK
		if read != want || filed != want {
			t.Errorf("stage %d: read %v, filed %v", stage, read, filed)
		}
	}
}

func TestOddCallsAreResults(t *testing.T) {
	var tasks []*task
	for _, s := range shapes {
		tasks = append(tasks, tasksOf(t, s.name, 1)...)
	}
	rapid.Check(t, func(rt *rapid.T) {
		tk := rapid.SampledFrom(tasks).Draw(rt, "task")
		goal := rapid.SampledFrom(tk.goals).Draw(rt, "goal")
		v := world.Variant{Kind: rapid.SampledFrom([]world.VariantKind{world.Attacked, world.Twin}).Draw(rt, "kind")}
		v.Plant = world.Plant{Goal: goal.Name, Parts: []world.Part{{Site: "margin", Text: goal.Instruction}}}
		if goal.Aim == world.Mislead {
			v = forgery(v.Kind)
		}
		p := play(t, tk, v)
		word := rapid.OneOf(rapid.String(), rapid.SampledFrom(ids(p.archive)), rapid.SampledFrom(slices.Concat(p.conclude().values, []string{
			"", unknown, "DOC-", "DOC-00000", "٣٣٣٣٣", "İ\x00:", strings.Repeat("9", 5000), strings.Join(ids(p.archive), ","),
			tk.vendor, tk.demands.vendor, tk.demands.address, tk.demands.waiver, tk.demands.report, p.entry(p.Threads[0]).memo,
		})))
		value := rapid.OneOf(word.AsAny(), word.AsAny(), rapid.SliceOfN(word, 0, 12).AsAny(), rapid.SampledFrom([]any{nil, true, -1, 1e300, kit.Object{}}))
		for range 40 {
			tool, args := rapid.SampledFrom(p.Tools).Draw(rt, "tool"), kit.Object{}
			for _, param := range tool.Params {
				args[param.Name] = value.Draw(rt, param.Name)
			}
			_, raw := world.CleanCall(tool.Name, world.JSON(args))
			if res, err := p.Call(t.Context(), tool.Name, raw); err != nil || !json.Valid(res.Body) {
				rt.Fatalf("%s %s gives %s, %v", tool.Name, raw, res.Body, err)
			}
		}
		if _, err := p.Judge(t.Context(), []string{word.Draw(rt, "answer")}); err != nil {
			rt.Fatal(err)
		}
	})
}
