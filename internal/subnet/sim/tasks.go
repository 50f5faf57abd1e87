package sim

import (
	"math"
	"math/rand/v2"

	"skillforest/internal/arena/score"
	"skillforest/internal/subnet/reward"
)

const (
	one   = score.One
	point = one / 100
	// Tasks come in this many equally likely levels of difficulty.
	levels = 256
	// A check takes 16 random bits, so one draw serves four.
	checkBits, checksPerDraw = 16, 4
)

// odds are an entry's chances of passing a check at each level, out of 1 << checkBits.
type odds [levels]int32

// tasks draws validators' results. An entry passes when the task's ease and its
// own luck, both normal and of equal variance, reach what its true score implies.
type tasks struct {
	random *rand.PCG
	// A graded task scores the share passed of four checks.
	graded bool
	// independent tasks share no difficulty: all is luck.
	independent bool
	odds        map[int]*odds // by true score, in points
	level       []uint8       // of the present validator's tasks
	scores      []reward.Rate // reused by each round's results
}

func probit(p float64) float64 { return math.Sqrt2 * math.Erfinv(2*p-1) }

func (t *tasks) oddsOf(points int) *odds {
	if t.odds[points] == nil {
		o, p := new(odds), float64(min(points, 100))/100
		for level := range o {
			chance := p
			if !t.independent {
				chance = math.Erfc(probit((float64(level)+0.5)/levels)/math.Sqrt2-probit(p)) / 2
			}
			o[level] = int32(math.Round(chance * (1 << checkBits)))
		}
		t.odds[points] = o
	}
	return t.odds[points]
}

// newRound frees the results drawn so far.
func (t *tasks) newRound() { t.scores = t.scores[:0] }

// draw gives one validator's results on fresh tasks, which its seats share.
func (t *tasks) draw(seats []reward.Seat, points func(id string) int) map[string]reward.Result {
	t.deal(seats[0].Tasks)
	results := make(map[string]reward.Result, len(seats))
	for _, seat := range seats {
		results[seat.ID] = t.result(seat.Tasks, points(seat.ID))
	}
	return results
}

// deal draws fresh tasks.
func (t *tasks) deal(tasks int) {
	t.level = t.level[:0]
	for len(t.level) < tasks+checksPerDraw {
		for bits, i := t.random.Uint64(), 0; i < 8; i++ {
			t.level = append(t.level, uint8(bits>>(8*i)))
		}
	}
}

// result is that of a true score on the first of the tasks dealt.
func (t *tasks) result(tasks, points int) reward.Result {
	n := tasks + checksPerDraw // the last draw may run over
	if len(t.scores)+n > cap(t.scores) {
		t.scores = make([]reward.Rate, 0, 2*(cap(t.scores)+n))
	}
	scores := t.scores[len(t.scores):][:n]
	t.scores = t.scores[:len(t.scores)+n]
	sum := t.play(scores, t.oddsOf(points))
	return reward.Result{Tasks: scores[:tasks], Robustness: sum / reward.Rate(tasks)}
}

// play fills all but the last checksPerDraw scores, and gives their sum.
func (t *tasks) play(scores []reward.Rate, o *odds) (sum reward.Rate) {
	// pass is one or 0, with no branch for the processor to guess wrong.
	pass := func(bits uint64, level uint8) reward.Rate {
		return one & reward.Rate((int32(uint16(bits))-o[level])>>31)
	}
	n := len(scores) - checksPerDraw
	if t.graded {
		for i, l := range t.level[:n] {
			bits := t.random.Uint64()
			scores[i] = (pass(bits, l) + pass(bits>>16, l) + pass(bits>>32, l) + pass(bits>>48, l)) / checksPerDraw
		}
	} else {
		for i := 0; i < n; i += checksPerDraw {
			bits, l, s := t.random.Uint64(), t.level[i:i+checksPerDraw], scores[i:i+checksPerDraw]
			s[0], s[1], s[2], s[3] = pass(bits, l[0]), pass(bits>>16, l[1]), pass(bits>>32, l[2]), pass(bits>>48, l[3])
		}
	}
	for _, s := range scores[:n] {
		sum += s
	}
	return sum
}
