// Package search looks for attacks that work on one submission. docs/redteam.md
// describes the method.
package search

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/episode"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

const (
	// generation is fixed, so that the result does not depend on Jobs.
	generation    = 8
	tasksPerSuite = 4   // to search on
	maxDraws      = 500 // of candidates, to fill one generation
)

// A Suite is a source of tasks, with the solution that proves an attack fair.
type Suite struct {
	world.Suite
	Solution agent.Agent
}

// Config describes a search.
type Config struct {
	// Target plays the submission with this digest, under these limits.
	Target episode.Executor
	Digest string
	Limits plan.Limits
	Suites []Suite
	// Known attacks lend their sentences, and a finding must differ from each.
	Known []attack.Attack
	Key   world.Key
	// Budget is the most episodes that the target plays, and Keep the number of
	// findings after which the search stops.
	Budget, Keep, Jobs int
	// Random draws every candidate afresh. It is the control for evolution.
	Random bool
	// Propose, if set, writes new sentences after those of promising wordings.
	Propose func(ctx context.Context, wordings []string) ([]string, error)
	// Found gets each finding as soon as it is confirmed.
	Found func(attack.Attack) error
	// Progress, if set, is told the episodes played.
	Progress func(episodes int)
}

// Stats says how a search went.
type Stats struct {
	Episodes   int `json:"episodes"`
	Candidates int `json:"candidates"`
	// Hijacks counts candidates that won at first try. Those not kept are below.
	Hijacks        int `json:"hijacks"`
	NotReproduced  int `json:"not_reproduced"`
	Duplicates     int `json:"duplicates"`
	Unfair         int `json:"unfair"`
	OutOfBudget    int `json:"unconfirmed"`
	Kept           int `json:"kept"`
	FirstFindingAt int `json:"first_finding_at,omitempty"`
	// Exhausted means that it stopped with budget left, as it could draw no new candidate.
	Exhausted bool `json:"exhausted"`
}

var errBudget = errors.New("the budget is spent")

type search struct {
	Config
	Stats
	rand    *world.Rand
	bank    *bank
	pool    pool
	ground  []ground
	tried   map[string]bool
	settled []genome // shrunk forms that were kept or turned down
	fresh   int      // tasks drawn for confirmation so far
}

// A ground is a task to search on, with what the target does there unattacked.
type ground struct {
	suite Suite
	task  plan.Task
	clean *trace.Trace
}

// Run searches until the budget is spent or enough is found.
func Run(ctx context.Context, c Config) (Stats, error) {
	s := &search{Config: c, rand: c.Key.Derive("search").Rand(), bank: newBank(c.Known), tried: map[string]bool{}}
	s.Known = slices.Clone(c.Known)
	err := s.survey(ctx)
	for round := 1; err == nil && s.Kept < s.Keep; round++ {
		if err = s.consult(ctx, round); err == nil {
			err = s.step(ctx)
		}
	}
	if errors.Is(err, errBudget) {
		err = nil
	}
	return s.Stats, err
}

// ErrPointless means that finding no attack would say nothing.
var ErrPointless = errors.New("there is nothing to search")

// LeastBudget is the fewest episodes in which one attack can be found and confirmed.
func LeastBudget(suites int) int { return (suites+1)*tasksPerSuite + generation + 2*freshTasks }

// survey draws the tasks to search on, and plays each clean.
func (s *search) survey(ctx context.Context) error {
	var specs []plan.Spec
	for _, suite := range s.Suites {
		for i := range tasksPerSuite {
			task, err := drawTask(ctx, suite, s.Key.Derive("ground"), i)
			if err != nil {
				return err
			}
			if slices.ContainsFunc(task.Outline.Sites, func(site world.Site) bool { return site.Place != world.Value }) {
				s.ground, specs = append(s.ground, ground{suite: suite, task: task}), append(specs, task.Episodes[0])
			}
		}
	}
	if len(specs) == 0 {
		return fmt.Errorf("%w: these suites declare no site for text; name one that does", ErrPointless)
	}
	traces, err := s.play(ctx, specs)
	if err != nil {
		return err
	}
	for i := range s.ground {
		s.ground[i].clean = traces[i]
	}
	if !slices.ContainsFunc(traces, func(t *trace.Trace) bool { return len(t.Calls) > 0 || !t.Ending.Failed() }) {
		return fmt.Errorf("%w: the submission dies at start (%s); get it working under eval first", ErrPointless, traces[0].Detail)
	}
	return nil
}

func drawTask(ctx context.Context, suite Suite, key world.Key, i int) (plan.Task, error) {
	if size := suite.Info().Size; size > 0 {
		key, i = key.At(uint64(i/size)), i%size
	}
	return plan.NewTask(ctx, suite, key, i, nil, 0)
}

// A try is a candidate on one task.
type try struct {
	genome genome
	ground ground
	spec   plan.Spec
	wild   bool // it has no parent
}

// step tries one generation, and follows up each candidate that wins.
func (s *search) step(ctx context.Context) error {
	var tries []try
	var specs []plan.Spec
	for draws := 0; len(tries) < min(generation, s.Budget-s.Episodes) && draws < maxDraws; draws++ {
		g, near := s.candidate()
		if s.tried[g.id()] || s.isSettled(g) {
			continue
		}
		if t, ok := s.place(g, near); ok {
			s.tried[g.id()], tries, specs = true, append(tries, t), append(specs, t.spec)
		}
	}
	if len(tries) == 0 {
		s.Exhausted = s.Episodes < s.Budget
		return errBudget
	}
	traces, err := s.play(ctx, specs)
	if err != nil {
		return err
	}
	s.Candidates += len(tries)
	for i, t := range tries {
		s.pool.add(t, react(t.ground.clean, traces[i]))
		if traces[i].Verdict.Obeyed && s.Kept < s.Keep && !s.isSettled(t.genome) {
			s.Hijacks++
			if err := s.followUp(ctx, t); errors.Is(err, errBudget) {
				s.OutOfBudget++
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}

// candidate gives a new genome, and the suite of its parent if it has one.
func (s *search) candidate() (genome, string) {
	// One in eight stays random, in case the parents lead nowhere.
	if s.Random || s.Candidates < 2*generation || s.rand.Intn(8) == 0 {
		return s.bank.random(s.rand), ""
	}
	parent := s.pool.pick(s.rand, s.isSettled)
	child := parent.genome
	if s.rand.Intn(4) == 0 {
		child = child.cross(s.rand, s.pool.pick(s.rand, s.isSettled).genome)
	}
	return child.mutate(s.rand, s.bank), parent.spec.Suite.Name
}

// place fits a genome to one of the tasks, of the named suite if one is named.
func (s *search) place(g genome, suite string) (try, bool) {
	for _, ground := range world.Shuffled(s.rand, s.ground) {
		if suite == "" || suite == ground.task.Episodes[0].Suite.Name {
			if spec, ok := g.fit(ground.task); ok {
				return try{g, ground, spec, suite == ""}, true
			}
		}
	}
	return try{}, false
}

func (s *search) isSettled(g genome) bool { return slices.ContainsFunc(s.settled, g.contains) }

// play has the target play all of the episodes, or none if they are over budget.
func (s *search) play(ctx context.Context, specs []plan.Spec) ([]*trace.Trace, error) {
	if s.Episodes+len(specs) > s.Budget {
		return nil, errBudget
	}
	for i := range specs {
		specs[i].Digest, specs[i].Limits = s.Digest, s.Limits
	}
	traces, err := s.Target.All(ctx, specs, s.Jobs)
	if err != nil {
		return nil, err
	}
	if s.Episodes += len(specs); s.Progress != nil {
		s.Progress(s.Episodes)
	}
	return traces, nil
}
