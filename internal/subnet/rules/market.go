package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"skillforest/internal/arena/score"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/commitment"
)

// The stages of a subnet's pay. Rules with no market are at the first.
const (
	EmissionOnly = 1
	WithRevenue  = 2
	Burning      = 3
)

// TrackPrefix begins the slug of a funded track.
const TrackPrefix = "track-"

// IsTrack reports whether a challenge is a funded track, whose suite is a customer's.
func IsTrack(slug string) bool { return strings.HasPrefix(slug, TrackPrefix) }

// A Market is the terms of what the subnet sells. docs/market.md explains them.
type Market struct {
	Stage int `json:"stage" toml:"stage"`
	// Operator is the hotkey of the validator that keeps the ledger, and Account what buyers pay.
	Operator account.ID `json:"operator" toml:"operator"`
	Account  account.ID `json:"account" toml:"account"`
	Split    Percents   `json:"split" toml:"split"`
	// CreditPrice is that of one API credit. With 0, none are sold.
	CreditPrice chain.Rao `json:"credit_price_rao" toml:"credit_price_rao"`
	// TrackRound is the least that a track pays for each round.
	TrackRound     chain.Rao `json:"track_round_rao" toml:"track_round_rao"`
	MaxBurnPercent int       `json:"max_burn_percent" toml:"max_burn_percent"`
}

// Percents divide revenue.
type Percents struct {
	Miners     uint32 `json:"miners" toml:"miners"`
	Operations uint32 `json:"operations" toml:"operations"`
	Buybacks   uint32 `json:"buybacks" toml:"buybacks"`
}

// DefaultMarket lacks an operator and an account.
func DefaultMarket() *Market {
	return &Market{Stage: WithRevenue, Split: Percents{70, 15, 15}, CreditPrice: chain.TAO / 10_000, TrackRound: chain.TAO / 10, MaxBurnPercent: 100}
}

const maxUnitPrice = 1000 * chain.TAO

func (m *Market) validate(validators []account.ID) error {
	switch sum := uint64(m.Split.Miners) + uint64(m.Split.Operations) + uint64(m.Split.Buybacks); {
	case m.Stage < EmissionOnly || m.Stage > Burning:
		return fmt.Errorf("stage is %d; give 1 for emission only, 2 to add revenue, or 3 to burn what revenue covers", m.Stage)
	case m.Account == account.ID{}:
		return errors.New("account is missing; give the address of a new coldkey that does nothing else")
	// Where none are named, any stranger who stakes enough is handed every premium skill.
	case !slices.Contains(validators, m.Operator):
		return errors.New("operator is not among validators; list there all who may hold what is sold, and give one of them as operator")
	case sum != 100:
		return fmt.Errorf("split adds up to %d; make miners, operations and buybacks add up to 100", sum)
	case m.CreditPrice > maxUnitPrice || m.TrackRound > maxUnitPrice:
		return fmt.Errorf("credit_price_rao and track_round_rao may each be %d, which is %s TAO; lower them", maxUnitPrice, maxUnitPrice)
	case m.MaxBurnPercent < 0 || m.MaxBurnPercent > 100:
		return fmt.Errorf("max_burn_percent is %d; give 0 to 100", m.MaxBurnPercent)
	}
	return nil
}

// Stage is 1 for nil rules.
func (r *Rules) Stage() int {
	if r == nil || r.Market == nil {
		return EmissionOnly
	}
	return r.Market.Stage
}

// Burn is the share of miners' earnings that the third stage burns in a board's epoch.
func (r *Rules) Burn(board commitment.Board) score.Rate {
	coverage, stated := board.Posted[board.OwnerHotkey].CoverageAt(board.Epoch)
	if r.Stage() != Burning || !stated {
		return 0
	}
	return min(coverage.Share(), score.Ratio(r.Market.MaxBurnPercent, 100))
}

// Market gives the last that has been in force by a block, or nil. One that
// the rules have dropped sells nothing, but may still owe goods and money.
func (h History) Market(block uint64) *Market {
	for _, s := range slices.Backward(h.effective()) {
		if s.FromBlock <= block && s.Market != nil {
			return s.Market
		}
	}
	return nil
}

// Uses reports whether the rules give a challenge a suite. Nil rules give none.
func (r *Rules) Uses(slug, digest string) bool {
	return r != nil && r.Challenges[slug] != nil && slices.ContainsFunc(r.Challenges[slug].Suites, func(s Suite) bool { return s.Digest == digest })
}

func (h History) isCustomers(digest string) bool {
	for _, s := range h {
		for slug := range s.Challenges {
			if IsTrack(slug) && s.Uses(slug, digest) {
				return true
			}
		}
	}
	return false
}
