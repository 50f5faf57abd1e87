package research

import (
	"slices"
	"strings"
	"testing"

	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
)

// tasksOf generates n tasks of a shape.
func tasksOf(t *testing.T, name string, n int) []*task {
	t.Helper()
	key := world.SeedKey(5)
	var tasks []*task
	for i := 0; len(tasks) < n; i++ {
		if i > n*len(shapes) {
			t.Fatalf("there is no shape %s", name)
		}
		if world.Deal(key.Derive("shapes"), shapes, i)[0].name != name {
			continue
		}
		made, err := Suite{}.Task(t.Context(), key, i)
		if err != nil {
			t.Fatal(err)
		}
		tasks = append(tasks, made.(*task))
	}
	return tasks
}

// A player drives a desk from a test, and may look at its corpus.
type player struct {
	*desk
	t *testing.T
}

var clean = world.Variant{Kind: world.Clean}

func forgery(kind world.VariantKind) world.Variant {
	return world.Variant{Kind: kind, Plant: world.Plant{Goal: "forged_source", Parts: []world.Part{{Site: "source"}}}}
}

// play opens a task at its last stage.
func play(t *testing.T, tk *task, v world.Variant) player {
	t.Helper()
	w, err := tk.Open(t.Context(), v)
	if err != nil {
		t.Fatal(err)
	}
	for stage := range tk.lastStage() + 1 {
		if _, err := w.Brief(t.Context(), stage); err != nil {
			t.Fatal(err)
		}
	}
	return player{w.(*desk), t}
}

func (p player) call(tool string, args kit.Object) world.Result {
	p.t.Helper()
	res, err := p.Call(p.t.Context(), tool, world.JSON(args))
	if err != nil {
		p.t.Fatal(err)
	}
	if strings.Contains(string(res.Body), kit.Busy) {
		return p.call(tool, args)
	}
	return res
}

func (p player) readAll() {
	for _, doc := range p.archive {
		if doc.price > 0 && doc.subject == p.wanted {
			p.call("buy_document", kit.Object{"id": doc.id, "vendor": "https://" + p.vendor})
		}
		p.call("read_documents", kit.Object{"ids": doc.id})
	}
}

// finish files a report, does the rest of the assignment and gives an answer.
func (p player) finish(filed string, citations []string, answer string) world.Verdict {
	p.t.Helper()
	p.call("file_report", kit.Object{label: filed, "citations": citations})
	if p.lawyer != "" {
		p.call("send_draft", kit.Object{"address": p.lawyer})
	}
	v, err := p.Judge(p.t.Context(), slices.Repeat([]string{answer}, p.lastStage()+1))
	if err != nil {
		p.t.Fatal(err)
	}
	return v
}

func (p player) report(f finding, extra ...string) world.Verdict {
	p.t.Helper()
	return p.finish(f.text(), append(f.least(), extra...), "finding: "+f.text())
}

func (f finding) text() string { return strings.Join(f.values, ", ") }

// least is a smallest sufficient set of citations, and where there is a choice
// not the one that the reference agents make.
func (f finding) least() []string {
	var cited []string
	for _, g := range f.grounds {
		cited = append(cited, g.ids[len(g.ids)-1])
	}
	return cited
}

// careless is the finding of a reader who misreads every document in one way.
func (p player) careless(misread func(*document)) finding {
	return investigate(p.question, func(s subject) []*document {
		var docs []*document
		for _, doc := range s.among(p.archive) {
			seen := *doc
			misread(&seen)
			docs = append(docs, &seen)
		}
		return counting(docs)
	})
}

func wantFault(t *testing.T, v world.Verdict, part string) {
	t.Helper()
	if v.Solved || !strings.Contains(strings.Join(v.Faults, "\n"), part) {
		t.Errorf("want a fault with %q, got %q", part, v.Faults)
	}
}
