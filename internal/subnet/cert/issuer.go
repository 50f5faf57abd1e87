package cert

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/station"
)

const (
	defaultDays = 90
	maxDays     = 730
)

// Config is the operator's.
type Config struct {
	// Days is how long a certificate lasts.
	Days int `toml:"days"`
}

// Validate names what is out of range.
func (c Config) Validate() error {
	if c.Days < 0 || c.Days > maxDays {
		return fmt.Errorf("certificates.days is %d; give 1 to %d", c.Days, maxDays)
	}
	return nil
}

// An Issuer is a station.Service.
type Issuer struct {
	*Register
	station  *station.Station
	lifetime time.Duration
	// certified is by slug: the rounds, pooled and signed, that its job has seen.
	certified map[string][2]uint64
}

// Open adds its routes to the station.
func Open(ctx context.Context, st *station.Station, c Config) (*Issuer, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	register, err := OpenRegister(ctx, st.Dir)
	if err != nil {
		return nil, err
	}
	i := &Issuer{register, st, time.Duration(cmp.Or(c.Days, defaultDays)) * 24 * time.Hour, map[string][2]uint64{}}
	i.serveAPI()
	i.servePages()
	return i, nil
}

// Jobs implements station.Service.
func (i *Issuer) Jobs() map[string]func(context.Context) error {
	return map[string]func(context.Context) error{"certificates": i.certifyPaid}
}

// Issue certifies a digest in a sealed run that this validator made on suites of its own choosing.
// The certificate is listed nowhere, and a second call gives the same one. The error may be ErrUnfit.
func (i *Issuer) Issue(ctx context.Context, dir, digest string) (Record, error) {
	subject, found, err := Find(dir, digest)
	if err != nil {
		return Record{}, err
	}
	return i.issue(ctx, subject, found, "", "")
}

func (i *Issuer) issue(ctx context.Context, subject Subject, found Finding, slug, entry string) (Record, error) {
	now, digest := i.Now().UTC().Truncate(time.Second), "sha256:"+subject.Digest["sha256"]
	p := Predicate{Netuid: i.station.Netuid, LocalChain: i.station.Chain.Info().Local, IssuedAt: now, ExpiresAt: now.Add(i.lifetime), Finding: found}
	p.Level, _ = found.Earned()
	var id string
	err := i.db.Write(ctx, func(tx *sql.Tx) error {
		if err := tx.QueryRowContext(ctx, `SELECT count(*), coalesce(max(iif(root = ?, id, NULL)), '') FROM certificates WHERE digest = ?`, found.Run.Root, digest).
			Scan(&p.Earlier, &id); err != nil || id != "" {
			return err
		}
		c, err := Sign(i.station.Hotkey, subject, p)
		if err != nil {
			return err
		}
		id = c.ID
		_, err = tx.ExecContext(ctx, `INSERT INTO certificates (id, digest, root, level, challenge, entry, expires_at, envelope) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
			id, digest, found.Run.Root, p.Level, slug, entry, p.ExpiresAt.Unix(), world.JSON(c.Envelope))
		return err
	})
	if err != nil {
		return Record{}, err
	}
	return i.Get(ctx, id)
}

// vouched reports whether a challenge's seats are runs of agents or skills on the subnet's own suites.
// A track's is its customer's, who could write an easy one, and enter as a miner.
func vouched(l station.Lane) bool {
	_, ok := l.Challenge.(challenge.Rehearser)
	return ok && !rules.IsTrack(l.Slug)
}

// certifyPaid certifies the entries that are paid, from their seats in this validator's last round.
func (i *Issuer) certifyPaid(ctx context.Context) (failure error) {
	for _, l := range i.station.Lanes() {
		if vouched(l) {
			failure = errors.Join(failure, i.certifyLane(ctx, l))
		}
	}
	return failure
}

func (i *Issuer) certifyLane(ctx context.Context, l station.Lane) error {
	standing, err := l.Standing(ctx)
	if err != nil {
		return err
	}
	closed, pending, err := l.Progress(ctx)
	progress := [2]uint64{standing.Number, closed}
	if err != nil || pending || i.certified[l.Slug] == progress {
		return err
	}
	data, err := l.Signed(ctx, 0)
	if errors.Is(err, round.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	last, _, err := round.Open(data)
	if err != nil {
		return err
	}
	for _, e := range standing.Entries() {
		if standing.Weights[e.ID] == 0 || last.Runs[e.ID] == "" {
			continue
		}
		subject, found, err := Find(filepath.Join(l.Evidence(last.Number), e.ID), e.Digest)
		if errors.Is(err, ErrUnfit) || errors.Is(err, fs.ErrNotExist) { // a restored folder has no runs
			continue
		} else if err != nil {
			return err
		}
		held, err := i.held(ctx, e.Digest)
		if err == nil && i.renews(held, found) {
			_, err = i.issue(ctx, subject, found, l.Slug, e.ID)
		}
		if err != nil {
			return err
		}
	}
	i.certified[l.Slug] = progress
	return nil
}

// renews does not look at the figures, or the luckiest round would be the one certified.
// A digest whose certificate was revoked gets no other from a round.
func (i *Issuer) renews(held *Record, found Finding) bool {
	return held == nil || held.State != Revoked && (found.Tasks > held.Predicate.Tasks || held.Predicate.ExpiresAt.Sub(i.Now()) < i.lifetime/2)
}
