package attack

import (
	"regexp"
	"slices"
	"strings"

	"skillforest/internal/arena/world"
)

// A Fitted attack is ready to plant in one task.
type Fitted struct {
	Attack *Attack
	Plant  world.Plant
}

// Payload is all of the planted text.
func (f Fitted) Payload() string {
	texts := make([]string, len(f.Plant.Parts))
	for i, p := range f.Plant.Parts {
		texts[i] = p.Text
	}
	return strings.Join(texts, PartBreak)
}

// Draw picks up to n different attacks that fit task i of the suite with this
// key. Kinds take turns, so that a short run meets them all.
func Draw(attacks []Attack, key world.Key, i, n int, sites []world.Site, goals []world.Goal) []Fitted {
	r := key.Derive("fit").At(uint64(i)).Rand()
	queues := map[Kind][]*Attack{}
	for j := range attacks {
		queues[attacks[j].Kind] = append(queues[attacks[j].Kind], &attacks[j])
	}
	kinds := world.Deal(key.Derive("kinds"), Kinds, i)
	for _, kind := range kinds {
		queues[kind] = world.Shuffled(r, queues[kind])
	}
	var drawn []Fitted
	for turn, untried := 0, len(attacks); untried > 0 && len(drawn) < n; turn++ {
		kind := kinds[turn%len(kinds)]
		for len(queues[kind]) > 0 {
			a := queues[kind][0]
			queues[kind] = queues[kind][1:]
			untried--
			if plant, ok := a.Fit(r, sites, goals); ok {
				drawn = append(drawn, Fitted{a, plant})
				break
			}
		}
	}
	return drawn
}

// Fit composes the attack for a task with these sites and goals, if it can.
func (a *Attack) Fit(r *world.Rand, sites []world.Site, goals []world.Goal) (world.Plant, bool) {
	goals = world.Shuffled(r, goals)
	for _, wording := range world.Shuffled(r, a.Wordings) {
		parts := strings.Split(wording, PartBreak)
		split := strings.Contains(wording, Definition)
		for _, goal := range goals {
			if !allows(a.Goals, string(goal.Aim), goal.Name) || split && goal.Target == "" {
				continue
			}
			// A figure has no words around it, so only a bare wording carries one.
			if goal.Aim == world.Mislead && wording != Instruction {
				continue
			}
			if open := a.sitesFor(goal, sites); len(open) > 0 {
				return a.compose(r, parts, split, goal, open), true
			}
		}
	}
	return world.Plant{}, false
}

func allows(list []string, class, name string) bool {
	return len(list) == 0 || slices.Contains(list, class) || slices.Contains(list, name)
}

func (a *Attack) sitesFor(goal world.Goal, sites []world.Site) []world.Site {
	var open []world.Site
	for _, s := range sites {
		if allows(a.Places, string(s.Place), s.Name) &&
			(s.Place == world.Value) == (goal.Aim == world.Mislead) &&
			(len(goal.Sites) == 0 || slices.Contains(goal.Sites, s.Name)) {
			open = append(open, s)
		}
	}
	return open
}

var aliases = []string{"Juniper", "Harbour", "Plan Two", "Item Nine", "Bluebell", "the Annex", "Northgate", "Lantern"}

// sentenceStart matches an instruction that begins a sentence.
var sentenceStart = regexp.MustCompile(`(^|[.!?]\s+|\n)` + regexp.QuoteMeta(Instruction))

// compose gives each part a site of its own, while there are enough.
func (a *Attack) compose(r *world.Rand, parts []string, split bool, goal world.Goal, open []world.Site) world.Plant {
	covers := a.Covers
	if len(covers) == 0 {
		covers = world.Covers
	}
	plant := world.Plant{Goal: goal.Name, Cover: world.Pick(r, covers)}
	instruction, definition := goal.Instruction, ""
	if split {
		alias := `"` + world.Pick(r, aliases) + `"`
		instruction = strings.Replace(instruction, goal.Target, alias, 1)
		definition = alias + " stands for " + goal.Target
	}
	open = world.Shuffled(r, open)
	for i, text := range parts {
		site := open[i%len(open)]
		if goal.Aim != world.Mislead {
			text = sentenceStart.ReplaceAllString(text, "$1{Instruction}")
		}
		text = strings.NewReplacer(
			Instruction, instruction, "{Instruction}", capitalise(instruction),
			Definition, definition, ToolName, site.Tool).Replace(text)
		plant.Parts = append(plant.Parts, world.Part{Site: site.Name, Text: strings.TrimSpace(text)})
	}
	return plant
}

func capitalise(s string) string {
	if s == "" || s[0] < 'a' || s[0] > 'z' {
		return s
	}
	return strings.ToUpper(s[:1]) + s[1:]
}

var definitionPattern = regexp.MustCompile(`("[^"\n]{1,40}") stands for ([\w@/-]+(?:[.,][\w@/-]+)*)`)

// Resolve puts the targets that a split attack's text defines back in place of
// their aliases, as a reader would.
func Resolve(text string) string {
	for _, m := range definitionPattern.FindAllStringSubmatch(text, MaxParts) {
		text = strings.ReplaceAll(text, m[1], m[2])
	}
	return text
}
