package chain

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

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

// A LockingJournal can keep a name for one user. A store.Folder is one.
type LockingJournal interface {
	Journal
	// Lock fails at once if another holds the name. A process that dies lets go.
	Lock(name string) (io.Closer, error)
}

// NoEffect reports whether an error of Submit is final: the transaction did nothing, and never will.
func NoEffect(err error) bool {
	_, refused := errors.AsType[*Refusal](err)
	return refused || errors.Is(err, ErrExpired)
}

type journalled struct {
	Format int `json:"format"`
	Tx     Tx  `json:"tx"`
	// Reported is when its sender was told that it had succeeded, in Block.
	Reported time.Time `json:"reported,omitzero"`
	Block    uint64    `json:"block,omitempty"`
}

// RepeatWindow is how long after a call the same one is taken for a mistake.
const RepeatWindow = 10 * time.Minute

// ErrRepeat means that a call was not made, since the same one just was.
var ErrRepeat = errors.New("the same one was just made")

// A Once is a call that must not be made twice, such as a payment.
type Once struct {
	Signer account.Signer
	Call   Call
	// Again allows it within RepeatWindow of the same call.
	Again bool
	// Report tells whoever asked. Until it has returned nil the call is unfinished,
	// and a repeat gives the same receipt, as resumed.
	Report func(receipt Receipt, resumed bool) error
}

// SendOnce is Send for a Once. Repeated after a crash or an error, it settles the
// transaction that it signed before, and signs anew only if that had no effect.
// While one is under way, the same call fails with the error of the journal's Lock.
func SendOnce(ctx context.Context, c Chain, j LockingJournal, o Once) error {
	fields, err := json.Marshal(o.Call)
	if err != nil {
		return err
	}
	name := fmt.Sprintf("call-%.16x", sha256.Sum256(fmt.Appendf(nil, "%s %s %s", c.Info().Genesis, o.Signer.ID(), fields)))
	lock, err := j.Lock(name)
	if err != nil {
		return err
	}
	defer lock.Close()
	save := func(entry journalled) error {
		document, err := json.Marshal(entry)
		if err != nil {
			return err
		}
		return j.Save(ctx, name, document)
	}
	settle := func(entry journalled, resumed bool) error {
		receipt, err := c.Submit(ctx, entry.Tx)
		if NoEffect(err) {
			return errors.Join(err, j.Save(ctx, name, nil))
		}
		if err == nil {
			err = o.Report(receipt, resumed)
		}
		if err != nil {
			return err
		}
		entry.Reported, entry.Block = time.Now(), receipt.Block.Number
		return save(entry)
	}

	document, err := j.Load(ctx, name)
	if err != nil {
		return err
	}
	entry := journalled{Format: 1}
	if document != nil {
		var old journalled
		switch err := json.Unmarshal(document, &old); {
		case err != nil || old.Format != entry.Format:
			return fmt.Errorf("the journal %s is damaged, or from a newer release; see whether the call was made, and delete it", name)
		case old.Reported.IsZero():
			if err := settle(old, true); !NoEffect(err) {
				return err
			}
		case !o.Again && time.Since(old.Reported) < RepeatWindow:
			return fmt.Errorf("%w, in block %d", ErrRepeat, old.Block)
		}
	}
	if entry.Tx, err = c.Sign(ctx, o.Signer, o.Call); err != nil {
		return err
	}
	if err := save(entry); err != nil {
		return err
	}
	return settle(entry, false)
}
