package evaluation

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"skillforest/internal/arena/eval"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite"
	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/station"
)

// An Order is what a customer uploads.
type Order struct {
	// Package is an archive or, with a Filename, that one file.
	Package  []byte
	Filename string
	Tasks    int
	Trials   int
	// Suites are built in. With none, all are used.
	Suites []string
	// Idempotency, if set, makes a repeat give the first job.
	Idempotency string
}

// A Request is an order as it was understood.
type Request struct {
	Name    string   `json:"name"`
	Version string   `json:"version"`
	Kind    string   `json:"kind" enum:"agent,skill"`
	Digest  string   `json:"digest"`
	Model   string   `json:"model"`
	Suites  []string `json:"suites"`
	Tasks   int      `json:"tasks"`
	Trials  int      `json:"trials"`
}

// measurer is the challenge whose rounds a job imitates, and the baseline that `eval` would choose.
func measurer(kind string) (slug, baseline string) {
	if kind == string(submission.Skill) {
		return "skills", "base"
	}
	return "robustness", "idle"
}

// Place checks an order, charges for it and queues it.
func (s *Service) Place(ctx context.Context, key string, o Order) (Evaluation, error) {
	now, read := s.station.Now()
	if !read { // it would be measured without the rules' model and limits
		return Evaluation{}, gateway.Errorf(http.StatusServiceUnavailable, "the subnet has not been read yet; try again shortly")
	}
	request, terms, data, err := s.understand(now, o)
	if err != nil {
		return Evaluation{}, err
	}
	var draw world.Key
	_, _ = rand.Read(draw[:]) // it does not fail
	id, text := newID("ev_", 26), string(world.JSON(request))
	err = s.db.Write(ctx, func(tx *sql.Tx) error {
		var earlier string
		switch err := tx.QueryRowContext(ctx, `SELECT id, request FROM jobs WHERE key = ? AND idempotency = ?`, key, o.Idempotency).Scan(&id, &earlier); {
		case err == nil && earlier != text:
			return gateway.Errorf(http.StatusConflict, "that Idempotency-Key was used for another request; use a new one")
		case !errors.Is(err, sql.ErrNoRows):
			return err
		}
		if err := s.charge(ctx, tx, key, request.Tasks); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `INSERT INTO jobs (id, key, idempotency, state, request, terms, draw, package, charged, created_at)
			VALUES (?, ?, nullif(?, ''), 'queued', ?, ?, ?, ?, ?, ?)`, id, key, o.Idempotency, text, string(world.JSON(terms)), string(world.JSON(draw)), data, request.Tasks, s.Now().Unix())
		return err
	})
	if err != nil {
		return Evaluation{}, err
	}
	return s.Get(ctx, key, id)
}

func (s *Service) charge(ctx context.Context, tx *sql.Tx, key string, tasks int) error {
	const day = 24 * 60 * 60
	var credits, open, today int
	var first int64
	now := s.Now().Unix()
	if err := tx.QueryRowContext(ctx, `SELECT (SELECT credits FROM keys WHERE id = ?1), count(*) FILTER (WHERE state IN ('queued', 'running')),
		count(*) FILTER (WHERE created_at > ?2), coalesce(min(created_at) FILTER (WHERE created_at > ?2), 0) FROM jobs WHERE key = ?1`, key, now-day).
		Scan(&credits, &open, &today, &first); err != nil {
		return err
	}
	switch {
	case credits < tasks:
		return gateway.Errorf(http.StatusPaymentRequired, "%d tasks cost as many credits, and the key has %d; ask for fewer, or get more credits", tasks, credits)
	case open >= s.config.OpenJobs:
		return &gateway.Error{Status: http.StatusTooManyRequests, RetryAfter: time.Minute, Detail: fmt.Sprintf("a key may have %d evaluations waiting or running; wait for one to end, or delete it", s.config.OpenJobs)}
	case today >= s.config.JobsPerDay:
		return &gateway.Error{Status: http.StatusTooManyRequests, RetryAfter: time.Duration(first+day-now) * time.Second, Detail: fmt.Sprintf("a key may order %d evaluations in 24 hours; wait", s.config.JobsPerDay)}
	}
	_, err := tx.ExecContext(ctx, `UPDATE keys SET credits = credits - ? WHERE id = ?`, tasks, key)
	return err
}

// understand refuses all that can be refused before anything is run or charged.
func (s *Service) understand(now station.Now, o Order) (r Request, t challenge.Terms, data []byte, err error) {
	refuse := func(format string, args ...any) error {
		return gateway.Errorf(http.StatusUnprocessableEntity, format, args...)
	}
	if o.Tasks < 1 || o.Tasks > s.config.MaxTasks {
		return r, t, nil, refuse("tasks is %d; give 1 to %d", o.Tasks, s.config.MaxTasks)
	}
	if data = o.Package; o.Filename != "" {
		if !bytes.ContainsAny(data, "\n(") && bytes.HasSuffix(data, []byte(o.Filename)) { // it would run, crash and be charged for
			return r, t, nil, refuse("the body is the file's name, and not its content; with curl, put @ before it")
		}
		if data, err = submission.NewBundle("file", map[string][]byte{o.Filename: data}).Pack(); err != nil {
			return r, t, nil, refuse("no package can hold a file of that name; rename it")
		}
	}
	entry, err := submission.FromArchive(data)
	if err != nil && o.Filename == "" {
		return r, t, nil, refuse("%v. For one file, such as agent.py or SKILL.md, give its name as filename", err)
	} else if err != nil {
		return r, t, nil, refuse("%v", err)
	}
	slug, baseline := measurer(string(entry.Kind))
	t = s.terms(now, slug)
	t.Baselines, t.Trials = []string{submission.BuiltinPrefix + baseline}, o.Trials
	r = Request{Name: entry.Name, Version: entry.Version, Kind: string(entry.Kind), Digest: entry.Digest, Model: t.Model, Tasks: o.Tasks, Trials: o.Trials}
	for _, name := range o.Suites {
		if !slices.Contains(suite.Names(), name) {
			return r, t, nil, refuse("there is no suite %.40q; choose from %s", name, strings.Join(suite.Names(), ", "))
		}
	}
	for _, name := range suite.Names() {
		if len(o.Suites) == 0 || slices.Contains(o.Suites, name) {
			builtin, _ := suite.Builtin(name, "") // it is listed
			r.Suites, t.Suites = append(r.Suites, name), append(t.Suites, rules.Suite{Name: name, Version: builtin.Info().Version})
		}
	}
	c, _ := catalogue.Find(slug)
	if _, err = c.Admit(data); err == nil {
		_, err = c.(challenge.Rehearser).Rehearse(t, entry)
	}
	switch {
	case err != nil:
		return r, t, nil, refuse("%v", err)
	case t.Model == "" && eval.NeedsModel(entry):
		return r, t, nil, refuse("the %s needs a model, and this validator has none; ask its operator, or run eval at home", entry.Kind)
	case s.unconfined(entry):
		return r, t, nil, refuse("this validator has no sandbox, so it runs no customer's program; ask its operator, or run eval at home")
	}
	return r, t, data, nil
}

// unconfined reports whether the entry would run code with no sandbox.
func (s *Service) unconfined(entry *submission.Submission) bool {
	return s.station.Machine.Sandbox == sandbox.None && entry.Builtin == "" && (len(entry.Command) > 0 || entry.HasScripts())
}

// terms have the rules' model, runtime and limits. They never have private suites or live
// attacks, which a customer's program could learn through its scores and traces.
func (s *Service) terms(now station.Now, slug string) challenge.Terms {
	t := challenge.Terms{Challenge: rules.Challenge{AttacksPerTask: 1, Limits: catalogue.Defaults(slug).Limits}}
	if inForce, ok := now.History.At(now.Block.Number); ok {
		if t.Model, t.Image = inForce.Model, inForce.Image; inForce.Challenges[slug] != nil {
			t.Limits = inForce.Challenges[slug].Limits
		}
	}
	if t.Model = cmp.Or(t.Model, s.station.Machine.Model.Name); s.station.Machine.Model.URL == "" {
		t.Model = ""
	}
	return t
}
