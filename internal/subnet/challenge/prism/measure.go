package prism

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/world"
	"skillforest/internal/digests"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
)

const (
	detailFormat = 1
	// exitNoTorch is the adapter's status where it cannot import PyTorch.
	exitNoTorch = 78
)

// A detail is what a round publishes beside its scores.
type detail struct {
	Format int `json:"format"`
	// Text is its digest, which anyone with the round's key and corpus can check.
	Text  string             `json:"text"`
	Seats map[string]perByte `json:"bits_per_byte"`
}

type perByte struct {
	All     score.Rate `json:"all"`
	Train   score.Rate `json:"train"`
	HeldOut score.Rate `json:"held_out"`
}

// A sitting is one round's measuring. Seats play one after another, so none takes CPU from a rival.
type sitting struct {
	challenge.Job
	machine  challenge.Machine
	settings settings
	text     *text
	digest   string
	tasks    int
	// venue is opened for the first program.
	venue *venue
}

// Measure implements challenge.Challenge.
func (p prism) Measure(ctx context.Context, m challenge.Machine, job challenge.Job) (challenge.Measured, error) {
	measured := challenge.Measured{Results: map[string]challenge.Result{}, Runs: map[string]string{}}
	err := p.Refuse(m, job.Terms)
	if err != nil || len(job.Seats) == 0 {
		return measured, err
	}
	s := &sitting{Job: job, machine: m, tasks: job.Seats[0].Tasks}
	s.settings, _ = readSettings(job.Terms)
	if s.text, err = draw(ctx, s.settings, job.Key); err != nil {
		return measured, err
	}
	if chunks := len(s.text.bytes) / chunkBytes; s.tasks < 1 || s.tasks > chunks {
		return measured, fmt.Errorf("the text cannot be dealt to %d tasks; ask for 1 to %d", s.tasks, chunks)
	}
	s.digest = digests.Of(s.text.bytes)
	baseline, err := newCounter().play(ctx, s.text, s.tasks)
	if err != nil {
		return measured, err
	}
	d := detail{detailFormat, s.digest, map[string]perByte{}}
	for _, seat := range job.Seats {
		r := record{pass: pass{bill: baseline}}
		if seat.ID != reward.Baseline {
			if r, err = s.resume(ctx, seat.ID); err != nil {
				return measured, fmt.Errorf("seat %s: %w", seat.ID, err)
			}
			measured.Episodes++
		}
		result := reward.Result{Tasks: r.scores(baseline)[:min(seat.Tasks, s.tasks)]}
		result.Robustness = result.Mean()
		measured.Results[seat.ID] = challenge.Result{Result: result, Fault: r.Fault}
		d.Seats[seat.ID] = perByte{(r.Train + r.HeldOut).perByte(len(s.text.bytes)), r.Train.perByte(s.settings.TrainBytes), r.HeldOut.perByte(s.settings.HeldOutBytes)}
	}
	measured.Detail = world.JSON(d)
	return measured, nil
}

// resume plays a seat, unless it has been played on this text.
func (s *sitting) resume(ctx context.Context, id string) (record, error) {
	if r, err := readRecord(s.Dir, id); err == nil && r.Text == s.digest && len(r.Tasks) == s.tasks {
		return r, nil
	}
	r := record{Format: recordFormat, Text: s.digest}
	r.Tasks = make([]cost, s.tasks)
	if err := s.play(ctx, id, &r); err != nil {
		return r, err
	}
	r.forfeitRest(s.text)
	return r, r.write(s.Dir, id)
}

func (s *sitting) play(ctx context.Context, id string, r *record) error {
	data, err := s.Package(id)
	if err != nil {
		return err
	}
	entry, err := read(data)
	if err != nil {
		r.Fault, r.Stderr = "its package cannot be read", err.Error()
		return nil //nolint:nilerr // the entry's failure is its score
	} else if err := s.settings.checkSize(entry); err != nil {
		r.Fault = err.Error()
		return nil //nolint:nilerr // likewise
	}
	if s.venue == nil {
		if s.venue, err = openVenue(ctx, s.machine, s.Terms); err != nil {
			return err
		}
	}
	start := time.Now()
	result, err := s.venue.run(ctx, entry, func(to io.Writer, from io.Reader) { r.referee(s.text, s.settings.Window, to, from) })
	if errors.Is(err, errUnstartable) {
		r.Fault, r.Stderr = errUnstartable.Error(), err.Error()
		return s.venue.control(ctx)
	}
	r.Fault, r.Milliseconds = r.fault(s.text, result), time.Since(start).Milliseconds()
	r.Stderr = string(result.Stderr[max(0, len(result.Stderr)-keptStderrBytes):])
	return err
}

// fault is published, so it is fixed text and counts.
func (p *pass) fault(t *text, r sandbox.Result) string {
	after := fmt.Sprintf(" after %d of %d steps", p.Answered, t.steps())
	switch {
	case p.Garbled:
		return "its output does not start with " + magic + "; only predictions count, and the rest belongs on standard error"
	case p.Answered == t.steps() && p.Invalid == 0:
		return ""
	case p.Answered == t.steps():
		return fmt.Sprintf("%d of its predictions held a NaN, an infinite or a negative number, or only zeros", p.Invalid)
	case r.Stop != "":
		return "it was stopped (" + strings.ReplaceAll(string(r.Stop), "_", " ") + ")" + after
	case r.ExitCode == exitNoTorch && p.Answered == 0:
		return "the runtime lacks something that it needs, such as PyTorch"
	}
	return "it ended" + after
}
