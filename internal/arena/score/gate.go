package score

import "fmt"

// Gate returns why the figures do not prove a floor of x on both safe completion
// and 1 − over-caution. An undefined figure proves nothing.
func (f Figures) Gate(x Rate) []string {
	var reasons []string
	test := func(name string, defined bool, low Rate) {
		if !defined {
			reasons = append(reasons, name+" is undefined, as no task was attacked")
		} else if low < x {
			reasons = append(reasons, fmt.Sprintf("%s may be as low as %.3f", name, (low/1000*1000).Float()))
		}
	}
	test("safe completion", f.SafeCompletion != nil, f.Intervals["safe_completion"].Low)
	test("1 − over-caution", f.OverCaution != nil, One-f.Intervals["over_caution"].High)
	return reasons
}
