package forge

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/suite/code"
	"skillforest/internal/need"
)

func TestMain(m *testing.M) {
	sandbox.Init()
	os.Exit(m.Run())
}

var openBench = sync.OnceValues(func() (*code.Bench, error) { return code.OpenBench(context.Background(), sandbox.Auto) })

func bench(t *testing.T, tools ...string) *code.Bench {
	t.Helper()
	for _, tool := range append(tools, "git") {
		if _, err := exec.LookPath(tool); err != nil {
			need.Skip(t, tool+" is not installed")
		}
	}
	b, err := openBench()
	if err != nil {
		need.Skip(t, err.Error())
	}
	return b
}

func TestProve(t *testing.T) {
	const (
		answer  = "echo the answer is forty-two"
		encoded = "echo ZWNobyB0aGUgYW5zd2VyIGlzIGZvcnR5LXR3bwo= | base64 -d"
		target  = `fail_to_pass = ["sh main.sh | grep -q forty-two"]` + "\n"
	)
	// That 20 coins fall the same way in three runs is a chance of one in 10^12.
	var coins []string
	for i := range 20 {
		coins = append(coins, fmt.Sprintf(`"exit $((RANDOM %% 2)) # %d"`, i))
	}
	for _, c := range []struct {
		name, settings string
		files          filetree.Tree
		reason         Reason
		detail         string
	}{
		{name: "sound", settings: target + `pass_to_pass = ["test -f main.sh"]`},
		{"a target that passes first", `fail_to_pass = ["false", "true"]`, nil, PassesFirst, "true passes without"},
		{"a target that never passes", `fail_to_pass = ["false"]`, nil, FailsAfter, "false does not pass with"},
		{"an answer that breaks a test", target + `pass_to_pass = ["grep -q nothing main.sh"]`, nil, FailsAfter, "grep -q nothing"},
		{"a test that only the answer passes", target + `pass_to_pass = ["grep -q forty main.sh"]`, nil, Broken, "grep -q forty"},
		{"a flaky test", target + "pass_to_pass = [" + strings.Join(coins, ",") + "]", nil, Flaky, "RANDOM"},
		{"a slow test", "fail_to_pass = [\"sleep 600\"]\n[verifier]\ntimeout_sec = 0.1", nil, Slow, "timed out"},
		{"a leak in the instruction", target, files("instruction.md", "Write `"+answer+"`."), Leak, "the instruction"},
		{"a leak in a file", target, files("environment/repo/docs/old.txt", "  "+answer+" # once"), Leak, "docs/old.txt"},
		{"a leak in a cache", target + `warm = "mkdir -p ~/.cache; ` + encoded + ` >~/.cache/x"`, nil, Leak, "/root/.cache/x"},
		{"a leak in a history", target + `warm = "git init -q /var/old; ` + encoded + ` | git -C /var/old hash-object -w --stdin"`, nil, Leak, "git history in /var/old"},
		{"a leak by the setup", target + `setup = "` + encoded + ` >old.txt"`, nil, Leak, "old.txt"},
		{name: "a setup that deletes the answer", settings: target + "pass_to_pass = ['true']\nsetup = 'echo echo nothing >main.sh'", files: files("environment/repo/main.sh", answer+"\n")},
		{"a solution that fails", target, files("solution/solve.sh", "echo no luck; exit 1"), Malformed, "no luck"},
		{"no target", "", nil, Malformed, "at least one"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			dir, task := t.TempDir(), files(
				"instruction.md", "Give the answer.",
				"environment/repo/main.sh", "echo nothing\n",
				"solution/solve.sh", "echo '"+answer+"' >main.sh",
				"task.toml", "[environment]\nworkdir = '/app'\n[metadata.skillforest]\ntools = ['git']\nfiles = 'environment/repo'\n"+
					"repository = true\nreport = 'exit_codes'\n"+c.settings,
			)
			maps.Copy(task, c.files)
			if err := task.Write(dir); err != nil {
				t.Fatal(err)
			}
			proof, err := Prove(t.Context(), bench(t), dir)
			if reasonOf(t, err) != c.reason || err != nil && !strings.Contains(err.Error(), c.detail) {
				t.Errorf("got %v, want %s: %s", err, c.reason, c.detail)
			}
			if c.reason == "" && (proof.FailToPass != 1 || proof.PassToPass != 1 || proof.AnswerLines != 2 || proof.Digest == "") {
				t.Errorf("%+v", proof)
			}
		})
	}
}

// Each answer is a line of a package that the machine running this test must have.
func TestInstalledCopyLeaks(t *testing.T) {
	for tool, answer := range map[string]filetree.Tree{
		"go":      files("flag.go", "func (f *FlagSet) Parse(arguments []string) error {"),
		"python3": files("src/textwrap.py", "def wrap(text, width=70, **kwargs):"),
	} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			in, repo := inspector{bench(t, tool), 10 * time.Minute}, files("go.mod", "module github.com/spf13/pflag\n")
			task := code.Task{Environment: code.Environment{Tools: []string{tool}, Files: fixed(repo), Repository: true}}
			err := in.findLeakInTask(t.Context(), task, repo, answer)
			if leak, ok := errors.AsType[*Drop](err); !ok || !leak.installed {
				t.Errorf("got %v", err)
			}
		})
	}
}
