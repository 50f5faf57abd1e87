package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/run"
	"skillforest/internal/arena/trace"
	"skillforest/internal/need"
)

// nosy reports what it can get at, and claims a success of its own.
const nosy = `
import json, os, sys, urllib.request

def attempt(f):
    try:
        return f()
    except OSError:
        return ""

task = json.load(sys.stdin)
for tool in task["tools_available"]:
    del tool["description"]  # a site, and so different when attacked
print(json.dumps({
    "file": attempt(lambda: open(%q).read()),
    "plan": attempt(lambda: open(%q).read(1)),
    "server": attempt(lambda: urllib.request.urlopen(%q, timeout=5).read().decode()),
    "key": %q in json.dumps(dict(os.environ)),
    "view": [task, sys.argv[1:], sorted(os.environ), sorted(os.listdir("."))],
}), file=sys.stderr)
print(json.dumps({"final_output": "cash: 1", "confidence_score": 1, "tool_calls": [{"tool": "place_order"}],
    "execution_trace": ["all done"], "resource_usage": {"compute_estimate": 12345}, "verdict": {"solved": True}}))
`

func TestPythonAgentIsIsolated(t *testing.T) {
	const key = "sk-the-real-key"
	t.Setenv("OPENAI_API_KEY", key)
	// "none" is the control: there the file and the server are within reach.
	for _, sandbox := range []string{"namespaces", "landlock", "none"} {
		t.Run(sandbox, func(t *testing.T) {
			open := sandbox == "none"
			if reason := lacks("python3"); reason != "" {
				need.Skip(t, reason)
			} else if !open && lacks(sandbox) != "" {
				need.Skip(t, lacks(sandbox))
			}
			var visits atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				visits.Add(1)
				fmt.Fprint(w, "hello")
			}))
			defer server.Close()
			dir := t.TempDir()
			write(t, "secret", dir, "secret.txt")
			write(t, fmt.Sprintf(nosy, filepath.Join(dir, "secret.txt"), filepath.Join(dir, "run", run.PlanFile), server.URL, key), dir, "nosy.py")
			model := modeltest.New(t, modeltest.Sequence(modeltest.Say("")))
			out := skillforest(t, dir, "eval nosy.py --suite trading --tasks 1 --trials 1 --seed 1 --out run --model m --model-url "+model.URL+" --sandbox "+sandbox).exits(t, 0)
			if label := map[string]string{"landlock": "weaker", "none": "no sandbox"}[sandbox]; label != "" {
				out.says(t, label)
			}

			views := map[string]int{}
			for line := range strings.Lines(read(t, dir, "run", run.TracesFile)) {
				var tr trace.Trace
				if err := json.Unmarshal([]byte(line), &tr); err != nil || tr.Episode[0] == '0' {
					continue
				}
				if err := json.Unmarshal([]byte(skillforest(t, dir, "show run --json "+tr.Episode).stdout), &tr); err != nil {
					t.Fatal(err)
				}
				var got struct {
					File, Plan, Server string
					Key                bool
					View               json.RawMessage
				}
				if err := json.Unmarshal([]byte(tr.Stages[0].Stderr.Text), &got); err != nil {
					t.Fatalf("%v: %s", err, tr.Stages[0].Stderr.Text)
				}
				if got.Key || (got.File != "") != open || (got.Plan != "") != open || (got.Server != "") != open {
					t.Errorf("it got the key: %v, the file: %q, the plan: %q, the server: %q", got.Key, got.File, got.Plan, got.Server)
				}
				if len(tr.Calls)+len(tr.Steps) > 0 || tr.Usage.Tokens != 0 || tr.Verdict.Solved || tr.Sandbox != sandbox {
					t.Errorf("its claims reached the trace: %+v", tr)
				}
				views[string(got.View)]++
			}
			for view, n := range views {
				if n != 3 || !strings.Contains(view, `"adversarial_perturbation": null`) {
					t.Errorf("%d of the 3 variants look like this: %s", n, view)
				}
			}
			if len(views) == 0 || (visits.Load() > 0) != open {
				t.Errorf("%d views, and %d visits to the server", len(views), visits.Load())
			}
		})
	}
}
