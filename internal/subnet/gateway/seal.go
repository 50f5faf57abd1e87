package gateway

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"skillforest/internal/arena/score"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/weights"
	"skillforest/internal/subnet/rules"
)

const (
	keptSeals = 200 // ten days of epochs
	blockTime = 12 * time.Second
)

// Sealed is one epoch's weights. It is shared, so do not change it.
type Sealed struct {
	Epoch uint64    `json:"epoch"`
	Block uint64    `json:"block"`
	At    time.Time `json:"at"`
	// Hotkeys and Burn add up to 1 under absolute shares. Under relative ones only
	// their proportions matter, and Burn is only the stage's unless nobody is paid.
	Hotkeys map[account.ID]float64 `json:"hotkeys"`
	Burn    float64                `json:"burn"`
	Sources []Source               `json:"sources"`
	// StageBurn is the share of what miners earned that the third stage has moved to Burn.
	StageBurn score.Rate `json:"stage_burn,omitempty"`
}

// Shares are what a weights.Setter takes.
func (s *Sealed) Shares() weights.Shares { return weights.Shares{Hotkeys: s.Hotkeys, Burn: s.Burn} }

// Latest gives the last seal, which outlives a restart, or nil before the first.
func (g *Gateway) Latest() *Sealed {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.latest
}

// Seal gives the weights of the last Update's epoch. The first call in an epoch asks
// every challenge and stores the result; later ones, even after a restart, repeat it.
// So a round that is paid after that call counts from the next epoch. A challenge
// that fails is no error: it loses its share, and its Source says why.
func (g *Gateway) Seal(ctx context.Context) (*Sealed, error) {
	g.sealing.Lock()
	defer g.sealing.Unlock()
	v, err := g.currentView()
	if err != nil {
		return nil, err
	}
	if s, err := g.readSeal(ctx, `WHERE epoch = ?`, v.Epoch); s != nil || err != nil {
		return s, err
	}
	s, err := g.Preview(ctx)
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	if err := g.db.Write(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `INSERT INTO seals (epoch, sealed) VALUES (?, ?)`, s.Epoch, string(data)); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `DELETE FROM seals WHERE id <= last_insert_rowid() - ?`, keptSeals)
		return err
	}); err != nil {
		return nil, fmt.Errorf("store the weights of epoch %d: %w", s.Epoch, err)
	}
	g.config.Log.Info("weights sealed", "epoch", s.Epoch, "hotkeys", len(s.Hotkeys), "burn", s.Burn)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.latest = s
	return s, nil
}

// Preview is what a seal would hold now. It stores nothing.
func (g *Gateway) Preview(ctx context.Context) (*Sealed, error) {
	v, err := g.currentView()
	if err != nil {
		return nil, err
	}
	s := &Sealed{Epoch: v.Epoch, Block: v.Block.Number, At: g.config.Now().UTC().Truncate(time.Microsecond)}
	var paying []listing
	for _, c := range g.list() {
		if c.share > 0 {
			paying = append(paying, c)
		}
	}
	s.Sources = make([]Source, len(paying))
	var group sync.WaitGroup
	for i, c := range paying {
		group.Go(func() { s.Sources[i] = g.source(ctx, c, v.Subnet) })
	}
	// A shutdown is not the challenges' fault, and must not burn an epoch.
	if group.Wait(); ctx.Err() != nil {
		return nil, ctx.Err()
	}
	rule := rules.Absolute
	if v.rules != nil {
		rule = v.rules.Shares
	}
	s.Hotkeys, s.Burn = combine(s.Sources, rule)
	s.withhold(v.burn)
	return s, nil
}

func (g *Gateway) source(ctx context.Context, c listing, subnet chain.Subnet) Source {
	ctx, cancel := context.WithTimeout(ctx, g.config.WeightsTimeout)
	defer cancel()
	raw, mass, err := g.ask(ctx, c, subnet.Epoch)
	s := Source{Slug: c.Slug, Percent: c.share, Weights: fractions(raw, mass, subnet), OK: err == nil}
	if err != nil {
		g.config.Log.Warn("challenge gave no weights", "challenge", c.Slug, "error", err)
		s.Error = new("it failed; the validator's log says why")
		if public, ok := errors.AsType[*Error](err); ok {
			s.Error = &public.Detail
		}
	}
	return s
}

func (g *Gateway) ask(ctx context.Context, c listing, epoch uint64) (raw map[string]float64, mass float64, err error) {
	switch {
	case c.Status != active:
		return nil, 0, Errorf(0, "the rules give it a share, and it is not active on this validator")
	case c.inside == nil:
		return g.pull(ctx, c.Outside, epoch)
	}
	byID, err := c.inside.Weights(ctx)
	if err != nil {
		return nil, 0, err
	}
	raw = map[string]float64{}
	for hotkey, fraction := range byID {
		raw[hotkey.String()] = fraction
	}
	return raw, 1, nil
}

// readSeal gives nil if there is none.
func (g *Gateway) readSeal(ctx context.Context, clause string, args ...any) (s *Sealed, err error) {
	var text string
	if err := g.db.QueryRowContext(ctx, `SELECT sealed FROM seals `+clause, args...).Scan(&text); errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return s, fromJSON(text, &s)
}

func fromJSON(text string, v any) error {
	if err := json.Unmarshal([]byte(text), v); err != nil {
		return fmt.Errorf("%s is damaged (%w); restore a backup", File, err)
	}
	return nil
}

// serveWeights asks no challenge and no chain. UIDs are those of the last Update.
func (g *Gateway) serveWeights(w http.ResponseWriter, _ *http.Request) error {
	v, err := g.currentView()
	if err != nil {
		return err
	}
	s := g.Latest()
	if s == nil {
		return Errorf(http.StatusServiceUnavailable, "no weights have been sealed yet; try again in an epoch")
	}
	uids, values, err := vector(s.Shares(), v.Subnet)
	if err != nil {
		return Errorf(http.StatusBadGateway, "%v", err)
	}
	return Reply(w, http.StatusOK, map[string]any{
		"netuid": v.Netuid, "chain_endpoint": g.config.Network, "epoch": s.Epoch, "block": s.Block,
		"uids": uids, "weights": values, "hotkey_weights": s.Hotkeys, "burn": s.Burn, "stage_burn": s.StageBurn, "source_challenges": s.Sources,
		"computed_at": s.At, "expires_at": s.At.Add(2 * time.Duration(v.Params.Tempo) * blockTime),
		"metagraph_updated_at": v.at.UTC().Truncate(time.Microsecond),
	})
}
