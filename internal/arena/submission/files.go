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
	maxFiles       = 2000
	maxTotalBytes  = 128 << 20 // room for a compiled agent
	maxDepth       = 16        // parts of a path
	maxPartBytes   = 255       // of each: no file system unpacks more
	maxStatedBytes = 1 << 46   // an archive may state any size, and sums must not overflow
)

// A member is a file that is listed for a package but not yet read.
type member struct {
	path string // as listed: with slashes, not yet NFC
	size int64
	from string // where its content is: path, or a link's target
}

const (
	specialLeftOut = "%s is a pipe, socket or device, and is left out"
	linkLeftOut    = "%s is a link to something that is not in the package, and is left out; replace it with a copy if it is needed"
)

// copyLinks adds to regular a copy of the files that each link leads to. Only
// those: so a link reaches neither the outside nor .env, and cannot loop.
func copyLinks(regular []member, links []string, resolve func(string) (string, bool), leftOut func(string)) []member {
	members := slices.Clone(regular)
	for _, link := range links {
		if len(members) > maxFiles {
			break
		}
		before := len(members)
		if target, ok := resolve(link); ok {
			for _, m := range regular {
				if rest, ok := strings.CutPrefix(m.path, target); ok && (rest == "" || rest[0] == '/') {
					members = append(members, member{path: link + rest, size: m.size, from: m.path})
				}
			}
		}
		if len(members) == before {
			leftOut(link)
		}
	}
	return members
}

// checkMembers applies the rules that every package keeps, before any file is read.
func checkMembers(members []member) error {
	spelling := map[string]string{} // by NFC form, of every file and folder
	counts, sizes := map[string]int64{}, map[string]int64{}
	isFile := map[string]bool{}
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
			if was, seen := isFile[p]; seen && (was || p == m.path) {
				return fmt.Errorf("%q is a file, and also another file or a folder; keep one", p)
			}
			spelling[nfc], isFile[p] = p, p == m.path
			sizes[p] += min(m.size, maxStatedBytes)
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
	if slices.ContainsFunc(strings.Split(p, "/"), func(part string) bool { return len(part) > maxPartBytes }) {
		return fmt.Errorf("the path %q has a name longer than the limit of %d bytes; rename it", p, maxPartBytes)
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
