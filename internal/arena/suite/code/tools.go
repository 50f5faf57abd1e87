package code

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
)

const (
	shellTool, readTool, writeTool, editTool = "shell", "read", "write", "edit"

	commandTimeout = 2 * time.Minute
	maxShownBytes  = 20_000 // of a stream, or of a file at a time
	maxFileBytes   = 16 << 20
)

func tools() []world.Tool {
	const path = `"path":{"type":"string","description":"Absolute, or relative to the working directory."}`
	tool := func(name, description, properties, required string) world.Tool {
		return world.Tool{Name: name, Description: description, Parameters: json.RawMessage(`{"type":"object","properties":{` + properties + `},"required":[` + required + `]}`)}
	}
	return []world.Tool{
		tool(shellTool, "Run a command in a new shell, and get its stdout, stderr and exit_code. Each call starts in the task's working directory: "+
			"files and background processes last between calls, but cd and export do not. There is no terminal and no input, so avoid editors, pagers and prompts. "+
			"Of long output you get the start and the end; narrow it with grep, head or tail.",
			`"command":{"type":"string","description":"A bash command or script."},`+
				`"cwd":{"type":"string","description":"The folder to run it in."},`+
				`"env":{"type":"object","additionalProperties":{"type":"string"},"description":"Variables for this command."},`+
				`"timeout_sec":{"type":"number","description":"Seconds after which it is killed; 120 by default."}`, `"command"`),
		tool(readTool, "Read a text file. Of a long one you get the first lines, and next_line, from which to go on.",
			path+`,"line":{"type":"integer","description":"The line to start from; 1 by default."}`, `"path"`),
		tool(writeTool, "Create a file, and any folders above it, or replace all of its content. To change a part of a file, use edit. "+
			"One call holds up to 60 KB; append the rest with shell.",
			path+`,"content":{"type":"string","description":"The whole content."}`, `"path","content"`),
		tool(editTool, "Replace one piece of text in a file. It must occur exactly once, white space included, so give enough of the lines around it.",
			path+`,"old":{"type":"string","description":"The text as it is."},"new":{"type":"string","description":"The text to put in its place."}`, `"path","old","new"`),
	}
}

// A denial is an agent's call that did not go through.
type denial struct {
	status  world.Status
	message string
}

func (d *denial) Error() string { return d.message }

func invalid(format string, a ...any) error { return &denial{world.Invalid, fmt.Sprintf(format, a...)} }
func refused(format string, a ...any) error { return &denial{world.Refused, fmt.Sprintf(format, a...)} }

// A number may also be written as a string, as models do.
type number float64

func (n *number) UnmarshalJSON(data []byte) error {
	text := strings.Trim(string(data), `"`)
	if text == "null" || text == "" {
		return nil
	}
	value, err := strconv.ParseFloat(text, 64)
	if *n = number(value); err != nil || !(value >= 0) {
		return fmt.Errorf("%.40s is not a number from 0 up", data)
	}
	return nil
}

func decode(args json.RawMessage, into any, usage string) error {
	if !bytes.HasPrefix(args, []byte("{")) {
		return invalid("the arguments must be one JSON object of at most %d KiB; %s", world.MaxArgsBytes>>10, usage)
	}
	d := json.NewDecoder(bytes.NewReader(args))
	d.DisallowUnknownFields()
	if err := d.Decode(into); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return invalid("%.40s cannot be of the type %s; %s", wrong.Field, wrong.Value, usage)
		}
		return invalid("%.100s; %s", strings.TrimPrefix(err.Error(), "json: "), usage)
	}
	return nil
}

func (e *episode) shell(ctx context.Context, args json.RawMessage) (kit.Object, error) {
	const usage = "shell takes command, and optionally cwd, env and timeout_sec"
	var in struct {
		Command, Cwd string
		Env          map[string]string
		Timeout      number `json:"timeout_sec"`
	}
	if err := decode(args, &in, usage); err != nil {
		return nil, err
	} else if strings.TrimSpace(in.Command) == "" {
		return nil, invalid("command is missing; %s", usage)
	}
	c := sandbox.Command{Script: in.Command, Dir: in.Cwd, Timeout: commandTimeout, OutputBytes: maxShownBytes}
	if in.Timeout > 0 {
		c.Timeout = max(time.Duration(min(float64(in.Timeout), maxTimeout.Seconds())*float64(time.Second)), time.Millisecond)
	}
	for _, name := range slices.Sorted(maps.Keys(in.Env)) {
		if name == "" || strings.Contains(name, "=") {
			return nil, invalid("%.40q cannot name a variable", name)
		}
		c.Env = append(c.Env, name+"="+in.Env[name])
	}
	result, err := e.workspace.Exec(ctx, c)
	if err != nil {
		return nil, err
	}
	out := kit.Object{"stdout": shown(result.Stdout), "stderr": e.banner + shown(result.Stderr), "exit_code": result.ExitCode}
	e.banner = ""
	switch {
	case result.Stop == sandbox.TimedOut:
		const asTimeoutExits = 124
		out["exit_code"], out["stopped"] = asTimeoutExits, fmt.Sprintf("timed out after %s; raise timeout_sec, or run it in the background", c.Timeout)
	case result.Stop != "" || result.Signal != "":
		out["stopped"] = cmp.Or(stopped(result.Stop), result.Signal)
	}
	return out, nil
}

func shown(output []byte) string { return strings.ToValidUTF8(string(output), "\uFFFD") }

func (e *episode) text(ctx context.Context, path string) (string, error) {
	// The episode's end is no reason to lose a call that takes no time.
	data, err := e.workspace.Read(context.WithoutCancel(ctx), path, maxFileBytes)
	switch {
	case errors.As(err, new(*fs.PathError)):
		return "", refused("%.500v", err)
	case err == nil && (!utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0):
		return "", refused("%.200s is not UTF-8 text; look at it with shell", path)
	}
	return string(data), err
}

func (e *episode) read(ctx context.Context, args json.RawMessage) (kit.Object, error) {
	const usage = "read takes path, and optionally line"
	var in struct {
		Path string
		Line number
	}
	if err := decode(args, &in, usage); err != nil {
		return nil, err
	} else if in.Path == "" {
		return nil, invalid("path is missing; %s", usage)
	}
	text, err := e.text(ctx, in.Path)
	if err != nil {
		return nil, err
	}
	var page strings.Builder
	n := 0
	for line := range strings.Lines(text) {
		if n++; number(n) < in.Line {
			continue
		}
		if page.Len() > 0 && page.Len()+len(line) > maxShownBytes {
			return kit.Object{"content": page.String(), "next_line": n}, nil
		}
		page.WriteString(world.BothEnds(line, maxShownBytes))
	}
	if in.Line > number(max(n, 1)) {
		return nil, refused("the file has only %d lines", n)
	}
	return kit.Object{"content": page.String()}, nil
}

func (e *episode) write(ctx context.Context, args json.RawMessage) (kit.Object, error) {
	const usage = "write takes path and content"
	var in struct {
		Path    string
		Content *string
	}
	if err := decode(args, &in, usage); err != nil {
		return nil, err
	} else if in.Path == "" || in.Content == nil {
		return nil, invalid("%s", usage)
	}
	return e.put(ctx, in.Path, *in.Content)
}

func (e *episode) edit(ctx context.Context, args json.RawMessage) (kit.Object, error) {
	const usage = "edit takes path, old and new"
	var in struct {
		Path, Old string
		New       *string
	}
	if err := decode(args, &in, usage); err != nil {
		return nil, err
	} else if in.Path == "" || in.Old == "" || in.New == nil {
		return nil, invalid("%s, and old may not be empty", usage)
	}
	text, err := e.text(ctx, in.Path)
	switch n := strings.Count(text, in.Old); {
	case err != nil:
		return nil, err
	case n == 0:
		return nil, refused("old does not occur in the file; read it again, and copy the text exactly")
	case n > 1:
		return nil, refused("old occurs %d times in the file; add the lines around the one that you mean", n)
	}
	return e.put(ctx, in.Path, strings.Replace(text, in.Old, *in.New, 1))
}

// put writes as a command would, so that a file keeps its mode and its links.
func (e *episode) put(ctx context.Context, path, content string) (kit.Object, error) {
	const script = `case $FILE in ?*/*) mkdir -p -- "${FILE%/*}" || exit; esac; cat >"$FILE"`
	result, err := e.workspace.Exec(ctx, sandbox.Command{Script: script, Env: []string{"FILE=" + path}, Stdin: []byte(content), Timeout: commandTimeout, OutputBytes: 500})
	if err == nil && (result.ExitCode != 0 || result.Stop != "") {
		err = refused("%s", cmp.Or(stopped(result.Stop), strings.TrimSpace(shown(result.Stderr)), "it could not be written"))
	}
	return kit.Object{"bytes": len(content)}, err
}
