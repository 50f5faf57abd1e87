package data

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/world"
	"skillforest/internal/need"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/rules"
)

func TestMain(m *testing.M) {
	sandbox.Init()
	os.Setenv("PATH", "/usr/bin:"+os.Getenv("PATH")) // a version manager's Python is slow to find
	os.Exit(m.Run())
}

type (
	Data   = data
	object = map[string]any
)

func must(t testing.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func terms(set object) challenge.Terms {
	c := rules.DefaultChallenge()
	data{}.Defaults(c)
	c.Settings = set
	return challenge.Terms{Challenge: *c}
}

func NeedVenue(t *testing.T) *venue {
	v, err := open(t.Context(), challenge.Machine{}, terms(nil))
	if err != nil {
		need.Skip(t, err.Error())
	}
	return v
}

// Each of programs prints 7 for 5, and 6 with its first 2 made a 1.
var programs = []string{
	"amount=$1\necho $((amount + 2))\n",
	"amount=$1; for i in $(seq 2); do amount=$((amount+1)); done; printf '%d\\n' ${amount}\n",
	"bump() { expr $1 + 2; }\ncase $1 in\n*[!0-9]*) exit 1 ;;\n*) bump $1 ;;\nesac\n",
	"if [ -n \"$1\" ] && [ $# -gt 0 ]; then { seq $1; seq 2; } | wc -l; else false; fi >&1\n",
}

// A call is a tool, its arguments and its recorded result.
type call struct {
	tool   string
	args   object
	result string
}

func talk(files object, tests []string, calls ...call) string {
	messages := []object{{"role": "user", "content": "The script should add two to its argument, and its test says that it does not."}}
	for _, c := range calls {
		messages = append(messages,
			object{"role": "assistant", "reasoning": "This is the next thing that I have to do.", "tool_calls": []object{{"name": c.tool, "arguments": c.args}}},
			object{"role": "tool", "content": c.result})
	}
	messages = append(messages, object{"role": "assistant", "content": "It added one where it should have added two."})
	return string(world.JSON(object{"files": files, "messages": messages, "final": object{"tests": tests}}))
}

func start(n int) object {
	return object{"add.sh": strings.Replace(programs[n], "2", "1", 1), "test.sh": "[ \"$(sh add.sh 5)\" = 7 ]\n"}
}

func mend(n int) call { return call{"write", object{"path": "add.sh", "content": programs[n]}, "ok"} }

// True gives one of four conversations that are not alike.
func True(n int) string {
	return talk(start(n), []string{"sh test.sh"}, call{"bash", object{"cmd": "sh add.sh 5"}, "6\n"}, mend(n), call{"shell", object{"command": "sh test.sh"}, ""})
}

func Invented(line string) string { return strings.Replace(line, `"6\n"`, `"six\n"`, 1) }

func Renamed(line string) string {
	return strings.NewReplacer("amount", "sum", "bump", "len", "add.sh", "plus.sh", " 5", "   40", `"6\n"`, `"41\n"`, "= 7", "= 42", "The script", "This program",
		`{"files"`, `{"id":"new","metadata":{"a":1},"files"`).Replace(line)
}

// Printing gives a harness that writes some lines.
func Printing(lines ...string) map[string][]byte {
	return map[string][]byte{"harness.py": fmt.Appendf(nil, "print(%s)\n", world.JSON(strings.Join(lines, "\n")))}
}
