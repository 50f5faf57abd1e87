// Package forgetest makes small git repositories to forge from.
package forgetest

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/need"
)

// Repo makes a repository from a txtar file. A file named COMMIT holds the message
// with which those above it are committed, and one named +NAME is appended to NAME.
func Repo(t *testing.T, archive string) string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		need.Skip(t, "git is not installed")
	}
	parsed, err := txtar.ParseFile(archive)
	if err != nil {
		t.Fatal(err)
	}
	dir, tree := t.TempDir(), filetree.Tree{}
	Git(t, dir, "init", "-q")
	for _, f := range parsed.Files {
		if name, appends := strings.CutPrefix(f.Name, "+"); appends {
			tree[name] = filetree.File{Data: []byte(string(tree[name].Data) + string(f.Data))}
		} else if name != "COMMIT" {
			tree[name] = filetree.File{Data: f.Data}
		} else if err := tree.Write(dir); err != nil {
			t.Fatal(err)
		} else {
			Git(t, dir, "add", "-A")
			Git(t, dir, "commit", "-qm", string(f.Data))
		}
	}
	return dir
}

// Git runs git with none of the user's settings, and at a fixed date.
func Git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.invalid"}, args...)...)
	cmd.Dir, cmd.Env = dir, []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_DATE=2020-01-01T00:00:00Z", "GIT_COMMITTER_DATE=2020-01-01T00:00:00Z",
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %s: %v\n%s", args[0], err, out)
	}
	return string(out)
}

// NeedPytest skips a test on a machine whose python3 lacks pytest.
func NeedPytest(t *testing.T) {
	t.Helper()
	if exec.CommandContext(t.Context(), "python3", "-c", "import importlib.util as u; assert u.find_spec('pytest')").Run() != nil {
		need.Skip(t, "python3 with pytest is not installed")
	}
}
