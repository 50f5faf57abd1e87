package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"skillforest/internal/arena/sandbox"
)

const lockPause = 50 * time.Millisecond

// cached gives the root folder of an image, which fill makes if no process has
// yet. A root under its final name is whole and has been checked.
func cached(ctx context.Context, id string, fill func(ctx context.Context, root, scratch string) error) (string, error) {
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	final := filepath.Join(cache, strings.TrimPrefix(id, "sha256:"))
	lock, err := await(ctx, final+".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if _, err := os.Stat(final); err == nil {
		return final, nil
	}

	// A kill leaves this folder, and the next holder of the lock removes it.
	scratch := final + ".partial"
	defer os.RemoveAll(scratch)
	root := filepath.Join(scratch, "root")
	if err := cmp.Or(os.RemoveAll(scratch), os.MkdirAll(root, 0o700), os.Chmod(root, 0o755)); err != nil {
		return "", err
	}
	if err := fill(ctx, root, scratch); errors.Is(err, unix.ENOSPC) {
		return "", fmt.Errorf("%w; clear %s, or set XDG_CACHE_HOME to a larger disk", err, cache)
	} else if err != nil {
		return "", err
	}
	unix.Sync() // or a power cut could leave empty files under the final name
	return final, os.Rename(root, final)
}

func cacheDir() (string, error) { return sandbox.CacheDir("images-1") }

// await takes a lock that the kernel drops with its holder.
func await(ctx context.Context, path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	for {
		if err = unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
			return f, nil
		}
		if err = cmp.Or(ctx.Err(), err); !errors.Is(err, unix.EWOULDBLOCK) {
			f.Close()
			return nil, fmt.Errorf("lock %s: %w", path, err)
		}
		time.Sleep(lockPause)
	}
}
