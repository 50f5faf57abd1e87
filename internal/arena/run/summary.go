package run

import (
	"context"
	"iter"

	"skillforest/internal/abreast"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

// SummaryFormat is the version of summary.json.
const SummaryFormat = 1

// A Summary is summary.json. All of it but Run follows from the plan and traces.
type Summary struct {
	Format         int    `json:"format"`
	ScoringVersion int    `json:"scoring_version"`
	Run            string `json:"run"`
	// Complete is false while episodes are void or not run. The figures then
	// cover only the tasks that every submission finished, and nobody has weight.
	Complete bool   `json:"complete"`
	Seed     *int64 `json:"seed"`
	Sandbox  string `json:"sandbox"`
	Model    string `json:"model,omitempty"`
	// ModelGraded means that Grader judged some of the tasks. Nobody then has weight.
	ModelGraded bool           `json:"model_graded,omitempty"`
	Grader      string         `json:"grader_model,omitempty"`
	Suites      []world.Info   `json:"suites"`
	LeftOut     []plan.LeftOut `json:"left_out,omitempty"`
	Until       *plan.Until    `json:"until_decided,omitempty"`
	Episodes    Counts         `json:"episodes"`
	Submissions []Result       `json:"submissions"`
	Baseline    Result         `json:"baseline"`
}

// Counts counts a run's episodes.
type Counts struct {
	Planned int `json:"planned"`
	Scored  int `json:"scored"`
	// Void counts episodes that have only void attempts so far.
	Void         int `json:"void"`
	VoidAttempts int `json:"void_attempts"`
}

// A Result is a submission with what was measured of it.
type Result struct {
	plan.Submission
	score.Result
	// Verdict is for the named submissions of a run that has Until.
	Verdict score.Verdict `json:"verdict,omitempty"`
	// CostUSD is what its scored episodes' tokens cost, if the plan has prices.
	CostUSD *float64 `json:"cost_usd,omitempty"`
}

// All lists the results by their index in the plan: the baseline first.
func (s *Summary) All() []Result { return append([]Result{s.Baseline}, s.Submissions...) }

// An Episode is one of a plan's, with its last attempt.
type Episode struct {
	Spec     plan.Spec
	Attempts int
	// Its Trace is nil if it has not been run.
	score.Episode
}

// Finished reports whether the episode is scored.
func (e Episode) Finished() bool { return e.Trace != nil && e.Ending != trace.Void }

// Tasks gives the episodes of each task in turn, in plan order. It ends after
// an error.
func (r *Run) Tasks(ctx context.Context) iter.Seq2[[]Episode, error] { return r.tasks(ctx, r.Plan) }

// tasks is Tasks for a part of the run's plan.
func (r *Run) tasks(ctx context.Context, p *plan.Plan) iter.Seq2[[]Episode, error] {
	return func(yield func([]Episode, error) bool) {
		var pending []plan.Task
		size := 0
		for task, err := range p.Tasks(ctx, r.Suites()) {
			if err != nil {
				_ = r.read(pending, yield) && yield(nil, err)
				return
			}
			pending = append(pending, task)
			if size += r.sizeOf(task); size >= bytesTogether {
				if !r.read(pending, yield) {
					return
				}
				pending, size = nil, 0
			}
		}
		r.read(pending, yield)
	}
}

// bytesTogether is about how much of the log is decoded side by side.
const bytesTogether = 512 << 10

func (r *Run) sizeOf(task plan.Task) (size int) {
	const untried = 1 << 10 // what an episode takes with no trace
	for _, spec := range task.Episodes {
		size += untried
		for _, a := range r.Attempts(spec.ID()) {
			size += int(a.size)
		}
	}
	return size
}

// read yields each task's episodes, and reports whether to go on.
func (r *Run) read(tasks []plan.Task, yield func([]Episode, error) bool) bool {
	episodes, errs := make([][]Episode, len(tasks)), make([]error, len(tasks))
	abreast.Do(len(tasks), func(t int) {
		episodes[t] = make([]Episode, len(tasks[t].Episodes))
		for i := 0; i < len(episodes[t]) && errs[t] == nil; i++ {
			episodes[t][i], errs[t] = r.episode(tasks[t], tasks[t].Episodes[i])
		}
	})
	for t, err := range errs {
		if !yield(episodes[t], err) || err != nil {
			return false
		}
	}
	return true
}

// Episode reads one episode, blobs included. It reports false for an id that is
// not in the plan.
func (r *Run) Episode(ctx context.Context, id string) (Episode, bool, error) {
	task, spec, ok, err := r.Plan.Find(ctx, r.Suites(), id)
	if !ok {
		return Episode{}, false, err
	}
	e, err := r.episode(task, spec)
	if err == nil && e.Trace != nil {
		err = r.Expand(e.Trace)
	}
	return e, true, err
}

func (r *Run) episode(task plan.Task, spec plan.Spec) (Episode, error) {
	attempts := r.Attempts(spec.ID())
	e := Episode{Spec: spec, Attempts: len(attempts), Episode: task.Scored(spec, nil)}
	var err error
	if len(attempts) > 0 {
		e.Trace, err = r.Trace(attempts[len(attempts)-1])
	}
	return e, err
}

// Summarise scores the run.
func (r *Run) Summarise(ctx context.Context) (*Summary, error) {
	return r.SummariseWith(ctx, func(Episode) {})
}

// SummariseWith also shows each episode that counts, in plan order.
func (r *Run) SummariseWith(ctx context.Context, counted func(Episode)) (*Summary, error) {
	p := r.Plan
	s := &Summary{Format: SummaryFormat, ScoringVersion: p.ScoringVersion, Run: r.Dir, Seed: p.Seed, Sandbox: p.Sandbox, Model: p.Model, Suites: p.SuiteList()}
	s.ModelGraded, s.Grader, s.LeftOut = p.ModelGraded(), p.Grader, p.LeftOut()
	digests := make([]string, len(p.Submissions))
	for i, sub := range p.Submissions {
		digests[i] = sub.Digest
	}
	tally := score.NewTally(p.Constants, p.Metric, digests)
	if p.Until != nil {
		tally.Sequential()
	}
	for i, sub := range p.Submissions {
		if sub.Unsandboxed || sub.Privileged {
			tally.Bar(i)
		}
	}
	for episodes, err := range r.Tasks(ctx) {
		if err != nil {
			return nil, err
		}
		bySubmission, whole := make([][]score.Episode, len(digests)), true
		for _, e := range episodes {
			s.Episodes.add(e)
			whole = whole && e.Finished()
			bySubmission[e.Spec.Submission] = append(bySubmission[e.Spec.Submission], e.Episode)
		}
		if whole {
			tally.Add(episodes[0].Spec.Suite.Name, bySubmission)
			for _, e := range episodes {
				counted(e)
			}
		}
	}
	s.Complete = s.Episodes.Scored == s.Episodes.Planned
	for i, result := range tally.Results(s.Complete) {
		s.Submissions = append(s.Submissions, Result{Submission: p.Submissions[i], Result: result, CostUSD: p.Prices.USD(result.Tokens-result.CompletionTokens, result.CompletionTokens)})
	}
	s.Baseline, s.Submissions = s.Submissions[0], s.Submissions[1:]
	if p.Until != nil {
		return s, r.decide(ctx, s)
	}
	return s, nil
}

func (c *Counts) add(e Episode) {
	c.Planned++
	c.VoidAttempts += e.Attempts
	switch {
	case e.Finished():
		c.Scored++
		c.VoidAttempts--
	case e.Attempts > 0:
		c.Void++
	}
}
