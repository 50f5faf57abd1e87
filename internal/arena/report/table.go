package report

import "strings"

const (
	columnGap = 2
	// minLabelColumns is what a table's first column keeps, however wide the rest.
	minLabelColumns = 12
)

// A cell is a value, with a quieter aside such as its interval.
type cell struct {
	text, aside string
	style       style
}

func readingCell(r reading) cell {
	if !r.Defined {
		return cell{text: r.Text, style: dim}
	}
	return cell{text: r.Text, aside: "(" + r.Range + ")"}
}

// A table has a label at the left of each row, and values aligned to the right.
type table struct {
	titles []string
	rows   []row
}

type row struct {
	label string
	style style
	cells []cell
	// remark runs on after the cells, and wraps.
	remark string
}

// A column's width fits its title, and its widest value beside its widest aside.
type column struct{ width, aside int }

func (tb table) columns() []column {
	all := make([]column, len(tb.titles)-1)
	for i := range all {
		text := 0
		for _, r := range tb.rows {
			if i < len(r.cells) {
				text = max(text, columns(r.cells[i].text))
				if aside := r.cells[i].aside; aside != "" {
					all[i].aside = max(all[i].aside, 1+columns(aside))
				}
			}
		}
		all[i].width = max(columns(tb.titles[i+1]), text+all[i].aside)
	}
	return all
}

func (t terminal) table(tb table) {
	cols, used, label := tb.columns(), len(indent), columns(tb.titles[0])
	for _, c := range cols {
		used += columnGap + c.width
	}
	for _, r := range tb.rows {
		label = max(label, columns(r.label))
	}
	label = min(label, max(minLabelColumns, maxColumns-used))
	used += label + columnGap

	head := indent + tb.titles[0] + pad(label-columns(tb.titles[0]))
	for i, c := range cols {
		head += pad(columnGap+c.width-columns(tb.titles[i+1])) + tb.titles[i+1]
	}
	if strings.TrimSpace(head) != "" {
		t.line(t.paint(dim, head))
	}
	for _, r := range tb.rows {
		name := shortened(r.label, label)
		line := indent + t.paint(r.style, name) + pad(label-columns(name))
		for i, c := range r.cells {
			line += pad(columnGap+cols[i].width-cols[i].aside-columns(c.text)) + t.paint(c.style, c.text)
			if cols[i].aside > 0 {
				line += " " + t.paint(dim, c.aside) + pad(cols[i].aside-1-columns(c.aside))
			}
		}
		if r.remark == "" {
			t.line(line)
		} else if used > maxColumns*2/3 {
			t.line(line)
			t.say(indent+indent, plain, r.remark)
		} else {
			for _, part := range wrap(r.remark, maxColumns-used) {
				t.line(line + pad(columnGap) + part)
				line = pad(used - columnGap)
			}
		}
	}
}

func pad(n int) string { return strings.Repeat(" ", max(0, n)) }
