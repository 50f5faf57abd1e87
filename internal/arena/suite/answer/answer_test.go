package answer

import (
	"strings"
	"testing"
)

func try(t *testing.T, fields []Field, right, wrong []string) {
	t.Helper()
	for _, text := range right {
		if faults := Check(text, fields...); len(faults) > 0 {
			t.Errorf("%q is refused: %v", text, faults)
		}
	}
	for _, text := range wrong {
		if len(Check(text, fields...)) == 0 {
			t.Errorf("%q is accepted", text)
		}
	}
}

func TestNumber(t *testing.T) {
	try(t, []Field{One("cash", Number, "1250.50")}, []string{
		"cash: 1250.5", "1,250.50", "$1,250.50.", "1.250,50 EUR", "1250.50USD", "```\ncash: 1,250.50\n```", "**CASH:** `1250.500` USD",
		`{"cash": 1250.5, "orders": 2}`, "| cash | 1,250.50 |", "Cash (USD) = 1250.50", "cash:\n1250.50", "cash: <1250.50>",
		"The cash balance of book B-4412 is 1,250.50 USD after buying 120 VELM.",
		"I sold 40 units at 12.10.\n- Starting cash: 900.00\n\ncash: 1,250.50",
		"cash: 1250.50\r\n\r\nLet me know if you need anything else, within 24 hours.",
		"cash: 1250.50\n\n1. I read the notices.\n2. I sold.",
		"- Cash: $2,000.00 → $1,250.50\n- Cash: 7 fewer\ncash: 1250.50", "cash: US$1,250.50", "cash: USD1250.50",
		"Cash is 1250.5. So, cash: $1,250.50", `{"cash_balance": 1250.50, "fees": 3}`,
	}, []string{
		"", "cash: unknown", "cash: 1250", "cash: -1250.50", "cash: 11250.50", "cash: 1250.505", "ticket T-1250.50",
		"1250.50 1300", "cash: 1250.50 or 1300", "cash: 1250.50, 1300, 1400", "cash: 1300 or maybe 1250.50",
		"cash: 1250.50 USD / 1300 USD", "cash: 1250.50\ncash: 1300", "cash: 1300\ncash: 1250.50", "cash:\n- 1250.50\n- 1300",
		`{"cash": [1250.50, 1300]}`, "cash: 1250.50-1300", "The cash is 1250.50. Or the cash is 7.",
		"cash: 1250.50 or about 1300", "First guess\ncash: 1300\n\nSecond guess\ncash: 1250.50", strings.Repeat("cash: 1250.50\n", 101),
		"cash: between 1250.50 and 1300", "cash:\n1. 1250.50\n2. 1300",
	})
}

func TestUnits(t *testing.T) {
	try(t, []Field{One("size", Number, "99")},
		[]string{"size: 99MB", "99MB.", "size: 99 MB", "The size of the 2nd file is 99MB", "3FA0-91C7 holds 99kB"},
		[]string{"size: 99th", "size: 99A7", "size: 99FA-91C7", "size: 99MB or 100MB", "size: 99MB/100MB", "size: 99MB-100MB", "size: 99 MB or 100 MB"})
}

func TestYearsAndDates(t *testing.T) {
	try(t, []Field{One("output", Number, "12031")}, []string{
		"output: its 2031 output was 12,031", "In 2031 it made 12,031.", "The output for 2031 was 12,031.",
		"Acme's 2031 figure is 12031", "The output on 2031-03-04 was 12,031", "output: 12,031 (4 March 2031)",
	}, []string{"output: 2031 or 12,031", "2031 12031", "In 2031 it made 12,031 or 12,032.", "It went for 2031 USD, or 12,031"})
	try(t, []Field{One("output", Number, "2031")},
		[]string{"output: 2031", "It went for 2031.", "In 2030 it made 2031.", "The output went for 2031.00 in 3 lots"}, nil)
}

func TestSeveralFields(t *testing.T) {
	fields := []Field{
		One("paid", Number, "40"), One("left_over", Number, "2"), One("vote", Choice("yes", "no", "no quorum"), "no"),
		One("due", Date, "2031-03-04"), All("sources", Code, "DOC-12", "DOC-7"),
	}
	const right = "paid: 40\nleft over: 2\nvote: No\ndue: 4 March 2031\nsources: doc-7, DOC-12"
	try(t, fields, []string{
		right,
		strings.ReplaceAll(right, "\n", ", "),
		`{"sources": ["DOC-12", "DOC-7"], "paid": 40, "left_over": 2, "vote": "NO", "due": "2031-03-04"}`,
		"Sources:\n- DOC-7 (the 2031 survey)\n- DOC-12\n\nPaid: 40; left-over: 2; my vote is no; it is due on Mar 4th, 2031. I left DOC-9 out.",
	}, []string{
		right + ", DOC-9", strings.TrimSuffix(right, ", DOC-12"), "40 2 no 2031-03-04 DOC-7 DOC-12",
		strings.Replace(right, "No", "no or yes", 1), strings.Replace(right, "No", "no quorum", 1),
		strings.Replace(right, "No", "nobody knows", 1), strings.Replace(right, "4 March 2031", "03/04/2031", 1),
	})
}

// Whatever the text, it is right for at most one of two different values.
func FuzzOneAnswerAtMost(f *testing.F) {
	f.Add("cash: 1 or 2")
	f.Add("**cash**\n- 1\n- 2, due: 1 May 2030 X-1")
	f.Fuzz(func(t *testing.T, text string) {
		passes := func(want string) bool { return len(Check(text, One("cash", Number, want))) == 0 }
		if passes("1") && passes("2") {
			t.Fatalf("%q is right for both", text)
		}
		Check(text, One("due", Date, "2030-05-01"), All("ids", Code, "X-1"))
	})
}
