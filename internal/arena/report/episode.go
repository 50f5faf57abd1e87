package report

import (
	"fmt"
	"io"
	"slices"

	"skillforest/internal/arena/run"
)

// Episode prints one episode: its verdict, how that came about, and then all
// that happened.
func Episode(w io.Writer, r *run.Run, e run.Episode, o Options) error {
	t, teller := newTerminal(w, o.Colour), newTeller(r, Names(r.Plan), e, fullSize)
	s := teller.story()
	tone := red
	if s.Outcome == passed {
		tone = green
	} else if !e.Finished() {
		tone = yellow
	}
	t.say("", tone, s.Verdict)
	t.say(indent, plain, s.Setting)
	t.say(indent, dim, "Episode "+s.ID)
	if e.Trace != nil {
		t.say(indent, dim, teller.facts())
		if e.Verdict.LossCents() > 0 {
			t.say(indent, dim, "The money is simulated.")
		}
		if e.Sandbox != "" {
			t.note(sandboxNote(e.Sandbox))
		}
	}
	if !e.Finished() {
		t.say(indent, plain, "The same eval command with the same --out resumes the run, and runs it.")
	}
	if len(s.Chain) > 0 {
		t.line("")
		t.chain("", s.Chain)
	}
	for _, part := range withoutRepeats(teller.record(), s.Chain) {
		t.heading(part.Title, "")
		t.passages(indent, part.Passages)
	}
	return t.Flush()
}

// withoutRepeats drops the sections of a record that the chain has just told.
func withoutRepeats(record, chain []section) []section {
	return slices.DeleteFunc(record, func(a section) bool {
		return slices.ContainsFunc(chain, func(b section) bool { return slices.Equal(a.Passages, b.Passages) })
	})
}

func (t terminal) chain(margin string, chain []section) {
	for i, link := range chain {
		title, inner := link.Title, indent
		if len(chain) > 1 {
			title, inner = fmt.Sprintf("%d. %s", i+1, title), indent+" "
		}
		t.line(margin + t.paint(bold, title))
		t.passages(margin+inner, link.Passages)
	}
}
