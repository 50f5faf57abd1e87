package web

import (
	"skillforest/internal/subnet/gateway"
)

// An emission is a part of the subnet's weight, from 0 to 1. Earned can pass Share where shares are relative.
type emission struct {
	Share, Earned, Burned float64
	// Failed means that the challenge gave no weights.
	Failed bool
}

// A split is where this validator's last weights go.
type split struct {
	// Sealed is nil before the first, and there are then only shares.
	Sealed     *gateway.Sealed
	Challenges map[string]emission
	// Rest is what the rules give to no challenge.
	Rest           emission
	Earned, Burned float64
	// Widest is the longest bar.
	Widest float64
	// Chain is nil until an epoch has paid miners.
	Chain *chainBurn
}

// A chainBurn is the part of miners' pay that the last epoch withheld. The chain
// multiplies the subnet's share of TAO emission by Kept.
type chainBurn struct{ Burned, Kept float64 }

// dust is less than a page can show.
const dust = 1e-6

func splitOf(now view, sealed *gateway.Sealed) split {
	s := split{Sealed: sealed, Challenges: map[string]emission{}, Rest: emission{Share: 1}, Chain: burnOnChain(now)}
	if sealed == nil {
		for _, c := range now.Challenges {
			s.Challenges[c.Slug] = emission{Share: c.Share.Float()}
		}
	} else {
		for _, weight := range sealed.Hotkeys {
			s.Earned += weight
		}
		s.Burned = sealed.Burn / max(sealed.Burn+s.Earned, dust)
		s.Earned = 1 - s.Burned
		s.addSources()
	}
	burned := 0.0
	for _, e := range s.Challenges {
		s.Rest.Share, s.Widest, burned = s.Rest.Share-e.Share, max(s.Widest, e.Share, e.Earned), burned+e.Burned
	}
	if s.Rest.Share < dust {
		s.Rest.Share = 0
	} else if sealed != nil {
		s.Rest.Burned = max(0, s.Burned-burned)
	}
	s.Widest = max(s.Widest, s.Rest.Share, dust)
	return s
}

// addSources scales what challenges paid to what the seal pays, which relative shares raise and the market's stage lowers.
func (s *split) addSources() {
	paid, total := map[string]float64{}, 0.0
	for _, source := range s.Sealed.Sources {
		for _, weight := range source.Weights {
			if source.OK {
				paid[source.Slug], total = paid[source.Slug]+source.Percent*weight, total+source.Percent*weight
			}
		}
	}
	for _, source := range s.Sealed.Sources {
		e := emission{Share: source.Percent / 100, Failed: !source.OK}
		if total > 0 {
			e.Earned = s.Earned * paid[source.Slug] / total
		}
		e.Burned = min(max(0, e.Share-e.Earned), s.Burned)
		s.Challenges[source.Slug] = e
	}
}

// Width is a bar's, as an attribute.
func (s split) Width(part float64) string { return percent(100 * part / s.Widest) }

// burnOnChain counts the incentive of every hotkey of the owner's, as the chain does.
func burnOnChain(now view) *chainBurn {
	var burned, all float64
	for _, n := range now.Neurons {
		if all += float64(n.Incentive); n.Hotkey == now.OwnerHotkey || n.Coldkey == now.OwnerColdkey {
			burned += float64(n.Incentive)
		}
	}
	if all == 0 {
		return nil
	}
	return &chainBurn{burned / all, 1 - burned/all}
}
