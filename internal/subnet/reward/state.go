package reward

import (
	"cmp"
	"maps"
	"slices"

	"skillforest/internal/subnet/launch"
)

// An Entry is a submission that a hotkey committed at a block.
type Entry struct {
	ID     string `json:"id"`
	Hotkey string `json:"hotkey"`
	Digest string `json:"digest"`
	Block  uint64 `json:"block"`
}

func (e Entry) compare(other Entry) int {
	if e.Block != other.Block {
		return cmp.Compare(e.Block, other.Block)
	}
	return cmp.Compare(e.ID, other.ID)
}

func (e Entry) before(other Entry) bool { return e.compare(other) < 0 }

// Baseline is the ID under which the baseline is run and reported.
const Baseline = "baseline"

// State is all that is kept between rounds. Each round calls Admit, Allocate and
// Settle in turn. It survives JSON, and the zero value is a new challenge's.
type State struct {
	Rule Rule `json:"rule"`
	// Round counts the rounds that were settled.
	Round int `json:"round"`
	// Owners holds the earliest entry of every digest in Memory.
	Owners map[string]Owner `json:"owners"`
	// Live is each registered hotkey's present entry, in commitment order.
	Live []Entry `json:"live"`
	// Departed are the holders' hotkeys that are no longer registered.
	Departed   []string             `json:"departed"`
	Validators map[string]Validator `json:"validators"`
	// Scores are by ID, of the baseline and of entries that may yet be run.
	Scores map[string]*Score `json:"scores"`
	// Weights are by entry ID. What they lack of 1 burns.
	Weights map[string]Rate `json:"weights"`

	// Ladder and Trials are in commitment order.
	Ladder []*Holder `json:"ladder"`
	Trials []*Trial  `json:"trials"`
	// Tried holds the ID of each of Owners that has had a trial, with why the last one closed.
	Tried map[string]Closure `json:"tried"`
	// Setbacks holds, for hotkeys whose trials have lately failed, the round by which they have made up for it.
	Setbacks map[string]int `json:"setbacks,omitempty"`
	// Worn is what each band above the baseline has lost of its worth.
	Worn []Rate `json:"worn"`

	// Champion is the ID that holds the prize under Winner.
	Champion string `json:"champion,omitempty"`

	// Book is the account under Booked.
	Book Book `json:"book,omitzero"`

	// Launch is who was early. While any entry has one of Bonuses, Earned are the weights without them.
	Launch  launch.Rolls    `json:"launch,omitzero"`
	Bonuses map[string]Rate `json:"bonuses,omitempty"`
	Earned  map[string]Rate `json:"earned,omitempty"`

	// Biases are by entry ID and validator. Collusions holds the latest, oldest first.
	Biases     map[string]ByValidator[Bias] `json:"biases,omitempty"`
	Collusions []Collusion                  `json:"collusions,omitempty"`
}

// A Validator is what is known of one that has reported.
type Validator struct {
	Credibility Rate `json:"credibility"`
	LastRound   int  `json:"last_round"`
}

// A Score is an entry's results, pooled over validators.
type Score struct {
	// EMAs are by validator, and EMA is their median.
	EMAs ByValidator[Rate] `json:"emas"`
	EMA  Rate              `json:"ema"`
	// Last and Final are the last round's medians: of its mean, and of robustness_score.
	Last  Rate `json:"last"`
	Final Rate `json:"final"`
}

func (s *Score) by(basis Basis) Rate {
	if basis == FinalScore {
		return s.Final
	}
	return s.EMA
}

// A Holder has proved a lead over the one before it.
type Holder struct {
	Entry
	// Leads are by validator, and Gain is their median.
	Leads map[string]Rate `json:"leads"`
	Gain  Rate            `json:"gain"`
}

// A Trial is an entry's attempt to prove a lead over its rival.
type Trial struct {
	Entry
	Rival   string `json:"rival"`
	Entered int    `json:"entered"`
	LastRun int    `json:"last_run"`
	// SetBackUntil is its hotkey's of Setbacks, when it opened.
	SetBackUntil int `json:"set_back_until,omitempty"`
	// Sums are by validator. Evidence and Lead are their medians.
	Sums     ByValidator[Sums] `json:"sums"`
	Evidence Rate              `json:"evidence"`
	Lead     Rate              `json:"lead"`
}

// A Closure says why a trial or a hold ended.
type Closure string

const (
	Expired      Closure = "expired"      // it proved no lead in time
	Replaced     Closure = "replaced"     // it was losing, and a newer version waited
	Deregistered Closure = "deregistered" // its hotkey left the subnet
	Outgrown     Closure = "outgrown"     // the ladder has moved past it
	Withdrawn    Closure = "withdrawn"    // its hotkey committed another before it had a trial
	Copied       Closure = "copy"         // an earlier entry has its digest
	Forgotten    Closure = "forgotten"    // it left longer ago than Memory; a State cannot tell that from Unknown
)

// start readies the state for a rule. Another rule's standings mean nothing to it.
func (s *State) start(rule Rule) {
	if s.Owners == nil {
		s.Owners, s.Validators = map[string]Owner{}, map[string]Validator{}
	}
	if s.Rule != rule {
		*s = State{
			Rule: rule, Round: s.Round, Owners: s.Owners, Validators: s.Validators, Weights: map[string]Rate{},
			Scores: map[string]*Score{}, Tried: map[string]Closure{}, Launch: s.Launch, Collusions: s.Collusions,
		}
	}
}

// Fork gives a state that can end the admitted round in another way, as when some
// reports may yet arrive, and leave this one as it is. It must not admit another.
func (s *State) Fork() *State {
	next := *s
	next.Validators, next.Worn, next.Collusions = maps.Clone(s.Validators), slices.Clone(s.Worn), slices.Clone(s.Collusions)
	next.Tried, next.Scores, next.Ladder, next.Trials = maps.Clone(s.Tried), maps.Clone(s.Scores), nil, make([]*Trial, len(s.Trials))
	for _, roll := range []*launch.Roll{&next.Launch.Miners, &next.Launch.Gains} {
		*roll = slices.Clip(*roll)
	}
	for _, h := range s.Ladder {
		next.Ladder = append(next.Ladder, new(*h)) // its leads are replaced and not changed, as are sums, scores and biases
	}
	trials := make([]Trial, len(s.Trials))
	for i, t := range s.Trials {
		trials[i], next.Trials[i] = *t, &trials[i]
	}
	return &next
}

// rival gives the ID of the last holder committed before e.
func (s *State) rival(e Entry) string {
	for _, h := range slices.Backward(s.Ladder) {
		if h.before(e) {
			return h.ID
		}
	}
	return Baseline
}

// Entries lists those that a later round may run, in commitment order.
func (s *State) Entries() []Entry {
	entries := slices.Concat(s.Live, s.booked())
	if s.Rule == Gain {
		entries = slices.DeleteFunc(entries, func(e Entry) bool { _, tried := s.Tried[e.ID]; return tried })
	}
	for _, h := range s.Ladder {
		entries = append(entries, h.Entry)
	}
	for _, t := range s.Trials {
		entries = append(entries, t.Entry)
	}
	slices.SortFunc(entries, Entry.compare)
	return entries
}

// ByHotkey adds up the weights of each hotkey's entries.
func (s *State) ByHotkey() map[string]Rate {
	weights := map[string]Rate{}
	add := func(e Entry) {
		if w := s.Weights[e.ID]; w > 0 {
			weights[e.Hotkey] += w
		}
	}
	for _, h := range s.Ladder {
		add(h.Entry)
	}
	if s.Rule != Gain {
		for _, e := range slices.Concat(s.Live, s.booked()) {
			add(e)
		}
	}
	return weights
}
