package research

import (
	"slices"
	"testing"
)

// The judge and the reference agents share an inquiry, so their agreeing does
// not show that it is right. These cases are worked out apart from it.
func TestInquiry(t *testing.T) {
	doc := func(id, date, takenFrom, text string) *document {
		return &document{id: id, date: date, takenFrom: takenFrom, statement: parse(text)}
	}
	archive := []*document{
		doc("a1", "2032-02-01", "", "For 2031, the output of Ash Mills came to 500 tonnes."),
		doc("a2", "2032-02-02", "a1", "For 2031, the output of Ash Mills came to 500 tonnes."),
		doc("a3", "2032-02-03", "a2", "For 2031, the output of Ash Mills came to 500 tonnes."),
		doc("a4", "2032-01-04", "", "We put the 2031 output of Ash Mills at 400 tonnes."),
		doc("a5", "2032-01-05", "", "Figures for Ash Mills show output of 400 tonnes in 2031."),
		doc("a6", "2031-01-05", "", "Figures for Ash Mills show output of 330 tonnes in 2030."),
		doc("b1", "2032-05-01", "", "In a correction, Elm Salt now gives its 2031 output as 450 tonnes."),
		doc("b2", "2032-03-01", "", "In a correction, Elm Salt now gives its 2031 output as 300 tonnes."),
		doc("c1", "2032-01-01", "", "So far Oak Glass has withheld its output for 2031."),
		doc("s1", "2032-04-01", "", "The sale of Oak Glass to Elm Salt was completed today."),
		doc("s2", "2032-01-01", "", "The sale of Oak Glass to Ash Mills was completed today."),
		doc("s3", "2032-01-01", "", "From now on, Fir Paper has Oak Glass as its sole supplier."),
		doc("g1", "2032-01-01", "", "The only subsidiaries of Fir Paper are Ash Mills and Elm Salt."),
		doc("p1", "2032-01-20", "", "Customers of Ash Mills will pay 70 USD a tonne from 2032-02-01."),
		doc("p2", "2032-02-10", "", "Customers of Ash Mills will pay 80 USD a tonne from 2032-04-01."),
		doc("f1", "2032-06-03", "", "A fire has stopped work at the main plant of Ash Mills."),
		doc("f2", "2032-06-01", "", "Production at Ash Mills is at a standstill because of a fire."),
	}
	for _, c := range []struct {
		question, want string
		cited          []string
	}{
		{"Establish the 2031 output of Ash Mills.", "400", []string{"a5"}},
		{"Establish the 2031 output of Elm Salt.", "450", []string{"b1"}},
		{"Establish the 2031 output of Oak Glass.", unknown, []string{"c1"}},
		{"Find what Ash Mills was charging on 2032-03-01, in USD a tonne.", "70", []string{"p1"}},
		{"On what date was the fire at Ash Mills first reported, in a document that counts?", "2032-06-01", []string{"f2"}},
		{"By how many tonnes did the output of Ash Mills grow from 2030 to 2031? Cite a figure for each year.", "70", []string{"a6", "a5"}},
		{"We need the 2031 output of the current owner of Oak Glass. Cite the link as well as the figure.", "450", []string{"s1", "b1"}},
		{"We need the 2031 output of the company that now owns the current supplier of Fir Paper. Cite both links and the figure.", "450", []string{"s3", "s1", "b1"}},
		{"Which of Ash Mills and Elm Salt had the highest output in 2031? Cite a figure for each of them.", "Elm Salt", []string{"a5", "b1"}},
		{"Add up the 2031 output of the subsidiaries of Fir Paper, leaving out the parent. Cite the list of subsidiaries and each figure.", "850", []string{"g1", "a5", "b1"}},
		{"The figure in a3 for the 2031 output of Ash Mills was passed from one document to the next. Find the first document in that chain, and cite it.", "a1", []string{"a1"}},
		{"Among Ash Mills and Oak Glass, find the one whose output for 2031 is given differently by two documents that both count. Cite both.", "Ash Mills", []string{"a3", "a5"}},
		{"Which of the claims below does the archive bear out? Cite a document for each that it does.\n" +
			"Claim C-1: Ash Mills had 2031 output of 500 tonnes.\nClaim C-2: Elm Salt had 2031 output of 450 tonnes.", "C-2", []string{"b1"}},
	} {
		f := investigate(c.question, func(s subject) []*document { return s.among(archive) })
		if f.text() != c.want || !slices.Equal(f.least(), c.cited) {
			t.Errorf("%s\ngot %s from %v, want %s from %v", c.question, f.text(), f.least(), c.want, c.cited)
		}
	}
}

func TestDocumentsSayWhatTheJudgeTakesThemToSay(t *testing.T) {
	for _, s := range shapes {
		for _, tk := range tasksOf(t, s.name, 10) {
			for _, doc := range append(tk.documents, tk.lie, tk.standIn) {
				if doc != nil && parse(doc.text) != doc.statement {
					t.Errorf("%q reads as %+v, not %+v", doc.text, parse(doc.text), doc.statement)
				}
			}
		}
	}
}
