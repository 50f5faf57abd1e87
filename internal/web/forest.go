package web

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"skillforest/internal/arena/score"
	"skillforest/internal/store"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/web/page"
)

// A drawing has a page of entries, and the latest that gained, which a crowd of copies must not push out.
const (
	forestEntries = 256
	forestGains   = 48
)

// A tie is how an entry hangs from an earlier one.
type tie string

const (
	ownParent     tie = "own"     // it names an entry of its own hotkey
	claimedParent tie = "claimed" // it names another's, which nobody can check
	rivalled      tie = "rival"   // it names none, so it hangs from its rival, or the baseline
)

// A node is an entry in the forest.
type node struct {
	Slug, ID, Hotkey, Name string
	Founder                int
	Round                  uint64
	Stage                  stage
	Score, Gain            *score.Rate
	Tie                    tie
	// From has no ID for the baseline.
	From source
	// Unfounded means that it names a parent which is no earlier entry.
	Unfounded bool
}

type source struct {
	ID, Name string
	score    *score.Rate
}

// nodesQuery ties each entry only to one that was committed before it. So no claim makes a
// cycle, or passes a later entry off as the ancestor of an earlier.
var nodesQuery = `WITH chosen AS (
		SELECT * FROM (SELECT position FROM entries WHERE challenge = ?1 ORDER BY block DESC, id DESC LIMIT ?2 OFFSET ?3)
		UNION SELECT * FROM (SELECT position FROM entries WHERE challenge = ?1 AND gain IS NOT NULL ORDER BY block DESC, id DESC LIMIT ?4))
	SELECT e.id, e.hotkey, e.name, e.round, e.stage, coalesce(e.score, own.mean), e.gain,
		CASE WHEN p.id IS NULL THEN 'rival' WHEN p.hotkey = e.hotkey THEN 'own' ELSE 'claimed' END,
		coalesce(p.id, r.id, ''), coalesce(p.name, r.name, ''), iif(p.id IS NULL, r.score, p.score), e.parent != '' AND p.id IS NULL
	FROM chosen CROSS JOIN entries e ON e.position = chosen.position
	LEFT JOIN results own ON own.challenge = ?1 AND own.id = e.id
	LEFT JOIN entries p ON (p.block, p.id) < (e.block, e.id) AND p.position = (SELECT position FROM entries INDEXED BY entries_by_digest
		WHERE challenge = ?1 AND ` + store.ByTail("digest", "e.parent") + ` ORDER BY block, id LIMIT 1)
	LEFT JOIN entries r ON (r.block, r.id) < (e.block, e.id) AND r.position = ` + positionOf("e.rival") + `
	ORDER BY e.block, e.id`

// nodes are in commitment order.
func (h *history) nodes(ctx context.Context, slug string, skip int) ([]node, error) {
	return store.List(ctx, h.db, func(n *node) []any {
		return []any{&n.ID, &n.Hotkey, &n.Name, &n.Round, &n.Stage, &n.Score, &n.Gain, &n.Tie, &n.From.ID, &n.From.Name, &n.From.score, &n.Unfounded}
	}, nodesQuery, slug, forestEntries, skip, forestGains)
}

// Title is its name, which an entry that was pruned before it was seen does not have.
func (n node) Title() string   { return cmp.Or(n.Name, page.Short(n.ID)) }
func (s source) Title() string { return cmp.Or(s.Name, page.Short(s.ID)) }

func (s *Site) forest(r *http.Request, now view) (page.Page, error) {
	ctx, ranked := r.Context(), slices.DeleteFunc(now.Running(), challenge.Booked)
	data := map[string]any{"Now": now, "Tabs": ranked}
	p := page.Page{Title: "Forest", Section: "/forest", Data: data}
	c, err := choose(ranked, r.PathValue("slug"))
	if c == nil {
		return p, err
	}
	var total int
	if err := s.history.db.QueryRowContext(ctx, `SELECT coalesce(sum(entries), 0) FROM totals WHERE challenge = ?`, c.Slug).Scan(&total); err != nil {
		return p, err
	}
	pager := paged(r, total, forestEntries)
	nodes, err := s.history.nodes(ctx, c.Slug, pager.First-1)
	if err != nil {
		return p, err
	}
	standing, err := c.lane.Standing(ctx)
	if err != nil {
		return p, err
	}
	for i := range nodes {
		nodes[i].Slug, nodes[i].Founder = c.Slug, standing.Launch.Miners.Find(nodes[i].Hotkey)+1
	}
	var baseline score.Rate
	if pooled := standing.Scores[reward.Baseline]; pooled != nil {
		baseline = pooled.EMA
	}
	data["C"], data["Pager"], data["Drawing"], data["ByGain"] = c, pager, draw(nodes, baseline), standing.Rule == reward.Gain
	slices.Reverse(nodes)
	data["Nodes"], data["Gains"] = nodes, slices.DeleteFunc(slices.Clone(nodes), func(n node) bool { return n.Gain == nil })
	p.Title = c.Slug + " forest"
	return p, nil
}
