package web

import (
	"context"
	"net/http"

	"skillforest/internal/arena/score"
	"skillforest/internal/store"
	"skillforest/internal/web/page"
)

// A played round is one that this validator signed.
type played struct {
	Slug              string
	Number, Block     uint64
	Entries, Episodes int
	Best, Baseline    *score.Rate
}

// rounds lists one challenge's, or with no slug all, newest first.
func (h *history) rounds(ctx context.Context, slug string, skip, most int) ([]played, error) {
	return store.List(ctx, h.db, func(p *played) []any {
		return []any{&p.Slug, &p.Number, &p.Block, &p.Entries, &p.Episodes, &p.Best, &p.Baseline}
	}, `SELECT challenge, number, block, entries, episodes, best, baseline FROM rounds
		WHERE ?1 IN ('', challenge) ORDER BY block DESC, challenge LIMIT ?2 OFFSET ?3`, slug, most, skip)
}

func (s *Site) rounds(r *http.Request, now view) (page.Page, error) {
	slug, total := r.URL.Query().Get("challenge"), 0
	if _, err := choose(now.Running(), slug); err != nil {
		return page.Page{}, err
	}
	if err := s.history.db.QueryRowContext(r.Context(), `SELECT count(*) FROM rounds WHERE ?1 IN ('', challenge)`, slug).Scan(&total); err != nil {
		return page.Page{}, err
	}
	p := paged(r, total, pageRows)
	rounds, err := s.history.rounds(r.Context(), slug, p.First-1, pageRows)
	return page.Page{Title: "Rounds", Section: "/", Data: map[string]any{"Now": now, "Tab": slug, "Rounds": rounds, "Pager": p}}, err
}
