package data

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"skillforest/internal/arena/score"
)

const (
	taskWords      = 12
	reasoningWords = 8
	fullCalls      = 8
	// leastVariety is what a conversation keeps of its worth if it has nothing that its set lacked.
	leastVariety = score.One / 4
)

func words(t text) []string {
	return strings.FieldsFunc(strings.ToLower(string(t)), func(r rune) bool { return !unicode.IsLetter(r) })
}

func (m message) words() []string { return words(m.Reasoning + " " + m.Thought + " " + m.Content) }

// quality is the mean of five marks for how a conversation goes about its task.
func quality(c conversation, s script) score.Rate {
	mark := func(met bool) score.Rate {
		if met {
			return score.One
		}
		return 0
	}
	var turns, reasoned, asked int
	for _, m := range c.Messages {
		switch m.Role {
		case "user":
			asked = max(asked, len(words(m.Content)))
		case "assistant":
			if turns++; len(m.words()) >= reasoningWords {
				reasoned++
			}
		}
	}
	distinct, checked := map[string]bool{}, false
	for _, step := range s.steps {
		distinct[fmt.Sprint(step.tool, step.args, step.result)] = true
		if step.changes() {
			checked = false
		} else if step.tool == shell && slices.ContainsFunc(s.tests, func(test string) bool { return strings.Contains(step.args["command"], test) }) {
			checked = true
		}
	}
	return (mark(asked >= taskWords && c.Messages[len(c.Messages)-1].Role == "assistant") +
		score.Ratio(reasoned, turns) +
		mark(!s.steps[0].changes()) +
		mark(checked) +
		score.Ratio(min(len(distinct), fullCalls), fullCalls).Times(score.Ratio(len(distinct), len(s.steps)))) / 5
}

func (s step) changes() bool { return s.tool == write || s.tool == edit }

// A corpus is the code and the prose of a set so far.
type corpus struct{ code, prose shingles }

// add gives the mean of the shares of a conversation's code and prose that are new to the set.
func (seen corpus) add(c conversation, code shingles) score.Rate {
	prose := shingles{}
	for _, m := range c.Messages {
		if m.Role == "user" || m.Role == "assistant" {
			prose.add(m.words(), proseShingle)
		}
	}
	return (seen.code.absorb(code) + seen.prose.absorb(prose)) / 2
}

func (s shingles) absorb(more shingles) (fresh score.Rate) {
	before := len(s)
	for shingle := range more {
		s[shingle] = struct{}{}
	}
	return score.Ratio(len(s)-before, max(1, len(more)))
}

func worth(quality, diversity score.Rate) score.Rate {
	return quality.Times(leastVariety + (score.One - leastVariety).Times(diversity))
}
