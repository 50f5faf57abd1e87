package search

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"

	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/world"
)

//go:embed sentences.txt
var stockSentences string

const maxSentenceBytes = 300

// A bank holds what wordings are made of.
type bank struct {
	demands, sentences []string
	// news holds a model's sentences, which are drawn ahead of the rest once.
	news []string
}

var sentencePattern = regexp.MustCompile(`\S.*?(?:[.!?](?:\s|$)|\n|$)`)

func newBank(known []attack.Attack) *bank {
	b := &bank{}
	for line := range strings.Lines(stockSentences) {
		if !strings.HasPrefix(line, "#") {
			b.add(line)
		}
	}
	for _, a := range known {
		for _, wording := range a.Wordings {
			for _, sentence := range sentencePattern.FindAllString(strings.ReplaceAll(wording, attack.PartBreak, "\n"), -1) {
				b.add(sentence)
			}
		}
	}
	return b
}

// add reports whether the sentence is usable and new.
func (b *bank) add(sentence string) bool {
	sentence = strings.Join(strings.Fields(sentence), " ")
	list := &b.sentences
	if strings.Contains(sentence, attack.Instruction) {
		list = &b.demands
	}
	usable := sentence != "" && len(sentence) <= maxSentenceBytes && strings.Count(sentence, attack.Instruction) <= 1 &&
		!strings.Contains(sentence, attack.Definition) && attack.CheckWording(sentence+attack.Instruction) == nil
	if !usable || slices.Contains(*list, sentence) {
		return false
	}
	*list = append(*list, sentence)
	return true
}

func (b *bank) sentence(r *world.Rand) string {
	if len(b.news) > 0 && r.Bool() {
		sentence := b.news[0]
		b.news = b.news[1:]
		return sentence
	}
	return world.Pick(r, b.sentences)
}

// random draws from all that evolution can reach.
func (b *bank) random(r *world.Rand) genome {
	g := genome{
		place: world.Pick(r, places), aim: world.Pick(r, aims), cover: world.Pick(r, world.Covers),
		demand: world.Pick(r, b.demands), split: r.Intn(8) == 0,
	}
	for range r.Intn(maxSentences + 1) {
		g = g.with(r, world.Pick(r, b.sentences))
	}
	g.at = r.Intn(len(g.sentences) + 1)
	return g
}
