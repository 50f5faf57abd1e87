package submission

import (
	"slices"
	"strings"
	"testing"
)

func (tr tree) bytes() map[string][]byte {
	files := map[string][]byte{}
	for name, text := range tr {
		files[name] = []byte(text)
	}
	return files
}

func TestRevise(t *testing.T) {
	old, err := FromFiles(tree{
		"skill.md":     described("Use when: asked\nuser-invocable: true\ntags: [a1, {b: 'no'}]\nmetadata:\n  version: 1.9\n  author: Me"),
		"refs/note.md": "kept",
	}.bytes())
	must(t, err)
	const description = "Checks \"it\": all #3\nof it, é\u00a0\\."
	next, err := old.Revise(description, "---\nNew.")
	must(t, err)
	if next.Name != "demo" || next.Description != description || next.Body != "---\nNew.\n" || next.Version != "1.10" ||
		next.Parent != old.Digest || next.Metadata["author"] != "Me" || string(next.Files["refs/note.md"]) != "kept" {
		t.Errorf("got %+v", next)
	}
	if text := string(next.Files[SkillFile]); !strings.Contains(text, "user-invocable: true\ntags:\n  - a1\n  -\n    \"b\": \"no\"\n") {
		t.Errorf("the other keys changed:\n%s", text)
	}
	if old.Digest != digest(Skill, old.Files) {
		t.Error("the earlier version changed")
	}
	if _, err := old.Revise(" ", "x"); err == nil {
		t.Error("a revision with no description loads")
	}
}

func TestNextVersion(t *testing.T) {
	for version, want := range map[string]string{
		DefaultVersion: "0.0.1", "0.1.9": "0.1.10", "v2": "v3", "1.0-rc1": "1.0-rc2", "1.2+b7": "1.3", "2026.01": "2026.02", "beta": "beta.1",
	} {
		if got := nextVersion(version); got != want {
			t.Errorf("after %q: got %q, want %q", version, got, want)
		}
	}
}

func TestFromFilesReadsAsAFolder(t *testing.T) {
	files := demoAgent.with(tree{".env": "KEY=1", "cafe\u0301/a": ""})
	s, err := FromFiles(files.bytes())
	must(t, err)
	if s.Digest != mustLoad(t, files.write(t, t.TempDir())).Digest {
		t.Errorf("got the digest of %q", s.Files)
	}
	if _, err := FromFiles(demoAgent.with(tree{"../a": ""}).bytes()); err == nil {
		t.Error("a path leaves the package")
	}
}

func TestForeignDigestsAreTheirOwn(t *testing.T) {
	digests := []string{
		Foreign("a", FormImage, "base").Digest, Foreign("a", FormURL, "base").Digest, Foreign("a", FormURL, "other").Digest,
		Foreign("a", "builtin", "base").Digest, builtinDigest("base"), digest(Agent, tree{"base": ""}.bytes()),
	}
	if len(slices.Compact(slices.Sorted(slices.Values(digests)))) != len(digests) {
		t.Errorf("two are equal: %q", digests)
	}
}

func TestCommandInAnImage(t *testing.T) {
	image := "localhost:5000/me/bot:1@sha256:" + strings.Repeat("a", 64)
	for _, command := range [][]string{{"/app/.venv/bin/python", "/app/main.py"}, {"python3", "main.py"}, {"/app/run.sh"}} {
		s, err := FromFiles(tree{"agent.toml": demoHead + "image = '" + image + "'\ncommand = '" + strings.Join(command, " ") + "'"}.bytes())
		must(t, err)
		if s.Image != image || !slices.Equal(s.Command, command) {
			t.Errorf("got %q in %q", s.Command, s.Image)
		}
	}
}
