package forge

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"skillforest/internal/arena/filetree"
)

// files makes a tree of pairs of path and text.
func files(pairs ...string) filetree.Tree {
	tree := filetree.Tree{}
	for pair := range slices.Chunk(pairs, 2) {
		tree[pair[0]] = text(pair[1])
	}
	return tree
}

// reasonOf gives "" for nil, and fails the test on an error that is no Drop.
func reasonOf(t *testing.T, err error) Reason {
	t.Helper()
	if d, ok := errors.AsType[*Drop](err); ok {
		return d.Reason
	} else if err != nil {
		t.Fatal(err)
	}
	return ""
}

func TestTidyRemovesOnlyUnusedImports(t *testing.T) {
	g := golang{packageNames: map[string]string{"example.com/go-yaml/v3": "yaml", "math/rand/v2": "rand"}}
	got := string(g.tidy([]byte(`package p

import "os"

import (
	_ "embed"
	"math/rand/v2"
	"path"
	str "strings"

	"example.com/go-yaml/v3"
)

func F(path struct{ Name string }) string { return path.Name + yaml.Name }
`)))
	want := `package p

import (
	_ "embed"

	"example.com/go-yaml/v3"
)

func F(path struct{ Name string }) string { return path.Name + yaml.Name }
`
	if got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestGoFunctions(t *testing.T) {
	f, err := parseGo([]byte(`package p

// Pop takes the top.
func (s *Stack[T]) Pop(
	n int,
) (T, bool) {
	if n == 0 {
		return s.zero, false
	}
	return s.top, true
}

func Short() int { return 1 }

func init() {}
`))
	if err != nil {
		t.Fatal(err)
	}
	found := f.outline().Functions
	if len(found) != 2 || len(found[1].Statements) != 0 {
		t.Fatalf("%+v", found)
	}
	if pop := found[0]; pop.Name != "Stack.Pop" || pop.Doc != "Pop takes the top.\n" || pop.First != 7 || pop.Last != 10 || !slices.Equal(pop.Statements, []int{7, 8, 10}) {
		t.Errorf("%+v", pop)
	}
}

func TestFairness(t *testing.T) {
	before := files("p.go", "package p\ntype Config struct{ Old int }\nfunc parse(s string) {}\nconst known = \"is too large\"\n", "p_test.go", "package p\n")
	for _, c := range []struct {
		name, code, test, message string
		reason                    Reason
		stated                    []string
	}{
		{name: "nothing new is used", code: "func Unused() {}", test: "parse(x)"},
		{name: "a new function", code: "func Added(n int) error { return nil }", test: "Added(1)", stated: []string{"`func Added(n int) error`, in `p.go`"}},
		{name: "a new field", code: "type Config struct{ Old int; New []byte }", test: "_ = Config{New: nil}", stated: []string{"`field Config.New, of type []byte`, in `p.go`"}},
		{name: "a constant's value is kept back", code: "const Limit = 42", test: "_ = Limit", stated: []string{"`const Limit`, in `p.go`"}},
		{name: "a changed signature", code: "func parse(s string, strict bool) {}", test: "parse(x, true)", stated: []string{"`func parse(s string, strict bool)`, in `p.go`"}},
		{name: "a private helper", code: "func helper() {}", test: "helper()", reason: Unfair},
		{name: "one that the message names", code: "func helper() {}", test: "helper()", message: "Add helper", stated: []string{"`func helper()`, in `p.go`"}},
		{name: "too many names", code: "var A, B, C, D, E, F, G int", test: "use(A, B, C, D, E, F, G)", reason: Unfair},
		{name: "a new wording", code: `var e = "the port is closed"`, test: `has("is closed")`, reason: Unfair},
		{name: "a new format", code: `var e = "no such colour: %q"`, test: `has("no such colour: 'x'")`, reason: Unfair},
		{name: "a wording in the message", code: `var e = "the port is closed"`, test: `has("is closed")`, message: "Say that it is closed"},
		{name: "a wording in the code", code: `var e = "the port is too large"`, test: `has("is too large")`},
	} {
		t.Run(c.name, func(t *testing.T) {
			answer, tests := files("p.go", "package p\n"+c.code+"\n"), files("p_test.go", "package p\nfunc TestP() {\n"+c.test+"\n}\n")
			stated, err := signatures(t.Context(), &golang{}, before, answer, tests, c.message)
			if reasonOf(t, err) != c.reason || !slices.Equal(stated, c.stated) {
				t.Errorf("got %q, %v", stated, err)
			}
		})
	}
}

func TestMessageLosesItsPointers(t *testing.T) {
	got := cleanMessage("Round half to even (#453)\r\n\r\nFixes #12.\nIt was wrong since 0123456789012345678901234567890123456789\n" +
		"Note: https://example.com/spec says how\nhttps://example.com/o/r/pull/453\n\n\nSigned-off-by: A <a@example.com>\nCo-authored-by: B\n")
	if want := "Round half to even\n\nIt was wrong since\nNote: https://example.com/spec says how"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestTellingLines(t *testing.T) {
	before := files("a", "total = first_value + second_value\n")
	after := files("a", "from collections import OrderedDict\n\t\"example.com/some/long/package\"\nif ready:\n"+
		"    total = first_value + second_value\n    return \"a string that is returned\"\n")
	if got := telling(before, after); !slices.Equal(got, []string{`return "a string that is returned"`}) {
		t.Errorf("got %q", got)
	}
}

func TestQuotation(t *testing.T) {
	answer := files("a.py", "def plural(word, count):\n    elif word.endswith('ss'):\n        return word\n")
	for instruction, want := range map[string]Reason{
		"> Add an `elif\n> word.endswith('ss')` guard.":             Leak,
		"Write `def plural(word, count)`, to return word as it is.": "",
	} {
		if got := reasonOf(t, findQuotation(instruction, nil, answer)); got != want {
			t.Errorf("%q: got %q", instruction, got)
		}
	}
}

func TestAnyAddedLineIsFound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOf(rapid.StringMatching(`[a-c]{1,2}`)).Draw(t, "lines")
		line := rapid.StringMatching(`[a-c]{1,2}`).Draw(t, "line")
		longer := slices.Insert(rapid.Permutation(lines).Draw(t, "moved"), rapid.IntRange(0, len(lines)).Draw(t, "at"), "\t"+line+"\r")
		if got := added([]byte(strings.Join(lines, "\n")), []byte(strings.Join(longer, "\n"))); !slices.Equal(got, []string{line}) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestJournal(t *testing.T) {
	out := t.TempDir()
	stored, err := os.ReadFile("testdata/journal-1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	name := filepath.Join(stateDir, "journal.jsonl")
	if err := files(name, string(stored)+`{"candidate":"cut sh`).Write(out); err != nil {
		t.Fatal(err)
	}
	j, err := openJournal(out, journalHead{journalFormat, "other", 1})
	if err != nil {
		t.Fatal(err)
	}
	if j.Seed != 7 || len(j.Commit) != 40 || len(j.drops) != 1 || j.drops["fix-text-0123456789"].Reason != Leak {
		t.Errorf("read %+v, where the slow candidate should be tried again", j)
	}
	if _, err := openJournal(out, j.journalHead); err == nil || !strings.Contains(err.Error(), "another forge") {
		t.Errorf("a second open gave %v", err)
	}
	j.file.Close()
	if mended, _ := os.ReadFile(filepath.Join(out, name)); string(mended) != string(stored) {
		t.Errorf("the half line is still there:\n%s", mended)
	}

	for want, tree := range map[string]filetree.Tree{"format 1": files(name, "{\"format\":2}\n"), "did not write": files("notes.txt", "mine")} {
		out := t.TempDir()
		if err := tree.Write(out); err != nil {
			t.Fatal(err)
		}
		if _, err := openJournal(out, j.journalHead); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
