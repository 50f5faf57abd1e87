package submission

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	demoSkill    = "---\nname: demo\ndescription: Shows a skill.\n---\nBe careful.\n"
	demoHead     = "name = \"demo\"\nversion = \"1.10\"\n"
	demoManifest = demoHead + "command = [\"python3\", \"agent.py\"]\n"
)

// A tree is files' contents by slash path.
type tree map[string]string

var demoAgent = tree{"agent.toml": demoManifest, "agent.py": "print('hello')\n"}

func (tr tree) with(more tree) tree {
	all := maps.Clone(tr)
	maps.Copy(all, more)
	return all
}

// failer is a test, plain or under rapid.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func (tr tree) write(t failer, dir string) string {
	t.Helper()
	must(t, os.MkdirAll(dir, 0o755))
	for name, text := range tr {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(text), 0o644))
	}
	return dir
}

// enter writes the tree into a new folder named demo, and moves there.
func (tr tree) enter(t *testing.T) {
	t.Helper()
	t.Chdir(tr.write(t, filepath.Join(t.TempDir(), "demo")))
}

func mustLoad(t failer, arg string) *Submission {
	t.Helper()
	s, err := Load(arg)
	must(t, err)
	return s
}

func wantRefused(t *testing.T, arg, want string) {
	t.Helper()
	_, err := Load(arg)
	if err == nil || !strings.Contains(err.Error(), want) || strings.ContainsFunc(err.Error(), isUnprintable) {
		t.Errorf("got error %v, want one line with %q", err, want)
	}
}

// wantWarning with "" wants none at all.
func wantWarning(t *testing.T, s *Submission, want string) {
	t.Helper()
	if s.Warnings == nil || !strings.Contains(strings.Join(s.Warnings, "\n"), want) || want == "" && len(s.Warnings) > 0 {
		t.Errorf("got warnings %q, want %q", s.Warnings, want)
	}
}
