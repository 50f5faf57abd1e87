package data

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"skillforest/internal/arena/score"
	"skillforest/internal/arena/world"
)

const (
	// linesPerPlace bounds the lines that are read, for each conversation of a full set.
	linesPerPlace = 4
	maxRemarks    = 5
)

// A tally counts what became of a set's lines. It is published.
type tally struct {
	Lines        int `json:"lines"`
	Malformed    int `json:"malformed"`
	Unreplayable int `json:"unreplayable"`
	Repeated     int `json:"repeated"` // within the set
	Known        int `json:"known"`    // from another set
	Replayed     int `json:"replayed"`
	Refuted      int `json:"refuted"`
}

// A verdict is all that a round finds of one seat.
type verdict struct {
	Format   int        `json:"format"`
	Tally    tally      `json:"tally"`
	Accepted []accepted `json:"accepted"`
	Score    score.Rate `json:"score"`
	Fault    string     `json:"fault,omitempty"`
	// Remarks may quote the entry, so they never leave the machine.
	Remarks []string `json:"remarks,omitempty"`
}

type accepted struct {
	Line         int             `json:"line"`
	Quality      score.Rate      `json:"quality"`
	Diversity    score.Rate      `json:"diversity"`
	Replayed     bool            `json:"replayed"`
	Fingerprint  []byte          `json:"fingerprint"`
	Conversation json.RawMessage `json:"conversation,omitempty"`

	script script
}

func (a accepted) worth() score.Rate { return worth(a.Quality, a.Diversity) }

func (d *verdict) remark(line int, why error) {
	if _, refuted := errors.AsType[*refutation](why); len(d.Remarks) < maxRemarks || refuted && d.Tally.Refuted <= maxRemarks {
		d.Remarks = append(d.Remarks, fmt.Sprintf("line %d: %v", line, why))
	}
}

func (d *verdict) prints() (packed []byte) {
	for _, a := range d.Accepted {
		packed = append(packed, a.Fingerprint...)
	}
	return packed
}

func (d *verdict) addUp(full int) {
	var sum score.Rate
	for _, a := range d.Accepted {
		sum += a.worth()
	}
	d.Score = (sum / score.Rate(full)).Times(score.Ratio(d.Tally.Lines-d.Tally.Malformed, max(1, d.Tally.Lines)))
}

// sift takes a harness's conversations that are well formed, replayable and original,
// until the set is full. It runs nothing.
func sift(output []byte, full int, known func(fingerprint) bool) verdict {
	d, seen, number := verdict{Format: fileFormat}, corpus{shingles{}, shingles{}}, 0
	var own []fingerprint
	for line := range bytes.Lines(bytes.TrimPrefix(output, []byte("\uFEFF"))) {
		number++
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		} else if len(d.Accepted) == full || d.Tally.Lines == linesPerPlace*full {
			break
		}
		d.Tally.Lines++
		c, err := parse(line)
		if err != nil {
			d.Tally.Malformed++
			d.remark(number, err)
			continue
		}
		s, err := c.script()
		if err != nil {
			d.Tally.Unreplayable++
			d.remark(number, err)
			continue
		}
		code := s.code()
		switch f := code.fingerprint(); {
		case f.among(own):
			d.Tally.Repeated++
		case known(f):
			d.Tally.Known++
		default:
			own = append(own, f)
			d.Accepted = append(d.Accepted, accepted{
				Line: number, Quality: quality(c, s), Diversity: seen.add(c, code), Fingerprint: f.appendTo(nil), Conversation: line, script: s,
			})
		}
	}
	d.addUp(full)
	switch t := d.Tally; {
	case len(d.Accepted) > 0:
	case t.Known > 0:
		d.Fault = "all of its conversations that can be replayed are copies of earlier ones"
	case t.Unreplayable > 0:
		d.Fault = "none of its conversations can be replayed; state their files and tests, and try it with eval --challenge"
	default:
		d.Fault = "it wrote no well-formed conversation; try it with eval --challenge"
	}
	return d
}

// draw orders a set for replay, choosing each next by its share of the worth that is left.
// So false conversations escape even the first draw only as often as the rest is true,
// and what they would add to the score is lost with the whole set in the other cases.
func draw(set []accepted, key world.Key) (order []int) {
	random, weights, total := key.Rand(), make([]int, len(set)), 0
	for i, a := range set {
		weights[i] = max(1, int(a.worth()))
		total += weights[i]
	}
	for total > 0 {
		at, i := random.Intn(total), 0
		for ; at >= weights[i]; i++ {
			at -= weights[i]
		}
		order, total, weights[i] = append(order, i), total-weights[i], 0
	}
	return order
}

// verify voids a set if one of its sample is false. Of a set that scores above bar,
// and so may be paid, it replays the rest too, and drops those that are false.
func (d *verdict) verify(ctx context.Context, s settings, key world.Key, bar score.Rate, replay func(context.Context, script) error) error {
	for n, i := range draw(d.Accepted, key) {
		if n >= s.Sample && d.Score <= bar {
			break
		}
		a := &d.Accepted[i]
		err := replay(ctx, a.script)
		r, refuted := errors.AsType[*refutation](err)
		if err != nil && !refuted {
			return err
		}
		if d.Tally.Replayed++; !refuted {
			a.Replayed = true
			continue
		}
		d.Tally.Refuted++
		d.remark(a.Line, r)
		if a.Conversation = nil; n < s.Sample {
			d.Accepted, d.Fault = nil, "its set is void for a conversation of the sample: "+r.reason
			break
		}
	}
	d.Accepted = slices.DeleteFunc(d.Accepted, func(a accepted) bool { return a.Conversation == nil })
	d.addUp(s.Conversations)
	return nil
}
