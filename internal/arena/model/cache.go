package model

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"
)

const (
	// cacheVersion begins each entry and is hashed into its name. Change it when
	// the same exchange would give another Reply.
	cacheVersion = "skillforest-reply-v1"
	// maxCacheBytes bounds the folder. Eviction leaves nine tenths of it, so that
	// the folder is not listed for every entry.
	maxCacheBytes = 1 << 30
	// maxEntryBytes has room for the largest reply, and its message again.
	maxEntryBytes = 4 * maxReplyBytes
	// blockBytes is the least that a file takes on disk.
	blockBytes = 4096
)

// cacheFile matches entries, and what a killed write left. Nothing else in the
// folder is ever counted or removed.
var cacheFile = regexp.MustCompile(`^[0-9a-f]{64}\.reply(\.\d+)?$`)

// A cache keeps replies in a folder, a file each, which processes may share. An
// entry is a header with a checksum, and the Reply. What was asked, of whom and
// in which scope is only hashed into its name. A nil cache keeps nothing.
type cache struct {
	dir   string
	limit int64

	mu   sync.Mutex
	size int64 // at the last listing, plus what this process wrote since; 0 before the first
}

func openCache(dir string) (*cache, error) {
	if dir == "" {
		return nil, nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("reply cache: %w; give --cache a folder that you can write", err)
	}
	return &cache{dir: dir, limit: maxCacheBytes}, nil
}

func entryName(url, scope string, request []byte) string {
	h := sha256.New()
	fmt.Fprintf(h, "%s %q %q %s", cacheVersion, url, scope, request)
	return fmt.Sprintf("%x.reply", h.Sum(nil))
}

// entryHeader covers the name too, so that a misplaced entry is a damaged one.
func entryHeader(name string, reply []byte) []byte {
	return fmt.Appendf(nil, "%s %x", cacheVersion, sha256.Sum256(append([]byte(name), reply...)))
}

func readEntry(name string, data []byte) (reply Reply, ok bool) {
	header, rest, _ := bytes.Cut(data, []byte("\n"))
	if !bytes.Equal(header, entryHeader(name, rest)) || json.Unmarshal(rest, &reply) != nil {
		return Reply{}, false
	}
	reply.Cached = true
	return reply, true
}

// get takes whatever is wrong with an entry for a miss.
func (c *cache) get(name string) (Reply, bool) {
	if c == nil {
		return Reply{}, false
	}
	path := filepath.Join(c.dir, name)
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxEntryBytes {
		return Reply{}, false
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return Reply{}, false
	}
	_ = os.Chtimes(path, time.Time{}, time.Now()) // for eviction; a read-only cache still serves
	return readEntry(name, data)
}

// put does not sync: an entry that a power cut tears fails its checksum.
func (c *cache) put(name string, reply Reply) error {
	if c == nil {
		return nil
	}
	body := encode(reply)
	f, err := os.CreateTemp(c.dir, name+".*") // with mode 0600
	if err != nil {
		return err
	}
	n, err := fmt.Fprintf(f, "%s\n%s", entryHeader(name, body), body)
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), filepath.Join(c.dir, name))
	}
	if err != nil {
		os.Remove(f.Name())
		return err
	}
	return c.grow(onDisk(int64(n)))
}

// grow counts a new entry. If the folder is then too large, it removes the
// entries that have gone unused for longest.
func (c *cache) grow(by int64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.size > 0 && c.size+by <= c.limit {
		c.size += by
		return nil
	}
	listed, err := os.ReadDir(c.dir)
	if err != nil {
		return err
	}
	var files []fs.FileInfo
	c.size = 0
	for _, entry := range listed {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && cacheFile.MatchString(info.Name()) {
			files = append(files, info)
			c.size += onDisk(info.Size())
		}
	}
	if c.size <= c.limit {
		return nil
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for ; c.size > c.limit/10*9; files = files[1:] {
		if err := os.Remove(filepath.Join(c.dir, files[0].Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		c.size -= onDisk(files[0].Size())
	}
	return nil
}

func onDisk(size int64) int64 { return (size/blockBytes + 1) * blockBytes }
