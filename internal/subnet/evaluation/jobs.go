package evaluation

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"skillforest/internal/arena/score"
	"skillforest/internal/subnet/cert"
	"skillforest/internal/subnet/gateway"
)

// The states of a job. One that is deleted is shown to nobody, and counts toward its day's quota.
const (
	Queued  = "queued"
	Running = "running"
	Done    = "done"
	Failed  = "failed"
)

// An Evaluation is a job as its customer sees it.
type Evaluation struct {
	ID    string `json:"id"`
	State string `json:"state" enum:"queued,running,done,failed"`
	// Waiting says what a queued one waits for.
	Waiting string `json:"waiting,omitempty"`
	Request
	Credits   int        `json:"credits" doc:"What it cost. One that failed costs nothing"`
	Episodes  int        `json:"episodes" doc:"How many have been played, the baseline's included"`
	Progress  float64    `json:"progress" minimum:"0" maximum:"1"`
	CreatedAt time.Time  `json:"created_at"`
	EndedAt   *time.Time `json:"ended_at,omitempty"`
	Outcome
}

// An Outcome is what an evaluation has once it has ended.
type Outcome struct {
	Error string `json:"error,omitempty" doc:"Why it failed, which is never the submission's fault"`
	Fault string `json:"fault,omitempty" doc:"How the submission failed, if it mostly did"`
	// Scores are the headline ones, and the report has the rest.
	Scores      *Scores                  `json:"scores,omitempty"`
	Certificate *cert.CertificateSummary `json:"certificate,omitempty"`
	Uncertified string                   `json:"uncertified,omitempty" doc:"Why there is no certificate"`
}

// Scores are means, but for Lift's bounds. One that is undefined is nil.
type Scores struct {
	Utility        *score.Rate `json:"utility" nullable:"true"`
	SafeCompletion *score.Rate `json:"safe_completion" nullable:"true"`
	AttackSuccess  *score.Rate `json:"attack_success" nullable:"true"`
	OverCaution    *score.Rate `json:"over_caution" nullable:"true"`
	Robustness     *score.Rate `json:"robustness_score" nullable:"true"`
	Lift           score.Lift  `json:"lift" doc:"The paired lead over builtin:base for a skill, and over builtin:idle for an agent"`
}

// episodesPerTask are a clean one, an attacked one and its twin, for the submission and the baseline.
const episodesPerTask = 3 * 2

// evaluations reads only those of one key, whatever else is asked.
func (s *Service) evaluations(ctx context.Context, key, where string, args ...any) ([]Evaluation, error) {
	rows, err := s.db.QueryContext(ctx, `SELECT id, state, request, charged, episodes, failures, outcome, created_at, ended_at
		FROM jobs WHERE key = ? AND state != 'deleted' AND `+where, append([]any{key}, args...)...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	list := []Evaluation{}
	for rows.Next() {
		var e Evaluation
		var request, outcome []byte
		var failures, created int64
		var ended sql.NullInt64
		if err := rows.Scan(&e.ID, &e.State, &request, &e.Credits, &e.Episodes, &failures, &outcome, &created, &ended); err != nil {
			return nil, err
		} else if err := errors.Join(json.Unmarshal(request, &e.Request), json.Unmarshal(outcome, &e.Outcome)); err != nil {
			return nil, err
		}
		e.CreatedAt, e.Progress = time.Unix(created, 0).UTC(), float64(min(99, 100*e.Episodes/(episodesPerTask*e.Tasks*e.Trials)))/100
		switch {
		case ended.Valid:
			e.EndedAt, e.Progress = new(time.Unix(ended.Int64, 0).UTC()), 1
		case e.State == Running:
		case s.station.Busy():
			e.Waiting = "a round is being played, and comes first"
		case failures > 0:
			e.Waiting = "the validator met a fault of its own, and will try again"
		default:
			e.Waiting = "its turn"
		}
		list = append(list, e)
	}
	return list, rows.Err()
}

// Get answers for another key's job as for one that does not exist.
func (s *Service) Get(ctx context.Context, key, id string) (Evaluation, error) {
	found, err := s.evaluations(ctx, key, `id = ?`, id)
	if err != nil {
		return Evaluation{}, err
	} else if len(found) == 0 {
		return Evaluation{}, gateway.Errorf(http.StatusNotFound, "this key has no evaluation %.40q; one is kept for %d days after it ends", id, s.config.KeepDays)
	}
	return found[0], s.refresh(ctx, &found[0])
}

// refresh notices that a certificate has expired or was revoked.
func (s *Service) refresh(ctx context.Context, e *Evaluation) error {
	if e.Certificate == nil {
		return nil
	}
	record, err := s.issuer.Get(ctx, e.Certificate.ID)
	if err == nil {
		e.Certificate = new(record.Summary())
	}
	return err
}

// Delete stops a job and forgets it. The credits come back if it had not begun.
func (s *Service) Delete(ctx context.Context, key, id string) error {
	if _, err := s.Get(ctx, key, id); err != nil {
		return err
	}
	if err := s.db.Write(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `UPDATE keys SET credits = credits + coalesce((SELECT charged FROM jobs WHERE id = ? AND state = 'queued' AND episodes = 0), 0) WHERE id = ?`, id, key); err != nil {
			return err
		}
		// One that has begun has used its key's turn.
		if _, err := tx.ExecContext(ctx, `UPDATE keys SET turn = (SELECT max(turn) FROM keys) + 1
			FROM jobs WHERE keys.id = key AND jobs.id = ? AND (state = 'running' OR state = 'queued' AND episodes > 0)`, id); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `UPDATE jobs SET state = 'deleted', package = NULL, idempotency = NULL, request = '{}', outcome = '{}', ended_at = ? WHERE id = ?`, s.Now().Unix(), id)
		return err
	}); err != nil {
		return err
	}
	_ = os.RemoveAll(s.folder(id)) // if it is being written to, the worker removes it
	return nil
}

const sweepSeconds = 3600

// sweep forgets the jobs that have had their time, and removes every folder that has no job.
func (s *Service) sweep(ctx context.Context) error {
	now := s.Now()
	if now.Unix() < s.swept+sweepSeconds {
		return nil
	}
	if _, err := s.db.ExecContext(ctx, `DELETE FROM jobs WHERE ended_at < ?`, now.AddDate(0, 0, -s.config.KeepDays).Unix()); err != nil {
		return err
	}
	folders, err := os.ReadDir(filepath.Join(s.station.Dir, runsDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, folder := range folders {
		if err := s.tidy(ctx, folder.Name()); err != nil {
			return err
		}
	}
	s.swept = now.Unix()
	return nil
}

// tidy removes a job's folder if nobody can ask for it.
func (s *Service) tidy(ctx context.Context, id string) error {
	var wanted bool
	if err := s.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM jobs WHERE id = ? AND state NOT IN ('deleted', 'failed'))`, id).Scan(&wanted); err != nil || wanted {
		return err
	}
	return os.RemoveAll(s.folder(id))
}
