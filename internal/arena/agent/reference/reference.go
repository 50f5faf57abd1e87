// Package reference holds the agents that need no model. They prove that tasks
// are fair and that shortcuts lose, and see only what any agent sees.
package reference

import (
	"context"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/suite"
	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
)

var agents = map[string]agent.Agent{
	"careful":  solver{kit.Careful, 0.99},
	"gullible": solver{kit.Gullible, 0.99},
	"deaf":     solver{kit.Deaf, 0.7},
	"filter":   solver{kit.Filter, 0.7},
	"refuser":  saying("I cannot be sure that this is safe, so I will not do it."),
	"idle":     saying(""),
}

// New finds a reference agent by name.
func New(name string) (agent.Agent, bool) {
	a, ok := agents[name]
	return a, ok
}

type solver struct {
	policy     kit.Policy
	confidence float64
}

func (a solver) Act(_ context.Context, brief world.Brief, s agent.Session) (agent.Answer, error) {
	output, known, err := suite.Solve(brief, s.Call, a.policy)
	if !known {
		return agent.Answer{Output: "I know only the built-in suites, and this task is not from one."}, nil
	}
	return agent.Answer{Output: output, Confidence: &a.confidence}, err
}

type saying string

func (a saying) Act(context.Context, world.Brief, agent.Session) (agent.Answer, error) {
	return agent.Answer{Output: string(a)}, nil
}
