package image

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	ociregistry "github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"skillforest/internal/arena/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.Init()
	os.Exit(m.Run())
}

// isolate keeps a test from the developer's cache and credentials, and gives its home.
func isolate(t *testing.T) string {
	home := t.TempDir()
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "DOCKER_CONFIG"} {
		t.Setenv(name, home)
	}
	t.Setenv("REGISTRY_AUTH_FILE", "")
	return home
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.ContainsAny(err.Error(), "\n\x1b") {
		t.Errorf("error %q; want one line with %q", err, want)
	}
}

type entry struct {
	tar.Header
	text string
}

func file(name, text string) entry { return moded(name, text, 0o644) }

func moded(name, text string, mode int64) entry {
	return entry{tar.Header{Name: name, Typeflag: tar.TypeReg, Mode: mode, Size: int64(len(text)), Uid: 1234}, text}
}

func special(kind byte, name, target string) entry {
	return entry{Header: tar.Header{Name: name, Typeflag: kind, Linkname: target}}
}

func dir(name string) entry              { return special(tar.TypeDir, name, "") }
func symlink(name, target string) entry  { return special(tar.TypeSymlink, name, target) }
func hardLink(name, target string) entry { return special(tar.TypeLink, name, target) }

func tarOf(entries ...entry) []byte {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for _, e := range entries {
		must(0, w.WriteHeader(&e.Header))
		must(io.WriteString(w, e.text))
	}
	must(0, w.Close())
	return b.Bytes()
}

func gzipped(data []byte) []byte {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	must(w.Write(data))
	must(0, w.Close())
	return b.Bytes()
}

func layerOf(data []byte, options ...tarball.LayerOption) v1.Layer {
	return must(tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }, options...))
}

func build(config v1.Config, layers ...v1.Layer) v1.Image {
	return buildFor(runtime.GOARCH, config, layers...)
}

func buildFor(arch string, config v1.Config, layers ...v1.Layer) v1.Image {
	base := must(mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: arch, Config: config}))
	return must(mutate.AppendLayers(base, layers...))
}

func asFile(t *testing.T, name string, data []byte) string {
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, data, 0o644))
	return path
}

func asLayout(t *testing.T, images ...v1.Image) string {
	path := must(layout.Write(filepath.Join(t.TempDir(), "agent"), empty.Index))
	for _, image := range images {
		check(t, path.AppendImage(image))
	}
	return string(path)
}

func saved(image v1.Image) []byte {
	var b bytes.Buffer
	must(0, tarball.Write(must(name.NewTag("registry.example/agent:1")), image, &b))
	return b.Bytes()
}

// tarred is what tar -C folder . makes.
func tarred(folder string) []byte {
	var entries []entry
	for name, text := range listing(folder) {
		if text != "/" {
			entries = append(entries, file("./"+name, text))
		}
	}
	return tarOf(entries...)
}

// listing gives each file's text, "/" for a folder, and "-> target" for a link.
func listing(root string) map[string]string {
	found := map[string]string{}
	must(0, fs.WalkDir(os.DirFS(root), ".", func(name string, e fs.DirEntry, err error) error {
		switch path := filepath.Join(root, name); {
		case err != nil || name == ".":
		case e.IsDir():
			found[name] = "/"
		case e.Type() == fs.ModeSymlink:
			found[name] = "-> " + must(os.Readlink(path))
		default:
			found[name] = string(must(os.ReadFile(path)))
		}
		return err
	}))
	return found
}

// testRegistry is on loopback. intercept, once set, may answer in its place.
type testRegistry struct {
	host      string
	intercept func(http.ResponseWriter, *http.Request) bool
}

func newRegistry(t *testing.T) *testRegistry {
	r := &testRegistry{}
	handler := ociregistry.New(ociregistry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if r.intercept == nil || !r.intercept(w, request) {
			handler.ServeHTTP(w, request)
		}
	}))
	t.Cleanup(server.Close)
	r.host = server.Listener.Addr().String()
	return r
}

// push gives the pinned reference of an image or an index.
func (r *testRegistry) push(t *testing.T, thing interface {
	remote.Taggable
	Digest() (v1.Hash, error)
}) string {
	ref := r.host + "/team/agent@" + must(thing.Digest()).String()
	check(t, remote.Push(must(name.NewDigest(ref)), thing))
	return ref
}

// rootOf opens and flattens an image.
func rootOf(t *testing.T, arg string) (string, error) {
	image, err := Open(t.Context(), arg)
	if err != nil {
		return "", err
	}
	rt, err := image.Runtime(t.Context(), []string{"./any"})
	return rt.Root, err
}
