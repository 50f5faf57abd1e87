// Package alone runs one challenge as a master of BASE or Cortex does: in a container,
// with no chain. It stands in for the chain's order, clock and randomness, and leaves
// the rest to the same round.Driver as a validator's. docs/base.md is the manual.
package alone

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/store"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/rules"
)

// File holds the secret seed, the order of arrival and the clock.
const File = "host.sqlite3"

//go:embed migrations
var migrations embed.FS

// A Host is one challenge on one folder.
type Host struct {
	Config
	lock   io.Closer
	db     *store.DB
	driver *round.Driver
	// door checks the uploads that no master has checked.
	door *gateway.Gateway
	seed world.Key
	// rules are the operator's, before any suite of the host's own is added.
	rules   *rules.Rules
	sources map[string][]byte

	// arriving makes each arrival wholly before or after a close.
	arriving sync.Mutex

	mu sync.Mutex
	// trouble is why the last Tick failed.
	trouble error
	checked bool
	// inForce is the digest of the open round's rules.
	inForce string
}

// Open takes the folder, and is quick: all that needs a model or much time is left to Tick.
func Open(ctx context.Context, c Config) (_ *Host, err error) {
	h := &Host{Config: c}
	defer func() {
		if err != nil {
			_ = h.Close()
		}
	}()
	if h.lock, err = store.Claim(c.Dir); errors.Is(err, store.ErrClaimed) {
		return nil, fmt.Errorf("another process is using %s; stop it, or set CHALLENGE_STATE_DIR to another folder", c.Dir)
	} else if err != nil {
		return nil, fmt.Errorf("the state cannot be kept (%w); set CHALLENGE_STATE_DIR to a folder that user %d can write", err, os.Getuid())
	}
	if err := h.readRules(ctx); err != nil {
		return nil, err
	}
	files, _ := fs.Sub(migrations, "migrations") // the name is valid
	if h.db, err = store.Open(ctx, filepath.Join(c.Dir, File), store.Schema{Name: "host", Migrations: files}); err != nil {
		return nil, err
	}
	if err := h.readSeed(ctx); err != nil {
		return nil, err
	}
	machine := c.Machine
	machine.Log, machine.Suite = c.Log, h.suiteSource
	if h.driver, err = round.NewDriver(ctx, round.Config{
		Dir: c.Dir, Netuid: h.Netuid, Slug: c.Slug, Challenge: c.Challenge, Machine: machine, Signer: wallet.FromSeed(h.seed.Derive("signer")),
		Noticeboard: noticeboard{h},
	}); err != nil {
		return nil, err
	}
	if h.door, err = gateway.Open(ctx, gateway.Config{Dir: c.Dir, Now: c.Now, Log: c.Log}); err != nil {
		return nil, err
	}
	h.door.Mount(gateway.Inside{Slug: c.Slug, Upload: func(ctx context.Context, hotkey account.ID, data []byte) (any, error) {
		return h.arrive(ctx, hotkey, nil, data)
	}})
	return h, nil
}

// readSeed makes the seed if there is none, and refuses another challenge's folder.
func (h *Host) readSeed(ctx context.Context) error {
	_, _ = rand.Read(h.seed[:]) // it never fails
	if _, err := h.db.ExecContext(ctx, `INSERT INTO host SELECT ?, ?, ?, 0, 1, ? WHERE NOT EXISTS (SELECT 1 FROM host)`,
		h.Kind, h.Slug, h.seed[:], h.Now().UnixMilli()); err != nil {
		return err
	}
	var kind, slug string
	var seed []byte
	if err := h.db.QueryRowContext(ctx, `SELECT kind, slug, seed FROM host`).Scan(&kind, &slug, &seed); err != nil {
		return err
	}
	if kind != h.Kind || slug != h.Slug {
		return fmt.Errorf("%s holds the challenge %s under the slug %s; set CHALLENGE_STATE_DIR to another folder", h.Dir, kind, slug)
	}
	copy(h.seed[:], seed)
	return nil
}

// Signer is the key that signs its rounds and rules.
func (h *Host) Signer() account.ID { return h.driver.Signer.ID() }

// Close lets the folder go.
func (h *Host) Close() (err error) {
	if h.door != nil {
		err = h.door.Close()
	}
	if h.driver != nil {
		err = errors.Join(err, h.driver.Release())
	}
	if h.db != nil {
		err = errors.Join(err, h.db.Close())
	}
	if h.lock != nil {
		err = errors.Join(err, h.lock.Close())
	}
	return err
}

const (
	// shutdownGrace is within the ten seconds after which Docker kills.
	shutdownGrace = 5 * time.Second
	retryPause    = time.Minute
	// metagraphAge is as long as BASE keeps one.
	metagraphAge = 5 * time.Minute
)

// Serve answers requests and plays rounds until ctx ends. A round that it cuts short
// resumes at the next start.
func (h *Host) Serve(ctx context.Context, listener net.Listener) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	server := &http.Server{
		Handler: h.Handler(), ErrorLog: slog.NewLogLogger(h.Log.Handler(), slog.LevelDebug), MaxHeaderBytes: 64 << 10,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 3 * time.Minute, WriteTimeout: 5 * time.Minute, IdleTimeout: time.Minute,
	}
	if h.token() == "" {
		h.Log.Warn("there is no token, so the internal routes answer 503; set CHALLENGE_SHARED_TOKEN or CHALLENGE_SHARED_TOKEN_FILE")
	}
	var group sync.WaitGroup
	group.Go(func() { h.repeat(ctx, "cannot measure", h.Tick) })
	if h.MasterURL != "" {
		group.Go(func() {
			h.repeat(ctx, "cannot read the metagraph", func(ctx context.Context) (time.Duration, error) { return metagraphAge, h.ReadMetagraph(ctx) })
		})
	}
	group.Go(func() {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
		defer cancel()
		if server.Shutdown(grace) != nil {
			_ = server.Close()
		}
	})
	err := server.Serve(listener)
	cancel()
	if group.Wait(); errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// repeat calls step whenever it asks, or sooner after an error, which it logs once.
func (h *Host) repeat(ctx context.Context, failure string, step func(context.Context) (time.Duration, error)) {
	for last := ""; ctx.Err() == nil; {
		wait, err := step(ctx)
		if err == nil {
			last = ""
		} else if wait = min(max(wait, time.Second), retryPause); err.Error() != last && ctx.Err() == nil {
			last = err.Error()
			h.Log.Warn(failure, "error", err)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
}
