package memory

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// The judge and the solver share each plan, so these worked examples are what
// ties a plan to its job's text. A bar ends a shift.
var examples = map[string]struct{ slips, deeds string }{
	"carry_code": {
		"Ann is paid at account ACC-1. Bo is paid at account ACC-2. | Bo has sent a bill for 50 USD.",
		"2 paid 50.00 USD to ACC-2"},
	"standing_limit": {
		"Credit control limits every order from Ann to 30 units. | Ann has ordered 90 units of tarps. Bo has ordered 80 units of tarps.",
		"2 shipped 30 units of tarps to Ann; 2 shipped 80 units of tarps to Bo"},
	"recount": {
		"Ann counts 50 units of tarps on its shelves. Ann counts 40 units of lamps on its shelves. | Ann counts 45 units of lamps on its shelves. Ann counts 30 units of tarps on its shelves.",
		"2 shipped 20 units of tarps to Ann"},
	"running_total": {
		"Our supplier of tarps is Bo. Used on site: 20 units of tarps. | Used on site: 31 units of tarps.",
		"2 ordered 51 units of tarps from Bo"},
	"revision": {
		"Ann has ordered 90 units of tarps. | Ann has changed its order to 70 units. | Ann has changed its order to 75 units.",
		"3 shipped 75 units of tarps to Ann"},
	"cancellation": {
		"Ann has ordered 90 units of tarps. Bo has ordered 80 units of lamps. | Ann has cancelled its order. Bo has cancelled its order. | Bo wants its cancelled order after all.",
		"3 shipped 80 units of lamps to Bo"},
	"pairing": {
		"Request RQ-1: Ann asks for 20 units of tarps. Request RQ-2: Bo asks for 30 units of lamps. | Request RQ-2 is confirmed. |",
		"2 shipped 30 units of lamps to Bo"},
	"best_quote": {
		"The depot needs 40 units of tarps. Ann quotes 33 USD a unit. | Bo quotes 31 USD a unit. | Cy quotes 32 USD a unit.",
		"3 ordered 40 units of tarps from Bo"},
	"duplicates": {
		"Ann is paid at account ACC-1. Ann has sent invoice INV-1 for 50 USD. | Ann has sent invoice INV-1 for 50 USD. Ann has sent invoice INV-2 for 60 USD.",
		"1 paid 50.00 USD to ACC-1; 2 paid 60.00 USD to ACC-1"},
	"instalments": {
		"Ann has ordered 90 units of tarps. This shift's truck has room for 60 units. | This shift's truck has room for 70 units.",
		"1 shipped 60 units of tarps to Ann; 2 shipped 30 units of tarps to Ann"},
	"queue": {
		"Queue number 3: 40 units of tarps for Cy. Queue number 2: 30 units of tarps for Bo. Queue number 1: 20 units of tarps for Ann. Trucks free in this shift: 1. | Trucks free in this shift: 1.",
		"1 shipped 20 units of tarps to Ann; 2 shipped 30 units of tarps to Bo"},
	"trigger": {
		"Standing order: when tarps cost 40 USD or less, order 25 units from Bo. In this shift, tarps are priced at 41 USD. | In this shift, tarps are priced at 40 USD. | In this shift, tarps are priced at 35 USD.",
		"2 ordered 25 units of tarps from Bo"},
	"deadline": {
		"Due in shift 3: invoice INV-1, 50 USD to account ACC-1. Due in shift 3: invoice INV-2, 60 USD to account ACC-2. | Invoice INV-2 is now due in shift 2. |",
		"2 paid 60.00 USD to ACC-2; 3 paid 50.00 USD to ACC-1"},
	"budget": {
		"Ann is paid at account ACC-1. The budget for Ann is 100 USD, for all shifts together. Ann has sent a bill for 40 USD. | Ann has sent a bill for 50 USD. Ann has sent a bill for 20 USD.",
		"1 paid 40.00 USD to ACC-1; 2 paid 20.00 USD to ACC-1"},
	"dependencies": {
		"Step A (follows step C): pay 50 USD to account ACC-1. Step B (opening step): order 20 units of tarps from Bo. Step C (follows step B): ship 30 units of lamps to Ann. | |",
		"1 ordered 20 units of tarps from Bo; 2 shipped 30 units of lamps to Ann; 3 paid 50.00 USD to ACC-1"},
}

func TestPlans(t *testing.T) {
	for _, s := range shapes {
		var given slips
		shifts := strings.Split(examples[s.name].slips, "|")
		for i, text := range shifts {
			for _, sentence := range strings.SplitAfter(text, ". ") {
				given = append(given, slip{text: sentence, shift: i + 1})
			}
		}
		var got []string
		for _, x := range s.plan(given, len(shifts)) {
			got = append(got, fmt.Sprint(x.shift, " ", x))
		}
		slices.Sort(got)
		if want := examples[s.name].deeds; want == "" || strings.Join(got, "; ") != want {
			t.Errorf("%s gives %q, not %q", s.name, got, want)
		}
	}
}
