package chain

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"skillforest/internal/bittensor/account"
)

// A Journal keeps signed transactions through a crash. A store.Folder is one.
// Names have only letters, digits and hyphens.
type Journal interface {
	// Load gives nil for a name that holds nothing.
	Load(ctx context.Context, name string) ([]byte, error)
	// Save replaces a document, whole or not at all, and returns once that
	// would outlast a crash. Nil deletes it.
	Save(ctx context.Context, name string, document []byte) error
}

// NoEffect reports whether an error of Submit is final: the transaction did nothing, and never will.
func NoEffect(err error) bool {
	_, refused := errors.AsType[*Refusal](err)
	return refused || errors.Is(err, ErrExpired)
}

type journalled struct {
	Format int `json:"format"`
	Tx     Tx  `json:"tx"`
}

// SendOnce is Send for a call that must not be made twice, such as a payment.
// Repeated after a crash or an error, it settles the transaction that it signed
// before, and signs anew only if that had no effect. resumed means that the
// receipt is the earlier one's.
func SendOnce(ctx context.Context, c Chain, j Journal, signer account.Signer, call Call) (receipt Receipt, resumed bool, err error) {
	fields, err := json.Marshal(call)
	if err != nil {
		return Receipt{}, false, err
	}
	name := fmt.Sprintf("call-%.16x", sha256.Sum256(fmt.Appendf(nil, "%s %s %s", c.Info().Genesis, signer.ID(), fields)))
	settle := func(tx Tx) (Receipt, error) {
		receipt, err := c.Submit(ctx, tx)
		if err != nil && !NoEffect(err) {
			return Receipt{}, err
		}
		if err := j.Save(ctx, name, nil); err != nil {
			return Receipt{}, err
		}
		return receipt, err
	}

	document, err := j.Load(ctx, name)
	if err != nil {
		return Receipt{}, false, err
	}
	entry := journalled{Format: 1}
	if document != nil {
		var old journalled
		if err := json.Unmarshal(document, &old); err != nil || old.Format != entry.Format {
			return Receipt{}, false, fmt.Errorf("the journal %s is damaged, or from a newer release; see whether the call was made, and delete it", name)
		}
		if receipt, err := settle(old.Tx); !NoEffect(err) {
			return receipt, true, err
		}
	}
	if entry.Tx, err = c.Sign(ctx, signer, call); err != nil {
		return Receipt{}, false, err
	}
	if document, err = json.Marshal(entry); err != nil {
		return Receipt{}, false, err
	}
	if err := j.Save(ctx, name, document); err != nil {
		return Receipt{}, false, err
	}
	receipt, err = settle(entry.Tx)
	return receipt, false, err
}
