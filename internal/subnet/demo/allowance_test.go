package demo

import (
	"context"
	"errors"
	"slices"
	"testing"

	"skillforest/internal/arena/model"
	"skillforest/internal/subnet/challenge"
)

// A spender takes 60 tokens a round, or as many as its cap allows.
type spender struct {
	challenge.Challenge
	failure error
	caps    []int64 // by round; -1 for one with no model
}

func (s *spender) Measure(_ context.Context, m challenge.Machine, _ challenge.Job) (challenge.Measured, error) {
	if m.Model.URL == "" {
		s.caps = append(s.caps, -1)
		return challenge.Measured{}, nil
	}
	if s.caps = append(s.caps, m.Caps.Tokens); s.failure != nil {
		return challenge.Measured{}, s.failure
	}
	return challenge.Measured{Tokens: min(60, m.Caps.Tokens)}, nil
}

func TestAllowanceCapsAllRoundsTogether(t *testing.T) {
	for failure, want := range map[error][]int64{nil: {100, 40, -1}, errors.New("outage"): {100, -1, -1}} {
		s := &spender{failure: failure}
		c := capped{s, nil, &allowance{left: 100}}
		for range want {
			_, _ = c.Measure(t.Context(), challenge.Machine{Model: model.Config{URL: "http://model.invalid"}}, challenge.Job{})
		}
		if !slices.Equal(s.caps, want) {
			t.Errorf("with the failure %v, the caps were %v, want %v", failure, s.caps, want)
		}
	}
}
