package forge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/textfile"
)

const (
	maxCommits      = 2000
	maxAnswerFiles  = 5
	minChangedLines = 2
	maxChangedLines = 150
	minMessageWords = 4
	maxMessageBytes = 16 << 10
	maxUnits        = 10
)

// fixes gives, newest first, a candidate for each commit that changes both code and tests.
func (f *forge) fixes(ctx context.Context) (found []candidate, err error) {
	log, err := f.repo.Git(ctx, "log", "--no-merges", "--min-parents=1", "--max-count="+strconv.Itoa(maxCommits),
		"--format=%x00%H", "--name-only", "-z", "--no-renames", "--no-ext-diff", "--no-textconv", f.commit, "--")
	if err != nil {
		return nil, err
	}
	for entry := range strings.SplitSeq(strings.Trim(string(log), "\x00"), "\x00\x00") {
		commit, list, _ := strings.Cut(entry, "\x00\n")
		files := strings.Split(list, "\x00")
		sources := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !f.isSource(file) })
		if len(sources) == 0 || !slices.ContainsFunc(files, f.lang.isTest) || slices.ContainsFunc(sources, f.leftOut) {
			continue
		}
		found = append(found, candidate{
			name: "fix-" + slug(strings.TrimSuffix(path.Base(sources[0]), f.lang.extension())) + "-" + commit[:10],
			draft: func(ctx context.Context) (*draft, error) {
				if len(sources) > maxAnswerFiles {
					return nil, drop(Huge, "it changes %d source files, and the most is %d", len(sources), maxAnswerFiles)
				}
				return f.fix(ctx, commit, files)
			},
		})
	}
	return found, nil
}

func (f *forge) fix(ctx context.Context, commit string, files []string) (*draft, error) {
	message, err := f.message(ctx, commit)
	if err != nil {
		return nil, err
	}
	before, err := f.tree(ctx, commit+"^")
	if err != nil {
		return nil, err
	}
	after, err := f.tree(ctx, commit)
	if err != nil {
		return nil, err
	}
	d := &draft{source: History, commit: commit, files: maps.Clone(before), answer: filetree.Tree{}, hidden: filetree.Tree{}}
	for _, file := range files {
		changed, exists := after[file]
		changed.Removed = !exists
		switch {
		case f.lang.isTest(file) && exists:
			d.hidden[file] = changed
		case f.lang.isTest(file):
			delete(d.files, file)
		case f.lang.isSetting(file) && exists: // an agent with no network cannot add a dependency
			d.files[file] = changed
		case !isProse(file) && !changed.Dir:
			d.answer[file] = changed
		}
	}
	switch n := changedLines(before, d.answer); {
	case n < minChangedLines:
		return nil, drop(Trivial, "it adds or removes fewer than %d lines of code", minChangedLines)
	case n > maxChangedLines:
		return nil, drop(Huge, "it adds or removes %d lines, and the most is %d", n, maxChangedLines)
	}
	switch d.units = f.affected(after, files); {
	case len(d.units) == 0:
		return nil, drop(Uncovered, "no test that can be run belongs to what it changes")
	case len(d.units) > maxUnits:
		return nil, drop(Huge, "it touches %d packages or files of tests, and the most is %d", len(d.units), maxUnits)
	}

	d.instruction = "Make the change that this commit message describes.\n\n> " + strings.ReplaceAll(message, "\n", "\n> ") +
		"\n\nHidden tests check it, and that what worked before still does. Edits to tests are not graded.\n"
	if err := d.screen(); err != nil {
		return nil, err
	}
	needed, err := signatures(ctx, f.lang, before, d.answer, d.hidden, message)
	if len(needed) > 0 {
		d.instruction += "\nThe tests use these, which are new or changed:\n\n- " + strings.Join(needed, "\n- ") + "\n"
	}
	return d, err
}

// tree gives the files of an older commit.
func (f *forge) tree(ctx context.Context, rev string) (filetree.Tree, error) {
	tree, err := f.repo.Tree(ctx, rev, filetree.Limits{Files: maxRepoFiles, Bytes: maxRepoBytes})
	switch {
	case errors.Is(err, filetree.ErrTooLarge):
		return nil, drop(Huge, "the repository then had more than %d files or %s", maxRepoFiles, textfile.Size(maxRepoBytes))
	case err != nil && ctx.Err() == nil:
		return nil, &Obstacle{fmt.Sprintf("an older commit cannot be read (%v)", err), "forge from a whole clone, made without --filter"}
	}
	return tree, err
}

// affected gives the units of the changed tests, and those that belong to the changed code.
func (f *forge) affected(tree filetree.Tree, files []string) (units []string) {
	for _, file := range files {
		if f.isSource(file) {
			units = append(units, f.lang.unitsFor(tree, file, "")...)
		} else if unit := f.lang.unitOf(tree, file); f.lang.isTest(file) && unit != "" {
			units = append(units, unit)
		}
	}
	slices.Sort(units)
	return slices.Compact(units)
}

// isProse marks what a commit changes that an agent is not asked to.
func isProse(file string) bool {
	name := strings.ToUpper(path.Base(file))
	return strings.HasPrefix(file, ".") || within(file, "docs") || within(file, "doc") ||
		slices.Contains([]string{".MD", ".RST"}, path.Ext(name)) ||
		slices.Contains([]string{"AUTHORS", "CHANGELOG", "CHANGES", "HISTORY", "NEWS", "README"}, strings.TrimSuffix(name, ".TXT"))
}

// pointers matches what in a message leads to the answer or to people, and not to
// the change: trailers, addresses, the numbers of pull requests, and commits' ids.
var pointers = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?im)^([\w-]+-(by|id|on)|git-svn-id): .*$|^\(cherry picked from .*$|^-{5,}$|` +
		`\(?\b(close[sd]?|fix(e[sd])?|resolve[sd]?|see|re):? +((\S*#|gh-)\d+|https?://\S+)\)?\.?| ?\(#\d+\)|\b[0-9a-f]{40}\b|https?://\S+/(pull|commit|issues)/\S+`)
})

func (f *forge) message(ctx context.Context, commit string) (string, error) {
	raw, err := f.repo.Git(ctx, "cat-file", "commit", commit)
	if err != nil {
		return "", err
	}
	_, raw, _ = bytes.Cut(raw, []byte("\n\n"))
	if len(raw) > maxMessageBytes {
		return "", drop(Huge, "its message has %d bytes, and the most is %d", len(raw), maxMessageBytes)
	}
	message := cleanMessage(string(raw))
	if len(strings.Fields(message)) < minMessageWords {
		return "", drop(Undescribed, "its message, %q, has fewer than %d words", message, minMessageWords)
	}
	return message, nil
}

func cleanMessage(raw string) string {
	var b strings.Builder
	for line := range strings.Lines(pointers().ReplaceAllString(strings.ToValidUTF8(strings.ReplaceAll(raw, "\r", ""), "?"), "")) {
		if line = strings.TrimRight(line, " \t\n"); line != "" || !strings.HasSuffix(b.String(), "\n\n") {
			fmt.Fprintln(&b, line)
		}
	}
	return strings.TrimSpace(b.String())
}
