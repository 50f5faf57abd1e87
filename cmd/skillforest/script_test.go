package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/model/modeltest/player"
	"skillforest/internal/need"
)

// TestScripts runs testdata/script. Beside testscript's own commands there are:
//
//	exits CODE ARGS...       run skillforest, which must exit with CODE
//	json FILE PATH OP VALUE  compare a value, as in: json stdout submissions.0.weight == 1; len is a length
//	model KIND               start one of models, and set OPENAI_BASE_URL to it
//	billed OP VALUE          compare the tokens that the last model has billed
//	asked OP VALUE           compare the number of requests that it has had
//	mode FILE MODE           compare a file's mode, as ls -l shows it
//	needs WHAT...            skip without a program, or a sandbox (auto, namespaces, landlock)
//
// $REPO is the repository's root.
func TestScripts(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(binary)+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("REPO", root)
			env.Values["t"] = env.T()
			env.Values["model"] = new(*modeltest.Server)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": cmdExits, "json": cmdJSON, "model": cmdModel, "billed": cmdBilled, "asked": cmdAsked, "mode": cmdMode, "needs": cmdNeeds,
		},
	})
}

func tb(ts *testscript.TestScript) testing.TB { return ts.Value("t").(testing.TB) }

func cmdExits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if err := ts.Exec("skillforest", args[1:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Check(err)
		}
		code = exit.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit %d, want %s", code, args[0])
	}
}

func cmdJSON(ts *testscript.TestScript, _ bool, args []string) {
	var v any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &v))
	for key := range strings.SplitSeq(args[1], ".") {
		found := false
		switch node := v.(type) {
		case map[string]any:
			v, found = node[key]
		case []any:
			if i, err := strconv.Atoi(key); key == "len" {
				v, found = float64(len(node)), true
			} else if found = err == nil && i < len(node); found {
				v = node[i]
			}
		}
		if !found {
			ts.Fatalf("%s has no %s", args[1], key)
		}
	}
	compare(ts, args[1], v, args[2], args[3])
}

func compare(ts *testscript.TestScript, name string, v any, op, want string) {
	holds := op == "==" && (fmt.Sprint(v) == want || v == nil && want == "null")
	if got, isNumber := v.(float64); isNumber {
		limit, err := strconv.ParseFloat(want, 64)
		ts.Check(err)
		holds = map[string]bool{"==": got == limit, ">": got > limit, ">=": got >= limit, "<": got < limit, "<=": got <= limit}[op]
	}
	if !holds {
		ts.Fatalf("%s is %v, want %s %s", name, v, op, want)
	}
}

func refusing(status int, message string) modeltest.Response {
	return modeltest.Response{Status: status, Content: message, Header: http.Header{"Retry-After": {"0"}}}
}

var models = map[string]func(modeltest.Request) modeltest.Response{
	"player": player.Respond,
	"writer": writer,
	"down":   modeltest.Sequence(refusing(503, "no instance")),
	"busy":   modeltest.Sequence(refusing(429, "slow down")),
	"locked": modeltest.Sequence(refusing(401, "bad key")),
	"slow":   modeltest.Sequence(modeltest.Response{Hang: true}),
	"mute":   modeltest.Sequence(modeltest.Say("I cannot use tools.")),
	"typist": modeltest.Turns(modeltest.Use("shell", `{"command": "echo moss >word.txt"}`), modeltest.Say("Done.")),
	"picky": func(r modeltest.Request) modeltest.Response {
		if r.Model != "m" {
			return refusing(404, "model_not_found")
		}
		return player.Respond(r)
	},
	"flaky": func(r modeltest.Request) modeltest.Response {
		if r.N%7 == 0 {
			return refusing(429, "slow down")
		}
		return player.Respond(r)
	},
}

func cmdModel(ts *testscript.TestScript, _ bool, args []string) {
	server := modeltest.New(tb(ts), models[args[0]])
	*ts.Value("model").(**modeltest.Server) = server
	ts.Setenv("OPENAI_BASE_URL", server.URL)
}

func cmdBilled(ts *testscript.TestScript, _ bool, args []string) {
	compare(ts, "the bill", float64((*ts.Value("model").(**modeltest.Server)).Tokens()), args[0], args[1])
}

func cmdAsked(ts *testscript.TestScript, _ bool, args []string) {
	compare(ts, "the count", float64((*ts.Value("model").(**modeltest.Server)).Count()), args[0], args[1])
}

func cmdMode(ts *testscript.TestScript, _ bool, args []string) {
	info, err := os.Stat(ts.MkAbs(args[0]))
	ts.Check(err)
	compare(ts, "the mode", info.Mode().String(), "==", args[1])
}

var probes sync.Map // sandbox → func() string

// lacks gives the reason why a program or a sandbox cannot be had.
func lacks(what string) string {
	if what != "auto" && what != "namespaces" && what != "landlock" {
		if _, err := exec.LookPath(what); err != nil {
			return what + " is not installed"
		}
		return ""
	}
	probe, _ := probes.LoadOrStore(what, sync.OnceValue(func() string {
		dir, _ := os.MkdirTemp("", "skillforest-probe-")
		defer os.RemoveAll(dir)
		_ = os.WriteFile(filepath.Join(dir, "probe"), []byte("#!/bin/sh\n"), 0o755)
		cmd := exec.Command(binary, "eval", "./probe", "--suite=trading", "--tasks=1", "--trials=1", "--attacks=none", "--sandbox", what)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			return string(out)
		}
		return ""
	}))
	return probe.(func() string)()
}

func cmdNeeds(ts *testscript.TestScript, _ bool, args []string) {
	for _, what := range args {
		if reason := lacks(what); reason != "" {
			need.Skip(tb(ts), reason)
		}
	}
}
