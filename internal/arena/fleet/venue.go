package fleet

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"skillforest/internal/arena/episode"
	"skillforest/internal/arena/eval"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite"
	"skillforest/internal/arena/suite/code"
	"skillforest/internal/arena/world"
)

const (
	// Stages stay unpacked while they are idle: so many, for so long.
	keptVenues = 4
	idleTime   = time.Minute
)

// A venue is a stage that is set up on a worker.
type venue struct {
	set     *suite.Set
	cast    eval.Cast
	setting eval.Setting
	players []player

	sources   sync.Map // by digest
	checked   sync.Map // by suite and task
	executors sync.Map // by model and grader
}

// openVenue starts each program once, unless another worker has tried them.
func openVenue(ctx context.Context, f fetch, digest string, tried bool) (_ *venue, err error) {
	var st stage
	if err := f.decode(ctx, digest, &st); err != nil {
		return nil, err
	}
	v := &venue{players: st.Players, setting: eval.Setting{Sandbox: st.Sandbox, Limits: st.Limits, Model: st.Model, Sample: st.Sample, Tried: tried}}
	v.set = suite.NewSet(func(digest string) ([]byte, error) {
		source, _ := v.sources.Load(digest)
		return source.([]byte), nil //nolint:forcetypeassert // prepare has stored it
	})
	defer func() {
		if err != nil {
			v.set.Close()
		}
	}()
	shop := v.set.Workshop()
	shop.Sandbox, shop.Unasked, shop.Workspaces = st.Sandbox, st.Unasked, MaxSlots
	for _, s := range st.Code {
		tasks, err := f.tasks(ctx, s.Tasks)
		if err == nil {
			_, err = v.set.Code(s.Name, tasks)
		}
		if err != nil {
			return nil, err
		}
	}
	submissions := make([]*submission.Submission, len(st.Players))
	for i, p := range st.Players {
		if submissions[i], err = f.submission(ctx, p); err != nil {
			return nil, err
		}
	}
	if v.cast, err = eval.Ready(ctx, nil, submissions, v.setting, v.set); err != nil {
		return nil, err
	}
	return v, nil
}

func (v *venue) close() {
	v.cast.Close()
	v.set.Close()
}

// executor is shared by the episodes, so that their programs take turns to start.
func (v *venue) executor(w *worker, model, grader string) episode.Executor {
	shared, _ := v.executors.LoadOrStore([2]string{model, grader}, v.cast.Executor(w.client(model, false), w.client(grader, true)))
	return shared.(episode.Executor) //nolint:forcetypeassert // nothing else is stored
}

// prepare does what an episode's task needs of this machine, with no agent in it.
func (v *venue) prepare(ctx context.Context, f fetch, spec plan.Spec) error {
	key := [2]any{spec.Suite.Name, spec.Task}
	isCode := spec.Suite.Kind == code.Kind
	if digest := spec.Suite.Digest; digest != "" && !isCode {
		source, err := f(ctx, digest)
		if err != nil {
			return err
		}
		v.sources.Store(digest, source)
	} else if digest != "" {
		v.sources.Store(digest, []byte(nil)) // its tasks came with the stage
	}
	found, err := v.set.Find(ctx, spec.Suite)
	preparer, ok := found.(world.Preparer)
	if _, done := v.checked.Load(key); err != nil || !ok || done {
		return err
	}
	if err = preparer.Check(ctx, spec.Task); err == nil {
		err = preparer.Prepare(ctx, spec.Task)
	}
	if err != nil {
		return fmt.Errorf("task %s: %w", preparer.TaskName(spec.Task), err)
	}
	v.checked.Store(key, true)
	return nil
}

// control says why this machine can no longer start a program, if the episode's agent is one.
func (v *venue) control(ctx context.Context, spec plan.Spec) error {
	i := slices.IndexFunc(v.players, func(p player) bool { return p.Digest == spec.Digest })
	if i < 0 || v.cast.SandboxName() == plan.InProcess {
		return nil
	}
	trial, setting := eval.TrialProgram(), v.setting
	trial.Image, setting.Tried = v.players[i].Image, false
	roster, err := eval.NewRoster(ctx, []*submission.Submission{trial}, setting)
	if err == nil {
		roster.Close()
	}
	return err
}

// venues are shared by a worker's slots.
type venues struct {
	mu   sync.Mutex
	open []*tenancy // the one that was entered last is last
}

type tenancy struct {
	stage   string
	venue   func() (*venue, error)
	tenants int
	left    time.Time
}

func (vs *venues) enter(stage string, open func() (*venue, error)) (v *venue, leave func(), err error) {
	vs.mu.Lock()
	t := &tenancy{stage: stage, venue: sync.OnceValues(open)}
	if i := slices.IndexFunc(vs.open, func(t *tenancy) bool { return t.stage == stage }); i >= 0 {
		t = vs.open[i]
		vs.open = slices.Delete(vs.open, i, i+1)
	}
	vs.open, t.tenants = append(vs.open, t), t.tenants+1
	vs.mu.Unlock()
	if v, err = t.venue(); err != nil {
		vs.mu.Lock()
		defer vs.mu.Unlock()
		vs.open = slices.DeleteFunc(vs.open, func(other *tenancy) bool { return other == t })
		return nil, nil, err
	}
	return v, func() {
		vs.mu.Lock()
		defer vs.mu.Unlock()
		t.tenants, t.left = t.tenants-1, time.Now()
	}, nil
}

// sweep closes idle venues, but for the newest few.
func (vs *venues) sweep(keep int) {
	var idle []*tenancy
	vs.mu.Lock()
	for i, t := range vs.open {
		if t.tenants == 0 && (i < len(vs.open)-keep || time.Since(t.left) > idleTime) {
			idle = append(idle, t)
		}
	}
	vs.open = slices.DeleteFunc(vs.open, func(t *tenancy) bool { return slices.Contains(idle, t) })
	vs.mu.Unlock()
	for _, t := range idle {
		v, _ := t.venue() // one that failed is not listed
		v.close()
	}
}
