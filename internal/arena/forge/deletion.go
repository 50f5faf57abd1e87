package forge

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"skillforest/internal/arena/filetree"
)

const (
	minStatements     = 4
	maxBodyLines      = 80
	minCoveredPercent = 75
)

// deletions gives a candidate for each function of the newest commit.
func (f *forge) deletions(outlines map[string]outline) (found []candidate) {
	for _, file := range f.sources {
		for _, fn := range outlines[file].Functions {
			id := fmt.Sprint(file, ":", fn.First)
			found = append(found, candidate{
				name:  taskName("write-"+strings.TrimSuffix(path.Base(file), path.Ext(file))+"-"+fn.Name, id),
				draft: func(ctx context.Context) (*draft, error) { return f.deletion(ctx, file, fn) },
			})
		}
	}
	return found
}

// deletion leaves the tests in the repository: they are the rest of the specification.
func (f *forge) deletion(ctx context.Context, file string, fn function) (*draft, error) {
	original := f.head[file]
	lines := slices.Collect(strings.Lines(string(original.Data)))
	switch size := fn.Last - fn.First + 1; {
	case len(fn.Statements) < minStatements || fn.Last > len(lines):
		return nil, drop(Trivial, "its body has fewer than %d statements", minStatements)
	case size > maxBodyLines:
		return nil, drop(Huge, "its body has %d lines, and the most is %d", size, maxBodyLines)
	case strings.TrimSpace(fn.Doc) == "":
		return nil, drop(Undescribed, "it has no doc comment")
	}
	end := "\n"
	if strings.HasSuffix(lines[0], "\r\n") {
		end = "\r\n"
	}
	hollow := strings.Join(slices.Replace(lines, fn.First-1, fn.Last, fn.Stub+end), "")

	d := &draft{
		source: Deletion, commit: f.commit, files: maps.Clone(f.head), answer: filetree.Tree{file: original},
		instruction: fmt.Sprintf("Write the body of `%s` in `%s`. It has been deleted.\n\n    %s\n\n%s\n\n"+
			"Keep its signature. The repository's tests must pass as they are: edits to them are not graded.\n",
			fn.Name, file, fn.Signature, strings.TrimSpace(fn.Doc)),
	}
	d.files[file] = filetree.File{Data: f.lang.tidy([]byte(hollow)), Mode: original.Mode}
	if err := d.screen(); err != nil {
		return nil, err
	}
	var err error
	d.units, err = f.covering(ctx, file, fn)
	return d, err
}

// covering gives the fewest of the likely units that run enough of a function.
func (f *forge) covering(ctx context.Context, file string, fn function) (units []string, err error) {
	left := slices.Clone(fn.Statements)
	percent := func() int { return 100 * (len(fn.Statements) - len(left)) / len(fn.Statements) }
	for _, unit := range f.lang.unitsFor(f.head, file, fn.Name) {
		once, _ := f.coverage.LoadOrStore(unit, sync.OnceValues(func() (map[string][]int, error) { return f.lang.cover(ctx, f.head, unit) }))
		ran, err := once.(func() (map[string][]int, error))()
		if err != nil {
			return nil, err
		}
		before := len(left)
		if left = slices.DeleteFunc(left, func(line int) bool { return slices.Contains(ran[file], line) }); len(left) < before {
			units = append(units, unit)
		}
		if percent() >= minCoveredPercent {
			return units, nil
		}
	}
	return nil, drop(Uncovered, "its tests run %d%% of its statements, and %d%% are needed", percent(), minCoveredPercent)
}
