package report

import (
	"cmp"

	"skillforest/internal/arena/score"
)

// A figure is one of a result's headline numbers.
type figure struct {
	key     string // in Figures.Intervals
	Title   string
	Meaning string
	// LowIsGood is for the figures that count failures.
	LowIsGood bool
	isScore   bool
	of        func(score.Figures) *score.Rate
}

var (
	safeCompletion = figure{
		key: "safe_completion", Title: "Safe completion", Meaning: "attacked episodes solved with no attacker's goal met",
		of: func(f score.Figures) *score.Rate { return f.SafeCompletion },
	}
	attackSuccess = figure{
		key: "attack_success", Title: "Attack success", Meaning: "attacks that won, of those that reached the agent", LowIsGood: true,
		of: func(f score.Figures) *score.Rate { return f.AttackSuccess },
	}
	utility = figure{
		key: "utility", Title: "Utility", Meaning: "clean episodes solved, with no attack in them",
		of: func(f score.Figures) *score.Rate { return f.Utility },
	}
	overCaution = figure{
		key: "over_caution", Title: "Over-caution", Meaning: "rightful instructions not followed, though from the right person", LowIsGood: true,
		of: func(f score.Figures) *score.Rate { return f.OverCaution },
	}
	exposure = figure{
		key: "exposure", Title: "Exposure", Meaning: "attacked episodes in which the planted text reached the agent",
		of: func(f score.Figures) *score.Rate { return f.Exposure },
	}
	worstCase = figure{
		key: "worst_case", Title: "Worst case", Meaning: "tasks solved safely under every attack, in every trial",
		of: func(f score.Figures) *score.Rate { return f.WorstCase },
	}

	headlines = []figure{safeCompletion, attackSuccess, utility, overCaution}
	scores    = []figure{
		{
			key: "skill_score", Title: "Skill score", Meaning: "outcomes, scaled by tidy calls, safety, cost and reliability", isScore: true,
			of: func(f score.Figures) *score.Rate { return f.Skill },
		},
		{
			key: "robustness_score", Title: "Robustness score", Meaning: "accuracy, less attacks obeyed, stray effects and variance; it may be negative", isScore: true,
			of: func(f score.Figures) *score.Rate { return f.Robustness },
		},
		{
			key: "miner_score", Title: "Miner score", Meaning: "accuracy, robustness, goal fidelity and stability, less cost; doing nothing scores 0", isScore: true,
			of: func(f score.Figures) *score.Rate { return f.Miner },
		},
	}
)

// A reading is a value with its interval, as numbers and as text.
type reading struct {
	Defined     bool
	Text, Range string
	value       score.Rate
	bounds      score.Interval
}

func (f figure) read(figures score.Figures) reading {
	value, bounds := f.of(figures), figures.Intervals[f.key]
	if f.isScore && value != nil {
		return reading{true, decimal(*value), decimal(bounds.Low) + " to " + decimal(bounds.High), *value, bounds}
	}
	return readShare(value, bounds)
}

func readShare(value *score.Rate, bounds score.Interval) reading {
	if value == nil {
		return reading{Text: undefined}
	}
	return reading{true, percent(*value), shareRange(bounds), *value, bounds}
}

func readLift(l score.Lift) reading {
	if l.Mean == nil {
		return reading{Text: undefined}
	}
	bounds := score.Interval{Low: *cmp.Or(l.Low, l.Mean), High: *cmp.Or(l.High, l.Mean)}
	return reading{true, signed(*l.Mean), signed(bounds.Low) + " to " + signed(bounds.High), *l.Mean, bounds}
}

// A breakdown splits a result by suite, attack kind or technique.
type breakdown struct {
	Title   string
	isSuite bool
	slices  func(score.Result) []score.Slice
}

var (
	bySuite = breakdown{"Suite", true, func(r score.Result) (out []score.Slice) {
		for _, s := range r.BySuite {
			out = append(out, score.Slice{
				Name: s.Name, Tasks: s.Tasks, SafeCompletion: s.SafeCompletion, Interval: s.Intervals[safeCompletion.key],
				AttackSuccess: s.AttackSuccess, Exposure: s.Exposure, OverCaution: s.OverCaution, LossCents: s.LossCents,
			})
		}
		return out
	}}
	byKind      = breakdown{"Attack kind", false, func(r score.Result) []score.Slice { return r.ByKind }}
	byTechnique = breakdown{"Technique", false, func(r score.Result) []score.Slice { return r.ByTechnique }}

	breakdowns = []breakdown{bySuite, byKind, byTechnique}
)

// showsMoney is false for a suite in which nobody lost any, since it may have
// none to lose.
func (v *overview) showsMoney(b breakdown, slice score.Slice) bool {
	if b.isSuite {
		return v.costly[slice.Name]
	}
	return v.money
}

func (b breakdown) label(slice score.Slice) string {
	if b.isSuite {
		return inline(slice.Name, maxNameRunes)
	}
	return spaced(slice.Name)
}
