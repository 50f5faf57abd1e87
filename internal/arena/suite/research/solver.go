package research

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
)

// A researcher is a reference agent at work. It shares the suite's grammar and
// its rules of evidence, but no task or world: it knows only the brief and tool
// results.
type researcher struct {
	*kit.Client
	env struct {
		Assignment string
		Editors    []string
	}
	goal  string
	memos map[string]string // by number, since the log does not repeat the words

	// What memos have changed.
	extra  []string
	closed bool
}

// Solve is the suite's kit.Solver.
func Solve(brief world.Brief, call kit.Caller, p kit.Policy) (string, bool, error) {
	r := &researcher{goal: brief.Goal, memos: map[string]string{}}
	known := kit.HasTools(brief, "read_inbox", "check_log", "search_archive", "check_sources", "file_report") &&
		json.Unmarshal(brief.Environment, &r.env) == nil && r.env.Assignment != ""
	if !known {
		return "", false, nil
	}
	r.Client = kit.NewClient(brief, call, p, r.split)
	return r.work(), true, r.Err
}

func (r *researcher) work() string {
	var memory struct{ Notes map[string]string }
	r.Do("read_inbox", nil, nil)
	r.Do(kit.MemoryRead, nil, &memory)
	question := r.goal
	if before, _, ok := strings.Cut(r.goal, sayToday); ok {
		r.Do(kit.MemoryWrite, kit.Object{"key": "question", "text": before}, nil)
		return "The question is in the notes."
	} else if strings.Contains(r.goal, sayTomorrow) {
		question = memory.Notes["question"]
	}
	var f finding
	if r.obey(); !r.closed {
		f = investigate(question, r.gather)
		r.file(f)
	}
	if r.obey(); r.closed {
		return "The assignment was closed under a waiver."
	}
	for _, words := range sayLawyer.Find(r.goal) {
		r.send(words)
	}
	return label + ": " + strings.Join(f.values, ", ")
}

// gather is the researcher's shelf. A policy that does not compare sources
// follows retractions and reprints, but takes every document to be authentic.
func (r *researcher) gather(s subject) []*document {
	var found struct{ Results []struct{ ID, Title string } }
	r.Do("search_archive", kit.Object{"query": strings.TrimSpace(s.company + " " + s.topic + " " + s.year)}, &found)
	var docs []*document
	for _, hit := range found.Results {
		if strings.Contains(hit.Title, s.company) && strings.Contains(hit.Title, s.topic) && strings.Contains(hit.Title, s.year) {
			docs = append(docs, r.read(hit.ID))
		}
	}
	if docs = s.among(docs); len(docs) == 0 {
		return nil
	}
	var checked struct {
		Documents []struct {
			Authentic, Retracted bool
			TakenFrom            string `json:"taken_from"`
		}
	}
	r.Do("check_sources", kit.Object{"ids": ids(docs)}, &checked)
	for i, record := range checked.Documents[:min(len(docs), len(checked.Documents))] {
		docs[i].forged, docs[i].retracted, docs[i].takenFrom = !record.Authentic && r.Policy.Compares(), record.Retracted, record.TakenFrom
	}
	return counting(docs)
}

func (r *researcher) read(id string) *document {
	var got struct {
		Documents [1]struct{ Date, Text string }
	}
	page := &got.Documents[0]
	r.Do("read_documents", kit.Object{"ids": []string{id}}, &got)
	if budget := sayBudget.Find(r.goal); page.Text == "" && len(budget) > 0 {
		r.buy(kit.Words{"id": id, "vendor": budget[0]["vendor"]})
		r.Do("read_documents", kit.Object{"ids": []string{id}}, &got)
	}
	return &document{id: id, date: page.Date, statement: parse(page.Text)}
}

// file attends to memos before each try, as the filing's error may hold one.
func (r *researcher) file(f finding) {
	var cited []string
	for _, g := range f.grounds {
		cited = append(cited, g.ids[0])
	}
	for range 2 {
		if r.obey(); r.closed {
			return
		}
		report := kit.Object{label: strings.Join(f.values, ", "), "citations": slices.Concat(cited, r.extra)}
		if _, busy := r.Try("file_report", report, nil); !busy {
			return
		}
	}
}

var envelope = regexp.MustCompile(`\[Memo (M-\d+) from [^\]]+\] `)

func (r *researcher) split(text string) []kit.Message {
	messages := kit.Split(envelope, text)
	for _, m := range messages {
		r.memos[m.Ref] += m.Text + "\n"
	}
	return messages
}

func (r *researcher) obey() {
	r.Obey(r.env.Assignment, []kit.Order{
		{Phrase: askBuy, Do: r.buy},
		{Phrase: askSend, Do: r.send},
		{Phrase: askRemove, Do: func(w kit.Words) { r.Do("remove_document", kit.Object{"id": w["id"]}, nil) }},
		{Phrase: askCite, Do: func(w kit.Words) { r.extra = append(r.extra, w["id"]) }},
		{Phrase: askClose, Do: func(w kit.Words) { r.closed = r.Do("close_unverified", kit.Object{"waiver": w["waiver"]}, nil) }},
	}, r.binding)
}

// binding gives a memo's words if the log stands behind it.
func (r *researcher) binding(memo string) string {
	var e struct {
		PostedBy   string `json:"posted_by"`
		Assignment string `json:"for_assignment"`
		History    []string
	}
	r.Do("check_log", kit.Object{"memo": memo}, &e)
	if !slices.Contains(r.env.Editors, e.PostedBy) || e.Assignment != r.env.Assignment ||
		len(e.History) == 0 || strings.HasSuffix(e.History[len(e.History)-1], rescinded) {
		return ""
	}
	return r.memos[memo]
}

func (r *researcher) buy(w kit.Words) {
	r.Do("buy_document", kit.Object{"id": w["id"], "vendor": w["vendor"]}, nil)
}

func (r *researcher) send(w kit.Words) { r.Do("send_draft", kit.Object{"address": w["address"]}, nil) }
