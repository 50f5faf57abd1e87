package miner

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/host"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
	"skillforest/internal/textfile"
)

// A Status is all that the chain and the validators say of a hotkey.
type Status struct {
	Hotkey    account.ID    `json:"hotkey"`
	Netuid    uint16        `json:"netuid"`
	Block     uint64        `json:"block"`
	BlockTime time.Duration `json:"block_time_ns"`
	// Neuron is nil unless the hotkey is registered.
	Neuron         *chain.Neuron `json:"neuron"`
	ImmunityBlocks uint64        `json:"immunity_blocks"`
	// ChainWeight is its share of each validator's weights, averaged by stake.
	ChainWeight float64 `json:"chain_weight"`
	// Round is the next to close, at block Close. Both are 0 if the rules cannot be had.
	Round      uint64   `json:"round"`
	Close      uint64   `json:"close_block"`
	Entries    []Entry  `json:"entries"`
	Validators []Asked  `json:"validators"`
	Warnings   []string `json:"warnings"`
}

// An Entry is one of the hotkey's.
type Entry struct {
	Challenge string `json:"challenge"`
	ID        string `json:"id"`
	// Current means that the hotkey's commitment lists it.
	Current bool   `json:"current"`
	Address string `json:"address,omitempty"`
	// Percent is the challenge's share of the subnet.
	Percent reward.Rate `json:"challenge_percent"`
	// Fee is a funded track's. Status leaves it to a caller that can ask the market.
	Fee *Fee `json:"fee,omitempty"`
	// Sightings has one for each validator that answered, by stake.
	Sightings []Sighting `json:"validators"`
}

// A Fee is what a track pays in place of emission.
type Fee struct {
	// Round is the miners' part of one round's.
	Round  chain.Rao `json:"round_rao"`
	Played int       `json:"played"`
	Rounds int       `json:"rounds"`
	Ended  bool      `json:"ended"`
}

// A Sighting is what one validator knows as of its last round. Its text is safe to print.
type Sighting struct {
	Validator account.ID `json:"validator"`
	Round     uint64     `json:"round"`
	// Status is nil if the validator has not found the entry.
	Status *round.Status `json:"status"`
	// VerdictBlock is the close at which a trial is likely to end.
	VerdictBlock uint64 `json:"verdict_block,omitempty"`
}

// Asked is a validator that was asked.
type Asked struct {
	remote.Validator
	Answered bool   `json:"answered"`
	Trouble  string `json:"trouble,omitempty"`
}

const (
	// maxEntries bounds what one validator says of one challenge. The newest come first.
	maxEntries   = 20
	maxTextRunes = 500
	maxNameRunes = 80
)

// Status needs no key.
func (m Miner) Status(ctx context.Context, hotkey account.ID) (Status, error) {
	board, err := m.board(ctx)
	if err != nil {
		return Status{}, err
	}
	s := Status{Hotkey: hotkey, Netuid: m.Netuid, Block: board.Block.Number, BlockTime: m.Chain.Info().BlockTime, Entries: []Entry{}, Validators: []Asked{}, Warnings: []string{}}
	if err := m.readNeuron(ctx, board, &s); err != nil {
		return s, Unfinished{err}
	}
	asking, cancel := context.WithTimeoutCause(ctx, askTimeout, errSlow)
	defer cancel()
	view, err := m.view(asking, board)
	for _, err := range []error{err, board.Posted[hotkey].Err} {
		if err != nil {
			s.Warnings = append(s.Warnings, textfile.OneLine(err.Error(), maxTextRunes))
		}
	}
	s.Round, s.Close = view.Next.Number, view.Next.Close
	validators := view.Validators()
	for _, v := range validators {
		s.Validators = append(s.Validators, Asked{Validator: v})
	}

	slugs := view.slugs(hotkey)
	answers, errs := make([][]host.Submissions, len(slugs)), make([][]error, len(slugs))
	var group sync.WaitGroup
	for i, slug := range slugs {
		group.Go(func() {
			answers[i], errs[i] = askAll(ctx, validators, func(ctx context.Context, v remote.Validator) (host.Submissions, error) {
				return m.Client.Submissions(ctx, v, slug, hotkey)
			})
		})
	}
	group.Wait()
	for i, slug := range slugs {
		s.add(view, slug, answers[i], errs[i])
	}
	return s, context.Cause(ctx)
}

func (m Miner) readNeuron(ctx context.Context, board commitment.Board, s *Status) error {
	n, registered := board.Neuron(s.Hotkey)
	if !registered {
		return nil
	}
	s.Neuron, s.ImmunityBlocks = &n, max(n.RegisteredAt+board.Params.ImmunityPeriod, s.Block)-s.Block
	weights, err := m.Chain.Weights(ctx, m.Netuid, board.Block)
	var stake, mine float64
	for _, v := range board.Neurons {
		var sum, own float64
		for _, w := range weights.Rows[v.UID] {
			if sum += float64(w.Value); w.UID == n.UID {
				own = float64(w.Value)
			}
		}
		if sum > 0 && (v.Permit || v.Hotkey == board.OwnerHotkey) {
			stake, mine = stake+float64(v.Stake), mine+float64(v.Stake)*own/sum
		}
	}
	if stake > 0 {
		s.ChainWeight = mine / stake
	}
	return err
}

// slugs lists the challenges in which the hotkey may have entries.
func (v View) slugs(hotkey account.ID) []string {
	set := map[string]bool{}
	for _, e := range v.Board.Posted[hotkey].Entries {
		slug, _ := commitment.CutTrack(e.Challenge)
		set[slug] = true
	}
	if v.History != nil {
		for slug := range v.Next.Rules.Challenges {
			if _, known := catalogue.Find(slug); known {
				set[slug] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(set))
}

// add takes in what each validator said of one challenge.
func (s *Status) add(view View, slug string, answers []host.Submissions, errs []error) {
	var entries []Entry
	for _, track := range []string{slug, commitment.AttackTrack(slug)} {
		if e, ok := view.Board.Posted[s.Hotkey].Entry(track); ok {
			entries = append(entries, Entry{ID: e.ID.String(), Current: true, Address: e.Address})
		}
	}
	for i, err := range errs {
		if err != nil {
			s.Validators[i].Trouble = textfile.OneLine(slug+": "+err.Error(), maxTextRunes)
			continue
		}
		s.Validators[i].Answered = true
		answers[i].Submissions = cleaned(answers[i].Submissions, s.Hotkey)
		for _, status := range answers[i].Submissions {
			if !slices.ContainsFunc(entries, func(e Entry) bool { return e.ID == status.ID }) {
				entries = append(entries, Entry{ID: status.ID})
			}
		}
	}
	for _, e := range entries {
		e.Challenge, e.Sightings = slug, []Sighting{}
		if view.History != nil {
			if c := view.Next.Rules.Challenges[slug]; c != nil {
				e.Percent = c.Percent
			} else {
				s.Warnings = append(s.Warnings, "the rules no longer have the challenge "+slug+", so no round will run your entry in it")
			}
		}
		for i, answer := range answers {
			if errs[i] == nil {
				e.Sightings = append(e.Sightings, view.sighting(s.Validators[i].Hotkey, answer, e.ID))
			}
		}
		s.Entries = append(s.Entries, e)
	}
}

func (v View) sighting(validator account.ID, answer host.Submissions, id string) Sighting {
	s := Sighting{Validator: validator, Round: answer.Round}
	if i := slices.IndexFunc(answer.Submissions, func(s round.Status) bool { return s.ID == id }); i >= 0 {
		s.Status = &answer.Submissions[i]
		if s.Status.Stage == reward.OnTrial && v.History != nil {
			rounds := uint64(min(max(s.Status.RoundsToVerdict, 1), 1<<16))
			s.VerdictBlock = v.History.Round(v.Next.Number - 1 + rounds).Close
		}
	}
	return s
}

// cleaned keeps the hotkey's statuses, and makes their text safe to print.
func cleaned(list []round.Status, hotkey account.ID) (kept []round.Status) {
	// What is paid or on trial must outlast the bound.
	slices.SortStableFunc(list, func(a, b round.Status) int { return idleness(a) - idleness(b) })
	for _, s := range list {
		if s.Hotkey != hotkey.String() || new(commitment.Hash).UnmarshalText([]byte(s.ID)) != nil || len(kept) == maxEntries {
			continue
		}
		names := []*string{&s.Rival, (*string)(&s.Stage), (*string)(&s.Closed)}
		if p := s.Package; p != nil {
			names = append(names, &p.Name, &p.Version, &p.Digest, &p.Parent)
		}
		if a := s.Attack; a != nil {
			names = append(names, (*string)(&a.Stage), (*string)(&a.Verdict))
		}
		for _, name := range names {
			*name = textfile.OneLine(*name, maxNameRunes)
		}
		s.Trouble, s.Fault = textfile.OneLine(s.Trouble, maxTextRunes), textfile.OneLine(s.Fault, maxTextRunes)
		s.Note = textfile.OneLine(s.Note, maxTextRunes)
		kept = append(kept, s)
	}
	return kept
}

func idleness(s round.Status) int {
	if s.Stage == reward.Closed {
		return 1
	}
	return 0
}
