package web

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	"skillforest/internal/arena/score"
	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/round"
	"skillforest/internal/web/page"
)

// A redTeamer is one hotkey's totals. No attack is told apart until it retires.
type redTeamer struct {
	Place                  int
	Hotkey                 string
	Founder                int
	Pending, Live, Retired int
	Credit, Weight         score.Rate
	Credibility            score.Rate
	BarredRounds           int
	// Finder is the validator that enters its attacks under this hotkey, if one does.
	Finder string
}

func redTeamers(s *round.Standing) []*redTeamer {
	pool, byHotkey := &s.Attacks, map[string]*redTeamer{}
	of := func(hotkey string) *redTeamer {
		if byHotkey[hotkey] == nil {
			own := pool.Standing("", hotkey)
			byHotkey[hotkey] = &redTeamer{Hotkey: hotkey, Founder: s.Launch.Miners.Find(hotkey) + 1, Credibility: own.Credibility, BarredRounds: own.BarredRounds}
		}
		return byHotkey[hotkey]
	}
	for hotkey := range pool.Proposers {
		of(hotkey)
	}
	for _, e := range pool.Waiting {
		of(e.Hotkey).Pending++
	}
	for _, t := range pool.Open {
		of(t.Hotkey).Pending++
	}
	for _, a := range pool.Confirmed {
		t := of(a.Hotkey)
		if t.Credit, t.Weight = t.Credit+a.Credit, t.Weight+a.Weight; a.Retired {
			t.Retired++
		} else {
			t.Live++
		}
	}
	for _, validator := range slices.Sorted(maps.Keys(pool.Finders)) {
		if t := byHotkey[pool.Finders[validator]]; t != nil {
			t.Finder = validator
		}
	}
	all := slices.SortedFunc(maps.Values(byHotkey), func(a, b *redTeamer) int {
		return cmp.Or(cmp.Compare(b.Weight, a.Weight), cmp.Compare(b.Credibility, a.Credibility), cmp.Compare(a.Hotkey, b.Hotkey))
	})
	for i, t := range all {
		t.Place = i + 1
	}
	return all
}

func (s *Site) redTeam(r *http.Request, now view) (page.Page, error) {
	// Only robustness admits attacks, whatever terms the rules give the others.
	data := map[string]any{"Now": now, "Tab": "/red-team"}
	p := page.Page{Title: "Red team", Section: boardsSection, Data: data}
	c, _ := choose(now.Running(), "robustness")
	if c == nil {
		return p, nil
	}
	standing, err := c.lane.Standing(r.Context())
	if err != nil {
		return p, err
	}
	var retired []*attackpool.Confirmed
	for _, a := range slices.Backward(standing.Attacks.Confirmed) {
		if a.Retired {
			retired = append(retired, a)
		}
	}
	data["Teamers"], data["Pager"] = pageOf(r, redTeamers(standing), pageRows)
	data["C"], data["Retired"], data["Earned"] = c, retired[:min(len(retired), pageRows)], standing.Attacks.Earned()
	data["Live"], data["Pending"] = len(standing.Attacks.Confirmed)-len(retired), len(standing.Attacks.Open)+len(standing.Attacks.Waiting)
	return p, nil
}
