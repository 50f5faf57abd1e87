package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const claimPrefix = "skillforest-sandbox-"

// claimed is a folder, on disk or in a cgroup tree, that stays locked while it
// is in use. The kernel drops the lock with its holder, which is how a later
// start tells a leftover from another harness's live stage.
type claimed struct {
	path string
	lock *os.File
}

// claim makes a new private folder in parent.
func claim(parent string) (*claimed, error) {
	parent, err := realPath(parent)
	if err != nil {
		return nil, err
	}
	for {
		path, err := os.MkdirTemp(parent, claimPrefix)
		if err != nil {
			return nil, err
		}
		c, err := lock(path)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.EWOULDBLOCK) {
			continue // a sweep got to it before the lock did
		}
		if err != nil {
			_ = os.Remove(path)
			return nil, fmt.Errorf("lock %s: %w", path, err)
		}
		return c, nil
	}
}

// TempDir makes a private folder that a later Open removes if this process is
// killed before it calls remove.
func TempDir() (path string, remove func(), err error) {
	c, err := claim(os.TempDir())
	if err != nil {
		return "", nil, err
	}
	return c.path, func() { c.release(removeTree) }, nil
}

func lock(path string) (*claimed, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	err = unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if err == nil {
		err = unix.Lstat(path, &stat)
	}
	if err == nil && int(stat.Uid) != os.Geteuid() {
		err = fs.ErrPermission
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return &claimed{path, f}, nil
}

// release removes the folder. If that fails, a later sweep tries again.
func (c *claimed) release(remove func(string) error) {
	_ = remove(c.path)
	c.lock.Close()
}

// sweep removes this user's claims in parent whose holders are dead.
func sweep(parent string, remove func(string) error) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), claimPrefix) {
			continue
		}
		if c, err := lock(filepath.Join(parent, entry.Name())); err == nil {
			c.release(remove)
		}
	}
}

// removeTree is os.RemoveAll for a tree in which a program may have made
// folders that their owner cannot list.
func removeTree(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	if root, err := os.OpenRoot(path); err == nil {
		unlockTree(root)
	}
	return os.RemoveAll(path)
}

func unlockTree(root *os.Root) {
	defer root.Close()
	entries, _ := fs.ReadDir(root.FS(), ".")
	for _, entry := range entries {
		if !entry.IsDir() || root.Chmod(entry.Name(), 0o700) != nil {
			continue
		}
		if sub, err := root.OpenRoot(entry.Name()); err == nil {
			unlockTree(sub)
		}
	}
}
