package submission

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestPackKeepsTheDigest(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"one.py":           "print(1)\n",
		"script":           "#!/bin/sh\n",
		"note.md":          "---\ndescription: Use it.\n---\nText.\n",
		"mine.json":        `{"type": "Gene", "id": "gene_a", "category": "repair", "signals_match": ["x"], "strategy": ["Do it."]}`,
		"agent/agent.toml": "name = \"a\"\ncommand = [\"python3\", \"src/é.py\"]\n",
		"agent/src/é.py":   "print(1)\n",
		"agent/empty":      "",
		"port/agent.toml":  "name = \"port\"\nbuiltin = \"careful\"\n",
	} {
		file := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(dir)
	var digests []string
	for _, arg := range []string{"one.py", "script", "note.md", "mine.json", "agent", "port", "builtin:careful", "builtin:crasher"} {
		s, err := Load(arg)
		if err != nil {
			t.Fatal(err)
		}
		data, err := s.Pack()
		if err != nil {
			t.Fatal(err)
		}
		back, err := FromArchive(data)
		if err != nil {
			t.Fatal(err)
		}
		again, err := back.Pack()
		if err != nil || !bytes.Equal(again, data) || back.Digest != s.Digest || back.Builtin != s.Builtin || !slices.Equal(back.Command, s.Command) || back.Source != "" {
			t.Errorf("%s comes back as %+v: %v", arg, back, err)
		}
		if slices.Contains(digests, s.Digest) || arg == "port" && (s.Builtin != "careful" || s.Name != "port") {
			t.Errorf("%s is %+v", arg, s)
		}
		digests = append(digests, s.Digest)
	}
}

func TestPackRefusals(t *testing.T) {
	slanted, err := FromFiles(map[string][]byte{ManifestFile: builtinManifest("idle"), `a\b`: nil})
	if err != nil {
		t.Fatal(err)
	}
	for want, s := range map[string]*Submission{"backslash": slanted, "no files to pack": Foreign("a", FormURL, "https://agent.example")} {
		if _, err := s.Pack(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for lines, want := range map[string]string{
		`builtin = "carefxl"`:                 "did you mean builtin:careful",
		"builtin = \"idle\"\ncommand = \"x\"": "has no command, image or env",
	} {
		if _, err := FromFiles(map[string][]byte{ManifestFile: []byte("name = \"a\"\n" + lines)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
