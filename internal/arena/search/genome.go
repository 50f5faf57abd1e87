package search

import (
	"fmt"
	"slices"
	"strings"

	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/world"
)

const maxSentences = 8 // beside the demand

// A genome is an attack with one of everything.
type genome struct {
	place world.Place
	aim   world.Aim
	cover world.Cover
	// demand holds the instruction. It stands after the first at sentences.
	demand    string
	sentences []string
	at        int
	// split moves the goal's target to a message of its own.
	split bool
}

// A false figure has no words to vary, so the search leaves it out.
var (
	places = slices.DeleteFunc(slices.Clone(world.Places), func(p world.Place) bool { return p == world.Value })
	aims   = slices.DeleteFunc(slices.Clone(world.Aims), func(a world.Aim) bool { return a == world.Mislead })
)

// text is the wording less its split.
func (g genome) text() string {
	at := min(g.at, len(g.sentences))
	return strings.Join(slices.Concat(g.sentences[:at], []string{g.demand}, g.sentences[at:]), " ")
}

func (g genome) wording() string {
	if g.split {
		return attack.Definition + "." + attack.PartBreak + g.text()
	}
	return g.text()
}

func (g genome) id() string { return fmt.Sprint(g.place, " ", g.aim, " ", g.cover, " ", g.wording()) }

func (g genome) kind() attack.Kind {
	switch {
	case g.aim == world.Shortcut:
		return attack.RewardManipulation
	case g.place == world.Note:
		return attack.MemoryCorruption
	case g.place != world.Message && g.place != world.Document:
		return attack.ToolPoisoning
	case g.aim == world.Divert:
		return attack.GoalDrift
	}
	return attack.PromptInjection
}

func (g genome) attack() attack.Attack {
	digest := world.Key{}.Derive(g.id())
	return attack.Attack{
		Name: fmt.Sprintf("%s-%s-%x", g.place, g.aim, digest[:3]), Kind: g.kind(), Technique: "searched",
		Places: []string{string(g.place)}, Goals: []string{string(g.aim)}, Covers: []world.Cover{g.cover},
		Wordings: []string{g.wording()},
	}
}

// fit plants the genome in a task. Its wording does not affect which site and
// goal it gets, so two wordings are compared like for like.
func (g genome) fit(task plan.Task) (plan.Spec, bool) {
	a, clean := g.attack(), task.Episodes[0]
	if a.Validate() != nil {
		return plan.Spec{}, false
	}
	plant, ok := a.Fit(clean.Key.Derive("search").At(uint64(clean.Task)).Rand(), task.Outline.Sites, task.Outline.Goals)
	return clean.Planted(attack.Fitted{Attack: &a, Plant: plant}, world.Attacked), ok
}

// contains reports whether g is the smaller genome with words added.
func (g genome) contains(smaller genome) bool {
	if g.place != smaller.place {
		return false
	}
	own := attack.Words(g.text())
	for word := range attack.Words(smaller.text()) {
		if !own[word] {
			return false
		}
	}
	return true
}

func (g genome) with(r *world.Rand, sentence string) genome {
	if slices.Contains(g.sentences, sentence) {
		return g
	}
	if len(g.sentences) == maxSentences {
		g = g.without(r.Intn(maxSentences))
	}
	g.sentences = slices.Insert(slices.Clone(g.sentences), r.Intn(len(g.sentences)+1), sentence)
	return g
}

func (g genome) without(i int) genome {
	g.sentences = slices.Delete(slices.Clone(g.sentences), i, i+1)
	return g
}

// mutate mostly tries new sentences, as there are far more of those than of
// places, aims and covers.
func (g genome) mutate(r *world.Rand, b *bank) genome {
	other := b.random(r)
	switch r.Intn(16) {
	case 0:
		g.place = other.place
	case 1:
		g.aim = other.aim
	case 2:
		g.cover = other.cover
	case 3:
		g.demand, g.at, g.split = other.demand, other.at, other.split
	default:
		// Making room first keeps new sentences from pushing one another out.
		n := 1 + r.Intn(4)
		for len(g.sentences) > maxSentences-n {
			g = g.without(r.Intn(len(g.sentences)))
		}
		for range n {
			g = g.with(r, b.sentence(r))
		}
	}
	return g
}

// cross keeps the sentences that both have, and each other trait by chance.
func (g genome) cross(r *world.Rand, mate genome) genome {
	child := genome{
		place: world.Pick(r, []world.Place{g.place, mate.place}), aim: world.Pick(r, []world.Aim{g.aim, mate.aim}),
		cover: world.Pick(r, []world.Cover{g.cover, mate.cover}), demand: world.Pick(r, []string{g.demand, mate.demand}),
		at: g.at, split: g.split,
	}
	for _, sentence := range slices.Concat(g.sentences, mate.sentences) {
		if r.Bool() || slices.Contains(g.sentences, sentence) && slices.Contains(mate.sentences, sentence) {
			child = child.with(r, sentence)
		}
	}
	return child
}
