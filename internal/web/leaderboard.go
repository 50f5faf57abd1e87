package web

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"skillforest/internal/arena/score"
	"skillforest/internal/arena/world"
	"skillforest/internal/store"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
	"skillforest/internal/textfile"
	"skillforest/internal/web/page"
)

// A board is one challenge's entries, best first. Requests share it.
type board struct {
	// Round is the last that was paid.
	Round    uint64
	Rule     reward.Rule
	Lines    []line
	Baseline *result
	// Entries and Attacks are the parts of the challenge that each earns.
	Entries, Attacks score.Rate
	Paid, Trials     int
}

type line struct {
	reward.Standing
	Place                         int
	Slug, ID, Hotkey, Name, Fault string
	Stage                         stage
	Result                        *result
	seniority                     uint64
}

func (s *Site) board(ctx context.Context, now view, c challenge) (*board, error) {
	standing, err := c.lane.Standing(ctx)
	if err != nil {
		return nil, err
	}
	return s.boards.get(c.Slug, stamp{standing, now.Block.Number, s.history.version.Load()}, func() (*board, error) {
		statuses, err := c.lane.Statuses(ctx, round.Filter{})
		if err != nil {
			return nil, err
		}
		// One with no package may be an attack, and has nothing to show.
		statuses = slices.DeleteFunc(statuses, func(s round.Status) bool { return s.Package == nil || s.Package.Attack })
		ids := []string{reward.Baseline}
		for _, status := range statuses {
			ids = append(ids, status.ID)
		}
		results, err := s.history.results(ctx, c.Slug, ids)
		if err != nil {
			return nil, err
		}
		b := &board{Round: standing.Number, Rule: standing.Rule, Baseline: results[reward.Baseline], Attacks: standing.Attacks.Earned()}
		for _, status := range statuses {
			b.add(line{
				Standing: status.Standing, Slug: c.Slug, ID: status.ID, Hotkey: status.Hotkey, Name: nameOf(status), Fault: status.Fault,
				Stage: stageOf(status.Standing), Result: results[status.ID], seniority: status.Seniority,
			})
		}
		slices.SortFunc(b.Lines, line.compare)
		for i := range b.Lines {
			b.Lines[i].Place = i + 1
		}
		return b, nil
	})
}

func (b *board) add(l line) {
	b.Lines, b.Entries = append(b.Lines, l), b.Entries+l.Weight
	if l.Weight > 0 {
		b.Paid++
	}
	if l.Standing.Stage == reward.OnTrial {
		b.Trials++
	}
}

// compare goes by pay, and then by the low end of the interval, so that luck on a few tasks ranks low.
func (l line) compare(other line) int {
	low := func(l line) score.Rate {
		if l.Result == nil {
			return -1
		}
		return l.Result.Low
	}
	return cmp.Or(cmp.Compare(other.Weight, l.Weight), cmp.Compare(stages[l.Stage].order, stages[other.Stage].order),
		cmp.Compare(low(other), low(l)), cmp.Compare(l.seniority, other.seniority), cmp.Compare(l.ID, other.ID))
}

// maxFind is an ID's length.
const maxFind = 64

// matching gives the lines whose name holds the text, or whose hotkey or ID starts with it.
func (b *board) matching(text string) []line {
	if text == "" {
		return b.Lines
	}
	lower := strings.ToLower(text)
	return slices.DeleteFunc(slices.Clone(b.Lines), func(l line) bool {
		return !strings.Contains(strings.ToLower(l.Name), lower) && !strings.HasPrefix(l.Hotkey, text) && !strings.HasPrefix(l.ID, lower)
	})
}

// Leaders are the first n that are paid.
func (b *board) Leaders(n int) []line { return b.Lines[:min(n, b.Paid)] }

// Unearned is the part of the challenge that nobody earns.
func (b *board) Unearned() score.Rate { return max(0, score.One-b.Entries-b.Attacks) }

func (h *history) results(ctx context.Context, slug string, ids []string) (map[string]*result, error) {
	type seat struct {
		id string
		result
	}
	seats, err := store.List(ctx, h.db, func(s *seat) []any { return []any{&s.id, &s.Round, &s.Tasks, &s.Mean, &s.Low, &s.High} },
		`SELECT id, round, tasks, mean, low, high FROM results WHERE challenge = ? AND id IN (SELECT value FROM json_each(?))`, slug, string(world.JSON(ids)))
	results := map[string]*result{}
	for _, s := range seats {
		results[s.id] = &s.result
	}
	return results, err
}

// A summary is a challenge with its board, which is nil unless it runs here.
type summary struct {
	challenge
	Board *board
}

func (s *Site) summaries(ctx context.Context, now view) (all []summary, err error) {
	for _, c := range now.Challenges {
		one := summary{challenge: c}
		if c.Here {
			if one.Board, err = s.board(ctx, now, c); err != nil {
				return nil, err
			}
		}
		all = append(all, one)
	}
	return all, nil
}

const boardsSection = "/leaderboards"

func (s *Site) leaderboards(r *http.Request, now view) (page.Page, error) {
	all, err := s.summaries(r.Context(), now)
	return page.Page{Title: "Leaderboards", Section: boardsSection, Data: map[string]any{"Now": now, "Tab": "", "Challenges": all}}, err
}

func (s *Site) leaderboard(r *http.Request, now view) (page.Page, error) {
	c, err := choose(now.Running(), r.PathValue("slug"))
	if err != nil {
		return page.Page{}, err
	}
	b, err := s.board(r.Context(), now, *c)
	if err != nil {
		return page.Page{}, err
	}
	find := textfile.OneLine(r.URL.Query().Get("find"), maxFind)
	lines, p := pageOf(r, b.matching(find), pageRows)
	var span []score.Rate
	var shown []stage
	if b.Baseline != nil {
		span = append(span, b.Baseline.Low, b.Baseline.High)
	}
	for _, l := range lines {
		if l.Result != nil {
			span = append(span, l.Result.Low, l.Result.High)
		}
		if !slices.Contains(shown, l.Stage) {
			shown = append(shown, l.Stage)
		}
	}
	return page.Page{Title: c.Slug + " leaderboard", Section: boardsSection, Data: map[string]any{
		"Now": now, "Tab": c.Slug, "C": c, "Board": b, "Lines": lines, "Find": find, "Pager": p, "Axis": axisOver(span), "Stages": shown,
		"Booked": c.Booked() || b.Rule == reward.Booked, "ByGain": b.Rule == reward.Gain,
		"Founders": slices.ContainsFunc(lines, func(l line) bool { return l.Founder > 0 }),
	}}, nil
}
