package evals

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"unicode/utf8"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/world"
	"skillforest/internal/textfile"
)

const (
	readTool  = "read_file"
	pageBytes = 32 << 10
)

// A desk is the world of a task that needs no sandbox: a prompt, and files to read.
type desk struct {
	task
	grader world.Grader
}

func (t task) textBrief() world.Brief {
	b := world.Brief{Goal: t.Prompt, Environment: json.RawMessage("{}"), Tools: []world.Tool{}}
	if len(t.Files) > 0 {
		b.Environment = world.JSON(map[string]any{"input_files": t.Files.Paths()})
		b.Tools = append(b.Tools, world.Tool{
			Name: readTool, Description: "Read one of the task's input files.",
			Parameters: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string","description":"One of input_files."},` +
				`"offset":{"type":"integer","description":"The byte to start from, in a long file."}},"required":["path"]}`),
		})
	}
	return b
}

func (d *desk) Brief(context.Context, int) (world.Brief, error) { return d.brief(), nil }

func (d *desk) Call(_ context.Context, tool string, args json.RawMessage) (world.Result, error) {
	var in struct {
		Path   string
		Offset int
	}
	if tool != readTool || len(d.Files) == 0 {
		return world.Fail(world.Unknown, "there is no such tool; give your answer as text"), nil
	}
	if json.Unmarshal(args, &in) != nil || in.Path == "" {
		return world.Fail(world.Invalid, `the arguments must be like {"path": "…", "offset": 0}`), nil //nolint:nilerr // a bad call is a result
	}
	file, found := find(d.Files, in.Path)
	text, isText := asText(file)
	switch {
	case !found:
		return world.Fail(world.Refused, "there is no such file; the input files are "+strings.Join(d.Files.Paths(), ", ")), nil
	case !isText:
		return world.Fail(world.Refused, "that file is not text"), nil
	case in.Offset < 0 || in.Offset > len(text):
		return world.Fail(world.Invalid, fmt.Sprintf("offset must be from 0 to %d", len(text))), nil
	}
	start := runeStart(text, in.Offset)
	end := runeStart(text, start+pageBytes)
	page := map[string]any{"content": text[start:end]}
	if end < len(text) {
		page["next_offset"] = end
	}
	return world.Result{Status: world.OK, Body: world.JSON(page)}, nil
}

// find also takes the end of one file's path, which is how prompts name them.
func find(files filetree.Tree, name string) (filetree.File, bool) {
	name = strings.TrimPrefix(path.Clean(name), "/")
	if file, ok := files[name]; ok {
		return file, true
	}
	var match filetree.File
	matches := 0
	for p, file := range files {
		if strings.HasSuffix(p, "/"+name) {
			match, matches = file, matches+1
		}
	}
	return match, matches == 1
}

func asText(f filetree.File) (string, bool) {
	text, err := textfile.Decode(f.Data)
	return text, err == nil
}

func runeStart(text string, i int) int {
	for i < len(text) && !utf8.RuneStart(text[i]) {
		i--
	}
	return min(i, len(text))
}

func (d *desk) UseGrader(g world.Grader) { d.grader = g }

func (d *desk) Judge(ctx context.Context, answers []string) (world.Verdict, error) {
	return d.judge(ctx, d.grader, answers[0], nil)
}

func (d *desk) Close() error { return nil }
