// Package store opens SQLite files that several processes may share, and keeps
// their schemas up to date.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the driver
)

// A writer waits up to a minute for another, and a commit is on disk when it returns.
const options = "_txlock=immediate&_pragma=busy_timeout(60000)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)" +
	// All connections' caches are one pool, which history fills in the end, at twice its size in memory.
	"&_pragma=cache_size(-512)" +
	// Once one statement's undo log has gone to a file, so does that of each later one in its transaction.
	"&_pragma=temp_store(MEMORY)"

// A Schema is a kind of file.
type Schema struct {
	// Name is a lower-case word. A file of one schema is never opened as another.
	Name string
	// Migrations holds goose files, such as 001_start.sql, at its top.
	Migrations fs.FS
	// Scattered gives a new file small pages, for one whose rows each change another page of an index.
	Scattered bool
}

// A DB is an open file.
type DB struct{ *sql.DB }

// Open opens the file and migrates it. A missing one is created, with its
// folder, for its owner alone.
func Open(ctx context.Context, path string, schema Schema) (*DB, error) {
	db, err := open(ctx, path, schema)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return db, nil
}

func open(ctx context.Context, path string, schema Schema) (*DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a file; name one")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	// Neither goose nor the switch to WAL bears a rival. The lock is on another
	// file, since closing any descriptor of this one drops SQLite's own locks.
	held, err := lock(ctx, path+"-lock")
	if err != nil {
		return nil, err
	}
	defer held.Close()
	if err := create(path); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: options}).String())
	if err != nil {
		return nil, err
	}
	if err := migrate(ctx, db, schema); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &DB{db}, nil
}

func create(path string) error {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return f.Close()
}

func lock(ctx context.Context, path string) (io.Closer, error) {
	for {
		if held, err := tryLock(path); !errors.Is(err, ErrClaimed) {
			return held, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func migrate(ctx context.Context, db *sql.DB, schema Schema) error {
	versions := schema.Name + "_version"
	var foreign bool
	err := db.QueryRowContext(ctx, `SELECT count(*) > 0 AND NOT max(name = ?) FROM sqlite_schema`, versions).Scan(&foreign)
	if err != nil {
		return fmt.Errorf("%w; name another file, or restore this one from a backup", err)
	}
	if foreign {
		return fmt.Errorf("it holds no %s, and is left as it was; name another file", schema.Name)
	}
	layout := `PRAGMA journal_mode = WAL`
	if schema.Scattered {
		layout = `PRAGMA page_size = 1024; ` + layout
	}
	if _, err := db.ExecContext(ctx, layout); err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, db, schema.Migrations,
		goose.WithTableName(versions), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	has, knows, err := provider.GetVersions(ctx)
	if err != nil || has == knows {
		return err
	}
	if has > knows {
		return fmt.Errorf("a newer release wrote it (format %d, and this one reads up to %d); upgrade skillforest", has, knows)
	}
	_, err = provider.Up(ctx)
	return err
}

// Write runs f as the file's only writer, and commits if f returns nil.
func (db *DB) Write(ctx context.Context, f func(*sql.Tx) error) error {
	return db.transact(ctx, nil, f)
}

// Read runs f on one state of the file, and holds up no writer.
func (db *DB) Read(ctx context.Context, f func(*sql.Tx) error) error {
	return db.transact(ctx, &sql.TxOptions{ReadOnly: true}, f)
}

func (db *DB) transact(ctx context.Context, options *sql.TxOptions, f func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err = f(tx); err == nil {
		err = tx.Commit()
	}
	if errors.Is(err, sql.ErrTxDone) && ctx.Err() != nil {
		return ctx.Err() // which rolled it back
	}
	return err
}

// Copy writes a consistent copy to a new file, while others go on writing.
// After a crash there is a whole copy at path, or none.
func (db *DB) Copy(ctx context.Context, path string) error {
	if err := db.copy(ctx, path); err != nil {
		return fmt.Errorf("copy to %s: %w", path, err)
	}
	return nil
}

// Copy is DB.Copy for a file that is not open here. It never migrates the file, so
// an older release may go on using it.
func Copy(ctx context.Context, from, to string) error {
	from, err := filepath.Abs(from)
	if err != nil {
		return err
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: from, RawQuery: options + "&mode=rw"}).String())
	if err != nil {
		return err
	}
	return errors.Join((&DB{db}).Copy(ctx, to), db.Close())
}

func (db *DB) copy(ctx context.Context, path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if _, err := os.Lstat(path); err == nil {
		return errors.New("it exists; name a new file")
	}
	partial, err := os.CreateTemp(filepath.Dir(path), ".partial-")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	defer partial.Close()
	if _, err := db.ExecContext(ctx, `VACUUM INTO ?`, partial.Name()); err != nil {
		return err
	}
	if err := partial.Sync(); err != nil {
		return err
	}
	return os.Rename(partial.Name(), path)
}
