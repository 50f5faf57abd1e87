package validator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/round"
)

// A source is where something may be had.
type source struct {
	client *remote.Client
	url    string
	holder
}

// A holder is a hotkey's server: a peer's, or else a miner's or the owner's.
type holder struct {
	hotkey account.ID
	peer   bool
}

// A failure that takes over stallTime is a stall.
const stallTime = time.Second / 2

// stalls holds the servers whose last call stalled. They are asked last, and a
// round does not wait for them at all.
type stalls struct{ holders sync.Map }

func (s *stalls) has(from source) bool {
	_, stalled := s.holders.Load(from.holder)
	return stalled
}

func (s *stalls) order(sources []source) (ordered []source) {
	var last []source
	for _, from := range sources {
		if s.has(from) {
			last = append(last, from)
		} else {
			ordered = append(ordered, from)
		}
	}
	return append(ordered, last...)
}

func (s *stalls) get(ctx context.Context, from source, maxBytes int64) ([]byte, error) {
	began := time.Now()
	data, err := from.client.Get(ctx, from.url, maxBytes)
	// A slow 404 is a peer far away.
	if err != nil && time.Since(began) > stallTime && (!from.peer || !remote.NotFound(err)) {
		s.holders.Store(from.holder, true)
	} else {
		s.holders.Delete(from.holder)
	}
	return data, err
}

// patient marks the context of a fetch between closes, for which nobody waits.
type patient struct{}

// fetch asks the miner's address, then the peers. Only the miner's failure is its status.
func (l *lane) fetch(ctx context.Context, e round.Committed, accept func([]byte) error) error {
	v, now := l.validator, l.validator.current()
	var sources []source
	if e.Address != "" {
		sources = append(sources, source{v.client, e.Address, holder{e.Hotkey, false}})
	}
	for _, peer := range v.peers(now.Board, now.named()) {
		url := fmt.Sprintf("%s/v1/packages/%s/%s", peer.Address, l.Slug, e.ID)
		sources = append(sources, source{v.client.Signed(v.parts.Hotkey, peer.Hotkey), url, holder{peer.Hotkey, true}})
	}
	if ctx.Value(patient{}) == nil {
		sources = slices.DeleteFunc(sources, v.stalls.has)
	}
	trouble := round.ErrNotFound
	for _, from := range v.stalls.order(sources) {
		data, err := v.stalls.get(ctx, from, challenge.MaxPackageBytes)
		if err != nil {
			if !from.peer {
				trouble = fmt.Errorf("its address gives no package (%w); mend that, or upload it with submit", err)
			}
			continue
		}
		err = accept(data)
		if _, refused := errors.AsType[*round.Refusal](err); refused && !from.peer {
			trouble = err
		} else if err == nil {
			v.log.Info("package fetched", "challenge", l.Slug, "hotkey", e.Hotkey, "from", from.hotkey)
			return nil
		} else if !refused {
			v.log.Error("a package cannot be stored", "challenge", l.Slug, "error", err)
			return errors.New("the validator could not store it, and will try again")
		}
	}
	return trouble
}

// A missing package is looked for again after twice as many blocks each time, up to this.
const maxRetryBlocks = 256

type retry struct{ at, after uint64 }

// prefetch gathers packages between closes, so that a round need not.
func (l *lane) prefetch(ctx context.Context, now view) error {
	var due []round.Committed
	retries := map[round.Committed]retry{}
	for _, e := range round.Commitments(now.Board, l.Slug) {
		r := l.retries[e]
		if r.at <= now.Block.Number {
			r.after = min(max(2*r.after, 1), maxRetryBlocks)
			r.at, due = now.Block.Number+r.after, append(due, e)
		}
		retries[e] = r
	}
	if l.retries = retries; len(due) == 0 {
		return nil
	}
	return l.Gather(context.WithValue(ctx, patient{}, true), due)
}
