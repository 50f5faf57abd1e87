package evidence

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"

	"skillforest/internal/arena/report"
	"skillforest/internal/arena/score"
	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/audit"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
	"skillforest/internal/web/page"
)

// A roundPage is all that round.html shows.
type roundPage struct {
	place
	// Before and After are the closes next to it, or 0.
	Number, Before, After uint64
	Block                 uint64
	// Signed is nil unless this validator has signed it.
	Signed *round.Round
	Digest string
	Pooled bool

	Seats    []seatRow
	Attacks  []attackResult
	Members  []member
	Disputes []audit.Filed
	Counted  int
}

type seatRow struct {
	Seat string
	Who  name
	point
	// Episodes says how many are kept, and Withheld why they are not shown.
	Episodes string
	Withheld []reason
}

type attackResult struct {
	Who     name
	Novelty score.Rate
	Fault   string
	Targets []target
}

// A target is an agent that met an attack.
type target struct {
	Who                   name
	Clean, Attacked, Drop *estimate
}

type member struct {
	audit.Part
	Own        bool
	Share      float64
	Word, Tone string
	Means      string
}

var fates = map[audit.Fate]struct{ word, tone, means string }{
	audit.Counted:      {"counted", "good", "Its results count, by its stake and credibility."},
	audit.Skipped:      {"missing", "amber", "Its round has not come, or came too late."},
	audit.Idle:         {"idle", "amber", "It left out most of the agreed seats."},
	audit.OtherRelease: {"other release", "amber", "Most validators score with another release."},
	audit.Unchained:    {"unchained", "amber", "It does not follow its author's last round."},
	audit.Struck:       {"struck", "bad", "It is proved false, and its author has lost all credibility."},
	audit.Withheld:     {"withheld", "bad", "Its evidence could not be had, and its author has lost all credibility."},
}

var wholeID = regexp.MustCompile(`([0-9a-f]{8})[0-9a-f]{56}`)

func (v visit) round(r *http.Request) (page.Page, error) {
	number, err := roundNumber(r)
	if err != nil {
		return page.Page{}, err
	}
	p := &roundPage{place: v.place(), Number: number}
	if p.Signed, p.Digest, err = signedRound(v.ctx, v.lane, number); err == nil {
		p.Block, err = p.Signed.Close.Number, v.describeResults(p)
	}
	if err != nil && !errors.Is(err, round.ErrNotFound) {
		return page.Page{}, err
	}
	err = v.describeMembers(p)
	if errors.Is(err, round.ErrNotFound) && p.Signed == nil {
		return page.Page{}, notFound("this validator has no round %d of %s; it is yet to close, or closed before the validator joined", number, p.Slug)
	} else if err != nil && !errors.Is(err, round.ErrNotFound) {
		return page.Page{}, err
	}
	if p.Before, err = v.closed(number - 1); err == nil {
		p.After, err = v.closed(number + 1)
	}
	return page.Page{Title: fmt.Sprintf("Round %d of %s", number, p.Slug), Section: section, Data: p}, err
}

// closed gives the number back if the ledger has that close, or else 0.
func (v visit) closed(number uint64) (uint64, error) {
	_, err := v.lane.Ledger.CloseOf(v.ctx, number)
	if errors.Is(err, round.ErrNotFound) {
		return 0, nil
	}
	return number, err
}

func (v visit) describeResults(p *roundPage) (err error) {
	r := p.Signed
	for _, seat := range r.Seats {
		result, measured := r.Results[seat.ID]
		if !measured && seat.ID == reward.Baseline {
			continue
		}
		row := seatRow{Seat: seat.ID, point: seatPoint(r, seat.ID, result)}
		row.Fault = report.Inline(row.Fault, maxLineRunes)
		if row.Who, err = v.name(seat.ID); err != nil {
			return err
		}
		runs, err := v.runs(seat.ID, r.Number, r.Number)
		if len(runs) > 0 && runs[0].Folder != "" {
			row.Episodes = report.Count(runs[0].count("", ""), "episode")
			row.Withheld, err = v.withheld(runs[0])
		}
		if err != nil {
			return err
		}
		p.Seats = append(p.Seats, row)
	}
	mean := func(s seatRow) score.Rate {
		if s.Score == nil {
			return -1
		}
		return s.Score.Mean
	}
	slices.SortStableFunc(p.Seats, func(a, b seatRow) int { return int(mean(b) - mean(a)) })
	for _, id := range slices.Sorted(maps.Keys(r.Attacks)) {
		a := attackResult{Novelty: r.Attacks[id].Novelty, Fault: attackPoint(r.Number, r.Attacks[id]).Fault}
		if a.Who, err = v.name(id); err == nil {
			a.Targets, err = v.targets(r.Attacks[id])
		}
		if err != nil {
			return err
		}
		p.Attacks = append(p.Attacks, a)
	}
	return nil
}

func (v visit) targets(result attackpool.Result) (all []target, _ error) {
	for _, id := range slices.Sorted(maps.Keys(result.Targets)) {
		who, err := v.name(id)
		if err != nil {
			return nil, err
		}
		o := result.Targets[id]
		all = append(all, target{who, estimateOf(o.Clean, 0), estimateOf(o.Attacked, 0), leadOf(o.Clean, o.Attacked)})
	}
	return all, nil
}

func (v visit) describeMembers(p *roundPage) error {
	c, err := v.lane.Ledger.CloseOf(v.ctx, p.Number)
	if err != nil {
		return err
	}
	heard, err := v.lane.Ledger.Heard(v.ctx, p.Number)
	if err != nil {
		return err
	}
	standing, err := v.lane.Standing(v.ctx)
	if err != nil {
		return err
	}
	p.Block, p.Disputes, p.Pooled = c.Block.Number, heard.Disputes, standing.Number >= p.Number
	total := 0.0
	for _, part := range heard.Validators {
		total += float64(part.Stake)
	}
	for _, part := range heard.Validators {
		fate := fates[part.Fate]
		if part.Why = report.Inline(wholeID.ReplaceAllString(part.Why, "$1"), maxLineRunes); part.Fate == audit.Counted {
			p.Counted++
		}
		p.Members = append(p.Members, member{
			Part: part, Own: part.Validator.String() == p.Validator, Share: float64(part.Stake) / max(total, 1),
			Word: fate.word, Tone: fate.tone, Means: fate.means,
		})
	}
	// A dispute's seat is its filer's text.
	for i, d := range p.Disputes {
		p.Disputes[i].Seat = report.Inline(page.Short(d.Seat), maxNameRunes)
	}
	return nil
}
