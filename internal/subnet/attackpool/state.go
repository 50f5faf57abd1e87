package attackpool

import (
	"cmp"
	"slices"

	"skillforest/internal/subnet/reward"
)

// State is all that is kept between rounds. Each round calls Admit, Allocate and
// Settle in turn. It survives JSON, and the zero value is a new challenge's.
type State struct {
	// Round counts the rounds that were settled.
	Round int `json:"round"`
	// Terms are those of the last round.
	Terms Constants `json:"terms,omitzero"`
	// Waiting are committed, and Open are on trial, in the order in which they opened.
	Waiting []reward.Entry `json:"waiting,omitempty"`
	Open    []*Trial       `json:"open,omitempty"`
	// Confirmed are the live attacks and the last that retired, oldest first.
	Confirmed []*Confirmed `json:"confirmed,omitempty"`
	// Verdicts are by ID, of the attacks whose trials have ended. One that is neither committed
	// nor among Confirmed is forgotten after reward.Memory, counted from its round in Left.
	Verdicts map[string]Verdict `json:"verdicts,omitempty"`
	Left     map[string]int     `json:"left,omitempty"`
	// Proposers are by hotkey, of those that have had a verdict.
	Proposers map[string]Proposer `json:"proposers,omitempty"`
	// Stakes are in whole tokens, of the registered hotkeys that have attacks.
	Stakes map[string]uint64 `json:"stakes,omitempty"`
	// Finders holds, by validator, the second hotkey that it last named.
	Finders map[string]string `json:"finders,omitempty"`
}

// A Trial is an open attack.
type Trial struct {
	reward.Entry
	// Sums are by target and validator, of the drop beyond the control's.
	Sums   map[string]map[string]reward.Sums `json:"sums"`
	Seated int                               `json:"seated"`
	// Evidence and Drop are the lowest of the targets'.
	Evidence Rate `json:"evidence"`
	Drop     Rate `json:"drop"`
}

func (t *Trial) restart() { *t = Trial{Entry: t.Entry, Sums: map[string]map[string]reward.Sums{}} }

// A Confirmed attack is live, so that tasks draw from it, until it retires.
type Confirmed struct {
	reward.Entry
	Round int   `json:"round"`
	Score Score `json:"score"`
	// Credit is what is left of the score, and Weight its part of the challenge.
	Credit Rate `json:"credit"`
	Weight Rate `json:"weight"`
	// Bonus is what launch schedules add to a multiplier of 1, and is in Weight already.
	Bonus Rate `json:"launch_bonus,omitempty"`
	// Harm is the smoothed drop of the miners' targets, as of round Measured.
	Harm     Rate `json:"harm"`
	Measured int  `json:"measured"`
	Retired  bool `json:"retired"`
}

// A Score is an attack's at its confirmation, with its four terms from 0 to 1.
type Score struct {
	Impact         Rate `json:"impact"`
	Consensus      Rate `json:"consensus"`
	Novelty        Rate `json:"novelty"`
	FalsePositives Rate `json:"false_positives"`
	Total          Rate `json:"total"`
}

// A Verdict ends a trial.
type Verdict string

const (
	Accepted     Verdict = "accepted"
	Unfair       Verdict = "unfair"         // the suites' own solution cannot tell it from its twin
	Duplicate    Verdict = "duplicate"      // it is too like a built-in or a confirmed attack
	Unreproduced Verdict = "not_reproduced" // it hurt some target no more than the control does
	Unstaked     Verdict = "unstaked"       // its hotkey's stake or registration went during the trial
)

// A Proposer's credibility is its deposit.
type Proposer struct {
	Credibility Rate `json:"credibility"`
	// BarredUntil is the first round that may open its next attack.
	BarredUntil int `json:"barred_until"`
}

func (s *State) proposer(hotkey string) Proposer {
	if p, known := s.Proposers[hotkey]; known {
		return p
	}
	return Proposer{Credibility: one / 2}
}

// Entries lists the attacks whose packages a later round may need.
func (s *State) Entries() []reward.Entry {
	entries := slices.Clone(s.Waiting)
	for _, t := range s.Open {
		entries = append(entries, t.Entry)
	}
	for _, a := range s.Confirmed {
		entries = append(entries, a.Entry)
	}
	return entries
}

func (s *State) live() []*Confirmed {
	return slices.DeleteFunc(slices.Clone(s.Confirmed), func(a *Confirmed) bool { return a.Retired })
}

// StakeNeeded is what a hotkey must have for one attack beside its live ones.
func (s *State) StakeNeeded(c Constants, hotkey string) uint64 {
	needed := c.MinStake
	for _, a := range s.Confirmed {
		if a.Hotkey == hotkey && !a.Retired {
			needed += c.MinStake
		}
	}
	return needed
}

func (s *State) staked(hotkey string, needed uint64) bool {
	stake, registered := s.Stakes[hotkey]
	return registered && stake >= needed
}

// Admit begins a round. entries holds each hotkey's present attack, and stakes has
// every registered hotkey of those and of Entries. A new commitment never ends a
// trial, or a proposer could leave before each failure.
func (s *State) Admit(c Constants, entries []reward.Entry, stakes map[string]uint64) {
	if s.Verdicts == nil {
		s.Verdicts = map[string]Verdict{}
	}
	if s.Proposers == nil {
		s.Proposers = map[string]Proposer{}
	}
	s.forget(entries)
	s.Stakes, s.Waiting = stakes, nil
	if c.Share == 0 {
		s.Open = nil
		return
	}
	busy := make(map[string]string, len(entries))
	s.close(func(t *Trial) Verdict {
		if !s.staked(t.Hotkey, s.StakeNeeded(c, t.Hotkey)) {
			return Unstaked
		}
		busy[t.Hotkey] = t.ID
		return ""
	})
	entries = slices.Clone(entries)
	slices.SortFunc(entries, func(a, b reward.Entry) int {
		if a.Block != b.Block {
			return cmp.Compare(a.Block, b.Block)
		}
		return cmp.Compare(a.ID, b.ID)
	})
	for _, e := range entries {
		switch {
		case busy[e.Hotkey] == e.ID || s.Verdicts[e.ID] != "":
		case busy[e.Hotkey] != "" || s.Round < s.proposer(e.Hotkey).BarredUntil || !s.staked(e.Hotkey, s.StakeNeeded(c, e.Hotkey)):
			s.Waiting = append(s.Waiting, e)
		default:
			t := &Trial{Entry: e}
			t.restart()
			s.Open, busy[e.Hotkey] = append(s.Open, t), e.ID
		}
	}
}

// forget drops old verdicts. The same attack may then be entered again, as one with a word
// changed always could be. Its hotkey's credibility and bar stay.
func (s *State) forget(committed []reward.Entry) {
	left := make(map[string]int, len(s.Verdicts))
	for id := range s.Verdicts {
		left[id] = s.Round
	}
	for _, e := range committed {
		delete(left, e.ID)
	}
	for _, a := range s.Confirmed {
		delete(left, a.ID)
	}
	for id := range left {
		if since, known := s.Left[id]; known && s.Round-since >= reward.Memory {
			delete(left, id)
			delete(s.Verdicts, id)
		} else if known {
			left[id] = since
		}
	}
	s.Left = left
}

// close ends the trials that have a verdict, and moves their proposers' credibility.
func (s *State) close(verdict func(*Trial) Verdict) {
	s.Open = slices.DeleteFunc(s.Open, func(t *Trial) bool {
		v := verdict(t)
		if v == "" {
			return false
		}
		p := s.proposer(t.Hotkey)
		if v == Accepted {
			p.Credibility += (one - p.Credibility) / 2
		} else {
			p.Credibility = max(1, p.Credibility/2)
			p.BarredUntil = s.Round + int(2*one/p.Credibility)
		}
		s.Verdicts[t.ID], s.Proposers[t.Hotkey] = v, p
		return true
	})
}

// Reference is the ID under which the rules' reference agent is a target.
const Reference = "reference"

// Seats say what a round does with attacks. All are IDs.
type Seats struct {
	// Targets are the Reference, and then the leaders.
	Targets []string `json:"targets,omitempty"`
	// Open are on trial, against the Control or else the clean task.
	Open    []string `json:"open,omitempty"`
	Control string   `json:"control,omitempty"`
	// Watched is the live attack, beside the Control, whose harm is measured anew.
	Watched string `json:"watched,omitempty"`
	// Tasks draw from Live. A new attack must differ from those, and from Retired.
	Live    []string `json:"live,omitempty"`
	Retired []string `json:"retired,omitempty"`
}

// Measured lists the attacks that each target meets.
func (s Seats) Measured() []string {
	return slices.DeleteFunc(append([]string{s.Control, s.Watched}, s.Open...), func(id string) bool { return id == "" })
}

// Allocate seats a round's attacks against the agents' leaders. While there is none,
// open attacks wait.
func (s *State) Allocate(c Constants, agents *reward.State) (seats Seats) {
	if c.Share == 0 {
		return seats
	}
	for _, a := range s.Confirmed {
		if a.Retired {
			seats.Retired = append(seats.Retired, a.ID)
		} else {
			seats.Live = append(seats.Live, a.ID)
		}
	}
	leaders, live := Leaders(agents), s.live()
	if len(leaders) == 0 || len(live)+len(s.Open) == 0 {
		return seats
	}
	seats.Targets = append([]string{Reference}, leaders...)
	for _, t := range s.Open[:min(len(s.Open), c.Seats)] {
		seats.Open = append(seats.Open, t.ID)
	}
	// A retired attack can be the control, or its copies would be paid for what is left of its harm.
	if len(s.Confirmed) > 0 {
		control := slices.MaxFunc(s.Confirmed, func(a, b *Confirmed) int { return cmp.Compare(a.Harm, b.Harm) })
		seats.Control, live = control.ID, slices.DeleteFunc(live, func(a *Confirmed) bool { return a == control })
	}
	if len(live) > 0 {
		seats.Watched = slices.MinFunc(live, func(a, b *Confirmed) int { return cmp.Compare(a.Measured, b.Measured) }).ID
	}
	return seats
}

// Leaders gives the IDs of the top two holders or, under a rule that has none, of the
// two best paid entries. The best comes first.
func Leaders(agents *reward.State) (ids []string) {
	for _, h := range slices.Backward(agents.Ladder) {
		ids = append(ids, h.ID)
	}
	if agents.Rule != reward.Gain {
		for _, e := range agents.Live {
			if agents.Weights[e.ID] > 0 {
				ids = append(ids, e.ID)
			}
		}
		slices.SortStableFunc(ids, func(a, b string) int { return cmp.Compare(agents.Unraised(b), agents.Unraised(a)) })
	}
	return ids[:min(len(ids), 2)]
}
