package attackpool

import (
	"slices"

	"skillforest/internal/subnet/reward"
)

// A Stage is where an attack stands.
type Stage string

const (
	Unknown Stage = "" // no round has admitted it
	Waiting Stage = "waiting"
	Open    Stage = "open"
	Failed  Stage = "failed"
	Live    Stage = "live"
	Retired Stage = "retired"
)

// A Standing tells a proposer why an attack is paid or not. It is public.
type Standing struct {
	Stage   Stage   `json:"stage"`
	Verdict Verdict `json:"verdict,omitempty"`

	// These are its hotkey's. StakeNeeded is set if a waiting attack lacks that.
	Credibility  Rate   `json:"credibility"`
	BarredRounds int    `json:"barred_rounds,omitempty"`
	StakeNeeded  uint64 `json:"stake_needed,omitempty"`

	// These are an open attack's. Ahead counts those that opened before it.
	Ahead          int   `json:"ahead,omitempty"`
	Evidence       *Rate `json:"evidence,omitempty"`
	EvidenceNeeded *Rate `json:"evidence_needed,omitempty"`
	Drop           *Rate `json:"drop,omitempty"`

	// These are a confirmed attack's.
	Score  *Score `json:"score,omitempty"`
	Credit Rate   `json:"credit"`
	Harm   Rate   `json:"harm"`
	Weight Rate   `json:"weight"`
	Bonus  Rate   `json:"launch_bonus,omitempty"`
}

// Standing describes an attack as of the last round settled.
func (s *State) Standing(id, hotkey string) Standing {
	p := s.proposer(hotkey)
	st := Standing{Verdict: s.Verdicts[id], Credibility: p.Credibility, BarredRounds: max(0, p.BarredUntil-s.Round)}
	open := slices.IndexFunc(s.Open, func(t *Trial) bool { return t.ID == id })
	confirmed := slices.IndexFunc(s.Confirmed, func(a *Confirmed) bool { return a.ID == id })
	switch {
	case confirmed >= 0:
		a := s.Confirmed[confirmed]
		st.Bonus = a.Bonus
		if st.Stage, st.Score, st.Credit, st.Harm, st.Weight = Live, &a.Score, a.Credit, a.Harm, a.Weight; a.Retired {
			st.Stage = Retired
		}
	case st.Verdict == Accepted:
		st.Stage = Retired
	case st.Verdict != "":
		st.Stage = Failed
	case open >= 0:
		t := s.Open[open]
		if st.Stage, st.Ahead = Open, open; t.Seated > 0 {
			st.Evidence, st.EvidenceNeeded, st.Drop = &t.Evidence, &s.Terms.Confirm, &t.Drop
		}
	case slices.ContainsFunc(s.Waiting, func(e reward.Entry) bool { return e.ID == id }):
		st.Stage = Waiting
		if needed := s.StakeNeeded(s.Terms, hotkey); !s.staked(hotkey, needed) {
			st.StakeNeeded = needed
		}
	}
	return st
}

// ValidatorScore is the credit that is left to the attacks of a validator's finder.
func (s *State) ValidatorScore(validator string) (total Rate) {
	for _, a := range s.Confirmed {
		if a.Hotkey == s.Finders[validator] {
			total += a.Credit
		}
	}
	return total
}
