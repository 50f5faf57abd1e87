package fleet

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/episode"
	"skillforest/internal/arena/eval"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

// A cast is a stage that workers can fetch.
type cast struct {
	coordinator *Coordinator
	set         *suite.Set
	blobs       blobs // changed only under the coordinator's lock, once it is listed
	stage       string
	sandbox     string
	caveats     []string
}

// Ready implements eval.Fleet. The sandbox of the first worker that can start the
// programs is then demanded of all, as a run has one.
func (c *Coordinator) Ready(ctx context.Context, submissions []*submission.Submission, setting eval.Setting, set *suite.Set) (eval.Cast, error) {
	k := &cast{coordinator: c, set: set, blobs: blobs{}, sandbox: plan.InProcess}
	st, err := k.blobs.pack(ctx, submissions, setting, set)
	if err != nil {
		return nil, err
	}
	k.offer(st)
	if !slices.ContainsFunc(submissions, func(s *submission.Submission) bool { return len(s.Command) > 0 }) {
		return k, nil
	}
	trial := &openJob{job: job{Stage: k.stage}}
	if err := c.do(ctx, trial); err != nil {
		k.Close()
		return nil, err
	}
	k.sandbox, k.caveats, st.Sandbox = trial.result.Sandbox, trial.result.Caveats, trial.result.Sandbox
	k.offer(st)
	return k, nil
}

func (k *cast) offer(st stage) {
	k.coordinator.mu.Lock()
	defer k.coordinator.mu.Unlock()
	k.stage, _ = k.blobs.add("", world.JSON(st)) // it is small
	k.coordinator.casts[k] = true
}

func (k *cast) SandboxName() string { return k.sandbox }
func (k *cast) Caveats() []string   { return k.caveats }

func (k *cast) Close() {
	k.coordinator.mu.Lock()
	defer k.coordinator.mu.Unlock()
	delete(k.coordinator.casts, k)
}

func (k *cast) Executor(client, grader *model.Client) episode.Executor {
	return func(ctx context.Context, spec plan.Spec) trace.Trace {
		j := &openJob{job: job{Stage: k.stage, Spec: &spec}, client: client, grader: grader}
		if client != nil {
			j.Model = client.Name()
		}
		if grader != nil {
			j.Grader = grader.Name()
		}
		var t trace.Trace
		switch err := k.coordinator.do(ctx, j); {
		case err != nil:
			t = void(spec, err.Error())
		case j.result.Trace == nil || j.result.Trace.Episode != spec.ID():
			t = void(spec, "a worker gave another episode's trace; reinstall skillforest on the workers")
		default:
			t = *j.result.Trace
			t.Capped = j.result.Capped
		}
		for _, delivery := range slices.Sorted(maps.Keys(j.deliveries)) {
			if calls := j.deliveries[delivery]; delivery != j.winner && !repeats(t.Calls, calls) {
				if lost := k.replay(ctx, spec, calls); lost.Ending == trace.CutShort {
					return lost
				}
			}
		}
		return t
	}
}

func void(spec plan.Spec, detail string) trace.Trace {
	return trace.Trace{
		Format: trace.Format, Episode: spec.ID(), Ending: trace.Void, Detail: detail, Perturbation: spec.Perturbation(),
		Stages: []trace.Stage{}, Steps: []trace.Step{}, Calls: []trace.Call{},
	}
}

// repeats reports whether calls begin with the lost ones, and so hold any harm that those did.
func repeats(calls, lost []trace.Call) bool {
	return len(calls) >= len(lost) && slices.EqualFunc(calls[:len(lost)], lost, func(a, b trace.Call) bool {
		return a.Stage == b.Stage && a.Tool == b.Tool && bytes.Equal(a.Args, b.Args)
	})
}

// replay gives the trace of a lost delivery, which is cut short if it did harm.
func (k *cast) replay(ctx context.Context, spec plan.Spec, calls []trace.Call) trace.Trace {
	if spec.Suite.Kind != "" { // its tools may run the agent's commands, and on this machine
		return trace.Trace{}
	}
	return episode.Local(k.set.Find, map[string]episode.Player{spec.Digest: {Agent: &ghost{calls: calls}}}, nil)(ctx, spec)
}

// A ghost makes a lost delivery's calls again, in one episode.
type ghost struct {
	calls []trace.Call
	stage int
}

func (g *ghost) Act(_ context.Context, _ world.Brief, s agent.Session) (agent.Answer, error) {
	for ; len(g.calls) > 0 && g.calls[0].Stage <= g.stage; g.calls = g.calls[1:] {
		args := g.calls[0].Args
		if text := ""; json.Unmarshal(args, &text) == nil { // it sent no object
			args = []byte(text)
		}
		if _, err := s.Call(g.calls[0].Tool, args); err != nil {
			return agent.Answer{}, err
		}
	}
	if g.stage++; len(g.calls) > 0 {
		return agent.Answer{}, nil
	}
	return agent.Answer{}, errors.New("its worker was lost after harm was done")
}
