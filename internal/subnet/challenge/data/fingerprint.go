package data

import (
	"encoding/binary"
	"math"
	"math/bits"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"
)

// A fingerprint is 64 MinHashes of the shape of a conversation's code, cut to 4 bits each.
// Signed rounds hold them, so any change to how they are made needs a new detailFormat.
type fingerprint [4]uint64

const (
	printBytes = 32
	minHashes  = 64
	// maxDiffering of those makes two conversations one: a Jaccard similarity of about 0.7.
	maxDiffering = 18

	codeShingle  = 7
	proseShingle = 3
)

type lexicon struct {
	token, definition  *regexp.Regexp
	keywords, builtins []string
}

// Only reserved words are kept everywhere, since a variable can be renamed to any other.
// A comment that is left open runs to the end, or each would be searched to the end again.
var lexer = sync.OnceValue(func() lexicon {
	return lexicon{
		token:      regexp.MustCompile(`(?m)#.*|^\s*//.*|(?s:^\s*/\*.*?(?:\*/|\z)|""".*?(?:"""|\z)|'''.*?(?:'''|\z))|"[^"\n]*"|'[^'\n]*'|[\pL_][\pL\pN_]*|(?:-\s*)?\pN[\w.]*|\S`),
		definition: regexp.MustCompile(`\b(?:def|class|function|func|fn|as)\s+(\w+)`),
		keywords:   strings.Fields("and as assert break class continue def del elif else except finally for from if import in is lambda not or pass raise return try while with yield"),
		builtins: strings.Fields(`abs add all any append count dict divmod endswith enumerate extend filter find float get index insert int isinstance items join
			keys len list lower map max min next open pop print range replace reversed round set sorted split startswith str strip sum tuple upper values zip`),
	}
})

// shape gives the tokens of code, without comments, blanks, or what names and literals say.
func shape(code string, defined map[string]bool) (tokens []string) {
	words := lexer().token.FindAllString(code, -1)
	for i, word := range words {
		switch {
		case isComment(word):
			continue
		case len(word) == 1 && strings.Contains("!$%&()*+,-./:;<=>?@[\\]^`{|}~", word):
		case slices.Contains(lexer().keywords, word):
		case i+1 < len(words) && words[i+1] == "(" && !defined[word] && slices.Contains(lexer().builtins, word):
		case len(tokens) > 0 && tokens[len(tokens)-1] == "_": // a run of them is prose
			continue
		default:
			word = "_"
		}
		tokens = append(tokens, word)
	}
	return tokens
}

func isComment(token string) bool {
	token = strings.TrimSpace(token)
	return slices.ContainsFunc([]string{"#", "//", "/*", `"""`, "'''"}, func(opening string) bool { return strings.HasPrefix(token, opening) })
}

// isProse goes by a file's name.
func isProse(name string) bool {
	return slices.Contains([]string{".md", ".rst", ".txt"}, strings.ToLower(path.Ext(name)))
}

// shingles is a set of the hashes of runs of tokens.
type shingles map[uint64]struct{}

func (s shingles) add(tokens []string, length int) {
	for i := range min(len(tokens), max(1, len(tokens)-length+1)) {
		s[xxhash.Sum64String(strings.Join(tokens[i:min(i+length, len(tokens))], " "))] = struct{}{}
	}
}

// code leaves out all prose and results, which can be reworded or follow from the rest.
func (s script) code() shingles {
	var pieces []string
	for name, f := range s.files {
		if !isProse(name) {
			pieces = append(pieces, string(f.Data))
		}
	}
	for _, step := range s.steps {
		if isProse(step.args["path"]) {
			continue
		}
		switch step.tool {
		case shell:
			pieces = append(pieces, step.args["command"])
		case write:
			pieces = append(pieces, step.args["content"])
		case edit:
			pieces = append(pieces, step.args["new"])
		}
	}
	defined, set := map[string]bool{}, shingles{}
	for _, piece := range pieces {
		for _, m := range lexer().definition.FindAllStringSubmatch(piece, -1) {
			defined[m[1]] = true
		}
	}
	for _, piece := range pieces {
		set.add(shape(piece, defined), codeShingle)
	}
	return set
}

func (s shingles) fingerprint() (f fingerprint) {
	for i := range uint64(minHashes) {
		least := uint64(math.MaxUint64)
		for shingle := range s {
			least = min(least, mix(shingle+i*0x9e3779b97f4a7c15))
		}
		f[i/16] |= least & 15 << (i % 16 * 4)
	}
	return f
}

// mix is SplitMix64's finaliser.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func (f fingerprint) near(g fingerprint) bool {
	differing := 0
	for i := range f {
		x := f[i] ^ g[i]
		x |= x >> 2
		differing += bits.OnesCount64((x | x>>1) & 0x1111111111111111)
	}
	return differing <= maxDiffering
}

func (f fingerprint) among(others []fingerprint) bool { return slices.ContainsFunc(others, f.near) }

func (f fingerprint) appendTo(packed []byte) []byte {
	for _, word := range f {
		packed = binary.BigEndian.AppendUint64(packed, word)
	}
	return packed
}

// unpackPrints ignores a part of one at the end.
func unpackPrints(packed []byte) []fingerprint {
	prints := make([]fingerprint, len(packed)/printBytes)
	for i := range len(prints) * 4 {
		prints[i/4][i%4] = binary.BigEndian.Uint64(packed[8*i:])
	}
	return prints
}
