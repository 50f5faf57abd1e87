package audit

import (
	"archive/zip"
	"bytes"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/signed"
)

func zipOf(t testing.TB, headers ...zip.FileHeader) []byte {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for _, h := range headers {
		if _, err := w.CreateRaw(&h); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

func TestABadZipIsNoEvidence(t *testing.T) {
	for name, data := range map[string][]byte{
		"no zip":         []byte("words"),
		"a way out":      zipOf(t, zip.FileHeader{Name: "../out"}),
		"a name twice":   zipOf(t, zip.FileHeader{Name: "a"}, zip.FileHeader{Name: "a"}),
		"a file as dir":  zipOf(t, zip.FileHeader{Name: "a"}, zip.FileHeader{Name: "a/b"}),
		"a dir as file":  zipOf(t, zip.FileHeader{Name: "a/b"}, zip.FileHeader{Name: "a"}),
		"too large":      zipOf(t, zip.FileHeader{Name: "a", UncompressedSize64: maxUnpackedBytes + 1}),
		"a file cut off": zipOf(t, zip.FileHeader{Name: "a", UncompressedSize64: 9}),
	} {
		top := t.TempDir()
		err := unpack(data, filepath.Join(top, "in"))
		if _, outside := os.Stat(filepath.Join(top, "out")); !errors.Is(err, challenge.ErrUnbound) || outside == nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// A stranger's zip must never pass for a fault of this machine, which would stall its audits.
func FuzzUnpack(f *testing.F) {
	f.Add(zipOf(f, zip.FileHeader{Name: "seat/plan.json"}, zip.FileHeader{Name: "seat/blobs/a"}))
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := unpack(data, t.TempDir()); err != nil && !errors.Is(err, challenge.ErrUnbound) {
			t.Error(err)
		}
	})
}

// The file stands for what validators have; never regenerate it.
func TestAStoredDisputeStillReadsAndAServerCannotSwapIt(t *testing.T) {
	data, err := os.ReadFile("testdata/dispute-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	var d Dispute
	document, err := signed.Open(data, DisputeDomain, &d)
	if want := (Dispute{1, "robustness", 12, "sha256:ab", "baseline", "1.trading.0", true}); err != nil || d != want {
		t.Fatalf("it reads as %+v: %v", d, err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery != "" {
			_, _ = w.Write([]byte(`{"documents": [{"position": 2}, {"position": 2}]}`))
			return
		}
		_, _ = w.Write(data)
	}))
	defer server.Close()
	s := Server{remote.New(remote.Policy{AllowPrivate: true}), server.URL, "robustness"}
	if _, err := s.Document(t.Context(), document.Digest()); err != nil {
		t.Error(err)
	}
	if _, err := s.Document(t.Context(), "sha256:ab"); err == nil || !strings.Contains(err.Error(), "another document") {
		t.Errorf("a swap gives %v", err)
	}
	if _, err := s.Page(t.Context(), 0); err == nil {
		t.Error("an index that would never end is taken")
	}
}
