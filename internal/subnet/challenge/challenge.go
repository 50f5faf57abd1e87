// Package challenge is the contract between a competition and the round driver.
// Each competition is a package below it, with one line in package catalogue.
package challenge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"log/slog"

	"skillforest/internal/arena/eval"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/notice"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/rules"
)

// MaxPackageBytes bounds a package as it is sent. It is BASE's limit.
const MaxPackageBytes = 7_500_000

// A Challenge admits packages and measures them. It keeps no state, and knows no chain.
type Challenge interface {
	// Admit reads a stranger's package in memory, and runs and fetches nothing.
	// The error is shown to its miner.
	Admit(data []byte) (Package, error)
	// Check says why the machine cannot measure under the terms, with the cure.
	Check(ctx context.Context, m Machine, t Terms) (Forecast, error)
	// Measure runs a round, or resumes it from what is in Job.Dir. An error is
	// the machine's or the provider's fault; no entry can cause one.
	Measure(ctx context.Context, m Machine, job Job) (Measured, error)
}

// ErrNoWorkspaces is in the error of a challenge that needs them, where the sandbox has none.
var ErrNoWorkspaces = errors.New("the challenge needs workspaces, and this machine gives none")

// A Refuser is a Challenge that must not pay under some terms, whoever enters.
type Refuser interface {
	// Refuse says why, with the cure. It starts nothing and contacts nobody.
	Refuse(m Machine, t Terms) error
}

// Refusal says why c must sign no round under the terms, if it is a Refuser.
func Refusal(c Challenge, m Machine, t Terms) error {
	if err := CheckRule(c, t.Pay.Rule); err != nil {
		return err
	} else if r, ok := c.(Refuser); ok {
		return r.Refuse(m, t)
	}
	return nil
}

// A Package is what admission found. Its text is safe to print.
type Package struct {
	Digest  string `json:"digest"`
	Name    string `json:"name"`
	Version string `json:"version"`
	Parent  string `json:"parent,omitempty"`
	// Attack means that it is for the attack pool.
	Attack bool `json:"attack,omitempty"`
	// Private means that the public is never served it, even once it is paid.
	Private bool `json:"private,omitempty"`
	// Hotkey, if set, is the only one that may enter it.
	Hotkey string `json:"hotkey,omitempty"`
}

// A Machine is what its operator lends a challenge.
type Machine struct {
	// Model has the server and key. Its Name, if set, is what that server calls
	// the rules' model.
	Model model.Config
	// Caps bound what one round spends.
	Caps    model.Caps
	Sandbox string
	// Jobs is 0 for the default.
	Jobs int
	// Fleet, if set, runs the episodes and trial starts of contests, in place of this machine.
	Fleet eval.Fleet
	// Suite gives the source of a private suite by its digest.
	Suite func(digest string) ([]byte, error)
	// Sibling finds another challenge of the same validator. It is nil where one runs alone.
	Sibling func(slug string) (Sibling, bool)
	// Live means that real money is at stake.
	Live bool
	// Unnamed, if set, words the cause and cure where the terms name no model and are no owner's.
	Unnamed string
	Log     *slog.Logger
}

// WhyNoModel gives the cause and cure, for a machine that has none under the terms.
func (m Machine) WhyNoModel(t Terms) string {
	if t.Model != "" {
		return "there is no model server; set its URL, as OPENAI_BASE_URL or in the configuration"
	}
	return cmp.Or(m.Unnamed, "the rules name no model; set model in them")
}

// A Sibling is another challenge, as this validator has it now.
type Sibling interface {
	// State is shared, so do not change it.
	State(ctx context.Context) (*reward.State, error)
	// Package gives that of an entry which the state lists. A peer's may not have come yet.
	Package(ctx context.Context, id string) ([]byte, error)
}

// Terms are the rules of one challenge at one block.
type Terms struct {
	rules.Challenge
	Model string `json:"model"`
	Image string `json:"image"`
	Block uint64 `json:"block"`
}

// TermsAt takes a challenge's terms from rules that have it.
func TermsAt(r *rules.Rules, slug string, block uint64) Terms {
	return Terms{*r.Challenges[slug], r.Model, r.Image, block}
}

// A Forecast is the most that a round with every seat taken is likely to need.
type Forecast struct {
	Episodes         int      `json:"episodes"`
	PromptTokens     int64    `json:"prompt_tokens"`
	CompletionTokens int64    `json:"completion_tokens"`
	Warnings         []string `json:"warnings"`
}

// A Job is one round's measuring.
type Job struct {
	Terms
	Number uint64
	Dir    string
	Key    world.Key
	// Coldkeys are by hotkey, of those that were registered at the close. With no chain it is empty.
	Coldkeys map[string]string
	// Seats begins with the baseline's, which has the most tasks.
	Seats []reward.Seat
	// AttackSeats are empty unless the challenge has admitted attacks.
	AttackSeats attackpool.Seats

	// The rest is for Measure, and an audit has none of it.

	// Package gives what Admit accepted for one of Entries.
	Package func(id string) ([]byte, error)
	// Entries are by ID: those at the close, and those that the state lists.
	Entries map[string]reward.Entry
	// Notice is the one that the owner announced at the close. It is nil before the first, or if the challenge is no Reader.
	Notice *notice.Signed
	// Clock is that of the close, as a notice.Board and an entry's Block count it.
	Clock uint64
	// Tokens are the stakes at the close, by hotkey.
	Tokens map[string]uint64
	// Book is a Keeper's, as it stands. It may have moved when a round resumes.
	Book reward.Book
	// Kept is a folder that outlasts the rounds. Nothing in it is signed. It is backed
	// up while in use, so write each file under a name with .partial in it, and rename it.
	Kept string
	// Earlier gives the signed rounds after a number and before this one, of every validator, oldest first.
	Earlier func(ctx context.Context, after uint64) iter.Seq2[Past, error]
}

// A Past is one validator's earlier round.
type Past struct {
	Number    uint64
	Validator string
	// Own means that it is this validator's.
	Own     bool
	Entries []reward.Entry
	Measured
}

// Measured is a finished round.
type Measured struct {
	// Results are by seat.
	Results map[string]Result `json:"results"`
	// Attacks are by ID.
	Attacks map[string]attackpool.Result `json:"attacks,omitempty"`
	// Runs binds the evidence: the digest of each run's seal, by its folder in Job.Dir.
	Runs     map[string]string `json:"runs"`
	Episodes int               `json:"episodes"`
	Tokens   int64             `json:"tokens"`
	// Detail is the challenge's own. It is published, and a peer's may hold anything.
	Detail json.RawMessage `json:"detail,omitempty"`
}

// A Result is one seat's.
type Result struct {
	reward.Result
	// Public is its mean score on the unpaid, public suites.
	Public *reward.Rate `json:"public_score,omitempty"`
	// Fault says how it failed, if it mostly did. It is published, so it holds
	// nothing that the entry wrote or saw.
	Fault string `json:"fault,omitempty"`
}
