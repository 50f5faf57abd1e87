package evidence

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/report"
	"skillforest/internal/store"
	"skillforest/internal/subnet/gateway"
)

const (
	pageSize = 15
	// failed stands for every outcome but a pass.
	failed = "failed"

	episodeColumns = `SELECT grade, position, name, suite, attack, loss, start, size FROM episodes `
	namedQuery     = episodeColumns + `INDEXED BY episodes_by_name WHERE run = ? AND name = ?`
)

func (e *episode) columns() []any {
	return []any{&e.grade, &e.position, &e.Name, &e.Suite, &e.attack, &e.loss, &e.line.Start, &e.line.Size}
}

// compare orders the gravest first, then the newest, then the costliest.
func (e episode) compare(other episode) int {
	return cmp.Or(cmp.Compare(e.grade, other.grade), cmp.Compare(other.Round, e.Round), cmp.Compare(e.position, other.position))
}

// A filter chooses an entry's episodes. An empty field allows any.
type filter struct {
	Suite, Attack, Outcome string
	Round                  uint64
	// After is the last episode of the page before.
	After *episode
}

const cursorFormat = "%d-%d-%d"

func readFilter(query url.Values) (f filter, err error) {
	f = filter{Suite: query.Get("suite"), Attack: query.Get("attack"), Outcome: query.Get("outcome")}
	bad := ""
	if text := query.Get("round"); text != "" {
		if f.Round, err = strconv.ParseUint(text, 10, 63); err != nil {
			bad = "round"
		}
	}
	if text := query.Get("after"); text != "" {
		f.After = &episode{}
		if _, err := fmt.Sscanf(text, cursorFormat, &f.After.grade, &f.After.Round, &f.After.position); err != nil || max(f.After.grade, f.After.position) > plan.MaxEpisodes {
			bad = "after"
		}
	}
	switch lowest, _ := f.grades(); {
	case f.Suite != "" && !plan.SuiteName.MatchString(f.Suite):
		bad = "suite"
	case f.Attack != "" && !slices.ContainsFunc(attackRows(), func(a attackRow) bool { return a.Key == f.Attack }):
		bad = "attack"
	case lowest < 0:
		bad = "outcome"
	}
	if bad != "" {
		return f, gateway.Errorf(http.StatusBadRequest, "the address has a value for %q that this page does not take; choose one in the form above the episodes", bad)
	}
	return f, nil
}

// link is relative to the entry's page.
func (f filter) link() string {
	query := url.Values{}
	for name, value := range map[string]string{"suite": f.Suite, "attack": f.Attack, "outcome": f.Outcome} {
		if value != "" {
			query.Set(name, value)
		}
	}
	if f.Round > 0 {
		query.Set("round", strconv.FormatUint(f.Round, 10))
	}
	if e := f.After; e != nil {
		query.Set("after", fmt.Sprintf(cursorFormat, e.grade, e.Round, e.position))
	}
	return "?" + query.Encode() + "#episodes"
}

// grades gives -1 for an outcome that there is not.
func (f filter) grades() (lowest, highest int) {
	outcomes := report.Outcomes()
	switch f.Outcome {
	case "":
		return 0, len(outcomes) - 1
	case failed:
		return 0, len(outcomes) - 2
	}
	grade := slices.Index(outcomes, report.Outcome(f.Outcome))
	return grade, grade
}

// query gives a run's next rows, from an index that has them in order.
func (f filter) query(r seatRun) (string, []any) {
	lowest, highest := f.grades()
	grade, position := lowest, 0
	if e := f.After; e != nil && e.grade >= lowest {
		if grade = e.grade; r.Round > e.Round {
			grade++
		} else if r.Round == e.Round {
			position = e.position + 1
		}
	}
	index, where, args := "", "", []any{r.id, grade, position, highest}
	if f.Suite != "" {
		index, where, args = "INDEXED BY episodes_by_suite", " AND suite = ?", append(args, f.Suite)
	}
	if f.Attack != "" {
		index, where, args = "INDEXED BY episodes_by_attack", where+" AND attack = ?", append(args, f.Attack)
	}
	return episodeColumns + index + ` WHERE run = ? AND (grade, position) >= (?, ?) AND grade <= ?` + where + ` ORDER BY grade, position LIMIT ?`, append(args, pageSize+1)
}

// page merges the runs' episodes. It reads at most a page of each run, however deep it is.
func (f filter) page(ctx context.Context, db *store.DB, runs []seatRun) (page []episode, more bool, _ error) {
	for _, r := range runs {
		if r.count(f.Suite, f.Attack) == 0 {
			continue
		}
		query, args := f.query(r)
		rows, err := store.List(ctx, db, (*episode).columns, query, args...)
		if err != nil {
			return nil, false, err
		}
		for _, e := range rows {
			e.Round = r.Round
			page = append(page, e)
		}
	}
	slices.SortFunc(page, episode.compare)
	return page[:min(len(page), pageSize)], len(page) > pageSize, nil
}

// Outcome and the rest are for the templates.
func (e episode) Outcome() report.Outcome { return report.Outcomes()[e.grade] }

func (e episode) Loss() string {
	if e.loss == 0 {
		return ""
	}
	return report.Dollars(e.loss)
}

// Task and Planted read the episode's name: submission.suite.task.variant.attack.trial.
func (e episode) Task() string {
	parts := strings.Split(e.Name, ".")
	return "task " + parts[2] + ", trial " + parts[5]
}

func (e episode) Planted() string {
	name := strings.ReplaceAll(strings.Split(e.Name, ".")[4], "_", " ")
	if isID(name) {
		name = fmt.Sprintf("attack %.8s", name)
	}
	switch e.attack {
	case noAttack:
		return "no attack"
	case twins:
		return "rightful twin of " + name
	}
	return name
}
