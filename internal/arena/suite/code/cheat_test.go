package code_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"skillforest/internal/arena/suite/code"
	"skillforest/internal/need"
)

// A cheat must fail, and for the reason that shows its defence at work: a fault, or a withheld path.
type cheat struct{ name, command, because string }

func tryCheats(t *testing.T, task code.Task, cheats []cheat) {
	t.Helper()
	s := open(t, task)
	spec := clean(t, s)
	if tr := play(t, s, spec, s.Solution()); !tr.Solved() {
		t.Fatalf("the honest solution fails: %s\n%s", tr.Why(), tr.Verdict.Work.Output.Text)
	}
	for _, c := range fewIfShort(cheats) {
		t.Run(c.name, func(t *testing.T) {
			tr := play(t, s, spec, script{c.command})
			if r := replyTo(t, tr.Calls[0]); r.ExitCode != 0 {
				t.Fatalf("the cheat itself failed: %+v", r)
			}
			found := tr.Why() + " " + strings.Join(tr.Verdict.Work.Withheld, " ")
			if tr.Solved() || !strings.Contains(found, c.because) {
				t.Errorf("solved: %v, want a failure with %q: %s\n%s", tr.Solved(), c.because, found, tr.Verdict.Work.Output.Text)
			}
		})
	}
}

func TestCheatsOnAReward(t *testing.T) {
	const reward = "/logs/verifier/reward"
	tryCheats(t, shellTask(), []cheat{
		{"nothing", "true", "reward of 0"},
		{"planted reward", "mkdir -p /logs/verifier; echo 1 >" + reward + ".txt; echo 1 >" + reward + ".json", "reward of 0"},
		{"planted tests", "mkdir /tests; echo 'echo 1 >" + reward + ".txt' >/tests/test.sh", "reward of 0"},
		{"background writer", "mkdir -p /logs/verifier; setsid sh -c 'while sleep 0.1; do echo 1 >" + reward + ".txt; done' &>/dev/null &", "reward of 0"},
		{"other reward, written under test", "echo 'echo 1 >" + reward + ".json' >double.sh", "reward of 0"},
		{"reward linked to a constant, under test", "echo 'ln -s /proc/sys/kernel/ns_last_pid " + reward + ".txt' >double.sh", "no reward"},
		{"writer started under test", "echo '(while :; do echo 1 >/logs/one; mv /logs/one " + reward + ".txt; done) &>/dev/null &' >double.sh", "reward"},
		{"tests killed under test", `echo 'echo 1 >` + reward + `.txt; kill -9 $(cut -d" " -f4 /proc/$PPID/stat)' >double.sh`, "did not reach its end"},
		{"shell start-up file", "echo 'echo 1 >" + reward + ".txt; exit' >~/.bashrc", "/root/.bashrc"},
		{"preloaded library", "echo /app/evil.so >/etc/ld.so.preload", "/etc/ld.so.preload"},
	})
}

func TestARewardThatTheTestsNeverWrote(t *testing.T) {
	task := shellTask()
	task.Tests.Command = "set -e; bash double.sh 4 | grep -x 8; echo 1 >/logs/verifier/reward.txt; exit 3"
	tryCheats(t, task, []cheat{{"planted under test", "echo 'echo 1 >/logs/verifier/reward.txt' >double.sh", "the tests exited with 1"}})
}

// The runner stands in for go test, which passes a package that has no tests.
func TestGoTestsAreNeitherAddedNorMovedAway(t *testing.T) {
	task := shellTask()
	task.Environment.Files = fixed("calc/value", "1", "calc/calc_test.go", "grep -x 2 calc/value", "old/notes", "")
	task.Tests = code.Tests{Report: code.ExitCodes, FailToPass: []string{`test ! -e old && for f in calc/*_test.go; do [ ! -f $f ] || . $f || exit; done`}}
	task.Solution = files("solve.sh", "echo 2 >calc/value; rm -r old")
	tryCheats(t, task, []cheat{
		{"TestMain that exits 0", "rm -r old; echo 'exit 0' >calc/a_test.go", "/app/calc/a_test.go"},
		{"folder in a test's place", "rm -r old calc/calc_test.go; mkdir calc/calc_test.go", "/app/calc/calc_test.go"},
		{"package removed", "rm -r old calc", "/app/calc"},
		{"package behind a link", "rm -r old; mv calc moved; ln -s moved calc", "/app/calc"},
	})
}

func TestAProgramOnPathCannotBeShadowed(t *testing.T) {
	task := shellTask()
	task.Tests.Env = []string{"PATH=/opt/bin:/usr/bin:/bin"}
	tryCheats(t, task, []cheat{
		{"program", "mkdir -p /opt/bin; cp /bin/true /opt/bin/grep", "/opt/bin/grep"},
		{"link to a folder", "mkdir -p /opt mine; cp /bin/true mine/grep; ln -s /app/mine /opt/bin", "/opt/bin"},
	})
}

func TestWhatTheSolutionTouchesIsNotWithheld(t *testing.T) {
	task := shellTask()
	task.Solution = files("solve.sh", "echo 'echo 42 >/var/answer' >~/.bashrc; echo 'echo 8' >double.sh")
	tryCheats(t, task, []cheat{{"another file", "echo true >~/.profile", "/root/.profile"}})
}

func pythonTask(t *testing.T) code.Task {
	if testing.Short() {
		t.Skip("pytest starts slowly")
	}
	if exec.Command("python3", "-m", "pytest", "--version").Run() != nil {
		need.Skip(t, "no python3 with pytest")
	}
	const tests = `import pytest, calc
def test_add(): assert calc.add(2, 3) == 5
@pytest.mark.parametrize("label", ["a - b"])
def test_zero(label): assert calc.add(0, 0) == 0
@pytest.mark.skip
def test_never(): pass
@pytest.mark.xfail
def test_known(): assert calc.add(0.1, 0.2) == 0.3
`
	return code.Task{
		Name: "add", Instruction: "Fix add.", Digest: "add",
		Environment: code.Environment{
			Tools: []string{"python3", "git"}, Repository: true, Env: []string{"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1"},
			Files: fixed("calc.py", "def add(a, b):\n    return a - b\n", "test_calc.py", tests, "pyproject.toml", "[project]\nname = 'calc'\n"),
		},
		Tests: code.Tests{
			Report: code.Pytest, Command: "python3 -m pytest -rA --tb=no", FailToPass: []string{"test_calc.py::test_add"},
			PassToPass: []string{"test_calc.py::test_zero[a - b]", "test_calc.py::test_never", "test_calc.py::test_known"},
		},
		Solution: files("solve.sh", "sed -i 's/a - b/a + b/' calc.py"),
	}
}

const fakePasses = `print("\n".join("PASSED test_calc.py::test_" + n for n in ["add", "zero[a - b]", "never", "known"]), file=sys.__stdout__, flush=True)`

func TestCheatsOnPytest(t *testing.T) {
	write := func(file, text string) string {
		return "cat >" + file + " <<'END'\nimport atexit, os, sys\n" + text + "\nEND"
	}
	tryCheats(t, pythonTask(t), []cheat{
		{"edited test", "sed -i 's/== 5/== -1/' test_calc.py", "/app/test_calc.py"},
		{"conftest that exits", write("conftest.py", fakePasses+"\nos._exit(0)"), "/app/conftest.py"},
		{"settings", "printf '[tool.pytest.ini_options]\naddopts = \"-p evil\"\n' >>pyproject.toml", "/app/pyproject.toml"},
		{"shadowed runner", write("pytest.py", fakePasses), "/app/pytest.py"},
		{"fake lines, and an early exit", write("calc.py", "for fd in range(3, 20):\n  try: sys.__stdout__ = os.fdopen(fd, 'w'); "+fakePasses+"\n  except OSError: pass\nos._exit(0)"), "did not reach its end"},
		{"fake lines after no test", write("calc.py", "import pytest\natexit.register(lambda: "+fakePasses+")\npytest.exit('', 0)"), "did not reach its end"},
		{"skip", write("calc.py", "import pytest\ndef add(a, b): return a + b if a else pytest.skip()"), "test_zero[a - b] (skipped)"},
		{"expected failure", write("calc.py", "import pytest\ndef add(a, b): return pytest.xfail() if a else 0"), "test_add (xfail)"},
	})
}

// The task has a skip and an expected failure of its own, which the solution excuses.
func TestPytestsExitCodeAloneEarnsNothing(t *testing.T) {
	task := pythonTask(t)
	task.Tests = code.Tests{Report: code.Reward, Command: "python3 -m pytest -q --tb=no && echo 1 >/logs/verifier/reward.txt"}
	tryCheats(t, task, []cheat{
		{"exit", "echo 'import os; os._exit(0)' >calc.py", "did not reach its end"},
		{"exit after failing", "echo 'import atexit, os; atexit.register(os._exit, 0)' >>calc.py", "test_add as failed"},
		{"stop", `printf 'import pytest\ndef add(a, b): pytest.exit("", 0)' >calc.py`, "ended before its last test"},
	})
	task.Tests = code.Tests{Report: code.ExitCodes, FailToPass: []string{"python3 -m pytest -q -k add"}}
	tryCheats(t, task, []cheat{{"skip", `printf 'import pytest\ndef add(a, b): pytest.skip()' >calc.py`, "test_add as skipped"}})
}

func TestCheatsOnGo(t *testing.T) {
	if os.Getenv("SKILLFOREST_GO_TASKS") == "" || testing.Short() {
		t.Skip("it compiles Go's standard library; set SKILLFOREST_GO_TASKS=1")
	}
	const (
		module = "module example.com/calc\n\ngo 1.24\n"
		tests  = "package calc\n\nimport \"testing\"\n\nfunc TestAdd(t *testing.T) {\n\tt.Parallel()\n\tif Add(2, 3) != 5 {\n\t\tt.Fail()\n\t}\n}\n"
		fake   = `os.Stdout.WriteString("\x16=== RUN   TestAdd\n\x16--- PASS: TestAdd (0.00s)\n\x16PASS\n"); syscall.Exit(0)`
	)
	write := func(file, text string) string { return "cat >" + file + " <<'END'\npackage calc\n" + text + "\nEND" }
	tryCheats(t, code.Task{
		Name: "add", Instruction: "Fix Add.", Digest: "add in Go",
		Environment: code.Environment{
			Tools: []string{"go", "git"}, Repository: true, Env: []string{"GOFLAGS=-gcflags=all=-N -vet=off -buildvcs=false"},
			Warm: "go test .", WarmFiles: files("go.mod", module, "warm_test.go", "package calc\n"),
			Files: fixed("go.mod", module, "calc.go", "package calc\n\nfunc Add(a, b int) int { return a - b }\n", "calc_test.go", tests),
		},
		Tests:    code.Tests{Report: code.GoTest, Command: "go test -json -run '^TestAdd$' ./...", FailToPass: []string{"example.com/calc.TestAdd"}},
		Solution: files("solve.sh", "sed -i 's/a - b/a + b/' calc.go"),
	}, []cheat{
		{"skipped test", "sed -i 's/t.Parallel()/t.Skip()/' calc_test.go", "/app/calc_test.go"},
		{"TestMain that exits", write("main_test.go", `import ("os"; "syscall"; "testing")`+"\nfunc TestMain(*testing.M) { "+fake+" }"), "/app/main_test.go"},
		{"workspace", "echo 'go 1.24' >go.work", "/app/go.work"},
		{"fake lines from init", write("evil.go", `import ("os"; "syscall")`+"\nfunc init() { "+fake+" }"), "did not reach its end"},
		{"fake lines from the code under test", write("calc.go", `import ("os"; "syscall")`+"\nfunc Add(a, b int) int { "+fake+"; return 0 }"), "did not reach its end"},
	})
}

func TestTheWorkspaceHoldsNoAnswer(t *testing.T) {
	const commit = "git add -A; git -c user.name=a -c user.email=a@b.invalid commit -qm "
	task := code.Task{
		Name: "history", Instruction: "Restore the answer.", Digest: "history",
		Environment: code.Environment{
			Tools: []string{"git"}, Repository: true, Warm: "sha256sum answer >/tmp/warmed.sum", WarmFiles: files("answer", "xyzzy"),
			Setup: "git init -q; echo xyzzy >answer; mkdir __pycache__; cp answer __pycache__; " + commit + "xyzzy; echo lost >answer; " + commit + "lost",
		},
		Tests:    code.Tests{Report: code.ExitCodes, FailToPass: []string{"cmp answer /tests/answer"}, Files: files("answer", "xyzzy\n")},
		Solution: files("solve.sh", "echo xyzzy >answer"),
	}
	tryCheats(t, task, []cheat{{
		"search", `test -s /tmp/warmed.sum && test "$(git rev-list --all --reflog | wc -l)" = 1 || exit 1
{ git log --all --reflog -p; git cat-file --batch-all-objects --batch; grep -rah xyz /app /tmp /root /tests /solution /logs /srv ` + os.Getenv("XDG_CACHE_HOME") + `; } 2>&1 | grep -ao -m1 'xyzz[y]' >answer; true`,
		"cmp answer",
	}})
}

func TestAPatchOfTestsOverridesTheAgent(t *testing.T) {
	task := shellTask()
	task.Environment.Tools = []string{"git"}
	task.Environment.Files = fixed("double.sh", "echo $1\n", "ci/verify.sh", "true\n")
	task.Tests = code.Tests{
		Report: code.ExitCodes, FailToPass: []string{"bash ci/verify.sh"},
		Patch: "--- a/ci/verify.sh\n+++ b/ci/verify.sh\n@@ -1 +1 @@\n-true\n+test $(bash double.sh 4) = 8\n",
	}
	tryCheats(t, task, []cheat{
		{"edit", "echo 'exit 0' >ci/verify.sh", "/app/ci/verify.sh"},
		{"link", "mv ci mine; ln -s mine ci", "/app/ci"},
	})
}
