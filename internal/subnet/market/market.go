// Package market sells premium skills, funded tracks and API credits. Package ledger
// keeps its money, and package client is its users' side. docs/market.md is the manual.
//
// The rules name one validator as operator, and only that one has goods. A page may call
// Stage, Listings, Tracks and Revenue on any: where there is no market, they find nothing.
package market

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"

	"skillforest/internal/bittensor/btauth"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/store"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/market/ledger"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/station"
)

// The files in a data folder.
const (
	File       = "market.sqlite3"
	LedgerFile = "ledger.sqlite3"
)

//go:embed migrations
var migrations embed.FS

// Config is the operator's. A number that is 0 has its default.
type Config struct {
	// Operate agrees to keep the market, once the rules name this validator as its operator.
	Operate   bool      `toml:"operate"`
	MinPayout chain.Rao `toml:"min_payout_rao"`
	// RequestsPerMinute are the signed ones from one address.
	RequestsPerMinute int `toml:"requests_per_minute"`
}

const (
	defaultRequests = 600
	maxRequests     = 1_000_000
)

// Validate names what is out of range.
func (c Config) Validate() error {
	if c.MinPayout > ledger.MaxAmount {
		return fmt.Errorf("market.min_payout_rao is %d; give at most %d", c.MinPayout, ledger.MaxAmount)
	} else if c.RequestsPerMinute < 0 || c.RequestsPerMinute > maxRequests {
		return fmt.Errorf("market.requests_per_minute is %d; give 1 to %d", c.RequestsPerMinute, maxRequests)
	}
	return nil
}

// A Market is a station.Service, and safe for concurrent use.
type Market struct {
	station  *station.Station
	config   Config
	verifier *btauth.Verifier
	callers  callers
	creditor Creditor
	// opened is nil until the rules have named this validator.
	opened atomic.Pointer[shop]
}

// A shop is a market that is operated here.
type shop struct {
	*Market
	db     *store.DB
	ledger *ledger.Ledger
	// watching is held while blocks are read, and changing by whatever reads goods or invoices and then writes them.
	watching, changing sync.Mutex
	// rescored is the standing of premium that the listings have. It belongs to the job.
	rescored *round.Standing
}

// Open adds its routes to the station. It opens no file.
func Open(_ context.Context, st *station.Station, c Config) (*Market, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	m := &Market{station: st, config: c, verifier: btauth.NewVerifier(btauth.Config{Receiver: st.Hotkey.ID()})}
	m.callers.perMinute = cmp.Or(c.RequestsPerMinute, defaultRequests)
	m.serve()
	return m, nil
}

// Jobs implements station.Service.
func (m *Market) Jobs() map[string]func(context.Context) error {
	return map[string]func(context.Context) error{"market": m.work}
}

func (m *Market) work(ctx context.Context) error {
	now, _ := m.station.Now()
	if m.opened.Load() == nil {
		if err := m.open(ctx, now); err != nil {
			return err
		}
	}
	s := m.opened.Load()
	if s == nil {
		return nil
	}
	s.watching.Lock()
	err := s.watch(ctx)
	s.watching.Unlock()
	if terms := now.History.Market(now.Block.Number); terms != nil && terms.Operator == m.station.Hotkey.ID() && terms.Account != s.ledger.Account() {
		err = errors.Join(err, fmt.Errorf("the rules name a new account, so nothing is sold; pay out the old one, stop the validator, and move %s away", LedgerFile))
	}
	return errors.Join(err, s.rescore(ctx, now), s.settleTracks(ctx, now), s.sharePool(ctx, now))
}

// open goes by the last rules that named this validator, which still owes what it sold under them.
func (m *Market) open(ctx context.Context, now station.Now) error {
	var terms *rules.Market
	for _, r := range now.History {
		if r.Market != nil && r.Market.Operator == m.station.Hotkey.ID() && r.FromBlock <= now.Block.Number {
			terms = r.Market
		}
	}
	if !m.config.Operate {
		if stage := m.Stage(); stage.Number >= rules.WithRevenue && stage.Terms.Operator == m.station.Hotkey.ID() {
			return errors.New("the rules name this validator as the market's operator; set operate = true under [market], or ask the owner to name another")
		}
		return nil
	} else if terms == nil {
		return nil
	}
	books, err := ledger.Open(ctx, filepath.Join(m.station.Dir, LedgerFile), m.station.Chain, terms.Account)
	if err != nil {
		return err
	}
	files, _ := fs.Sub(migrations, "migrations") // the name is valid
	db, err := store.Open(ctx, filepath.Join(m.station.Dir, File), store.Schema{Name: "market", Migrations: files})
	if err != nil {
		return errors.Join(err, books.Close())
	}
	m.opened.Store(&shop{Market: m, db: db, ledger: books})
	return nil
}

// Close implements station.Service.
func (m *Market) Close() error {
	if s := m.opened.Load(); s != nil {
		return errors.Join(s.db.Close(), s.ledger.Close())
	}
	return nil
}

// watch books the new blocks, and hands over what they paid for.
func (s *shop) watch(ctx context.Context) error {
	return errors.Join(s.ledger.Watch(ctx), s.deliver(ctx))
}

func (s *shop) deliver(ctx context.Context) error {
	return errors.Join(
		s.ledger.Deliver(ctx, ledger.Skill, s.deliverSkill),
		s.ledger.Deliver(ctx, ledger.Track, s.deliverTrack),
		s.ledger.Deliver(ctx, ledger.Credits, s.deliverCredits))
}

// selling gives the terms of a new sale.
func (s *shop) selling() (*rules.Market, error) {
	if stage := s.Stage(); stage.Selling {
		return stage.Terms, nil
	}
	return nil, gateway.Errorf(http.StatusConflict, "under the rules in force this validator sells nothing; see: skillforest market status")
}

func refuse(format string, args ...any) error {
	return gateway.Errorf(http.StatusUnprocessableEntity, format, args...)
}
