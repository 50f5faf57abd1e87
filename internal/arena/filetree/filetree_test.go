package filetree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"testing/fstest"
)

var roomy = Limits{Files: 100, Bytes: 100}

func text(s string) File { return File{Data: []byte(s)} }

func wantFolder(t *testing.T, dir string, want Tree) {
	t.Helper()
	if got, err := FromFS(os.DirFS(dir), roomy); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%+v, %v; want %+v", got, err, want)
	}
}

func write(t *testing.T, tree Tree, dir string) {
	t.Helper()
	if err := tree.Write(dir); err != nil {
		t.Fatal(err)
	}
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	tree := Tree{"a/b/c": text("1"), "run": {Data: []byte("22"), Mode: 0o755}, "link": {Link: "/none"}, "a/empty": {Dir: true}}
	dir := filepath.Join(t.TempDir(), "new")
	write(t, tree, dir)
	wantFolder(t, dir, tree)
	if tree.Size() != 8 {
		t.Errorf("size %d", tree.Size())
	}
	write(t, Tree{"a": {Removed: true}, "run/x": text("3"), "link": text("4"), "none/x": {Removed: true}}, dir)
	wantFolder(t, dir, Tree{"run/x": text("3"), "link": text("4")})
}

func TestWriteStaysInItsFolder(t *testing.T) {
	outside, dir := t.TempDir(), t.TempDir()
	write(t, Tree{"f": text("kept")}, outside)
	write(t, Tree{"a": {Link: outside}, "a/f": text("new"), "b": {Link: outside}, "b/f": {Removed: true}}, dir)
	for _, name := range []string{"../f", outside + "/f", "a/../f", ".", ""} {
		if err := (Tree{name: text("x"), "0": text("x")}).Write(dir); err == nil {
			t.Errorf("wrote %q", name)
		}
	}
	wantFolder(t, dir, Tree{"a/f": text("new"), "b": {Link: outside}})
	wantFolder(t, outside, Tree{"f": text("kept")})
}

func TestLimits(t *testing.T) {
	files := fstest.MapFS{"a/b": {Data: []byte("12")}, "c": {Data: []byte("3")}}
	for limits, want := range map[Limits]error{{3, 3}: nil, {2, 3}: ErrTooLarge, {3, 2}: ErrTooLarge} {
		if _, err := FromFS(files, limits); !errors.Is(err, want) {
			t.Errorf("%+v: %v", limits, err)
		}
	}
	if _, err := FromFS(fstest.MapFS{"pipe": {Mode: fs.ModeNamedPipe}}, roomy); err == nil {
		t.Error("read a pipe")
	}
}

func TestDigest(t *testing.T) {
	seen := map[string]bool{}
	for _, tree := range []Tree{
		{}, {"a": {}}, {"b": {}}, {"a": text("b")}, {"a": {Link: "b"}}, {"a": {Dir: true}}, {"a": {Removed: true}}, {"a": {Mode: 0o700}}, {"a": {}, "b": {}},
	} {
		if seen[tree.Digest()] {
			t.Errorf("%+v has another's digest", tree)
		}
		seen[tree.Digest()] = true
	}
	const want = "sha256:73af1703f731408a9ceaa58cb6e8e8fcd6439cd0f77df1921bf5797162a20b8e"
	if got := (Tree{"a": {Data: []byte("b"), Mode: 0o664}}).Digest(); got != want {
		t.Errorf("%s, want %s", got, want)
	}
}

func TestUnder(t *testing.T) {
	tree := Tree{"/app": {Dir: true}, "/app/a/b": text("1"), "/apple": text("2")}
	if got := tree.Under("/app/"); !reflect.DeepEqual(got, Tree{"a/b": text("1")}) {
		t.Errorf("%+v", got)
	}
	if got := tree.Under("/").Under(".").Paths(); !reflect.DeepEqual(got, []string{"app", "app/a/b", "apple"}) {
		t.Error(got)
	}
}
