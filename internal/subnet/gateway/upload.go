package gateway

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"time"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/challenge"
)

const (
	// Each upload in flight may hold a whole package in memory.
	uploadsInFlight   = 32
	uploadsPerAddress = 8
	uploadsPerHotkey  = 2
	nonceLife         = 24 * time.Hour
)

// An upload has passed every check.
type upload struct {
	hotkey      account.ID
	uid         uint16
	nonce, hash string
	data        []byte
}

// serveUpload makes BASE's checks, and those that need no body first.
func (g *Gateway) serveUpload(w http.ResponseWriter, r *http.Request) error {
	c, err := g.active(r.PathValue("slug"))
	if err != nil {
		return err
	}
	if r.ContentLength > challenge.MaxPackageBytes {
		return tooLarge(challenge.MaxPackageBytes)
	}
	proof := ProofIn(r.Header)
	hotkey, err := proof.claimant(g.config.Now())
	if err != nil {
		return err
	}
	v, err := g.currentView()
	if err != nil {
		return err
	}
	neuron, registered := v.Neuron(hotkey)
	if !registered {
		return Errorf(http.StatusUnauthorized, "%s is not registered on subnet %d; register it, and wait until that is final", hotkey, v.Netuid)
	} else if hotkey == v.OwnerHotkey {
		return Errorf(http.StatusUnauthorized, "%s is the subnet owner's hotkey, whose pay burns; submit with another", hotkey)
	}
	// Anyone can name a hotkey and stall, so an upload that is proved before its body has slots apart.
	slots, from := g.uploads, network(r.RemoteAddr)
	if hash := r.Header.Get(hashHeader); hash != "" && proof.verify(hotkey, v.Netuid, c.Slug, hash) == nil {
		slots, from = g.provedUploads, hotkey.String()
	}
	release, err := slots.take(r.Context(), from)
	if err != nil {
		return err
	}
	defer release()
	u := upload{hotkey: hotkey, uid: neuron.UID, nonce: proof.Nonce}
	if u.data, err = ReadBody(w, r, challenge.MaxPackageBytes); err != nil {
		return err
	}
	u.hash = bodyHash(u.data)
	if err := proof.verify(hotkey, v.Netuid, c.Slug, u.hash); err != nil {
		return err
	}
	if err := g.spend(r.Context(), c.Slug, u); err != nil {
		return err
	}
	if c.inside == nil {
		return g.bridge(w, r, c.record, u)
	}
	answer, err := c.inside.Upload(r.Context(), hotkey, u.data)
	if err != nil {
		return err
	}
	return Reply(w, http.StatusCreated, answer)
}

// spend uses up a nonce and one of the hotkey's uploads, whatever the challenge then
// says. Only a checked signature gets here, so nobody can spend another's.
func (g *Gateway) spend(ctx context.Context, slug string, u upload) error {
	now := g.config.Now()
	return g.db.Write(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `DELETE FROM uploads WHERE at < ?`, now.Add(-nonceLife).Unix()); err != nil {
			return err
		}
		var replays, recent int
		var oldest int64
		if err := tx.QueryRowContext(ctx, `SELECT count(*) FILTER (WHERE nonce = ?3), count(*) FILTER (WHERE at > ?4), coalesce(min(at) FILTER (WHERE at > ?4), 0)
			FROM uploads WHERE slug = ?1 AND hotkey = ?2`, slug, u.hotkey.String(), u.nonce, now.Add(-time.Hour).Unix()).Scan(&replays, &recent, &oldest); err != nil {
			return err
		}
		if replays > 0 {
			return Errorf(http.StatusConflict, "the nonce was used before; sign each try anew")
		}
		if recent >= g.config.UploadsPerHour {
			wait := time.Hour - time.Duration(now.Unix()-oldest)*time.Second
			return &Error{http.StatusTooManyRequests, fmt.Sprintf("the hotkey has made its %d uploads of the hour; try again in %v", recent, wait), wait}
		}
		_, err := tx.ExecContext(ctx, `INSERT INTO uploads VALUES (?, ?, ?, ?)`, slug, u.hotkey.String(), u.nonce, now.Unix())
		return err
	})
}
