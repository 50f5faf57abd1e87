package store

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/sync/errgroup"
)

func counter(version int) Schema {
	files := fstest.MapFS{"001_start.sql": {Data: []byte("-- +goose Up\nCREATE TABLE counter (n INTEGER);\nINSERT INTO counter VALUES (0);\n")}}
	if version > 1 {
		files["002_more.sql"] = &fstest.MapFile{Data: []byte("-- +goose Up\nUPDATE counter SET n = n + 100;\n")}
	}
	return Schema{Name: "counter", Migrations: files}
}

func opened(t *testing.T, path string, version int) *DB {
	t.Helper()
	db, err := Open(t.Context(), path, counter(version))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

func holds(t *testing.T, db *DB, want int) {
	t.Helper()
	var n int
	err := db.Read(t.Context(), func(tx *sql.Tx) error { return tx.QueryRow(`SELECT sum(n) FROM counter`).Scan(&n) })
	if err != nil || n != want {
		t.Fatalf("it holds %d (%v), want %d", n, err, want)
	}
}

// raise loses an update, or fails as busy, unless its transaction is immediate.
func raise(tx *sql.Tx) error {
	var n int
	if err := tx.QueryRow(`SELECT n FROM counter`).Scan(&n); err != nil {
		return err
	}
	_, err := tx.Exec(`UPDATE counter SET n = ?`, n+1)
	return err
}

func TestManyOpenAndWriteAtOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new folder", "a?b#c%41 é'.db")
	var group errgroup.Group
	for range 8 {
		group.Go(func() error {
			db, err := Open(t.Context(), path, counter(2))
			if err != nil {
				return err
			}
			return errors.Join(db.Write(t.Context(), raise), db.Write(t.Context(), raise), db.Close())
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	holds(t, opened(t, path, 2), 116)
	if info, err := os.Stat(path); err != nil || info.Size() == 0 || info.Mode() != 0o600 {
		t.Errorf("the named file is %v, %v", info, err)
	}
}

func TestFailedWriteLeavesNothingAndHoldsUpNoReader(t *testing.T) {
	db := opened(t, filepath.Join(t.TempDir(), "db"), 1)
	refused := errors.New("refused")
	err := db.Write(t.Context(), func(tx *sql.Tx) error {
		err := raise(tx)
		holds(t, db, 0)
		return errors.Join(err, refused)
	})
	if !errors.Is(err, refused) {
		t.Fatal(err)
	}
	holds(t, db, 0)
}

func TestOldFilesMigrateAndOthersAreRefused(t *testing.T) {
	dir := t.TempDir()
	path, notes := filepath.Join(dir, "db"), filepath.Join(dir, "notes")
	holds(t, opened(t, path, 1), 0)
	holds(t, opened(t, path, 2), 100)
	if err := os.WriteFile(notes, []byte("my notes"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		path   string
		schema Schema
		says   string
	}{
		{path, counter(1), "upgrade skillforest"},
		{path, Schema{Name: "other", Migrations: counter(1).Migrations}, "holds no other"},
		{notes, counter(1), "name another file"},
		{dir, counter(1), "not a file"},
	} {
		if _, err := Open(t.Context(), c.path, c.schema); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("got %v, want %q", err, c.says)
		}
	}
	if text, _ := os.ReadFile(notes); string(text) != "my notes" {
		t.Errorf("the notes became %q", text)
	}
}

func TestCopyHoldsWhatWasCommitted(t *testing.T) {
	dir := t.TempDir()
	db, backup := opened(t, filepath.Join(dir, "db"), 2), filepath.Join(dir, "it's a copy?")
	err := db.Write(t.Context(), func(tx *sql.Tx) error { return errors.Join(raise(tx), db.Copy(t.Context(), backup)) })
	if err != nil {
		t.Fatal(err)
	}
	if err := db.Copy(t.Context(), backup); err == nil {
		t.Error("a copy overwrote a file")
	}
	holds(t, db, 101)
	holds(t, opened(t, backup, 2), 100)
}

// A daemon tells its own shutdown from a fault by the error.
func TestACancelledTransactionSaysSo(t *testing.T) {
	db := opened(t, filepath.Join(t.TempDir(), "counter.db"), 1)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := db.Write(ctx, func(tx *sql.Tx) error {
		err := raise(tx)
		for cancel(); err == nil; runtime.Gosched() {
			err = raise(tx) // until the rollback, which another goroutine makes
		}
		return err
	})
	if !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	holds(t, db, 0)
}
