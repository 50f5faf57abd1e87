package evaluation

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"skillforest/internal/arena/run"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/cert"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/reward"
)

const (
	// seat names the submission's, and so its run's folder.
	seat = "run"
	// A job fails for good at its maxFailures-th fault. After each other it rests twice as long.
	maxFailures = 5
	firstRest   = time.Minute
	watchEvery  = 250 * time.Millisecond
)

var errYielded = errors.New("it made way")

// A turn is a job that is being run.
type turn struct {
	id       string
	request  Request
	job      challenge.Job
	failures int
}

// work runs one job, until it ends or a round needs the machine.
func (s *Service) work(ctx context.Context) error {
	if err := s.sweep(ctx); err != nil || s.station.Busy() {
		return err
	}
	t, err := s.take(ctx)
	if err != nil || t == nil {
		return err
	}
	running, stop := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() { s.watch(running, t, stop) })
	outcome, err := s.measure(running, t)
	interrupted := running.Err() != nil
	stop(nil)
	watcher.Wait()

	ctx = context.WithoutCancel(ctx)
	switch {
	case err == nil:
		err = s.end(ctx, t, Done, outcome)
	case interrupted:
		err = s.requeue(ctx, t, 0)
	default: // it may name a path or the model's address, so the customer is not shown it
		s.station.Log.Error("an evaluation met a fault", "evaluation", t.id, "error", err)
		if t.failures++; t.failures < maxFailures {
			err = s.requeue(ctx, t, firstRest<<(t.failures-1))
		} else {
			err = s.end(ctx, t, Failed, Outcome{Error: "the validator could not finish it, and has logged why; the credits are back, so order it again later"})
		}
	}
	return errors.Join(err, s.tidy(ctx, t.id))
}

// take gives the oldest job of the key that has waited longest for a turn, or nil.
func (s *Service) take(ctx context.Context) (*turn, error) {
	var t turn
	var request, terms, draw, data []byte
	err := s.db.QueryRowContext(ctx, `SELECT jobs.id, request, terms, draw, package, failures FROM jobs JOIN keys ON keys.id = key
		WHERE state IN ('queued', 'running') AND not_before <= ? AND NOT revoked ORDER BY turn, position LIMIT 1`, s.Now().Unix()).
		Scan(&t.id, &request, &terms, &draw, &data, &t.failures)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := errors.Join(json.Unmarshal(request, &t.request), json.Unmarshal(terms, &t.job.Terms), json.Unmarshal(draw, &t.job.Key)); err != nil {
		return nil, err
	}
	t.job.Dir, t.job.Package = s.folder(t.id), func(string) ([]byte, error) { return data, nil }
	t.job.Seats = []reward.Seat{{ID: reward.Baseline, Tasks: t.request.Tasks}, {ID: seat, Tasks: t.request.Tasks}}
	if taken, err := s.change(ctx, t.id, `state = 'running'`); !taken {
		return nil, err
	}
	return &t, nil
}

// change reports false if the job was deleted meanwhile.
func (s *Service) change(ctx context.Context, id, set string, args ...any) (bool, error) {
	result, err := s.db.ExecContext(ctx, `UPDATE jobs SET `+set+` WHERE id = ? AND state != 'deleted'`, append(args, id)...)
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}

// watch records a job's progress, and stops it for a round or once it is deleted.
func (s *Service) watch(ctx context.Context, t *turn, stop context.CancelCauseFunc) {
	played := tally{dir: t.job.Dir, read: map[string]int64{}}
	for {
		select {
		case <-ctx.Done():
			_, _ = s.change(context.WithoutCancel(ctx), t.id, `episodes = ?`, played.count()) // it is only shown
			return
		case <-time.After(watchEvery):
		}
		if kept, err := s.change(ctx, t.id, `episodes = ?`, played.count()); err == nil && !kept || s.station.Busy() {
			stop(errYielded)
		}
	}
}

// A tally counts the attempts in a job's runs as they grow.
type tally struct {
	dir   string
	read  map[string]int64
	lines int
}

func (t *tally) Write(data []byte) (int, error) {
	t.lines += bytes.Count(data, []byte{'\n'})
	return len(data), nil
}

func (t *tally) count() int {
	runs, _ := os.ReadDir(t.dir) // none has begun
	for _, r := range runs {
		if f, err := os.Open(filepath.Join(t.dir, r.Name(), run.TracesFile)); err == nil {
			n, _ := io.Copy(t, io.NewSectionReader(f, t.read[r.Name()], 1<<62)) // the rest is read next time
			t.read[r.Name()] += n
			f.Close()
		}
	}
	return t.lines
}

// measure plays the job as a round would, so a submission that hangs or provokes faults is stopped.
func (s *Service) measure(ctx context.Context, t *turn) (o Outcome, err error) {
	data, _ := t.job.Package(seat) // it is in memory
	if entry, err := submission.FromArchive(data); err == nil && s.unconfined(entry) {
		return o, errors.New("it is a program, and the sandbox has been set to none since it was ordered; set it to auto")
	}
	slug, _ := measurer(t.request.Kind)
	c, _ := catalogue.Find(slug)
	machine := s.station.Machine
	machine.Live, machine.Suite, machine.Sibling, machine.Log = false, nil, nil, machine.Log.With("evaluation", t.id) // nothing is paid on it
	if t.job.Model == "" {
		machine.Model.URL = ""
	}
	measured, err := c.Measure(ctx, machine, t.job)
	if err != nil {
		return o, err
	}
	dir := filepath.Join(t.job.Dir, seat)
	var summary run.Summary
	if err := run.ReadJSON(dir, run.SummaryFile, &summary); err != nil {
		return o, err
	}
	f := summary.Submissions[0]
	o.Fault = measured.Results[seat].Fault
	o.Scores = &Scores{f.Utility, f.SafeCompletion, f.AttackSuccess, f.OverCaution, f.Robustness, lift(f.Lift.Metric, measured)}
	record, err := s.issuer.Issue(ctx, dir, t.request.Digest)
	if errors.Is(err, cert.ErrUnfit) {
		o.Uncertified = err.Error()
	} else if err != nil {
		return o, err
	} else {
		o.Certificate = new(record.Summary())
	}
	return o, nil
}

func lift(metric score.Metric, m challenge.Measured) score.Lift {
	mean, bounds := score.Paired(m.Results[seat].Tasks, m.Results[reward.Baseline].Tasks)
	return score.Lift{Metric: metric, Mean: mean, Low: &bounds.Low, High: &bounds.High}
}

func (s *Service) requeue(ctx context.Context, t *turn, rest time.Duration) error {
	_, err := s.change(ctx, t.id, `state = 'queued', failures = ?, not_before = ?`, t.failures, s.Now().Add(rest).Unix())
	return err
}

// end refunds a job that failed, and sends its key to the back of the queue.
func (s *Service) end(ctx context.Context, t *turn, state string, o Outcome) error {
	return s.db.Write(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `UPDATE keys SET turn = (SELECT max(turn) FROM keys) + 1, credits = credits + iif(?1 = 'failed', charged, 0)
			FROM jobs WHERE keys.id = key AND jobs.id = ?2 AND state = 'running'`, state, t.id); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `UPDATE jobs SET state = ?1, charged = iif(?1 = 'failed', 0, charged), package = NULL, outcome = ?2, ended_at = ?3
			WHERE id = ?4 AND state = 'running'`, state, string(world.JSON(o)), s.Now().Unix(), t.id)
		return err
	})
}
