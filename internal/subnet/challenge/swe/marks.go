package swe

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"skillforest/internal/arena/filetree"
)

// A task is known by its answer: by the runs of tokens that its solution adds. Names, comments
// and layout are no part of a run, nor are the instruction and the paths.
const (
	runTokens = 12
	leastRuns = 8
	// Marks are a sample of the runs' hashes. Each is too short to lead back to its run.
	sampledRuns, markDigits = 16, 5
	// An answer's size is bounded, or one could hold every mark by chance.
	maxSourceBytes, maxRuns = 4 << 20, 20_000
)

var lexer = sync.OnceValue(func() (l struct{ slashes, hashes, token *regexp.Regexp }) {
	l.slashes = regexp.MustCompile(`//.*|(?s:/\*.*?\*/)`)
	l.hashes = regexp.MustCompile(`(?m)(^|\s)#.*|(?s:""".*?"""|'''.*?''')`)
	// Formatters add and remove what this passes over.
	l.token = regexp.MustCompile(`[\pL\pN_]+|[^\s\x{FEFF},;\\'"()` + "`]")
	return l
})

var keywords = strings.Fields(`and break case class const continue def defer do done elif else except false False fi for func
	function go if in len let nil None not null or raise range return switch then true True try var while with yield`)

func tokens(file string, source []byte) []string {
	comments := lexer().hashes
	if slices.Contains([]string{".go", ".js", ".mjs", ".cjs", ".ts", ".c", ".h"}, path.Ext(file)) {
		comments = lexer().slashes
	}
	return lexer().token.FindAllString(comments.ReplaceAllString(string(source), " "), -1)
}

// runs are hashes.
type runs map[uint64]bool

func (r runs) add(file string, source []byte) {
	all := tokens(file, source)
	isName := make([]bool, len(all))
	for i, token := range all {
		first := token[0]
		isName[i] = (first == '_' || first >= 0x80 || first|0x20 >= 'a' && first|0x20 <= 'z') && !slices.Contains(keywords, token)
	}
	var text []byte
	for start := 0; start+runTokens <= len(all); start++ {
		text = append(text[:0], "skillforest-swe-run-v1"...)
		run := all[start : start+runTokens]
		for i, token := range run {
			if isName[start+i] { // it stands for where the run first has it
				token = "'" + strconv.Itoa(slices.Index(run, token))
			}
			text = append(append(text, ' '), token...)
		}
		sum := sha256.Sum256(text)
		r[binary.BigEndian.Uint64(sum[:])] = true
	}
}

// runsOf gives those that an answer adds to the files, or why it cannot be told from others.
func runsOf(files, answer filetree.Tree) (added runs, rejected verdict) {
	before, size := runs{}, 0
	added = runs{}
	for file, f := range answer {
		if size += len(f.Data) + len(files[file].Data); size > maxSourceBytes {
			return nil, huge
		}
		before.add(file, files[file].Data)
		added.add(file, f.Data)
	}
	maps.DeleteFunc(added, func(run uint64, _ bool) bool { return before[run] })
	if len(added) < leastRuns {
		return nil, trivial
	} else if len(added) > maxRuns {
		return nil, huge
	}
	return added, ""
}

// mark is a hash's low bits, as the high ones choose the sample.
func mark(run uint64) string { return fmt.Sprintf("%0*x", markDigits, run&(1<<(4*markDigits)-1)) }

func (r runs) marks() string {
	var sample strings.Builder
	for _, run := range slices.Sorted(maps.Keys(r))[:min(len(r), sampledRuns)] {
		sample.WriteString(mark(run))
	}
	return sample.String()
}

// holds gives a test of whether the runs have half of another task's marks. So nothing that is
// added to a copy hides it.
func (r runs) holds() func(marks string) bool {
	own := map[string]bool{}
	for run := range r {
		own[mark(run)] = true
	}
	return func(marks string) bool {
		found, all := 0, len(marks)/markDigits
		for i := range all {
			if own[marks[i*markDigits:(i+1)*markDigits]] {
				found++
			}
		}
		return all > 0 && 2*found >= all
	}
}
