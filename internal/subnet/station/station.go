// Package station is what a validator lends the services that it offers the public:
// the dashboard, evaluations, certificates and the market. None of them can change a round.
package station

import (
	"context"
	"log/slog"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/audit"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/rules"
)

// A Station is safe for concurrent use.
type Station struct {
	// Dir is the data folder. A backup holds each file at its top that ends in .sqlite3.
	Dir    string
	Netuid uint16
	// Address is the public one.
	Address string
	// Network is what a visitor would give as --network.
	Network string
	Hotkey  account.Signer
	Chain   chain.Chain
	Machine challenge.Machine
	Log     *slog.Logger

	// Now reports false until the chain has been read.
	Now func() (Now, bool)
	// Lanes are the challenges that run here, by slug.
	Lanes func() []Lane
	// Sealed gives the last weights, or nil before the first.
	Sealed func() *gateway.Sealed
	// Busy reports whether a round is being played.
	Busy func() bool

	// Pages takes a service's routes for people, and API those for programs.
	Pages *http.ServeMux
	API   huma.API
}

// Now is the subnet at the last final block. Its History is empty until rules are followed.
type Now struct {
	commitment.Board
	History rules.History
}

// A Lane is one challenge. A service only reads it.
type Lane struct {
	*round.Driver
	Ledger *audit.Ledger
}

// Lane finds a challenge.
func (s *Station) Lane(slug string) (Lane, bool) {
	lanes := s.Lanes()
	i := slices.IndexFunc(lanes, func(l Lane) bool { return l.Slug == slug })
	if i < 0 {
		return Lane{}, false
	}
	return lanes[i], true
}

// A Service adds its routes to a Station as it opens.
type Service interface {
	// Jobs are by name. Each does what is due, and can be repeated or killed at any point.
	// They are called about twice a block, and only once the chain has been read.
	Jobs() map[string]func(context.Context) error
	Close() error
}
