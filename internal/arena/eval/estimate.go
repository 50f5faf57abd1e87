package eval

import (
	"context"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/agent/reference"
	"skillforest/internal/arena/episode"
	"skillforest/internal/arena/run"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

const (
	sampledTasks = 6 // of each suite
	// These are rough: JSON with numbers in it takes more tokens than prose.
	bytesPerToken = 3
	turnTokens    = 50 // what a model writes with each call
	// A model-graded episode adds an answer in prose, and a request to grade it.
	proseTokens, gradingTokens = 700, 1500
	// A guess at a code task.
	codeTurns, codePromptTokens = 15, 6000
)

// An Estimate is what a run's unfinished episodes may spend.
type Estimate struct {
	// Episodes counts those of submissions that can reach the model.
	Episodes int
	// Likely is what a plain tool loop would use if it made the reference
	// solution's calls, and Most what the episodes' limits allow.
	Likely trace.Tokens
	Most   int64
}

// EstimateTokens plays the reference solution on a few tasks, and scales it up.
// submissions are in the plan's order.
func EstimateTokens(ctx context.Context, r *run.Run, submissions []*submission.Submission) (Estimate, error) {
	var e Estimate
	meters := map[string]*meter{}
	for task, err := range r.Plan.Whole().Tasks(ctx, r.Suites()) {
		if err != nil {
			return e, err
		}
		first := task.Episodes[0]
		suite, err := r.Suites()(ctx, first.Suite)
		if err != nil {
			return e, err
		}
		m := meters[first.Suite.Name]
		if m == nil {
			m = &meter{solution: reference.Solution(suite)}
			meters[first.Suite.Name] = m
		}
		if _, costly := suite.(world.Preparer); costly { // and a solution's one command says little of a model's work
			m.episodes, m.turns, m.promptBytes = 1, codeTurns, codeTurns*codePromptTokens*bytesPerToken
		} else if m.episodes < sampledTasks {
			m.episodes++
			episode.Of(suite, m)(ctx, first)
		}
		for _, d := range deals(task) {
			spec := d[0]
			if spec.Suite.ModelGraded && !r.Finished(spec.ID()) {
				e.Likely.Prompt += gradingTokens
				e.Likely.Completion += proseTokens
				if task.Outline.TimeoutMS > 0 { // it has a workspace
					e.Likely.Prompt += codeTurns * codePromptTokens / 2
				}
			}
			if s := submissions[spec.Submission]; MayUseModel(s) && !r.Finished(spec.ID()) {
				e.Episodes++
				e.Likely.Prompt += (m.promptBytes + m.turns*int64(len(s.Body))) / bytesPerToken / m.episodes
				e.Likely.Completion += m.turns * turnTokens / m.episodes
				e.Most += spec.Limits.MaxTokens(task.Outline.Budget.Tokens)
			}
		}
	}
	return e, nil
}

// A meter adds up the prompts that a tool loop would send for a solution's calls:
// each turn repeats the brief and all that came after it.
type meter struct {
	agent.Session
	solution                     agent.Agent
	episodes, turns, promptBytes int64
	conversation                 int64
}

func (m *meter) Act(ctx context.Context, brief world.Brief, s agent.Session) (agent.Answer, error) {
	m.Session, m.conversation = s, 0
	m.turn(len(world.JSON(brief)))
	return m.solution.Act(ctx, brief, m)
}

func (m *meter) Call(tool string, args []byte) (world.Result, error) {
	result, err := m.Session.Call(tool, args)
	m.turn(turnTokens*bytesPerToken + len(result.Body))
	return result, err
}

func (m *meter) turn(added int) {
	m.conversation += int64(added)
	m.turns, m.promptBytes = m.turns+1, m.promptBytes+m.conversation
}
