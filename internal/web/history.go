package web

import (
	"cmp"
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"skillforest/internal/arena/score"
	"skillforest/internal/store"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/station"
)

//go:embed migrations
var migrations embed.FS

// A history is what pages need of the past, so that none reads signed rounds, and the
// forest outlasts pruning. If its file is lost, all comes back but what only a past
// standing or a pruned package said.
type history struct {
	db *store.DB
	// version counts the writes.
	version atomic.Int64
	// followed is by slug, and only the job uses it.
	followed map[string]progress
}

type progress struct {
	standing *round.Standing
	closed   uint64
	pending  bool
}

func openHistory(ctx context.Context, dir string) (*history, error) {
	files, _ := fs.Sub(migrations, "migrations") // the name is valid
	db, err := store.Open(ctx, filepath.Join(dir, "dashboard.sqlite3"), store.Schema{Name: "dashboard", Migrations: files, Scattered: true})
	return &history{db: db, followed: map[string]progress{}}, err
}

// follow catches up with each challenge that has moved.
func (h *history) follow(ctx context.Context, lanes []station.Lane) (failures error) {
	for _, lane := range lanes {
		if err := h.followLane(ctx, lane); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", lane.Slug, err))
		}
	}
	return failures
}

func (h *history) followLane(ctx context.Context, lane station.Lane) (err error) {
	var now progress
	if now.closed, now.pending, err = lane.Progress(ctx); err != nil {
		return err
	}
	if now.standing, err = lane.Standing(ctx); err != nil || now.closed == 0 || now == h.followed[lane.Slug] {
		return err
	}
	statuses, err := lane.Statuses(ctx, round.Filter{})
	if err != nil {
		return err
	}
	if err := h.db.Write(ctx, func(tx *sql.Tx) error {
		if err := addRounds(ctx, tx, lane, now.closed); err != nil {
			return err
		}
		return noteStatuses(ctx, tx, lane.Slug, now.closed, statuses)
	}); err != nil {
		return err
	}
	h.followed[lane.Slug] = now
	h.version.Add(1)
	return nil
}

// A result is a seat's mean over the tasks of one round, with its 95% interval.
type result struct {
	Round, Tasks    int
	Mean, Low, High score.Rate
}

func resultOf(number uint64, tasks []score.Rate) result {
	var sample score.Sample
	for _, task := range tasks {
		sample.Add(task)
	}
	c := score.Defaults()
	bounds := sample.Student(c.Confidence, c.PriorSquares, score.Interval{High: score.One})
	return result{int(number), len(tasks), *sample.Mean(), bounds.Low, bounds.High}
}

// addRounds reads the signed rounds that are new. They are signed in order, so none is missed.
func addRounds(ctx context.Context, tx *sql.Tx, lane station.Lane, closed uint64) error {
	var last uint64
	if err := tx.QueryRowContext(ctx, `SELECT coalesce(max(number), 0) FROM rounds WHERE challenge = ?`, lane.Slug).Scan(&last); err != nil {
		return err
	}
	results, seen := map[string]result{}, map[string]bool{}
	var entries, rounds [][]any
	for n := last + 1; n <= closed; n++ {
		data, err := lane.Signed(ctx, n)
		if errors.Is(err, round.ErrNotFound) {
			continue
		} else if err != nil {
			return err
		}
		r, _, err := round.Open(data)
		if err != nil {
			return err
		}
		for _, e := range r.Entries {
			if !seen[e.ID] {
				seen[e.ID], entries = true, append(entries, []any{e.ID, e.Hotkey, e.Digest, e.Block, n})
			}
		}
		var best, baseline *score.Rate
		measured := 0
		for id, seat := range r.Results {
			if len(seat.Tasks) == 0 {
				continue
			}
			results[id] = resultOf(n, seat.Tasks)
			if mean := results[id].Mean; id == reward.Baseline {
				baseline = &mean
			} else if measured++; best == nil || mean > *best {
				best = &mean
			}
		}
		if baseline == nil { // a book's marks are no scores
			best = nil
		}
		rounds = append(rounds, []any{n, r.Close.Number, measured, r.Episodes, best, baseline})
	}
	var seats [][]any
	for id, r := range results {
		seats = append(seats, []any{id, r.Round, r.Tasks, r.Mean, r.Low, r.High})
	}
	return errors.Join(
		insert(ctx, tx, lane.Slug, rounds, `INSERT INTO rounds VALUES (?, ?, ?, ?, ?, ?, ?)`),
		insert(ctx, tx, lane.Slug, seats, `INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?, ?, ?, ?)`),
		insert(ctx, tx, lane.Slug, entries, addEntry+`DO NOTHING`))
}

// positionOf is a query for an entry of the challenge ?1.
func positionOf(id string) string {
	return `(SELECT position FROM entries o INDEXED BY entries_by_id WHERE o.challenge = ?1 AND ` + store.ByTail("o.id", id) + `)`
}

const outgrown = `'` + string(reward.Outgrown) + `'`

var (
	// addEntry lacks what to do with one that is known.
	addEntry = `INSERT INTO entries (position, challenge, id, hotkey, digest, block, round) VALUES (` + positionOf("?2") + `, ?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT `

	inherits = `(gain IS NOT NULL AND ?8 IS NOT NULL AND (SELECT stage FROM entries r WHERE r.position = ` + positionOf("entries.rival") + `) = ` + outgrown + `)`
	// noteStatus leaves the block to addEntry, since to set it rewrites two indexes even if it stays the same.
	noteStatus = `UPDATE entries SET name = ?3, parent = ?4, stage = ?6, score = coalesce(?7, score),
		rival = iif(?5 = '' OR ` + inherits + `, rival, ?5), gain = iif(?6 = ` + outgrown + ` OR ` + inherits + `, gain, ?8)
		WHERE position = ` + positionOf("?2")
)

// noteStatuses keeps what a standing will forget. A gain outlasts its hold only if the
// ladder outgrew it: one that was demoted, or undone by an audit, is no longer confirmed.
// The next holder then inherits its ground, but keeps here the rival and the gain that were its own.
func noteStatuses(ctx context.Context, tx *sql.Tx, slug string, closed uint64, statuses []round.Status) error {
	slices.SortFunc(statuses, func(a, b round.Status) int {
		return cmp.Or(cmp.Compare(a.Seniority, b.Seniority), cmp.Compare(a.ID, b.ID))
	})
	var entries, notes [][]any
	for _, s := range statuses {
		if s.Package == nil || s.Package.Attack || s.Seniority == 0 || s.Closed == reward.Forgotten {
			continue
		}
		var gain *score.Rate
		if s.Stage == reward.Holding {
			gain = s.Lead
		}
		entries = append(entries, []any{s.ID, s.Hotkey, s.Package.Digest, s.Seniority, closed})
		notes = append(notes, []any{s.ID, nameOf(s), s.Package.Parent, s.Rival, stageOf(s.Standing), s.EMA, gain})
	}
	return errors.Join(
		insert(ctx, tx, slug, entries, addEntry+`DO UPDATE SET block = excluded.block WHERE block != excluded.block`),
		insert(ctx, tx, slug, notes, noteStatus))
}

func nameOf(s round.Status) string {
	return strings.TrimSpace(s.Package.Name + " " + s.Package.Version)
}

func stageOf(s reward.Standing) stage { return stage(cmp.Or(string(s.Closed), string(s.Stage))) }

// insert runs a statement for each row, with the slug before its values.
func insert(ctx context.Context, tx *sql.Tx, slug string, rows [][]any, query string) error {
	statement, err := tx.PrepareContext(ctx, query)
	if err != nil {
		return err
	}
	defer statement.Close()
	for _, row := range rows {
		if _, err := statement.ExecContext(ctx, append([]any{slug}, row...)...); err != nil {
			return err
		}
	}
	return nil
}
