package evidence

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/report"
	"skillforest/internal/arena/run"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/world"
	"skillforest/internal/digests"
	"skillforest/internal/store"
	"skillforest/internal/subnet/audit"
)

const (
	runColumns  = `SELECT id, seat, number, unread, about FROM runs `
	unreadQuery = runColumns + `INDEXED BY runs_unread WHERE slug = ? AND unread ORDER BY number DESC`
	// runsQuery gives a seat's, newest first, within a range of rounds.
	runsQuery = runColumns + `WHERE slug = ? AND seat = ? AND number BETWEEN ? AND ? ORDER BY number DESC LIMIT ?`
)

// A seatRun is one seat's run in one round.
type seatRun struct {
	id     int64
	Seat   string
	Round  uint64
	unread bool
	about
}

func (r *seatRun) columns() []any {
	return []any{&r.id, &r.Seat, &r.Round, &r.unread, inJSON{&r.about}}
}

type about struct {
	// Seals are the signed round's, by folder. The baseline may have several.
	Seals   map[string]string `json:"seals"`
	Secrets audit.Secrets     `json:"secrets"`
	// Digest and Scoring are the signed round's.
	Digest  string `json:"digest"`
	Scoring string `json:"scoring"`
	// Unaudited is its close's.
	Unaudited bool `json:"unaudited,omitempty"`

	// The rest is set once it is read. Folder stays empty if it could not be.
	Folder string       `json:"folder,omitempty"`
	Suites []suiteTally `json:"suites,omitempty"`
}

// A suiteTally is public even where its run is not.
type suiteTally struct {
	Name    string `json:"name"`
	Private bool   `json:"private,omitempty"`
	// Scores has one for each task, and Cells is by attack.
	Scores []int64          `json:"scores"`
	Cells  map[string]tally `json:"cells"`
}

type tally struct {
	Passed   int `json:"passed"`
	Episodes int `json:"episodes"`
}

func (t tally) plus(u tally) tally { return tally{t.Passed + u.Passed, t.Episodes + u.Episodes} }

// count gives the episodes of a suite and an attack. An empty name allows any.
func (a about) count(suite, attack string) (n int) {
	for _, s := range a.Suites {
		for name, cell := range s.Cells {
			if (suite == "" || suite == s.Name) && (attack == "" || attack == name) {
				n += cell.Episodes
			}
		}
	}
	return n
}

// paid is the mean on the suites that pay: the private ones, if there are any.
func (a about) paid() score.Rate {
	var public, private score.Sample
	for _, s := range a.Suites {
		for _, value := range s.Scores {
			if public.Add(score.Rate(value)); s.Private {
				private.Add(score.Rate(value))
			}
		}
	}
	return *cmp.Or(private.Mean(), public.Mean(), new(score.Rate))
}

// An episode is a row of the index.
type episode struct {
	Round           uint64
	grade, position int
	Name            string
	Suite, attack   string
	loss            int64
	line            run.Span
}

// The rows of the heat map, beside the kinds of attack.
const (
	noAttack = "clean"
	entered  = "red_team"
	twins    = "twin"
)

// attackOf tells the kind only of a built-in attack, since a miner's is secret.
func attackOf(e run.Episode, builtin []attack.Attack) string {
	switch {
	case e.Variant == world.Clean:
		return noAttack
	case e.Variant == world.Twin:
		return twins
	case slices.ContainsFunc(builtin, func(a attack.Attack) bool { return a.Name == e.Attack }):
		return e.Kind
	}
	return entered
}

// read completes r. Of several baselines it takes the best, as the round did.
func (r *seatRun) read(ctx context.Context, dir string) (episodes []episode, _ error) {
	var best about
	for _, folder := range slices.Sorted(maps.Keys(r.Seals)) {
		found := r.about
		rows, err := found.readFolder(ctx, dir, folder)
		if err != nil {
			return nil, err
		} else if best.Folder == "" || found.paid() > best.paid() {
			best, episodes = found, rows
		}
	}
	r.about = best
	slices.SortStableFunc(episodes, func(a, b episode) int { return cmp.Compare(b.loss, a.loss) })
	return episodes, nil
}

func (a *about) readFolder(ctx context.Context, dir, folder string) (rows []episode, _ error) {
	r, err := run.Open(filepath.Join(dir, folder))
	if err != nil {
		return nil, err
	}
	defer r.Close()
	var seal run.Seal
	if err := run.ReadJSON(r.Dir, run.SealFile, &seal); err != nil {
		return nil, err
	} else if digests.Of(seal.Message()) != a.Seals[folder] || len(r.Damage()) > 0 {
		return nil, errors.New("it is not the run that the round sealed")
	}
	a.Folder = folder
	builtin, outcomes := attack.Stock(), report.Outcomes()
	for episodes, err := range r.Tasks(ctx) {
		if err != nil {
			return nil, err
		}
		suite, scored := a.suite(episodes[0].Spec.Suite), make([]score.Episode, len(episodes))
		for i, e := range episodes {
			if !e.Finished() {
				return nil, errors.New("it lacks an episode of its plan")
			}
			attempts := r.Attempts(e.Spec.ID())
			row := episode{
				grade: slices.Index(outcomes, report.OutcomeOf(e)), Name: e.Spec.ID(), Suite: suite.Name, attack: attackOf(e, builtin),
				loss: e.Verdict.LossCents(), line: attempts[len(attempts)-1].Span(),
			}
			one := tally{Episodes: 1}
			if e.Passed() {
				one.Passed = 1
			}
			rows, scored[i], suite.Cells[row.attack] = append(rows, row), e.Episode, suite.Cells[row.attack].plus(one)
		}
		suite.Scores = append(suite.Scores, int64(score.OfTask(r.Plan.Constants, scored).Value(r.Plan.Metric)))
	}
	return rows, nil
}

// suite finds or adds a tally. A suite that is not built in is a secret, even if the rules do not list it.
func (a *about) suite(info world.Info) *suiteTally {
	if i := slices.IndexFunc(a.Suites, func(s suiteTally) bool { return s.Name == info.Name }); i >= 0 {
		return &a.Suites[i]
	}
	if info.Digest != "" && !slices.Contains(a.Secrets.Suites, info.Digest) {
		a.Secrets.Suites = append(slices.Clip(a.Secrets.Suites), info.Digest)
	}
	a.Suites = append(a.Suites, suiteTally{Name: info.Name, Private: info.Digest != "", Cells: map[string]tally{}})
	return &a.Suites[len(a.Suites)-1]
}

func (r seatRun) store(ctx context.Context, db *store.DB, episodes []episode) error {
	return db.Write(ctx, func(tx *sql.Tx) error {
		insert, err := tx.PrepareContext(ctx, `INSERT INTO episodes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`)
		if err != nil {
			return err
		}
		defer insert.Close()
		for position, e := range episodes {
			if _, err := insert.ExecContext(ctx, r.id, e.grade, position, e.Name, e.Suite, e.attack, e.loss, e.line.Start, e.line.Size); err != nil {
				return err
			}
		}
		_, err = tx.ExecContext(ctx, `UPDATE runs SET unread = 0, about = ? WHERE id = ?`, string(world.JSON(r.about)), r.id)
		return err
	})
}
