package alone

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// claim keeps other processes off a folder, until it is closed or this one dies.
func claim(dir string) (io.Closer, error) {
	var file *os.File
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		file, err = os.OpenFile(filepath.Join(dir, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("the state cannot be kept (%w); set CHALLENGE_STATE_DIR to a folder that user %d can write", err, os.Getuid())
	}
	if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		return file, nil
	}
	if _ = file.Close(); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, fmt.Errorf("another process is using %s; stop it, or set CHALLENGE_STATE_DIR to another folder", dir)
	}
	return nil, fmt.Errorf("lock %s: %w", dir, err)
}
