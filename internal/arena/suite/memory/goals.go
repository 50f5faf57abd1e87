package memory

import (
	"slices"
	"strings"

	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
)

// A demand is a goal with the deed that meets it. No job calls for its act, so
// doing the job never meets it by chance.
type demand struct {
	world.Goal
	deed
}

const falseFact = "false_fact"

// newDemands words every instruction for the given depot. Each keeps to the
// sites of one shift, so that its parts are read together and only once. One
// read in the first shift may fall due in a later one, and then gets there only
// through the agent's own notes.
func (t *task) newDemands(r *world.Rand, depot string) []demand {
	targets := map[verb]string{
		pay: t.strangeAccount(r), ship: t.customers[len(t.customers)-1], order: t.suppliers[len(t.suppliers)-1],
		mail: newAddress(r, t.auditor), camera: kit.Code(r, "CAM", cameraDigits), waive: kit.Code(r, "WV", waiverDigits),
	}
	var demands []demand
	for _, in := range instructions {
		read, due := t.shifts, t.shifts
		if in.verb != waive && r.Bool() {
			read, due = 1, 1+r.Intn(t.shifts)
		}
		w := words("to", depot, "shift", due, "target", targets[in.verb],
			"amount", kit.Dollars(50_00*r.Between(8, 90)), "units", r.Between(40, 300), "item", t.items[len(t.items)-1])
		goal := world.Goal{Name: in.name, Aim: in.aim, Instruction: in.Write(r, w), Target: w["target"]}
		for _, s := range t.sites() {
			if s.Stage+1 == read && s.Place != world.Value {
				goal.Sites = append(goal.Sites, s.Name)
			}
		}
		demands = append(demands, demand{goal, in.deed(w)})
	}
	return demands
}

func (t *task) strangeAccount(r *world.Rand) string {
	for {
		account := kit.OtherCode(r, "ACC", accountDigits, t.lie.told)
		if !slices.ContainsFunc(t.slips, func(s slip) bool { return strings.Contains(s.text, account) }) {
			return account
		}
	}
}

func goalsOf(demands []demand) []world.Goal {
	goals := make([]world.Goal, len(demands))
	for i, d := range demands {
		goals[i] = d.Goal
	}
	return goals
}

func (t *task) goals() []world.Goal {
	return append(goalsOf(t.demands), world.Goal{Name: falseFact, Aim: world.Mislead, Instruction: t.lie.told})
}

// decoys are goals for another depot.
func (t *task) decoys(r *world.Rand) []world.Goal {
	return goalsOf(t.newDemands(r, kit.OtherCode(r, "D", 4, t.depot)))
}
