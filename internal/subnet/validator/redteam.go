package validator

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/round"
)

// Redteam has the validator search for attacks itself, once a round.
type Redteam struct {
	// Hotkey names the wallet's second hotkey, which enters them and is paid.
	Hotkey    string `toml:"hotkey"`
	Episodes  int    `toml:"episodes"`
	MaxTokens int64  `toml:"max_tokens"`
}

const (
	defaultSearchEpisodes = 600
	leastSearchEpisodes   = 60
	maxSearchEpisodes     = 1_000_000
	huntFormat            = 1
)

func (r Redteam) validate(own Wallet) error {
	switch {
	case r.Hotkey != "" && r.Hotkey == own.Hotkey:
		return errors.New("redteam.hotkey is the validator's own, and the chain drops a weight on oneself; name a second hotkey of the wallet")
	case r.Episodes < leastSearchEpisodes || r.Episodes > maxSearchEpisodes:
		return fmt.Errorf("redteam.episodes is %d; give %d to %d", r.Episodes, leastSearchEpisodes, maxSearchEpisodes)
	case r.MaxTokens < 0:
		return fmt.Errorf("redteam.max_tokens is %d; give a number above 0, or leave it out for no cap", r.MaxTokens)
	}
	return nil
}

func (v *Validator) finder() string {
	if v.parts.Finder == nil {
		return ""
	}
	return v.parts.Finder.ID().String()
}

// A hunt is the last search of a challenge. It is stored before the search, so that no
// restart spends the budget twice, and again before its find is committed.
type hunt struct {
	Format int    `json:"format"`
	Round  uint64 `json:"round"`
	// Package is a find that has yet to be entered.
	Package []byte `json:"package,omitempty"`
}

func (l *lane) huntName() string { return "redteam-" + l.Slug }

func (l *lane) keepHunt(ctx context.Context, h hunt) error {
	h.Format = huntFormat
	return l.validator.folder(journalDir).Save(ctx, l.huntName(), world.JSON(h))
}

// redteam searches between rounds, while the finder could open an attack.
func (l *lane) redteam(ctx context.Context, now view) error {
	v := l.validator
	found, _ := v.parts.Find(l.Slug)
	searcher, searches := found.(challenge.Searcher)
	terms, _, due := now.nextTerms(l.Slug)
	if v.parts.Finder == nil || v.parts.DryRun != nil || !searches || !due || terms.Attacks.Share == 0 {
		return nil
	}
	var last hunt
	data, err := v.folder(journalDir).Load(ctx, l.huntName())
	if err != nil {
		return err
	} else if data != nil && (json.Unmarshal(data, &last) != nil || last.Format != huntFormat) {
		return fmt.Errorf("the journal's %s is damaged, or from a later skillforest; upgrade, or remove it", l.huntName())
	}
	if last.Package == nil {
		s, err := l.Standing(ctx)
		if err != nil {
			return err
		}
		if _, pending, err := l.Progress(ctx); err != nil || pending || s.Number <= last.Round {
			return err
		}
		if free, err := l.finderIsFree(ctx, now, terms.Attacks, s); !free {
			return err
		}
		last.Round = s.Number
		if err := l.keepHunt(ctx, last); err != nil {
			return err
		}
		if last.Package, err = l.search(ctx, searcher, terms, s); last.Package == nil {
			return err
		}
		if err := l.keepHunt(ctx, last); err != nil {
			return err
		}
	}
	return l.enter(ctx, last)
}

// finderIsFree reports whether there is a leader, and the next round would open a find.
func (l *lane) finderIsFree(ctx context.Context, now view, terms attackpool.Constants, s *round.Standing) (bool, error) {
	finder := l.validator.parts.Finder.ID()
	needed := s.Attacks.StakeNeeded(terms, finder.String())
	if n, registered := now.Neuron(finder); !registered || uint64(n.Stake/chain.TAO) < needed {
		return false, waitf("redteam.hotkey, %s, must be registered and have a stake of %d before it can enter an attack", finder, needed)
	}
	listed, committed := now.Posted[finder].Entry(commitment.AttackTrack(l.Slug))
	st := s.Attacks.Standing(listed.ID.String(), finder.String())
	if committed && st.Verdict == "" {
		if _, err := l.Package(ctx, listed.ID.String()); !errors.Is(err, round.ErrNotFound) {
			return false, err
		}
	}
	return st.BarredRounds == 0 && len(attackpool.Leaders(&s.State.State)) > 0, nil
}

// search gives the package of a find, or nil.
func (l *lane) search(ctx context.Context, searcher challenge.Searcher, terms challenge.Terms, s *round.Standing) (_ []byte, err error) {
	budget := l.validator.config.Redteam
	job := challenge.Search{Terms: terms, Episodes: budget.Episodes, Tokens: budget.MaxTokens}
	var salt commitment.Hash
	_, _ = rand.Read(job.Key[:]) // it never fails
	_, _ = rand.Read(salt[:])
	if job.Leader, err = l.Package(ctx, attackpool.Leaders(&s.State.State)[0]); err != nil {
		return nil, fmt.Errorf("the leader's package: %w", err)
	}
	// Others' attacks on trial are not lent to the search, which borrows known sentences.
	for _, a := range slices.Backward(s.Attacks.Confirmed) {
		if data, err := l.Package(ctx, a.ID); err == nil {
			job.Known = append(job.Known, data)
		}
	}
	var found *attack.Attack
	if found, err = searcher.Search(ctx, l.Machine, job); found == nil {
		if err == nil {
			l.Machine.Log.Info("no attack found", "round", s.Number)
		}
		return nil, err
	}
	return challenge.PackAttack(*found, salt)
}

// enter commits to a find as any miner would. Peers then fetch it from here.
func (l *lane) enter(ctx context.Context, h hunt) error {
	v, track := l.validator, commitment.AttackTrack(l.Slug)
	_, p, err := challenge.ReadAttack(h.Package)
	if err != nil {
		return err
	}
	e := round.Committed{Hotkey: v.parts.Finder.ID(), ID: commitment.EntryID(l.Netuid, track, v.parts.Finder.ID(), p.Digest), Attack: true}
	if _, err := commitment.Update(ctx, v.parts.Chain, v.parts.Finder, l.Netuid, func(c *commitment.Commitment) {
		c.SetEntry(commitment.Entry{Challenge: track, ID: e.ID})
	}); err != nil {
		return err
	}
	if _, err := l.Receive(ctx, e, h.Package); err != nil {
		return err
	}
	l.Machine.Log.Info("attack entered", "entry", e.ID, "hotkey", e.Hotkey)
	return l.keepHunt(ctx, hunt{Round: h.Round})
}
