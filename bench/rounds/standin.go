//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
	"skillforest/internal/digests"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
)

// A standIn draws scores where a challenge would run episodes. A package is its true score as text.
type standIn struct{}

const (
	baselineScore = score.One / 10
	packageFormat = "%d by miner %d for round %d"
	evidenceFile  = "scores"
)

// improving packs entries that are a little better in each round, so that the ladder keeps moving.
func improving(rounds int) func(int, uint64) ([]byte, error) {
	return func(miner int, number uint64) ([]byte, error) {
		return fmt.Appendf(nil, packageFormat, int(2*baselineScore)+int(7*baselineScore)*int(number)/rounds, miner, number), nil
	}
}

func (standIn) Admit(data []byte) (challenge.Package, error) {
	return challenge.Package{Digest: digests.Of(data), Name: "stand-in", Version: "1.0.0"}, nil
}

func (standIn) Check(context.Context, challenge.Machine, challenge.Terms) (challenge.Forecast, error) {
	return challenge.Forecast{}, nil
}

// Rehearse is never called. Having it puts the challenge before the certificates' job and the oracle.
func (standIn) Rehearse(challenge.Terms, *submission.Submission) (challenge.Rehearsal, error) {
	return challenge.Rehearsal{}, errors.ErrUnsupported
}

func (standIn) Measure(_ context.Context, _ challenge.Machine, job challenge.Job) (challenge.Measured, error) {
	m := challenge.Measured{Results: map[string]challenge.Result{}}
	for _, seat := range job.Seats {
		chance := int(baselineScore)
		if seat.ID != reward.Baseline {
			data, err := job.Package(seat.ID)
			if err == nil {
				_, err = fmt.Sscanf(string(data), packageFormat, &chance, new(int), new(int))
			}
			if err != nil {
				return m, err
			}
		}
		var result challenge.Result
		for random := job.Key.Derive(seat.ID).Rand(); len(result.Tasks) < seat.Tasks; { // of six digits, as real scores are
			result.Tasks = append(result.Tasks, score.Rate(chance+random.Intn(int(2*baselineScore)))-baselineScore)
		}
		result.Robustness = result.Mean()
		m.Results[seat.ID], m.Episodes = result, m.Episodes+seat.Tasks
		dir := filepath.Join(job.Dir, seat.ID)
		if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, evidenceFile), fmt.Append(nil, result.Mean()), 0o600)); err != nil {
			return m, err
		}
	}
	return m, nil
}

func (standIn) Audit(_ context.Context, c challenge.Case) (challenge.Finding, error) {
	data, err := os.ReadFile(filepath.Join(c.Dir, c.Seat.ID, evidenceFile))
	if err != nil || string(data) != fmt.Sprint(c.Measured.Results[c.Seat.ID].Mean()) {
		return challenge.Finding{}, challenge.ErrUnbound
	}
	return challenge.Finding{Episodes: c.Seat.Tasks}, nil
}
