package web

import (
	"context"
	"errors"
	"math"
	"net/http"
	"slices"
	"strings"

	"skillforest/internal/subnet/market"
	"skillforest/internal/subnet/market/ledger"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/web/page"
)

// monthBlocks is 30 days of a real chain.
const monthBlocks = 30 * 7200

// goods are what the operator's market shows the public. Requests share them.
type goods struct {
	Listings     []market.Listing
	Tracks       []market.Track
	Ever, Lately ledger.Revenue
}

func (s *Site) readGoods(ctx context.Context, block uint64) (*goods, error) {
	var g goods
	var errs [4]error
	g.Listings, errs[0] = s.market.Listings(ctx)
	g.Tracks, errs[1] = s.market.Tracks(ctx)
	g.Ever, errs[2] = s.market.Revenue(ctx, 0, math.MaxUint64)
	g.Lately, errs[3] = s.market.Revenue(ctx, max(block, monthBlocks)-monthBlocks, math.MaxUint64)
	return &g, errors.Join(errs[:]...)
}

// A step is one of the three stages.
type step struct {
	Number      int
	Name, Means string
}

var steps = []step{
	{rules.EmissionOnly, "Emission only", "The chain's emission pays miners. Nothing is sold."},
	{rules.WithRevenue, "Emission plus revenue", "Skills, tracks and API credits are sold, and miners get a part of the revenue too."},
	{rules.Burning, "Revenue in place of emission", "As much of miners' emission burns as their revenue covers."},
}

// Step is the market's stage.
func (v view) Step() step { return steps[market.StageOf(v.Board, v.History).Number-1] }

// A track has a leaderboard once the rules have adopted it.
type track struct {
	market.Track
	Adopted bool
}

func (s *Site) marketPage(r *http.Request, now view) (page.Page, error) {
	stage := s.market.Stage()
	data := map[string]any{"Now": now, "Stage": stage, "Steps": steps, "Split": splitOf(now, s.station.Sealed())}
	p := page.Page{Title: "Market", Section: "/market", Data: data}
	if stage.Terms != nil && stage.Terms.Operator != s.station.Hotkey.ID() && remote.CheckURL(stage.Address) == nil {
		data["Elsewhere"] = strings.TrimRight(stage.Address, "/")
	}
	g, err := s.goods.get("", stamp{block: now.Block.Number}, func() (*goods, error) { return s.readGoods(r.Context(), now.Block.Number) })
	if err != nil {
		return p, err
	}
	var tracks []track
	for _, t := range g.Tracks[:min(len(g.Tracks), pageRows)] {
		tracks = append(tracks, track{t, slices.ContainsFunc(now.Challenges, func(c challenge) bool { return c.Here && c.Slug == t.Slug })})
	}
	// A market that has closed still shows what it sold.
	data["Shop"], data["Goods"], data["Tracks"] = stage.Selling || g.Ever.Total > 0 || len(tracks) > 0, g, tracks
	data["Listings"], data["Pager"] = pageOf(r, g.Listings, pageRows)
	return p, nil
}
