package gitrepo

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/need"
)

var limits = filetree.Limits{Files: 10, Bytes: 1000}

// made gives a folder whose "origin" has two commits, after script has run in that.
func made(t *testing.T, script string) string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		need.Skip(t, "git is not installed")
	}
	dir := t.TempDir()
	cmd := exec.Command("/bin/sh", "-ec", `git init -q origin; cd origin; git config user.name A; git config user.email a@example.invalid
mkdir bin; echo run >bin/tool; chmod +x bin/tool; ln -s bin/tool link; printf 'a\r\n' >'é b'; echo '* filter=f export-ignore' >.gitattributes
git add .; git update-index --add --cacheinfo 160000,1111111111111111111111111111111111111111,module; git commit -qm one
echo answer >fix; git add fix; git commit -qm two
`+script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "RAN=" + dir + "/ran"}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	t.Cleanup(func() {
		if _, err := os.Stat(dir + "/ran"); err == nil {
			t.Error("a command from the repository's configuration ran")
		}
	})
	return dir
}

func tree(t *testing.T, dir, rev string, limits filetree.Limits) (filetree.Tree, error) {
	t.Helper()
	repo, err := Open(dir)
	if err != nil {
		return nil, err
	}
	return repo.Tree(t.Context(), rev, limits)
}

func TestTreeIsTheCommitAsStored(t *testing.T) {
	dir := made(t, `git clone -q --bare . ../bare; git replace HEAD^^{tree} HEAD^{tree}
for key in filter.f.smudge filter.f.clean core.fsmonitor core.pager; do git config $key "touch $RAN"; done`)
	want := filetree.Tree{
		".gitattributes": {Data: []byte("* filter=f export-ignore\n")}, "bin/tool": {Data: []byte("run\n"), Mode: 0o755},
		"link": {Link: "bin/tool"}, "module": {Dir: true}, "é b": {Data: []byte("a\r\n")},
	}
	for _, name := range []string{"origin", "bare"} {
		if got, err := tree(t, filepath.Join(dir, name), "HEAD^", limits); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v and %v", name, got, err)
		}
	}
	if _, err := tree(t, dir+"/origin", "HEAD", filetree.Limits{Files: 10, Bytes: 5}); !errors.Is(err, filetree.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestRefusals(t *testing.T) {
	dir := made(t, `git config uploadpack.allowFilter true; git clone -q --bare --filter=blob:none "file://$PWD" ../partial
git -C ../partial config remote.origin.uploadpack "touch $RAN; git-upload-pack"; git -C ../partial config protocol.file.allow always
git tag unsafe $(git commit-tree -m x $(printf '100644 blob %s\t.GIT\n' $(git rev-parse HEAD:fix) | git mktree))`)
	for _, test := range [][3]string{
		{"partial", "HEAD", "without --filter"},
		{"origin", "unsafe", "unsafe path"},
		{"origin", "--all", "has no commit --all"},
		{"origin/bin", "HEAD", "not the top of a git repository"},
	} {
		if _, err := tree(t, filepath.Join(dir, test[0]), test[1], limits); err == nil || !strings.Contains(err.Error(), test[2]) {
			t.Errorf("%q: got %v", test, err)
		}
	}
}
