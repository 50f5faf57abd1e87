package web

import (
	"context"
	"fmt"
	"net/http"

	"skillforest/internal/web/page"
)

const latestRounds = 8

// An activity is what a challenge is doing now.
type activity struct {
	summary
	Word, Tone string
	Emission   emission
}

func (s *Site) overview(r *http.Request, now view) (page.Page, error) {
	data := map[string]any{"Now": now, "Hotkey": s.station.Hotkey.ID()}
	p := page.Page{Title: "Overview", Section: "/", Data: data}
	if now.Rules == nil {
		return p, nil
	}
	all, err := s.summaries(r.Context(), now)
	if err != nil {
		return p, err
	}
	closed, split := now.History.Closed(now.Block.Number), splitOf(now, s.station.Sealed())
	var activities []activity
	var leaders []line
	entries, paid := 0, 0
	for _, one := range all {
		a := activity{summary: one, Word: "runs elsewhere", Emission: split.Challenges[one.Slug]}
		if one.Here {
			if a.Word, a.Tone, err = doing(r.Context(), one); err != nil {
				return p, err
			}
			entries += len(one.Board.Lines)
		}
		if one.Here && one.Share > 0 {
			paid += one.Board.Paid
			leaders = append(leaders, one.Board.Leaders(max(1, 4/len(all)))...)
		}
		activities = append(activities, a)
	}
	data["Closed"], data["Next"], data["Split"] = closed, now.History.Round(closed+1), split
	data["Challenges"], data["Leaders"], data["Entries"], data["Paid"] = activities, leaders, entries, paid
	data["Rounds"], err = s.history.rounds(r.Context(), "", 0, latestRounds)
	return p, err
}

func doing(ctx context.Context, c summary) (word, tone string, _ error) {
	closed, pending, err := c.lane.Progress(ctx)
	switch {
	case pending:
		return fmt.Sprintf("playing round %d", closed), "amber", err
	case closed > c.Board.Round:
		return fmt.Sprintf("round %d not pooled yet", closed), "blue", err
	case c.Terms == nil:
		return "not in the rules", "", err
	}
	return "waiting for the close", "", err
}
