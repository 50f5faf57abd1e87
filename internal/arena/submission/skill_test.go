package submission

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"skillforest/internal/need"
)

func skillWith(front string) string { return "---\n" + front + "\n---\nBe careful.\n" }

func described(description string) string {
	return skillWith("name: demo\ndescription: " + description)
}

var skillForms = []struct{ name, text, description, warning string }{
	{"plain", described("Pays."), "Pays.", ""},
	{"mark and CRLF", "\ufeff" + strings.ReplaceAll(described("Pays."), "\n", "\r\n"), "Pays.", ""},
	{"UTF-16", "\xff\xfe" + strings.Join(strings.Split(described("Pays."), ""), "\x00") + "\x00", "Pays.", ""},
	{"blank lines first", "\n \n" + described("Pays."), "Pays.", "blank lines"},
	{"spaces after dashes", strings.ReplaceAll(described("Pays."), "---", "--- "), "Pays.", ""},
	{"inner dashes", described("a --- b"), "a --- b", ""},
	{"number", described("1.10"), "1.10", ""},
	{"folded", described(">-\n  a: b\n  c"), "a: b c", ""},
	{"literal", described("|\n  a\n  ---\n  b"), "a\n---\nb", ""},
	{"flow", skillWith(`{name: demo, description: "a, b"}`), "a, b", ""},
	{"colon", described(`Use when: "x" \ y`), `Use when: "x" \ y`, "SKILL.md:3: description is not valid YAML"},
	{"colon at the end", described("Use for:"), "Use for:", "not valid YAML"},
	{"colon on a later line", described("Pays.\n  Use when: asked"), "Pays. Use when: asked", "not valid YAML"},
	{"colon in metadata", described("|\n  a: b: c\nmetadata:\n  note: a: b"), "a: b: c", "SKILL.md:6: note is not valid YAML"},
	{"leading quote", described(`"Pay" means pay`), `"Pay" means pay`, "not valid YAML"},
	{"backtick", described("`pay` it"), "`pay` it", "not valid YAML"},
	{"two brackets", described("Pays.\nargument-hint: [a] [b]"), "Pays.", "argument-hint is not valid YAML"},
	{"pattern", described("Pays.\npaths: *.py"), "Pays.", "*.py as an alias"},
	{"no space", skillWith("name:demo\ndescription:Pays."), "Pays.", "needs a space"},
	{"tabs", described("Pays.\nmetadata:\n\ta: b\n    c: d"), "Pays.", "tabs"},
	{"comment", described("Fixes bug #3"), "Fixes bug", "as a comment"},
	{"alias", skillWith("name: &n demo\ndescription: *n"), "demo", ""},
	{"repeated key", described("a\ndescription: b"), "b", "SKILL.md:4: description is given twice"},
	{"capital keys", skillWith("Name: demo\nDescription: Pays."), "Pays.", "does not know Name, Description"},
	{"extra keys", described("Pays.\ntags: [a, b]"), "Pays.", "does not know tags"},
	{"tool list", described("Pays.\nallowed-tools: [Read]"), "Pays.", "allowed-tools as one string"},
	{"no name", skillWith("description: Pays."), "Pays.", "has no name"},
	{"escape", described(`"a\e[2Jb"`), "a[2Jb", ""},
	{"long in bytes", described(strings.Repeat("支", 1024)), strings.Repeat("支", 1024), ""},
	{"long", described(strings.Repeat("a", 1025)), strings.Repeat("a", 1025), "it has 1025"},
}

func TestSkillForms(t *testing.T) {
	for _, tt := range skillForms {
		t.Run(tt.name, func(t *testing.T) {
			tree{"SKILL.md": tt.text}.enter(t)
			s := mustLoad(t, ".")
			if s.Kind != Skill || s.Name != "demo" || s.Description != tt.description || s.Body != "Be careful.\n" {
				t.Errorf("got %s %q, described as %q, with body %q", s.Kind, s.Name, s.Description, s.Body)
			}
			wantWarning(t, s, tt.warning)
		})
	}
}

func TestSkillMetadata(t *testing.T) {
	parent := builtinDigest("base")
	tree{"SKILL.md": skillWith("name: My Skill\ndescription: a\nx: &x {shared: y}\nmetadata:\n  <<: *x\n  version: 1.10\n  parent: " + parent +
		"\n  date: 2026-01-02\n  id: 0x1F\n  on: True\n  none:\n  needs: {bins: [go, git]}")}.enter(t)
	s := mustLoad(t, ".")
	want := map[string]string{
		"shared": "y", "version": "1.10", "parent": parent, "date": "2026-01-02", "id": "0x1F", "on": "True", "none": "", "needs.bins": "go, git",
	}
	if !maps.Equal(s.Metadata, want) || s.Version != "1.10" || s.Parent != parent {
		t.Errorf("got %q, version %q, parent %q", s.Metadata, s.Version, s.Parent)
	}
	wantWarning(t, s, "metadata to map keys to text")
	wantWarning(t, s, "name in lower-case")
	wantWarning(t, s, `differs from the folder's, "demo"`)
}

func TestSkillsRefused(t *testing.T) {
	aliases := "a\nk0: &k0 [x, x, x, x]"
	for i := range 12 {
		aliases += fmt.Sprintf("\nk%d: &k%[1]d [*k%d, *k%[2]d, *k%[2]d, *k%[2]d]", i+1, i)
	}
	for _, tt := range []struct{ text, want string }{
		{"", "SKILL.md:1: a skill starts with front matter"},
		{"\n# Title\n", "SKILL.md:2: a skill starts with front matter"},
		{"---\nname: demo\n", "SKILL.md:1: the front matter is never closed"},
		{"---\n---\n", "has no description"},
		{skillWith("name: demo\ndescrption: a"), `rename "descrption" to description`},
		{skillWith("\x1b[32mdescription: a"), `rename "\x1b[32mdescription"`},
		{skillWith("- a"), "not a list of keys"},
		{described("[a, b]"), "SKILL.md:3: description is read as a list"},
		{described(`"never closed`), "SKILL.md:3: the front matter is not valid YAML"},
		{described("[never closed"), "SKILL.md:3: the front matter is not valid YAML"},
		{described(aliases), "expands beyond"},
		{described("a\nx: " + strings.Repeat("[", 20) + strings.Repeat("]", 20)), "nested deeper"},
		{described("a\nx: " + strings.Repeat("[", maxYAMLTokens)), "YAML tokens"},
		{described(strings.Repeat("a", maxFrontMatterBytes)), "limit of 32 KiB"},
		{demoSkill + strings.Repeat("a", maxSkillBytes), "limit of 1 MiB"},
		{"PK\x03\x04\x00\x00", "not a text file"},
	} {
		t.Run(tt.want, func(t *testing.T) {
			tree{"SKILL.md": tt.text}.enter(t)
			wantRefused(t, ".", tt.want)
			wantRefused(t, "SKILL.md", tt.want)
		})
	}
}

func TestMarkdownFileOrItsFolder(t *testing.T) {
	const text = demoSkill + "See notes.txt.\n"
	top := t.TempDir()
	alone := mustLoad(t, tree{"SKILL.md": text}.write(t, filepath.Join(top, "alone"))).Digest
	whole := mustLoad(t, tree{"SKILL.md": text, "notes.txt": ""}.write(t, filepath.Join(top, "whole"))).Digest
	for _, tt := range []struct{ name, path, beside, want string }{
		{"own folder", "demo/SKILL.md", "", whole},
		{"lower case", "demo/skill.md", "", whole},
		{"downloads", "Downloads/SKILL.md", "", alone},
		{"repository", "demo/SKILL.md", ".git/HEAD", alone},
		{"agent's folder", "demo/SKILL.md", "agent.toml", alone},
		{"other name", "demo/SKILL (1).md", "", alone},
	} {
		t.Run(tt.name, func(t *testing.T) {
			dir := filepath.Dir(tt.path)
			tree{tt.path: text, dir + "/notes.txt": ""}.enter(t)
			if tt.beside != "" {
				tree{tt.beside: ""}.write(t, dir)
			}
			s := mustLoad(t, tt.path)
			if s.Digest != tt.want {
				t.Errorf("got the digest of %q", s.Files)
			}
			if tt.want == alone {
				wantWarning(t, s, "read alone, but mentions notes.txt")
			}
		})
	}
}

func TestTwoSkillFiles(t *testing.T) {
	s := &Submission{Files: map[string][]byte{"SKILL.md": nil, "skill.md": nil}}
	if err := s.fromFiles(origin{dir: "demo"}); err == nil || !strings.Contains(err.Error(), "keep one") {
		t.Errorf("got %v", err)
	}
}

func TestPublishedSkills(t *testing.T) {
	paths, _ := filepath.Glob("../../../../shared/data/skills/*/SKILL.md")
	if len(paths) == 0 {
		need.Skip(t, "the published skills are not in ../shared/data/skills")
	}
	for _, path := range paths {
		dir := filepath.Dir(path)
		s := mustLoad(t, dir)
		if s.Name != filepath.Base(dir) || len(s.Description) < 50 || s.Body == "" || mustLoad(t, path).Digest != s.Digest {
			t.Errorf("%s: got %q, described as %q", path, s.Name, s.Description)
		}
	}
}

func FuzzFrontMatter(f *testing.F) {
	for _, form := range skillForms {
		if len(form.text) < 200 {
			f.Add(form.text)
		}
	}
	f.Add(described("a\nmetadata: &m\n  ? k\n  : !!str 1\n  <<: {a: [*m, ~]}"))
	f.Fuzz(func(t *testing.T, text string) {
		s := &Submission{Files: map[string][]byte{SkillFile: []byte(text)}}
		if _, err := s.readSkill(SkillFile, "demo"); err != nil {
			if !strings.HasPrefix(err.Error(), SkillFile+":") {
				t.Fatalf("the error names no file: %v", err)
			}
			return
		}
		shown := s.Name + s.Version + strings.Join(s.Warnings, "")
		if s.Name == "" || s.Description == "" || utf8.RuneCountInString(s.Name) > maxNameRunes || strings.ContainsFunc(shown, isUnprintable) {
			t.Fatalf("got %+v", s)
		}
	})
}

func TestViolations(t *testing.T) {
	for _, tt := range []struct{ file, text, want string }{
		{"SKILL.md", strings.ReplaceAll(described("Bug #3\nmetadata: {version: '1'}"), "\n", "\r\n"), ""},
		{"skill.md", demoSkill, "wants the file named SKILL.md"},
		{"SKILL.md", "\ufeff" + demoSkill, "byte-order mark"},
		{"SKILL.md", described("a: b"), "SKILL.md:3: description is not valid YAML"},
		{"SKILL.md", described("a\nlicence: MIT"), "SKILL.md:4: the Agent Skills specification does not know licence; for licence, did you mean license?"},
		{"SKILL.md", described("a\ncompatibility:"), "compatibility as text"},
		{"SKILL.md", strings.Replace(demoSkill, "demo", "other", 1), "differs from the folder's"},
		{"SKILL.md", strings.Replace(demoSkill, "demo", strings.Repeat("a", 65), 1), "name within 64"},
	} {
		tree{tt.file: tt.text}.enter(t)
		for _, arg := range []string{".", tt.file} {
			if got := strings.Join(mustLoad(t, arg).Violations, "\n"); !strings.Contains(got, tt.want) || tt.want == "" && got != "" {
				t.Errorf("%s, holding %q: got %q, want %q", arg, tt.text, got, tt.want)
			}
		}
	}
}
