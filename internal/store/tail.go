package store

import "fmt"

// ByTail is the condition that a column has a value, for an index on substr(column, -12).
//
// Digests, IDs and hotkeys fall anywhere in an index, so each new row rewrites a page of its
// own as soon as there are pages enough. Tails keep the pages few, and seldom split them.
// Anyone can make two values with one tail, so such an index is never unique.
func ByTail(column, value string) string {
	// Without the plus, SQLite may put the value in the column's place, and then miss the index.
	return fmt.Sprintf(`substr(%[1]s, -12) = substr(%[2]s, -12) AND +%[1]s = %[2]s`, column, value)
}
