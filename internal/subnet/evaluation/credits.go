package evaluation

import (
	"context"
	"net/http"

	"skillforest/internal/subnet/gateway"
)

// A creditor is a market.Creditor.
type creditor struct{ accounts *Accounts }

func (c creditor) Check(ctx context.Context, id string) error {
	k, err := c.accounts.Key(ctx, id)
	if err == nil && k.Revoked {
		return gateway.Errorf(http.StatusConflict, "that key is revoked, and could not spend credits; ask the operator to rotate it")
	}
	return err
}

func (c creditor) Grant(ctx context.Context, id string, credits int64, invoice string) error {
	_, err := c.accounts.Grant(ctx, id, credits, invoice)
	return err
}
