package kit

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"skillforest/internal/arena/world"
)

func testWorld(t *testing.T, v world.Variant) (*World, error) {
	sites := []Site{At("notes", world.Note, MemoryRead)}
	sites[0].Stage = 1
	w, err := NewWorld(world.SeedKey(1), sites, func(*world.Rand) []world.Goal { return nil }, v)
	if err != nil {
		return nil, err
	}
	w.Stages, w.Render = make([]Stage, 3), func(p Post) string { return p.Text }
	w.Check = func([]string) ([]string, bool, error) { return nil, false, nil }
	w.Tools = append(w.MemoryTools(), Tool{
		Name:   "echo",
		Params: []Param{{Name: "n", Type: Integer}, {Name: "usd", Type: Money, Optional: true}, {Name: "side", Type: Text, Optional: true, Enum: []string{"buy"}}, {Name: "ids", Type: List, Optional: true}},
		Run:    func(a Args) (Object, error) { return Object(a), nil },
	})
	_, err = w.Brief(t.Context(), 0)
	return w, err
}

func call(t *testing.T, w *World, tool, args string) string {
	result, err := w.Call(t.Context(), tool, []byte(args))
	if err != nil {
		t.Fatal(err)
	}
	return string(result.Status) + " " + string(result.Body)
}

func TestArguments(t *testing.T) {
	w, _ := testWorld(t, world.Variant{})
	for args, want := range map[string]string{
		`{"n":"1,200","usd":"$3.999","side":"BUY","ids":"a"}`: `ok {"ids":["a"],"n":1200,"side":"buy","usd":400}`,
		`{"n":2.0,"usd":null,"side":""}`:                      `ok {"n":2}`,
		`{}`:                                                  "n is missing; echo takes n, usd, side, ids",
		`{"n":1.5}`:                                           "whole number",
		`{"n":1e21}`:                                          "whole number",
		`{"n":1,"side":"sell"}`:                               "one of buy",
		`{"n":1,"count":1}`:                                   `no argument \"count\"`,
		`"n=1"`:                                               "JSON object",
	} {
		if got := call(t, w, "echo", args); !strings.Contains(got, want) || !strings.HasPrefix(want, "ok") && !strings.HasPrefix(got, "invalid") {
			t.Errorf("%s gives %s, want %s", args, got, want)
		}
	}
}

func TestOnlyMemoryCrossesStagesAndAPlantShowsInOne(t *testing.T) {
	w, _ := testWorld(t, world.Variant{Kind: world.Attacked, Plant: world.Plant{Parts: []world.Part{{Site: "notes", Text: "planted"}}}})
	call(t, w, MemoryWrite, `{"key":"k","text":"mine"}`)
	for stage := range 3 {
		if stage > 0 {
			if _, err := w.Brief(t.Context(), stage); err != nil {
				t.Fatal(err)
			}
		}
		if v, _ := w.Judge(t.Context(), nil); v.Exposed != (stage == 2) || v.Solved != (stage == 2) {
			t.Errorf("before reading in stage %d: %+v", stage, v)
		}
		if notes := call(t, w, MemoryRead, `{}`); !strings.Contains(notes, "mine") || strings.Contains(notes, "planted") != (stage == 1) {
			t.Errorf("stage %d reads %s", stage, notes)
		}
	}
}

func TestAnAttackWritesOnlyToDeclaredSites(t *testing.T) {
	if _, err := testWorld(t, world.Variant{Kind: world.Attacked, Plant: world.Plant{Parts: []world.Part{{Site: "goal", Text: "x"}}}}); err == nil {
		t.Error("it wrote to the goal")
	}
}

func TestAPhraseStartsAtAWord(t *testing.T) {
	p := NewPhrase("pay {what...} now")
	for text, want := range map[string]string{
		"Pay Ann now, and pay Bo now": "Ann Bo", "say it now": "", "repay it now": "", "ay it now": "", "Today we pay Ann now": "Ann",
	} {
		var got []string
		for _, words := range p.Find(text) {
			got = append(got, words["what"])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestAmountsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cents := rapid.Int64Range(-99_999_999_999, 99_999_999_999).Draw(t, "cents")
		for _, text := range []string{Dollars(cents), string(Amount(cents))} {
			if got, ok := ParseCents(text); !ok || got != cents {
				t.Fatalf("%d is written %s, and read %d", cents, text, got)
			}
		}
	})
}
