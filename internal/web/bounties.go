package web

import (
	"cmp"
	"errors"
	"net/http"
	"slices"

	"skillforest/internal/subnet/challenge/bounty"
	"skillforest/internal/subnet/round"
	"skillforest/internal/web/page"
)

const pageBriefs = 10

type brief struct {
	bounty.BriefStatus
	Awards []bounty.AwardStatus
}

// Word says how it stands.
func (b brief) Word() string {
	switch {
	case b.Open:
		return "open"
	case b.Status != bounty.Active:
		return string(b.Status)
	case len(b.Awards) > 0:
		return "awarded"
	}
	return "being judged"
}

// order puts the open ones first, by the nearest deadline, and then the rest by the latest.
func (b brief) order() int64 {
	if b.Open {
		return int64(b.Deadline) - 1<<62
	}
	return -int64(b.Deadline)
}

func (s *Site) bounties(r *http.Request, now view) (page.Page, error) {
	data := map[string]any{"Now": now}
	p := page.Page{Title: "Bounties", Section: "/bounties", Data: data}
	c, _ := choose(now.Running(), bounty.Slug)
	if c == nil {
		return p, nil
	}
	o, err := bounty.Look(r.Context(), c.lane.Driver)
	if data["C"] = c; errors.Is(err, round.ErrNoNotice) {
		data["Missing"] = true
		return p, nil
	}
	briefs := make([]brief, len(o.Briefs))
	for i, b := range o.Briefs {
		briefs[i] = brief{b, slices.DeleteFunc(slices.Clone(o.Awards), func(a bounty.AwardStatus) bool { return a.Brief != b.ID })}
	}
	slices.SortStableFunc(briefs, func(a, b brief) int { return cmp.Compare(a.order(), b.order()) })
	data["Briefs"], data["Pager"] = pageOf(r, briefs, pageBriefs)
	return p, err
}
