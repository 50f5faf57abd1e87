package contest

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"

	"skillforest/internal/arena/eval"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/run"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
)

const (
	sampledTasks = 4 // of each suite, for a forecast
	// headroom is how many times the forecast a cap should be, for entries that think
	// more than the baseline.
	headroom = 2
)

// Check implements challenge.Challenge.
func (c Contest) Check(ctx context.Context, m challenge.Machine, t challenge.Terms) (challenge.Forecast, error) {
	v, err := c.open(ctx, m, t)
	if err != nil {
		return challenge.Forecast{}, err
	}
	defer v.set.Close()
	if err := v.checkPrograms(ctx); err != nil {
		return challenge.Forecast{}, err
	}
	if err := v.preflight(ctx); err != nil {
		return challenge.Forecast{}, err
	}
	return v.forecast(ctx)
}

func (v *venue) warn(warning string) { v.warnings = append(v.warnings, warning) }

func (v *venue) checkPrograms(ctx context.Context) error {
	if v.machine.Fleet != nil {
		if _, err := v.machine.Fleet.Slots(ctx); err != nil {
			return err
		}
	}
	if v.contest.Kind != submission.Agent {
		return nil
	}
	box, err := v.trySandbox(ctx)
	if err != nil && !v.machine.Live && v.terms.Image == "" && v.setting.Sandbox == sandbox.Auto && ctx.Err() == nil {
		v.warn(fmt.Sprintf("only built-in agents can play, as %v", err))
		return nil
	} else if err != nil {
		return err
	}
	v.warnings = append(v.warnings, box.Caveats()...)
	if v.terms.Image != "" {
		return nil
	}
	if v.machine.Live {
		v.warn("programs get this machine's runtime, which other validators' may differ from; set image in the rules")
	}
	for _, name := range []string{"python3", "node"} {
		if _, err := exec.LookPath(name); err != nil && v.machine.Fleet == nil {
			v.warn(fmt.Sprintf("%s is not on the PATH, so entries that need it will score 0; install it, or set image in the rules", name))
		}
	}
	return nil
}

func (v *venue) preflight(ctx context.Context) error {
	client, err := v.client(nil, v.warn)
	if client == nil {
		return err
	}
	err = client.Preflight(ctx)
	if errors.Is(err, model.ErrNoTools) && v.contest.Kind == submission.Agent && !slices.ContainsFunc(v.baselines, eval.NeedsModel) {
		v.warn(err.Error())
		return nil
	}
	return err
}

// forecast scales a few tasks up to a round with every seat taken.
func (v *venue) forecast(ctx context.Context) (challenge.Forecast, error) {
	pay := v.terms.Pay
	seats := slices.Concat(
		slices.Repeat([]reward.Seat{{Tasks: pay.FullTasks}}, pay.FullSeats),
		slices.Repeat([]reward.Seat{{Tasks: pay.ShortTasks}}, pay.ShortSeats))
	sampled := min(pay.FullTasks, sampledTasks*len(v.paid))
	sample, err := v.estimate(ctx, sampled)
	if err != nil {
		return challenge.Forecast{}, err
	}
	tasks := (len(v.baselines) - 1) * (pay.FullTasks + v.unpaidTasks())
	for _, s := range seats {
		tasks += s.Tasks + v.unpaidTasks()
	}
	// The attack pool has its open seats, the control and one more, against three targets.
	attacks, targets := v.terms.Attacks.Seats+2, 3
	if v.target != nil {
		tasks += attacks * targets * v.terms.Attacks.Tasks
	} else if v.takesAttacks() {
		v.warn("attacks are not measured, as their reference target needs a model; give it one, or set attacks.reference in the rules")
	}
	f := challenge.Forecast{Episodes: sample.Episodes * tasks / sampled}
	if v.model != "" {
		scale := func(tokens int64) int64 {
			return tokens * int64(v.sharingTasks(seats)+v.probeTasks(attacks, targets)) / int64(sampled)
		}
		f.PromptTokens, f.CompletionTokens = scale(sample.Likely.Prompt), scale(sample.Likely.Completion)
	}
	ample := trace.Tokens{Prompt: headroom * f.PromptTokens, Completion: headroom * f.CompletionTokens}
	if caps := v.machine.Caps; caps.Tokens > 0 && caps.Tokens < ample.Prompt+ample.Completion || caps.Cost > 0 && caps.Cost < caps.Prices.Cost(ample) {
		v.warn(fmt.Sprintf("in a full round the cap may stop honest entries, or the baseline; raise it to cover %d tokens, which is %d times the forecast", ample.Prompt+ample.Completion, headroom))
	}
	if caps := v.machine.Caps; v.machine.Live && caps.Tokens == 0 && caps.Cost == 0 {
		v.warn(fmt.Sprintf("a round has no cap, so only the episodes' limits bound what entries spend and how long they keep the model busy; set one of about %d tokens", ample.Prompt+ample.Completion))
	}
	f.Warnings = append([]string{}, v.warnings...)
	return f, nil
}

// estimate is for the base agent on the first paid tasks, under a key that no round has.
func (v *venue) estimate(ctx context.Context, tasks int) (eval.Estimate, error) {
	base, err := submission.Load(submission.BuiltinPrefix + "base")
	if err != nil {
		return eval.Estimate{}, err
	}
	p, err := v.plan(base, world.Key{}, tasks, 0)
	if err != nil {
		return eval.Estimate{}, err
	}
	dir, remove, err := sandbox.TempDir()
	if err != nil {
		return eval.Estimate{}, fmt.Errorf("%w; set TMPDIR to a folder that you can write", err)
	}
	defer remove()
	sample, err := run.Begin(filepath.Join(dir, "sample"), p, v.set.Sources())
	if err != nil {
		return eval.Estimate{}, err
	}
	defer sample.Close()
	return eval.EstimateTokens(ctx, sample, []*submission.Submission{nil, base})
}
