package report

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"skillforest/internal/arena/trace"
)

// A workspace's calls, as they would look in a terminal.

// request is empty for a call that is not well formed, which is then shown as JSON.
func request(c trace.Call) string {
	var in struct {
		Command, Cwd, Path, Content, Old, New string
		Env                                   map[string]string
	}
	if json.Unmarshal(c.Args, &in) != nil {
		return ""
	}
	switch {
	case c.Tool == "shell" && in.Command != "":
		setting := ""
		for _, name := range slices.Sorted(maps.Keys(in.Env)) {
			setting += "[" + name + "=" + in.Env[name] + "] "
		}
		if in.Cwd != "" {
			setting += "[in " + in.Cwd + "] "
		}
		return "$ " + setting + strings.ReplaceAll(strings.TrimSpace(in.Command), "\n", "\n> ")
	case c.Tool == "read":
		return in.Path
	case c.Tool == "write" && in.Path != "":
		return in.Path + prefixed("+ ", in.Content)
	case c.Tool == "edit" && in.Path != "":
		return in.Path + prefixed("- ", in.Old) + prefixed("+ ", in.New)
	}
	return ""
}

func prefixed(prefix, text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		b.WriteString("\n" + prefix + strings.TrimSuffix(line, "\n"))
	}
	return b.String()
}

// transcript is a request with its result, or empty as request is.
func (t teller) transcript(c trace.Call) string {
	var out struct {
		Stdout, Stderr, Content, Stopped, Error string
		ExitCode                                int `json:"exit_code"`
	}
	asked := request(c)
	if asked == "" || json.Unmarshal(c.Body, &out) != nil {
		return ""
	}
	lines := []string{t.excerpt(asked)}
	for _, text := range []string{out.Stdout, out.Stderr, out.Content, out.Error, out.Stopped} {
		if text = strings.TrimRight(text, "\n"); text != "" {
			lines = append(lines, t.excerpt(text))
		}
	}
	if out.ExitCode != 0 {
		lines = append(lines, fmt.Sprintf("[exit code %d]", out.ExitCode))
	}
	return strings.Join(lines, "\n")
}
