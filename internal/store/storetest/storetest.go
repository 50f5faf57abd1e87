// Package storetest makes a database as the first release left it, so that a test
// takes its rows through every later migration.
package storetest

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"skillforest/internal/store"
)

// First creates a file with the first of a package's migrations, and the rows of its testdata/v1.sql.
func First(t *testing.T, path, schema, packageDir string) {
	t.Helper()
	names, _ := filepath.Glob(filepath.Join(packageDir, "migrations", "001_*.sql")) // the pattern is valid
	if len(names) != 1 {
		t.Fatalf("%s has the first migrations %q", packageDir, names)
	}
	migration, err := os.ReadFile(names[0])
	rows, unread := os.ReadFile(filepath.Join(packageDir, "testdata", "v1.sql"))
	if err = errors.Join(err, unread); err != nil {
		t.Fatal(err)
	}
	db, err := store.Open(t.Context(), path, store.Schema{Name: schema, Migrations: fstest.MapFS{filepath.Base(names[0]): {Data: migration}}})
	if err == nil {
		_, err = db.ExecContext(t.Context(), string(rows))
		err = errors.Join(err, db.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
}
