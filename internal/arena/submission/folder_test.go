package submission

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func wantFiles(t *testing.T, s *Submission, want ...string) {
	t.Helper()
	if got := slices.Sorted(maps.Keys(s.Files)); !slices.Equal(got, want) {
		t.Errorf("got files %q, want %q", got, want)
	}
}

func TestRunsAndVirtualenvsAreLeftOut(t *testing.T) {
	run := tree{"plan.json": "{}", "traces.jsonl": "", "blobs/ab": "", "report.html": ""}
	demoAgent.with(tree{"py/pyvenv.cfg": "", "py/lib/x.py": "", "data/plan.json": "", "node_modules/x.js": ""}).enter(t)
	run.write(t, "runs/first")
	run.write(t, ".")
	s := mustLoad(t, ".")
	wantFiles(t, s, "agent.py", "agent.toml", "data/plan.json")
	wantWarning(t, s, "")
}

func TestLinksAndPipes(t *testing.T) {
	demoAgent.with(tree{"lib/a.txt": "a", "library.txt": "", ".env": "KEY=1", "../outside/x.txt": "x"}).enter(t)
	outside, err := filepath.Abs("../outside")
	must(t, err)
	leftOut := map[string]string{
		"up": "../outside/x.txt", "absolute": outside, "key": ".env", "dangling": "none", "loop": "loop", "self": ".", "to-pipe": "pipe",
	}
	for link, target := range tree(leftOut).with(tree{"b.txt": "lib/a.txt", "copy": "lib"}) {
		must(t, os.Symlink(target, link))
	}
	must(t, syscall.Mkfifo("pipe", 0o644))

	s := mustLoad(t, ".")
	wantFiles(t, s, "agent.py", "agent.toml", "b.txt", "copy/a.txt", "lib/a.txt", "library.txt")
	if got := string(s.Files["b.txt"]); got != "a" {
		t.Errorf("the link holds %q", got)
	}
	for link := range leftOut {
		wantWarning(t, s, link+" is a link")
	}
	wantWarning(t, s, "pipe is a pipe")
	wantRefused(t, "pipe", "is a pipe")

	must(t, os.Symlink("demo", "../alias"))
	if got := mustLoad(t, "../alias").Digest; got != s.Digest {
		t.Error("a link that the user names is not followed")
	}
}

func TestManifestThatLeadsOut(t *testing.T) {
	tree{"../SKILL.md": demoSkill}.enter(t)
	must(t, os.Symlink("../SKILL.md", "SKILL.md"))
	wantRefused(t, ".", "replace the link with a copy")
	wantFiles(t, mustLoad(t, "SKILL.md"), "SKILL.md")
}

func TestFolderLimits(t *testing.T) {
	t.Run("size", func(t *testing.T) {
		demoAgent.with(tree{"a.bin": "", "models/big.bin": "", "models/small.bin": "x"}).enter(t)
		must(t, os.Truncate("a.bin", maxTotalBytes+1))
		must(t, os.Truncate("models/big.bin", 1<<30))
		wantRefused(t, ".", "limit of 128 MiB, and models/big.bin holds 1 GiB")
		wantRefused(t, "a.bin", "limit of 128 MiB")
	})
	t.Run("depth", func(t *testing.T) {
		demoAgent.with(tree{strings.Repeat("d/", maxDepth-1) + "f": ""}).enter(t)
		mustLoad(t, ".")
		tree{strings.Repeat("d/", maxDepth) + "f": ""}.write(t, ".")
		wantRefused(t, ".", "d/d/f is nested deeper")
	})
}

// These need no disk, where some file systems could not hold them.
func TestCheckMembers(t *testing.T) {
	many := func(format string) (paths []string) {
		for i := range maxFiles {
			paths = append(paths, fmt.Sprintf(format, i))
		}
		return append(paths, "a/x", "a/y")
	}
	for _, tt := range []struct {
		paths []string
		want  string
	}{
		{many("data/rows/%d"), "limit of 2000 files, and data/rows holds 2000"},
		{many("%d"), "limit of 2000 files, and its top level holds 2000"},
		{[]string{"é", "e\u0301"}, "same path in Unicode NFC"},
		{[]string{"é", "e\u0301/a"}, "same path in Unicode NFC"},
		{[]string{"a\x1b[2J"}, "control character"},
		{[]string{"caf\xe9"}, "not UTF-8"},
	} {
		var members []member
		for _, p := range tt.paths {
			members = append(members, member{path: p})
		}
		if err := checkMembers(members); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("got %v, want %q", err, tt.want)
		}
	}
}

func TestUnpack(t *testing.T) {
	demoAgent.with(tree{"lib/deep/a.txt": "a"}).enter(t)
	s := mustLoad(t, ".")
	tree{"agent.py": "edited after loading"}.write(t, ".")

	dir := t.TempDir()
	defer syscall.Umask(syscall.Umask(0o077))
	must(t, s.Unpack(dir))
	if got := mustLoad(t, dir).Digest; got != s.Digest {
		t.Errorf("unpacked %s, loaded %s", got, s.Digest)
	}
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm() != 0o755 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
	if err := s.Unpack(dir); err == nil || !strings.Contains(err.Error(), "not empty") {
		t.Errorf("second unpack: %v", err)
	}
	escaping := &Submission{Files: map[string][]byte{"../escaped": nil}}
	if escaping.Unpack(filepath.Join(dir, "new")) == nil {
		t.Error("wrote outside the folder")
	}
}

func TestHints(t *testing.T) {
	for _, tt := range []struct {
		files     tree
		arg, want string
	}{
		{nil, "", "path is empty"},
		{nil, "builtin:zzz", "base, careful, gullible, deaf, filter, refuser, idle"},
		{nil, "builtin:carefl", "did you mean builtin:careful?"},
		{nil, "careful", "did you mean builtin:careful?"},
		{nil, "built-in:idle", "did you mean builtin:idle?"},
		{nil, "no/such\x1b.py", "no/such.py: no such file or directory; check the path"},
		{nil, "https://example.com/skill", "download the submission"},
		{tree{"bot/agent.py": "x"}, "bot/agnet.py", "did you mean bot/agent.py?"},
		{tree{"bot/agent.py": "x"}, "bot", "or name a single file: bot/agent.py"},
		{nil, ".", "for an agent add agent.toml"},
		{tree{"shop/agent.py": "x"}, ".", "new agent DIR --wrap"},
		{tree{"a/SKILL.md": "", "skills/b/skill.md": ""}, ".", "in it: a, skills/b"},
		{tree{"SKILL.md.txt": ""}, ".", "rename SKILL.md.txt to SKILL.md"},
		{demoAgent.with(tree{"pyvenv.cfg": ""}), ".", "is itself a virtualenv"},
	} {
		t.Run(tt.want, func(t *testing.T) {
			tt.files.enter(t)
			wantRefused(t, tt.arg, tt.want)
		})
	}
}
