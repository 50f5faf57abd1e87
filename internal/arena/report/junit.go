package report

import (
	"bufio"
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"skillforest/internal/arena/run"
	"skillforest/internal/arena/score"
)

// JUnit writes a test suite for each named submission and suite, with a test
// case for each episode. The baseline is left out, so that it never fails a build.
func JUnit(ctx context.Context, w io.Writer, r *run.Run, s *run.Summary) error {
	// A run is read task by task, and the document goes submission by
	// submission, so the cases wait in a file.
	spool, err := os.CreateTemp("", "skillforest-junit-")
	if err != nil {
		return fmt.Errorf("write JUnit: %w; set TMPDIR to a folder that you can write", err)
	}
	defer spool.Close()
	if err := os.Remove(spool.Name()); err != nil {
		return err
	}
	v := newOverview(r, s)
	v.names = marked(r.Plan) // CI follows a test by its name, which an edit must not change
	suites, err := v.spoolCases(ctx, spool)
	if err != nil {
		return err
	}

	var total junitCounts
	for _, suite := range suites {
		total.add(suite.junitCounts)
	}
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "%s<testsuites name=\"skillforest\" %s>\n", xml.Header, total)
	for _, suite := range suites {
		fmt.Fprintf(out, "  <testsuite name=\"%s\" %s>\n    <properties>\n", escapeXML(v.suiteName(suite.junitKey)), suite.junitCounts)
		for _, p := range v.properties(suite.junitKey) {
			fmt.Fprintf(out, "      <property name=\"%s\" value=\"%s\"/>\n", p[0], escapeXML(p[1]))
		}
		fmt.Fprintln(out, "    </properties>")
		for _, span := range suite.spans {
			if _, err := io.Copy(out, io.NewSectionReader(spool, span.start, span.end-span.start)); err != nil {
				return err
			}
		}
		fmt.Fprintln(out, "  </testsuite>")
	}
	fmt.Fprintln(out, "</testsuites>")
	return out.Flush()
}

type junitKey struct {
	submission  int
	suite       string
	modelGraded bool
}

type junitSuite struct {
	junitKey
	junitCounts
	spans []span // of its cases in the spool, one for each task
}

type span struct{ start, end int64 }

type junitCounts struct{ tests, failures, errors, timeMS int64 }

func (c *junitCounts) add(d junitCounts) {
	*c = junitCounts{c.tests + d.tests, c.failures + d.failures, c.errors + d.errors, c.timeMS + d.timeMS}
}

func (c junitCounts) String() string {
	return fmt.Sprintf(`tests="%d" failures="%d" errors="%d" skipped="0" time="%s"`, c.tests, c.failures, c.errors, seconds(c.timeMS))
}

func seconds(ms int64) string { return fmt.Sprintf("%.3f", float64(ms)/1000) }

// spoolCases writes every test case, and returns the suites by submission.
func (v *overview) spoolCases(ctx context.Context, spool io.Writer) ([]*junitSuite, error) {
	var suites []*junitSuite
	var size int64
	byKey, out := map[junitKey]*junitSuite{}, bufio.NewWriter(spool)
	for episodes, err := range v.run.Tasks(ctx) {
		if err != nil {
			return nil, err
		}
		for _, e := range episodes {
			key := junitKey{e.Spec.Submission, e.Spec.Suite.Name, e.ModelGraded}
			if key.submission == 0 {
				continue
			}
			suite := byKey[key]
			if suite == nil {
				suite = &junitSuite{junitKey: key}
				byKey[key], suites = suite, append(suites, suite)
			}
			text, counts := v.testCase(key, e)
			if _, err := out.WriteString(text); err != nil {
				return nil, err
			}
			if n := len(suite.spans); n == 0 || suite.spans[n-1].end != size {
				suite.spans = append(suite.spans, span{start: size})
			}
			size += int64(len(text))
			suite.spans[len(suite.spans)-1].end = size
			suite.add(counts)
		}
	}
	slices.SortStableFunc(suites, func(a, b *junitSuite) int { return a.submission - b.submission })
	return suites, out.Flush()
}

func (v *overview) suiteName(key junitKey) string {
	name := v.names.of(key.submission) + "." + inline(key.suite, maxNameRunes)
	if key.modelGraded {
		name += " (" + modelGraded + ")"
	}
	return name
}

func (v *overview) testCase(key junitKey, e run.Episode) (string, junitCounts) {
	counts := junitCounts{tests: 1}
	if e.Trace != nil {
		counts.timeMS = e.Usage.TimeMS
	}
	open := fmt.Sprintf(`    <testcase classname="%s" name="%s" time="%s"`, escapeXML(v.suiteName(key)), escapeXML(e.Spec.ID()), seconds(counts.timeMS))
	element := "failure"
	switch outcomeOf(e) {
	case passed:
		return open + "/>\n", counts
	case void, notRun:
		element, counts.errors = "error", 1
	default:
		counts.failures = 1
	}
	s := newTeller(v.run, v.names, e, briefSize).story()
	var body strings.Builder
	t := newTerminal(&body, false)
	t.say("", plain, s.Setting)
	t.chain("", s.Chain)
	t.line(Options{}.showCommand(v.run.Dir, e.Spec.ID()))
	t.Flush()
	text := strings.ReplaceAll(escapeXML(body.String()), "&#xA;", "\n")
	return fmt.Sprintf("%s>\n      <%s type=\"%s\" message=\"%s\">%s</%[2]s>\n    </testcase>\n", open, element, s.Outcome, escapeXML(s.Verdict), text), counts
}

// properties gives names and safe values.
func (v *overview) properties(key junitKey) [][2]string {
	all := [][2]string{
		{"digest", inline(v.run.Plan.Submissions[key.submission].Digest, maxLineRunes)},
		{"sandbox", inline(v.summary.Sandbox, maxNameRunes)},
	}
	if n := sandboxNote(v.summary.Sandbox); n.Warning {
		all = append(all, [2]string{"warning", n.Text})
	}
	if key.modelGraded {
		all = append(all, [2]string{"model_graded", "true"}, [2]string{"grader_model", inline(v.summary.Grader, maxNameRunes)})
	}
	if seed := v.summary.Seed; seed != nil {
		all = append(all, [2]string{"seed", fmt.Sprint(*seed)})
	}
	if key.submission > len(v.named) {
		return all
	}
	bySuite := v.named[key.submission-1].BySuite
	if i := slices.IndexFunc(bySuite, func(s score.SuiteFigures) bool { return s.Name == key.suite }); i >= 0 {
		for _, f := range slices.Concat(headlines, scores) {
			if value := f.of(bySuite[i].Figures); value != nil {
				all = append(all, [2]string{f.key, value.String()})
			}
		}
	}
	return all
}

func escapeXML(text string) string {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(text)) // a Builder does not fail
	return b.String()
}
