// Package evaluation measures the uploads of customers who have an API key.
// docs/api.md is its manual.
package evaluation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"skillforest/internal/subnet/cert"
	"skillforest/internal/subnet/market"
	"skillforest/internal/subnet/station"
)

// Config is the operator's. A limit that is 0 has its default.
type Config struct {
	// FreeCredits come with a new key. A credit pays for one task.
	FreeCredits *int64 `toml:"free_credits"`
	// These are for each key.
	RequestsPerMinute int `toml:"requests_per_minute"`
	JobsPerDay        int `toml:"evaluations_per_day"`
	OpenJobs          int `toml:"open_evaluations"`
	// MaxTasks bounds one job, and KeepDays is how long it is kept once it has ended.
	MaxTasks int `toml:"max_tasks"`
	KeepDays int `toml:"keep_days"`
}

const (
	maxLimit = 1_000_000
	// maxTasks is the most that a seat may have.
	maxTasks = 10_000
)

// WithDefaults fills in what is left out.
func (c Config) WithDefaults() Config {
	return Config{
		cmp.Or(c.FreeCredits, new(int64(240))), cmp.Or(c.RequestsPerMinute, 120), cmp.Or(c.JobsPerDay, 50),
		cmp.Or(c.OpenJobs, 4), cmp.Or(c.MaxTasks, 480), cmp.Or(c.KeepDays, 30),
	}
}

// Validate names what is out of range.
func (c Config) Validate() error {
	c = c.WithDefaults()
	within := func(name string, value, least, most int) error {
		if value < least || value > most {
			return fmt.Errorf("api.%s is %d; give %d to %d", name, value, least, most)
		}
		return nil
	}
	return cmp.Or(
		within("free_credits", int(*c.FreeCredits), 0, maxLimit), within("requests_per_minute", c.RequestsPerMinute, 1, maxLimit),
		within("evaluations_per_day", c.JobsPerDay, 1, maxLimit), within("open_evaluations", c.OpenJobs, 1, 100),
		within("max_tasks", c.MaxTasks, 1, maxTasks), within("keep_days", c.KeepDays, 1, 3650),
	)
}

// A Service is a station.Service.
type Service struct {
	*Accounts
	config  Config
	station *station.Station
	issuer  *cert.Issuer
	limits  limiters
	// swept is the Unix time at which ended jobs were last cleared away.
	swept int64
}

// Open adds its routes to the station.
func Open(ctx context.Context, st *station.Station, c Config, issuer *cert.Issuer, shop *market.Market) (*Service, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	accounts, err := OpenAccounts(ctx, st.Dir)
	if err != nil {
		return nil, err
	}
	// Whatever was running died with the last process.
	if _, err := accounts.db.ExecContext(ctx, `UPDATE jobs SET state = 'queued' WHERE state = 'running'`); err != nil {
		return nil, errors.Join(err, accounts.Close())
	}
	s := &Service{Accounts: accounts, config: c.WithDefaults(), station: st, issuer: issuer}
	s.serve()
	if shop != nil {
		shop.SellCredits(creditor{accounts})
	}
	return s, nil
}

// Jobs implements station.Service.
func (s *Service) Jobs() map[string]func(context.Context) error {
	return map[string]func(context.Context) error{"evaluations": s.work}
}

// runsDir holds a folder for each job.
const runsDir = "evaluations"

func (s *Service) folder(id string) string { return filepath.Join(s.station.Dir, runsDir, id) }
