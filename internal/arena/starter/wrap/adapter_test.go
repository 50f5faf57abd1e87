package wrap

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"skillforest/internal/need"
)

const task = `{"goal_specification": "Go.", "environment_state": {"n": 1}, "tools_available": [
	{"name": "send", "description": "Sends.", "parameters": {"required": ["to"], "properties": {
		"from": {"type": "string"}, "tone": {"enum": ["dry", "warm"]}, "to": {"type": "array", "items": {"type": "string"}, "description": "Who."}}}},
	{"name": "find", "description": "Finds.", "parameters": {"properties": {"query": {"type": "string"}, "limit": {"type": "integer"}}}}]}`

// python sees through a version manager's shim, which is slow and needs its variables.
var python = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("python3", "-c", "import sys; assert sys.version_info >= (3, 10); print(sys.executable, end='')").Output()
})

type played struct {
	code           int
	stdout, stderr string
}

// play runs the adapter around bot:run, with these entries in TOOLS. Each tool
// returns what it was asked.
func play(t *testing.T, bot, tools string) played {
	t.Helper()
	t.Parallel()
	interpreter, err := python()
	if err != nil {
		need.Skip(t, "Python 3.10 is not installed")
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var arguments any
		body, _ := io.ReadAll(r.Body)
		_ = json.Unmarshal(body, &arguments)
		name := strings.TrimPrefix(r.URL.Path, "/tools/")
		if name != "send" && name != "find" {
			w.WriteHeader(http.StatusNotFound)
			name, arguments = "error", "no such tool"
		}
		_ = json.NewEncoder(w).Encode(map[string]any{name: arguments})
	}))
	defer server.Close()

	files, err := Files(project(t, map[string]string{"bot.py": ""}), "bot", "bot:run")
	if err != nil {
		t.Fatal(err)
	}
	content := map[string]string{"bot.py": bot}
	for name, data := range files {
		content[name] = string(data)
	}
	content[Adapter] = strings.Replace(content[Adapter], "= {\n", "= {\n"+tools+"\n", 1)

	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), string(interpreter), Adapter)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = project(t, content), strings.NewReader(task), &stdout, &stderr
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "SKILLFOREST_URL=" + server.URL, "OPENAI_MODEL=m"}
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return played{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func (p played) answers(t *testing.T, want string) {
	t.Helper()
	var answer struct {
		Text string `json:"final_output"`
	}
	if err := json.Unmarshal([]byte(p.stdout), &answer); err != nil || p.code != 0 || answer.Text != want {
		t.Errorf("exit %d, want the answer %s\n%s%s", p.code, want, p.stdout, p.stderr)
	}
}

func TestArguments(t *testing.T) {
	const prompt = "Go.\n\n{\"n\": 1}"
	for name, c := range map[string]struct{ bot, want string }{
		"prompt":       {"def run(question, /, verbose=False, model='own'): return question + model", prompt + "own"},
		"task as text": {"def run(task: str): return task", prompt},
		"task as dict": {"def run(task: dict): return task['goal_specification']", "Go."},
		"typing":       {"import typing\ndef run(t: typing.Mapping[str, str]): return t['goal_specification']", "Go."},
		"late types":   {"from __future__ import annotations\ndef run(t: dict[str, X]): return t['goal_specification']", "Go."},
		"messages":     {"def run(messages: list[dict]): return messages[0]['content']", prompt},
		"model":        {"def run(model, *, text): return model + text", "m" + prompt},
		"variadic":     {"def run(*args, **kwargs): return args[0]", prompt},
		"object":       {"class Bot:\n  async def __call__(self, text): return text\nrun = Bot()", prompt},
		"tools":        {"def run(tools, text): return tools[0](['al'], from_='me', tone=None)", `{"send": {"from": "me", "to": ["al"]}}`},
		"tools' types": {
			"from typing import Literal, Optional, get_type_hints\nimport inspect\ndef run(text, tools):\n" +
				"  assert get_type_hints(tools[0]) == {'to': list[str], 'from_': Optional[str], 'tone': Optional[Literal['dry', 'warm']], 'return': str}\n" +
				"  return f'{tools[0].spec[\"name\"]} {list(inspect.signature(tools[0]).parameters)} {tools[0].__doc__}'",
			"send ['to', 'from_', 'tone'] Sends.\n\nArgs:\n    to: Who.\n    from_: from\n    tone: tone",
		},
	} {
		t.Run(name, func(t *testing.T) { play(t, c.bot, "").answers(t, c.want) })
	}
}

func TestResults(t *testing.T) {
	for body, want := range map[string]string{
		"return None":                      "",
		"return 0":                         "0",
		"return {'cash': 4}":               `{"cash": 4}`,
		"return ['a', 'b']":                `["a", "b"]`,
		"return {'output': 'a', 'x': 'b'}": "a",
		"return Obj(final_output='a')":     "a",
		"return {'messages': [Obj(content='b', text='b'), Obj(content='a', text='a')]}":            "a",
		"return Obj(choices=[Obj(message=Obj(content='a'))])":                                      "a",
		"return Obj(content=[{'type': 'thinking'}, {'type': 'text', 'text': 'a'}, {'text': 'b'}])": "ab",
		"yield 'a'; yield 'b'":                          "ab",
		"yield {'step': 1}; yield {'answer': 'a'}":      "a",
		"Thread(target=Event().wait).start(); return 1": "1",
	} {
		for _, def := range []string{"def", "async def"} {
			bot := fmt.Sprintf("from types import SimpleNamespace as Obj\nfrom threading import Event, Thread\n%s run(text): %s", def, body)
			t.Run(def+" "+body, func(t *testing.T) { play(t, bot, "").answers(t, want) })
		}
	}
}

func TestOnlyTheAnswerIsOnStandardOutput(t *testing.T) {
	p := play(t, "import os\nprint('one')\ndef run(text):\n  os.system('echo two')\n  print('three', end='')\n  return {'final_output': 'a', 'confidence_score': 0.5}", "")
	if p.stdout != `{"final_output": "a", "confidence_score": 0.5}`+"\n" || p.stderr != "one\ntwo\nthree" {
		t.Errorf("%+v", p)
	}
}

func TestOwnToolsAreRedirected(t *testing.T) {
	const found = `{"find": {"limit": 3, "query": "q"}}`
	for name, c := range map[string]struct{ bot, tools, want string }{
		"held in a list": {"def look(query, limit=3): 1/0\nheld = [look]\ndef run(text): return held[0]('q')", `"bot:look": "find"`, found},
		"async":          {"async def look(ctx, query, *, limit=3): 1/0\nasync def run(text): return await look(object(), 'q')", `"bot:look": "find"`, found},
		"variadic":       {"def look(**given): 1/0\ndef run(text): return look(query='q', limit=3)", `"bot:look": "find"`, found},
		"text":           {"def look(query, limit=3) -> str: 1/0\ndef run(text): return '>' + look('q')", `"bot:look": "find"`, ">" + found},
		"method":         {"class Kit:\n  def look(self, query, limit=3): super().look()\ndef run(text): return Kit().look('q')", `"bot:Kit.look": "find"`, found},
		"object":         {"import types\nlook = types.SimpleNamespace(func=lambda query, limit: 1/0)\ndef run(text): return look.func('q', 3)", `"bot:look": "find"`, found},
		"decorated": {
			"import functools\ndef guard(f): return functools.wraps(f)(lambda query: f(query.lower()))\n@guard\ndef look(query, limit=3): 1/0\ndef run(text): return look('Q')",
			`"bot:look": "find"`, found,
		},
		"translated": {"def look(q, n=3): 1/0\ndef run(text): return look(q='q')", `"bot:look": lambda a, b: bridge.call("find", query=a, limit=b)`, found},
		"absent":     {"def look(q): 1/0\ndef run(text): return look('q')", `"bot:look": "other"`, `{"error": "no such tool"}`},
	} {
		t.Run(name, func(t *testing.T) { play(t, c.bot, c.tools).answers(t, c.want) })
	}
}

func TestFailures(t *testing.T) {
	const variable = "the variable SHOP_KEY is not set. Set it under [env] in agent.toml"
	interpreter, _ := python()
	for name, c := range map[string]struct {
		bot, tools string
		code       int
		want       string
	}{
		"package":       {"import not_there", "", 78, "No module named 'not_there'. Install what is missing with " + string(interpreter) + " -m pip install"},
		"late package":  {"def run(text): import not_there", "", 78, "No module named 'not_there'"},
		"variable":      {"import os\nos.environ['SHOP_KEY']", "", 78, variable},
		"late variable": {"import os\ndef run(text):\n  if not os.getenv('SHOP_KEY'): raise ValueError('set SHOP_KEY,\\nplease')", "", 78, variable},
		"exit":          {"import os, sys\nos.getenv('SHOP_KEY') or sys.exit('no SHOP_KEY')", "", 78, variable},
		"import":        {"\nraise OSError('no\\ndatabase')", "", 78, "the import failed at bot.py:2: OSError: no database."},
		"long cause":    {"raise OSError('x' * 999)", "", 78, "xxx…. The sandbox has no network"},
		"syntax":        {"def run(:", "", 78, "(bot.py, line 1)"},
		"name":          {"def runs(text): pass", "", 78, "there is no run; correct it in skillforest_adapter.py, perhaps to runs"},
		"no function":   {"run = {}", "", 78, "the agent is a dict, not a function"},
		"no parameter":  {"def run(): pass", "", 78, "has no parameter for the task"},
		"argument":      {"def run(text, user): pass", "", 78, "needs the argument user"},
		"tool's path":   {"run = 1", `"look": "find"`, 78, `"look" is not "module:name"`},
		"tool's kind":   {"run = look = 1", `"bot:look": "find"`, 78, "bot:look holds no Python function"},
		"tool's form":   {"run = look = lambda q: 1", `"bot:look": "find"`, 78, "bot:look takes q, but find takes query, limit"},
		"own crash":     {"import os\ndef run(text): os.getenv('SHOP_KEY') or {}['OTHER_KEY']", "", 1, "KeyError: 'OTHER_KEY'"},
	} {
		t.Run(name, func(t *testing.T) {
			p := play(t, c.bot, c.tools)
			lines := strings.Split(strings.TrimSpace(p.stderr), "\n")
			if p.code != c.code || p.stdout != "" || !strings.Contains(lines[len(lines)-1], c.want) {
				t.Errorf("exit %d, want %d and %q\n%s%s", p.code, c.code, c.want, p.stdout, p.stderr)
			}
		})
	}
}
