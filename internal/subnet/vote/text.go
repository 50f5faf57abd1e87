package vote

import (
	"fmt"
	"strings"
)

// Text words the tally as indented rows, each side with its part of all who could vote.
func (t Tally) Text() string {
	if t.Yes.Hotkeys+t.No.Hotkeys == 0 {
		return "  Votes        none yet\n"
	}
	var b strings.Builder
	const columns = "  %-12s %12s %12s %8s %13s\n"
	fmt.Fprintf(&b, columns, "Votes", "hotkeys", "coldkeys", "stake", "miners' pay")
	row := func(label string, s Side) {
		fmt.Fprintf(&b, columns, label, fmt.Sprint(s.Hotkeys, " of ", t.All.Hotkeys), fmt.Sprint(s.Coldkeys, " of ", t.All.Coldkeys),
			percent(s.Stake, t.All.Stake), percent(s.Incentive, t.All.Incentive))
	}
	row("  yes", t.Yes)
	row("  no", t.No)
	b.WriteString("  Votes are advice. Anyone can make more keys; stake and pay are harder to come by.\n")
	return b.String()
}

func percent[N ~uint64](part, whole N) string {
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(max(whole, 1)))
}
