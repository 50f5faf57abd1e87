package evaluation

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"skillforest/internal/store"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/textfile"
)

// File holds keys and jobs, in a data folder.
const File = "evaluations.sqlite3"

const (
	secretPrefix = "sfk_"
	maxNameRunes = 64
	// MaxGrant bounds the credits that are added at once.
	MaxGrant = 1_000_000_000
)

//go:embed migrations
var migrations embed.FS

// Accounts are the customers' keys. Several processes may share them.
type Accounts struct {
	db *store.DB
	// Now is the clock.
	Now func() time.Time
}

// OpenAccounts opens those of a data folder.
func OpenAccounts(ctx context.Context, dir string) (*Accounts, error) {
	files, _ := fs.Sub(migrations, "migrations") // the name is valid
	db, err := store.Open(ctx, filepath.Join(dir, File), store.Schema{Name: "evaluations", Migrations: files})
	return &Accounts{db, time.Now}, err
}

// Close closes the file.
func (a *Accounts) Close() error { return a.db.Close() }

// A Key is a customer. Its ID is no secret.
type Key struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Credits   int64     `json:"credits" doc:"Each pays for one task"`
	CreatedAt time.Time `json:"created_at"`
	Revoked   bool      `json:"revoked,omitempty"`
}

func newID(prefix string, letters int) string { return prefix + strings.ToLower(rand.Text()[:letters]) }

func newSecret() (secret string, hash []byte) {
	secret = secretPrefix + rand.Text()
	return secret, hashOf(secret)
}

func hashOf(secret string) []byte { return new(sha256.Sum256([]byte(secret)))[:] }

// NewKey gives the secret too, which is kept nowhere.
func (a *Accounts) NewKey(ctx context.Context, name string, credits int64) (Key, string, error) {
	if name == "" || name != textfile.OneLine(name, maxNameRunes) {
		return Key{}, "", fmt.Errorf("the name is %.80q; give 1 to %d printable characters on one line", name, maxNameRunes)
	} else if credits < 0 || credits > MaxGrant {
		return Key{}, "", fmt.Errorf("the credits are %d; give 0 to %d", credits, MaxGrant)
	}
	k := Key{ID: newID("key_", 12), Name: name, Credits: credits, CreatedAt: a.Now().UTC().Truncate(time.Second)}
	secret, hash := newSecret()
	_, err := a.db.ExecContext(ctx, `INSERT INTO keys (id, hash, name, credits, created_at) VALUES (?, ?, ?, ?, ?)`, k.ID, hash, name, credits, k.CreatedAt.Unix())
	return k, secret, err
}

func (a *Accounts) keys(ctx context.Context, where string, args ...any) ([]Key, error) {
	rows, err := a.db.QueryContext(ctx, `SELECT id, name, credits, created_at, revoked FROM keys WHERE `+where+` ORDER BY rowid`, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	keys := []Key{}
	for rows.Next() {
		var k Key
		var created int64
		if err := rows.Scan(&k.ID, &k.Name, &k.Credits, &created, &k.Revoked); err != nil {
			return nil, err
		}
		k.CreatedAt = time.Unix(created, 0).UTC()
		keys = append(keys, k)
	}
	return keys, rows.Err()
}

// Keys lists them all, oldest first.
func (a *Accounts) Keys(ctx context.Context) ([]Key, error) { return a.keys(ctx, `true`) }

// Key finds one by its ID.
func (a *Accounts) Key(ctx context.Context, id string) (Key, error) {
	found, err := a.keys(ctx, `id = ?`, id)
	if err != nil {
		return Key{}, err
	} else if len(found) == 0 { // the text is not repeated, as it may be a secret
		return Key{}, gateway.Errorf(http.StatusNotFound, "no key has that ID on this validator; give the one that GET /api/v1/account shows, which begins with key_ and is not the secret")
	}
	return found[0], nil
}

// Revoke shuts a key out, and its jobs wait. It keeps its credits.
func (a *Accounts) Revoke(ctx context.Context, id string) (Key, error) {
	if _, err := a.db.ExecContext(ctx, `UPDATE keys SET revoked = 1 WHERE id = ?`, id); err != nil {
		return Key{}, err
	}
	return a.Key(ctx, id)
}

// Rotate gives a key another secret, and lets it in again if it was revoked.
func (a *Accounts) Rotate(ctx context.Context, id string) (Key, string, error) {
	secret, hash := newSecret()
	if _, err := a.db.ExecContext(ctx, `UPDATE keys SET hash = ?, revoked = 0 WHERE id = ?`, hash, id); err != nil {
		return Key{}, "", err
	}
	k, err := a.Key(ctx, id)
	return k, secret, err
}

// Grant adds credits, once for each reference. With an empty one it always does.
func (a *Accounts) Grant(ctx context.Context, id string, credits int64, reference string) (Key, error) {
	if credits < 1 || credits > MaxGrant {
		return Key{}, fmt.Errorf("the credits are %d; give 1 to %d", credits, MaxGrant)
	} else if _, err := a.Key(ctx, id); err != nil {
		return Key{}, err
	} else if reference == "" {
		reference = newID("gift_", 26)
	}
	if err := a.db.Write(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `UPDATE keys SET credits = credits + ? WHERE id = ? AND NOT EXISTS (SELECT 1 FROM grants WHERE reference = ?)`, credits, id, reference); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `INSERT OR IGNORE INTO grants VALUES (?, ?, ?)`, reference, id, credits)
		return err
	}); err != nil {
		return Key{}, err
	}
	return a.Key(ctx, id)
}
