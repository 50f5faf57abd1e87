package submission

import (
	"path/filepath"
	"strings"
	"testing"

	"skillforest/internal/need"
)

const demoGene = `{"type":"Gene","id":"look","summary":"Looks.","signals_match":["pay"],"strategy":["Look twice."]}`

func TestGeneFileUnderAnyName(t *testing.T) {
	tree{"mine (1).JSON": demoGene, "store/genes/genes.jsonl": demoGene, "store/README.md": "", "store/package.json": "{}"}.enter(t)
	s := mustLoad(t, "mine (1).JSON")
	if s.Kind != Skill || s.Name != "look" || s.Description != "Looks." || s.Version != DefaultVersion || s.Genes.Select("pay") == nil {
		t.Errorf("got %+v", s)
	}
	wantFiles(t, s, GEPFile)
	wantWarning(t, s, `mine (1).JSON:1: Gene "look" breaks the GEP schema: asset_id is missing; category is missing`)
	if mustLoad(t, "store").Digest != s.Digest {
		t.Error("a folder that holds the gene has another digest")
	}
	if _, err := s.Revise("a", "b"); err == nil {
		t.Error("a gene can be revised as a skill")
	}
}

func TestStore(t *testing.T) {
	parent := builtinDigest("base")
	stale := strings.Replace(demoGene, `"look"`, `"old","asset_id":"`+parent+`"`, 1)
	tree{"genes.json": `{"metadata":{"version":1.10,"parent":"` + parent + `"},"genes":[` + demoGene + "]}", "genes.jsonl": "\ufeff\r\n" + stale}.enter(t)
	s := mustLoad(t, ".")
	if s.Name != "demo" || s.Version != "1.10" || s.Parent != parent || len(s.Genes.Genes) != 2 {
		t.Errorf("got %+v", s)
	}
	wantWarning(t, s, `genes.jsonl:2: Gene "old" has a stale asset_id`)
}

func TestGEPRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                                "a.json: holds no gene",
		`{"genes":[]}`:                    "a.json: holds no gene",
		`{"name":"pkg"}`:                  "a.json:1: this is not a GEP asset",
		"\n" + `{"type":"Gene","id":"a"}`: `a.json:2: Gene "a" has nothing to guide`,
	} {
		tree{"a.json": text}.enter(t)
		wantRefused(t, "a.json", want)
	}
}

func TestPublishedAssets(t *testing.T) {
	const dir = "../../../../shared/data/skills/gep/"
	top, _ := filepath.Glob(dir + "*")
	deeper, _ := filepath.Glob(dir + "*/*")
	if len(top) == 0 {
		need.Skip(t, "the published assets are not in ../shared/data/skills/gep")
	}
	for _, path := range append(top, deeper...) {
		if filepath.Base(path) == "expected-ids.json" {
			continue
		}
		s := mustLoad(t, path)
		stale := strings.Contains(strings.Join(s.Warnings, "\n"), "stale asset_id")
		if stale != strings.Contains(path, "stale") || (len(s.Genes.Genes) == 0) != strings.HasSuffix(path, "events.jsonl") {
			t.Errorf("%s: %d genes, with warnings %q", path, len(s.Genes.Genes), s.Warnings)
		}
	}
}
