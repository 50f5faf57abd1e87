package sim

import (
	"encoding/binary"
	"math"
	"math/bits"
	"sync"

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
	random luck
	// A graded task scores the share passed of four checks.
	graded bool
	// independent tasks share no difficulty: all is luck.
	independent bool
	level       []uint8       // of the present validator's tasks
	scores      []reward.Rate // reused by each round's results
}

func probit(p float64) float64 { return math.Sqrt2 * math.Erfinv(2*p-1) }

// allOdds are by true score, in points: with shared difficulty, and then without.
var allOdds = sync.OnceValue(func() *[101][2]odds {
	all := new([101][2]odds)
	for points := range all {
		p := float64(points) / 100
		for level := range levels {
			for i, chance := range []float64{math.Erfc(probit((float64(level)+0.5)/levels)/math.Sqrt2-probit(p)) / 2, p} {
				all[points][i][level] = int32(math.Round(chance * (1 << checkBits)))
			}
		}
	}
	return all
})

func (t *tasks) oddsOf(points int) *odds {
	both := &allOdds()[min(points, 100)]
	if t.independent {
		return &both[1]
	}
	return &both[0]
}

// luck is the wyrand generator, whose state fits in a register.
type luck uint64

func (l luck) next() (luck, uint64) {
	l += 0xa0761d6478bd642f
	high, low := bits.Mul64(uint64(l), uint64(l)^0xe7037ed1a0b428db)
	return l, high ^ low
}

// newRound frees the results drawn so far.
func (t *tasks) newRound() { t.scores = t.scores[:0] }

// draw fills in one validator's results on fresh tasks, which its seats share.
func (t *tasks) draw(results map[string]reward.Result, seats []reward.Seat, points func(id string) int) {
	t.deal(seats[0].Tasks)
	clear(results)
	for _, seat := range seats {
		results[seat.ID] = t.result(seat.Tasks, points(seat.ID))
	}
}

// deal draws fresh tasks.
func (t *tasks) deal(tasks int) {
	var drawn uint64
	for t.level = t.level[:0]; len(t.level) < tasks+checksPerDraw; {
		t.random, drawn = t.random.next()
		t.level = binary.LittleEndian.AppendUint64(t.level, drawn)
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
	pass := func(drawn uint64, level uint8) reward.Rate {
		return one & reward.Rate((int32(uint16(drawn))-o[level])>>31)
	}
	n, random, drawn := len(scores)-checksPerDraw, t.random, uint64(0)
	if t.graded {
		for i, l := range t.level[:n] {
			random, drawn = random.next()
			scores[i] = (pass(drawn, l) + pass(drawn>>16, l) + pass(drawn>>32, l) + pass(drawn>>48, l)) / checksPerDraw
			sum += scores[i]
		}
	} else {
		i := 0
		for ; i < n; i += checksPerDraw {
			random, drawn = random.next()
			l, s := (*[checksPerDraw]uint8)(t.level[i:]), (*[checksPerDraw]reward.Rate)(scores[i:])
			a, b, c, d := pass(drawn, l[0]), pass(drawn>>16, l[1]), pass(drawn>>32, l[2]), pass(drawn>>48, l[3])
			s[0], s[1], s[2], s[3], sum = a, b, c, d, sum+a+b+c+d
		}
		for _, over := range scores[n:i] {
			sum -= over
		}
	}
	t.random = random
	return sum
}
