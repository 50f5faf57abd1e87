package round_test

import (
	"os"
	"path/filepath"
	"testing"

	"skillforest/internal/subnet/round"
)

// The files stand for what validators have; never regenerate them. The database has
// round 1 paid, round 2 begun and round 3 closed.
func TestStoredFormatsStillRead(t *testing.T) {
	s, dir := newSubnet(t), t.TempDir()
	data, err := os.ReadFile("testdata/round-v1.json")
	s.must(err)
	first, document, err := round.Open(data)
	if s.must(err); first.Number != 1 || len(first.Results[first.Entries[0].ID].Tasks) != 250 {
		t.Errorf("the signed round reads as %+v", first)
	}
	data, err = os.ReadFile("testdata/challenge-1.sqlite3")
	s.must(err)
	s.must(os.WriteFile(filepath.Join(dir, round.File), data, 0o600))
	s.must(s.Release())
	s.open(dir)
	s.must(s.Play(t.Context()))
	data, err = s.Signed(t.Context(), 2)
	s.must(err)
	second, _, err := round.Open(data)
	if s.must(err); second.Previous != document.Digest() || s.standing().Number != 3 || len(s.standing().Weights) != 2 {
		t.Errorf("it resumes to %+v, and round 2 follows %s", s.standing(), second.Previous)
	}
}
