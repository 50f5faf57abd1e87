// Package need lets a test skip on a machine that lacks something, but not in CI.
package need

import (
	"os"
	"testing"
)

// Skip skips the test for the given reason. With SKILLFOREST_NO_SKIP=1 it
// fails instead, so that a machine meant to have everything cannot go quiet.
func Skip(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("SKILLFOREST_NO_SKIP") == "1" {
		t.Fatalf("SKILLFOREST_NO_SKIP=1 forbids this skip: %s", reason)
	}
	t.Skip(reason)
}
