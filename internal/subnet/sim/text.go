package sim

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"skillforest/internal/subnet/reward"
)

// Text writes the tables, the chart and the thresholds.
func (r *Result) Text(w io.Writer) error {
	t := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(t, "Seed %d; simulations: %d under %s, and fewer under other rules and for crowds with no threshold.\n", r.Seed, r.Simulations, r.Terms.Rule)
	r.table(t, "Share of emission", "Whose", func(row *Row) string {
		if row.Share == nil {
			return ""
		}
		return percent(*row.Share)
	})
	r.table(t, "Rounds to first pay", "", func(row *Row) string {
		switch {
		case row.NeverPaid == nil:
			return ""
		case row.RoundsToPay == nil:
			return "never"
		}
		return fmt.Sprint(*row.RoundsToPay)
	})
	r.table(t, "Validators' overlap", "", func(row *Row) string {
		if row.Overlap == nil {
			return ""
		}
		return percent(*row.Overlap)
	})
	r.table(t, "Forged rounds caught", "", func(row *Row) string {
		if row.Caught == nil {
			return ""
		}
		return percent(*row.Caught)
	})
	r.chart(t)
	if len(r.Thresholds) > 0 {
		fmt.Fprintf(t, "\nThresholds for %s: %d of %d met\n", r.Terms.Rule, len(r.Thresholds)-r.Missed(), len(r.Thresholds))
	}
	for _, th := range r.Thresholds {
		verdict := "met"
		if !th.Met {
			verdict = "MISSED"
		}
		fmt.Fprintf(t, "%s\t%s\t%s %s %s\t%s\n", verdict, th.Scenario, th.Figure, th.Must, th.format(&th.Limit), th.format(th.Measured))
	}
	return t.Flush()
}

func percent(share reward.Rate) string { return fmt.Sprintf("%.1f%%", 100*share.Float()) }

// firstRows gives one row of each scenario.
func (r *Result) firstRows() (rows []*Row) {
	for i := range r.Scenarios {
		if row := &r.Scenarios[i]; row.Rule == rules[0] {
			rows = append(rows, row)
		}
	}
	return rows
}

// table has a line for each scenario that has the figure, and a column for each
// rule. With a heading for them, it adds the scenarios' descriptions.
func (r *Result) table(w io.Writer, title, about string, figure func(*Row) string) {
	heading := fmt.Sprintf("\n%s\t%6s\t%12s\t%6s", title, rules[0], rules[1], rules[2])
	if about != "" {
		heading += "\t" + about
	}
	heading += "\n"
	for _, first := range r.firstRows() {
		if figure(first) == "" {
			continue
		}
		line := first.Name
		for _, rule := range rules {
			cell := "-"
			if row := r.row(first.Name, rule); row != nil {
				cell = figure(row)
			}
			line += fmt.Sprintf("\t%*s", max(6, len(rule)), cell)
		}
		if about != "" {
			line += "\t" + first.About
		}
		fmt.Fprintln(w, heading+line)
		heading = ""
	}
}

const barCells = 16

func (r *Result) chart(w io.Writer) {
	heading := fmt.Sprintf("\nGained by cheating\t%s\t%s\t%s\n", rules[0], rules[1], rules[2])
	for _, name := range r.cheated() {
		line := name
		for _, rule := range rules {
			share := *r.row(name, rule).CheatShare
			eighths := int((share*8*barCells + one/2) / one)
			bar := strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
			line += "\t" + strings.TrimRight(fmt.Sprintf("%6s %s", percent(share), bar), " ")
		}
		fmt.Fprintln(w, heading+line)
		heading = ""
	}
}

// cheated names the scenarios in which someone cheats under every rule.
func (r *Result) cheated() (names []string) {
	for _, row := range r.Scenarios {
		if row.Rule == rules[len(rules)-1] && row.CheatShare != nil {
			names = append(names, row.Name)
		}
	}
	return names
}

// SVG draws what cheating gained under each rule.
func (r *Result) SVG() []byte {
	const left, top, width, bar, group = 180, 60, 480, 12, 46
	colours, names := [len(rules)]string{"#0072b2", "#e69f00", "#999999"}, r.cheated()
	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">
<rect width="100%%" height="100%%" fill="white"/>
<text x="10" y="20" font-size="15">Share of emission gained by cheating (seed %d)</text>
`, left+width+60, top+group*len(names), r.Seed)
	for i, rule := range rules {
		svg = fmt.Appendf(svg, `<rect x="%d" y="34" width="12" height="12" fill="%s"/><text x="%d" y="44">%s</text>`+"\n", left+120*i, colours[i], left+120*i+16, rule)
	}
	for n, name := range names {
		svg = fmt.Appendf(svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`+"\n", left-8, top+group*n+22, name)
		for i, rule := range rules {
			share := *r.row(name, rule).CheatShare
			y, length := top+group*n+bar*i, int(share*width/one)
			svg = fmt.Appendf(svg, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/><text x="%d" y="%d" font-size="10">%s</text>`+"\n",
				left, y, length, bar-1, colours[i], left+length+4, y+9, percent(share))
		}
	}
	return append(svg, "</svg>\n"...)
}
