package challenge

import (
	"context"
	"encoding/json"
	"net/http"

	"skillforest/internal/arena/submission"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/notice"
)

// A Reader is a Challenge that reads the owner's notices, and gets each close's as Job.Notice.
type Reader interface {
	// CheckNotice refuses a notice's body, with the cure. It is pure.
	CheckNotice(body json.RawMessage) error
}

// A Sealer is a Reader whose entries are hidden from validators.
type Sealer interface {
	// Seal gives the package to enter. The same sealing gives the same package.
	Seal(s Sealing) (*submission.Submission, error)
	// Sample seals work for no brief and no hotkey, to see whether Admit would take it.
	Sample(work *submission.Submission) (*submission.Submission, error)
}

// A Sealing is a miner's work, and all that hides it.
type Sealing struct {
	Terms
	Board notice.Board
	// Notice is nil before the first.
	Notice *notice.Signed
	Hotkey account.ID
	// Secret is the miner's own.
	Secret [32]byte
	// Brief may be empty where there is no choice.
	Brief string
	Work  *submission.Submission
}

// An Adviser is a Challenge that can foresee a refusal.
type Adviser interface {
	// Advise gives warnings, each with its cure. They bar nothing, since they rest on
	// one validator's word, and on what may change before the close.
	Advise(p Prospect) []string
}

// A Prospect is an entry that is about to be committed.
type Prospect struct {
	Terms
	Package Package
	Hotkey  string
	Tokens  uint64
	// Coldkeys are by hotkey.
	Coldkeys map[string]string
	// Replaces is the hotkey's entry that a close has listed, if it has one.
	Replaces string
	// Get asks a validator for one of the challenge's routes.
	Get func(route string) ([]byte, error)
}

// A Server is a Challenge with public routes of its own.
type Server interface {
	// Routes are by pattern of http.ServeMux. A *gateway.Error is the caller's to see.
	Routes(site Site) map[string]Route
}

// A Route answers a request, or returns why it does not.
type Route = func(http.ResponseWriter, *http.Request) error

// A Site is a challenge as its host has it now.
type Site interface {
	Sibling
	// Announced gives the newest notice, which is nil before the first. It may be
	// newer than the last close's.
	Announced(ctx context.Context) (notice.Board, *notice.Signed, error)
}
