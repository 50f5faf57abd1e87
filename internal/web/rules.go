package web

import (
	"fmt"
	"net/http"
	"slices"

	"skillforest/internal/subnet/owner"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/vote"
	"skillforest/internal/web/page"
)

// A coming document is announced, and not yet in force.
type coming struct {
	rules.Signed
	// Added and Dropped are against the rules before it.
	Added, Dropped []owner.Row
	Votes          ballot
}

// A ballot is a tally, in each of its measures.
type ballot struct {
	Rules    string
	Voters   int
	Measures []measure
}

// A measure gives each side's part of all who could vote.
type measure struct {
	Name    string
	Yes, No float64
}

// NoFrom is where its bar begins, as an attribute.
func (m measure) NoFrom() string { return percent(100 * (1 - m.No)) }

func ballotOf(t vote.Tally) ballot {
	by := func(name string, of func(vote.Side) float64) measure {
		return measure{name, of(t.Yes) / max(of(t.All), 1), of(t.No) / max(of(t.All), 1)}
	}
	return ballot{t.Rules, t.Yes.Hotkeys + t.No.Hotkeys, []measure{
		by("Stake", func(s vote.Side) float64 { return float64(s.Stake) }),
		by("Miners' pay", func(s vote.Side) float64 { return float64(s.Incentive) }),
		by("Coldkeys", func(s vote.Side) float64 { return float64(s.Coldkeys) }),
		by("Hotkeys", func(s vote.Side) float64 { return float64(s.Hotkeys) }),
	}}
}

// termsOf words rules, with each challenge's share, and a label on every row.
func termsOf(r *rules.Rules) (terms []owner.Row) {
	var last owner.Row
	for _, row := range owner.Rows(r) {
		if row.Challenge != last.Challenge {
			terms = append(terms, owner.Row{Challenge: row.Challenge, Label: "Share", Text: fmt.Sprintf("%v%%", r.Challenges[row.Challenge].Percent)})
		}
		if row.Label == "" {
			row.Label = last.Label
		}
		terms, last = append(terms, row), row
	}
	return terms
}

func without(rows, others []owner.Row) []owner.Row {
	return slices.DeleteFunc(slices.Clone(rows), func(r owner.Row) bool { return slices.Contains(others, r) })
}

// A clause is a label with all its rows.
type clause struct {
	Label string
	Texts []string
}

// clausesOf gives the terms by challenge, and the subnet's own under "".
func clausesOf(terms []owner.Row) map[string][]clause {
	all := map[string][]clause{}
	for _, row := range terms {
		own := all[row.Challenge]
		if n := len(own); n > 0 && own[n-1].Label == row.Label {
			own[n-1].Texts = append(own[n-1].Texts, row.Text)
		} else if row.Label != "Share" { // the heading has it
			all[row.Challenge] = append(own, clause{row.Label, []string{row.Text}})
		}
	}
	return all
}

func (s *Site) rules(r *http.Request, now view) (page.Page, error) {
	data := map[string]any{"Now": now}
	var terms []owner.Row
	inForce, begun := now.History.At(now.Block.Number)
	if begun {
		terms = termsOf(inForce.Rules)
		data["InForce"], data["Clauses"] = inForce, clausesOf(terms)
	}
	var ahead []coming
	var earlier []rules.Signed
	announced := map[string]bool{}
	for _, signed := range now.History {
		announced[signed.Digest()] = true
		switch then, _ := now.History.At(signed.FromBlock); {
		case then.Rules != signed.Rules || signed.Rules == inForce.Rules: // the first were replaced before they began
		case signed.FromBlock <= now.Block.Number:
			earlier = append(earlier, signed)
		default:
			next := termsOf(signed.Rules)
			ahead = append(ahead, coming{signed, without(next, terms), without(terms, next), ballotOf(vote.Count(now.Board, signed.Digest()))})
			terms = next
		}
	}
	var others []ballot
	for _, t := range vote.Leading(now.Board) {
		if !announced[t.Rules] {
			others = append(others, ballotOf(t))
		}
	}
	slices.Reverse(earlier)
	data["Coming"], data["Others"] = ahead, others
	data["Earlier"], data["Pager"] = pageOf(r, earlier, pageRows)
	return page.Page{Title: "Rules", Section: "/rules", Data: data}, nil
}
