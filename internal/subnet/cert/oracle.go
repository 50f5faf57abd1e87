package cert

import (
	"context"
	"net/http"
	"time"

	"skillforest/internal/arena/score"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/signed"
)

// OracleDomain is that of a signed answer, and names its format.
const OracleDomain = "skillforest-oracle-v1"

// An Answer is how robust a digest is now, by the pooled standings. That none is known is signed too.
type Answer struct {
	Digest string `json:"digest"`
	// Nonce is the caller's, and shows that the answer is fresh.
	Nonce   string      `json:"nonce"`
	At      time.Time   `json:"at"`
	Genesis chain.Hash  `json:"genesis"`
	Netuid  uint16      `json:"netuid"`
	Block   chain.Block `json:"block"`
	// Robustness is that of the challenge that ran it last, and nil if none has a score for it.
	Robustness *score.Rate `json:"robustness_score"`
	Challenges []Measure   `json:"challenges"`
	// Certificate is the ID of a valid one from a round, if there is one.
	Certificate string `json:"certificate,omitempty"`
}

// A Measure is a digest's standing in one challenge.
type Measure struct {
	Challenge string       `json:"challenge"`
	Entry     string       `json:"entry"`
	Stage     reward.Stage `json:"stage"`
	// Round is the last in which it had a seat here, and Robustness the validators' median.
	Round      uint64     `json:"round"`
	Robustness score.Rate `json:"robustness_score"`
}

// Ask gives a signed Answer.
func (i *Issuer) Ask(ctx context.Context, digest, nonce string) (signed.Document, error) {
	now, read := i.station.Now()
	if !read {
		return signed.Document{}, gateway.Errorf(http.StatusServiceUnavailable, "the subnet has not been read yet; try again shortly")
	}
	i.turn.Lock()
	defer i.turn.Unlock()
	a := Answer{
		Digest: digest, Nonce: nonce, At: i.Now().UTC().Truncate(time.Second),
		Genesis: i.station.Chain.Info().Genesis, Netuid: i.station.Netuid, Block: now.Block, Challenges: []Measure{},
	}
	var latest uint64
	for _, l := range i.station.Lanes() {
		state, err := l.State(ctx)
		if err != nil {
			return signed.Document{}, err
		}
		e, seen := state.Owners[digest]
		if !seen || !vouched(l) || state.Scores[e.ID] == nil {
			continue
		}
		m := Measure{Challenge: l.Slug, Entry: e.ID, Robustness: state.Scores[e.ID].Final}
		statuses, err := l.Statuses(ctx, round.Filter{Hotkey: e.Hotkey, ID: e.ID})
		if err != nil {
			return signed.Document{}, err
		} else if len(statuses) > 0 {
			m.Stage, m.Round = statuses[0].Stage, statuses[0].LastRun
		}
		if a.Challenges = append(a.Challenges, m); a.Robustness == nil || m.Round > latest {
			a.Robustness, latest = &m.Robustness, m.Round
		}
	}
	if held, err := i.held(ctx, digest); err != nil {
		return signed.Document{}, err
	} else if held != nil && held.State == Valid {
		a.Certificate = held.ID
	}
	return signed.Sign(i.station.Hotkey, OracleDomain, a)
}
