package store

import (
	"errors"
	"path/filepath"
	"syscall"
	"testing"
)

func TestAFolderHasOneClaimAtATime(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	held, err := Claim(dir)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Claim(dir); !errors.Is(err, ErrClaimed) {
		t.Errorf("a second claim gives %v", err)
	}
	inherited, err := syscall.Dup(int(held.(claim).file.Fd())) // as a child that is starting has
	if err = errors.Join(err, held.Close()); err == nil {
		held, err = Claim(dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(held.Close(), syscall.Close(inherited)); err != nil {
		t.Error(err)
	}
}
