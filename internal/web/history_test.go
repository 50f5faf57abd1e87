package web

import (
	"slices"
	"strings"
	"testing"

	"skillforest/internal/store"
)

func TestNoQueryReadsEveryEntry(t *testing.T) {
	h, err := openHistory(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer h.db.Close()
	for _, query := range []string{nodesQuery, addEntry + `DO NOTHING`, noteStatus} {
		steps, err := store.List(t.Context(), h.db, func(step *string) []any { return []any{new(int), new(int), new(int), step} },
			"EXPLAIN QUERY PLAN "+query, slices.Repeat([]any{1}, 8)...)
		if err != nil || len(steps) == 0 {
			t.Fatal(steps, err)
		}
		for _, step := range steps {
			// The forest's own page of entries may be scanned.
			if strings.HasPrefix(step, "SCAN") && step != "SCAN chosen" && !strings.HasPrefix(step, "SCAN (subquery") {
				t.Errorf("%s\nhas the step %q", query, step)
			}
		}
	}
}
