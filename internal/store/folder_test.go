package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestASweepRemovesOnlyWhatKilledSavesLeft(t *testing.T) {
	top := Folder(filepath.Join(t.TempDir(), "[data]"))
	folders := []Folder{top, top + "/journal"}
	left := func(f Folder) string { return filepath.Join(string(f), partialPrefix+"1") }
	for _, f := range folders {
		if err := errors.Join(f.Save(t.Context(), "kept", []byte("1")), os.WriteFile(left(f), nil, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	top.Sweep()
	for _, f := range folders {
		if _, err := os.Stat(left(f)); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s is still there: %v", left(f), err)
		}
		if kept, err := f.Load(t.Context(), "kept"); string(kept) != "1" {
			t.Errorf("the document in %s is now %q: %v", f, kept, err)
		}
	}
}
