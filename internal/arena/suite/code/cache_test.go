package code

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func fillWith(bytes int) func(string) error {
	return func(dir string) error { return os.WriteFile(filepath.Join(dir, "data"), make([]byte, bytes), 0o600) }
}

// A lock belongs to an open file, so goroutines contend as processes do.
func TestTheCacheMakesAFolderOnce(t *testing.T) {
	c := cache{t.TempDir(), 1 << 20}
	if _, _, err := c.use(t.Context(), "a", func(string) error { return fs.ErrInvalid }); !errors.Is(err, fs.ErrInvalid) {
		t.Fatal(err)
	}
	var fills atomic.Int32
	var users sync.WaitGroup
	for range 8 {
		users.Go(func() {
			dir, lock, err := c.use(t.Context(), "a", func(dir string) error { fills.Add(1); return fillWith(1)(dir) })
			if err == nil {
				defer lock.Close()
				_, err = os.Stat(filepath.Join(dir, "data"))
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	if users.Wait(); fills.Load() != 1 {
		t.Errorf("it was filled %d times", fills.Load())
	}
}

func TestTheCacheDropsTheOldestThatIsNotInUse(t *testing.T) {
	const size = 100 << 10
	c := cache{t.TempDir(), 3*size + size/2}
	for i, key := range []string{"held", "old", "recent", "new"} {
		dir, lock, err := c.use(t.Context(), key, fillWith(size))
		if err != nil {
			t.Fatal(err)
		}
		defer lock.Close()
		if key != "held" {
			lock.Close()
		}
		if err := os.Chtimes(dir, time.Time{}, time.Unix(int64(i+1), 0)); err != nil {
			t.Fatal(err)
		}
	}
	for key, kept := range map[string]bool{"held": true, "old": false, "recent": true, "new": true} {
		if left, _ := filepath.Glob(filepath.Join(c.dir, key+"*")); (len(left) > 0) != kept {
			t.Errorf("%s left %v", key, left)
		}
	}
}
