package round

import (
	"context"
	"database/sql"
	"errors"

	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
)

// A Status is all that the public may know of an entry that was found.
type Status struct {
	ID     string `json:"id"`
	Hotkey string `json:"hotkey"`
	// Package is nil until it is fetched, and Trouble says why, if anything does.
	// It has no digest before its first close.
	Package *challenge.Package `json:"package"`
	Trouble string             `json:"trouble,omitempty"`
	// Seniority is its block in the order of commitment; 0 before its first close.
	Seniority uint64 `json:"seniority"`
	// LastRun is the last round in which it had a seat, and the next two are of that.
	LastRun     uint64       `json:"last_run"`
	PublicScore *reward.Rate `json:"public_score"`
	Fault       string       `json:"fault,omitempty"`
	reward.Standing
	// Attack is set in place of Standing, for an attack.
	Attack *attackpool.Standing `json:"attack,omitempty"`
}

// Forget closes an old entry that the standing does not know, which would else pass for new.
func (s *Status) Forget() {
	if s.Stage == reward.Unknown && (s.Attack == nil || s.Attack.Stage == attackpool.Unknown) {
		s.Stage, s.Closed = reward.Closed, reward.Forgotten
	}
}

// A Filter chooses entries. An empty field allows any.
type Filter struct{ Hotkey, ID string }

// maxStatuses bounds one answer. The most recently heard of come first.
const maxStatuses = 2000

// Statuses describes entries as of the last round paid.
func (d *Driver) Statuses(ctx context.Context, f Filter) ([]Status, error) {
	list := []Status{}
	err := d.db.Read(ctx, func(tx *sql.Tx) error {
		standing, err := d.sharedStanding(ctx, tx)
		if err != nil {
			return err
		}
		rows, err := tx.QueryContext(ctx, `SELECT id, hotkey, coalesce(package, 'null'), trouble, seniority, last_close, last_run, coalesce(result, '{}'),
				coalesce((SELECT hotkey FROM entries o WHERE o.id = e.id AND o.hotkey != e.hotkey AND o.digest IS NOT NULL), '')
			FROM entries e WHERE ?1 IN ('', hotkey) AND ?2 IN ('', id) ORDER BY last_seen DESC, rowid DESC LIMIT ?3`, f.Hotkey, f.ID, maxStatuses)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			s, err := scanStatus(rows, standing)
			if err != nil {
				return err
			}
			list = append(list, s)
		}
		return rows.Err()
	})
	return list, err
}

func scanStatus(rows *sql.Rows, standing *Standing) (s Status, err error) {
	var packageText, resultText, author string
	var lastClose uint64
	var result challenge.Result
	if err := rows.Scan(&s.ID, &s.Hotkey, &packageText, &s.Trouble, &s.Seniority, &lastClose, &s.LastRun, &resultText, &author); err != nil {
		return s, err
	}
	if err := errors.Join(fromJSON(packageText, &s.Package), fromJSON(resultText, &result)); err != nil {
		return s, err
	}
	s.PublicScore, s.Fault = result.Public, result.Fault
	if author != "" {
		s.Trouble = "the commitment is a copy of " + author + "'s, and binds only that hotkey; submit your own work"
	}
	if s.Package != nil && s.Seniority == 0 {
		// Whoever commits to the digest now is the earlier, if its author commits again before the close.
		s.Package.Digest = ""
	}
	if s.Package != nil && s.Package.Attack {
		s.Attack = new(standing.Attacks.Standing(s.ID, s.Hotkey))
	} else if s.Package != nil && s.Seniority > 0 {
		s.Standing = standing.Standing(standing.Constants, reward.Entry{ID: s.ID, Hotkey: s.Hotkey, Digest: s.Package.Digest, Block: s.Seniority})
		s.Weight -= s.Weight.Times(standing.Attacks.Earned())
	}
	if s.Package != nil && lastClose > 0 && lastClose+reward.Memory < standing.Number {
		s.Forget()
	}
	return s, nil
}
