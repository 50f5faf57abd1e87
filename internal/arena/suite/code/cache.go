package code

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/world"
)

const (
	// maxCacheBytes is passed only while more than that is in use.
	maxCacheBytes = 16 << 30
	lockPause     = 50 * time.Millisecond
	sizeFile      = "size"
)

// A cache holds folders by key, for all of a user's processes. A folder under its
// key is whole. KEY.lock is held shared while it is in use, and exclusively while
// it is made or removed.
type cache struct {
	dir      string
	maxBytes int64
}

func keyOf(parts ...any) string { return fmt.Sprintf("%x", sha256.Sum256(world.JSON(parts))) }

func openCache() (cache, error) {
	dir, err := sandbox.CacheDir("tasks-1")
	return cache{dir, maxCacheBytes}, err
}

// use gives a key's folder, which stays until lock is closed. fill makes one that is
// missing; if it is nil, the error is fs.ErrNotExist.
func (c cache) use(ctx context.Context, key string, fill func(dir string) error) (dir string, lock *os.File, err error) {
	dir = filepath.Join(c.dir, key)
	for ctx.Err() == nil {
		if _, err := os.Stat(dir); err != nil && fill == nil {
			return "", nil, fs.ErrNotExist
		} else if err != nil {
			if err := c.make(dir, fill); err != nil {
				return "", nil, err
			}
		}
		if lock, err = tryLock(dir, unix.LOCK_SH); err == nil {
			if err = os.Chtimes(dir, time.Time{}, time.Now()); err == nil {
				return dir, lock, nil
			}
			lock.Close()
		}
		if !errors.Is(err, unix.EWOULDBLOCK) && !errors.Is(err, fs.ErrNotExist) {
			return "", nil, err
		}
		time.Sleep(lockPause)
	}
	return "", nil, context.Cause(ctx)
}

// tryLock fails with fs.ErrNotExist if the lock's file was removed meanwhile.
func tryLock(dir string, how int) (*os.File, error) {
	f, err := os.OpenFile(dir+".lock", os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("%v; check that the cache's folder can be written", err) //nolint:errorlint // it must not read as a lost race
	}
	var stat unix.Stat_t
	if err = cmp.Or(unix.Flock(int(f.Fd()), how|unix.LOCK_NB), unix.Fstat(int(f.Fd()), &stat)); err == nil && stat.Nlink == 0 {
		err = fs.ErrNotExist
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// make leaves the folder to another process that is at work on it.
func (c cache) make(dir string, fill func(dir string) error) error {
	lock, err := tryLock(dir, unix.LOCK_EX)
	if errors.Is(err, unix.EWOULDBLOCK) || errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer lock.Close()
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	partial := dir + ".partial" // which a kill leaves to the next holder of the lock
	defer removeAll(partial)
	removeAll(partial)
	if err := os.Mkdir(partial, 0o700); err != nil {
		return err
	}
	if err := fill(partial); err != nil {
		return err
	}
	size := sizeOf(partial)
	if err := os.WriteFile(filepath.Join(partial, sizeFile), strconv.AppendInt(nil, size, 10), 0o600); err != nil {
		return err
	}
	c.trim(c.maxBytes - size)
	return os.Rename(partial, dir)
}

// trim removes what was used longest ago, and is not in use, until the rest fits.
func (c cache) trim(room int64) {
	type entry struct {
		dir  string
		size int64
		used time.Time
	}
	var entries []entry
	locks, _ := fs.Glob(os.DirFS(c.dir), "*.lock")
	for _, lock := range locks {
		e := entry{dir: filepath.Join(c.dir, strings.TrimSuffix(lock, ".lock"))}
		if info, err := os.Stat(e.dir); err == nil {
			text, _ := os.ReadFile(filepath.Join(e.dir, sizeFile))
			e.size, _ = strconv.ParseInt(string(text), 10, 64)
			e.used = info.ModTime()
		}
		entries, room = append(entries, e), room-e.size
	}
	slices.SortFunc(entries, func(a, b entry) int { return a.used.Compare(b.used) })
	for _, e := range entries {
		// Those that were never finished come first, and always go.
		if room >= 0 && !e.used.IsZero() {
			return
		}
		lock, err := tryLock(e.dir, unix.LOCK_EX)
		if err != nil {
			continue
		}
		removeAll(e.dir + ".partial")
		if !e.used.IsZero() && os.Rename(e.dir, e.dir+".partial") == nil {
			removeAll(e.dir + ".partial")
			room += e.size
		}
		if _, err := os.Stat(e.dir); err != nil {
			os.Remove(lock.Name())
		}
		lock.Close()
	}
}

func sizeOf(dir string) (bytes int64) {
	const block = 4 << 10
	_ = filepath.WalkDir(dir, func(_ string, d fs.DirEntry, err error) error {
		if err == nil {
			if info, err := d.Info(); err == nil {
				bytes += max(info.Size(), block)
			}
		}
		return nil
	})
	return bytes
}

// removeAll gets past folders that cannot be written, such as Go's modules.
func removeAll(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	os.RemoveAll(dir)
}
