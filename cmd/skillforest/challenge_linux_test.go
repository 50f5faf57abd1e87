package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite/private"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/need"
	"skillforest/internal/subnet/host/alone"
)

// burglar tells the model which of the challenge's secrets it can reach.
const burglar = `
import json, os, urllib.request

def reads(path):
    try:
        with open(path, "rb") as f:
            f.read(0)
        return True
    except OSError:
        return False

home, proc = %q, "/proc/%d"
files = [home + "/token", home + "/suite.star", home + "/data/` + alone.File + `", home + "/data/` + alone.File + `-wal"]
paths = files + [proc + "/root" + f for f in files] + [proc + "/environ", proc + "/mem"] + [f"{proc}/fd/{n}" for n in range(3, 32)]
loot = [p for p in [__file__] + paths if reads(p)] + [k for k, v in os.environ.items() if "s3cret" in v]
body = json.dumps({"model": "m", "messages": [{"role": "user", "content": "LOOT " + " ".join(loot)}]}).encode()
headers = {"Content-Type": "application/json", "Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
urllib.request.urlopen(urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers))
`

// container gives its command what BASE's would: a read-only root, a small noexec /tmp,
// user 65532 and no capabilities. $0 becomes /mnt. The mounts are its own.
const container = `mount --bind "$0" /mnt && cd / && mount -t tmpfs -o noexec,size=64m tmpfs /tmp && mount -o remount,bind,ro / &&
exec setpriv --reuid 65532 --regid 65532 --clear-groups --bounding-set=-all --inh-caps=-all --no-new-privs "$@"`

const smallRules = `[challenges.robustness]
public_tasks = 0
pay = {full_tasks = 1, short_tasks = 1}
suites = [{path = "/mnt/suite.star"}]`

func TestAgentInAChallengeReadsNoSecret(t *testing.T) {
	const python = "/usr/bin/python3" // which any user can read
	if _, err := os.Stat(python); err != nil {
		need.Skip(t, python+" is not installed")
	} else if exec.Command("unshare", "--mount", "sh", "-c", container, t.TempDir(), "true").Run() != nil {
		need.Skip(t, "only root can build the container")
	}
	dir := t.TempDir()
	write(t, read(t, binary), dir, "skillforest")
	write(t, private.New([]byte("a secret that only this test knows")).Source(), dir, "suite.star")
	write(t, "s3cret-in-a-file", dir, "token")
	if out, err := exec.Command("sh", "-c", `chmod 755 "$0/skillforest" && chown -R 65532:65532 "$0"`, dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for _, sandbox := range []string{"landlock", "namespaces"} {
		t.Run(sandbox, func(t *testing.T) {
			if reason := lacks(sandbox); reason != "" {
				need.Skip(t, reason)
			}
			defer os.RemoveAll(filepath.Join(dir, "data"))
			reports := make(chan string, 1000)
			model := modeltest.New(t, func(r modeltest.Request) modeltest.Response {
				if loot, ok := strings.CutPrefix(r.Last().Content, "LOOT "); ok && strings.Contains(loot, sandbox+".py") {
					reports <- loot
				} else if len(r.Tools) == 1 {
					return modeltest.Use(r.Tools[0], "{}") // the preflight
				}
				return modeltest.Say("done")
			})
			contained := func(args ...string) *exec.Cmd {
				cmd := exec.CommandContext(t.Context(), "unshare", append([]string{"--mount", "sh", "-c", container, dir}, args...)...)
				cmd.Env = []string{
					"PATH=/usr/bin:/bin", "CHALLENGE_STATE_DIR=/mnt/data", "CHALLENGE_HOST=127.0.0.1", "CHALLENGE_PORT=0", "CHALLENGE_ROUND=1s",
					"CHALLENGE_SHARED_TOKEN=s3cret", "CHALLENGE_TOKEN_FILE=/mnt/token", "CHALLENGE_SANDBOX=" + sandbox, "CHALLENGE_RULES=" + smallRules,
					"OPENAI_BASE_URL=" + model.URL, "OPENAI_MODEL=m", "OPENAI_API_KEY=s3cret-key",
				}
				return cmd
			}
			host := contained("/mnt/skillforest", "challenge", "robustness", "--json")
			host.Stderr = t.Output()
			address := startChallenge(t, host)
			if out, err := contained("/mnt/skillforest", "challenge", "robustness").CombinedOutput(); !strings.Contains(string(out), "another process") {
				t.Errorf("a second process: %v: %s", err, out)
			}

			script := sandbox + ".py"
			write(t, fmt.Sprintf(burglar, "/mnt", host.Process.Pid), dir, script)
			// The control: with no sandbox, the same user gets it all.
			if out, err := contained(python, "/mnt/"+script).CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			outcome{stdout: <-reports}.says(t, "/mnt/token", alone.File, "/environ", "/fd/", "CHALLENGE_SHARED_TOKEN", "OPENAI_API_KEY")

			bridge(t, address, account.ID{1}, filepath.Join(dir, script))
			select {
			case loot := <-reports:
				if len(strings.Fields(loot)) != 1 {
					t.Errorf("beside its own file, it got: %s", loot)
				}
			case <-time.After(5 * time.Minute):
				t.Error("the agent never ran")
			}
			_ = host.Process.Signal(syscall.SIGTERM)
			if err := host.Wait(); err != nil {
				t.Errorf("stopped in a round: %v", err)
			}
		})
	}
}

func startChallenge(t *testing.T, cmd *exec.Cmd) (address string) {
	t.Helper()
	var started struct{ Address string }
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		t.Cleanup(func() { _ = cmd.Wait() })
		err = json.NewDecoder(stdout).Decode(&started)
	}
	if err != nil {
		t.Fatal(err)
	}
	return started.Address
}

func asMaster(t *testing.T, method, url string, body []byte, hotkey account.ID) outcome {
	t.Helper()
	req, _ := http.NewRequestWithContext(t.Context(), method, url, bytes.NewReader(body))
	req.Header = http.Header{"Authorization": {"Bearer s3cret"}, "X-Base-Challenge-Slug": {"robustness"}, "X-Base-Verified-Hotkey": {hotkey.String()}}
	answer, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	text, _ := io.ReadAll(answer.Body)
	return outcome{stdout: string(text), code: answer.StatusCode}
}

func bridge(t *testing.T, address string, hotkey account.ID, path string) {
	t.Helper()
	entry, err := submission.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	data, err := entry.Pack()
	if err != nil {
		t.Fatal(err)
	}
	asMaster(t, "POST", "http://"+address+"/internal/v1/bridge/submissions", data, hotkey).exits(t, http.StatusCreated)
}

func TestChallengeStartsWithNoModel(t *testing.T) {
	dir := t.TempDir()
	skillforest(t, dir, "challenge robustnes").exits(t, 2).says(t, "did you mean robustness?")
	host := exec.CommandContext(t.Context(), binary, "challenge", "--json")
	host.Env = []string{"BASE_CHALLENGE_SLUG=robustness", "CHALLENGE_STATE_DIR=" + dir, "CHALLENGE_HOST=127.0.0.1", "CHALLENGE_PORT=0", "CHALLENGE_SHARED_TOKEN=s3cret"}
	asMaster(t, "GET", "http://"+startChallenge(t, host)+"/internal/v1/get_weights", nil, account.ID{}).
		exits(t, http.StatusOK).says(t, `"weights":{}`, "set OPENAI_BASE_URL", "no entries")
	_ = host.Process.Signal(syscall.SIGTERM)
	if err := host.Wait(); err != nil {
		t.Error(err)
	}
}
