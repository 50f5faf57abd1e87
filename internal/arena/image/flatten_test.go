package image

import (
	"archive/tar"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

var roomy = allowance{bytes: maxBytes, entries: maxEntries}

// flat applies layers to a new folder.
func flat(t *testing.T, left allowance, layers ...[]entry) (string, error) {
	var built []v1.Layer
	for _, entries := range layers {
		built = append(built, layerOf(tarOf(entries...)))
	}
	image, root := must(Open(t.Context(), asLayout(t, build(v1.Config{}, built...)))), t.TempDir()
	disk := must(os.OpenRoot(root))
	defer disk.Close()
	tree := newTree(disk, left)
	for _, l := range image.layers {
		if err := tree.addLayer(t.Context(), image.source, l); err != nil {
			return root, err
		}
	}
	return root, nil
}

func TestLayers(t *testing.T) {
	outside := filepath.Dir(asFile(t, "f", []byte("the host's")))
	for name, c := range map[string]struct {
		layers [][]entry
		want   map[string]string
	}{
		"names": {[][]entry{{dir("./"), file("/a", "1"), file("./d//b", "2")}}, map[string]string{"a": "1", "d": "/", "d/b": "2"}},
		"whiteouts": {
			[][]entry{{file("a", "1"), file("d/b", "2"), file("c", "3")}, {file(".wh.a", ""), file(".wh.d", ""), file(".wh.none", ""), file(".wh...", ""), file(".wh.", "")}},
			map[string]string{"c": "3"},
		},
		"a whiteout spares its own layer": {[][]entry{{file("a", "1")}, {file("a", "2"), file(".wh.a", "")}}, map[string]string{"a": "2"}},
		"an opaque folder, marked late": {
			[][]entry{{file("d/old", "1"), file("d/e/old", "1")}, {file("d/e/new", "2"), file("d/.wh..wh..opq", "")}},
			map[string]string{"d": "/", "d/e": "/", "d/e/new": "2"},
		},
		"kinds replace each other": {
			[][]entry{{file("a", "1"), file("d/b", "2"), file("e/c", "3")}, {dir("a"), file("d", "4"), dir("e")}},
			map[string]string{"a": "/", "d": "4", "e": "/", "e/c": "3"},
		},
		"a hard link outlives its first name": {
			[][]entry{{file("a", "1"), hardLink("b", "a")}, {hardLink("c", "/b"), file("a", "2")}},
			map[string]string{"a": "2", "b": "1", "c": "1"},
		},
		"devices and pipes are dropped": {
			[][]entry{{file("a", "1")}, {special(tar.TypeChar, "a", ""), special(tar.TypeBlock, "b", ""), special(tar.TypeFifo, "c", ""), hardLink("d", "a")}},
			map[string]string{},
		},
		"links are kept": {
			[][]entry{{symlink("a", outside+"/f"), hardLink("b", "a"), symlink("up", "../..")}},
			map[string]string{"a": "-> " + outside + "/f", "b": "-> " + outside + "/f", "up": "-> ../.."},
		},
		"links are not followed": {
			[][]entry{
				{symlink("a", outside), file("a/f", "1"), symlink("b", outside+"/f"), symlink("c", outside), symlink("d", outside)},
				{file("b", "2"), file("c/.wh.f", ""), file("d/.wh..wh..opq", "")},
			},
			map[string]string{"a": "/", "a/f": "1", "b": "2", "c": "/", "d": "/"},
		},
	} {
		root, err := flat(t, roomy, c.layers...)
		if got := listing(root); err != nil || !maps.Equal(got, c.want) {
			t.Errorf("%s: %v, %v; want %v", name, err, got, c.want)
		}
		if got := listing(outside); len(got) != 1 || got["f"] != "the host's" {
			t.Fatalf("%s: outside there is now %v", name, got)
		}
	}
}

func TestModesOwnersAndTimes(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	dated := moded("locked/secret", "1", 0)
	dated.ModTime = time.Unix(1e9, 0)
	root := must(flat(t, roomy, []entry{dir("locked"), dated, moded("su", "2", 0o6700), moded("open", "3", 0o666)}))
	for name, want := range map[string]fs.FileMode{"locked": fs.ModeDir | 0o755, "locked/secret": 0o644, "su": 0o755, "open": 0o644} {
		info := must(os.Lstat(filepath.Join(root, name)))
		if owner := int(info.Sys().(*syscall.Stat_t).Uid); info.Mode() != want || owner != os.Geteuid() {
			t.Errorf("%s: %v of user %d, want %v", name, info.Mode(), owner, want)
		}
	}
	if got := must(os.Stat(filepath.Join(root, dated.Name))).ModTime(); !got.Equal(dated.ModTime) {
		t.Errorf("modified at %v", got)
	}
}

func TestRefusedLayers(t *testing.T) {
	outside := asFile(t, "f", nil)
	big := strings.Repeat("x", 6000)
	for _, c := range []struct {
		left    allowance
		entries []entry
		want    string
	}{
		{roomy, []entry{file("a/../../\x1b\n", "")}, "could leave the image"},
		{roomy, []entry{hardLink("a", "../f")}, "could leave the image"},
		{roomy, []entry{hardLink("a", outside)}, "no file in the image"},
		{roomy, []entry{symlink("l", filepath.Dir(outside)), hardLink("a", "l/f")}, "no file in the image"},
		{roomy, []entry{dir("d"), hardLink("a", "d")}, "no file in the image"},
		{roomy, []entry{file(strings.Repeat("d/", maxDepth)+"f", "")}, "64 folders deep"},
		{roomy, []entry{symlink("a", big)}, "longer than 4095"},
		{roomy, []entry{file("\n"+big[:300], "")}, "name too long"},
		{allowance{10000, 9}, []entry{file("a", big), file("b", big)}, "GiB unpacked"},
		{allowance{1000, 9}, []entry{dir("a"), dir("b"), dir("c")}, "GiB unpacked"},
		{allowance{10000, 3}, []entry{file("a/b/c/d", "")}, "files and folders"},
		{allowance{10000, 3}, []entry{dir("a"), dir("a"), dir("a"), dir("a")}, "files and folders"},
	} {
		root, err := flat(t, c.left, c.entries)
		wantError(t, err, c.want)
		if listing(root)["b"] == big {
			t.Error("a file beyond the cap was written")
		}
	}
}

func TestCacheFillsOnce(t *testing.T) {
	isolate(t)
	cache := must(cacheDir())
	check(t, os.MkdirAll(filepath.Join(cache, hex64+".partial/root/left by a kill"), 0o700))
	var fills atomic.Int32
	var callers sync.WaitGroup
	for range 4 { // each opens the lock anew, as another process would
		callers.Go(func() {
			root, err := cached(t.Context(), "sha256:"+hex64, func(ctx context.Context, root, _ string) error {
				fills.Add(1)
				impatient, cancel := context.WithCancel(ctx)
				cancel()
				if _, err := cached(impatient, "sha256:"+hex64, nil); !errors.Is(err, context.Canceled) {
					t.Errorf("a cancelled wait gave %v", err)
				}
				return os.WriteFile(filepath.Join(root, "f"), []byte("1"), 0o644)
			})
			if err != nil || !maps.Equal(listing(root), map[string]string{"f": "1"}) {
				t.Errorf("%v, %s", err, root)
			}
		})
	}
	callers.Wait()
	if left := listing(cache); fills.Load() != 1 || len(left) != 3 {
		t.Errorf("%d fills, leaving %v", fills.Load(), left)
	}
}

func TestCacheFallsBackToAPrivateTemporaryFolder(t *testing.T) {
	tmp, notAFolder := t.TempDir(), asFile(t, "f", nil)
	t.Setenv("HOME", notAFolder)
	t.Setenv("XDG_CACHE_HOME", notAFolder)
	t.Setenv("TMPDIR", tmp)
	cache := must(cacheDir())
	if mode := must(os.Stat(cache)).Mode().Perm(); filepath.Dir(cache) != tmp || mode != 0o700 {
		t.Errorf("%s has mode %v", cache, mode)
	}
	check(t, errors.Join(os.Remove(cache), os.Symlink(tmp, cache)))
	_, err := cacheDir()
	wantError(t, err, "is a link")
}
