package audit

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/signed"
)

// In each round, a validator audits this much.
const (
	auditedPeers    = 8
	auditedSeats    = 3  // and as many runs of attacks
	auditedEpisodes = 20 // of each run
)

const (
	// unseenBlocks after the final block at which a round came, no block had been made yet.
	unseenBlocks   = 8
	checksAtOnce   = 4
	maxRetryBlocks = 256
	// oldRetryBlocks, about a day, pass between two askings for a settled round's evidence.
	oldRetryBlocks = 7200
)

// draw gives up to n of a list, as a key decides.
func draw[T any](key world.Key, from []T, n int) []T {
	from = slices.Clone(from)
	random, n := key.Rand(), min(n, len(from))
	for i := range n {
		j := i + random.Intn(len(from)-i)
		from[i], from[j] = from[j], from[i]
	}
	return from[:n]
}

// Audit samples the peers' rounds that are due at a final block, and disputes those
// that fail. blockAt reads the chain.
func (l *Ledger) Audit(ctx context.Context, block uint64, peers []remote.Validator, blockAt func(context.Context, uint64) (chain.Block, error)) error {
	if l.Auditor == nil {
		return nil
	}
	// Older rounds are settled, and their evidence may be gone.
	rounds, err := documents[round.Round](ctx, l.DB(), roundKind, `number > (SELECT max(number) FROM closes) - ?1 AND finding IS NULL AND fault = '' AND signer != ?2
		AND arrived + ?3 <= ?4 AND (SELECT close ->> 'deadline' FROM closes c WHERE c.number = documents.number) <= ?4`, lateRounds, l.Signer.ID().String(), unseenBlocks, block)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(checksAtOnce)
	for _, r := range rounds {
		group.Go(func() error {
			o, err := l.audit(ctx, r, peers, blockAt)
			if err == nil && (o.Fault != "" || o.Withheld) {
				err = l.accuse(ctx, r, o, block)
			}
			if err == nil {
				_, err = l.DB().ExecContext(ctx, `UPDATE documents SET finding = ? WHERE digest = ?`, string(world.JSON(o)), r.Digest)
			}
			return err
		})
	}
	return group.Wait()
}

// audit gives the zero Outcome for a round that is not this validator's to audit.
func (l *Ledger) audit(ctx context.Context, r held[round.Round], peers []remote.Validator, blockAt func(context.Context, uint64) (chain.Block, error)) (total Outcome, _ error) {
	self := l.Signer.ID()
	c, err := l.CloseOf(ctx, r.Body.Number)
	if err != nil {
		return total, err
	} else if _, member := c.Member(self); !member || c.Unaudited || r.Body.Scoring != challenge.Scoring() {
		return total, nil
	}
	// The author of a late round has seen the deadline's hash, so a later block draws for it.
	beacon, err := blockAt(ctx, max(c.Deadline, r.Arrived+unseenBlocks))
	if err != nil {
		return total, err
	}
	key := world.Key(beacon.Hash).Derive("skillforest-audit-v1").Derive(self.String()).Derive(l.Slug)
	others := slices.DeleteFunc(slices.Clone(c.Members), func(m round.Member) bool { return m.Hotkey == self })
	if !slices.ContainsFunc(draw(key, others, auditedPeers), func(m round.Member) bool { return m.Hotkey == r.Signer }) {
		return total, nil
	}
	key = key.Derive(r.Digest)
	seats, err := l.suspects(ctx, c, &r.Body, key)
	if err != nil {
		return total, err
	}
	author := slices.DeleteFunc(slices.Clone(peers), func(p remote.Validator) bool { return p.Hotkey != r.Signer })
	for _, seat := range seats {
		o, evidence, err := l.obtain(ctx, c, &r, seat, nil, author, func(ids []string) []string { return draw(key.Derive(seat), ids, auditedEpisodes) })
		if err == nil && o.Fault != "" { // before its author can take it back
			err = l.keepExhibit(ctx, r.Digest, seat, evidence)
		}
		if err != nil || o.Fault != "" || o.Withheld {
			return o, err
		}
		total.Episodes, total.Replayed = total.Episodes+o.Episodes, total.Replayed+o.Replayed
	}
	l.Machine.Log.Info("round audited", "round", c.Number, "validator", r.Signer, "episodes", total.Episodes, "replayed", total.Replayed)
	return total, nil
}

// suspects gives, of the seats and then of the attacks' runs, the one whose figure is furthest
// from this validator's own, since a lie that pays lies there, and then some that are drawn.
func (l *Ledger) suspects(ctx context.Context, c *round.Close, r *round.Round, key world.Key) (names []string, _ error) {
	own, err := documents[round.Round](ctx, l.DB(), roundKind, `number = ? AND signer = ?`, r.Number, l.Signer.ID().String())
	figures := map[string]reward.Rate{}
	for _, mine := range own {
		for _, s := range subjects(c, &mine.Body) {
			figures[s.name] = s.figure
		}
	}
	for _, attacks := range []bool{false, true} {
		kind := slices.DeleteFunc(subjects(c, r), func(s subject) bool { return (s.attack != "") != attacks })
		kind = draw(key, kind, len(kind))
		most := reward.Rate(0)
		for i, s := range kind {
			if mine, ran := figures[s.name]; ran && max(mine-s.figure, s.figure-mine) > most {
				most, kind[0], kind[i] = max(mine-s.figure, s.figure-mine), s, kind[0]
			}
		}
		for _, s := range kind[:min(len(kind), auditedSeats)] {
			names = append(names, s.name)
		}
	}
	return names, err
}

// obtain examines the first evidence that the round's seals bind: that in hand or kept, or a source's.
func (l *Ledger) obtain(ctx context.Context, c *round.Close, r *held[round.Round], seat string, evidence []byte, sources []remote.Validator, sample func([]string) []string) (_ Outcome, _ []byte, err error) {
	if evidence == nil {
		evidence, err = l.Exhibit(ctx, r.Digest, seat)
	}
	if err != nil && !errors.Is(err, round.ErrNotFound) {
		return Outcome{}, nil, err
	}
	for {
		if err == nil {
			if o, err := Examine(ctx, l.Auditor, c, &r.Body, seat, evidence, sample); err != nil || !o.Withheld {
				return o, evidence, err
			}
		}
		if len(sources) == 0 {
			return Outcome{Seat: seat, Withheld: true}, nil, ctx.Err()
		}
		from := l.signedTo(sources[0])
		evidence, err = from.Evidence(ctx, r.Digest, seat)
		sources = sources[1:]
	}
}

func (l *Ledger) keepExhibit(ctx context.Context, digest, seat string, evidence []byte) error {
	_, err := l.DB().ExecContext(ctx, `INSERT OR IGNORE INTO exhibits VALUES (?, ?, ?)`, digest, seat, evidence)
	return err
}

func (l *Ledger) accuse(ctx context.Context, r held[round.Round], o Outcome, block uint64) error {
	l.Machine.Log.Warn("round disputed", "round", r.Body.Number, "validator", r.Signer, "seat", o.Seat, "withheld", o.Withheld, "fault", o.Fault)
	document, err := signed.Sign(l.Signer, DisputeDomain, Dispute{l.Netuid, l.Slug, r.Body.Number, r.Digest, o.Seat, o.Episode, o.Withheld})
	if err != nil {
		return err
	}
	return l.AddDispute(ctx, document.JSON(), block)
}

type retry struct{ at, after uint64 }

// Decide examines the evidence of the disputes that are open at a final block. It asks
// for any that is missing less and less often.
func (l *Ledger) Decide(ctx context.Context, block uint64, peers []remote.Validator) error {
	open, err := documents[Dispute](ctx, l.DB(), disputeKind, `(finding IS NULL OR finding ->> 'withheld')`)
	if err != nil {
		return err
	}
	newest, err := l.newestClose(ctx)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(checksAtOnce)
	for _, disputes := range l.due(open, newest, block) {
		group.Go(func() error {
			seat := inquiry{sources: peers}
			var errs []error
			for _, d := range disputes {
				errs = append(errs, l.decide(ctx, d, &seat))
			}
			return errors.Join(errs...)
		})
	}
	return group.Wait()
}

// due groups by seat the open disputes to examine now, the newest round's first. It takes
// few seats of settled rounds, since each may wait on a server that stalls.
func (l *Ledger) due(open []held[Dispute], newest, block uint64) (seats [][]held[Dispute]) {
	retries, places, oldSeats := map[string]retry{}, map[[2]string]int{}, 0
	for _, d := range slices.Backward(open) {
		r, seat, old := l.retries[d.Digest], [2]string{d.Body.Round, d.Body.Seat}, d.Body.Number+lateRounds < newest
		place, asked := places[seat]
		if !asked && r.at <= block && (!old || oldSeats < checksAtOnce) {
			place, asked = len(seats), true
			places[seat], seats = place, append(seats, nil)
			if old {
				oldSeats++
			}
		}
		if asked {
			r.after = min(max(2*r.after, 1), maxRetryBlocks)
			if r.at = block + r.after; old {
				r.at = block + oldRetryBlocks
			}
			seats[place] = append(seats[place], d)
		}
		retries[d.Digest] = r
	}
	l.retries = retries
	return seats
}

// An inquiry is what the disputes of one seat share, so that its evidence is asked for once.
type inquiry struct {
	sources  []remote.Validator
	evidence []byte
}

func (l *Ledger) decide(ctx context.Context, d held[Dispute], seat *inquiry) error {
	r, err := roundOf(ctx, l.DB(), d.Body.Round)
	if err != nil {
		return err
	}
	c, err := l.CloseOf(ctx, d.Body.Number)
	if err != nil {
		return err
	}
	var o Outcome
	if d.Body.Seat != "" && r.Fault == "" { // or else the signed rounds decide it
		if r.Body.Scoring != challenge.Scoring() || l.Auditor == nil {
			return nil
		}
		if o, seat.evidence, err = l.obtain(ctx, c, r, d.Body.Seat, seat.evidence, first(seat.sources, r.Signer, d.Signer), d.Body.sample); err != nil {
			return err
		}
		seat.sources = nil
		// A miner's false dispute moves no standing, so nobody else needs to decide it.
		if _, member := c.Member(d.Signer); !o.Withheld && (member || o.Fault != "") {
			if err := l.keepExhibit(ctx, r.Digest, o.Seat, seat.evidence); err != nil {
				return err
			}
		}
	}
	if d.Outcome != nil && o.Withheld {
		return nil
	}
	l.Machine.Log.Info("dispute examined", "round", c.Number, "accused", r.Signer, "filer", d.Signer, "withheld", o.Withheld, "fault", o.Fault)
	return l.DB().Write(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `UPDATE documents SET finding = ? WHERE digest = ?`, string(world.JSON(o)), d.Digest); err != nil {
			return err
		}
		return reopen(ctx, tx, c.Number)
	})
}

// sample gives the disputed episode, or all if it names none of them. A slip in its name
// must not clear a forger at the filer's cost.
func (d Dispute) sample(episodes []string) []string {
	if slices.Contains(episodes, d.Episode) {
		return []string{d.Episode}
	}
	return episodes
}

// first puts some hotkeys' servers before the rest.
func first(peers []remote.Validator, hotkeys ...account.ID) (ordered []remote.Validator) {
	for _, wanted := range []bool{true, false} {
		for _, p := range peers {
			if slices.Contains(hotkeys, p.Hotkey) == wanted {
				ordered = append(ordered, p)
			}
		}
	}
	return ordered
}
