package miner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/submission"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/textfile"
)

// A Request is a package to be entered. Only the first three fields are needed.
type Request struct {
	Hotkey    account.Signer
	Challenge string
	// With no Submission, only an unfinished one is resumed.
	Submission *submission.Submission
	// An Attack is entered in the challenge's attack pool, in place of a Submission.
	Attack *attack.Attack
	// Brief is the one that a bounty's work answers.
	Brief string

	// With an Address, the package is written to File for the miner to host there,
	// and is not uploaded.
	Address, File string
	// Sandbox is for the trial start, and is auto by default.
	Sandbox string
	// Vet may refuse the package before anything is signed.
	Vet func(*submission.Submission) error
	// Confirm may stop a commitment that would cost an entry its place in the order, or be refused.
	Confirm func() error
	// Replace gives up an unfinished submission of another package.
	Replace bool
	// DryRun stops after the checks.
	DryRun bool
	// Patience bounds the wait for validators that lag the chain.
	Patience time.Duration
}

// A Receipt says what was entered.
type Receipt struct {
	Challenge string            `json:"challenge"`
	Hotkey    account.ID        `json:"hotkey"`
	ID        commitment.Hash   `json:"id"`
	Package   challenge.Package `json:"package"`
	// Block is the commitment's. Round is the next to close, at block Close.
	Block uint64 `json:"block"`
	Round uint64 `json:"round"`
	Close uint64 `json:"close_block"`
	// Resumed means that an earlier call had committed. Changed means that its
	// package was entered, and not the one given now.
	Resumed    bool       `json:"resumed"`
	Changed    bool       `json:"changed"`
	Address    string     `json:"address,omitempty"`
	File       string     `json:"path,omitempty"`
	Validators []Delivery `json:"validators"`
}

var (
	// ErrUnregistered means that the hotkey has no UID.
	ErrUnregistered = errors.New("is not registered")
	// ErrNothing means that there is neither a submission nor one to resume.
	ErrNothing = errors.New("there is nothing to submit")
)

// Submit checks a package, commits to it, and hands it over once that is final, so
// that nobody who sees it can get ahead of it. Repeated, it resumes.
func (m Miner) Submit(ctx context.Context, r Request) (Receipt, error) {
	hotkey := r.Hotkey.ID()
	board, err := m.board(ctx)
	if err != nil {
		return Receipt{}, err
	}
	view, err := m.view(ctx, board) // first, so that nobody is told to buy a UID where there are no rules
	if err != nil {
		return Receipt{}, err
	}
	if _, ok := board.Neuron(hotkey); !ok {
		return Receipt{}, fmt.Errorf("the hotkey %s %w on subnet %d", hotkey, ErrUnregistered, m.Netuid)
	} else if hotkey == board.OwnerHotkey {
		return Receipt{}, fmt.Errorf("%s is the subnet owner's hotkey, whose pay burns; submit with another", hotkey)
	}
	r, unsealed := m.seal(ctx, view, r) // one that is committed may be handed over after its deadline
	p, err := m.resume(ctx, board, r)
	if err == nil && p == nil {
		if err = unsealed; err == nil {
			p, err = m.check(ctx, view, r)
		}
	}
	if err != nil {
		return Receipt{}, err
	}
	entry := commitment.Entry{Challenge: r.track(), ID: commitment.EntryID(m.Netuid, r.track(), hotkey, p.Package.Digest), Address: p.Address}
	listed, _ := board.Posted[hotkey].Entry(r.track())
	if listed.ID == entry.ID && entry.Address == "" { // an upload needs no new commitment
		entry = listed
	}
	receipt := Receipt{
		Challenge: r.Challenge, Hotkey: hotkey, ID: entry.ID, Package: p.Package, Round: view.Next.Number, Close: view.Next.Close,
		Resumed: listed == entry || p.Tx != nil, Changed: r.differs(p) && unsealed == nil,
		Address: p.Address, Validators: []Delivery{},
	}
	if receipt.Resumed {
		m.report(Note, "%s %s was committed by an earlier submit, and keeps its place in the order.", p.Package.Name, p.Package.Version)
	} else if costly, doubtful := m.warnOfCosts(ctx, view, hotkey, entry), m.warnOfRefusal(ctx, view, hotkey, entry, p.Package); (costly || doubtful) && r.Confirm != nil && !r.DryRun {
		if err := r.Confirm(); err != nil {
			return receipt, err
		}
	}
	if r.DryRun {
		return receipt, nil
	}
	if view.Board, err = m.commit(ctx, board, r, p, entry); err != nil {
		return receipt, err
	}
	receipt.Block = view.Board.Posted[hotkey].Block
	if receipt.Block > receipt.Close { // a round closed meanwhile
		next := view.History.Round(view.History.Closed(receipt.Block-1) + 1)
		receipt.Round, receipt.Close = next.Number, next.Close
	}
	m.report(Final, "The commitment is final, in block %d.", receipt.Block)

	if p.Address == "" {
		receipt.Validators, err = m.deliver(ctx, view.Validators(), r, entry.ID, p.Data)
	} else if err = os.WriteFile(p.File, p.Data, 0o644); err != nil { //nolint:gosec // a web server is to read it
		err = Unfinished{textfile.PathError(p.File, err)}
	} else {
		receipt.File = p.File
	}
	if err != nil {
		return receipt, err
	}
	m.report(Handed, "The package is handed over.")
	return receipt, m.keep(ctx, r, nil)
}

// check does to a package all that a validator would before its first task.
func (m Miner) check(ctx context.Context, view View, r Request) (*pending, error) {
	c, terms, err := view.Challenge(r.Challenge)
	if err != nil {
		return nil, err
	}
	if r.Attack != nil {
		return m.checkAttack(ctx, view, r, c, terms.Attacks)
	} else if r.Submission == nil {
		return nil, ErrNothing
	}
	if r.Address != "" {
		if err := remote.CheckURL(r.Address); err != nil {
			return nil, err
		}
	}
	if r.Vet != nil {
		if err := r.Vet(r.Submission); err != nil {
			return nil, err
		}
	}
	p := &pending{Format: pendingFormat, Address: r.Address, File: r.File}
	if p.Data, err = r.Submission.Pack(); err != nil {
		return nil, err
	}
	if p.Package, err = c.Admit(p.Data); err != nil {
		return nil, fmt.Errorf("validators would refuse it: %w", err)
	} else if err := challenge.Fit(c, terms, p.Data); err != nil {
		return nil, fmt.Errorf("validators would score it 0: %w", err)
	}
	if rehearser, ok := c.(challenge.Rehearser); ok {
		if err := start(ctx, rehearser, terms, p.Data, cmp.Or(r.Sandbox, sandbox.Auto)); err != nil {
			return nil, fmt.Errorf("validators could not run it: %w", err)
		}
	}
	m.report(Checked, "%s %s passes the checks: %s, %s.", p.Package.Name, p.Package.Version, textfile.Size(int64(len(p.Data))), p.Package.Digest)
	return p, nil
}
