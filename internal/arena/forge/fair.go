package forge

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"skillforest/internal/arena/filetree"
)

const (
	maxSignatures = 6
	// A wording is a string of a test's that is inside one of the answer's, or the
	// fixed part of one of the answer's that is inside a test's. Shorter ones meet by chance.
	minWordingBytes, minFixedPartBytes = 6, 12
)

// news is what changed files have that they did not have before.
type news struct {
	names   []located
	strings []string
}

type located struct {
	declaration
	file string
	// existed means that only its signature is new.
	existed bool
}

// signatures gives what a fix's hidden tests call that the repository does not
// have yet. It drops a fix whose tests hold an agent to more than it can be told.
func signatures(ctx context.Context, lang language, before, answer, tests filetree.Tree, message string) ([]string, error) {
	versions := filetree.Tree{}
	for _, changes := range []filetree.Tree{answer, tests} {
		for name, f := range changes {
			if strings.HasSuffix(name, lang.extension()) {
				versions["before/"+name], versions["after/"+name] = text(string(before[name].Data)), text(string(f.Data))
			}
		}
	}
	outlines, err := lang.outline(ctx, versions)
	if err != nil {
		return nil, err
	}
	inAnswer, inTests := newIn(outlines, answer), newIn(outlines, tests)
	for _, wording := range sharedWordings(inAnswer.strings, inTests.strings) {
		if !strings.Contains(message, wording) && !holds(before, wording) {
			return nil, drop(Unfair, "the tests expect the wording %q", wording)
		}
	}

	used, said := words(strings.Join(addedIn(before, tests), "\n")), words(message)
	var needed []string
	for _, n := range inAnswer.names {
		if !used[n.Name] {
			continue
		}
		if n.Private && !n.existed && !said[n.Name] {
			return nil, drop(Unfair, "the tests use %s, a new private name that the message does not give", n.Name)
		}
		if line := fmt.Sprintf("`%s`, in `%s`", n.Signature, n.file); !slices.Contains(needed, line) {
			needed = append(needed, line)
		}
	}
	if len(needed) > maxSignatures {
		return nil, drop(Unfair, "the tests use %d new names, and an instruction states at most %d", len(needed), maxSignatures)
	}
	return needed, nil
}

func newIn(outlines map[string]outline, changes filetree.Tree) (n news) {
	for _, file := range changes.Paths() {
		before, after := outlines["before/"+file], outlines["after/"+file]
		for _, d := range after.Names {
			if !slices.Contains(before.Names, d) {
				existed := slices.ContainsFunc(before.Names, func(old declaration) bool { return old.Name == d.Name })
				n.names = append(n.names, located{d, file, existed})
			}
		}
		for _, s := range after.Strings {
			if !slices.Contains(before.Strings, s) {
				n.strings = append(n.strings, s)
			}
		}
	}
	return n
}

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%(\(\w+\))?[-+#.\d]*[a-zA-Z]|\{[^{}]*\}`) })

func sharedWordings(answer, tests []string) (wordings []string) {
	for _, written := range answer {
		parts := placeholder().Split(written, -1)
		for _, expected := range tests {
			if len(expected) >= minWordingBytes && strings.Contains(written, expected) {
				wordings = append(wordings, expected)
			}
			for _, part := range parts {
				if part = strings.TrimSpace(part); len(part) >= minFixedPartBytes && strings.Contains(expected, part) {
					wordings = append(wordings, part)
				}
			}
		}
	}
	return wordings
}

func holds(tree filetree.Tree, s string) bool {
	for _, f := range tree {
		if bytes.Contains(f.Data, []byte(s)) {
			return true
		}
	}
	return false
}
