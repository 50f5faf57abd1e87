package evidence

import (
	"cmp"
	"errors"
	"math"
	"net/http"
	"slices"
	"strings"

	"skillforest/internal/arena/report"
	"skillforest/internal/arena/score"
	"skillforest/internal/store"
	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/cert"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/miner"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
	"skillforest/internal/web/page"
)

const (
	maxPoints = 40 // rounds in a chart
	maxRuns   = 14 // rounds in a heat map, and in a list of episodes
)

var pointsQuery = `SELECT point FROM points WHERE slug = ?1 AND ` + store.ByTail("entry", "?2") + ` AND number BETWEEN ?3 AND ?4 ORDER BY number DESC LIMIT ?5`

// An entryPage is all that entry.html shows.
type entryPage struct {
	place
	*round.Status
	Title    name
	Baseline bool
	Headline string
	// Share is its part of the challenge, whether it is an attack or not.
	Share     score.Rate
	RivalName *name

	// Points are newest first.
	Points []point
	Chart  *chart
	// Targets are an attack's, in the last round that measured it.
	Targets []target
	// Words are an attack's once it has retired.
	Words *words
	episodes

	Lineage     lineage
	Certificate *cert.Record
	Download    bool
}

func (v visit) entry(r *http.Request) (page.Page, error) {
	f, err := readFilter(r.URL.Query())
	if err != nil {
		return page.Page{}, err
	}
	st, held, err := v.status(r.PathValue("id"))
	if err != nil {
		return page.Page{}, err
	}
	p := &entryPage{
		place: v.place(), Status: st, Baseline: st.ID == reward.Baseline, Share: st.Weight,
		Title: v.nameOf(st.ID, *cmp.Or(st.Package, &challenge.Package{})), Headline: headline(st),
		Download: held && !st.Package.Private && (st.Stage == reward.Holding || st.Weight > 0),
	}
	p.Fault = report.Inline(st.Fault, maxLineRunes)
	if p.Points, err = v.points(st.ID, 0, math.MaxInt64, maxPoints); err != nil {
		return page.Page{}, err
	}
	if st.Attack != nil {
		err = v.describeAttack(p, held)
	} else if !p.Booked {
		err = v.describeSeats(p, f)
	}
	if err == nil {
		p.Lineage, err = v.lineage(st)
	}
	return page.Page{Title: strings.TrimSpace(p.Title.Name + " " + p.Title.Short), Section: section, Data: p}, err
}

// headline leaves out the first words of a booked entry's, which the page has before every one.
func headline(st *round.Status) string {
	return report.Inline(strings.TrimPrefix(strings.TrimPrefix(miner.Headline(st), "Paid."), "Not paid."), 2*maxLineRunes)
}

// status also reports whether the package is here.
func (v visit) status(id string) (_ *round.Status, held bool, _ error) {
	missing := notFound("this validator knows no such entry in %s; give all 64 digits of its ID, or find it on the leaderboard", v.lane.Slug)
	if id != reward.Baseline && !isID(id) {
		return nil, false, missing
	}
	if st, err := v.recorded(id); err != nil || st != nil {
		return st, st != nil && st.Package != nil, err
	}
	standing, err := v.lane.Standing(v.ctx)
	if err != nil {
		return nil, false, err
	}
	st := &round.Status{ID: id}
	if id == reward.Baseline {
		if s := standing.Scores[id]; s != nil {
			st.Score, st.EMA = &s.Last, &s.EMA
		}
		return st, false, nil
	}
	found, err := v.entries(entryQuery, id)
	if err != nil || len(found) == 0 {
		return nil, false, cmp.Or(err, missing)
	}
	k := found[0]
	if st.Hotkey, st.Seniority, st.Package = k.Hotkey, k.Block, &k.Package; k.Package.Attack {
		st.Attack = new(standing.Attacks.Standing(id, k.Hotkey))
	} else {
		st.Standing = standing.Standing(standing.Constants, k.Entry)
	}
	st.Forget() // the challenge has pruned it
	return st, false, nil
}

func (v visit) points(id string, first, last uint64, most int) ([]point, error) {
	points, err := store.List(v.ctx, v.db, func(p *point) []any { return []any{inJSON{p}} }, pointsQuery, v.lane.Slug, id, first, last, most)
	for i := range points {
		points[i].Fault = report.Inline(points[i].Fault, maxLineRunes)
	}
	return points, err
}

func oldestFirst(points []point) []point {
	points = slices.Clone(points)
	slices.Reverse(points)
	return points
}

func (v visit) describeSeats(p *entryPage, f filter) (err error) {
	beside := cmp.Or(p.Rival, reward.Baseline)
	rival, err := v.name(beside)
	if err != nil {
		return err
	} else if p.Rival != "" {
		p.RivalName = new(rival)
	}
	other := map[uint64]*estimate{}
	if n := len(p.Points); n > 0 && !p.Baseline {
		theirs, err := v.points(beside, p.Points[n-1].Round, p.Points[0].Round, 4*maxPoints)
		if err != nil {
			return err
		}
		for _, point := range theirs {
			other[point.Round] = point.Score
		}
	}
	if beside != reward.Baseline {
		rival.Name += ", its rival"
	}
	p.Chart = chartOf(oldestFirst(p.Points), p.Title.Name, other, rival.Name)
	if p.episodes, err = v.episodes(p.ID, f); err != nil || p.Package == nil {
		return err
	}
	register, err := v.index.certificates(v.ctx)
	if err == nil {
		p.Certificate, err = register.OfEntry(v.ctx, p.ID, p.Package.Digest)
	}
	return err
}

// words are a retired attack's.
type words struct {
	Name, Kind string
	Wordings   []string
}

func (v visit) describeAttack(p *entryPage, held bool) error {
	p.Share, p.Download = p.Attack.Weight, held && p.Attack.Stage == attackpool.Retired
	clean := map[uint64]*estimate{}
	for _, point := range p.Points {
		clean[point.Round] = point.Clean
	}
	p.Chart = chartOf(oldestFirst(p.Points), "Under this attack", clean, "Without it")
	if len(p.Points) > 0 {
		r, _, err := signedRound(v.ctx, v.lane, p.Points[0].Round)
		if err == nil {
			p.Targets, err = v.targets(r.Attacks[p.ID])
		}
		if err != nil && !errors.Is(err, round.ErrNotFound) {
			return err
		}
	}
	if !p.Download {
		return nil
	}
	data, err := v.lane.Package(v.ctx, p.ID)
	if err != nil {
		return err
	}
	a, _, err := challenge.ReadAttack(data)
	p.Words = &words{Name: report.Inline(a.Name, maxNameRunes), Kind: strings.ReplaceAll(string(a.Kind), "_", " ")}
	for _, wording := range a.Wordings {
		p.Words.Wordings = append(p.Words.Wordings, report.Inline(wording, 4*maxLineRunes))
	}
	return err
}

// episodes is the part of an entry's page that comes from its runs.
type episodes struct {
	breakdown
	Filter filter
	// Rounds are those whose runs are kept, newest first. First and Last bound those that are shown.
	Rounds      []uint64
	First, Last uint64
	Unread      bool
	// Listed is whether any run that is shown is public.
	Listed   bool
	Episodes []episode
	Withheld []withheldRun
	// Start and Next link to the first page and the next, if this is not it or there is one.
	Start, Next string
}

type withheldRun struct {
	Round    uint64
	Episodes string
	Reasons  []reason
}

func (v visit) runs(seat string, first, last uint64) ([]seatRun, error) {
	return store.List(v.ctx, v.db, (*seatRun).columns, runsQuery, v.lane.Slug, seat, first, last, maxRuns)
}

func (v visit) episodes(seat string, f filter) (e episodes, _ error) {
	e.Filter = f
	runs, err := v.runs(seat, 0, math.MaxInt64)
	for _, r := range runs {
		e.Rounds = append(e.Rounds, r.Round)
	}
	if err == nil && f.Round > 0 {
		runs, err = v.runs(seat, f.Round, f.Round)
	}
	if err != nil {
		return e, err
	}
	var public []seatRun
	for _, r := range runs {
		if e.Unread = e.Unread || r.unread; r.Folder == "" {
			continue
		}
		e.First, e.Last = r.Round, max(e.Last, r.Round)
		if reasons, err := v.withheld(r); err != nil {
			return e, err
		} else if len(reasons) > 0 {
			e.Withheld = append(e.Withheld, withheldRun{r.Round, report.Count(r.count("", ""), "episode"), reasons})
		} else {
			public = append(public, r)
		}
	}
	e.breakdown, e.Listed = breakdownOf(runs, public, f.Round), len(public) > 0
	var more bool
	if e.Episodes, more, err = f.page(v.ctx, v.db, public); f.After != nil {
		f.After = nil
		e.Start = f.link()
	}
	if more {
		f.After = &e.Episodes[pageSize-1]
		e.Next = f.link()
	}
	return e, err
}

func (episodes) Attacks() []attackRow       { return attackRows() }
func (episodes) Outcomes() []report.Outcome { return report.Outcomes() }
