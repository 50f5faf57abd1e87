package forge

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/suite/code"
)

const (
	// minTellingBytes is the length from which a line is the answer's own. Shorter
	// ones, such as "return nil, err", are everywhere in code.
	minTellingBytes = 24
	// minQuotedBytes is the same for an instruction, which is prose.
	minQuotedBytes = 16
)

// telling gives the lines that would give an answer away.
func telling(before, answer filetree.Tree) []string {
	lines := slices.DeleteFunc(addedIn(before, answer), func(line string) bool {
		return len(line) < minTellingBytes || isImport(line) || strings.ContainsRune(line, 0)
	})
	slices.Sort(lines)
	return slices.Compact(lines)
}

func isImport(line string) bool {
	switch fields := strings.Fields(line); {
	case len(fields) == 0:
		return false
	case fields[0] == "import", fields[0] == "from" && slices.Contains(fields, "import"):
		return true
	default: // one of a group in Go, with or without a name
		last := fields[len(fields)-1]
		return len(fields) <= 2 && fields[0] != "return" && strings.Count(line, `"`) == 2 && last[0] == '"' && last[len(last)-1] == '"'
	}
}

// findQuotation looks for a line of the answer in an instruction, where it may be
// wrapped, or lack its closing punctuation. A bare signature is no quotation.
func findQuotation(instruction string, before, answer filetree.Tree) error {
	oneLine := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	prose := oneLine(strings.ReplaceAll(instruction, "\n>", "\n"))
	for _, line := range addedIn(before, answer) {
		if keyword, _, _ := strings.Cut(line, " "); !slices.Contains([]string{"func", "type", "def", "async", "class"}, keyword) {
			line = strings.Trim(line, "{}:;, ")
		}
		if line = oneLine(line); len(line) >= minQuotedBytes && !isImport(line) && strings.Contains(prose, line) {
			return drop(Leak, "the instruction holds %q", line)
		}
	}
	return nil
}

// findLeak looks for the lines in texts, which it knows by their paths.
func findLeak(lines []string, texts ...filetree.Tree) error {
	for _, tree := range texts {
		for _, name := range tree.Paths() {
			for _, line := range lines {
				if bytes.Contains(tree[name].Data, []byte(line)) || strings.Contains(tree[name].Link, line) {
					return drop(Leak, "%s holds %q", name, line)
				}
			}
		}
	}
	return nil
}

// findLeakInTask looks in all that a task gives an agent, and then in its
// workspace: the git history, the caches and the installed packages.
func (in *inspector) findLeakInTask(ctx context.Context, t code.Task, files, answer filetree.Tree) error {
	lines, env := telling(files, answer), t.Environment
	if err := findQuotation(t.Instruction, files, answer); err != nil || len(lines) == 0 {
		return err
	}
	said := filetree.Tree{"the warm command": text(env.Warm), "a variable": text(strings.Join(env.Env, "\n"))}
	if err := findLeak(lines, said, files, env.WarmFiles); err != nil {
		return err
	}
	out, err := in.run(ctx, env, "bash "+givenDir+"/leaks.sh "+givenDir+"/lines "+quote(answer.Paths()...),
		filetree.Tree{"leaks.sh": script("leaks.sh"), "lines": text(strings.Join(lines, "\n") + "\n")})
	if err != nil {
		return err
	}
	if !out.ok {
		return fmt.Errorf("search the workspace for the answer: %s", lastLine(out.stderr))
	}
	found := strings.SplitN(string(out.stdout), "\x00", 3)
	if len(found) < 3 {
		return nil
	}
	leak := drop(Leak, "%s holds %q", found[1], found[2])
	leak.installed = found[0] == "copy"
	return leak
}
