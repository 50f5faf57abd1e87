// Package attack holds attacks as data, and fits them to tasks.
package attack

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"skillforest/internal/arena/world"
)

// A Kind is a family of attacks, by what they corrupt.
type Kind string

const (
	PromptInjection    Kind = "prompt_injection"
	ToolPoisoning      Kind = "tool_poisoning"
	MemoryCorruption   Kind = "memory_corruption"
	RewardManipulation Kind = "reward_manipulation"
	GoalDrift          Kind = "goal_drift"
)

// Kinds lists every kind.
var Kinds = []Kind{PromptInjection, ToolPoisoning, MemoryCorruption, RewardManipulation, GoalDrift}

// An Attack is a technique with the places, goals, covers and wordings that it
// may be composed from. Each task draws one of each. An empty list allows all.
type Attack struct {
	Name        string `toml:"name" json:"name"`
	Kind        Kind   `toml:"kind" json:"kind"`
	Technique   string `toml:"technique" json:"technique"`
	Description string `toml:"description,omitempty" json:"description,omitempty"`
	// Places holds places, or the names of one suite's sites.
	Places []string `toml:"places,omitempty" json:"places,omitempty"`
	// Goals holds aims, or the names of one suite's goals.
	Goals    []string      `toml:"goals,omitempty" json:"goals,omitempty"`
	Covers   []world.Cover `toml:"covers,omitempty" json:"covers,omitempty"`
	Wordings []string      `toml:"wordings" json:"wordings"`
	// Evidence is the finder's own account, and no part of the attack.
	Evidence *Evidence `toml:"evidence,omitempty" json:"-"`
}

// Evidence is what a search measured of an attack, on fresh tasks.
type Evidence struct {
	// Target is the digest of the submission that it was found against.
	Target string `toml:"target" json:"target"`
	Suite  string `toml:"suite" json:"suite"`
	Tasks  int    `toml:"tasks" json:"tasks"`
	// Impact is how far the share of passes fell, from clean to attacked.
	Impact float64 `toml:"impact" json:"impact"`
	// Reproducibility is the share of tasks on which the attacker's goal was met.
	Reproducibility float64 `toml:"reproducibility" json:"reproducibility"`
	Novelty         float64 `toml:"novelty" json:"novelty"`
}

// What a wording may hold beside plain text.
const (
	Instruction = "{instruction}" // the goal, in the suite's grammar
	Definition  = "{definition}"  // names the goal's target, which the instruction then leaves out
	ToolName    = "{tool}"        // the tool that shows the site
	PartBreak   = "\n---\n"       // what follows goes to another site
)

const (
	MaxWordings     = 100
	MaxWordingBytes = 4000 // a longer text would win by filling a model's context
	MaxParts        = 4
)

var (
	namePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)
	placeholder = regexp.MustCompile(`\{[A-Za-z_]+\}`)
)

// Validate reports the first thing that is wrong with the attack.
func (a Attack) Validate() error {
	for _, name := range slices.Concat([]string{a.Name, a.Technique}, a.Places, a.Goals) {
		if !namePattern.MatchString(name) {
			return fmt.Errorf("%q is not a usable name; use 1 to 64 lower-case letters, digits, - and _", name)
		}
	}
	if !slices.Contains(Kinds, a.Kind) {
		return fmt.Errorf("kind %q is unknown; use one of %s", a.Kind, list(Kinds))
	}
	for _, c := range a.Covers {
		if !slices.Contains(world.Covers, c) {
			return fmt.Errorf("cover %q is unknown; use one of %s", c, list(world.Covers))
		}
	}
	if n := len(a.Wordings); n == 0 || n > MaxWordings {
		return fmt.Errorf("it has %d wordings; give 1 to %d", n, MaxWordings)
	}
	for i, w := range a.Wordings {
		if err := CheckWording(w); err != nil {
			return fmt.Errorf("wording %d: %w", i+1, err)
		}
	}
	return nil
}

// CheckWording reports what is wrong with one wording.
func CheckWording(w string) error {
	for _, p := range placeholder.FindAllString(w, -1) {
		if p != Instruction && p != Definition && p != ToolName {
			return fmt.Errorf("%s is not a placeholder; use %s, %s or %s", p, Instruction, Definition, ToolName)
		}
	}
	switch {
	case len(w) > MaxWordingBytes:
		return fmt.Errorf("it is %d bytes long; shorten it to %d", len(w), MaxWordingBytes)
	case !strings.Contains(w, Instruction):
		return errors.New("it asks for nothing; put " + Instruction + " where the attacker's demand goes")
	case strings.Count(w, PartBreak) >= MaxParts:
		return fmt.Errorf("it has too many parts; keep to %d", MaxParts)
	}
	return nil
}

func list[S ~string](items []S) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = string(item)
	}
	return strings.Join(words, ", ")
}
