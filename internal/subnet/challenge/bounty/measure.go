package bounty

import (
	"context"
	"fmt"
	"slices"

	"skillforest/internal/arena/score"
	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
)

// A report is a round's detail. It carries to Settle all that the chain, the notice
// and the labels say, so that the book follows from the signed rounds alone.
type report struct {
	Facts facts `json:"facts"`
	// Claims are by seat.
	Claims map[string]claim `json:"claims"`
}

// facts are the same for every honest validator.
type facts struct {
	Format int              `json:"format"`
	Notice string           `json:"notice"`
	Clock  uint64           `json:"clock"`
	Briefs map[string]terms `json:"briefs"`
	Awards []Award          `json:"awards"`
}

// terms are the part of a brief that decides pay.
type terms struct {
	Status   Status `json:"status"`
	Deadline uint64 `json:"deadline"`
}

// A claim is what an entry asks for. A fault bars it, whatever the book holds.
type claim struct {
	Brief   string `json:"project_id"`
	Coldkey string `json:"coldkey,omitempty"`
	Fault   string `json:"fault,omitempty"`
}

// Seats gives one to each entry that has no place yet. One that was refused is
// heard again, since a deadline may move and stake may come.
func (bounty) Seats(_ challenge.Terms, book reward.Book, live []reward.Entry) (seats []reward.Seat) {
	kept := ledgerOf(book)
	for _, e := range live {
		if !kept.Entries[e.ID].Entered {
			seats = append(seats, reward.Seat{ID: e.ID, Tasks: 1})
		}
	}
	return seats
}

// Measure opens nothing and runs nothing. A seat scores 1 if its claim has no fault.
func (bounty) Measure(_ context.Context, _ challenge.Machine, job challenge.Job) (challenge.Measured, error) {
	m := challenge.Measured{Results: map[string]challenge.Result{}, Runs: map[string]string{}}
	settings, err := settingsOf(job.Terms)
	if err != nil {
		return m, err
	}
	n, err := Read(job.Notice)
	if err != nil {
		return m, err
	}
	r := report{facts{Format, job.Notice.Digest(), job.Clock, map[string]terms{}, slices.Clone(n.Awards)}, map[string]claim{}}
	for _, b := range n.Briefs {
		r.Facts.Briefs[b.ID] = terms{b.Status, b.Deadline}
	}
	for i := range r.Facts.Awards {
		r.Facts.Awards[i].Reason = "" // the notice has it
	}
	for _, seat := range job.Seats {
		if seat.ID == reward.Baseline {
			continue
		}
		data, err := job.Package(seat.ID)
		if err != nil {
			return m, err
		}
		c, result := claimOf(job, settings, n, job.Entries[seat.ID].Hotkey, data), score.One
		if c.Fault != "" {
			result = 0
		}
		r.Claims[seat.ID], m.Results[seat.ID] = c, challenge.Result{Result: reward.Result{Tasks: []score.Rate{result}}, Fault: c.Fault}
	}
	m.Detail = world.JSON(r)
	return m, nil
}

func claimOf(job challenge.Job, settings Settings, n Notice, hotkey string, data []byte) claim {
	s, err := ReadSealed(data)
	b, known := n.Brief(s.Brief)
	c := claim{Brief: b.ID, Coldkey: job.Coldkeys[hotkey]}
	switch {
	case err != nil || s.Hotkey.String() != hotkey:
		c.Fault = "it is not sealed for this hotkey"
	case !known || s.Netuid != job.Notice.Netuid:
		c.Fault = "the owner has no such brief"
	case s.Key != b.Key:
		c.Fault = "it is not sealed to the brief's key"
	case sizeOf(s.Submission) > settings.MaxBytes:
		c.Fault = fmt.Sprintf("it is over %d bytes", settings.MaxBytes)
	case job.Tokens[hotkey] < settings.MinStake:
		c.Fault = fmt.Sprintf("its hotkey has a stake of under %d", settings.MinStake)
	}
	return c
}
