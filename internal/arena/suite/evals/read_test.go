package evals

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/suite/code"
	"skillforest/internal/arena/world"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// skillWith writes a skill whose evals.json is text, and returns that file's path.
func skillWith(t *testing.T, text string) string {
	t.Helper()
	outside := t.TempDir()
	check(t, filetree.Tree{
		"secret.txt":                    {Data: []byte("secret")},
		"My Skill/evals/evals.json":     {Data: []byte(text)},
		"My Skill/evals/files/a.csv":    {Data: []byte("a,b\n")},
		"My Skill/evals/files/in/b.txt": {Data: []byte("b")},
		"My Skill/big.bin":              {Data: []byte("\x89PNG\x00\x00\x00\x01\x00")},
		"My Skill/link":                 {Link: "../secret.txt"},
	}.Write(outside))
	return filepath.Join(outside, "My Skill", Dir, File)
}

func textOnly() Setting { return Setting{Workshop: &code.Workshop{Sandbox: sandbox.None}} }

func open(t *testing.T, text string) *Suite {
	t.Helper()
	s, err := Open(t.Context(), skillWith(t, text), textOnly())
	check(t, err)
	return s
}

const plain = `{"evals": [{"id": 1, "prompt": "Sum it, see http://x/*y", "files": ["evals/files/a.csv"], "expectations": ["It sums."]}]}`

func TestSpellingsReadAlike(t *testing.T) {
	want := open(t, plain)
	if info := want.Info(); info.Name != "my-skill-evals" || info.Size != 1 || !info.ModelGraded {
		t.Errorf("got %+v", info)
	}
	for _, text := range []string{
		"\ufeff" + strings.ReplaceAll(plain, ", \"", ",\r\n\""),
		`[{"ID": "1", "Task": " Sum it, see http://x/*y ", "files": "evals\\files\\a.csv", "assertions": "It sums.", "expected_output": null}]`,
		"```json\n" + strings.Replace(plain, "1", "1.0", 1) + "\n```\n",
		"// mine\n" + `{"evals": [{"prompt": "Sum it, see http://x/*y", /* "x", */ "files": [{"path": "./evals/files/a.csv"},], "assertions": [{"id": "1.1", "text": "It sums."}, ""],},],}`,
		`[{"prompt": "Sum it, see http://x/*y", "files": [{"path": "evals/files/a.csv", "content": "a,b\n"}], "expectations": [{"name": "n", "description": "It sums."}]}]`,
	} {
		if got := open(t, text); !bytes.Equal(got.Source(), want.Source()) || len(got.Warnings()) > 0 {
			t.Errorf("%s\ngives %s, %v", text, got.Source(), got.Warnings())
		}
	}
	loaded, err := Load(want.Source(), nil)
	if check(t, err); loaded.Info() != want.Info() {
		t.Errorf("its source loads as %+v", loaded.Info())
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	const sound = `"prompt": "p", "expectations": ["e"]`
	for text, want := range map[string]string{
		" \n":                               ":1: the file is empty",
		"{\n\"evals\": []}":                 ":1: there are no tasks",
		"[\n{" + sound + "}\n{}]":           ":3: this is not JSON",
		"[\n\n“p”]":                         ":3: this is not JSON",
		"[\n\"p\"]":                         ":2: a task must be an object",
		"[\n{\"promt\": \"p\"}]":            `:2: this task has no prompt; rename "promt" to "prompt"`,
		"[\n{\"prompt\": \"p\"}]":           ":2: this task has nothing to grade",
		"[{\n\"prompt\": [1]}]":             ":2: prompt must be text",
		"[{" + sound + ",\n\"Prompt\": 1}]": `:2: "prompt" is given twice`,

		"[{" + sound + `, "assertions": [` + "\n" + `{"type": "regex"}]}]`: `:2: this expectation has no "text"`,
		"[{" + sound + `, "files": [` + "\n" + `"lost.csv"]}]`:             ":2: there is no file lost.csv",
		"[{" + sound + `, "files": ["../secret.txt"]}]`:                    "is not within the skill's folder",
		"[{" + sound + `, "files": ["/secret.txt"]}]`:                      "is not within the skill's folder",
		"[{" + sound + `, "files": ["link"]}]`:                             "must be a readable file within",
		"[{" + sound + `, "files": ["evals/evals.json"]}]`:                 "no agent may read",
	} {
		if _, err := Open(t.Context(), skillWith(t, text), textOnly()); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), File+":") {
			t.Errorf("%s\ngives %v, want %s", text, err, want)
		}
	}
}

func TestFoldersAsInputs(t *testing.T) {
	s := open(t, `[{"name": "n", "prompt": "p", "expected_output": "e", "files": ["evals"], "trap": 1}, {"name": "n", "prompt": "p", "expected_output": "e", "files": ["files/in"], "trap": 2}]`)
	first, second := s.doc.Tasks[0], s.doc.Tasks[1]
	if !slices.Equal(first.Files.Paths(), []string{"evals/files/a.csv", "evals/files/in/b.txt"}) || !slices.Equal(second.Files.Paths(), []string{"files/in/b.txt"}) {
		t.Errorf("the inputs are %v and %v", first.Files.Paths(), second.Files.Paths())
	}
	if first.Name == second.Name || len(s.Warnings()) != 1 {
		t.Errorf("the names are %s and %s, and the warnings %v", first.Name, second.Name, s.Warnings())
	}
}

func TestWhichTasksNeedAWorkspace(t *testing.T) {
	for fields, want := range map[string]bool{
		`"prompt": "Write a haiku."`:                          false,
		`"prompt": "Write a haiku. My file is lost."`:         false,
		`"prompt": "Explain config.yaml."`:                    false,
		`"prompt": "Save the totals as out/sums.csv."`:        true,
		`"prompt": "p", "assertions": "It produces one file"`: true,
		`"prompt": "Describe it.", "files": "big.bin"`:        true,
		`"prompt": "Write a.md", "workspace": false`:          false,
		`"prompt": "Run it.", "workspace": true`:              true,
	} {
		s := open(t, `[{"expected_output": "e", `+fields+`}]`)
		if fellBack := len(s.Warnings()) == 1 && strings.Contains(s.Warnings()[0], "as text alone"); fellBack != want || s.doc.Tasks[0].Workspace {
			t.Errorf("%s: the warnings are %v", fields, s.Warnings())
		}
	}
}

func TestIs(t *testing.T) {
	file := skillWith(t, plain)
	dir := filepath.Dir(file)
	for name, text := range map[string]string{"mine.json": plain, "swe.json": `[{"instance_id": "a", "problem_statement": "say \"evals\": 1"}]`} {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	for path, want := range map[string]bool{file: true, dir: true, filepath.Join(dir, "mine.json"): true, filepath.Join(dir, "swe.json"): false, filepath.Dir(dir): false} {
		if Is(path) != want {
			t.Errorf("Is(%s) is %t", path, !want)
		}
	}
}

func TestReadTool(t *testing.T) {
	long := strings.Repeat("€", pageBytes/2)
	s := open(t, `[{"prompt": "p", "expected_output": "e", "files": ["big.bin", "evals/files", {"path": "long", "content": "`+long+`"}]}]`)
	w := &desk{task: task{spec: s.doc.Tasks[0]}}
	for args, want := range map[string]string{
		`{"path": "a.csv"}`:                 `{"content":"a,b\n"}`,
		`{"path": "long"}`:                  `€","next_offset":32766}`,
		`{"path": "long", "offset": 49150}`: `{"content":"€"}`,
		`{"path": "long", "offset": -1}`:    "offset must be",
		`{"path": "big.bin"}`:               "not text",
		`{"path": "evals/evals.json"}`:      "no such file",
		`"junk"`:                            "the arguments must be",
	} {
		if got, err := w.Call(t.Context(), readTool, []byte(args)); err != nil || !strings.Contains(string(got.Body), want) {
			t.Errorf("%s gives %.100s, %v", args, got.Body, err)
		}
	}
}

func FuzzDocument(f *testing.F) {
	f.Add(plain)
	f.Add(`/* */ [{"prompt": "p\\", "assertions": [{"text": 1}], "files": [{"path": "a", "content": ""}],},] //`)
	empty := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := (&reader{inputs: newInputs(filepath.Join(empty, File))}).document(File, text)
		if err != nil {
			return
		}
		if s, err := Load(world.JSON(doc), nil); err != nil || !plan.SuiteName.MatchString(s.Info().Name) {
			t.Errorf("what was read does not load: %v: %s", err, world.JSON(doc))
		}
	})
}
