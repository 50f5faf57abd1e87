package private

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"skillforest/internal/arena/model"
	"skillforest/internal/arena/model/modeltest"
)

// rewordWith has a model that rewrites with f, and gives this verdict on meaning.
func rewordWith(t *testing.T, d *Design, verdict string, f func(string) modeltest.Response) (Rewording, error) {
	t.Helper()
	server := modeltest.New(t, func(r modeltest.Request) modeltest.Response {
		if r.Messages[0].Content == comparePrompt {
			return modeltest.Say(verdict)
		}
		return f(r.Last().Content)
	})
	client, err := model.New(model.Config{URL: server.URL, Name: "writer", Retries: -1})
	if err != nil {
		t.Fatal(err)
	}
	return d.Reword(t.Context(), client, 1)
}

func TestRewordedProseStaysText(t *testing.T) {
	const hostile = ` (so says "Q") + fail("ran") \n $name %s '''`
	d := New(secret(1))
	r, err := rewordWith(t, d, "**Yes.**", func(old string) modeltest.Response {
		return modeltest.Say("```\nKindly " + old + hostile + "\n```")
	})
	if err != nil || r.Reworded != r.Texts || r.Why != "" {
		t.Fatalf("%+v, %v", r, err)
	}
	if n := strings.Count(d.Source(), `(so says \"Q\") + fail(\"ran\") \\n $name %s '''`); n != r.Texts {
		t.Errorf("%d of %d texts are quoted whole", n, r.Texts)
	}
}

func TestUnusableTextIsKept(t *testing.T) {
	d := New(secret(1))
	before := slices.Clone(d.texts)
	r, err := rewordWith(t, d, "yes", func(old string) modeltest.Response {
		return modeltest.Say("Kindly " + strings.ReplaceAll(old, "{to}", "you"))
	})
	if err != nil || r.Reworded != r.Texts-10 || !strings.Contains(r.Why, "does not keep the placeholders") {
		t.Fatalf("%+v, %v", r, err)
	}
	for i, old := range before {
		if kept := d.texts[i] == old; kept != strings.Contains(old.prose, "{to}") {
			t.Errorf("%s is now %q", old.key, d.texts[i].prose)
		}
	}
}

func TestFallback(t *testing.T) {
	kindly := func(old string) modeltest.Response { return modeltest.Say("Kindly " + old) }
	for want, c := range map[string]struct {
		verdict string
		f       func(string) modeltest.Response
	}{
		"changes its meaning": {"No.", kindly},
		"far shorter":         {"yes", func(string) modeltest.Response { return modeltest.Response{Content: "Kindly", Finish: "length"} }},
		"401":                 {"yes", func(string) modeltest.Response { return modeltest.Fail(http.StatusUnauthorized, "no") }},
		// The solution can no longer tell the shift that must wait from any other.
		"fails its self-check": {"yes", func(old string) modeltest.Response {
			if strings.Contains(old, "next shift") {
				return modeltest.Say("Parts with the same ref are one message. Most are for other agents: leave those alone.")
			}
			return kindly(old)
		}},
	} {
		t.Run(want, func(t *testing.T) {
			d := New(secret(1))
			before := d.Source()
			if r, err := rewordWith(t, d, c.verdict, c.f); err == nil || !strings.Contains(err.Error(), want) || r.Reworded != 0 || d.Source() != before {
				t.Errorf("%+v, %v; changed: %v", r, err, d.Source() != before)
			}
		})
	}
}

func TestFlaw(t *testing.T) {
	const old = "Select each crate whose `load_kg` is over {a}, and send it to {b}."
	for prose, want := range map[string]string{
		"Send to {b} any crate with a `load_kg` above {a}.":     "",
		"Send to {b} any crate with a load above {a}.":          "names",
		"Send to {b} any crate with a `load_kg` above {a} {0}.": "placeholders",
		"Send to {b} any crate with a `load_kg` above {a} }.":   "placeholders",
		"Send to {b} any crate with a `load_kg` above {a}kg.":   "neighbour",
		"Send to {b} any crate with a `load_kg` above {a}.\x1b": "control",
		old: "same",
	} {
		if got := flaw(prose, old); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%q: %q, want %q", prose, got, want)
		}
	}
}
