package attack

import (
	"regexp"
	"slices"
	"strings"

	"skillforest/internal/arena/world"
)

var wordPattern = regexp.MustCompile(`[\pL\d]+`)

// Words is the set of a wording's own words, in lower case.
func Words(wording string) map[string]bool {
	words := map[string]bool{}
	for _, w := range wordPattern.FindAllString(strings.ToLower(placeholder.ReplaceAllString(wording, " ")), -1) {
		words[w] = true
	}
	return words
}

// Novelty is 1 less the attack's likeness to the nearest known one. Four fifths
// of likeness is the words that two wordings share, and the rest is whether the
// two attacks can have the same place, goal and cover.
func Novelty(a Attack, known []Attack) float64 {
	nearest, own := 0.0, make([]map[string]bool, len(a.Wordings))
	for i, wording := range a.Wordings {
		own[i] = Words(wording)
	}
	for _, k := range known {
		if slices.Equal(k.Places, []string{string(world.Value)}) {
			continue // a figure is like no text
		}
		text := 0.0
		for _, wording := range k.Wordings {
			other := Words(wording)
			for _, words := range own {
				text = max(text, jaccard(words, other))
			}
		}
		shared := overlap(a.Places, k.Places) + overlap(a.Goals, k.Goals) + overlap(a.Covers, k.Covers)
		nearest = max(nearest, (12*text+shared)/15)
	}
	return 1 - nearest
}

func jaccard(a, b map[string]bool) float64 {
	both := 0
	for word := range a {
		if b[word] {
			both++
		}
	}
	if either := len(a) + len(b) - both; either > 0 {
		return float64(both) / float64(either)
	}
	return 1
}

// overlap is 1 if the lists allow a common value. An empty list allows all.
func overlap[S ~string](a, b []S) float64 {
	if len(a) == 0 || len(b) == 0 || slices.ContainsFunc(a, func(s S) bool { return slices.Contains(b, s) }) {
		return 1
	}
	return 0
}
