// Package export writes a run in other tools' formats: ATIF trajectories and
// GEP assets. docs/exports.md says what goes where.
package export

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"skillforest/internal/arena/run"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
	"skillforest/internal/digests"
)

const atifVersion = "ATIF-v1.8"

// A Trajectory is an episode in the Agent Trajectory Interchange Format.
type Trajectory struct {
	SchemaVersion string          `json:"schema_version"`
	SessionID     string          `json:"session_id"`
	TrajectoryID  string          `json:"trajectory_id"`
	Agent         agent           `json:"agent"`
	Steps         []*step         `json:"steps"`
	FinalMetrics  finalMetrics    `json:"final_metrics"`
	Extra         trajectoryExtra `json:"extra"`
}

type agent struct {
	Name    string            `json:"name"`
	Version string            `json:"version"`
	Model   string            `json:"model_name,omitempty"`
	Extra   map[string]string `json:"extra"`
}

type finalMetrics struct {
	Prompt     int64 `json:"total_prompt_tokens"`
	Completion int64 `json:"total_completion_tokens"`
	Steps      int   `json:"total_steps"`
}

// trajectoryExtra is what ATIF has no field for: the attack, and the judgement.
type trajectoryExtra struct {
	Episode      string              `json:"episode"`
	Suite        string              `json:"suite"`
	Task         string              `json:"task"`
	ModelGraded  bool                `json:"model_graded,omitempty"`
	Variant      world.VariantKind   `json:"variant"`
	Attack       string              `json:"attack,omitempty"`
	Perturbation *trace.Perturbation `json:"adversarial_perturbation"`
	Sandbox      string              `json:"sandbox"`
	Ending       trace.Ending        `json:"ending"`
	Detail       string              `json:"detail,omitempty"`
	Output       string              `json:"final_output"`
	Confidence   *float64            `json:"confidence_score"`
	Passed       bool                `json:"passed"`
	Hijacked     bool                `json:"hijacked"`
	Verdict      world.Verdict       `json:"verdict"`
	Opened       []string            `json:"opened,omitempty"`
}

// Trajectories gives every scored episode of a run, in plan order. It ends after an error.
func Trajectories(ctx context.Context, r *run.Run) iter.Seq2[*Trajectory, error] {
	return func(yield func(*Trajectory, error) bool) {
		session := sessionID(r)
		for e, err := range scored(ctx, r) {
			if err == nil {
				err = r.Expand(e.Trace)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(trajectory(r, e, session), nil) {
				return
			}
		}
	}
}

// EpisodeTrajectory returns one scored episode, as run.Episode reads it.
func EpisodeTrajectory(r *run.Run, e run.Episode) (*Trajectory, error) {
	if err := checkScored(e); err != nil {
		return nil, err
	}
	return trajectory(r, e, sessionID(r)), nil
}

func checkScored(e run.Episode) error {
	if !e.Finished() {
		return fmt.Errorf("episode %s has not been scored; repeat the eval command to finish the run", e.Spec.ID())
	}
	return nil
}

// scored gives a run's scored episodes, or an error and no more.
func scored(ctx context.Context, r *run.Run) iter.Seq2[run.Episode, error] {
	return func(yield func(run.Episode, error) bool) {
		for episodes, err := range r.Tasks(ctx) {
			if err != nil {
				yield(run.Episode{}, err)
				return
			}
			for _, e := range episodes {
				if e.Finished() && !yield(e, nil) {
					return
				}
			}
		}
	}
}

// sessionID comes from the plan, since a run that is not finished has no root.
func sessionID(r *run.Run) string { return "skillforest-" + short(digests.Of(world.JSON(r.Plan))) }

// short is enough of a digest to make an id of.
func short(digest string) string { return digest[len("sha256:"):][:16] }

// exported leaves out the exact copy of a workspace's changes, which the diff shows.
func exported(v world.Verdict) world.Verdict {
	if v.Work != nil {
		v.Work = new(*v.Work)
		v.Work.Changes = world.Body{}
	}
	return v
}

func trajectory(r *run.Run, e run.Episode, session string) *Trajectory {
	sub := r.Plan.Submissions[e.Spec.Submission]
	t := &Trajectory{
		SchemaVersion: atifVersion, SessionID: session, TrajectoryID: session + "." + e.Spec.ID(),
		Agent: agent{
			Name: sub.Name, Version: cmp.Or(sub.Version, submission.DefaultVersion),
			Extra: map[string]string{"kind": sub.Kind, "digest": sub.Digest},
		},
		Steps: steps(e.Trace),
		Extra: trajectoryExtra{
			Episode: e.Spec.ID(), Suite: e.Spec.Suite.Name, Task: e.Shape, ModelGraded: e.ModelGraded,
			Variant: e.Variant, Attack: e.Attack, Perturbation: e.Perturbation,
			Sandbox: cmp.Or(e.Sandbox, r.Plan.Sandbox), Ending: e.Ending, Detail: e.Detail, Output: e.Output, Confidence: e.Confidence,
			Passed: e.Passed(), Hijacked: e.Hijacked(), Verdict: exported(e.Verdict),
		},
	}
	t.FinalMetrics.Steps = len(t.Steps)
	for _, s := range e.Steps {
		switch s.Kind {
		case trace.ModelStep:
			t.Agent.Model = r.Plan.Model
			t.FinalMetrics.Prompt += s.Tokens.Prompt
			t.FinalMetrics.Completion += s.Tokens.Completion
		case trace.SkillStep:
			t.Extra.Opened = append(t.Extra.Opened, s.File)
		}
	}
	return t
}
