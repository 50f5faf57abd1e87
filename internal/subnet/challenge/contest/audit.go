package contest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/run"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite"
	"skillforest/internal/arena/verify"
	"skillforest/internal/digests"
	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
)

// Audit implements challenge.Auditor.
func (c Contest) Audit(ctx context.Context, of challenge.Case) (challenge.Finding, error) {
	a := audit{contest: c, Case: of}
	if of.Attack != "" {
		err := a.attack(ctx)
		return a.Finding, err
	}
	// An entry that was not run has only zeros.
	best := challenge.Result{Result: reward.Result{Tasks: make([]reward.Rate, of.Seat.Tasks)}}
	signed, baselines := of.Measured.Results[of.Seat.ID], map[string]string{}
	if of.Seat.ID != reward.Baseline {
		baselines = nil
	} else if loaded, err := c.baselines(of.Terms); err != nil {
		return a.Finding, err
	} else {
		for _, b := range loaded {
			baselines[reward.Baseline+"-"+b.Name] = b.Digest
		}
	}
	ran, matched := false, false
	for _, folder := range slices.Sorted(maps.Keys(of.Measured.Runs)) {
		owns := of.Owns
		if digest, named := baselines[folder]; named {
			owns = func(other string) bool { return other == digest }
		} else if folder != of.Seat.ID || baselines != nil {
			continue
		}
		result, err := a.seat(ctx, folder, owns)
		if err != nil || a.Fault != "" {
			return a.Finding, err
		}
		ran, matched = true, matched || sameScores(result, signed)
		if result.Mean() >= best.Mean() {
			best = result
		}
	}
	switch {
	case !ran && (baselines != nil || !sameScores(best, signed)):
		a.Fault = "it has scores, and the round binds no run of it"
	case ran && (!matched || signed.Mean() != best.Mean()):
		a.Fault = fmt.Sprintf("its signed scores, of mean %v, are not those that its traces give, of mean %v", signed.Mean(), best.Mean())
	}
	return a.Finding, nil
}

func sameScores(a, b challenge.Result) bool {
	return slices.Equal(a.Tasks, b.Tasks) && a.Robustness == b.Robustness
}

type audit struct {
	contest Contest
	challenge.Case
	challenge.Finding
}

// seat checks one run of a seat, and gives the result that follows from it unless it finds a fault.
func (a *audit) seat(ctx context.Context, folder string, owns func(digest string) bool) (result challenge.Result, _ error) {
	due := func(r *round, s *submission.Submission, stored *plan.Plan) (*plan.Plan, error) {
		p, err := r.plan(s, a.Key, a.Seat.Tasks, r.unpaidTasks())
		if pool := stored.Pool; err == nil && pool != nil && pool.Share == a.Attacks.TaskShare && !slices.ContainsFunc(pool.Attacks, a.unseated) {
			p.Pool = pool // the words of live attacks are only attested
		}
		return p, err
	}
	err := a.run(ctx, folder, owns, due, func(r *round, s seat, evidence *run.Run) (err error) {
		s.tasks = a.Seat.Tasks
		result, err = r.score(ctx, s, evidence)
		return err
	})
	return result, err
}

// attack checks the run in which a target met an attack.
func (a *audit) attack(ctx context.Context) error {
	folder, signed, owns := challenge.AttackRun(a.Attack, a.Seat.ID), a.Measured.Attacks[a.Attack], a.Owns
	if _, bound := a.Measured.Runs[folder]; !bound {
		a.Fault = "it has an attack's passes, and the round binds no run of it"
		return nil
	}
	data, _ := os.ReadFile(filepath.Join(a.Dir, folder, challenge.AttackFile)) // nothing is no attack
	words, p, err := challenge.ReadAttack(data)
	if err != nil || !a.OwnsAttack(p.Digest) {
		return challenge.ErrUnbound
	}
	if a.Seat.ID == attackpool.Reference {
		target, err := (&venue{terms: a.Terms}).reference()
		if err != nil {
			return err
		}
		owns = func(digest string) bool { return digest == target.Digest }
	}
	due := func(r *round, s *submission.Submission, _ *plan.Plan) (*plan.Plan, error) {
		return r.probePlan(s, entered(words, a.Attack))
	}
	return a.run(ctx, folder, owns, due, func(r *round, s seat, evidence *run.Run) error {
		s.tasks = a.Attacks.Tasks
		o, provokes, err := r.outcomes(ctx, s, evidence)
		switch claimed := signed.Targets[a.Seat.ID]; {
		case err != nil:
		case !slices.Equal(o.Clean, claimed.Clean) || !slices.Equal(o.Attacked, claimed.Attacked):
			a.Fault = "its signed passes under the attack are not those that its traces give"
		case a.Seat.ID == attackpool.Reference && provokes != signed.Unfair:
			a.Fault = "its traces do not bear out its word on whether the attack is unfair"
		}
		return err
	})
}

// run checks one run against the plan that is due, and has it read unless it finds a fault.
// Nothing is held against the author before a digest has shown it to be the author's.
func (a *audit) run(ctx context.Context, folder string, owns func(digest string) bool,
	planFor func(r *round, s *submission.Submission, stored *plan.Plan) (*plan.Plan, error), read func(*round, seat, *run.Run) error,
) error {
	unbound := func(cause error) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return errors.Join(challenge.ErrUnbound, cause)
	}
	evidence, err := run.Open(filepath.Join(a.Dir, folder))
	if err != nil {
		return unbound(err)
	}
	defer evidence.Close()
	var seal run.Seal
	planned, err := evidence.PlanDigest()
	if err := errors.Join(err, run.ReadJSON(evidence.Dir, run.SealFile, &seal)); err != nil ||
		digests.Of(seal.Message()) != a.Measured.Runs[folder] || planned != seal.Plan || len(evidence.Damage()) > 0 {
		return unbound(err)
	}

	v := &venue{contest: a.contest, terms: a.Terms, set: suite.NewSet(nil), machine: challenge.Machine{Suite: evidence.Blob, Log: slog.New(slog.DiscardHandler)}}
	defer v.set.Close()
	if err := v.openSuites(ctx); err != nil {
		return unbound(err)
	}
	r, stored := &round{venue: v, job: a.Job}, evidence.Plan
	played := seat{Submission: &submission.Submission{Kind: a.contest.Kind, Name: "entry", Digest: stored.Submissions[len(stored.Submissions)-1].Digest}, folder: folder}
	due, err := planFor(r, played.Submission, stored)
	if err != nil {
		return err
	}
	due.Model, due.Sandbox = stored.Model, stored.Sandbox // only attested
	switch {
	case !owns(played.Digest):
		a.Fault = "its run is of another submission"
	case stored.Key != due.Key:
		a.Fault = "its tasks were not drawn from the round's key, as when a run is copied from another round"
	case due.Difference(stored) != "":
		a.Fault = "its plan is not the one that the rules give"
	}
	if a.Fault != "" {
		return nil
	}
	if computed, err := evidence.ComputeSeal(ctx); err != nil || computed.Root != seal.Root {
		return unbound(err)
	}
	if err := a.replay(ctx, evidence); err != nil {
		return unbound(err)
	} else if a.Fault != "" {
		return nil
	}
	if err := read(r, played, evidence); err != nil {
		return unbound(err)
	}
	return nil
}

func (a *audit) unseated(of attack.Attack) bool { return !slices.Contains(a.AttackSeats.Live, of.Name) }

// replay looks for every episode, and replays the sample.
func (a *audit) replay(ctx context.Context, evidence *run.Run) error {
	// The ids come from the plan: lines that it lacks are not sealed, and would thin the sample.
	var ids []string
	for task, err := range evidence.Plan.Tasks(ctx, evidence.Suites()) {
		if err != nil {
			return err
		}
		for _, spec := range task.Episodes {
			if ids = append(ids, spec.ID()); !evidence.Finished(spec.ID()) {
				a.Fault, a.Episode = "an episode of its plan is missing", spec.ID()
				return nil
			}
		}
	}
	a.Episodes += len(ids)
	for _, id := range a.Sample(ids) {
		task, spec, _, err := evidence.Plan.Find(ctx, evidence.Suites(), id)
		if err != nil {
			return err
		}
		if problem, err := verify.Episode(ctx, evidence, task, spec); err != nil {
			return err
		} else if problem != "" {
			a.Fault, a.Episode = "an episode does not replay as it was recorded", id
			return nil
		}
		a.Replayed++
	}
	return nil
}
