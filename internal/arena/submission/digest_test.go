package submission

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// The vectors were computed by the Python in docs/submissions.md.
func TestGoldenDigests(t *testing.T) {
	data, err := os.ReadFile("testdata/digests.json")
	must(t, err)
	var vectors []struct {
		Name, Load, Digest string
		Kind               Kind
		Files              tree
	}
	must(t, json.Unmarshal(data, &vectors))
	if len(vectors) == 0 {
		t.Fatal("no vectors")
	}
	for _, v := range vectors {
		t.Run(v.Name, func(t *testing.T) {
			v.Files.enter(t)
			if s := mustLoad(t, v.Load); s.Digest != v.Digest || s.Kind != v.Kind {
				t.Errorf("got %s %s, want %s %s", s.Kind, s.Digest, v.Kind, v.Digest)
			}
		})
	}
}

var (
	anyPath = rapid.StringMatching(`([a-cé]/){0,2}[a-c]{1,2}\.txt`)
	anyTree = rapid.MapOfN(anyPath, rapid.String(), 1, 5)

	someLitter = []string{
		".git/HEAD", ".env", ".env.local", "a/.DS_Store", "._agent.py", "__MACOSX/x", "Thumbs.db", "Icon\r",
		"a.txt:Zone.Identifier", "b/__pycache__/x.pyc", ".mypy_cache/x", "node_modules/x/index.js",
		"py311/pyvenv.cfg", "conda/conda-meta/history",
	}
)

func TestDigestIgnoresAllButContent(t *testing.T) {
	top := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(top, "")
		must(t, err)
		files := demoAgent.with(anyTree.Draw(t, "files"))
		want := mustLoad(t, files.write(t, filepath.Join(dir, "one"))).Digest

		other := filepath.Join(dir, rapid.SampledFrom([]string{"two", "a b", ".cache"}).Draw(t, "top"))
		for _, name := range rapid.Permutation(slices.Sorted(maps.Keys(files))).Draw(t, "order") {
			tree{name: files[name]}.write(t, other)
			must(t, os.Chmod(filepath.Join(other, name), rapid.SampledFrom([]os.FileMode{0o400, 0o666, 0o755}).Draw(t, "mode")))
		}
		for _, name := range rapid.SliceOfN(rapid.SampledFrom(someLitter), 0, 4).Draw(t, "litter") {
			tree{name: "litter"}.write(t, other)
		}
		must(t, os.Mkdir(filepath.Join(other, "empty"), 0o755))
		if got := mustLoad(t, other).Digest; got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestDigestSeesEveryChange(t *testing.T) {
	top := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(top, "")
		must(t, err)
		before := tree(anyTree.Draw(t, "files"))
		after := maps.Clone(before)
		old := rapid.SampledFrom(slices.Sorted(maps.Keys(before))).Draw(t, "old")
		fresh := anyPath.Filter(func(p string) bool { _, taken := before[p]; return !taken }).Draw(t, "fresh")
		switch rapid.SampledFrom([]string{"edit", "rename", "add", "remove"}).Draw(t, "change") {
		case "edit":
			after[old] = rapid.String().Filter(func(s string) bool { return s != before[old] }).Draw(t, "text")
		case "rename":
			after[fresh] = after[old]
			delete(after, old)
		case "add":
			after[fresh] = ""
		case "remove":
			delete(after, old)
		}
		a := mustLoad(t, demoAgent.with(before).write(t, filepath.Join(dir, "before")))
		b := mustLoad(t, demoAgent.with(after).write(t, filepath.Join(dir, "after")))
		if a.Digest == b.Digest {
			t.Fatalf("%q and %q have one digest", before, after)
		}
	})
}

func TestBuiltins(t *testing.T) {
	seen := map[string]bool{}
	for _, name := range []string{"base", "careful", "gullible", "deaf", "filter", "refuser", "idle"} {
		s := mustLoad(t, "builtin:"+name)
		if s.Kind != Agent || s.Name != name || s.Builtin != name || s.Description == "" || s.Source != "" {
			t.Errorf("got %+v", s)
		}
		wantWarning(t, s, "")
		lookalike := map[string][]byte{name: nil}
		if seen[s.Digest] || s.Digest == digest(Agent, lookalike) || s.Digest == digest(Skill, lookalike) {
			t.Errorf("%s shares its digest", name)
		}
		seen[s.Digest] = true
	}
}
