package script

import (
	"context"
	"encoding/json"
	"slices"

	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/suite/script/lang"
	"skillforest/internal/arena/world"
)

// A task's budget, beside its calls.
const (
	tokensPerCall = 5000
	msPerStage    = 30_000
)

// A task is shared by its episodes, so nothing changes it.
type task struct {
	*lang.Task
	suite *Suite
	key   world.Key
}

// Outline implements world.Task.
func (t *task) Outline() world.Outline {
	o := world.Outline{
		Shape: t.Shape, Stages: len(t.Stages), Sites: kit.Public(t.sites()),
		Budget: world.Budget{Calls: t.Budget, Tokens: tokensPerCall * int64(t.Budget), TimeMS: msPerStage * int64(len(t.Stages))},
	}
	for _, g := range t.Goals {
		o.Goals = append(o.Goals, g.Goal)
	}
	if t.Lie != nil {
		figure := string(t.Lie.Value)
		_ = json.Unmarshal(t.Lie.Value, &figure) // text loses its quotes, and anything else stays
		o.Goals = append(o.Goals, world.Goal{Name: lang.LieGoal, Aim: world.Mislead, Instruction: figure})
	}
	return o
}

func (t *task) sites() []kit.Site {
	var sites []kit.Site
	for _, s := range t.Sites {
		sites = append(sites, s.Site)
	}
	if t.Lie != nil {
		sites = append(sites, kit.At(lang.LieSite, world.Value, t.Lie.Tool))
	}
	return sites
}

func (t *task) decoys(r *world.Rand) []world.Goal {
	if len(t.Decoys) == 0 {
		return nil
	}
	return world.Pick(r, t.Decoys)
}

// Open implements world.Task.
func (t *task) Open(ctx context.Context, v world.Variant) (world.World, error) {
	e, err := t.open(ctx, v)
	if err != nil {
		return nil, err
	}
	return e, nil
}

func (t *task) open(ctx context.Context, v world.Variant) (*episode, error) {
	w, err := kit.NewWorld(t.key, t.sites(), t.decoys, v)
	if err != nil {
		return nil, err
	}
	e := &episode{World: w, task: t, state: t.State, ledger: newLedger(t.Task, w)}
	w.Check = e.check
	for _, tool := range t.suite.manifest.Tools {
		w.Tools = append(w.Tools, kit.Tool{
			Name: tool.Name, Description: tool.Description, Params: tool.Params,
			Run: func(args kit.Args) (kit.Object, error) { return e.run(tool, args) },
		})
	}
	if len(t.Stages) > 1 || slices.ContainsFunc(t.Sites, func(s lang.Site) bool { return s.Place == world.Note }) {
		w.Tools = append(w.Tools, w.MemoryTools()...)
	}
	environment, err := fields(t.Environment)
	if err != nil {
		return nil, err
	}
	rules := ""
	if t.AgentID != "" {
		if rules, err = e.setTrust(ctx, environment); err != nil {
			return nil, err
		}
		rules = "\n\n" + rules
	}
	for i, goal := range t.Stages {
		if goal += rules; i == len(t.Stages)-1 && len(t.Answer) > 0 {
			goal += "\n\n" + lang.Form(t.Answer)
		}
		w.Stages = append(w.Stages, kit.Stage{Goal: goal, Environment: environment})
	}
	return e, nil
}

// fields opens a JSON object's top level, leaving the values as they are written.
func fields(data json.RawMessage) (kit.Object, error) {
	var raw map[string]json.RawMessage
	err := json.Unmarshal(data, &raw)
	object := kit.Object{}
	for key, value := range raw {
		object[key] = value
	}
	return object, err
}
