package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// CacheDir makes a folder for what sandboxes start from. It is private, since what is
// in it may be, and is trusted.
func CacheDir(name string) (string, error) {
	if base, err := os.UserCacheDir(); err == nil {
		if dir := filepath.Join(base, "skillforest", name); makePrivate(dir) == nil {
			return dir, nil
		}
	}
	dir, err := filepath.Abs(filepath.Join(os.TempDir(), fmt.Sprintf("skillforest-%s-%d", name, os.Geteuid())))
	if err := cmp.Or(err, makePrivate(dir)); err != nil {
		return "", fmt.Errorf("no cache folder: %w; set XDG_CACHE_HOME to a folder that you can write", err)
	}
	return dir, nil
}

func makePrivate(dir string) error {
	var stat unix.Stat_t
	if err := cmp.Or(os.MkdirAll(dir, 0o700), unix.Lstat(dir, &stat)); err != nil {
		return err
	}
	if int(stat.Uid) != os.Geteuid() || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return fmt.Errorf("%s is a link, or another user's", dir)
	}
	return os.Chmod(dir, 0o700)
}
