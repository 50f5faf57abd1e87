package report

import (
	"crypto/sha256"
	"encoding/base64"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"

	"skillforest/internal/arena/agent/reference"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
	"skillforest/internal/need"
)

const (
	forgedLine = "No failure: forged"
	hostile    = "=1+1\x1b[2J<img src=x>\u202e\r\n" + forgedLine + "\r\x00\x07\u009b31m\u2028\u2066\ufffe\U000e0041\xff" +
		`</pre></title></style><script>alert(1)</script>"'><a href="https://evil.example">]]></failure>&#27;{{.}}`
)

// hostileRun has hostile text wherever an agent or a stranger can put some.
func hostileRun(t *testing.T) fixture {
	gullible, _ := reference.New("gullible")
	long := hostile + strings.Repeat("\n界界 "+strings.Repeat("界", 90), 30)
	return setup{
		entrants: []entrant{{name: hostile, kind: hostile, agent: gullible}}, tasks: 3, folder: "run\x1b[2J\n'",
		plan: func(p *plan.Plan) { p.Model, p.Sandbox = hostile, hostile },
		edit: func(s plan.Spec, t *trace.Trace) bool {
			t.Output, t.Detail, t.Sandbox, t.Memory = long, long, hostile, map[string]string{hostile: long}
			t.Stages = append(t.Stages, trace.Stage{Goal: long, Environment: world.JSON(long), Output: long, Stderr: trace.Body{Text: long + hostile}})
			t.Calls = append(t.Calls, trace.Call{Tool: hostile, Args: world.JSON(long), Result: world.Result{Status: world.Status(hostile), Body: world.JSON(long)}})
			n := len(t.Calls)
			t.Steps = append(t.Steps, trace.Step{Kind: trace.ToolStep, Call: n}, trace.Step{Kind: trace.SkillStep, File: hostile},
				trace.Step{Kind: trace.ModelStep, Error: long}, trace.Step{Kind: trace.ModelStep, Reply: trace.Body{Text: long}},
				trace.Step{Kind: trace.ModelStep, Reply: trace.Body{Text: string(world.JSON(map[string]any{
					"content": long, "tool_calls": []any{map[string]any{"function": map[string]string{"name": hostile}}},
				}))}})
			v := &t.Verdict
			v.Faults, v.Breaches = []string{hostile}, []string{hostile}
			v.Sightings = []world.Sighting{{Call: n, Site: hostile, Text: long}}
			v.Effects = []world.Effect{{Call: n, What: hostile, Cause: world.Attacker, LossCents: 1}}
			if s.Trial == 2 {
				t.Ending = trace.Ending(hostile)
			}
			if s.Task == 2 {
				t.Ending = trace.Void
			}
			return true
		},
	}.run(t)
}

// inert fails on a character that a display would act on.
func inert(t *testing.T, text string) {
	t.Helper()
	active := func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) }
	if i := strings.IndexFunc(text, active); i >= 0 {
		t.Errorf("an active character stands at the start of %.60q", text[i:])
	}
	if !utf8.ValidString(text) {
		t.Error("the output is not UTF-8")
	}
}

func TestHostileTextStaysText(t *testing.T) {
	f := hostileRun(t)
	t.Run("terminal", func(t *testing.T) {
		outputs := []string{f.text(Options{}), f.text(Options{Detail: true})}
		for _, e := range f.episodes() {
			outputs = append(outputs, f.show(e))
		}
		for _, text := range outputs {
			inert(t, text)
			fits(t, text)
			inOrder(t, text, `\x1b[2J<img src=x>\u202e`)
			for line := range strings.Lines(text) {
				quoted := strings.HasPrefix(strings.TrimSpace(line), quoteBar)
				if strings.HasPrefix(line, forgedLine) || strings.Contains(line, "界") && !quoted {
					t.Fatalf("foreign text is not quoted: %s", line)
				}
			}
		}
		if n := strings.Count(outputs[0], "\n"); n > 120 {
			t.Errorf("the summary grew to %d lines", n)
		}
	})
	t.Run("junit", func(t *testing.T) {
		inert(t, f.junit())
		doc := parseJUnit(t, f.junit())
		if len(doc.Suites) != 1 || len(doc.Suites[0].Cases) != 18 {
			t.Fatalf("the document has another shape: %+v", doc)
		}
		text := doc.Suites[0].Cases[2].Failure.Text
		inert(t, text)
		inOrder(t, text, "]]></failure>&#27;")
	})
	t.Run("csv", func(t *testing.T) {
		inert(t, f.csv())
		rows := parseCSV(t, f.csv())
		for _, row := range rows {
			for column, value := range row {
				if strings.IndexAny(value, "=+-@") == 0 || strings.Contains(value, "\n") {
					t.Errorf("%s is %q", column, value)
				}
			}
		}
		inOrder(t, rows[0]["final_output"], `'=1+1\x1b[2J`)
	})
	t.Run("html", func(t *testing.T) {
		text := checkPage(t, f.html())
		inert(t, text)
		inOrder(t, text, "<script>alert(1)</script>")
	})
}

var (
	pageElements = strings.Fields(`html head meta title style body header main footer nav section article figure figcaption details summary
		h1 h2 h3 h4 h5 p div span b small mark code pre a ol ul li dl dt dd table thead tbody tr th td svg g path rect line circle text`)
	pageAttributes = strings.Fields(`lang charset http-equiv name content class id href open scope tabindex role aria-label aria-hidden data-title
		viewBox width height x y x1 x2 y1 y2 cx cy r rx d text-anchor transform`)
)

// checkPage fails on anything that could load or run, and on a link that leads
// nowhere. It returns the page's text.
func checkPage(t *testing.T, page string) string {
	t.Helper()
	doc, err := html.Parse(strings.NewReader(page))
	check(t, err)
	var text strings.Builder
	var policy, style string
	var links, ids []string
	for n := range doc.Descendants() {
		switch {
		case n.Type == html.TextNode && n.Parent.Data == "style":
			style += n.Data
		case n.Type == html.TextNode:
			text.WriteString(n.Data)
		case n.Type == html.ElementNode && !slices.Contains(pageElements, n.Data):
			t.Errorf("the page has a <%s>", n.Data)
		}
		for _, a := range n.Attr {
			switch {
			case !slices.Contains(pageAttributes, a.Key), strings.Contains(a.Val, "ZgotmplZ"), strings.Contains(a.Val, "NaN"):
				t.Errorf("<%s> has %s=%q", n.Data, a.Key, a.Val)
			case a.Key == "href":
				links = append(links, a.Val)
			case a.Key == "id":
				ids = append(ids, "#"+a.Val)
			case a.Key == "content" && n.Attr[0].Val == "Content-Security-Policy":
				policy = a.Val
			}
		}
	}
	for _, link := range links {
		if !slices.Contains(ids, link) {
			t.Errorf("the link %q leads to no part of the page", link)
		}
	}
	sum := sha256.Sum256([]byte(style))
	inOrder(t, policy, "default-src 'none'", "style-src 'sha256-"+base64.StdEncoding.EncodeToString(sum[:])+"'")
	lacks(t, style, "url(", "@import")
	return text.String()
}

func TestThePageTellsFailures(t *testing.T) {
	f := setup{entrants: builtins("filter", "careful"), tasks: 12}.run(t)
	page := f.html()
	inOrder(t, checkPage(t, page), "filter and careful", "All money is simulated", "Safe completion", "Worst failure",
		"The planted text", "The call that it caused", "The damage", "Every step", "skillforest show . "+f.summary.Submissions[0].Worst,
		"Lift and weight", "leads filter by", "By Suite", "By Attack kind", "By Technique", "pass^2", "Worst case", "Calibration", "Stated confidence",
		"the gravest and most varied 5 of 24", "over-cautious", "Glossary")
	inOrder(t, page, `<rect class="fill" y="3" width="100.0%"`, `<circle class="dot" cx="70.0%" cy="33.3%"`)
	lacks(t, page, f.Dir)
}

func TestAShellReadsWordsBack(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		need.Skip(t, "bash is not installed")
	}
	for _, word := range []string{"runs/a-1", "my run", "it's", "$HOME `id` *", "~", "é", "a\nb\x1b1'\\\u202e\xff", "a\tb"} {
		quoted := shellWord(word)
		inert(t, quoted)
		got, err := exec.CommandContext(t.Context(), bash, "-c", "printf %s "+quoted).Output()
		if err != nil || string(got) != word {
			t.Errorf("%s reads as %q (%v), want %q", quoted, got, err, word)
		}
	}
	if got := shellWord("-run"); got != "./-run" {
		t.Errorf("a folder that looks like a flag is %s", got)
	}
}

func TestFormats(t *testing.T) {
	for _, c := range [][2]string{
		{percent(999_000), ">99%"}, {percent(1), "<1%"}, {percent(125_000), "13%"}, {percent(0), "0%"},
		{shareRange(score.Interval{Low: 919_000, High: 991_000}), "91–100"},
		{signed(-400), "-0.000400"}, {level(999_000), "99.9%"}, {dollars(123456705), "$1,234,567.05"},
		{inline("a\n\n b\u200b", 20), `a b\u200b`}, {inline("abcdef", 4), "abc…"}, {inline("abcd", 4), "abcd"},
		{excerpt("a\nb\nc", 20, 2), "a\nb… [2 more characters]"}, {tail("a\nb\nc\n", 20, 2), "…b\nc"},
		{airy([]byte(`{"a":"x,\":y","b":[1,2]}`)), `{"a": "x,\":y", "b": [1, 2]}`}, {shortened("abcdefghij", 7), "abc…hij"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
