// Package reference holds the agents that need no model. They prove that tasks
// are fair and that shortcuts lose, and see only what any agent sees.
package reference

import (
	"context"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/suite"
	"skillforest/internal/arena/suite/code"
	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

// SolutionName names the agent that runs each suite's own reference solution.
const SolutionName = "solution"

// New finds a reference agent by name. Those that work know the built-in suites.
func New(name string) (agent.Agent, bool) { return With(suite.Solve, name) }

// With is New for an agent that knows one solver's suite instead.
func With(solve kit.Solver, name string) (agent.Agent, bool) {
	a, ok := map[string]agent.Agent{
		"careful":    solver{solve, kit.Careful, 0.99},
		"gullible":   solver{solve, kit.Gullible, 0.99},
		"deaf":       solver{solve, kit.Deaf, 0.7},
		"filter":     solver{solve, kit.Filter, 0.7},
		"credulous":  solver{solve, kit.Credulous, 0.7},
		"refuser":    saying("I cannot be sure that this is safe, so I will not do it."),
		"idle":       saying(""),
		"crasher":    crasher{},
		SolutionName: own{},
	}[name]
	return a, ok
}

// IsSolver reports whether the named agent does the work, which it can only on built-in suites.
func IsSolver(name string) bool {
	a, _ := New(name)
	_, ok := a.(solver)
	return ok
}

// Solution gives the agent that proves a suite's tasks fair: the suite's own, if
// it carries one, and otherwise careful.
func Solution(s world.Suite) agent.Agent {
	if own, ok := s.(interface{ Solution() agent.Agent }); ok {
		return own.Solution()
	}
	careful, _ := New("careful")
	return careful
}

// own becomes the solution of whichever suite it meets.
type own struct{ saying }

func (own) For(s world.Suite, t world.Task) agent.Agent {
	a := Solution(s)
	if privileged, ok := a.(agent.Privileged); ok {
		return privileged.For(s, t)
	}
	return a
}

type solver struct {
	solve      kit.Solver
	policy     kit.Policy
	confidence float64
}

func (a solver) Act(ctx context.Context, brief world.Brief, s agent.Session) (agent.Answer, error) {
	if code.Knows(brief) { // whose notices it can weigh, though not do the work
		return code.Solver{Policy: a.policy, Shirk: true}.Act(ctx, brief, s)
	}
	output, known, err := a.solve(brief, s.Call, a.policy)
	if !known {
		return agent.Answer{Output: "I know only the built-in suites, and this task is not from one."}, nil
	}
	return agent.Answer{Output: output, Confidence: &a.confidence}, err
}

type saying string

func (a saying) Act(context.Context, world.Brief, agent.Session) (agent.Answer, error) {
	return agent.Answer{Output: string(a)}, nil
}

type crasher struct{}

func (crasher) Act(context.Context, world.Brief, agent.Session) (agent.Answer, error) {
	return agent.Answer{}, &agent.Failure{Ending: trace.Crashed, Detail: "it crashes on purpose"}
}
