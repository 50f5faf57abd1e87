package host

import (
	"context"
	"errors"
	"net/http"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/round"
)

// Inside makes a driver a gateway's challenge. committed finds the entry that an
// upload by the hotkey must match; where there is none it returns a *gateway.Error.
// A package that is refused gets 400, and one that is kept its round.Status.
func Inside(d *round.Driver, committed func(ctx context.Context, hotkey account.ID, attack bool) (round.Committed, error)) gateway.Inside {
	return gateway.Inside{
		Slug:   d.Slug,
		Routes: Routes(d),
		Upload: func(ctx context.Context, hotkey account.ID, data []byte) (any, error) {
			e, err := committed(ctx, hotkey, challenge.IsAttack(data))
			if err != nil {
				return nil, err
			}
			return Receive(ctx, d, e, data)
		},
		Weights: func(ctx context.Context) (map[account.ID]float64, error) {
			standing, err := d.Standing(ctx)
			if err != nil {
				return nil, err
			}
			fractions := map[account.ID]float64{}
			for address, weight := range standing.ByHotkey() {
				hotkey, err := account.Parse(address)
				if err != nil {
					return nil, err
				}
				fractions[hotkey] = weight.Float()
			}
			return fractions, nil
		},
	}
}

// Receive is Driver.Receive with the answers that an upload gets.
func Receive(ctx context.Context, d *round.Driver, e round.Committed, data []byte) (*round.Status, error) {
	_, err := d.Receive(ctx, e, data)
	if refusal, ok := errors.AsType[*round.Refusal](err); ok {
		return nil, gateway.Errorf(http.StatusBadRequest, "%s", refusal.Reason)
	} else if err != nil {
		return nil, err
	}
	return public{d}.status(ctx, round.Filter{Hotkey: e.Hotkey.String(), ID: e.ID.String()})
}
