// Package gateway serves BASE's routes over several challenges, and joins their
// weights into one vector. docs/gateway.md lists the routes and the limits.
//
// A validator calls Open, Mount for each of its own challenges, Update whenever it
// has read the chain, and Seal for the weights to set. It serves the Gateway under "/".
package gateway

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"skillforest/internal/arena/score"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/store"
	"skillforest/internal/subnet/rules"
)

// File is the gateway's database in its folder.
const File = "gateway.sqlite3"

//go:embed migrations
var migrations embed.FS

// Config sets up a Gateway. Only Dir is needed.
type Config struct {
	Dir string
	// Network names the chain in /v1/weights/latest, which is public.
	Network string
	// AdminToken opens the admin routes. With none they are off.
	AdminToken string
	// Outside challenges from the operator's file are always active, and the admin
	// routes cannot change them.
	Outside []Outside
	// UploadsPerHour is each hotkey's quota in each challenge; 0 for 30.
	UploadsPerHour int
	// WeightsTimeout is how long a seal waits, for all challenges at once; 0 for 10 s.
	WeightsTimeout time.Duration
	// Now and Log may be nil.
	Now func() time.Time
	Log *slog.Logger
}

// An Inside challenge runs in this process. Package host makes the parts from a
// round.Driver. All are called concurrently.
type Inside struct {
	Slug string
	// Routes sees /challenges/{slug}/… without that prefix.
	Routes http.Handler
	// Upload takes a package that a registered hotkey has signed. Its answer is sent
	// as JSON with 201. An *Error is sent as it is, and any other is logged and a 500.
	Upload func(ctx context.Context, hotkey account.ID, data []byte) (any, error)
	// Weights are fractions of the challenge's share. What they lack of 1 burns.
	Weights func(ctx context.Context) (map[account.ID]float64, error)
}

// A Gateway is an http.Handler, and safe for concurrent use.
type Gateway struct {
	config    Config
	db        *store.DB
	mux       *http.ServeMux
	transport *http.Transport
	sealing   sync.Mutex

	uploads, provedUploads *slots

	mu      sync.RWMutex
	view    view
	inside  map[string]Inside
	outside map[string]record
	latest  *Sealed
}

// A view is the chain as last read. It is zero until the first Update.
type view struct {
	chain.Subnet
	rules *rules.Rules
	burn  score.Rate
	at    time.Time
}

// minTokenBytes keeps the admin token out of reach of guessing over HTTP.
const minTokenBytes = 16

// Open opens the gateway's database, creating it if need be.
func Open(ctx context.Context, c Config) (*Gateway, error) {
	if c.AdminToken != "" && len(c.AdminToken) < minTokenBytes {
		return nil, fmt.Errorf("the admin token has %d characters; give it %d or more", len(c.AdminToken), minTokenBytes)
	}
	c.UploadsPerHour, c.WeightsTimeout = cmp.Or(c.UploadsPerHour, 30), cmp.Or(c.WeightsTimeout, 10*time.Second)
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	if c.Now == nil {
		c.Now = time.Now
	}
	files, _ := fs.Sub(migrations, "migrations") // the name is valid
	db, err := store.Open(ctx, filepath.Join(c.Dir, File), store.Schema{Name: "gateway", Migrations: files})
	if err != nil {
		return nil, err
	}
	g := &Gateway{
		config: c, db: db, mux: http.NewServeMux(),
		uploads: newSlots(uploadsInFlight, uploadsPerAddress), provedUploads: newSlots(uploadsInFlight, uploadsPerHotkey),
		inside: map[string]Inside{}, outside: map[string]record{},
		// It has no Proxy, since tokens must not go to one that the environment names.
		transport: &http.Transport{IdleConnTimeout: time.Minute, MaxResponseHeaderBytes: 64 << 10},
	}
	if err = g.loadRegistry(ctx); err == nil {
		g.latest, err = g.readSeal(ctx, `ORDER BY id DESC LIMIT 1`)
	}
	if err != nil {
		_ = db.Close()
		return nil, err
	}
	g.handle("POST /v1/challenges/{slug}/submissions", g.serveUpload)
	g.handle("GET /v1/challenges/{slug}/submissions/{id}", g.serveSubmission)
	g.handle("GET /v1/registry", g.serveRegistry)
	g.handle("GET /v1/weights/latest", g.serveWeights)
	g.handle("GET /health", func(w http.ResponseWriter, _ *http.Request) error {
		return Reply(w, http.StatusOK, map[string]string{"status": "ok"})
	})
	g.handle("/", NoRoute)
	g.handleAdmin()
	return g, nil
}

func (g *Gateway) handle(pattern string, serve func(http.ResponseWriter, *http.Request) error) {
	g.mux.Handle(pattern, Handler(g.config.Log, serve))
}

// ServeHTTP takes proxied paths as they came, before the mux can tidy them.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if isProxied(r) {
		Handler(g.config.Log, g.serveProxy).ServeHTTP(w, r)
		return
	}
	g.mux.ServeHTTP(w, r)
}

// Mount adds an inside challenge, at any time. An outside one of the same slug
// comes first, so that an operator can move a challenge to another machine.
func (g *Gateway) Mount(c Inside) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inside[c.Slug] = c
}

// Update gives the gateway the subnet, for registration and the epoch, and the rules
// in force, which may be nil, for shares. burn is what their stage takes of every miner's
// weight. Until the first, uploads get 503.
func (g *Gateway) Update(subnet chain.Subnet, r *rules.Rules, burn score.Rate) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.view = view{subnet, r, burn, g.config.Now()}
}

func (g *Gateway) currentView() (view, error) {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if g.view.at.IsZero() {
		return view{}, Errorf(http.StatusServiceUnavailable, "the subnet has not been read yet; try again shortly")
	}
	return g.view, nil
}

// Copy writes a consistent copy of the database to a new file.
func (g *Gateway) Copy(ctx context.Context, path string) error { return g.db.Copy(ctx, path) }

// Close closes the database.
func (g *Gateway) Close() error {
	g.transport.CloseIdleConnections()
	return g.db.Close()
}
