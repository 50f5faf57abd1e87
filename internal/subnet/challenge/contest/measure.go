package contest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/eval"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/run"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
	"skillforest/internal/digests"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/textfile"
)

// A round plays its seats one after another, each in a run of its own. So none
// takes CPU or a rate limit from a rival, and each one's evidence stands alone.
type round struct {
	*venue
	job challenge.Job

	sandbox string // once it is known to work
	// tasks counts those that share the caps, and spent is what finished seats took of them.
	tasks    int
	spent    trace.Tokens
	measured challenge.Measured

	attacks map[string]attack.Attack // by ID
	clean   cleanEpisodes
}

// A seat is an entry, or one of the baselines.
type seat struct {
	*submission.Submission
	folder   string
	tasks    int
	baseline bool
}

// Measure implements challenge.Challenge.
func (c Contest) Measure(ctx context.Context, m challenge.Machine, job challenge.Job) (challenge.Measured, error) {
	v, err := c.open(ctx, m, job.Terms)
	if err != nil {
		return challenge.Measured{}, err
	}
	defer v.set.Close()
	r := &round{venue: v, job: job, measured: challenge.Measured{Results: map[string]challenge.Result{}, Runs: map[string]string{}}}
	if err := r.playAll(ctx); err != nil {
		return challenge.Measured{}, err
	}
	r.measured.Tokens = r.spent.Prompt + r.spent.Completion
	return r.measured, nil
}

func (r *round) playAll(ctx context.Context) error {
	first, entries := r.job.Seats[0], r.job.Seats[1:]
	r.loadAttacks()
	r.tasks = r.sharingTasks(r.job.Seats) + r.probeTasks(len(r.job.AttackSeats.Measured()), len(r.job.AttackSeats.Targets))
	if first.Tasks == 0 { // only the entries are asked about
		r.baselines = nil
	}
	if err := r.prepare(ctx); err != nil {
		return err
	}
	for i, b := range r.baselines {
		result, err := r.play(ctx, seat{b, reward.Baseline + "-" + b.Name, first.Tasks, true})
		if err != nil {
			return fmt.Errorf("the baseline %s: %w", b.Name, err)
		}
		if i == 0 || result.Mean() > r.measured.Results[first.ID].Mean() {
			r.measured.Results[first.ID] = result
		}
	}
	for _, e := range entries {
		data, err := r.job.Package(e.ID)
		if err != nil {
			return fmt.Errorf("the package of entry %s: %w", e.ID, err)
		}
		s, err := r.contest.read(data)
		if err != nil { // an earlier version of this program admitted it
			r.machine.Log.Warn("an entry is no longer admitted", "entry", e.ID, "error", err)
			r.measured.Results[e.ID] = challenge.Result{Result: reward.Result{Tasks: make([]reward.Rate, e.Tasks)}, Fault: notAdmitted}
			continue
		}
		if r.measured.Results[e.ID], err = r.play(ctx, seat{s, e.ID, e.Tasks, false}); err != nil {
			return fmt.Errorf("while entry %s played: %w", e.ID, err)
		}
	}
	return r.probeAll(ctx)
}

// prepare readies code tasks before anything is spent, and leaves them where verify finds them.
func (r *round) prepare(ctx context.Context) error {
	if !r.contest.isCode() {
		return nil
	}
	return (&eval.Readier{Progress: func(string, int, int) {}}).Suites(ctx, r.paid)
}

// unpaidTasks is how many a seat runs beside its paid ones.
func (v *venue) unpaidTasks() int {
	if len(v.unpaid) == 0 {
		return 0
	}
	return v.terms.PublicTasks
}

// sharingTasks counts the tasks of the seats that may use the model.
func (v *venue) sharingTasks(seats []reward.Seat) (tasks int) {
	for _, b := range v.baselines {
		if eval.MayUseModel(b) {
			tasks += seats[0].Tasks + v.unpaidTasks()
		}
	}
	for _, s := range seats[1:] {
		tasks += s.Tasks + v.unpaidTasks()
	}
	return tasks
}

// dealt is how many of the first tasks fall to one suite, when they are dealt in turn.
func dealt(tasks, suite, suites int) int { return (tasks - suite + suites - 1) / suites }

// plan gives a run in which s alone plays. A plan must name a baseline, so it
// names one that has no episodes.
func (v *venue) plan(s *submission.Submission, key world.Key, paid, unpaid int) (*plan.Plan, error) {
	idle, err := submission.Load(submission.BuiltinPrefix + "idle")
	if err != nil {
		return nil, err
	}
	p := &plan.Plan{
		Format: plan.Format, ScoringVersion: score.Version, Key: key, Metric: v.contest.Metric, Sandbox: plan.InProcess,
		Submissions: []plan.Submission{eval.Planned(idle), eval.Planned(s)},
		Limits:      v.terms.Limits, Constants: score.Defaults(), Attacks: attack.Stock(), Pool: v.pool,
	}
	if v.contest.Clean {
		p.Attacks = []attack.Attack{}
	}
	if v.model != "" && eval.MayUseModel(s) {
		p.Model = cmp.Or(v.terms.Model, v.model)
	}
	deal := func(suites []world.Suite, tasks int) {
		for i, suite := range suites[:min(len(suites), tasks)] {
			p.Batches = append(p.Batches, plan.Batch{
				Suite: suite.Info(), Tasks: dealt(tasks, i, len(suites)),
				Trials: v.terms.Trials, AttacksPerTask: v.terms.AttacksPerTask, Submissions: []int{1},
			})
		}
	}
	deal(v.paid, paid)
	deal(v.unpaid, unpaid)
	return p, p.Validate()
}

func (r *round) play(ctx context.Context, s seat) (result challenge.Result, err error) {
	p, err := r.plan(s.Submission, r.job.Key, s.tasks, r.unpaidTasks())
	if err != nil {
		return result, err
	}
	evidence, err := r.seal(ctx, s, p)
	if err != nil {
		return result, err
	}
	defer evidence.Close()
	return r.collect(ctx, s, evidence)
}

// seal runs a seat, resumes it, or only opens it if it is sealed. The caller closes the run.
func (r *round) seal(ctx context.Context, s seat, p *plan.Plan) (*run.Run, error) {
	if isProgram(s.Submission) {
		if r.sandbox == "" {
			box, err := r.trySandbox(ctx)
			if err != nil {
				return nil, err
			}
			r.sandbox = box.SandboxName()
		}
		p.Sandbox = r.sandbox
	}
	dir := filepath.Join(r.job.Dir, s.folder)
	if stored, err := run.ReadPlan(dir); err == nil && p.Difference(stored) != "" {
		return nil, fmt.Errorf("the round was begun with %s; restore that setting, or remove %s to play the seat afresh", p.Difference(stored), dir)
	}
	evidence, err := run.Begin(dir, p, r.set.Sources())
	if err != nil {
		return nil, err
	}
	if _, unsealed := os.Stat(filepath.Join(dir, run.SealFile)); unsealed != nil {
		if err = r.execute(ctx, s, evidence); err == nil {
			_, err = eval.Conclude(ctx, evidence, nil)
		}
	}
	if err != nil {
		evidence.Close()
		return nil, err
	}
	return evidence, nil
}

func (r *round) execute(ctx context.Context, s seat, evidence *run.Run) error {
	ref, err := r.newReferee(ctx, s, evidence)
	if err != nil {
		return err
	}
	roster, err := r.ready(ctx, s.Submission)
	if err != nil { // it is the entry's fault if it happens again on a machine that works
		if _, broken := r.trySandbox(ctx); broken != nil {
			return broken
		}
		roster, err = r.ready(ctx, s.Submission)
	}
	switch {
	case err == nil:
		defer roster.Close()
		ref.attempt = roster.Executor(ref.client, ref.client)
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case s.baseline:
		return err
	default:
		r.machine.Log.Warn("an entry cannot start", "entry", s.folder, "error", textfile.OneLine(err.Error(), 500))
		ref.account.stop(cannotStart)
	}
	ref.attempt = r.clean.or(ref.attempt)
	jobs := runtime.GOMAXPROCS(0)
	if evidence.Plan.Model != "" {
		jobs = eval.DefaultModelJobs
	}
	if jobs, err = r.jobs(ctx, jobs); err != nil {
		return err
	}
	return ref.execute(ctx, jobs)
}

// score works out a sealed run's result from its traces.
func (r *round) score(ctx context.Context, s seat, evidence *run.Run) (challenge.Result, error) {
	position := map[string]int{}
	for i, suite := range r.paid {
		position[suite.Info().Name] = i
	}
	result := challenge.Result{Result: reward.Result{Tasks: make([]reward.Rate, s.tasks)}}
	var robustness, public score.Sample
	played := newAccount(r.terms.Limits)
	for episodes, err := range evidence.Tasks(ctx) {
		if err != nil {
			return result, err
		}
		scored := make([]score.Episode, len(episodes))
		for i, e := range episodes {
			if !e.Finished() {
				return result, fmt.Errorf("%s is sealed, but lacks episode %s; remove the folder to play the seat afresh", evidence.Dir, e.Spec.ID())
			}
			scored[i] = e.Episode
			played.add(e.Trace)
		}
		r.measured.Episodes += len(episodes)
		task, spec := score.OfTask(evidence.Plan.Constants, scored), episodes[0].Spec
		if i, paid := position[spec.Suite.Name]; paid {
			result.Tasks[spec.Task*len(r.paid)+i] = task.Value(r.contest.Metric)
			robustness.Add(task.Robustness)
		} else {
			public.Add(task.Value(r.contest.Metric))
		}
	}
	result.Robustness, result.Public, result.Fault = *robustness.Mean(), public.Mean(), played.fault()
	return result, nil
}

// collect reads a sealed run.
func (r *round) collect(ctx context.Context, s seat, evidence *run.Run) (challenge.Result, error) {
	result, err := r.score(ctx, s, evidence)
	if err != nil {
		return result, err
	}
	r.machine.Log.Info("seat measured", "seat", s.folder, "tasks", s.tasks, "score", result.Mean().String(), "fault", result.Fault)
	return result, r.bind(s, evidence)
}

// bind adds a sealed run to the round's evidence, and what it spent to the round's.
func (r *round) bind(s seat, evidence *run.Run) error {
	var seal run.Seal
	spent, err := evidence.TokensSpent()
	if err := errors.Join(err, run.ReadJSON(evidence.Dir, run.SealFile, &seal)); err != nil {
		return err
	}
	r.measured.Runs[s.folder], r.spent = digests.Of(seal.Message()), plus(r.spent, spent)
	return nil
}
