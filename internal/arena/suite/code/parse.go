package code

import (
	"encoding/json"
	"slices"
	"strings"
)

// A Status is how a test ended.
type Status string

const (
	Passed  Status = "passed"
	XFail   Status = "xfail" // failed, as it was expected to
	Skipped Status = "skipped"
	Failed  Status = "failed"
	Errored Status = "error"
	// Missing is the status of a target test that the runner did not report.
	Missing Status = "missing"
)

// statuses holds tests by name.
type statuses map[string]Status

// add keeps the worst that is said of a test, so that a forged line cannot
// overrule a true one.
func (s statuses) add(name string, status Status) {
	order := []Status{Passed, XFail, Skipped, Failed, Errored}
	if name != "" && slices.Index(order, status) > slices.Index(order, s[name]) {
		s[name] = status
	}
}

// parse reads a test runner's output, in time linear in its length.
func parse(report Report, output string) statuses {
	found := statuses{}
	output = strings.ToValidUTF8(plain(output), "?")
	switch report {
	case GoTest:
		found.goTest(output)
	case Pytest:
		found.pytest(output)
	case Unittest:
		found.unittest(output)
	case Sympy:
		found.sympy(output)
	case Reward, ExitCodes:
	}
	return found
}

// plain removes a terminal's colours.
func plain(text string) string {
	var b strings.Builder
	for {
		before, after, found := strings.Cut(text, "\x1b[")
		if b.WriteString(before); !found {
			return b.String()
		}
		text = strings.TrimPrefix(strings.TrimLeft(after, "0123456789;"), "m")
	}
}

func (s statuses) goTest(output string) {
	running := map[string]bool{}
	for line := range strings.Lines(output) {
		var event struct{ Action, Package, Test string }
		if line[0] != '{' || json.Unmarshal([]byte(line), &event) != nil || event.Test == "" {
			continue
		}
		name := event.Package + "." + event.Test
		switch event.Action {
		case "run":
			running[name] = true
			continue
		case "pass":
			s.add(name, Passed)
		case "skip":
			s.add(name, Skipped)
		case "fail":
			s.add(name, Failed)
		default:
			continue
		}
		delete(running, name)
	}
	for name := range running {
		s.add(name, Errored)
	}
}

func pytestStatus(word string) Status {
	switch word {
	case "PASSED", "XPASS":
		return Passed
	case "XFAIL":
		return XFail
	case "SKIPPED":
		return Skipped
	case "FAILED":
		return Failed
	case "ERROR":
		return Errored
	}
	return ""
}

// pytest reads the summary of -rA, "STATUS ID - reason", and the lines of -v,
// "ID STATUS [ 50%]".
func (s statuses) pytest(output string) {
	for line := range strings.Lines(output) {
		line = strings.TrimRight(line, " \r\n")
		word, rest, _ := strings.Cut(line, " ")
		status := pytestStatus(word)
		if strings.HasPrefix(word, "SUBFAIL") { // its label may hold spaces
			head, _, _ := strings.Cut(line, "::")
			status, rest = Failed, line[strings.LastIndexByte(head, ' ')+1:]
		}
		if status != "" {
			if id, _ := cutNodeID(rest, " - "); id != "" {
				s.add(id, status)
			}
		} else if id, after := cutNodeID(line, " "); id != "" {
			word, _, _ = strings.Cut(after, " ")
			s.add(id, pytestStatus(word))
		}
	}
}

// cutNodeID splits text after the node id that begins it. Only the parameters of
// one can hold a space, or the separator.
func cutNodeID(text, separator string) (id, rest string) {
	word, _, _ := strings.Cut(text, " ")
	if !strings.Contains(word, "::") {
		return "", ""
	}
	end := len(word)
	if strings.Contains(word, "[") {
		if end = strings.Index(text, "]"+separator) + 1; end == 0 {
			end = len(text)
		}
	}
	return text[:end], strings.TrimPrefix(text[end:], separator)
}

func unittestStatus(text string) Status {
	switch {
	case text == "ok", text == "OK":
		return Passed
	case text == "expected failure":
		return XFail
	case text == "skipped", strings.HasPrefix(text, "skipped '"), strings.HasPrefix(text, `skipped "`):
		return Skipped
	case text == "FAIL", text == "unexpected success":
		return Failed
	case text == "ERROR":
		return Errored
	}
	return ""
}

// unittestID gives the "test_x (module.Class)" that begins a line, if any.
func unittestID(line string) string {
	name, rest, _ := strings.Cut(line, " ")
	class, _, closed := strings.Cut(rest, ")")
	if name == "" || !closed || !strings.HasPrefix(class, "(") || strings.Contains(class, " ") || !strings.Contains(class, ".") {
		return ""
	}
	return line[:len(name)+len(class)+2]
}

// unittest reads "ID ... ok". A test with a docstring has its id on a line of its
// own, and is known by both, as SWE-bench names it by the docstring. What a test
// prints may push its status to a later line.
func (s statuses) unittest(output string) {
	var above string // the id on the line before
	var open []string
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		id, tail := above, line
		above = ""
		if word, rest, _ := strings.Cut(line, ": "); word == "FAIL" || word == "ERROR" {
			s.add(unittestID(rest), unittestStatus(word))
			continue
		}
		if head, rest, found := strings.Cut(line+" ", " ... "); found && (id != "" || unittestID(head) != "") {
			if open = []string{id, head}; unittestID(head) != "" {
				open = []string{unittestID(head)}
			}
			// A test whose subtests fail gets no status, and the next goes on in its line.
			if next, _, again := strings.Cut(rest, " ... "); again && unittestID(next) != "" {
				open, rest = []string{unittestID(next)}, rest[len(next)+len(" ... "):]
			}
			tail = strings.TrimSpace(rest)
		}
		if status := unittestStatus(tail); status != "" {
			for _, name := range open {
				s.add(name, status)
			}
			open = nil
		} else if tail != "" && unittestID(tail) == tail {
			above = tail
		}
	}
}

func (s statuses) sympy(output string) {
	marks := map[string]Status{"ok": Passed, "X": Passed, "f": XFail, "s": Skipped, "w": Skipped, "F": Failed, "E": Errored, "T": Errored}
	for line := range strings.Lines(output) {
		if !strings.HasPrefix(line, "test_") {
			continue
		}
		line = strings.TrimSuffix(strings.TrimSuffix(strings.TrimSpace(line), "[OK]"), "[FAIL]")
		if words := strings.Fields(line); len(words) > 1 {
			s.add(words[0], marks[words[len(words)-1]])
		}
	}
}

// withAliases adds the other names by which lists of target tests know them.
func (s statuses) withAliases(report Report) statuses {
	all := statuses{}
	for name, status := range s {
		all.add(name, status)
		word, rest, spaced := strings.Cut(name, " ")
		switch {
		case report == GoTest: // SWE-bench leaves the package out
			all.add(strings.TrimPrefix(name, goPackage(name)+"."), status)
		case report == Pytest && spaced: // SWE-bench cuts an id at its first space
			all.add(word, status)
		case report == Unittest && unittestID(name) == name && spaced: // Python 3.11 added the method to the class
			class := strings.TrimSuffix(rest[1:len(rest)-1], "."+word)
			all.add(word+" ("+class+")", status)
			all.add(word+" ("+class+"."+word+")", status)
			all.add(class+"."+word, status)
		}
	}
	return all
}
