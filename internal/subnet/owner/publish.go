// Package owner writes, signs and publishes a subnet's rules. docs/rules.md describes
// its commands.
package owner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/rules"
)

// deliveryTimeout keeps a slow validator from holding up an announcement.
const deliveryTimeout = 30 * time.Second

// An Owner is the subnet owner's hotkey, with a way to the subnet.
type Owner struct {
	Chain  chain.Chain
	Hotkey account.Signer
	Client *remote.Client
	// Journal, if set, keeps published rules, so that a repeat needs no validator to have them.
	Journal chain.Journal
	// Report, if set, is told of progress. Its text may quote strangers.
	Report func(text string)
}

// A Publication is rules to be published. Only Rules is needed.
type Publication struct {
	Rules rules.Signed
	// Suite gives a private suite's source by its digest, or nil.
	Suite func(digest string) []byte
	// Address is where the owner serves the document too.
	Address string
}

// Published says who has the rules.
type Published struct {
	Digest    string `json:"digest"`
	FromBlock uint64 `json:"from_block"`
	// Announced means that the chain names them, and Repeated that it did before.
	Announced  bool       `json:"announced"`
	Repeated   bool       `json:"repeated"`
	Validators []Delivery `json:"validators"`
	Warnings   []string   `json:"warnings"`
}

// A Delivery is what one validator took.
type Delivery struct {
	remote.Validator
	Rules bool `json:"rules"`
	// Suites are the digests of private ones.
	Suites  []string `json:"suites"`
	Trouble string   `json:"trouble,omitempty"`
}

// A Refusal means that the rules cannot be published as they are. Any other error
// of Publish may pass.
type Refusal struct{ error }

func refuse(format string, args ...any) error { return Refusal{fmt.Errorf(format, args...)} }

// Notice is the least number of blocks between a change's announcement and its
// force: time for it to be final, and for every validator to have read it.
func Notice(c chain.Info) uint64 {
	if c.Local {
		return 10
	}
	return 300
}

// Publish hands rules to the validators, and then announces them. Repeating it is
// safe, and serves validators that came later.
func (o Owner) Publish(ctx context.Context, p Publication) (Published, error) {
	s := p.Rules
	done := Published{Digest: s.Digest(), FromBlock: s.FromBlock, Validators: []Delivery{}, Warnings: []string{}}
	head, err := o.Chain.Head(ctx)
	if err != nil {
		return done, err
	}
	board, err := commitment.Read(ctx, o.Chain, s.Netuid, head)
	if err != nil {
		return done, err
	}
	done.Repeated = Announced(board) == done.Digest
	done.Announced = done.Repeated
	if err := o.check(board, p, done.Repeated); err != nil {
		return done, err
	}
	if err := remote.KeepRules(ctx, o.Journal, s); err != nil {
		return done, err
	}
	history, err := o.history(ctx, board, s)
	if err != nil {
		return done, err
	}
	suites, err := privateSuites(history, head.Number, p, &done)
	if err != nil {
		return done, err
	}
	done.Validators = o.deliver(ctx, recipients(board, s), history, suites)
	unheld := o.unheld(ctx, board, p, suites, &done)
	// Validators would stop at a change that they cannot follow. Before the first
	// rules there is nothing to stop.
	if unheld != nil && !done.Repeated && s.Previous != "" {
		return done, fmt.Errorf("NOT ANNOUNCED, as %w; publish again when one is up", unheld)
	}
	if !done.Repeated {
		if head, err = o.Chain.Head(ctx); err == nil { // handing over took time
			err = CheckTime(o.Chain.Info(), s.Rules, head.Number)
		}
		if err != nil {
			return done, err
		}
		if o.Report != nil {
			o.Report("Announcing the rules on the chain, and waiting until that is final.")
		}
	}
	if !done.Repeated || p.Address != "" {
		if _, err := commitment.Update(ctx, o.Chain, o.Hotkey, s.Netuid, func(c *commitment.Commitment) { c.Rules = s.Announcement(p.Address) }); err != nil {
			return done, err
		}
	}
	if done.Announced = true; unheld != nil {
		return done, fmt.Errorf("THE RULES ARE ANNOUNCED, BUT NOBODY CAN FOLLOW THEM YET: %w; start a validator, then publish again", unheld)
	}
	return done, nil
}

// Announced gives the digest of the newest rules, or "".
func Announced(board commitment.Board) string {
	if a := board.Posted[board.OwnerHotkey].Rules; a != nil {
		return "sha256:" + a.Digest.String()
	}
	return ""
}

func (o Owner) check(board commitment.Board, p Publication, repeated bool) error {
	s, announced := p.Rules, Announced(board)
	if p.Address != "" {
		_, unfit := commitment.Commitment{Rules: s.Announcement(p.Address)}.Encode()
		if err := errors.Join(remote.CheckURL(p.Address), unfit); err != nil {
			return Refusal{err}
		}
	}
	switch {
	case s.Document.Signer != board.OwnerHotkey:
		return refuse("the rules are signed by %s, and the owner's hotkey of subnet %d is %s; sign them with that", s.Document.Signer, s.Netuid, board.OwnerHotkey)
	case o.Hotkey.ID() != board.OwnerHotkey:
		return refuse("the hotkey is %s, and only the owner's, %s, can announce rules; choose it with --wallet-name and --wallet-hotkey", o.Hotkey.ID(), board.OwnerHotkey)
	case repeated:
		return nil
	// A new owner's hotkey has announced nothing, and may carry the history on.
	case announced != "" && s.Previous != announced:
		return refuse("these rules do not follow the announced ones, %s; publish the newest signed file, or sign these again", announced)
	}
	return CheckTime(o.Chain.Info(), s.Rules, board.Block.Number)
}

// CheckTime refuses rules that would take force in the past, or too soon.
func CheckTime(c chain.Info, s *rules.Rules, head uint64) error {
	const cure = "sign them with a later block, as --in BLOCKS gives"
	switch notice := Notice(c); {
	case s.FromBlock < head:
		return refuse("the rules would take force at block %d, and the chain is at %d; %s", s.FromBlock, head, cure)
	case s.Previous != "" && s.FromBlock < head+notice:
		return refuse("the rules would take force in %d blocks, and validators need %d to change together; %s", s.FromBlock-head, notice, cure)
	}
	return nil
}

// history is what validators will trace once s is announced.
func (o Owner) history(ctx context.Context, board commitment.Board, s rules.Signed) (rules.History, error) {
	history := rules.History{s}
	for history[0].Previous != "" {
		earlier, err := o.Client.FindRules(ctx, board, o.Journal, history[0].Previous)
		if err != nil {
			return nil, fmt.Errorf("these rules follow %s, which validators need too: %w", history[0].Previous, err)
		} else if earlier.Netuid != s.Netuid {
			return nil, refuse("these rules follow those of subnet %d; sign them again without --previous", earlier.Netuid)
		}
		history = slices.Insert(history, 0, earlier)
	}
	return history, nil
}

// recipients never loses a named validator to a crowd of announcers.
func recipients(board commitment.Board, s rules.Signed) []remote.Validator {
	list := remote.Announcers(board)
	for _, v := range remote.Validators(board, s.Validators) {
		if !slices.Contains(list, v) {
			list = append(list, v)
		}
	}
	return list
}

func (o Owner) deliver(ctx context.Context, validators []remote.Validator, history rules.History, suites []privateSuite) []Delivery {
	ctx, cancel := context.WithTimeoutCause(ctx, deliveryTimeout, errors.New("it was too slow"))
	defer cancel()
	deliveries := make([]Delivery, len(validators))
	var group sync.WaitGroup
	for i, v := range validators {
		group.Go(func() {
			deliveries[i] = Delivery{Validator: v, Suites: []string{}}
			if err := o.hand(ctx, &deliveries[i], history, suites); err != nil {
				deliveries[i].Trouble = err.Error()
			}
		})
	}
	group.Wait()
	return deliveries
}

func (o Owner) hand(ctx context.Context, d *Delivery, history rules.History, suites []privateSuite) error {
	newest := history[len(history)-1]
	if err := o.Client.PutRules(ctx, d.Validator, newest); err != nil {
		return err
	}
	d.Rules = true
	for _, s := range suites {
		if slices.Contains(s.holders, d.Hotkey) {
			if err := o.Client.PutSuite(ctx, d.Validator, o.Hotkey, s.Digest, s.source); err != nil {
				return fmt.Errorf("the suite %s: %w", s.Name, err)
			}
			d.Suites = append(d.Suites, s.Digest)
		}
	}
	for _, earlier := range slices.Backward(history[:len(history)-1]) {
		if _, err := o.Client.RulesAt(ctx, d.Address+"/v1/rules/"+earlier.Digest(), earlier.Digest()); err == nil {
			continue
		}
		if err := o.Client.PutRules(ctx, d.Validator, earlier); err != nil {
			return fmt.Errorf("the earlier rules %s: %w", earlier.Digest(), err)
		}
	}
	return nil
}
