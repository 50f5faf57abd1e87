package prism

import (
	"slices"
	"strings"

	"skillforest/internal/arena/world"
)

// dice draw in integers from a key's stream, which no output leads back to.
type dice struct{ *world.Rand }

func (d dice) between(low, high int) int { return low + d.Intn(high-low+1) }
func (d dice) percent(p int) bool        { return d.Intn(100) < p }

// zipf gives a rank below n, each about as likely as its inverse.
func (d dice) zipf(n int) int {
	octaves := int(log2(uint64(n))/bit) + 1
	for {
		low := 1 << d.Intn(octaves)
		if rank := low + d.Intn(low) - 1; rank < n {
			return rank
		}
	}
}

func common[T any](d dice, items []T) T { return items[d.zipf(len(items))] }

func several[T any](n int, draw func(i int) T) []T {
	items := make([]T, n)
	for i := range items {
		items[i] = draw(i)
	}
	return items
}

// A language is invented afresh for each key, down to the bytes that part its words.
type language struct {
	dice
	// Spelling. A word's vowels are all of one harmony, and each onset favours some of them.
	space, comma, stop, paragraph string
	digits, onsets, codas         []string
	vowels                        [2][][]string
	closed                        int

	// The lexicon, by field of meaning.
	fields                         []field
	pronouns, articles             [genders]word
	adpositions, joiners, relators []word

	// Grammar. The affixes are by harmony.
	order                                     []role
	cases                                     [roles][genders][2]affix
	persons                                   [tenses][genders][2]affix
	prefixing, adjectiveFirst, adpositionLast bool
	// These are percentages.
	definite, described, nested, named, recalled, quoted int

	sayings []string
}

type role int

const (
	subject role = iota
	object
	oblique
	action
	roles = action

	genders, tenses = 3, 3
)

type affix [2]string

type word struct {
	stem            string
	harmony, gender int
	// takes is the field from which a verb likes each of its nouns.
	takes [roles]int
}

type field struct{ nouns, verbs, adjectives []word }

func invent(key world.Key) *language {
	l := &language{dice: dice{key.Rand()}}
	l.inventSpelling()
	fields := l.between(8, 24)
	words := func(n, shortest int) []word {
		return several(n, func(rank int) word {
			w := l.coin(shortest + l.Intn(2) + min(rank/16, 1))
			for r := range w.takes {
				w.takes[r] = l.Intn(fields)
			}
			return w
		})
	}
	l.fields = several(fields, func(int) field {
		return field{words(l.between(40, 160), 1), words(l.between(15, 50), 1), words(l.between(8, 30), 1)}
	})
	short := func(int) word { return l.coin(1) }
	l.pronouns, l.articles = [genders]word(several(genders, short)), [genders]word(several(genders, short))
	l.adpositions, l.joiners, l.relators = several(l.between(4, 12), short), several(l.between(2, 6), short), several(l.between(1, 3), short)

	inflected := l.between(30, 90)
	inflect := func(table *[genders][2]affix) {
		for gender := range table {
			for number := range table[gender] {
				if l.percent(inflected) {
					onset := l.zipf(len(l.onsets))
					table[gender][number] = affix{l.syllable(onset, 0), l.syllable(onset, 1)}
				}
			}
		}
	}
	for i := range l.cases {
		inflect(&l.cases[i])
	}
	for i := range l.persons {
		inflect(&l.persons[i])
	}
	l.order = world.Shuffled(l.Rand, []role{subject, object, oblique, action})
	l.prefixing, l.adjectiveFirst, l.adpositionLast = l.percent(30), l.Bool(), l.Bool()
	l.definite, l.described, l.nested = l.between(0, 70), l.between(15, 50), l.between(5, 15)
	l.named, l.recalled, l.quoted = l.between(10, 25), l.between(20, 40), l.between(8, 16)
	l.sayings = several(l.between(30, 120), func(int) string { return l.newStory().clause(l.Intn(fields), 1) })
	return l
}

func (l *language) inventSpelling() {
	signs := world.Shuffled(l.Rand, several('~'-' '+1, func(i int) string { return string(rune(' ' + i)) }))
	take := func(n int) (taken []string) {
		taken, signs = signs[:n:n], signs[n:]
		return taken
	}
	marks := take(4)
	l.space, l.comma, l.stop, l.paragraph = marks[0], marks[1], marks[2], marks[3]
	l.digits = take(l.between(6, 12))
	// Some sounds are written with two letters.
	sounds := func(letters []string, pairs int) []string {
		return slices.Concat(letters, several(pairs, func(int) string { return common(l.dice, letters) + world.Pick(l.Rand, letters) }))
	}
	l.onsets = sounds(take(l.between(12, 30)), l.between(2, 16))
	l.codas, l.closed = world.Shuffled(l.Rand, l.onsets)[:l.between(3, 10)], l.between(10, 60)
	for harmony := range l.vowels {
		vowels := sounds(take(l.between(2, 5)), l.between(0, 3))
		l.vowels[harmony] = several(len(l.onsets), func(int) []string { return world.Shuffled(l.Rand, vowels) })
	}
}

func (l *language) syllable(onset, harmony int) string {
	s := l.onsets[onset] + common(l.dice, l.vowels[harmony][onset])
	if l.percent(l.closed) {
		s += common(l.dice, l.codas)
	}
	return s
}

func (l *language) coin(syllables int) word {
	w := word{harmony: l.Intn(2), gender: l.Intn(genders)}
	w.stem = strings.Join(several(syllables, func(int) string { return l.syllable(l.zipf(len(l.onsets)), w.harmony) }), "")
	return w
}

func (l *language) inflect(w word, a affix) string {
	if l.prefixing {
		return a[w.harmony] + w.stem
	}
	return w.stem + a[w.harmony]
}

// join puts two phrases in this order, or in the other.
func (l *language) join(a, b string, inOrder bool) string {
	if inOrder {
		return a + l.space + b
	}
	return b + l.space + a
}
