package store

import (
	"strings"
	"testing"
)

func TestValuesWithOneTailAreToldApart(t *testing.T) {
	db, err := Open(t.Context(), t.TempDir()+"/file", Schema{Name: "counter", Migrations: counter(1).Migrations, Scattered: true})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Exec(`CREATE TABLE names (name TEXT); CREATE INDEX by_name ON names (substr(name, -12));
		INSERT INTO names VALUES ('a-0123456789ab'), ('b-0123456789ab'), ('short')`); err != nil {
		t.Fatal(err)
	}
	query := `SELECT coalesce(group_concat(rowid), '') FROM names WHERE ` + ByTail("name", "?1")
	for name, want := range map[string]string{"a-0123456789ab": "1", "b-0123456789ab": "2", "short": "3", "0123456789ab": "", "": ""} {
		var got string
		if err := db.QueryRow(query, name).Scan(&got); err != nil || got != want {
			t.Errorf("%q finds the rows %q (%v), want %q", name, got, err, want)
		}
	}
	var plan string
	if err := db.QueryRow(`EXPLAIN QUERY PLAN `+query, "").Scan(new(int), new(int), new(int), &plan); err != nil || !strings.HasPrefix(plan, "SEARCH") {
		t.Errorf("it is planned as %q (%v), and should search the index", plan, err)
	}
	var size int
	if err := db.QueryRow(`PRAGMA page_size`).Scan(&size); err != nil || size != 1024 {
		t.Errorf("a scattered file has pages of %d bytes (%v)", size, err)
	}
}
