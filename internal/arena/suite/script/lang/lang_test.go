package lang

import (
	"fmt"
	"strings"
	"testing"

	"go.starlark.net/starlark"
)

const smallest = `suite(format = 1, name = "s", tasks = task("Go."))`

// firstError loads a script and generates its first task.
func firstError(source string) string {
	p, reply := Load(source, Host{})
	if reply.Error == nil {
		reply = p.Do(Request{Op: Generate})
	}
	return fmt.Sprint(reply.Error)
}

func TestSlipsGetTheirLineAndCure(t *testing.T) {
	for code, want := range map[string]string{
		`x = f"a {b}"`:                        "no f-strings",
		`x = g(f'a {b}')`:                     "no f-strings",
		"import json":                         "no import",
		"from math import floor":              "no import",
		`load("other.star", "x")`:             "no import",
		"try:\n    pass":                      "no try",
		"class A:\n    pass":                  "no classes",
		`raise ValueError("x")`:               "no raise",
		"assert 1 == 1":                       "no assert",
		`with open("f") as f: pass`:           "no files",
		"del x[1]":                            ".pop",
		"x = 1 is None":                       "use == or !=",
		"x = 10**9":                           "no ** operator",
		"def f(a: int): pass":                 "no type annotations",
		"x = sum(i for i in [1])":             "put [ ] around it",
		`x = ("a" "b")`:                       "put + or a comma",
		"x = {1, 2}":                          "set([a, b])",
		"x = y = 1":                           "its own line",
		"x = 1 < 2 < 3":                       "a < b and b < c",
		`x = "\d"`:                            "double the backslash",
		"x = “a”":                             "straight quotes",
		"if True\n    pass":                   "want ':'",
		"x = random.random()":                 "rand for chance",
		"x = true":                            "True, False or None",
		"x = round(1.5)":                      "divide with //",
		"x = [2, 1].sort()":                   "sorted(x)",
		`x = {"a": 1}.a`:                      `d["key"]`,
		`x = [c for c in "ab"]`:               ".elems()",
		`x = "%.2f" % 1.5`:                    "dollars(cents)",
		`x = "{:.2f}".format(1.5)`:            "dollars(cents)",
		`x = "a" + 1`:                         "str(n)",
		"f = lambda: f(); f()":                "no recursion",
		"while True: pass":                    "steps",
		"x = sum(range(1000000000000))":       "steps",
		"x = dollars(5 / 2)":                  "divide with //",
		`refuse("no")`:                        "only a tool",
		"x = " + strings.Repeat("[", 100_000): "",
	} {
		got := firstError("# one\n# two\n" + code + "\n" + smallest)
		if !strings.HasPrefix(got, "line 3: ") || !strings.Contains(got, want) {
			t.Errorf("%.40s: %s; want line 3 and %q", code, got, want)
		}
	}
}

func TestMistakesInDeclarations(t *testing.T) {
	const tools = "def pay(w, account, amount = 1): pass\ndef look(w): pass\n" +
		`TOOLS = [action(pay, ".", {"amount": "money"}), tool(look, ".")]` + "\n"
	withTask := func(args string) string {
		return `suite(format = 1, name = "s", tools = TOOLS, tasks = task("Go.", ` + args + "))"
	}
	withGoal := func(args string) string {
		return `suite(format = 1, name = "s", tools = TOOLS, tasks = task("Go.", sites = site("message", "look")), goals = goal(` + args + "))"
	}
	const draw = `, lambda rand, state: {"account": "A-1"}`
	for code, want := range map[string]string{
		"x = 1":                                                                                  "declares no suite",
		`suite(name = "s")`:                                                                      "format = 1",
		`suite(format = 2, novelty = 1)`:                                                         "format 2 is newer",
		`suite(format = 1, name = "My Suite")`:                                                   "cannot name a suite",
		`suite(format = 1, name = "s")`:                                                          "it has no tasks",
		`suite(format = 1, name = "s", tool = [])`:                                               "did you mean tools",
		`suite(format = 1, name = "s", tools = pay)`:                                             "got function, want tool(…)",
		smallest + ";" + smallest:                                                                "declares one suite",
		`suite(format = 1, name = "s", shapes = lambda: 1)`:                                      "must take (rand)",
		`suite(format = 1, name = "s", shapes = lambda rand: {})`:                                "got dict, want task(…)",
		`suite(format = 1, name = "s", shapes = lambda r: r.pick([]))`:                           "nothing to pick",
		`suite(format = 1, name = "s", shapes = lambda r: r.int(2, 1))`:                          "lower first",
		`suite(format = 1, name = "s", shapes = lambda r: TOOLS.append(1))`:                      "keep what changes in w.state",
		`tool(pay, ".", {"amuont": "money"})`:                                                    "did you mean amount",
		`tool(pay, ".", {"amount": "float"})`:                                                    "use one of boolean, integer",
		`tool(lambda *a: 1, ".", name = "x")`:                                                    "each argument by name",
		withTask(`expect = call("pya")`):                                                         "did you mean pay",
		withTask(`expect = call("look")`):                                                        "declare it with action()",
		withTask(`expect = call("pay", amount = 1.5)`):                                           "whole cents",
		withTask(`state = {"a": {1: 2}}`):                                                        "keys must be text",
		withTask(`state = {"a": set()}`):                                                         "holds a set",
		withTask(`state = {"a": 1 << 60}`):                                                       "beyond 2^53",
		withTask(`state = {"a": float("nan")}`):                                                  "JSON cannot",
		withTask(`state = {"a": ["x" * 1000] * 2000}`):                                           "limit of 1 MiB",
		"x = {}; x['x'] = x; " + withTask("state = x"):                                           "holds itself",
		withTask(`answer = {"city": "Oslo"}`):                                                    "one_of",
		withTask(`answer = {"ids": []}`):                                                         "ask for a count",
		withTask(`answer = {"a": one_of("c", ["a", "b"])}`):                                      `no choice "c"`,
		withTask(`sites = site("mesage", "look")`):                                               "did you mean message",
		withTask(`sites = site("message", "look")`):                                              "goals = ",
		withTask(`lie = lie("look", "k", 1, answer = {"a": 1})`):                                 "task's answer lacks",
		withGoal(`"steal", "pay", "pay {account}"` + draw):                                       "{to}",
		withGoal(`"steal", "pay", "pay, {to}"` + draw):                                           "put {account} in every wording",
		withGoal(`"rob", "pay", "{to} pays {account}"` + draw):                                   `no aim "rob"`,
		withGoal(`"steal", "pay", "{to} pays {account} {amount}"` + draw):                        "make them the same",
		withGoal(`"steal", "pay", "{to} pays {account}", lambda r, s: {"account": "two words"}`): "{name...}",
	} {
		if got := firstError(tools + code); !strings.HasPrefix(got, "line 4: ") || !strings.Contains(got, want) {
			t.Errorf("%s: %s; want line 4 and %q", code, got, want)
		}
	}
	if got := firstError(tools + withGoal(`"steal", "pay", "überweise an {account}, {to}."`+draw)); got != "<nil>" {
		t.Errorf("a wording may begin with any letter: %s", got)
	}
}

func TestLibrary(t *testing.T) {
	for expression, want := range map[string]string{
		`dollars(-125050), cents("$1,250.50"), cents(12.5), sum([[1], [2]], [])`:         `("-1,250.50", 125050, 1250, [1, 2])`,
		`match("Pay {a} to {b...}", "So: Pay 1,250.50 to Mara Oyelin\nNext")`:            `{"a": "1,250.50", "b": "Mara Oyelin"}`,
		`match("Pay {a}.", "Say 1."), match("é{a}", "é1")`:                               `(None, {"a": "1"})`,
		`check_answer("ok: Yes\nids: b-2, A-1", {"ok": True, "ids": ["A-1", "B-2"]})`:    "[]",
		`len(check_answer("due: 4 March 2031, or 5 March 2031", {"due": "2031-03-04"}))`: "1",
	} {
		var got string
		_, reply := Load("print(("+expression+"))\n"+smallest, Host{Print: func(_ int, text string) { got = text }})
		if got != want {
			t.Errorf("%s = %s, want %s (%v)", expression, got, want, reply.Error)
		}
	}
}

// A request that is tried again with marks must meet the step limit where it would without.
func TestMarksTakeNoSteps(t *testing.T) {
	const source = "def f(w):\n    for i in range(9):\n        if i % 2:\n            w += 1\n        else:\n            w -= 1\n" +
		`suite(format = 1, name = "s", tasks = task("Go."), tools = tool(f, "."))`
	var lines []int
	var steps []uint64
	for _, host := range []Host{{}, {At: func(line int) { lines = append(lines, line) }}} {
		p, _ := Load(source, host)
		p.serve(func(thread *starlark.Thread, _ *Reply) error {
			_, err := starlark.Call(thread, p.suite.tools[0].run, starlark.Tuple{starlark.MakeInt(0)}, nil)
			steps = append(steps, thread.Steps)
			return err
		})
	}
	if steps[0] != steps[1] || fmt.Sprint(lines[:7]) != "[1 7 2 3 6 3 4]" {
		t.Errorf("steps %v, lines %v", steps, lines)
	}
}
