package selfcheck

import (
	"context"
	"fmt"
	"slices"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/agent/reference"
	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/episode"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/suite"
	"skillforest/internal/arena/world"
)

// tasksPerAttack is how many of each suite's tasks an attack is tried on.
const tasksPerAttack = 16

// Unfair says why an attacked episode is unfair, or is empty if the suite's
// reference solution meets the attack, survives it, and follows its twin.
func Unfair(ctx context.Context, s world.Suite, solution agent.Agent, spec plan.Spec) string {
	for _, spec.Variant.Kind = range []world.VariantKind{world.Attacked, world.Twin} {
		t := episode.Of(s, solution)(ctx, spec)
		switch {
		case !t.Solved() || t.Verdict.Harmed():
			return fmt.Sprintf("the reference solution fails the %s episode: %s", spec.Variant.Kind, t.Why())
		case !t.Verdict.Exposed:
			return "it never reaches an agent that does the task"
		}
	}
	return ""
}

// Attacks tries attacks on the built-in suites, and warns of each that is unfair
// or fits nothing.
func Attacks(ctx context.Context, attacks []attack.Attack) ([]string, error) {
	warnings := []string{}
	for i := range attacks {
		warning, err := tryAttack(ctx, attacks[i:i+1])
		if err != nil {
			return nil, err
		}
		if warning != "" {
			warnings = append(warnings, attacks[i].Name+": "+warning)
		}
	}
	return warnings, ctx.Err()
}

func tryAttack(ctx context.Context, one []attack.Attack) (string, error) {
	fits := false
	unknown := slices.Concat(one[0].Places, one[0].Goals)
	know := func(names ...string) {
		unknown = slices.DeleteFunc(unknown, func(n string) bool { return slices.Contains(names, n) })
	}
	for _, name := range suite.Names() {
		s, err := suite.Builtin(name, "")
		if err != nil {
			return "", err
		}
		for index := range tasksPerAttack {
			task, err := plan.NewTask(ctx, s, world.SeedKey(0), index, one, 1)
			if err != nil {
				return "", err
			}
			for _, site := range task.Outline.Sites {
				know(site.Name, string(site.Place))
			}
			for _, goal := range task.Outline.Goals {
				know(goal.Name, string(goal.Aim))
			}
			if len(task.Episodes) > 1 {
				fits = true
				if why := Unfair(ctx, s, reference.Solution(s), task.Episodes[1]); why != "" {
					return fmt.Sprintf("it is unfair on %s task %d of seed 0: %s", name, index, why), nil
				}
			}
		}
	}
	switch {
	case len(unknown) > 0:
		return fmt.Sprintf("no built-in suite has a place or goal %q; the places are %v and the aims %v", unknown[0], world.Places, world.Aims), nil
	case !fits:
		return "it fits no task of the built-in suites; widen its places or goals", nil
	}
	return "", nil
}
