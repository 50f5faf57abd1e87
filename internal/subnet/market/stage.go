package market

import (
	"context"
	"fmt"
	"math"

	"skillforest/internal/arena/score"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/market/ledger"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/station"
)

// A Stage says how miners are paid now.
type Stage struct {
	Number int    `json:"stage" minimum:"1" maximum:"3"`
	Name   string `json:"name"`
	// Terms are nil if the rules in force have no market.
	Terms   *rules.Market `json:"terms,omitempty"`
	Address string        `json:"address,omitempty" doc:"Where the operator serves"`
	Selling bool          `json:"selling" doc:"Whether this validator takes orders"`
	// Coverage is the owner's statement that counts in this epoch, if there is one.
	Coverage *commitment.Coverage `json:"coverage,omitempty"`
	Burn     score.Rate           `json:"stage_burn" doc:"The share of miners' earnings that the third stage burns"`
	// Burned is nil before the first weights.
	Burned *score.Rate `json:"burned,omitempty" doc:"All that this validator's last weights burn, with what nobody earned. If consensus agrees, the chain cuts the subnet's TAO emission by as much"`
}

// Cost says in a sentence what burning costs the subnet.
func (s Stage) Cost() string {
	switch {
	case s.Burned == nil:
		return "The chain cuts a subnet's share of TAO emission by the share of miners' emission that it burns. The operator has set no weights yet."
	case *s.Burned == 0:
		return "The operator's weights burn nothing, so they cost the subnet none of its TAO emission."
	}
	return fmt.Sprintf("The operator's weights burn %.1f%% of miners' emission, with what nobody earned. If consensus agrees, the chain leaves the subnet %.1f%% of its share of TAO emission.",
		100*s.Burned.Float(), 100*(score.One-*s.Burned).Float())
}

// StageOf needs only the chain and the rules, so it leaves out Selling and Burned.
func StageOf(board commitment.Board, history rules.History) Stage {
	r, _ := history.At(board.Block.Number)
	s := Stage{Number: r.Stage(), Burn: r.Burn(board)}
	s.Name = []string{"emission only", "emission plus revenue", "revenue in place of emission"}[s.Number-1]
	if r.Rules == nil || r.Market == nil {
		return s
	}
	s.Terms = r.Market
	if v := board.Posted[s.Terms.Operator].Validator; v != nil {
		s.Address = v.Address
	}
	if c, stated := board.Posted[board.OwnerHotkey].CoverageAt(board.Epoch); stated {
		s.Coverage = &c
	}
	return s
}

// Stage is the same on every validator, but for Selling and Burned.
func (m *Market) Stage() Stage {
	now, _ := m.station.Now()
	stage, s := StageOf(now.Board, now.History), m.opened.Load()
	stage.Selling = s != nil && stage.Number >= rules.WithRevenue && stage.Terms.Operator == m.station.Hotkey.ID() && stage.Terms.Account == s.ledger.Account()
	if sealed := m.station.Sealed(); sealed != nil {
		total := sealed.Burn
		for _, weight := range sealed.Hotkeys {
			total += weight
		}
		stage.Burned = new(score.FromFloat(sealed.Burn / max(total, math.SmallestNonzeroFloat64)))
	}
	return stage
}

// Revenue is that of the blocks from first to last, both included. All of it is 0 to math.MaxUint64.
func (m *Market) Revenue(ctx context.Context, first, last uint64) (ledger.Revenue, error) {
	if s := m.opened.Load(); s != nil {
		return s.ledger.Revenue(ctx, first, last)
	}
	return ledger.Revenue{}, nil
}

// sharePool gives the miners' part of credits, once a round, to those who earn emission.
// It goes by the challenges' own weights, which no stage's burn takes away.
func (s *shop) sharePool(ctx context.Context, now station.Now) error {
	sealed := s.station.Sealed()
	if sealed == nil {
		return nil
	}
	if totals, err := s.ledger.Totals(ctx); err != nil || totals.Pool == 0 {
		return err
	}
	weights := ledger.Weights{}
	for _, source := range sealed.Sources {
		for hotkey, fraction := range source.Weights {
			addWeight(weights, now, hotkey, score.FromFloat(source.Percent*fraction))
		}
	}
	if len(weights) == 0 {
		return nil
	}
	_, err := s.ledger.Share(ctx, fmt.Sprint("round ", now.History.Closed(now.Block.Number)), weights)
	return err
}

// addWeight gives a hotkey's weight to its coldkey, and reports whether there was any to give.
func addWeight(weights ledger.Weights, now station.Now, hotkey account.ID, weight score.Rate) bool {
	n, registered := now.Neuron(hotkey)
	if registered && weight > 0 {
		weights[n.Coldkey] += uint64(weight)
	}
	return registered && weight > 0
}
