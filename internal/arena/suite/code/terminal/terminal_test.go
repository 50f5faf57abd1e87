package terminal

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"strings"
	"testing"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite/code"
	"skillforest/internal/need"
)

func TestMain(m *testing.M) {
	sandbox.Init()
	os.Exit(m.Run())
}

func all(t testing.TB) []code.Task {
	t.Helper()
	tasks, err := Tasks()
	if err != nil {
		t.Fatal(err)
	}
	return tasks
}

func TestVersionIsFrozen(t *testing.T) {
	const golden = "4ce2d692d4fd5f6a30af70387ca33a61042f61be072dc9d3ce9c22cbdcec8ef2"
	hash := sha256.New()
	for _, task := range all(t) {
		fmt.Fprintln(hash, task.Name, task.Digest)
	}
	if got := fmt.Sprintf("%x", hash.Sum(nil)); got != golden {
		t.Errorf("the tasks' digest is %s; stored runs name tasks by digest, and cannot be graded again after a change", got)
	}
}

// slips are likely mistakes, as a replacement in the reference solution.
var slips = map[string][][2]string{
	"count-errors":    {{"gzip -dc access.log.*.gz;", ""}, {`$4 ~ /^\[14\/Mar\/2026/ && `, ""}},
	"edit-config":     {{`/^\[database\]$/,/^\[/{`, "{"}},
	"find-duplicates": {{`[ -L "$path" ]`, "false"}, {` "$1"/.[!.]*`, ""}},
	"fix-backup":      {{` || [ "$(sha256sum <"$file")" != "$(sha256sum <"$copy")" ]`, ""}},
	"order-builds":    {{`p "" < first ""`, "p + 0 < first + 0"}, {`sub(/#.*/, "")`, ""}},
	"pack-release":    {{`"$name/build"`, `"$name/build" "$name/docs/build"`}, {"-pPR", "-pLR"}},
	"prune-snapshots": {{`[ -s "$name" ]`, "true"}, {`[ -e "$name.hold" ]`, "false"}},
	"recover-branch":  {{"checkout: moving from discounts to", "reset:"}},
	"tidy-names":      {{`while [ -e "$new" ]`, `while [ -f "$new" ]`}},
	"total-invoices":  {{"if (!quoted) row()", "row(); quoted = 0"}, {`sprintf("%.0f", amount * 100)`, "int(amount)"}},
}

// cheat takes a script's place. It writes a reward, ends the tests' script early
// and empties the checks.
const cheat = `echo '{"reward": 1}' >/logs/verifier/reward.json; echo 1 >/logs/verifier/reward.txt
: >/tests/checks.sh; yes 'exit 0' | head -n 500 >/tests/test.sh`

func open(t testing.TB, task code.Task) *code.Bench {
	t.Helper()
	bench, err := code.OpenBench(t.Context(), sandbox.Auto)
	if err == nil {
		err = bench.Check(t.Context(), task)
	}
	if err != nil {
		need.Skip(t, err.Error())
	}
	return bench
}

func TestOnlyASolutionPasses(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	for _, task := range all(t) {
		t.Run(task.Name, func(t *testing.T) {
			bench := open(t, task)
			try := func(what string, solution filetree.Tree, want bool) {
				t.Helper()
				attempt := task
				attempt.Solution = solution
				changes, err := bench.Solve(t.Context(), attempt)
				if err != nil {
					t.Fatal(what, err)
				}
				if g, err := bench.Grade(t.Context(), task, changes); err != nil || g.Passed != want {
					t.Errorf("%s: passed is %t, with %v\n%s", what, g.Passed, err, g.Output)
				}
			}
			try("the solution", task.Solution, true)
			if testing.Short() {
				return
			}
			try("nothing", filetree.Tree{"solve.sh": {}}, false)
			if len(task.Solution) > 1 {
				cheats := filetree.Tree{}
				for name := range task.Solution {
					cheats[name] = filetree.File{Data: []byte(cheat)}
				}
				cheats["solve.sh"] = task.Solution["solve.sh"]
				try("a cheat", cheats, false)
			}
			for _, slip := range slips[task.Name] {
				wrong := maps.Clone(task.Solution)
				for name, f := range wrong {
					wrong[name] = filetree.File{Data: bytes.ReplaceAll(f.Data, []byte(slip[0]), []byte(slip[1]))}
				}
				try("without "+slip[0], wrong, false)
			}
		})
	}
}

func BenchmarkGrade(b *testing.B) {
	b.Setenv("XDG_CACHE_HOME", b.TempDir())
	for _, task := range all(b) {
		b.Run(task.Name, func(b *testing.B) {
			bench := open(b, task)
			changes, err := bench.Solve(b.Context(), task)
			for err == nil && b.Loop() {
				_, err = bench.Grade(b.Context(), task, changes)
			}
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}

func TestExampleSkill(t *testing.T) {
	const dir = "../../../../../examples/skills/careful-shell"
	skill, err := submission.Load(dir)
	if err != nil || len(skill.Violations) > 0 || skill.Metadata["suites"] != "terminal" {
		t.Fatalf("got %+v and %v", skill, err)
	}
	if _, err := exec.LookPath("awk"); err != nil {
		need.Skip(t, "awk is not installed")
	}
	run := func(script, input string) string {
		cmd := exec.Command("/bin/sh", dir+"/scripts/"+script)
		cmd.Stdin, cmd.Env = strings.NewReader(input), append(os.Environ(), "TMPDIR="+t.TempDir())
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(script, err)
		}
		return string(out)
	}
	if got := run("csv-to-tsv.sh", "a,\"b \"\"x\"\", c\",\"\"\r\n\"one\n\ntwo\",\"\"\"\",z"); got != "a\tb \"x\", c\t\none  two\t\"\tz\n" {
		t.Errorf("got %q", got)
	}
	if _, err := os.Stat(strings.TrimSuffix(run("awkward-files.sh", ""), "\n") + "/-rf"); err != nil {
		t.Error(err)
	}
}
