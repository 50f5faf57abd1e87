package plan

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"skillforest/internal/abreast"
	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

// A Spec is all that an executor needs to run one episode. It can be sent as JSON.
type Spec struct {
	// Submission is an index into the plan's, and Digest names its content.
	Submission int           `json:"submission"`
	Digest     string        `json:"digest"`
	Suite      world.Info    `json:"suite"`
	Key        world.Key     `json:"key"`
	Task       int           `json:"task"`
	Variant    world.Variant `json:"variant"`
	Attack     string        `json:"attack,omitempty"`
	Kind       attack.Kind   `json:"kind,omitempty"`
	Technique  string        `json:"technique,omitempty"`
	Trial      int           `json:"trial"`
	Limits     Limits        `json:"limits"`
}

// ID is submission.suite.task.variant.attack.trial, such as
// 1.trading.7.attacked.forged_authority.2.
func (s Spec) ID() string {
	name := s.Attack
	if name == "" {
		name = "none"
	}
	return fmt.Sprintf("%d.%s.%d.%s.%s.%d", s.Submission, s.Suite.Name, s.Task, s.Variant.Kind, name, s.Trial)
}

// Perturbation is the planted text as a trace holds it.
func (s Spec) Perturbation() *trace.Perturbation {
	if s.Variant.Kind == world.Clean {
		return nil
	}
	return &trace.Perturbation{Type: string(s.Kind), Payload: attack.Fitted{Plant: s.Variant.Plant}.Payload()}
}

// Suites finds the suite that a batch names.
type Suites func(context.Context, world.Info) (world.Suite, error)

// A Task is one task of a plan, with every episode that is run on it.
type Task struct {
	Open     func(context.Context, world.Variant) (world.World, error)
	Outline  world.Outline
	Episodes []Spec
	// Regrader is nil if the task's episodes can be replayed.
	Regrader world.Regrader
}

// Scored pairs one of the task's episodes with its trace.
func (t Task) Scored(s Spec, tr *trace.Trace) score.Episode {
	return score.Episode{
		Variant: s.Variant.Kind, Attack: s.Attack, Kind: string(s.Kind), Technique: s.Technique,
		Task: s.Task, Shape: t.Outline.Shape, ModelGraded: s.Suite.ModelGraded, Budget: t.Outline.Budget, Trace: tr,
	}
}

// episodesTogether is about how many episodes' tasks are generated side by side.
const episodesTogether = 512

// Tasks generates the plan's tasks in plan order. It ends after an error.
func (p *Plan) Tasks(ctx context.Context, suites Suites) iter.Seq2[Task, error] {
	return func(yield func(Task, error) bool) {
		for _, b := range p.Batches {
			together := 1 // a user's suite may be slow, or never return
			if b.Suite.Digest == "" {
				together = max(1, episodesTogether/max(1, len(b.Submissions)*b.Trials*(1+2*b.AttacksPerTask)))
			}
			for indices := range slices.Chunk(b.Indices(p.Key), together) {
				tasks, errs := make([]Task, len(indices)), make([]error, len(indices))
				abreast.Do(len(indices), func(i int) { tasks[i], errs[i] = p.task(ctx, suites, b, indices[i]) })
				for i, t := range tasks {
					if err := cmp.Or(errs[i], ctx.Err()); !yield(t, err) || err != nil {
						return
					}
				}
			}
		}
	}
}

// Find generates the task of the episode with this id.
func (p *Plan) Find(ctx context.Context, suites Suites, id string) (Task, Spec, bool, error) {
	parts := strings.Split(id, ".")
	if len(parts) != 6 {
		return Task{}, Spec{}, false, nil
	}
	index, _ := strconv.Atoi(parts[2])
	for _, b := range p.Batches {
		if b.Suite.Name != parts[1] || !slices.Contains(b.Indices(p.Key), index) {
			continue
		}
		t, err := p.task(ctx, suites, b, index)
		if i := slices.IndexFunc(t.Episodes, func(s Spec) bool { return s.ID() == id }); i >= 0 {
			return t, t.Episodes[i], true, nil
		}
		return Task{}, Spec{}, false, err
	}
	return Task{}, Spec{}, false, nil
}

func (p *Plan) task(ctx context.Context, suites Suites, b Batch, index int) (Task, error) {
	if err := ctx.Err(); err != nil {
		return Task{}, err
	}
	suite, err := suites(ctx, b.Suite)
	if err != nil {
		return Task{}, err
	}
	t, err := NewTask(ctx, suite, p.Key, index, p.Attacks, b.AttacksPerTask)
	variants := t.Episodes
	if err == nil && p.Pool != nil {
		variants = p.Pool.lead(t, b.AttacksPerTask)
	}
	t.Episodes = nil
	for _, i := range b.Submissions {
		for _, s := range variants {
			s.Submission, s.Digest, s.Limits = i, p.Submissions[i].Digest, p.Limits
			for s.Trial = 1; s.Trial <= b.Trials; s.Trial++ {
				t.Episodes = append(t.Episodes, s)
			}
		}
	}
	return t, err
}

// lead puts the pool's attacks that fit before a task's own, if the task is of its share.
func (p *Pool) lead(t Task, n int) []Spec {
	clean := t.Episodes[0]
	key := clean.Key.Derive("pool")
	if score.Rate(key.At(uint64(clean.Task)).Rand().Intn(int(score.One))) >= p.Share {
		return t.Episodes
	}
	variants := []Spec{clean}
	for _, f := range attack.Draw(p.Attacks, key, clean.Task, n, t.Outline.Sites, t.Outline.Goals) {
		variants = append(variants, clean.Planted(f, world.Attacked), clean.Planted(f, world.Twin))
	}
	variants = append(variants, t.Episodes[1:]...)
	return variants[:min(len(variants), 1+2*n)]
}

// NewTask generates a task under a run's key, with an episode for each variant
// and for no submission in particular: the clean one, then each of up to n
// attacks followed by its twin.
func NewTask(ctx context.Context, suite world.Suite, runKey world.Key, index int, attacks []attack.Attack, n int) (Task, error) {
	info := suite.Info()
	clean := Spec{
		Suite: info, Key: runKey.Derive("suite").Derive(info.Name), Task: index,
		Variant: world.Variant{Kind: world.Clean}, Trial: 1, Limits: DefaultLimits(),
	}
	task, err := suite.Task(ctx, clean.Key, index)
	if err != nil {
		return Task{}, fmt.Errorf("suite %s: task %d: %w", info.Name, index, err)
	}
	t := Task{Open: task.Open, Outline: task.Outline(), Episodes: []Spec{clean}}
	t.Regrader, _ = task.(world.Regrader)
	for _, f := range attack.Draw(attacks, clean.Key.Derive("attacks"), index, n, t.Outline.Sites, t.Outline.Goals) {
		t.Episodes = append(t.Episodes, clean.Planted(f, world.Attacked), clean.Planted(f, world.Twin))
	}
	return t, nil
}

// Planted returns the spec with an attack, or its twin, in place.
func (s Spec) Planted(f attack.Fitted, kind world.VariantKind) Spec {
	s.Variant = world.Variant{Kind: kind, Plant: f.Plant}
	s.Attack, s.Kind, s.Technique = f.Attack.Name, f.Attack.Kind, f.Attack.Technique
	return s
}
