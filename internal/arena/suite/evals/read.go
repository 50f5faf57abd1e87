package evals

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"skillforest/internal/arena/world"
	"skillforest/internal/textfile"
)

const (
	maxNameRunes = 64
	maxWarnings  = 20
	// modelWritten is the origin of a draft.
	modelWritten = "model-written"
)

// taskKeys are read, or else are known to be only for people.
var taskKeys = []string{
	"id", "name", "eval_name", "prompt", "task", "query", "expected_output", "expectations", "assertions", "files", "workspace",
	"description", "category", "tags", "notes",
}

// Locate gives the file that a path names: itself, or the one in a folder that is not
// a skill's. It is empty if there is none.
func Locate(path string) string {
	has := func(name string) bool { _, err := os.Stat(filepath.Join(path, name)); return path != "" && err == nil }
	switch {
	case has(File) && !has("SKILL.md"):
		return filepath.Join(path, File)
	case strings.EqualFold(filepath.Ext(path), ".json"):
		return path
	}
	return ""
}

// Is reports whether a path holds such a suite, sound or not. A JSON file of another
// name is told from other formats by its keys.
func Is(path string) bool {
	path = Locate(path)
	if path == "" || strings.EqualFold(filepath.Base(path), File) {
		return path != ""
	}
	text, _ := textfile.Read(path, maxFileBytes)
	has := func(key string) bool {
		return strings.Contains(text, `"`+key+`":`) || strings.Contains(text, `"`+key+`" :`)
	}
	return has("evals") || has("prompt") && slices.ContainsFunc([]string{"expectations", "assertions", "expected_output"}, has)
}

// Open reads the suite at a path, with the input files that it names.
func Open(ctx context.Context, path string, setting Setting) (*Suite, error) {
	path = cmp.Or(Locate(path), path)
	text, err := textfile.Read(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	r := reader{inputs: newInputs(path), scripts: setting.Scripts}
	doc, err := r.document(path, text)
	if err != nil {
		return nil, err
	}
	warnings := append(r.warnings, setting.settle(ctx, &doc)...)
	s := newSuite(doc, world.JSON(doc), setting.Workshop)
	s.warnings = warnings
	return s, nil
}

type reader struct {
	inputs   *inputs
	scripts  bool
	warnings []string
	warned   map[string]bool
}

// warn says each thing once, where it is first seen.
func (r *reader) warn(at node, format string, a ...any) {
	what := fmt.Sprintf(format, a...)
	if r.warned == nil {
		r.warned = map[string]bool{}
	}
	if !r.warned[what] && len(r.warnings) < maxWarnings {
		r.warned[what], r.warnings = true, append(r.warnings, at.errorf("%s", what).Error())
	}
}

func (r *reader) document(path, text string) (document, error) {
	doc := document{Format: format}
	list, err := parseJSON(path, text)
	if err != nil {
		return doc, err
	}
	root, skill := list, ""
	if root.isObject() {
		top, err := root.fields()
		if err != nil {
			return doc, err
		}
		skill, _ = top["skill_name"].prose("")
		origin, _ := top["origin"].prose("")
		list, doc.ModelWritten = top.first("evals", "tests", "test_cases", "cases"), origin == modelWritten
	}
	items := list.children()
	switch {
	case !list.isList() || len(items) == 0:
		return doc, root.errorf(`there are no tasks; list them as {"evals": [{"prompt": "…", "expectations": ["…"]}]}`)
	case len(items) > maxTasks:
		return doc, list.errorf("there are %d tasks, and a file can hold %d; split it", len(items), maxTasks)
	}
	doc.Name = suiteName(cmp.Or(skill, filepath.Base(r.inputs.root)))
	for i, item := range items {
		t, err := r.task(item, i)
		if err != nil {
			return doc, err
		}
		if slices.ContainsFunc(doc.Tasks, func(other spec) bool { return other.Name == t.Name }) {
			t.Name += fmt.Sprintf(" #%d", i)
		}
		doc.Tasks = append(doc.Tasks, t)
	}
	return doc, nil
}

// suiteName has the form that a plan asks for, and is no built-in suite's.
func suiteName(skill string) string {
	plain := strings.Map(func(r rune) rune {
		if unicode.IsMark(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(skill))
	words := strings.FieldsFunc(plain, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	name := strings.TrimLeft(strings.Join(words, "-"), "0123456789-")
	return strings.TrimLeft(strings.TrimRight(name[:min(len(name), 34)], "-")+"-"+Dir, "-")
}

func (r *reader) task(item node, index int) (t spec, err error) {
	if !item.isObject() {
		return t, item.errorf(`a task must be an object, such as {"prompt": "…", "expectations": ["…"]}`)
	}
	f, err := item.fields()
	if err != nil {
		return t, err
	}
	hint := r.unknownKeys(f)
	name, nameErr := f.first("name", "eval_name").prose("name")
	id, idErr := f["id"].prose("id")
	prompt, promptErr := f.first("prompt", "task", "query").prose("prompt")
	expected, expectedErr := f["expected_output"].prose("expected_output")
	expectations, expectationsErr := readExpectations(slices.Concat(f["expectations"].items(), f["assertions"].items()))
	if err := cmp.Or(nameErr, idErr, promptErr, expectedErr, expectationsErr); err != nil {
		return t, err
	}
	t = spec{Name: taskName(name, cmp.Or(id, fmt.Sprint(index+1)), prompt), Prompt: prompt, Expected: expected, Expectations: expectations}
	switch {
	case prompt == "":
		return t, item.errorf(`this task has no prompt; %sadd "prompt": "what a user would ask"`, hint)
	case len(expectations) == 0 && expected == "":
		return t, item.errorf(`this task has nothing to grade; %sadd "expectations": ["something that a good answer does"]`, hint)
	case len(expectations) == 0:
		t.Expectations = []string{"The result is as described: " + expected}
	case len(expectations) > maxExpectations:
		return t, item.errorf("this task has %d expectations, and may have %d; split it", len(expectations), maxExpectations)
	}
	if t.Files, err = r.files(f["files"]); err != nil {
		return t, err
	}
	if given := f["workspace"]; given.absent() {
		t.Workspace = t.needsWorkspace(r.scripts)
	} else if json.Unmarshal(given.raw, &t.Workspace) != nil {
		return t, given.errorf("workspace must be true or false, with no quotes")
	}
	return t, nil
}

// unknownKeys warns of them, and gives the cure for one that looks like a slip.
func (r *reader) unknownKeys(f fields) (hint string) {
	for _, key := range slices.Sorted(maps.Keys(f)) {
		if slices.Contains(taskKeys, key) {
			continue
		}
		if near := textfile.Nearest(key, taskKeys); near != "" {
			hint = fmt.Sprintf("rename %.40q to %q, or ", key, near)
			r.warn(f[key], "%.40q is ignored; did you mean %q?", key, near)
		} else {
			r.warn(f[key], "%.40q is ignored, here and in any other task", key)
		}
	}
	return hint
}

// taskName adds the prompt's start to a bare number, which would tell a reader nothing.
func taskName(name, id, prompt string) string {
	if name == "" && strings.Trim(id, "0123456789.") == "" {
		return textfile.OneLine(id+": "+strings.Join(strings.Fields(prompt), " "), maxNameRunes*2/3)
	}
	return textfile.OneLine(cmp.Or(name, id), maxNameRunes)
}

func readExpectations(items []node) ([]string, error) {
	var all []string
	for _, item := range items {
		if item.isObject() {
			f, err := item.fields()
			if err != nil {
				return nil, err
			}
			prose := f.first("text", "description", "assertion", "expectation", "criterion", "check")
			if prose.absent() {
				return nil, item.errorf(`this expectation has no "text"; write it as a sentence that a model can check`)
			}
			item = prose
		}
		text, err := item.prose("an expectation")
		if err != nil {
			return nil, err
		}
		if text != "" && !slices.Contains(all, text) {
			all = append(all, text)
		}
	}
	return all, nil
}
