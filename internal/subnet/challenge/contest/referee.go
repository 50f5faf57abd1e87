package contest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/episode"
	"skillforest/internal/arena/eval"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/run"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/verify"
	"skillforest/internal/arena/world"
)

var errCap = errors.New("the round's cap on tokens or cost is too low to finish; raise it")

// A referee runs one seat's episodes. It stops an entry that is over an allowance,
// and tells the faults that an entry provokes from those of the machine.
type referee struct {
	round    *round
	seat     seat
	evidence *run.Run
	account  *account

	budget *model.Budget
	client *model.Client
	// short means that the seat has less than its share of the caps.
	short   bool
	attempt episode.Executor

	// floor is shared by attempts, and held alone by one that is to decide blame.
	floor  sync.RWMutex
	outage atomic.Pointer[error]
	scored int
}

func (r *round) newReferee(ctx context.Context, s seat, evidence *run.Run) (*referee, error) {
	ref := &referee{round: r, seat: s, evidence: evidence, account: newAccount(r.terms.Limits)}
	for episodes, err := range evidence.Tasks(ctx) {
		if err != nil {
			return nil, err
		}
		for _, e := range episodes {
			if e.Finished() {
				ref.account.add(e.Trace)
				ref.account.fits(*e.Trace)
			}
		}
	}
	if evidence.Plan.Model == "" {
		return ref, nil
	}
	spent, err := evidence.TokensSpent()
	if err != nil {
		return nil, err
	}
	// What an outage or a kill wasted counts against the round, and not the seat.
	wasted := minus(spent, ref.account.tokens)
	var caps model.Caps
	caps, ref.short = share(r.machine.Caps, s.tasks+r.unpaidTasks(), r.tasks, plus(r.spent, wasted))
	ref.budget = model.NewBudget(caps, ref.account.tokens, func(t trace.Tokens) error { return evidence.RecordTokens(plus(wasted, t)) })
	ref.client, err = r.client(ref.budget, func(warning string) { r.machine.Log.Warn(warning, "seat", s.folder) })
	return ref, err
}

// Progress implements eval.Observer.
func (ref *referee) Progress(scored, _ int) { ref.scored = scored }

// Stillborn implements eval.Observer. The seat's Fault says as much.
func (*referee) Stillborn(int, trace.Trace) {}

func (ref *referee) execute(ctx context.Context, jobs int) error {
	if ref.seat.baseline {
		return ref.executeBaseline(ctx, jobs)
	}
	for before := -1; ; before = ref.scored {
		err := eval.Execute(ctx, ref.evidence, ref.play, jobs, ref)
		if outage := ref.outage.Load(); outage != nil && err != nil && ctx.Err() == nil {
			return *outage
		}
		// Execute also gives up after episodes in a row that were cut short, though they are scored.
		if err == nil || ctx.Err() != nil || ref.scored == before {
			return err
		}
	}
}

// executeBaseline takes every fault for the machine's.
func (ref *referee) executeBaseline(ctx context.Context, jobs int) error {
	var capped atomic.Bool
	var err error
	if ref.client != nil { // a model that cannot call tools would make the baseline easy to beat
		err = ref.client.Preflight(ctx)
	}
	if err == nil {
		err = eval.Execute(ctx, ref.evidence, func(ctx context.Context, spec plan.Spec) trace.Trace {
			t := ref.attempt(ctx, spec)
			capped.CompareAndSwap(false, t.Capped)
			return t
		}, jobs, ref)
	}
	if err != nil && capped.Load() || errors.Is(err, model.ErrBudget) {
		return errCap
	}
	return err
}

// play is an entry's episode.Executor. It gives a void only in an outage, and
// stores the voids before the attempt that it gives.
func (ref *referee) play(ctx context.Context, spec plan.Spec) trace.Trace {
	t := ref.decide(ctx, spec)
	if t.Fatal = ref.outage.Load() != nil && faulted(t); t.Ending != trace.Void {
		ref.account.add(&t)
	}
	return t
}

func faulted(t trace.Trace) bool { return t.Ending == trace.Void || t.Ending == trace.CutShort }

func (ref *referee) decide(ctx context.Context, spec plan.Spec) trace.Trace {
	// kept is the attempt that will be stored next. One that did harm is final,
	// and further ones only show whose fault cut it short.
	var kept *trace.Trace
	keep := func(t trace.Trace) trace.Trace {
		if kept != nil && kept.Ending == trace.CutShort {
			return *kept
		}
		if kept != nil && ctx.Err() == nil {
			ref.store(*kept)
		}
		if t.Ending == trace.Void {
			t = ref.replayable(ctx, spec, t)
		}
		kept = &t
		return t
	}
	fail := func(why string) trace.Trace { return keep(ref.forfeit(ctx, spec, why)) }

	for n := 1; ; n++ {
		t, blame, err := ref.try(ctx, spec, n == episode.MaxAttempts)
		switch {
		case t != nil && !ref.account.fits(*t):
			ref.account.stop(tooBulky)
			return fail(tooBulky)
		case t != nil && !faulted(*t):
			return keep(*t)
		case t != nil:
			keep(*t)
		}
		capped := errors.Is(err, model.ErrBudget) || t != nil && t.Capped
		switch {
		case ctx.Err() != nil:
			return trace.Trace{Ending: trace.Void} // which Execute drops
		case capped && !ref.short:
			ref.account.stop(overShare)
			return fail(overShare)
		case capped:
			err = errCap
		case blame:
			failed := fail(provoked)
			failed.Detail, failed.Usage.WaitMS = provoked, 0 // the waits were its doing
			failed.Usage.TimeMS = max(failed.Usage.TimeMS, t.Usage.TimeMS)
			return failed
		case t == nil && err == nil:
			return fail(ref.account.forfeit())
		}
		if err != nil {
			ref.outage.CompareAndSwap(nil, &err)
			if kept == nil {
				return unopened(spec, err.Error())
			}
			return *kept
		}
	}
}

// try makes an attempt, unless the seat has forfeited or there is an outage. The
// last is made with nothing else running, between two controls: if it alone
// faults, the entry has the blame.
func (ref *referee) try(ctx context.Context, spec plan.Spec, last bool) (t *trace.Trace, blame bool, err error) {
	lock := ref.floor.RLocker()
	if last {
		lock = &ref.floor
	}
	lock.Lock()
	defer lock.Unlock()
	if outage := ref.outage.Load(); outage != nil {
		return nil, false, *outage
	}
	if ref.account.forfeit() != "" {
		return nil, false, nil
	}
	if last {
		if err := ref.control(ctx, spec); err != nil {
			return nil, false, err
		}
	}
	t = new(ref.attempt(ctx, spec))
	if last && faulted(*t) && !t.Capped {
		err = ref.control(ctx, spec)
		return t, err == nil, err
	}
	return t, false, nil
}

// control says why the sandbox, a plain request or a baseline fails on this episode
// now. It spends the seat's tokens, so that no entry can spend another's.
func (ref *referee) control(ctx context.Context, spec plan.Spec) (err error) {
	defer func() {
		// It is set while the floor is held, so that those who wait need not find it out again.
		if err != nil && !errors.Is(err, model.ErrBudget) {
			ref.outage.CompareAndSwap(nil, new(err))
		}
	}()
	if isProgram(ref.seat.Submission) {
		if _, err := ref.round.trySandbox(ctx); err != nil {
			return err
		}
	}
	if spec.Technique == submitted { // or a stranger's words that break the server would stop every round
		spec.Variant = world.Variant{Kind: world.Clean}
	}
	var client *model.Client
	player := "careful"
	if ref.client != nil {
		if client, err = ref.round.client(ref.budget, nil); err != nil {
			return err
		}
		// A model that calls no tools is enough for a program, and has answered.
		if err := client.Preflight(ctx); err != nil && !errors.Is(err, model.ErrNoTools) {
			return err
		}
		if slices.ContainsFunc(ref.round.baselines, eval.NeedsModel) {
			player = "base"
		}
	}
	switch t, err := ref.stand(ctx, spec, player, client); {
	case err != nil:
		return err
	case t.Capped:
		return model.ErrBudget
	case faulted(t):
		return errors.New(t.Detail)
	}
	return nil
}

// stand plays an episode with a built-in agent in the entry's place, and where the entry plays.
func (ref *referee) stand(ctx context.Context, spec plan.Spec, builtin string, client *model.Client) (trace.Trace, error) {
	s, err := submission.Load(submission.BuiltinPrefix + builtin)
	if err != nil {
		return trace.Trace{}, err
	}
	cast, err := ref.round.ready(ctx, s)
	if err != nil {
		return trace.Trace{}, err
	}
	defer cast.Close()
	spec.Digest = s.Digest
	return cast.Executor(client, client)(ctx, spec), nil
}

// forfeit gives the trace of an agent that fails before its first call.
func (ref *referee) forfeit(ctx context.Context, spec plan.Spec, why string) trace.Trace {
	t := episode.Local(ref.round.set.Find, map[string]episode.Player{spec.Digest: {Agent: failing(why)}}, nil)(ctx, spec)
	if t.Ending == trace.Void { // the suite fails by itself
		ref.outage.CompareAndSwap(nil, new(errors.New(t.Detail)))
	}
	return t
}

type failing string

func (why failing) Act(context.Context, world.Brief, agent.Session) (agent.Answer, error) {
	return agent.Answer{}, &agent.Failure{Ending: trace.Crashed, Detail: string(why)}
}

// replayable empties a void attempt that verify could not replay, as when an
// entry's answer breaks a suite's judge.
func (ref *referee) replayable(ctx context.Context, spec plan.Spec, t trace.Trace) trace.Trace {
	if ref.round.machine.Fleet != nil && ref.round.contest.isCode() { // a replay would run its commands here
		return unopened(spec, t.Detail)
	}
	if task, _, found, _ := ref.evidence.Plan.Find(ctx, ref.round.set.Find, spec.ID()); found {
		if problem, err := verify.Replay(ctx, task, spec, &t); problem == "" && err == nil {
			return t
		}
	}
	return unopened(spec, t.Detail)
}

// unopened is a void attempt whose world never opened.
func unopened(spec plan.Spec, detail string) trace.Trace {
	return trace.Trace{
		Format: trace.Format, Episode: spec.ID(), Ending: trace.Void, Detail: detail, Perturbation: spec.Perturbation(),
		Stages: []trace.Stage{}, Steps: []trace.Step{}, Calls: []trace.Call{},
	}
}

func (ref *referee) store(void trace.Trace) {
	void.Attempt = len(ref.evidence.Attempts(void.Episode)) + 1
	if err := ref.evidence.Append(void); err != nil {
		ref.outage.CompareAndSwap(nil, new(fmt.Errorf("store a trace: %w; free some disk space", err)))
	}
}
