package contest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"skillforest/internal/arena/eval"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite"
	"skillforest/internal/arena/world"
	"skillforest/internal/digests"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/rules"
)

// A venue is a machine that is set up for some terms.
type venue struct {
	contest Contest
	machine challenge.Machine
	terms   challenge.Terms

	// model is what the server calls it, and is empty if there is none.
	model     string
	baselines []*submission.Submission
	// target is the attack pool's reference, if there is one that can play.
	target *submission.Submission
	// pool holds the live attacks, once a round has read them.
	pool *plan.Pool
	set  *suite.Set
	// There are unpaid suites only beside private ones.
	paid, unpaid []world.Suite
	setting      eval.Setting
	warnings     []string
}

// open refuses terms that the machine cannot or must not measure under. It starts
// no sandbox and contacts nobody. The caller closes the set.
func (c Contest) open(ctx context.Context, m challenge.Machine, t challenge.Terms) (v *venue, err error) {
	m.Log = cmp.Or(m.Log, slog.New(slog.DiscardHandler))
	v = &venue{contest: c, machine: m, terms: t, set: suite.NewSet(nil)}
	if m.Model.URL != "" && (t.Model != "" || !m.Live) {
		v.model = cmp.Or(m.Model.Name, t.Model)
	}
	if v.baselines, err = c.baselines(t); err != nil {
		return nil, err
	}
	if err := v.checkStakes(); err != nil {
		return nil, err
	}
	if err := v.checkModel(); err != nil {
		return nil, err
	}
	if err := v.openTarget(); err != nil {
		return nil, err
	}
	if err := v.openSuites(ctx); err != nil {
		v.set.Close()
		return nil, err
	}
	return v, nil
}

func (c Contest) baselines(t challenge.Terms) (loaded []*submission.Submission, err error) {
	names := t.Baselines
	if len(names) == 0 {
		names = c.Baselines
	}
	for i, name := range names {
		if !strings.HasPrefix(name, submission.BuiltinPrefix) { // a path would be the validator's own
			return nil, fmt.Errorf("the rules' baseline %.60q is not built in; name one such as %s", name, c.Baselines[0])
		}
		s, err := submission.Load(name)
		if err != nil {
			return nil, fmt.Errorf("the rules' baseline: %w", err)
		}
		if slices.Index(names, name) == i {
			loaded = append(loaded, s)
		}
	}
	return loaded, nil
}

// Refuse implements challenge.Refuser.
func (c Contest) Refuse(m challenge.Machine, t challenge.Terms) error {
	return (&venue{contest: c, machine: m, terms: t}).checkStakes()
}

// checkStakes keeps real money from a program that has hard-coded the public
// suites, or that helps itself to the validator's files.
func (v *venue) checkStakes() error {
	if !v.machine.Live || v.contest.Kind != submission.Agent {
		return nil
	}
	for _, name := range v.contest.Baselines {
		if len(v.terms.Baselines) > 0 && !slices.Contains(v.terms.Baselines, name) {
			return fmt.Errorf("the rules' baselines lack %s, so a copy of it would be paid; add it, or remove baselines from the rules", name)
		}
	}
	switch {
	case len(privateSuites(v.terms)) == 0 && !v.contest.isCode():
		return fmt.Errorf("no private suite is in use at block %d, and a program can hard-code the public ones; write one with `skillforest new suite DIR --private`, and add it to the rules", v.terms.Block)
	case v.machine.Sandbox == sandbox.None:
		return errors.New("with the sandbox none, miners' programs could read the validator's keys and private suites; set the sandbox to auto")
	}
	return nil
}

// checkModel lets a trial of agents do without the baselines that need a model.
func (v *venue) checkModel() error {
	if v.model != "" {
		return nil
	}
	cure := v.machine.WhyNoModel(v.terms)
	rest := slices.DeleteFunc(slices.Clone(v.baselines), eval.NeedsModel)
	switch {
	case v.contest.Kind == submission.Skill:
		return errors.New("skills need a model, and " + cure)
	case len(rest) == 0 && !v.machine.Live && v.contest.isCode(): // no other built-in agent can write code
		idle, err := submission.Load(submission.BuiltinPrefix + "idle")
		v.baselines, v.warnings = []*submission.Submission{idle}, append(v.warnings, "builtin:idle stands in for builtin:base, as "+cure)
		return err
	case len(rest) == 0 || v.machine.Live:
		return errors.New("the baseline builtin:base needs a model, and " + cure)
	case len(rest) < len(v.baselines):
		v.warnings = append(v.warnings, "builtin:base is left out of the baselines, as "+cure)
	case v.terms.Model != "":
		v.warnings = append(v.warnings, "entries get no model, as "+cure)
	}
	v.baselines = rest
	return nil
}

// client has a pace of its own, so that no seat inherits another's rate limit.
func (v *venue) client(budget *model.Budget, warn func(string)) (*model.Client, error) {
	if v.model == "" {
		return nil, nil
	}
	config := v.machine.Model
	config.Name, config.Budget, config.Warn = v.model, budget, warn
	return model.New(config)
}

func privateSuites(t challenge.Terms) []rules.Suite {
	return slices.DeleteFunc(t.SuitesAt(t.Block), func(s rules.Suite) bool { return !s.Private() })
}

// publicSuites gives the built-in suites that are in use, or else all of them.
func publicSuites(t challenge.Terms) ([]world.Suite, error) {
	named := slices.DeleteFunc(t.SuitesAt(t.Block), rules.Suite.Private)
	if len(named) == 0 {
		for _, name := range suite.Names() {
			named = append(named, rules.Suite{Name: name})
		}
	}
	suites := make([]world.Suite, len(named))
	for i, s := range named {
		var err error
		if suites[i], err = suite.Builtin(s.Name, s.Version); err != nil {
			return nil, fmt.Errorf("the rules' suites: %w", err)
		}
	}
	return suites, nil
}

func (v *venue) openSuites(ctx context.Context) error {
	v.setting = eval.Setting{Sandbox: cmp.Or(v.machine.Sandbox, sandbox.Auto), Limits: v.terms.Limits, Model: v.model}
	if v.contest.isCode() {
		return v.openTasks(ctx)
	}
	public, err := publicSuites(v.terms)
	if err != nil {
		return err
	}
	private := privateSuites(v.terms)
	for i, named := range private {
		s, err := v.openPrivate(ctx, named)
		if err != nil {
			return fmt.Errorf("private suite %s: %w", named.Name, err)
		}
		if size, need := s.Info().Size, dealt(v.terms.Pay.FullTasks, i, len(private)); size > 0 && size < need {
			return fmt.Errorf("private suite %s has %d tasks, and a full seat needs %d of it; add tasks, or lower full_tasks in the rules", named.Name, size, need)
		}
		v.paid, v.unpaid = append(v.paid, s), public
	}
	if v.paid == nil {
		v.paid = public
	}
	v.setting.Sample, err = eval.Sample(ctx, public[0])
	return err
}

func (v *venue) openTasks(ctx context.Context) error {
	shop := v.set.Workshop()
	shop.Sandbox, shop.Workspaces, shop.Unasked = v.setting.Sandbox, v.machine.Jobs, true
	drawn, err := v.set.Code("drawn", v.contest.Tasks)
	if err != nil {
		return err
	}
	v.paid = []world.Suite{drawn}
	v.setting.Sample, err = eval.Sample(ctx, drawn)
	return err
}

func (v *venue) openPrivate(ctx context.Context, named rules.Suite) (world.Suite, error) {
	const cure = "ask the subnet's owner to send it to this validator"
	if v.machine.Suite == nil {
		return nil, errors.New("it is not at hand; " + cure)
	}
	source, err := v.machine.Suite(named.Digest)
	if err != nil {
		return nil, fmt.Errorf("it is not at hand (%w); %s", err, cure)
	}
	if got := digests.Of(source); got != named.Digest {
		return nil, fmt.Errorf("its digest is %s, and the rules say %s; %s", got, named.Digest, cure)
	}
	s, err := v.set.Script(ctx, named.Name, source)
	if err != nil {
		// The cause may quote the source, and this error may be served.
		v.machine.Log.Error("a private suite does not load", "suite", named.Name, "error", err)
		return nil, cmp.Or(context.Cause(ctx), errors.New("it does not load as a script, and no other kind is paid; run `skillforest check` on it"))
	}
	if name := s.Info().Name; name != named.Name {
		return nil, fmt.Errorf("it calls itself %s; give it that name in the rules", name)
	}
	return s, nil
}

// ready prepares a submission in the rules' runtime, and starts a program once.
func (v *venue) ready(ctx context.Context, s *submission.Submission) (eval.Cast, error) {
	if isProgram(s) {
		if err := challenge.Startable(s, v.terms.Image); err != nil {
			return nil, err
		}
		s = new(*s)
		s.Image = v.terms.Image
	}
	return eval.Ready(ctx, v.machine.Fleet, []*submission.Submission{s}, v.setting, v.set)
}

// trySandbox does all that the machine, or a worker, must do to start a program.
// The cast is closed, and only describes the sandbox.
func (v *venue) trySandbox(ctx context.Context) (eval.Cast, error) {
	cast, err := v.ready(ctx, eval.TrialProgram())
	switch {
	case err == nil:
		cast.Close()
		return cast, nil
	case v.machine.Fleet != nil:
		return nil, fmt.Errorf("the fleet cannot run programs: %w", err)
	}
	return nil, fmt.Errorf("this machine cannot run programs: %w", err)
}

// jobs is how many episodes to run at once: as many as a fleet has room for, and no
// more, as one that is queued is past the referee.
func (v *venue) jobs(ctx context.Context, here int) (int, error) {
	if v.machine.Fleet == nil || v.machine.Jobs > 0 {
		return cmp.Or(v.machine.Jobs, here), nil
	}
	return v.machine.Fleet.Slots(ctx)
}
