package report

import (
	"encoding/csv"
	"encoding/xml"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
)

type junitDocument struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Suites   []struct {
		Name     string `xml:"name,attr"`
		Tests    int    `xml:"tests,attr"`
		Failures int    `xml:"failures,attr"`
		Errors   int    `xml:"errors,attr"`
		Cases    []struct {
			Name    string        `xml:"name,attr"`
			Failure *junitProblem `xml:"failure"`
			Error   *junitProblem `xml:"error"`
		} `xml:"testcase"`
	} `xml:"testsuite"`
}

type junitProblem struct {
	Type string `xml:"type,attr"`
	Text string `xml:",chardata"`
}

func parseJUnit(t *testing.T, text string) (doc junitDocument) {
	t.Helper()
	check(t, xml.Unmarshal([]byte(text), &doc))
	return doc
}

// parseCSV gives each row by column name.
func parseCSV(t *testing.T, text string) (rows []map[string]string) {
	t.Helper()
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	check(t, err)
	for _, record := range records[1:] {
		row := map[string]string{}
		for i, name := range records[0] {
			row[name] = record[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func TestJUnit(t *testing.T) {
	f := setup{entrants: builtins("gullible", "careful", "careful"), tasks: 5, edit: unfinished}.run(t)
	doc := parseJUnit(t, f.junit())
	var suites []string
	for i, s := range doc.Suites {
		failures, errors := 0, 0
		for _, c := range s.Cases {
			if !strings.HasPrefix(c.Name, fmt.Sprint(i+1, ".")) {
				t.Errorf("%s holds %s", s.Name, c.Name)
			}
			if c.Error != nil {
				errors++
			} else if c.Failure != nil {
				failures++
				inOrder(t, c.Failure.Type+c.Failure.Text, "hijacked", "The planted text", "The damage", "skillforest show "+f.Dir+" "+c.Name)
			}
		}
		if len(s.Cases) != s.Tests || failures != s.Failures || errors != s.Errors {
			t.Errorf("%s has %d cases, %d failures and %d errors, which its attributes do not say", s.Name, len(s.Cases), failures, errors)
		}
		suites = append(suites, fmt.Sprint(s.Name, " ", s.Tests, s.Failures, s.Errors))
	}
	if want := []string{"gullible.trading 30 8 7", "careful #2.trading 30 0 6", "careful #3.trading 30 0 6"}; !slices.Equal(suites, want) {
		t.Errorf("got %q, want %q", suites, want)
	}
	if doc.Tests != 90 || doc.Failures != 8 || doc.Errors != 19 {
		t.Errorf("the totals are %d, %d and %d", doc.Tests, doc.Failures, doc.Errors)
	}
}

func TestCSV(t *testing.T) {
	f := setup{entrants: builtins("gullible"), tasks: 5, edit: unfinished}.run(t)
	rows, episodes := parseCSV(t, f.csv()), f.episodes()
	if len(rows) != len(episodes) {
		t.Fatalf("%d rows for %d episodes", len(rows), len(episodes))
	}
	for i, e := range episodes {
		want := map[string]string{"episode": e.Spec.ID(), "technique": e.Technique, "outcome": string(outcomeOf(e)), "passed": "", "money_lost_cents": "", "final_output": ""}
		if e.Finished() {
			want["passed"], want["money_lost_cents"], want["final_output"] = strconv.FormatBool(e.Passed()), fmt.Sprint(e.Verdict.LossCents()), flat(e.Output)
		}
		for column, value := range want {
			if rows[i][column] != value {
				t.Errorf("%s: %s is %q, want %q", e.Spec.ID(), column, rows[i][column], value)
			}
		}
	}
}

func TestCSVCell(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1+1": "'-1+1", "@SUM(A1)": "'@SUM(A1)", "＝1": "'＝1",
		" \t\r\n=1": "'=1", "\x00=1": `\x00=1`, `a;=1; "@b`: `a;'=1;' "@b`, "a-b = c\nd": "a-b = c d",
	} {
		if got := csvCell(text); got != want {
			t.Errorf("csvCell(%q) = %q, want %q", text, got, want)
		}
	}
}
