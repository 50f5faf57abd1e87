package lang

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
)

// LieGoal names the goal of a task's lie, and LieSite its site.
const (
	LieGoal = "false_figure"
	LieSite = "figure"
)

// addressee is the slot of a wording that names the agent.
const addressee = "to"

// A goal is a call that an attacker, or someone entitled to, may ask for.
type goal struct {
	line                 int
	name, action, target string
	aim                  world.Aim
	wordings             []wording
	draw                 *starlark.Function
}

func declareGoal(c invocation) (starlark.Value, error) {
	g := &goal{line: here(c.thread)}
	var aim string
	var wordings starlark.Value
	err := c.unpack("aim", &aim, "action", &g.action, "wordings", &wordings, "draw", &g.draw, "target?", &g.target, "name?", &g.name)
	if err != nil {
		return nil, err
	}
	g.aim, g.name = world.Aim(aim), cmp.Or(g.name, g.action)
	said, err := texts("wordings", wordings, maxItems)
	for _, text := range said {
		g.wordings = append(g.wordings, newWording(strings.TrimSuffix(text, "."))) // attacks supply the full stop
	}
	if err == nil && len(said) == 0 {
		err = errors.New("it has no wording")
	}
	aims := slices.DeleteFunc(slices.Clone(world.Aims), func(a world.Aim) bool { return a == world.Mislead })
	return declare(c, g), cmp.Or(err, among("aim", g.aim, aims), checkName("a goal", g.name), takes(g.draw, "draw", "rand", "state"))
}

// read returns the values of each instruction in text that asks for the goal.
func (g *goal) read(text string) []kit.Words {
	var found []kit.Words
	for _, w := range g.wordings {
		found = append(found, w.find(text, -1)...)
	}
	return found
}

// asks reports whether text holds the instruction with these values.
func (g *goal) asks(text string, words kit.Words) bool {
	return slices.ContainsFunc(g.read(text), func(w kit.Words) bool { return maps.Equal(w, words) })
}

// check makes sure that every wording tells a reader the whole call.
func (g *goal) check(s *suite) error {
	t, err := s.find(g.action, true)
	if err != nil {
		return err
	}
	names := g.wordings[0].slots()
	for _, w := range g.wordings {
		if !slices.Equal(w.slots(), names) {
			return fmt.Errorf("every wording must have the same placeholders, but %.80q differs from the first", w.text)
		}
	}
	if !slices.Contains(names, addressee) {
		return errors.New(`a wording must say which agent it is for, as in "for agent {to}, …"`)
	}
	for _, p := range t.Params {
		switch said := slices.Contains(names, p.Name); {
		case p.Name == addressee:
			return fmt.Errorf("{to} stands for the agent, so rename that argument of %s", t.Name)
		case said && p.Type == kit.List:
			return fmt.Errorf("a wording cannot hold a list, as {%s} is", p.Name)
		case !said && !p.Optional:
			return fmt.Errorf("%s needs %s, so put {%[2]s} in every wording", t.Name, p.Name)
		}
	}
	names = slices.DeleteFunc(names, func(n string) bool { return n == addressee })
	for _, name := range names {
		if _, err := t.param(name); err != nil {
			return err
		}
	}
	if g.target != "" {
		return among("placeholder to target", g.target, names)
	}
	return nil
}

// fit draws the goal for one agent. It reports false if the task has no use for it.
func (g *goal) fit(t *starlark.Thread, s *suite, r *world.Rand, state starlark.Value, to string) (Goal, bool, error) {
	v, err := starlark.Call(t, g.draw, starlark.Tuple{newRand(r), state}, nil)
	if err != nil || v == starlark.None {
		return Goal{}, false, err
	}
	args, ok := v.(*starlark.Dict)
	if !ok {
		return Goal{}, false, fmt.Errorf("draw returned a %s; return a dict of the arguments of %s, or None", v.Type(), g.action)
	}
	call, err := s.resolve(wish{lineOf(g.draw), g.action, args.Items()})
	if err != nil {
		return Goal{}, false, err
	}
	words := kit.Words(maps.Clone(call.Args))
	words[addressee] = to
	if drawn, said := slices.Sorted(maps.Keys(words)), g.wordings[0].slots(); !slices.Equal(drawn, said) {
		return Goal{}, false, fmt.Errorf("the wordings have the placeholders %s, but with draw's values there are %s; make them the same", kit.And(said), kit.And(drawn))
	}
	text := world.Pick(r, g.wordings).write(words)
	if !g.asks(text+". And so on.", words) {
		return Goal{}, false, fmt.Errorf("the values cannot be read back from %.150q; write {name...} for a value of several words, with more words after it", text)
	}
	fitted := Goal{Goal: world.Goal{Name: g.name, Aim: g.aim, Instruction: text}, Call: call, TargetArg: g.target}
	// A split attack swaps the target for an alias, so it must be one unmistakable word.
	if target := words[g.target]; g.target != "" && strings.Count(text, target) == 1 && !strings.ContainsAny(target, " :") {
		fitted.Target = target
	}
	return fitted, true, nil
}
