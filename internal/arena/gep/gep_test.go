package gep

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"skillforest/internal/need"
)

func gene(id, more string) string {
	return fmt.Sprintf(`{"type":"Gene","id":%q,"strategy":["Look twice."],%s}`, id, more)
}

func parse(t *testing.T, text string) *Store {
	t.Helper()
	var s Store
	if err := s.Add("f.json", text); err != nil {
		t.Fatal(err)
	}
	return &s
}

func library(t *testing.T, assets ...string) (l *Library, warnings string) {
	t.Helper()
	l, err := parse(t, strings.Join(assets, "\n")).Library(func(format string, args ...any) { warnings += fmt.Sprintf(format, args...) + "\n" })
	if err != nil {
		t.Fatal(err)
	}
	return l, warnings
}

func TestAssetIDHashesWhatJavaScriptWrites(t *testing.T) {
	for object, canonical := range map[string]string{
		`{"type":"Gene","id":"a<b","n":1.0,"asset_id":"x"}`: `{"id":"a<b","n":1,"type":"Gene"}`,
		`{"a":{"asset_id":null},"n":[-0,1e21,0.0000001]}`:   `{"a":{"asset_id":null},"n":[0,1e+21,1e-7]}`,
		`{"\uff5e":1,"\ud83d\ude00":"\u2028\u001F\/"}`:      "{\"😀\":\"\u2028\\u001f/\",\"～\":1}",
		`{"a":1,"a":"cut \uD83D, \\ud83d \ude00"}`:          `{"a":"cut \ud83d, \\ud83d \ude00"}`,
	} {
		got, err := AssetID([]byte(object))
		if want := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(canonical))); err != nil || got != want {
			t.Errorf("%s: got %s (%v), want the hash of %s", object, got, err, canonical)
		}
	}
}

func TestPublishedIDs(t *testing.T) {
	const dir = "../../../../shared/data/skills/gep/"
	data, err := os.ReadFile(dir + "expected-ids.json")
	if err != nil {
		need.Skip(t, "the published assets are not in ../shared/data/skills/gep")
	}
	var cases []struct {
		File, ID, Claimed, Computed string
		Verifies                    bool
	}
	if err := json.Unmarshal(data, &cases); err != nil || len(cases) == 0 {
		t.Fatalf("%d cases: %v", len(cases), err)
	}
	for _, c := range cases {
		text, err := os.ReadFile(dir + c.File)
		if err != nil {
			t.Fatal(err)
		}
		if !slices.ContainsFunc(parse(t, string(text)).Assets, func(a Asset) bool {
			return a.ID == c.ID && a.Computed == c.Computed && a.Stale() == (c.Claimed != "" && !c.Verifies)
		}) {
			t.Errorf("%s has no %s with the id %s", c.File, c.ID, c.Computed)
		}
	}
}

var containers = map[string]string{
	"\n" + gene("a", `"signals_match":["x"]`):                                                        "Gene a f.json:2",
	`{"type":"Gene.","id":"a","signals_match":[]}` + "\n\n" + `{"type":"ValidationReport","id":"v"}`: "Gene a f.json:1, ValidationReport v f.json:3",
	"[\n" + `{"type":"gene","id":"a"},` + "\n" + `{"id":"c","gene":"a","trigger":[]}]`:               "Gene a f.json:2, Capsule c f.json:3",
	`{"version":1,"genes":` + "\n[\n" + `{"type":"Gene","id":"a"}],"capsules":[]}`:                   "Gene a f.json:3",
	`{"protocol":"gep-a2a","payload":{"signature":"0","assets":[{"type":"Gene","id":"a"},null]}}`:    "Gene a f.json:1",
}

func TestContainers(t *testing.T) {
	for text, want := range containers {
		var got []string
		for _, a := range parse(t, text).Assets {
			got = append(got, a.Type+" "+a.ID+" "+a.At)
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: got %q, want %s", text, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	ok := gene("a", `"signals_match":["x"]`)
	for text, want := range map[string]string{
		"{\n\"genes\": [\n" + ok + ",\n]}":           "f.json:3: JSON allows no comma",
		ok + "\n\n// note":                           "f.json:3: JSON has no comments",
		ok + "\n" + ok[:20]:                          "f.json:2: the JSON stops",
		"{\n“id”: 1}":                                "f.json:2: JSON takes only straight",
		"{\n\"a\": 1\n\"b\": 2}":                     "f.json:3: this is not valid JSON",
		`{"name":"pkg","type":"module"}`:             "f.json:1: this is not a GEP asset",
		"{\"genes\":[\n3]}":                          "f.json:2: this is not a GEP asset",
		"[[[[[[" + ok + "]]]]]]":                     "not a GEP asset",
		gene("a", `"n":1e999`):                       "cannot be hashed",
		strings.Repeat(`{"trigger":1}`, maxAssets+1): "limit of 20000 assets",
	} {
		if err := new(Store).Add("f.json", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", text, err, want)
		}
	}
}

func TestViolations(t *testing.T) {
	whole := `"schema_version":"1.13.0","category":"repair","signals_match":["x"],"validation":["true"],` +
		`"constraints":{"max_files":1,"forbidden_paths":[".git"]},"asset_id":"sha256:` + strings.Repeat("0", 64) + `"`
	for more, want := range map[string]string{
		`"tool_policy":null`: "",
		`"summery":""`:       `"summery" is not a known key (did you mean "summary"?)`,
		`"category":"fix"`:   "category must be repair or optimize or innovate or explore",
		`"constraints":{"max_files":1.5,"other":1}`: "constraints.forbidden_paths is missing; constraints.max_files must be a whole number from 1 up",
		`"epigenetic_marks":["a",{},{}]`:            "epigenetic_marks[1] must be text",
		`"tool_policy":{"deny":[]}`:                 "tool_policy.deny must not be empty",
	} {
		if got := strings.Join(parse(t, gene("a", whole+","+more)).Assets[0].Violations(), "; "); got != want {
			t.Errorf("%s: got %q, want %q", more, got, want)
		}
	}
}

func TestPatterns(t *testing.T) {
	const signal = "Pay the Invoice\nin 支付 /usr/bin"
	for pattern, want := range map[string]bool{
		"INVOICE": true, "voice.": false, "bill | invoice": true, "bill|": false, "/usr/bin": true,
		"/pay.*invoice/": true, "/pay/g": false, "/^in /": false, "/^in /m": true, "/Invoice.in/s": true, `/\u652f\u{4ed8}/u`: true,
	} {
		l, warnings := library(t, gene("a", fmt.Sprintf(`"signals_match":[%q]`, pattern)))
		if got := l.Select("other", signal) != nil; got != want || warnings != "" {
			t.Errorf("%s: matches is %t; %s", pattern, got, warnings)
		}
	}
}

func TestPatternsAreBounded(t *testing.T) {
	for pattern, want := range map[string]string{
		"/a(?=a)/": "lookaround", "/a{900}a{900}/": "limit of 1000 steps", strings.Repeat("a", maxPatternBytes+1): "limit of 1024 bytes",
	} {
		l, warnings := library(t, gene("a", fmt.Sprintf(`"signals_match":[%q]`, pattern)))
		if l.Select(strings.Repeat("a", 2000)) != nil || !strings.Contains(warnings, want) || !strings.Contains(warnings, "never chosen") {
			t.Errorf("%.20s: %s", pattern, warnings)
		}
	}
	many := gene("a", `"signals_match":[`+strings.Repeat(`"/a{900}/",`, 30)+`"b"]`)
	if _, err := parse(t, many).Library(t.Logf); err == nil {
		t.Error("a store may have any number of steps")
	}
	if l, _ := library(t, gene("a", `"signals_match":["b"]`)); l.Select(strings.Repeat("a", maxSignalBytes), "b") != nil {
		t.Error("signals are read beyond their limit")
	}
}

func TestSelection(t *testing.T) {
	l, warnings := library(t,
		`{"type":"Capsule","id":"orphan","gene":"gone","trigger":["pay","late"],"summary":"Ask."}`,
		`{"type":"Capsule","id":"record","gene":"one","trigger":["record"],"summary":"Worked."}`,
		`{"type":"Capsule","id":"lost","gene":"gone","trigger":["lost"],"summary":"No.","outcome":{"status":"failed"}} {"type":"Capsule","id":"blank","trigger":["old"]}`,
		gene("one", `"signals_match":["old"]`), gene("two", `"signals_match":["pay","bill"]`), gene("one", `"signals_match":"pay"`))
	for signal, want := range map[string]string{"pay": "one", "pay a bill": "two", "pay late": "orphan", "old record lost": ""} {
		got := ""
		if g := l.Select(signal); g != nil {
			got = g.ID
		}
		if got != want {
			t.Errorf("%q selects %q, want %q", signal, got, want)
		}
	}
	if !strings.Contains(warnings, `f.json:6: Gene "one" replaces the one at f.json:4`) || !strings.Contains(warnings, `without its gene "gone"`) {
		t.Errorf("warnings: %s", warnings)
	}
}

func FuzzStore(f *testing.F) {
	for text := range containers {
		f.Add(text)
	}
	f.Add(gene("a", `"signals_match":["/(a|\\u00e9)+/i"],"tool_policy":{"deny":["b"]}`))
	f.Fuzz(func(t *testing.T, text string) {
		var s Store
		err := s.Add("f.json", text)
		if err == nil {
			var l *Library
			if l, err = s.Library(func(string, ...any) {}); err == nil {
				if g := l.Select(text); g != nil && g.ID == "" {
					t.Fatal("a gene has no id")
				}
			}
		}
		if err != nil && !strings.HasPrefix(err.Error(), "f.json:") {
			t.Fatalf("the error names no line: %v", err)
		}
	})
}
