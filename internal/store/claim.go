package store

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// ErrClaimed means that a folder is in use.
var ErrClaimed = errors.New("another process is using it")

// Claim creates a folder if need be, and keeps others from claiming it until the
// claim is closed or this process dies.
func Claim(dir string) (io.Closer, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return tryLock(filepath.Join(dir, "lock"))
}

func tryLock(path string) (io.Closer, error) {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		return claim{f}, nil
	}
	if _ = f.Close(); errors.Is(err, syscall.EWOULDBLOCK) { // nothing was written
		return nil, ErrClaimed
	}
	return nil, &os.PathError{Op: "lock", Path: path, Err: err}
}

type claim struct{ file *os.File }

// Close unlocks first, since a child shares the lock until it has started its program.
func (c claim) Close() error {
	return errors.Join(syscall.Flock(int(c.file.Fd()), syscall.LOCK_UN), c.file.Close())
}
