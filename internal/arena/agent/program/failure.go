package program

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/trace"
	"skillforest/internal/textfile"
)

const (
	// maxDetailRunes bounds the program's own words in a failure's detail.
	maxDetailRunes = 300
	// searchedBytes is the end of standard error in which they are looked for.
	searchedBytes = 32 << 10
)

// failure says why a program that was not cancelled has no answer, or returns nil.
func failure(r sandbox.Result, limits sandbox.Limits) *agent.Failure {
	fail := func(ending trace.Ending, format string, args ...any) *agent.Failure {
		return &agent.Failure{Ending: ending, Detail: fmt.Sprintf(format, args...)}
	}
	usual := sandbox.DefaultLimits()
	switch r.Stop {
	case "":
	case sandbox.OutOfMemory:
		return fail(trace.OutOfMemory, "used more than %s of memory", textfile.Size(cmp.Or(limits.MemoryBytes, usual.MemoryBytes)))
	case sandbox.Flooded:
		return fail(trace.Flooded, "wrote too much output; standard output may hold %s", textfile.Size(cmp.Or(limits.OutputBytes, usual.OutputBytes)))
	case sandbox.OutOfDisk:
		return fail(trace.Crashed, "filled its %s of disk", textfile.Size(cmp.Or(limits.DiskBytes, usual.DiskBytes)))
	case sandbox.TooManyProcesses:
		return fail(trace.Crashed, "ran more than %d processes and threads", cmp.Or(limits.Processes, usual.Processes))
	default:
		return fail(trace.Crashed, "stopped by the sandbox: %s", r.Stop)
	}

	detail := fmt.Sprintf("exit status %d", r.ExitCode)
	if r.Signal != "" {
		detail = "killed by " + r.Signal
	} else if r.ExitCode == 0 {
		return nil
	}
	if line := tellingLine(r.Stderr); line != "" {
		detail += ": " + line
	}
	return fail(trace.Crashed, "%s", detail)
}

var (
	colour = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`)
	// Python draws a box around the members of an exception group.
	groupMargin = regexp.MustCompile(`^ +\| `)
	// afterword is what runtimes print after an error's message: indented stack
	// frames, and Node's, Go's and Rust's closing remarks.
	afterword = regexp.MustCompile(`^(\s|\}$|Node\.js v|Require stack:|- /|goroutine \d|created by |\[signal |exit status \d|note: run with)`)
	goFrame   = regexp.MustCompile(`^\t.*\.(go|s):\d`)
)

// tellingLine picks the last line of standard error that is not part of a stack
// trace, and makes it safe to print.
func tellingLine(stderr []byte) string {
	lines := strings.Split(string(stderr[max(0, len(stderr)-searchedBytes):]), "\n")
	var last, below string
	for _, line := range slices.Backward(lines) {
		line = groupMargin.ReplaceAllString(colour.ReplaceAllString(strings.TrimRight(line, "\r"), ""), "")
		text := printable(line)
		if text != "" && !afterword.MatchString(line) && !goFrame.MatchString(below) {
			return text
		}
		last, below = cmp.Or(last, text), line
	}
	return last
}

func printable(line string) string {
	words := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	runes := []rune(strings.Join(words, " "))
	if len(runes) > maxDetailRunes {
		runes = append(runes[:maxDetailRunes-1], '…')
	}
	return string(runes)
}
