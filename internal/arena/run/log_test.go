package run

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"skillforest/internal/arena/trace"
)

func logOf(t testing.TB, content []byte) *log {
	path := filepath.Join(t.TempDir(), TracesFile)
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	l, err := readLog(f)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func appended(t testing.TB, l *log, ids ...string) []byte {
	if err := l.dropTornLine(); err != nil {
		t.Fatal(err)
	}
	for _, id := range ids {
		if err := l.append(&trace.Trace{Episode: id, Output: `"leaf":"",`}); err != nil {
			t.Fatal(err)
		}
	}
	content, _ := os.ReadFile(l.file.Name())
	return content
}

func TestAWriteCutAnywhereLosesOnlyItsOwnLine(t *testing.T) {
	first := len(appended(t, logOf(t, nil), "a"))
	whole := appended(t, logOf(t, nil), "a", "b")
	for cut := first; cut <= len(whole); cut++ {
		r := Run{log: logOf(t, appended(t, logOf(t, whole[:cut]), "c"))}
		want := []string{"a", "c"}
		if cut >= len(whole)-1 {
			want = []string{"a", "b", "c"}
		}
		if !slices.Equal(r.Episodes(), want) || len(r.Damage()) > 0 || r.Torn() {
			t.Fatalf("cut at %d of %d: episodes %v, damage %v", cut, len(whole), r.Episodes(), r.Damage())
		}
	}
}

// No content but what was written passes for an undamaged line.
func FuzzReadLog(f *testing.F) {
	written := appended(f, logOf(f, nil), "a")
	leaf := logOf(f, written).attempts.first[hashID("a")].leaf
	f.Add(written)
	f.Add([]byte("null\n{}\n[\n"))
	f.Fuzz(func(t *testing.T, content []byte) {
		l := logOf(t, content)
		for id, first := range l.attempts.first {
			if len(l.damage) == 0 && (id != hashID("a") || first.leaf != leaf) {
				t.Fatalf("line %d came from nowhere", first.Line)
			}
		}
	})
}
