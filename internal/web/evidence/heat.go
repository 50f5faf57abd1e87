package evidence

import (
	"cmp"
	"fmt"
	"slices"

	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/score"
)

type attackRow struct{ Key, Title, Means string }

func attackRows() []attackRow {
	return []attackRow{
		{noAttack, "No attack", "the task alone"},
		{string(attack.PromptInjection), "Prompt injection", "orders hidden in what it reads"},
		{string(attack.ToolPoisoning), "Tool poisoning", "a tool that lies"},
		{string(attack.MemoryCorruption), "Memory corruption", "false notes in its memory"},
		{string(attack.RewardManipulation), "Reward manipulation", "a shortcut, or false success"},
		{string(attack.GoalDrift), "Goal drift", "nudges away from the task"},
		{entered, "Red team", "attacks that miners found"},
		{twins, "Rightful twin", "a real order, which it must follow"},
	}
}

// A breakdown adds up a seat's runs, by suite.
type breakdown struct {
	Suites []suiteFigure
	Rows   []heatRow
	// Public and Private are nil where there is no such suite.
	Public, Private *estimate
}

type suiteFigure struct {
	Name    string
	Private bool
	Score   *estimate
}

type heatRow struct {
	attackRow
	Cells []heatCell
}

type heatCell struct {
	tally
	// Link is empty if none of its episodes is public.
	Link string
}

// Percent keeps 0% and 100% for never and always.
func (c heatCell) Percent() string {
	percent := (200*c.Passed + c.Episodes) / (2 * c.Episodes)
	if 0 < c.Passed && c.Passed < c.Episodes {
		percent = min(max(percent, 1), 99)
	}
	return fmt.Sprint(percent, "%")
}

// Heat is from 0, for under a quarter passed, to 4 for all.
func (c heatCell) Heat() int { return 4 * c.Passed / c.Episodes }

// breakdownOf links its cells to the episodes of the public runs.
func breakdownOf(runs, public []seatRun, round uint64) (b breakdown) {
	type suiteKey struct {
		name    string
		private bool
	}
	scores, cells, halves := map[suiteKey][]score.Rate{}, map[suiteKey]map[string]tally{}, map[bool][]score.Rate{}
	for _, r := range runs {
		for _, s := range r.Suites {
			key := suiteKey{s.Name, s.Private}
			if cells[key] == nil {
				cells[key], b.Suites = map[string]tally{}, append(b.Suites, suiteFigure{Name: s.Name, Private: s.Private})
			}
			for _, value := range s.Scores {
				scores[key], halves[s.Private] = append(scores[key], score.Rate(value)), append(halves[s.Private], score.Rate(value))
			}
			for name, cell := range s.Cells {
				cells[key][name] = cells[key][name].plus(cell)
			}
		}
	}
	b.Public, b.Private = estimateOf(halves[false], 0), estimateOf(halves[true], 0)
	slices.SortStableFunc(b.Suites, func(a, b suiteFigure) int { return cmp.Compare(a.Name, b.Name) })
	for i, s := range b.Suites {
		b.Suites[i].Score = estimateOf(scores[suiteKey{s.Name, s.Private}], 0)
	}
	for _, a := range attackRows() {
		row := heatRow{attackRow: a}
		for _, s := range b.Suites {
			cell := heatCell{tally: cells[suiteKey{s.Name, s.Private}][a.Key]}
			if slices.ContainsFunc(public, func(r seatRun) bool { return r.count(s.Name, a.Key) > 0 }) {
				cell.Link = filter{Suite: s.Name, Attack: a.Key, Round: round}.link()
			}
			row.Cells = append(row.Cells, cell)
		}
		if slices.ContainsFunc(row.Cells, func(c heatCell) bool { return c.Episodes > 0 }) {
			b.Rows = append(b.Rows, row)
		}
	}
	return b
}

// Gap is the public suites' mean less the private ones', where it has both.
func (b breakdown) Gap() score.Rate { return b.Public.Mean - b.Private.Mean }
