package codetask_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"skillforest/internal/subnet/challenge/codetask"
)

func TestWhatARoundKeptIsReadByItsFormat(t *testing.T) {
	file := filepath.Join(t.TempDir(), "kept.json")
	for stored, want := range map[string]string{`{"format":1,"value":"kept"}`: "kept <nil>", `{"format":1,"val`: "found <nil>", `{"format":2}`: "upgrade"} {
		must(t, os.WriteFile(file, []byte(stored), 0o600))
		got := fmt.Sprintln(codetask.Once(file, func() (string, error) { return "found", nil }))
		if left, _ := os.ReadFile(file); !strings.Contains(got, want) || (string(left) == stored) == strings.HasPrefix(want, "found") {
			t.Errorf("%s gives %s and leaves %s", stored, got, left)
		}
	}
}
