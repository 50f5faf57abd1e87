package submission

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"skillforest/internal/textfile"
)

// A package is held in memory, and every validator fetches and keeps it.
const (
	maxFiles      = 2000
	maxTotalBytes = 128 << 20 // room for a compiled agent
	maxDepth      = 16        // parts of a path
)

// A member is a file that is listed for a package but not yet read.
type member struct {
	path string // as listed: with slashes, not yet NFC
	size int64
	from string // where its content is: path, or a link's target
}

// checkMembers applies the rules that every package keeps, before any file is read.
func checkMembers(members []member) error {
	spelling := map[string]string{} // by NFC form, of every file and folder
	counts, sizes := map[string]int64{}, map[string]int64{}
	var total int64
	for _, m := range members {
		if err := checkPath(m.path); err != nil {
			return err
		}
		for p := m.path; p != "."; p = path.Dir(p) {
			nfc := norm.NFC.String(p)
			if other, ok := spelling[nfc]; ok && other != p {
				return fmt.Errorf("%+q and %+q are the same path in Unicode NFC; rename one", other, p)
			}
			spelling[nfc] = p
			sizes[p] += m.size
			if p != m.path {
				counts[p]++
			}
		}
		if !strings.Contains(m.path, "/") {
			counts["its top level"]++
		}
		total += min(m.size, maxTotalBytes+1) // sparse files could overflow the sum
	}
	if len(members) > maxFiles {
		name, n := largest(counts)
		return fmt.Errorf("has more than the limit of %d files, and %s holds %d; move what is not needed out of the folder", maxFiles, name, n)
	}
	if total > maxTotalBytes {
		name, n := largest(sizes)
		return fmt.Errorf("is larger than the limit of %s, and %s holds %s; move what is not needed out of the folder",
			textfile.Size(maxTotalBytes), name, textfile.Size(n))
	}
	return nil
}

func checkPath(p string) error {
	if !utf8.ValidString(p) || strings.ContainsFunc(p, isUnprintable) {
		return fmt.Errorf("the path %q has a control character or is not UTF-8; rename it", p)
	}
	if strings.Count(p, "/") >= maxDepth {
		return fmt.Errorf("%s is nested deeper than the limit of %d levels; move it up or out", p, maxDepth)
	}
	return nil
}

func isUnprintable(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// largest returns the heaviest top-level path in weights, or the deepest one
// below it that has most of its weight. A path's weight includes what it holds.
func largest(weights map[string]int64) (string, int64) {
	paths := slices.Sorted(maps.Keys(weights)) // a folder comes before what it holds
	best := paths[0]
	for _, p := range paths {
		if weights[p] > weights[best] {
			best = p
		}
	}
	most := weights[best] / 2
	for _, p := range paths {
		if strings.HasPrefix(p, best+"/") && weights[p] > most {
			best = p
		}
	}
	return best, weights[best]
}
