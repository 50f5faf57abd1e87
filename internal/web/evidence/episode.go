package evidence

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"regexp"
	"sync"

	"skillforest/internal/arena/report"
	"skillforest/internal/arena/run"
	"skillforest/internal/store"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/web/page"
)

// These bound what one page reads. A miner chooses how long its traces are.
const (
	maxLineBytes = 512 << 10
	maxBlobBytes = 512 << 10
)

// An episodePage is all that episode.html shows.
type episodePage struct {
	place
	Round uint64
	Seat  string
	Who   name
	// Unaudited means that not even validators may see it.
	Unaudited bool
	// If it is Withheld, nothing below is set. So the page tells nothing of which episodes there were.
	Withheld []reason

	Episode episode
	// Told is nil for a trace that is too long.
	Told *report.Told
	// Digest is the signed round's, and Folder the run's in its evidence.
	Digest, Folder string
	Replays        bool
}

func (v visit) episode(r *http.Request) (page.Page, error) {
	number, err := roundNumber(r)
	if err != nil {
		return page.Page{}, err
	}
	p := &episodePage{place: v.place(), Round: number, Seat: r.PathValue("seat")}
	gone := notFound("this validator keeps no episodes of that seat in round %d; traces are pruned after some rounds, and the signed scores stay on the round's page", number)
	runs, err := v.runs(p.Seat, number, number)
	switch {
	case err != nil:
		return page.Page{}, err
	case len(runs) > 0 && runs[0].unread:
		return page.Page{}, gateway.Errorf(http.StatusServiceUnavailable, "that round is still being indexed; try again in a minute")
	case len(runs) == 0 || runs[0].Folder == "":
		return page.Page{}, gone
	}
	if p.Who, err = v.name(p.Seat); err == nil {
		p.Withheld, err = v.withheld(runs[0])
	}
	if p.Unaudited = runs[0].Unaudited; err != nil || len(p.Withheld) > 0 {
		return page.Page{Title: "A withheld episode", Section: section, Data: p}, err
	}
	found, err := store.List(v.ctx, v.db, (*episode).columns, namedQuery, runs[0].id, r.PathValue("episode"))
	if err != nil {
		return page.Page{}, err
	} else if len(found) == 0 {
		return page.Page{}, notFound("that seat has no such episode; its entry's page lists those that it has")
	}
	p.Episode, p.Folder, p.Replays = found[0], runs[0].Folder, v.lane.Ledger.Auditor != nil && runs[0].Scoring == challenge.Scoring()
	p.Digest = runs[0].Digest
	if p.Told, err = v.tell(filepath.Join(v.lane.Evidence(number), p.Folder), p.Episode); errors.Is(err, fs.ErrNotExist) {
		err = gone
	}
	return page.Page{Title: fmt.Sprintf("%s in round %d: %s", p.Who.Name, number, p.Episode.Outcome().Words()), Section: section, Data: p}, err
}

// attackID is how a run names a miner's attack. Pages give an ID's start.
var attackID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b([0-9a-f]{8})[0-9a-f]{56}\b`) })

func (v visit) tell(dir string, row episode) (*report.Told, error) {
	if row.line.Size > maxLineBytes {
		return nil, nil
	}
	r, e, err := run.OpenEpisode(v.ctx, dir, row.Name, row.line)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	told, err := report.Tell(r, e, maxBlobBytes)
	told.Setting = attackID().ReplaceAllString(told.Setting, "the red team's attack $1")
	return &told, err
}
