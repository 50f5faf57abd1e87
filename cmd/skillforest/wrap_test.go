package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"skillforest/internal/arena/starter"
	"skillforest/internal/arena/starter/wrap"
	"skillforest/internal/need"
)

// wrapped copies a project of testdata/wrap, and puts the adapter around target.
func wrapped(t *testing.T, project, target, tools string) string {
	t.Helper()
	if reason := lacks("python3") + lacks("auto"); reason != "" {
		need.Skip(t, reason)
	}
	dir := t.TempDir()
	copyFolder(t, dir, filepath.Join("testdata/wrap", project))
	files, err := wrap.Files(dir, project, target)
	if err != nil {
		t.Fatal(err)
	}
	files[wrap.Adapter] = []byte(strings.Replace(string(files[wrap.Adapter]), "= {\n", "= {\n"+tools+"\n", 1))
	if _, err := starter.Write(dir, files, 0o644); err != nil {
		t.Fatal(err)
	}
	return dir
}

// Each agent has a tool of its own, under its framework's decorator, and takes the rest.
func TestWrappedFrameworks(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"openai-agents", "langgraph"} {
		t.Run(name, func(t *testing.T) {
			bin := filepath.Join(installed(t, name), "bin")
			solves(t, wrapped(t, name, "bot:run", `"bot:read_notices": "read_notices"`), bin, "auto", "--suite trading")
		})
	}
}

func TestWrappedAgentIsNotScoredUntilItIsReady(t *testing.T) {
	t.Parallel()
	dir := wrapped(t, "plain", "shop.agent:run", "")
	notReady := func(why ...string) {
		t.Helper()
		// The variable is the shell's, and so does not reach the agent.
		shell(t, dir, "", "SHOP_KEY=real skillforest eval . --tasks 1 --out run").exits(t, 2).says(t, why...)
		if traces, _ := os.ReadFile(filepath.Join(dir, "run/traces.jsonl")); len(traces) > 0 {
			t.Errorf("it was scored: %s", traces)
		}
	}
	write(t, "import not_there\n", dir, "src/shop/__init__.py")
	notReady("No module named 'not_there'", "-m pip install")
	write(t, "import os\nKEY = os.environ['SHOP_KEY']\n", dir, "src/shop/__init__.py")
	notReady("SHOP_KEY is not set", "[env] in agent.toml")

	write(t, read(t, dir, "agent.toml")+"SHOP_KEY = \"dummy\"\n", dir, "agent.toml")
	solves(t, dir, "", "auto", "")
}
