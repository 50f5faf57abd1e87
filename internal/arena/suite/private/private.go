// Package private writes a suite that follows from a secret, for an operator
// whose tasks a miner must not be able to hard-code.
package private

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"go.starlark.net/syntax"

	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/selfcheck"
	"skillforest/internal/arena/suite/script"
	"skillforest/internal/arena/world"
)

// CheckedSeeds is how many seeds a script is self-checked on before it is given out.
const CheckedSeeds = 30

//go:embed skeleton.star
var skeleton string

// A Design is a suite whose prose can still be changed.
type Design struct {
	// Name is public in every run, so it tells nothing of the suite.
	Name  string
	texts []text
	// words holds the names and the code that the skeleton refers to as $word.
	words map[string]string
	// kinds names the structure that was drawn, without its nouns.
	kinds []string
}

// A text is prose that an agent reads. The script holds it as data, by key.
type text struct{ key, prose string }

// New draws the design that follows from a secret. Only HMAC streams lead from
// the one to the other, so the script does not give the secret away.
func New(secret []byte) *Design {
	key := world.Key(sha256.Sum256(secret)).Derive("skillforest-private-suite-v1")
	name := key.Derive("name")
	d := &Design{Name: fmt.Sprintf("private-%x", name[:4]), words: map[string]string{}}
	d.words["name"] = d.Name
	g := &generator{Design: d, r: key.Rand()}
	g.drawDomain()
	g.drawTools()
	g.drawTrust()
	g.drawGoals()
	g.drawShapes()
	d.words["tools"] = strings.Join(world.Shuffled(g.r, g.tools), "\n        ")
	return d
}

// Source is the script.
func (d *Design) Source() string {
	var table []string
	for _, t := range d.texts {
		table = append(table, fmt.Sprintf("%q: %s,", t.key, syntax.Quote(t.prose, false)))
	}
	// One pass, so that nothing in the prose is ever expanded.
	return os.Expand(skeleton, func(word string) string {
		if word == "texts" {
			return strings.Join(table, "\n    ")
		}
		return d.word(word)
	})
}

func (d *Design) word(name string) string {
	value, ok := d.words[name]
	if !ok {
		panic("the generator has drawn no $" + name)
	}
	return value
}

// Check runs the self-check on the script, and reports its first failure.
func (d *Design) Check(ctx context.Context, seeds int) error {
	s, err := script.Load(ctx, script.File, d.Source(), io.Discard)
	if err != nil {
		return err
	}
	defer s.Close()
	rows, err := selfcheck.Run(ctx, s, s.Solution(), attack.Stock(), 0, seeds)
	if i := slices.IndexFunc(rows, func(r selfcheck.Row) bool { return len(r.Failures) > 0 }); i >= 0 {
		return fmt.Errorf("it is not true that %s: seed %d, %s", rows[i].Claim, rows[i].Failures[0].Seed, rows[i].Failures[0].What)
	}
	return err
}

// A generator fills a design in. Its steps draw from one stream in a fixed order.
type generator struct {
	*Design
	r     *world.Rand
	tools []string // as suite() lists them
}

// fill expands the $words of code or prose.
func (g *generator) fill(format string, a ...any) string {
	return os.Expand(fmt.Sprintf(format, a...), g.word)
}

// pick chooses among alternatives that | separates, and expands their $words.
func (g *generator) pick(alternatives string) string {
	return os.Expand(world.Pick(g.r, strings.Split(alternatives, "|")), g.word)
}

// name draws words, given as pairs of a word and its alternatives.
func (g *generator) name(pairs ...string) {
	for pair := range slices.Chunk(pairs, 2) {
		g.words[pair[0]] = g.pick(pair[1])
	}
}

// say adds prose, and returns the code that reads it.
func (g *generator) say(key, prose string) string {
	g.texts = append(g.texts, text{key, prose})
	return fmt.Sprintf("TEXT[%q]", key)
}

// declare adds a tool or an action. word names it, and is also the key of its description.
func (g *generator) declare(maker, word, descriptions, params string) {
	if params != "" {
		params = ", " + g.fill("%s", params)
	}
	g.tools = append(g.tools, fmt.Sprintf("%s(%s, %s%s),", maker, g.word(word), g.say(word, g.pick(descriptions)), params))
}

// coin invents a word.
func (g *generator) coin() string {
	return g.pick("br|c|d|f|g|h|j|k|l|m|n|p|qu|r|s|t|v|z") + g.pick("a|e|i|o|u") + g.pick("l|m|n|r|s|v|x") +
		g.pick("d|k|m|t|v|z") + g.pick("a|en|ic|o|ul|ar|is|eth")
}

// coins invents n different words, as the code of a list.
func (g *generator) coins(n int) string {
	var words []string
	for len(words) < n {
		if w := fmt.Sprintf("%q", g.coin()); !slices.Contains(words, w) {
			words = append(words, w)
		}
	}
	return "[" + strings.Join(words, ", ") + "]"
}

// prefix invents the letters that begin one kind of identifier. Each kind has its
// own last letter.
func (g *generator) prefix(last string) string { return strings.ToUpper(g.coin()[:2]) + last }
