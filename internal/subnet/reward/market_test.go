package reward

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

// A market plays rounds in which each task passes by chance.
type market struct {
	t      testing.TB
	c      Constants
	state  State
	random *rand.Rand
	stakes []uint64
	// bias is what a validator adds to an entry's chance.
	bias     func(validator int, id string) float64
	chance   map[string]float64
	live     map[string]Entry // by hotkey
	departed []string
	block    uint64
}

func newMarket(t testing.TB, stakes ...uint64) *market {
	return &market{
		t: t, c: Defaults(), random: rand.New(rand.NewPCG(1, 2)), stakes: stakes,
		bias: func(int, string) float64 { return 0 }, chance: map[string]float64{Baseline: 0.45}, live: map[string]Entry{},
	}
}

// commit gives the hotkey a new entry, whose ID is id.
func (m *market) commit(hotkey, id string, chance float64) Entry {
	m.block++
	m.live[hotkey], m.chance[id] = Entry{ID: id, Hotkey: hotkey, Digest: "digest of " + id, Block: m.block}, chance
	return m.live[hotkey]
}

func (m *market) leave(hotkey string) {
	delete(m.live, hotkey)
	m.departed = append(m.departed, hotkey)
}

func (m *market) play(rounds int) {
	for range rounds {
		m.state.Admit(m.c, slices.Collect(maps.Values(m.live)), m.departed)
		var reports []Report
		for v, stake := range m.stakes {
			report := Report{Validator: fmt.Sprint(v), Stake: stake, Results: map[string]Result{}}
			shared := make([]float64, m.c.FullTasks)
			for i := range shared {
				shared[i] = m.random.Float64()
			}
			for _, seat := range m.state.Allocate(m.c) {
				var result Result
				for _, luck := range shared[:seat.Tasks] {
					if m.random.IntN(2) == 0 {
						luck = m.random.Float64()
					}
					if result.Tasks = append(result.Tasks, 0); luck < m.chance[seat.ID]+m.bias(v, seat.ID) {
						result.Tasks[len(result.Tasks)-1] = one
					}
				}
				result.Robustness = one - result.Mean()/2 // backwards, to tell the two apart
				report.Results[seat.ID] = result
			}
			reports = append(reports, report)
		}
		if !m.state.Settle(m.c, reports, stakeOf(reports)) {
			m.t.Fatal("a round with every report did not settle")
		}
	}
}

// reload passes the state through JSON.
func (m *market) reload() []byte {
	data, err := json.Marshal(m.state)
	if m.state = (State{}); err == nil {
		err = json.Unmarshal(data, &m.state)
	}
	if err != nil {
		m.t.Fatal(err)
	}
	return data
}

func (m *market) paid(hotkey string, least, most float64) {
	m.t.Helper()
	if got := m.state.ByHotkey()[hotkey].Float(); got < least || got > most {
		m.t.Errorf("after %d rounds %s has weight %v, want %v to %v", m.state.Round, hotkey, got, least, most)
	}
}

func (m *market) stands(e Entry, stage Stage, closed Closure) Standing {
	m.t.Helper()
	st := m.state.Standing(m.c, e)
	if st.Stage != stage || st.Closed != closed {
		m.t.Errorf("after %d rounds %s is %q %q, want %q %q", m.state.Round, e.ID, st.Stage, st.Closed, stage, closed)
	}
	return st
}
