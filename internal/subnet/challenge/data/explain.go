package data

import (
	"context"
	"fmt"

	"skillforest/internal/arena/score"
	"skillforest/internal/store"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/textfile"
)

func (data) Explain(job challenge.Job, _ challenge.Measured, id string) ([]challenge.Figure, error) {
	s, err := readSettings(job.Terms)
	if err != nil {
		return nil, err
	}
	var d verdict
	if found, err := load(context.Background(), store.Folder(job.Dir), id+verdictEnding, &d); err != nil {
		return nil, err
	} else if !found {
		return nil, fmt.Errorf("%s holds no verdict on the entry; measure it again", job.Dir)
	}
	var quality, diversity score.Rate
	for _, a := range d.Accepted {
		quality, diversity = quality+a.Quality, diversity+a.Diversity
	}
	t, n := d.Tally, len(d.Accepted)
	quality, diversity = quality/score.Rate(max(1, n)), diversity/score.Rate(max(1, n))
	figures := []challenge.Figure{
		{Key: "lines", Value: t, Label: "lines", Text: fmt.Sprintf("%d read: %d malformed, %d not replayable, %d near-duplicates", t.Lines, t.Malformed, t.Unreplayable, t.Repeated+t.Known)},
		{Key: "replayed", Value: t.Replayed, Label: "replayed", Text: fmt.Sprintf("%d, of which %d false", t.Replayed, t.Refuted)},
		{Key: "accepted", Value: n, Label: "accepted", Text: fmt.Sprintf("%d of a full set of %d", n, s.Conversations)},
		{Key: "quality", Value: quality, Label: "quality", Text: fmt.Sprintf("%.3f", quality.Float())},
		{Key: "diversity", Value: diversity, Label: "diversity", Text: fmt.Sprintf("%.3f", diversity.Float())},
	}
	for i, remark := range d.Remarks {
		figures = append(figures, challenge.Figure{Key: fmt.Sprint("remark_", i+1), Value: remark, Label: "remark", Text: textfile.OneLine(remark, 4*maxQuotedBytes)})
	}
	return figures, nil
}
