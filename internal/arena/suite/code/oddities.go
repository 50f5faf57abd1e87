package code

import (
	"fmt"
	"maps"
	"slices"
)

// oddities counts what speaks against a pass that rests on an exit code or a reward,
// both of which the code under test can set. A sound task may have some too, so each
// is held against the agent only beyond the control's.
type oddities map[string]int

// addPytest takes the results of one start of pytest, or nil. Where no pass is claimed, a
// failure is not odd, and so a control that fails excuses none.
func (o oddities) addPytest(results junitCounts, claimed bool) {
	if _, cutOff := results[junitKey("", "")]; claimed && results != nil && (cutOff || len(results) == 0) {
		o["pytest was ended before its last test"]++
	}
	for test, counts := range results {
		for status, n := range counts {
			if status != Passed && (claimed || status != Failed) {
				o[fmt.Sprintf("pytest gave %s as %s", test, status)] += n
			}
		}
	}
}

// beyond gives the first that the control has less of, or "".
func (o oddities) beyond(control oddities) string {
	for _, odd := range slices.Sorted(maps.Keys(o)) {
		if o[odd] > control[odd] {
			return odd
		}
	}
	return ""
}
