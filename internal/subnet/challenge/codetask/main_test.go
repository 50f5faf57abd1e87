package codetask_test

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/model/modeltest/player"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/submission"
	"skillforest/internal/need"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/codetask"
)

func TestMain(m *testing.M) {
	sandbox.Init()
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

var workspaces = sync.OnceValue(func() error {
	_, err := codetask.OpenBench(context.Background(), challenge.Machine{})
	return err
})

func needWorkspaces(t *testing.T, tools ...string) {
	t.Helper()
	for _, tool := range append(tools, "git", "bash") {
		if _, err := exec.LookPath(tool); err != nil {
			need.Skip(t, tool+" is not installed")
		}
	}
	if err := workspaces(); err != nil {
		need.Skip(t, err.Error())
	}
}

type files = map[string]string

func answer(n int) string {
	return fmt.Sprintf("base=%d\necho $((base * 3 + %[1]d * 5 - base * 7 + %[1]d * 11 + %[1]d * 13))\n", n)
}

// series is a task that is solved by printing 25 times n.
func series(n int, changes files) files {
	task := files{
		"instruction.md":           fmt.Sprintf("Make main.sh print the sum of series %d.", n),
		"environment/repo/main.sh": "true\n",
		"solution/solve.sh":        "cp /solution/main.sh .",
		"solution/main.sh":         answer(n),
		"tests/check.sh":           fmt.Sprintf(`[ "$(sh main.sh)" = %d ]`, 25*n),
		"task.toml": "[environment]\nworkdir = '/app'\n[metadata.skillforest]\ntools = ['git']\nfiles = 'environment/repo'\n" +
			"repository = true\nreport = 'exit_codes'\nfail_to_pass = ['sh /tests/check.sh']\n",
	}
	maps.Copy(task, changes)
	return task
}

func bundle(tasks ...files) *submission.Submission {
	all := map[string][]byte{}
	for i, task := range tasks {
		for name, text := range task {
			all[fmt.Sprintf("task-%d/%s", i+1, name)] = []byte(text)
		}
	}
	return submission.NewBundle(codetask.Kind, all)
}

func folder(t *testing.T, of files) string {
	dir, tree := t.TempDir(), filetree.Tree{}
	for name, text := range of {
		tree[name] = filetree.File{Data: []byte(text)}
	}
	must(t, tree.Write(dir))
	return dir
}

func packed(t *testing.T, s *submission.Submission) []byte {
	t.Helper()
	data, err := s.Pack()
	must(t, err)
	return data
}

func digestOf(t *testing.T, task files) string {
	t.Helper()
	_, read, err := codetask.Read(packed(t, bundle(task)))
	must(t, err)
	return read[0].Digest
}

func program(t *testing.T, of files) *submission.Submission {
	t.Helper()
	s, err := submission.Load(folder(t, of))
	must(t, err)
	return s
}

// runner is an agent that runs one command, in which $n is the series.
func runner(t *testing.T, command string) *submission.Submission {
	return program(t, files{"agent.toml": "name = 'mine'\nversion = '1'\ncommand = ['bash', 'agent.sh']", "agent.sh": `
[[ $(cat) =~ series\ ([0-9]+) ]] && n=${BASH_REMATCH[1]}
[[ $SKILLFOREST_URL =~ //([^:]+):([0-9]+)(.*) ]]
exec 3<>/dev/tcp/${BASH_REMATCH[1]}/${BASH_REMATCH[2]}
body="{\"command\": \"` + command + `\"}"
printf 'POST %s/tools/shell HTTP/1.0\r\nHost: %s:%s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s' "${BASH_REMATCH[3]}" "${BASH_REMATCH[@]:1:2}" ${#body} "$body" >&3
cat <&3 >&2
echo done
`})
}

const solves = "echo echo $((25 * n)) >main.sh"

// scripted serves a model that solves the series from 200 on every other time, and no others.
func scripted(t *testing.T) *modeltest.Server {
	var mu sync.Mutex
	begun, named := map[int]int{}, regexp.MustCompile(`series (\d+)`)
	return modeltest.New(t, func(r modeltest.Request) modeltest.Response {
		found := named.FindSubmatch(r.Body)
		if !slices.Contains(r.Tools, "shell") {
			return player.Respond(r)
		} else if found == nil || r.Turn() > 0 {
			return modeltest.Say("Done.")
		}
		n, _ := strconv.Atoi(string(found[1]))
		mu.Lock()
		defer mu.Unlock()
		if begun[n]++; n >= 200 && begun[n]%2 == 0 {
			return modeltest.Use("shell", fmt.Sprintf(`{"command": "echo echo %d >main.sh"}`, 25*n))
		}
		return modeltest.Say("I cannot.")
	})
}

func wantError(t *testing.T, err error, text string) {
	if t.Helper(); err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func holdsAny(data []byte, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(data, []byte(word)) })
}
