package audit

import (
	"context"
	"slices"
	"sync"
	"time"

	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/round"
)

// Recover gets the closes of some rounds, which are Lacking, from peers. It is for
// those that the node no longer has, and believes only over half of the peers' stake,
// on a close that fits the owner's rules. stake is this validator's own.
func (l *Ledger) Recover(ctx context.Context, numbers []uint64, peers []remote.Validator, stake uint64, fits func(*round.Close) bool) error {
	relayed := sync.OnceValue(func() map[uint64][]byte { return l.ownRelayed(ctx, peers, slices.Sorted(slices.Values(numbers))) })
	var total uint64
	for _, p := range peers {
		total += max(1, uint64(p.Stake))
	}
	for _, number := range numbers {
		if len(peers) == 0 {
			break
		}
		var group sync.WaitGroup
		closes, errs := make([]round.Close, len(peers)), make([]error, len(peers))
		for i, p := range peers {
			group.Go(func() { closes[i], errs[i] = Server{l.Client, p.Address, l.Slug}.Close(ctx, number) })
		}
		group.Wait()
		var answering []remote.Validator // so that one that stalls does so once
		backing, found := map[string]uint64{}, -1
		for i, p := range peers {
			if errs[i] == nil || remote.NotFound(errs[i]) {
				answering = append(answering, p)
			}
			if text := string(world.JSON(closes[i])); errs[i] == nil && closes[i].Number == number && fits(&closes[i]) {
				if backing[text] += max(1, uint64(p.Stake)); backing[text] > total/2 {
					found = i
				}
			}
		}
		if peers = answering; found < 0 {
			continue
		}
		if c := closes[found]; backing[string(world.JSON(c))] >= stake || l.vouches(ctx, &c, relayed) {
			if err := l.Record(ctx, c); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// vouches reports whether a close leaves its round in this validator's hands: it has
// over half of the stake there, and a round that it signed agrees with the close.
func (l *Ledger) vouches(ctx context.Context, c *round.Close, relayed func() map[uint64][]byte) bool {
	own, _ := c.Member(l.Signer.ID())
	rest := own.Stake
	for _, m := range c.Members {
		if m != own {
			rest -= min(rest, m.Stake) // a sum could be made to overflow
		}
	}
	if rest == 0 || c.Stake() < own.Stake {
		return false
	}
	data, err := l.Signed(ctx, c.Number)
	if err != nil {
		data = relayed()[c.Number]
	}
	r, _, err := round.Open(data)
	return err == nil && r.Check(c) == nil
}

// relayTime bounds the search of one peer's ledger. A later one skips what has been recovered.
const relayTime = time.Minute

// ownRelayed gives by number the rounds of this hotkey that peers hold, of some numbers in order.
func (l *Ledger) ownRelayed(ctx context.Context, peers []remote.Validator, numbers []uint64) map[uint64][]byte {
	found := map[uint64][]byte{}
	for _, p := range peers {
		bounded, cancel := context.WithTimeout(ctx, relayTime)
		from := Server{l.Client, p.Address, l.Slug}
		for after, more := int64(0), true; more; {
			page, err := from.Page(bounded, after)
			more = err == nil && len(page.Documents) == pageSize
			for _, d := range page.Documents {
				after = d.Position
				if _, wanted := slices.BinarySearch(numbers, d.Number); !wanted || d.Kind != roundKind || d.Signer != l.Signer.ID().String() || found[d.Number] != nil {
					continue
				}
				data, _ := l.signedTo(p).Document(bounded, d.Digest) // nothing does not open
				if r, _, err := round.Open(data); err == nil && r.Validator == l.Signer.ID() && r.Challenge == l.Slug && r.Netuid == l.Netuid {
					found[r.Number] = data
				}
			}
		}
		cancel()
	}
	return found
}
