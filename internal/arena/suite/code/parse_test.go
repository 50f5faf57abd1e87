package code

import (
	"maps"
	"strings"
	"testing"
	"unicode/utf8"
)

var outputs = []struct {
	report Report
	text   string
	want   statuses
}{
	{GoTest, `go: a warning
{"Action":"run","Package":"a/b","Test":"TestA"}
{"Action":"output","Package":"a/b","Test":"TestA","Output":"--- PASS: TestB\n"}
{"Action":"fail","Package":"a/b","Test":"TestA"}
{"Action":"pass","Package":"a/b","Test":"TestA"}
{"Action":"pass","Package":"a/b","Test":"TestC/x.y"}
{"Action":"skip","Package":"a/c","Test":"TestA"}
{"Action":"run","Package":"a/c","Test":"TestHangs"}
{"Action":"pass","Package":"a/b"}
{"Action":`, statuses{"a/b.TestA": Failed, "a/b.TestC/x.y": Passed, "a/c.TestA": Skipped, "a/c.TestHangs": Errored}},

	{Pytest, "t.py::test_v[a b] SKIPPED (why)   [ 10%]\r\nERROR    root:t.py:3 a log line\n\x1b[32mPASSED\x1b[0m t.py::\x1b[1mC::test_a\x1b[0m\n" + `
PASSED t.py::test_p[a - b]
FAILED t.py::test_p[c - [d]] - assert [1] - 2
PASSED t.py::test_down
ERROR t.py::test_down - OSError: x
FAILED t.py::test_f - assert x[0] - 1
PASSED t.py::test_f
XFAIL t.py::test_x - known
SKIPPED [1] t.py:9: why
SUBFAILED(i=1, j=2) t.py::C::test_sub - AssertionError
PASSED t.py::C::test_sub
ERROR broken.py`, statuses{
		"t.py::test_v[a b]": Skipped, "t.py::C::test_a": Passed, "t.py::test_p[a - b]": Passed, "t.py::test_p[c - [d]]": Failed,
		"t.py::test_down": Errored, "t.py::test_f": Failed, "t.py::test_x": XFail, "t.py::C::test_sub": Failed,
	}},

	{Unittest, `Applying auth.0001 ... OK
test_a (m.C) ... ok
test_b (m.C.test_b)
Says what it does. ... FAIL
test_c (m.C) ... a line that it printed
ok
test_d (m.C) ... skipped 'why'
test_e (m.C) ... expected failure
test_f (m.C) ... test_g (m.C) ... ok
ERROR: test_f (m.C) (i=1)
ok`, statuses{
		"test_a (m.C)": Passed, "test_b (m.C.test_b)": Failed, "Says what it does.": Failed, "test_c (m.C)": Passed,
		"test_d (m.C)": Skipped, "test_e (m.C)": XFail, "test_f (m.C)": Errored, "test_g (m.C)": Passed,
	}},

	{Sympy, "sympy/a/tests/test_a.py[5]\ntest_a ok\ntest_b F\ntest_c f\ntest_d numpy is missing s\ntest_e E      [FAIL]\ntest_none\n",
		statuses{"test_a": Passed, "test_b": Failed, "test_c": XFail, "test_d": Skipped, "test_e": Errored}},
}

func TestParse(t *testing.T) {
	for _, o := range outputs {
		if got := parse(o.report, o.text); !maps.Equal(got, o.want) {
			t.Errorf("%s: got  %v\nwant %v", o.report, got, o.want)
		}
	}
}

func TestAliases(t *testing.T) {
	if got := (statuses{"t.py::a[x y]": Passed, "t.py::a[x z]": Failed}).withAliases(Pytest); got["t.py::a[x"] != Failed {
		t.Errorf("pytest: %v", got)
	}
	if got := (statuses{"test_a (m.C.test_a)": Passed}).withAliases(Unittest); got["test_a (m.C)"] != Passed || got["m.C.test_a"] != Passed {
		t.Errorf("unittest: %v", got)
	}
}

func TestGoWitnessConfirmsOnlyAWholeProcess(t *testing.T) {
	const begins, ends = `{"Action":"output","Package":"p","Output":"w begins\n"}` + "\n", `{"Action":"pass","Package":"p","Test":"Example_w"}` + "\n"
	pass := func(test string) string { return `{"Action":"pass","Package":"p","Test":"` + test + `"}` + "\n" }
	got := witness("w").goConfirmed(pass("TestInInit") + begins + pass("TestExits") + begins + pass("TestTrue") + ends + pass("TestAfter"))
	if !maps.Equal(got, map[string]bool{"p.TestTrue": true}) {
		t.Errorf("it confirms %v", got)
	}
}

func TestParseReward(t *testing.T) {
	for text, want := range map[string]float64{"1\n": 1, " 0.5": 0.5, `{"reward": 1, "speed": 0}`: 1, `{"a": 1, "b": 0.25, "note": "x"}`: 0.25} {
		if got, ok := parseReward([]byte(text)); !ok || got != want {
			t.Errorf("%q gave %v, %v", text, got, ok)
		}
	}
	for _, text := range []string{"", "NaN", "Inf", "1e999", "{}", "null", `{"reward": "1"}`, "1 1"} {
		if got, ok := parseReward([]byte(text)); ok {
			t.Errorf("%q gave %v", text, got)
		}
	}
}

// FuzzParse holds that nothing which is printed later makes a failed test pass.
func FuzzParse(f *testing.F) {
	for _, o := range outputs {
		f.Add(o.text, o.text[len(o.text)/3:])
	}
	f.Fuzz(func(t *testing.T, text, later string) {
		for _, report := range []Report{GoTest, Pytest, Unittest, Sympy} {
			before, after := parse(report, text+"\n"), parse(report, text+"\n"+later)
			for name, status := range before {
				if !utf8.ValidString(name) || status == Failed && after[name] != Failed && after[name] != Errored {
					t.Errorf("%s: %q went from %s to %s", report, name, status, after[name])
				}
			}
			before.withAliases(report)
		}
		readJUnit([]byte(text)).take(later, Passed)
		patched(text)
		parseReward([]byte(text))
		for _, name := range []string{"pyproject.toml", "package.json", "go.mod", "tox.ini"} {
			runnerSettings(name, []byte(text))
		}
	})
}

// BenchmarkParse is of lines made to be slow, as well as of usual ones.
func BenchmarkParse(b *testing.B) {
	for _, o := range outputs {
		for name, unit := range map[string]string{"usual": o.text + "\n", "one line": "a::b[ (m.C) ... \x1b["} {
			text := strings.Repeat(unit, 4<<20/len(unit))
			b.Run(string(o.report)+"/"+name, func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					parse(o.report, text)
				}
			})
		}
	}
}
