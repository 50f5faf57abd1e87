// Package evidence indexes a validator's rounds and episodes, and shows an entry, a
// round and an episode. docs/evidence.md says what each page holds, and what it withholds.
package evidence

import (
	"context"
	"database/sql"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"skillforest/internal/store"
	"skillforest/internal/subnet/cert"
	"skillforest/internal/subnet/station"
)

// Dir is the index's folder in a data folder. A backup leaves it out, and it is built again if it is missing.
const Dir = "index"

//go:embed migrations pages
var files embed.FS

// An Index is a station.Service.
type Index struct {
	station *station.Station
	gate    *gate
	// checked is the job's own: the challenges whose rounds are known to be those that were indexed.
	checked map[string]bool

	// The files are opened when they are first needed.
	mu       sync.Mutex
	db       *store.DB
	register *cert.Register
}

// Open adds its routes to the station.
func Open(_ context.Context, st *station.Station) (*Index, error) {
	x := &Index{station: st, gate: newGate(st.Busy), checked: map[string]bool{}}
	x.servePages()
	return x, nil
}

// Jobs implements station.Service.
func (x *Index) Jobs() map[string]func(context.Context) error {
	return map[string]func(context.Context) error{"index": x.update}
}

// Close implements station.Service.
func (x *Index) Close() (err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.db != nil {
		err = x.db.Close()
	}
	if x.register != nil {
		err = errors.Join(err, x.register.Close())
	}
	return err
}

// open starts afresh from a file that it cannot read, as after a downgrade.
func (x *Index) open(ctx context.Context) (_ *store.DB, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.db != nil {
		return x.db, nil
	}
	ctx, dir := context.WithoutCancel(ctx), filepath.Join(x.station.Dir, Dir)
	if x.db, err = openFile(ctx, dir); err != nil {
		x.station.Log.Warn("the index is built again", "error", err)
		if err = os.RemoveAll(dir); err == nil {
			x.db, err = openFile(ctx, dir)
		}
	}
	return x.db, err
}

func openFile(ctx context.Context, dir string) (*store.DB, error) {
	migrations, _ := fs.Sub(files, "migrations") // the name is valid
	return store.Open(ctx, filepath.Join(dir, "evidence.sqlite3"), store.Schema{Name: "evidence", Migrations: migrations, Scattered: true})
}

func (x *Index) certificates(ctx context.Context) (*cert.Register, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.register == nil {
		register, err := cert.OpenRegister(ctx, x.station.Dir)
		if err != nil {
			return nil, err
		}
		x.register = register
	}
	return x.register, nil
}

// inJSON scans a column of JSON into a value.
type inJSON struct{ value any }

var _ sql.Scanner = inJSON{}

func (j inJSON) Scan(column any) error {
	text, _ := column.(string)
	return json.Unmarshal([]byte(text), j.value)
}
