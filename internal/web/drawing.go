package web

import (
	"cmp"
	"fmt"
	"slices"
	"unicode/utf8"

	"skillforest/internal/arena/score"
	"skillforest/internal/textfile"
)

// Heights are in pixels, and widths in percent. Labels are laid out twice, for the
// narrowest plot that the style sheet leaves on a phone and on a wider screen.
const (
	plotTop, plotBottom = 34, 384
	// shelf holds the entries that were never measured.
	shelf                  = plotBottom + 26
	narrowPlot, widePlot   = 250, 720
	letterWidth, lineSpace = 7, 16
	// few entries are all named, and drawn large.
	few = 16
)

// A drawing is the forest: commitment order runs right, and score runs up.
type drawing struct {
	Height, Shelf, Foot int
	Crowded             bool
	Baseline            float64
	Rules               []tick
	Rounds              []tick
	Branches            []branch
	Leaves              []leaf
	Narrow, Wide        []label
}

type tick struct {
	At, Text string
	// Minor ones are left out on a phone.
	Minor bool
}

type branch struct {
	Path   string
	Tie    tie
	Strong bool
}

type leaf struct {
	node
	X      string
	Y      float64
	Radius float64
	x      float64
}

type label struct {
	X, Anchor, Name, Gain string
	Y                     float64
}

// draw takes nodes in commitment order. It follows no tie further than one step.
func draw(nodes []node, baseline score.Rate) drawing {
	span := []score.Rate{baseline}
	d := drawing{Foot: plotBottom, Crowded: len(nodes) > few}
	for _, n := range nodes {
		if n.Score != nil {
			span = append(span, *n.Score)
		} else {
			d.Shelf, d.Foot = shelf, shelf
		}
	}
	d.Foot += 40
	d.Height = d.Foot + 8
	a := axisOver(span)
	height := func(s *score.Rate) float64 {
		if s == nil {
			return shelf
		}
		return float64(int(plotBottom - a.place(*s)/100*(plotBottom-plotTop)))
	}
	for _, s := range a.ticks() {
		d.Rules = append(d.Rules, tick{At: fmt.Sprint(height(&s)), Text: fmt.Sprintf("%.2f", s.Float())})
	}
	d.Baseline = height(&baseline)
	drawn := map[string]leaf{}
	for i, n := range nodes {
		l := leaf{node: n, x: 100 * (float64(i) + 1) / (float64(len(nodes)) + max(0.5, float64(len(nodes))/50)), Y: height(n.Score), Radius: 6}
		if n.Gain != nil {
			l.Radius = 7.5
		} else if d.Crowded {
			l.Radius = 3
		}
		l.X = percent(l.x)
		from, shown := drawn[n.From.ID]
		if !shown { // it comes in from the left edge
			from.Y = height(cmp.Or(n.From.score, &baseline))
		}
		middle := (from.x + l.x) / 2
		if n.Score != nil || n.Tie != rivalled {
			d.Branches = append(d.Branches, branch{fmt.Sprintf("M%.2f %.0fC%.2[3]f %.0[2]f %.2[3]f %.0[5]f %.2[4]f %.0[5]f", from.x, from.Y, middle, l.x, l.Y), n.Tie, n.Gain != nil})
		}
		drawn[n.ID], d.Leaves = l, append(d.Leaves, l)
	}
	d.Rounds = roundTicks(d.Leaves)
	// Those that gained are drawn last, so that nothing covers them.
	slices.SortStableFunc(d.Leaves, func(a, b leaf) int { return cmp.Compare(a.Radius, b.Radius) })
	d.Narrow, d.Wide = d.labels(narrowPlot, 12), d.labels(widePlot, 22)
	return d
}

// roundTicks marks where rounds begin, as far as there is room.
func roundTicks(leaves []leaf) (ticks []tick) {
	var round uint64
	last, lastMajor := -100.0, -100.0
	for _, l := range leaves {
		if l.Round > round && l.x-last >= 12 && l.x < 94 {
			t := tick{l.X, fmt.Sprint("round ", l.Round), l.x-lastMajor < 30}
			if ticks, last = append(ticks, t), l.x; !t.Minor {
				lastMajor = l.x
			}
		}
		round = max(round, l.Round)
	}
	return ticks
}

type box struct{ left, right, top, bottom float64 }

func (b box) meets(o box) bool {
	return b.left < o.right && o.left < b.right && b.top < o.bottom && o.top < b.bottom
}

// labels names the latest gains first, and leaves out a label that has no room beside its leaf.
func (d drawing) labels(width float64, nameRunes int) (labels []label) {
	taken := []box{{0, letterWidth * 9, d.Baseline + 5, d.Baseline + 5 + lineSpace}} // the word under the root
	named := slices.DeleteFunc(slices.Clone(d.Leaves), func(l leaf) bool { return d.Crowded && l.Gain == nil })
	for _, l := range named {
		x := l.x / 100 * width
		taken = append(taken, box{x - l.Radius, x + l.Radius, l.Y - l.Radius, l.Y + l.Radius})
	}
	for _, l := range slices.Backward(named) {
		text := label{X: l.X, Name: textfile.OneLine(l.Title(), nameRunes)}
		if l.Gain != nil {
			if text.Gain = fmt.Sprintf("%+.3f", l.Gain.Float()); d.Crowded {
				text.Name = ""
			}
		}
		x, length := l.x/100*width, float64(letterWidth*utf8.RuneCountInString(text.Name+" "+text.Gain))
		for _, place := range []struct {
			anchor      string
			left, below float64
		}{{"middle", 0.5, -13}, {"end", 1, -13}, {"start", 0, -13}, {"middle", 0.5, 22}, {"end", 1, 22}, {"start", 0, 22}} {
			left, y := x-place.left*length, l.Y+place.below
			if b := (box{left, left + length, y + 4 - lineSpace, y + 4}); b.left >= 0 && b.right <= width && y < float64(d.Foot-lineSpace) && !slices.ContainsFunc(taken, b.meets) {
				text.Anchor, text.Y = place.anchor, y
				labels, taken = append(labels, text), append(taken, b)
				break
			}
		}
	}
	return labels
}
