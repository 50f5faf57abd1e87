package data

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"skillforest/internal/arena/sandbox"
)

// These are all the tools that can be replayed.
const (
	shell = "shell"
	read  = "read"
	write = "write"
	edit  = "edit"
	list  = "list"
	grep  = "grep"
)

// spellings are the other names of tools and their arguments, in lower case and without underscores.
var spellings = map[string]string{
	shell: "bash sh run exec execute terminal runcommand runshell executecommand executebash runtests",
	read:  "readfile cat view viewfile open openfile",
	write: "writefile create createfile",
	edit:  "editfile replace strreplace replaceinfile",
	list:  "ls listdir listfiles listdirectory",
	grep:  "search searchfiles",

	"command": "cmd script",
	"path":    "file filepath filename dir directory",
	"content": "contents text filetext",
	"old":     "oldstr oldstring oldtext",
	"new":     "newstr newstring newtext",
	"pattern": "query regex",
	"timeout": "timeoutsec timeoutms",
}

// required lists each tool's arguments that have no default.
var required = map[string][]string{
	shell: {"command"}, read: {"path"}, write: {"path", "content"}, edit: {"path", "old", "new"}, list: {}, grep: {"pattern"},
}

func respell(word string) string {
	word = strings.ReplaceAll(strings.ToLower(word), "_", "")
	for name, others := range spellings {
		if slices.Contains(strings.Fields(others), word) {
			return name
		}
	}
	return word
}

// A step is a call, with the result that the conversation records for it.
type step struct {
	id, tool, result string
	args             map[string]string
}

func readStep(name string, raw json.RawMessage) (step, error) {
	s := step{tool: respell(name), args: map[string]string{}}
	needs, known := required[s.tool]
	if !known {
		return s, fmt.Errorf("the tool %.40q is none of shell, read, write, edit, list and grep", name)
	}
	var encoded string
	if json.Unmarshal(raw, &encoded) == nil {
		raw = []byte(encoded)
	}
	var args map[string]any
	if len(raw) > 0 && json.Unmarshal(raw, &args) != nil {
		return s, fmt.Errorf("the arguments of %s are not an object", s.tool)
	}
	for _, key := range slices.Sorted(maps.Keys(args)) {
		value, isText := args[key].(string)
		switch name := respell(key); {
		case name == "description" || name == "timeout" || args[key] == nil:
		case !slices.Contains(needs, name) && (name != "path" || s.tool == shell) || s.args[name] != "":
			return s, fmt.Errorf("%s takes no argument %.40q", s.tool, key)
		case isText && !strings.ContainsRune(value, 0):
			s.args[name] = value
		}
	}
	for _, key := range needs {
		if _, given := s.args[key]; !given {
			return s, fmt.Errorf("%s has no text as its %s", s.tool, key)
		}
	}
	return s, nil
}

// command is what a step that only looks, or a shell step, comes to.
func (s step) command() sandbox.Command {
	c := sandbox.Command{Script: s.args["command"]}
	if s.tool != shell {
		c.Env = []string{"P=" + cmp.Or(s.args["path"], "."), "E=" + s.args["pattern"], "LC_ALL=C"}
		c.Script = map[string]string{
			read: `cat -- "$P"`,
			list: `ls -1p -- "$P"`,
			grep: `grep -rnIHE -e "$E" -- "$P" | sed 's,^\./,,' | sort -s -t: -k1,1`,
		}[s.tool]
	}
	return c
}

type patterns struct{ folder, varying, status, word *regexp.Regexp }

var results = sync.OnceValue(func() patterns {
	return patterns{
		folder:  regexp.MustCompile(`(?:/tmp/[\w.-]+|/app|/workspace)\b`),
		varying: regexp.MustCompile(`\b\d+\.\d+ ?(?:ms|s|sec|seconds)\b|\b0x[0-9a-f]{6,16}\b`),
		status:  regexp.MustCompile(`(?i)(?:^|\n)[\[(]?exit(?:[ _]code| status)?[:= ] ?(-?\d{1,3})[\])]?\s*$`),
		word:    regexp.MustCompile(`\pL+`),
	}
})

// lines drops what differs between two true runs: the working folder, durations, addresses and blanks.
func lines(output string) (kept []string) {
	output = results().varying.ReplaceAllString(results().folder.ReplaceAllString(output, "."), "_")
	for line := range strings.Lines(strings.ToValidUTF8(output, "\uFFFD")) {
		if line = strings.TrimRight(line, " \t\r\n"); line != "" {
			kept = append(kept, line)
		}
	}
	return kept
}

// shows reports whether a text is both streams of a result, one after the other or interleaved.
func shows(recorded string, r sandbox.Result) bool {
	said, out, errs := lines(recorded), lines(string(r.Stdout)), lines(string(r.Stderr))
	if slices.Equal(said, lines(string(r.Stdout)+string(r.Stderr))) {
		return true
	}
	for _, line := range said {
		switch {
		case len(out) > 0 && out[0] == line:
			out = out[1:]
		case len(errs) > 0 && errs[0] == line:
			errs = errs[1:]
		default:
			return false
		}
	}
	return len(out)+len(errs) == 0
}

// maxNoteBytes bounds a recorded result that is not compared word for word.
const maxNoteBytes = 2 * maxPathBytes

// matches reports whether a step's recorded result is the one that it has just had.
func (s step) matches(r sandbox.Result) bool {
	switch {
	case s.tool != shell && r.ExitCode != 0:
		return len(s.result) <= maxNoteBytes && !strings.Contains(strings.TrimSpace(s.result), "\n") && strings.HasPrefix(strings.ToLower(s.result), "error")
	case s.tool == write || s.tool == edit:
		return s.acknowledges()
	case shows(s.result, r):
		return true
	case s.tool != shell:
		return false
	}
	if m := results().status.FindStringSubmatch(s.result); m != nil {
		return m[1] == strconv.Itoa(r.ExitCode) && shows(strings.TrimSuffix(s.result, m[0]), r)
	}
	var object struct {
		Stdout, Stderr, Output string
		ExitCode               *int `json:"exit_code"`
		ReturnCode             *int `json:"returncode"`
	}
	strict := json.NewDecoder(strings.NewReader(s.result))
	strict.DisallowUnknownFields()
	return json.Valid([]byte(s.result)) && strict.Decode(&object) == nil &&
		*cmp.Or(object.ExitCode, object.ReturnCode, &r.ExitCode) == r.ExitCode && shows(object.Output+"\n"+object.Stdout+"\n"+object.Stderr, r)
}

// acknowledges lets the result of a change say that it was made, and nothing more.
func (s step) acknowledges() bool {
	allowed := strings.Fields(`ok done true status success successful successfully wrote written write saved created edit edited updated
		replaced applied the file path has been was to in at byte bytes characters line lines occurrence`)
	said := results().word.FindAllString(strings.ToLower(strings.ReplaceAll(s.result, s.args["path"], " ")), -1)
	return len(s.result) <= maxNoteBytes && !slices.ContainsFunc(said, func(word string) bool { return !slices.Contains(allowed, word) })
}
