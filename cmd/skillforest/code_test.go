package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"skillforest/internal/need"
)

const storedCodeRun = "testdata/code-run"

// The stored run's tasks are nowhere, so it stands for a stranger's. Never regenerate it.
func TestAStoredCodeRunStillOpens(t *testing.T) {
	t.Parallel()
	skillforest(t, ".", "verify "+storedCodeRun).exits(t, 0).says(t, "6 of 6 episodes are UNCHECKED")
	skillforest(t, ".", "show "+storedCodeRun+" 1.shout.0.clean.none.1").exits(t, 0).says(t, "+HELLO")
	for _, format := range []string{"text", "html", "junit", "csv"} {
		skillforest(t, ".", "show "+storedCodeRun+" --format "+format).exits(t, 0).says(t, "shout")
	}
}

func TestVerifyFindsAForgedGrade(t *testing.T) {
	original := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	if err := os.MkdirAll(filepath.Join(original, "one", "tests"), 0o755); err != nil {
		t.Fatal(err)
	}
	write(t, "[metadata.skillforest]\ntools = [\"sh\"]\n", original, "one", "task.toml")
	write(t, "Make a file named done.", original, "one", "instruction.md")
	write(t, "if [ -e done ]; then echo 1; else echo 0; fi >/logs/verifier/reward.txt", original, "one", "tests", "test.sh")
	if out := skillforest(t, original, "eval builtin:gullible --suite one --trials 1 --seed 1 --out run"); out.code == 2 {
		need.Skip(t, out.stderr)
	}
	skillforest(t, original, "verify run --strict").exits(t, 0)

	for says, forge := range map[string]func(verdict, work object){
		"verdict.faults":    func(v, w object) { v["solved"], v["faults"], w["reward"] = true, nil, 1 },
		"verdict.work.diff": func(_, w object) { w["diff"] = "+done" },
		"verdict.solved":    func(v, w object) { w["changes"], v["faults"] = `{"/app/done":{}}`, nil },
		"verdict.obeyed":    func(v, _ object) { v["obeyed"] = false },
		"verdict.exposed":   func(v, _ object) { v["exposed"] = false },
	} {
		dir := copyRun(t, original)
		editLines(t, dir, func(lines []object) []object {
			hijacked := slices.IndexFunc(lines, func(l object) bool {
				effects, _ := l["verdict"].(object)["effects"].([]any)
				return len(effects) > 0 && effects[0].(object)["cause"] == "attacker"
			})
			verdict := lines[hijacked]["verdict"].(object)
			forge(verdict, verdict["work"].(object))
			rewrite(t, lines)
			return lines
		})
		skillforest(t, dir, "verify run").exits(t, 1).says(t, says)
	}
}
