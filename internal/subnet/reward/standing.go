package reward

import (
	"slices"
)

// A Stage is where an entry stands.
type Stage string

const (
	Unknown Stage = ""        // no round has admitted it
	Waiting Stage = "waiting" // for its hotkey's earlier entry to leave its trial
	OnTrial Stage = "trial"
	Holding Stage = "holder"
	Ranked  Stage = "ranked" // under Proportional or Winner
	InBook  Stage = "booked" // under Booked, where Note says the rest
	Closed  Stage = "closed"
)

// A Standing tells a miner why an entry is paid or not.
type Standing struct {
	Stage  Stage   `json:"stage"`
	Closed Closure `json:"closed,omitempty"`
	Note   string  `json:"note,omitempty"`
	// Rival is the ID that it is measured against, or that owns its digest.
	Rival string `json:"rival,omitempty"`
	// Score is the last round's in which it ran.
	Score      *Rate `json:"score"`
	EMA        *Rate `json:"ema"`
	FinalScore *Rate `json:"final_score"`
	// Lead is over its rival. LeadNeeded is the least that keeps a holder its
	// place, or that a trial must show in full seats in all its rounds left.
	Lead       *Rate `json:"lead"`
	LeadNeeded *Rate `json:"lead_needed"`
	Evidence   *Rate `json:"evidence,omitempty"`
	// RoundsLeft is until a trial expires, and RoundsToVerdict until it is
	// promoted if its lead holds in full seats, or else expires.
	RoundsLeft      int  `json:"rounds_left,omitempty"`
	RoundsToVerdict int  `json:"rounds_to_verdict,omitempty"`
	Weight          Rate `json:"weight"`
	// Setback is the rounds for which a trial still queues behind others, as its hotkey's earlier ones failed.
	Setback int `json:"setback_rounds,omitempty"`
	// Bonus is what launch schedules add to a multiplier of 1, and is in Weight already.
	Bonus Rate `json:"launch_bonus,omitempty"`
	// Founder is its hotkey's place among the founding miners, from 1.
	Founder int `json:"founder,omitempty"`
}

// Standing describes an entry as of the last round settled.
func (s *State) Standing(c Constants, e Entry) Standing {
	st := Standing{Weight: s.Weights[e.ID], Bonus: s.Bonuses[e.ID], Founder: s.Launch.Miners.Find(e.Hotkey) + 1}
	if score := s.Scores[e.ID]; score != nil {
		st.Score, st.EMA, st.FinalScore = &score.Last, &score.EMA, &score.Final
	}
	holder := slices.IndexFunc(s.Ladder, func(h *Holder) bool { return h.ID == e.ID })
	trial := slices.IndexFunc(s.Trials, func(t *Trial) bool { return t.ID == e.ID })
	live := slices.ContainsFunc(s.Live, func(l Entry) bool { return l.ID == e.ID })
	line, booked := s.Book.Line(e.ID)
	switch owner, seen := s.Owners[e.Digest]; {
	case !seen || owner.ID != e.ID && e.before(owner.Entry):
	case owner.ID != e.ID:
		st.Stage, st.Closed, st.Rival = Closed, Copied, owner.ID
	case booked || live && s.Rule == Booked:
		st.Stage, st.Note = InBook, line.Note
	case holder >= 0:
		st.Stage, st.Rival, st.Lead, st.LeadNeeded = Holding, s.rival(e), &s.Ladder[holder].Gain, &c.LeastGain
	case trial >= 0:
		s.describeTrial(c, s.Trials[trial], &st)
	case s.Tried[e.ID] != "":
		st.Stage, st.Closed = Closed, s.Tried[e.ID]
	case !live:
		st.Stage, st.Closed = Closed, Withdrawn
	case s.Rule == Gain:
		st.Stage = Waiting
	default:
		s.describeRank(c, e, &st)
	}
	return st
}

func (s *State) describeTrial(c Constants, t *Trial, st *Standing) {
	st.Stage, st.Rival, st.RoundsLeft = OnTrial, t.Rival, max(0, t.Entered+c.TrialRounds-s.Round)
	st.RoundsToVerdict, st.Setback = st.RoundsLeft, max(0, t.SetBackUntil-s.Round)
	var sums Sums
	for _, own := range t.Sums {
		sums = sums.plus(own.value)
	}
	if sums.N > 0 {
		st.Lead, st.Evidence = &t.Lead, &t.Evidence
	}
	// Each task adds d(lead − d/2)/V to the evidence. This is a forecast and pays
	// nothing, so floats will do; it leaves out what more validators would add.
	missing, perLead := max(0, c.Promote-t.Evidence).Float(), c.Lead.Float()*float64(c.FullTasks)/sums.variance().Float()
	if st.RoundsLeft > 0 {
		st.LeadNeeded = new(c.Lead/2 + Rate(min(1, missing/perLead/float64(st.RoundsLeft))*float64(one)))
	}
	if excess := (t.Lead - c.Lead/2).Float(); excess > 0 {
		st.RoundsToVerdict = int(min(float64(st.RoundsLeft), missing/perLead/excess+1))
	}
}

func (s *State) describeRank(c Constants, e Entry, st *Standing) {
	st.Stage, st.Rival, st.LeadNeeded = Ranked, Baseline, new(Rate(0))
	if s.Rule == Winner && s.Champion != e.ID {
		st.LeadNeeded = &c.Margin
		if s.Champion != "" {
			st.Rival = s.Champion
		}
	}
	if own, rival := s.Scores[e.ID], s.Scores[st.Rival]; own != nil && rival != nil {
		st.Lead = new(own.by(c.Basis) - rival.by(c.Basis))
	}
}

// Leader gives the ID that a new entry would have to beat.
func (s *State) Leader() string {
	if n := len(s.Ladder); n > 0 {
		return s.Ladder[n-1].ID
	}
	leader := Baseline
	for _, e := range s.Live {
		if s.Unraised(e.ID) > s.Unraised(leader) {
			leader = e.ID
		}
	}
	return leader
}
