package audit

import (
	"fmt"
	"testing"
)

func TestAMisnamedEpisodeHasAllReplayed(t *testing.T) {
	for named, want := range map[string]string{"b": "[b]", "c": "[a b]", "": "[a b]"} {
		if got := fmt.Sprint(Dispute{Episode: named}.sample([]string{"a", "b"})); got != want {
			t.Errorf("a dispute of %q replays %s, want %s", named, got, want)
		}
	}
}

func TestNewDisputesComeFirstAndOldOnesRarely(t *testing.T) {
	var open []held[Dispute]
	for i, number := range []uint64{1, 2, 3, 4, 5, 9, 9} {
		open = append(open, held[Dispute]{Digest: fmt.Sprint(i), Body: Dispute{Number: number, Round: fmt.Sprint(number), Seat: "baseline"}})
	}
	var l Ledger
	for _, pass := range []struct {
		block uint64
		want  string
	}{{1, "[[9 9] [5] [4] [3] [2]]"}, {1, "[[1]]"}, {1000, "[[9 9]]"}, {1 + oldRetryBlocks, "[[9 9] [5] [4] [3] [2]]"}} {
		var seats [][]uint64
		for _, disputes := range l.due(open, 9, pass.block) {
			var numbers []uint64
			for _, d := range disputes {
				numbers = append(numbers, d.Body.Number)
			}
			seats = append(seats, numbers)
		}
		if got := fmt.Sprint(seats); got != pass.want {
			t.Errorf("at block %d it examines %s, want %s", pass.block, got, pass.want)
		}
	}
}
