package audit

import (
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"sync/atomic"
	"testing"

	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/remote"
)

func TestAPeersIndexIsReadOnceUnlessItIsRestored(t *testing.T) {
	b := newBench(t, 1, 1)
	b.play(nil, 0, 1)
	b.play(nil, 0)
	var peer atomic.Pointer[Ledger]
	var listed atomic.Int64
	peer.Store(b.Ledger)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, _ := peer.Load().Document(r.Context(), path.Base(r.URL.Path))
		if after, notPage := strconv.ParseInt(r.URL.Query().Get("after"), 10, 64); notPage == nil {
			page, _ := peer.Load().Page(r.Context(), after)
			data = world.JSON(page)
			listed.Add(int64(len(page.Documents)))
		}
		_, _ = w.Write(data)
	}))
	defer server.Close()
	reader, cursor := b.ledger(), Cursor{}
	read := func(wantHeld int, wantListed int64) {
		t.Helper()
		b.must(reader.Sync(t.Context(), remote.Validator{Hotkey: b.keys[0].ID(), Address: server.URL}, &cursor, func() uint64 { return 0 }))
		page, err := reader.Page(t.Context(), 0)
		if b.must(err); len(page.Documents) != wantHeld || listed.Load() != wantListed {
			t.Fatalf("it holds %d documents and was listed %d, want %d and %d", len(page.Documents), listed.Load(), wantHeld, wantListed)
		}
	}
	read(3, 3)

	// One round comes ahead of its close, and another is refused for lack of its own.
	b.play(nil, 0)
	b.play(nil, 0)
	read(3, 5)
	b.must(reader.Record(t.Context(), b.closes[4]))
	read(4, 5)

	// Both restart, and the one that was refused is still owed.
	peer.Store(&Ledger{Driver: b.Driver})
	reader, cursor = &Ledger{Driver: reader.Driver, Client: reader.Client}, Cursor{}
	read(4, 5)
	b.must(reader.Record(t.Context(), b.closes[3]))
	reader, cursor = &Ledger{Driver: reader.Driver, Client: reader.Client}, Cursor{}
	read(5, 5)

	// A restored peer has a new document at a position that was read, though it ends with the same one.
	restored := b.ledger()
	for _, data := range append([][]byte{b.sign(1, 2, nil)}, b.signed[1:]...) {
		b.must(restored.AddRound(t.Context(), data, 0))
	}
	peer.Store(restored)
	read(6, 10)
}
