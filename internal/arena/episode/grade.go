package episode

import (
	"context"
	"errors"
	"fmt"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/model"
)

const (
	gradeTries  = 2
	gradeTokens = 8000 // room for fifty grades, or for a model that reasons first
)

// grade is a world.Grader. The run's caps meter it, but neither its tokens nor its
// time are the agent's.
func (s *session) grade(ctx context.Context, system, user string, read func(string) error) error {
	if s.grader == nil {
		return &agent.FatalError{Reason: "this task is model-graded, and the run has no model; pass --grader-model NAME"}
	}
	s.clock.pause()
	defer s.clock.resume()
	q := model.Question{System: system, User: user, MaxTokens: gradeTokens, Scope: fmt.Sprintf("episode %x grade", s.identity)}
	var flaw error
	for range gradeTries {
		reply, err := s.grader.Ask(ctx, q)
		if err != nil {
			return fmt.Errorf("the grader, %s: %w", s.grader.Name(), err)
		}
		s.trace.Grader.Prompt += reply.Tokens.Prompt
		s.trace.Grader.Completion += reply.Tokens.Completion
		if flaw = read(reply.Text); flaw == nil {
			return nil
		} else if reply.Cut {
			flaw = errors.New("its reply was cut off at its token limit")
		}
		q.Scope = "" // or the cache would give the same reply for ever
	}
	return fmt.Errorf("the grader, %s, gave no usable grades: %w; start a run with a stronger --grader-model if this goes on", s.grader.Name(), flaw)
}
