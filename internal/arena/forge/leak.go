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

// minTellingBytes is the length from which a line is the answer's own. Shorter
// ones, such as "return nil, err", are everywhere.
const minTellingBytes = 24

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
	if len(lines) == 0 {
		return nil
	}
	said := filetree.Tree{
		"the instruction": text(t.Instruction), "the warm command": text(env.Warm), "a variable": text(strings.Join(env.Env, "\n")),
	}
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
