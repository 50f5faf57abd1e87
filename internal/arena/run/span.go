package run

import (
	"context"
	"fmt"
	"path/filepath"

	"skillforest/internal/arena/suite"
)

// A Span is where a line lies in traces.jsonl, in bytes.
type Span struct{ Start, Size int64 }

// Span gives that of the attempt's line.
func (a Attempt) Span() Span { return Span{a.offset, int64(a.size)} }

// OpenEpisode reads the plan and one line, so its cost does not grow with the run. The
// run that it gives has no other attempt, and the episode's large bodies stay in blobs.
func OpenEpisode(ctx context.Context, dir, id string, at Span) (*Run, Episode, error) {
	p, err := ReadPlan(dir)
	if err != nil {
		return nil, Episode{}, err
	}
	f, err := openRegular(filepath.Join(dir, TracesFile))
	if err != nil {
		return nil, Episode{}, err
	}
	r := &Run{Dir: dir, Plan: p, log: &log{file: f, size: at.Start}}
	r.suites = suite.NewSet(r.Blob)
	e, err := r.episodeAt(ctx, id, at)
	if err != nil {
		r.Close()
		return nil, Episode{}, err
	}
	return r, e, nil
}

func (r *Run) episodeAt(ctx context.Context, id string, at Span) (Episode, error) {
	text, err := r.Raw(Attempt{offset: at.Start, size: int32(min(at.Size, maxLineBytes))})
	if err != nil {
		return Episode{}, err
	}
	r.log.index([]parsed{r.log.latest(text)})
	task, spec, planned, err := r.Plan.Find(ctx, r.Suites(), id)
	if err != nil {
		return Episode{}, err
	} else if !planned || len(r.Damage()) > 0 || len(r.Attempts(id)) == 0 {
		return Episode{}, fmt.Errorf("%s no longer has episode %s at byte %d; restore the run from a copy", r.Dir, id, at.Start)
	}
	return r.episode(task, spec)
}
