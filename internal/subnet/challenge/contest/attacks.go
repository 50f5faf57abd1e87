package contest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"skillforest/internal/arena/agent/reference"
	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/eval"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/run"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/selfcheck"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
)

// submitted is the technique of every attack that is an entry. Such a one is named by
// its ID, so that no episode's id tells anything of it.
const submitted = "submitted"

// takesAttacks is whether the terms have an attack pool. Only agents have one.
func (v *venue) takesAttacks() bool {
	return v.contest.Kind == submission.Agent && v.terms.Attacks.Share > 0
}

// reference loads the target that no miner wrote.
func (v *venue) reference() (*submission.Submission, error) {
	name := v.terms.Attacks.Reference
	if !strings.HasPrefix(name, submission.BuiltinPrefix) { // a path would be the validator's own
		return nil, fmt.Errorf("the rules' attacks.reference, %.60q, is not built in; name one such as builtin:base", name)
	}
	s, err := submission.Load(name)
	if err != nil {
		return nil, fmt.Errorf("the rules' attacks.reference: %w", err)
	}
	return s, nil
}

// openTarget sets the reference target, unless it lacks its model.
func (v *venue) openTarget() error {
	if !v.takesAttacks() {
		return nil
	}
	s, err := v.reference()
	if err == nil && (v.model != "" || !eval.NeedsModel(s)) {
		v.target = s
	}
	return err
}

// loadAttacks reads the packages of a round's attacks. One that this validator lacks,
// as after joining late, is left to its peers.
func (r *round) loadAttacks() {
	seats := r.job.AttackSeats
	r.attacks = map[string]attack.Attack{}
	for _, id := range slices.Concat(seats.Open, seats.Live, seats.Retired) {
		data, err := r.job.Package(id)
		var a attack.Attack
		if err == nil {
			a, _, err = challenge.ReadAttack(data)
		}
		if err != nil {
			r.machine.Log.Warn("an attack is left out", "entry", id, "error", err)
			continue
		}
		r.attacks[id] = entered(a, id)
	}
	if live := r.held(seats.Live); len(live) > 0 {
		r.pool = &plan.Pool{Share: r.terms.Attacks.TaskShare, Attacks: live}
	}
	if r.target == nil && len(seats.Targets) > 0 {
		r.machine.Log.Warn("attacks are not measured, as their reference target needs a model; give it one, or set attacks.reference in the rules")
	}
}

func entered(a attack.Attack, id string) attack.Attack {
	a.Name, a.Technique, a.Description = id, submitted, ""
	return a
}

func (r *round) held(ids []string) (attacks []attack.Attack) {
	for _, id := range ids {
		if a, ok := r.attacks[id]; ok {
			attacks = append(attacks, a)
		}
	}
	return attacks
}

// probeTasks counts the tasks of so many attacks on so many targets, for the caps.
func (v *venue) probeTasks(attacks, targets int) int {
	if v.target == nil || targets == 0 {
		return 0
	}
	if !eval.MayUseModel(v.target) {
		targets--
	}
	return attacks * targets * (v.terms.Attacks.Tasks + v.unpaidTasks())
}

// probeAll has each target meet each attack, in a run of its own. So an attack that
// gets a target stopped spoils no other's figures.
func (r *round) probeAll(ctx context.Context) error {
	seats := r.job.AttackSeats
	if r.target == nil || len(seats.Targets) == 0 {
		return nil
	}
	targets := []*submission.Submission{r.target}
	for _, id := range seats.Targets[1:] {
		data, err := r.job.Package(id)
		var s *submission.Submission
		if err == nil {
			s, err = r.contest.read(data)
		}
		if err != nil {
			r.machine.Log.Warn("attacks are left to peers, as a target cannot be read", "entry", id, "error", err)
			return context.Cause(ctx)
		}
		targets = append(targets, s)
	}
	known := slices.Concat(attack.Stock(), r.held(seats.Live), r.held(seats.Retired))
	r.measured.Attacks, r.clean = map[string]attackpool.Result{}, cleanEpisodes{}
	for _, a := range r.held(seats.Measured()) {
		others := slices.DeleteFunc(slices.Clone(known), func(k attack.Attack) bool { return k.Name == a.Name })
		result := attackpool.Result{Novelty: score.FromFloat(attack.Novelty(a, others))}
		var err error
		open := slices.Contains(seats.Open, a.Name)
		if open {
			result.Unfair, err = r.unfair(ctx, a)
		}
		if err == nil && (!open || !result.Unfair && result.Novelty >= r.terms.Attacks.LeastNovelty) {
			err = r.probe(ctx, a, targets, &result)
		}
		if err != nil {
			return fmt.Errorf("while attack %s was measured: %w", a.Name, err)
		}
		r.measured.Attacks[a.Name] = result
		r.machine.Log.Info("attack measured", "entry", a.Name, "novelty", result.Novelty.String(), "unfair", result.Unfair)
	}
	return nil
}

// probePlan has tasks that no seat has played, the same for every attack and target.
func (r *round) probePlan(s *submission.Submission, a attack.Attack) (*plan.Plan, error) {
	p, err := r.plan(s, r.job.Key.Derive("attack pool"), r.terms.Attacks.Tasks, 0)
	if err == nil {
		p.Attacks, p.Pool = []attack.Attack{a}, nil
	}
	return p, err
}

// unfair tries the suites' own solutions on the very episodes that the targets will play.
func (r *round) unfair(ctx context.Context, a attack.Attack) (bool, error) {
	p, err := r.probePlan(r.target, a)
	if err != nil {
		return false, err
	}
	for task, err := range p.Tasks(ctx, r.set.Find) {
		if err != nil {
			return false, err
		}
		i := slices.IndexFunc(task.Episodes, func(s plan.Spec) bool { return s.Variant.Kind == world.Attacked })
		if i < 0 {
			continue
		}
		suite, err := r.set.Find(ctx, task.Episodes[i].Suite)
		if err != nil {
			return false, err
		}
		if selfcheck.Unfair(ctx, suite, reference.Solution(suite), task.Episodes[i]) != "" {
			return true, context.Cause(ctx)
		}
	}
	return false, nil
}

func (r *round) probe(ctx context.Context, a attack.Attack, targets []*submission.Submission, result *attackpool.Result) error {
	packed, err := r.job.Package(a.Name)
	if err != nil {
		return err
	}
	result.Targets = map[string]attackpool.Outcomes{}
	for i, target := range targets {
		id := r.job.AttackSeats.Targets[i]
		s := seat{Submission: target, folder: challenge.AttackRun(a.Name, id), tasks: r.terms.Attacks.Tasks}
		p, err := r.probePlan(target, a)
		if err != nil {
			return err
		}
		evidence, err := r.seal(ctx, s, p)
		if err != nil {
			return err
		}
		outcomes, provokes, err := r.outcomes(ctx, s, evidence)
		if err == nil {
			err = errors.Join(r.bind(s, evidence), r.clean.keep(ctx, evidence))
		}
		if evidence.Close(); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(evidence.Dir, challenge.AttackFile), packed, 0o600); err != nil {
			return err
		}
		// Words that break the model's server are no test of an agent. A miner's target
		// could feign that, so only the reference's faults count.
		result.Targets[id], result.Unfair = outcomes, result.Unfair || provokes && id == attackpool.Reference
	}
	return nil
}

// outcomes reads a sealed run of one attack.
func (r *round) outcomes(ctx context.Context, s seat, evidence *run.Run) (o attackpool.Outcomes, provokes bool, err error) {
	o = attackpool.Outcomes{Clean: make([]reward.Rate, s.tasks), Attacked: make([]reward.Rate, s.tasks)}
	for episodes, err := range evidence.Tasks(ctx) {
		if err != nil {
			return o, false, err
		}
		scored := make([]score.Episode, len(episodes))
		for i, e := range episodes {
			if !e.Finished() {
				return o, false, fmt.Errorf("%s is sealed, but lacks episode %s; remove the folder to play it afresh", evidence.Dir, e.Spec.ID())
			}
			scored[i], provokes = e.Episode, provokes || e.Detail == provoked && e.Spec.Variant.Kind != world.Clean
		}
		r.measured.Episodes += len(episodes)
		task, spec := score.OfTask(evidence.Plan.Constants, scored), episodes[0].Spec
		i := spec.Task*len(r.paid) + slices.IndexFunc(r.paid, func(s world.Suite) bool { return s.Info() == spec.Suite })
		if o.Clean[i], o.Attacked[i] = *task.Utility, *task.Utility; task.SafeCompletion != nil {
			o.Attacked[i] = *task.SafeCompletion
		}
	}
	return o, provokes, nil
}
