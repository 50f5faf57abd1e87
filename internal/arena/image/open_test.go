package image

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/compression"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

var hex64 = strings.Repeat("a", 64)

func simple(text string) v1.Image { return build(v1.Config{}, layerOf(tarOf(file("f", text)))) }

func indexOf(images map[string]v1.Image) v1.ImageIndex {
	var index v1.ImageIndex = empty.Index
	for _, platform := range slices.Sorted(maps.Keys(images)) {
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: images[platform], Descriptor: v1.Descriptor{Platform: must(v1.ParsePlatform(platform))},
		})
	}
	return index
}

func TestEveryFormIsTheSameImage(t *testing.T) {
	isolate(t)
	first, second := tarOf(file("a", "1")), tarOf(file("b", "2"))
	image := build(v1.Config{Entrypoint: []string{"run"}, Cmd: []string{"fast"}},
		layerOf(first), layerOf(second, tarball.WithCompression(compression.ZStd)), layerOf(first))
	r := newRegistry(t)
	// Docker before version 25 wrote plain layers, and a link for a repeat.
	old := tarOf(file(hex64+"/layer.tar", string(first)), file("b/layer.tar", string(second)), symlink("c/layer.tar", "../"+hex64+"/layer.tar"),
		file("config.json", string(must(image.RawConfigFile()))),
		file("manifest.json", `[{"Config": "config.json", "Layers": ["`+hex64+`/layer.tar", "b/layer.tar", "c/layer.tar"]}]`))
	for form, arg := range map[string]string{
		"registry": r.push(t, image),
		"index": r.push(t, indexOf(map[string]v1.Image{
			"linux/386": buildFor("386", v1.Config{}), "unknown/unknown": simple("attestation"), platform: image,
		})),
		"layout":          asLayout(t, image),
		"layout, 2 tags":  asLayout(t, image, image),
		"layout tar":      asFile(t, "agent.oci.tar", tarred(asLayout(t, image))),
		"layout tar.gz":   asFile(t, "agent.tgz", gzipped(tarred(asLayout(t, image)))),
		"docker save":     asFile(t, "agent.tar", saved(image)),
		"docker save.gz":  asFile(t, "agent.tar.gz", gzipped(saved(image))),
		"old docker save": asFile(t, "agent.tar", old),
	} {
		t.Run(form, func(t *testing.T) {
			isolate(t)
			got, err := Open(t.Context(), arg)
			check(t, err)
			if !Is(arg) || got.Name != "agent" || got.ID != must(image.ConfigName()).String() || !slices.Equal(got.Command, []string{"run", "fast"}) {
				t.Errorf("Is %v, name %s, ID %s, command %q", Is(arg), got.Name, got.ID, got.Command)
			}
			if files := listing(must(rootOf(t, arg))); !maps.Equal(files, map[string]string{"a": "1", "b": "2"}) {
				t.Errorf("files %v", files)
			}
		})
	}
}

func TestIs(t *testing.T) {
	for _, arg := range []string{"registry.example/a/b@sha256:" + hex64, "registry.example/a:1.0", "localhost:5000/a", "agent:latest", "a@sha256:12"} {
		if !Is(arg) {
			t.Errorf("%s is an image", arg)
		}
	}
	for _, arg := range []string{
		"", "agent.py", "my.agents/agent.py", "./a:b", "/no/such:file", "builtin:base", "https://agent.example/run", "http://localhost:80",
		t.TempDir(), asFile(t, "a:b", []byte("text")), asFile(t, "empty.tar", nil),
		asFile(t, "skill.tar.gz", gzipped(tarOf(file("skill/SKILL.md", "x"), file("index.json", "{}")))),
		asFile(t, "genes.gepx", gzipped(tarOf(file("manifest.json", "{}"), file(hex64+".json", "{}")))),
	} {
		if Is(arg) {
			t.Errorf("%s is no image", arg)
		}
	}
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	isolate(t)
	r, image := newRegistry(t), simple("1")
	config := must(image.ConfigName()).Hex
	altered := func(change func(blob string) error) string {
		layout := asLayout(t, image)
		check(t, change(filepath.Join(layout, "blobs/sha256", config)))
		return layout
	}
	nested := indexOf(map[string]v1.Image{platform: image})
	for range maxIndexDepth {
		nested = mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: nested})
	}
	crowd := slices.Repeat([]entry{dir("d")}, maxArchiveEntries+1)
	saveOf := func(layers int, entries ...entry) string {
		manifest := `[{"Config": "c", "Layers": [` + strings.Repeat(`"l",`, layers-1) + `"l"]}]`
		return asFile(t, "a.tar", tarOf(append(entries, file("manifest.json", manifest))...))
	}
	own := file("c", string(must(image.RawConfigFile())))
	for _, c := range []struct{ arg, want string }{
		{r.host + "/agent:1", "pin it"},
		{r.host + "/agent@sha256:12", "64 hexadecimal digits"},
		{r.host + "/agent@sha256:" + hex64, "check the name and the digest"},
		{r.push(t, indexOf(map[string]v1.Image{"linux/386": image})), "--platform linux/" + runtime.GOARCH},
		{r.push(t, nested), "nest more than"},
		{asLayout(t, buildFor("386", v1.Config{})), `it is for "linux/386"`},
		{asLayout(t, image, simple("2")), "several images"},
		{asLayout(t), "names no image"},
		{altered(func(blob string) error { return os.WriteFile(blob, []byte("{}"), 0o644) }), "damaged or altered"},
		{altered(func(blob string) error { return os.WriteFile(blob, make([]byte, maxDocumentBytes+1), 0o644) }), "larger than 4 MiB"},
		{altered(os.Remove), "save the image again"},
		{altered(func(blob string) error {
			outside := filepath.Join(t.TempDir(), "outside")
			check(t, os.Rename(blob, outside))
			return os.Symlink(outside, blob)
		}), "links are not followed"},
		{asFile(t, "cut.tar.gz", gzipped(saved(image))[:200]), "cut short"},
		{asFile(t, "export.tar", tarOf(file("bin/sh", ""))), "not docker export"},
		{asFile(t, "crowd.tar", tarOf(crowd...)), "more than 4096 entries"},
		{saveOf(1, symlink("c", "c")), "does not exist"},
		{saveOf(1, file("c", "{}")), "another kind of artifact"},
		{saveOf(2, own), "its configuration names 1"},
		{saveOf(maxLayers+1, own), "at most 256"},
		{filepath.Join(t.TempDir(), "absent.tar"), "no such file"},
	} {
		_, err := Open(t.Context(), c.arg)
		wantError(t, err, c.want)
	}
}

func TestBareNameAssumesNoRegistry(t *testing.T) {
	for _, repository := range []string{"agent", "team/agent"} {
		_, err := parseReference(repository + "@sha256:" + hex64)
		wantError(t, err, "names no registry")
	}
}

func TestAlteredLayerIsNotKept(t *testing.T) {
	home := isolate(t)
	image, r := simple("honest"), newRegistry(t)
	digest := must(must(image.Layers())[0].Digest())
	forged := gzipped(tarOf(file("f", "forged")))
	layout, ref := asLayout(t, image), r.push(t, image)
	check(t, os.WriteFile(filepath.Join(layout, "blobs/sha256", digest.Hex), forged, 0o644))
	r.intercept = func(w http.ResponseWriter, request *http.Request) bool {
		return strings.HasSuffix(request.URL.Path, digest.Hex) && must(w.Write(forged)) > 0
	}
	for _, arg := range []string{layout, ref} {
		_, err := rootOf(t, arg)
		wantError(t, err, "damaged")
		for name, text := range listing(home) {
			if text == "forged" {
				t.Errorf("%s is left", name)
			}
		}
	}
}

func TestRegistryLogin(t *testing.T) {
	home, r := isolate(t), newRegistry(t)
	ref := r.push(t, simple("private"))
	r.intercept = func(w http.ResponseWriter, request *http.Request) bool {
		if _, password, _ := request.BasicAuth(); password == "sesame" {
			return false
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
		return true
	}
	_, err := rootOf(t, ref)
	wantError(t, err, "docker login "+r.host)
	login := fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, r.host, base64.StdEncoding.EncodeToString([]byte("me:sesame")))
	check(t, os.WriteFile(filepath.Join(home, "config.json"), []byte(login), 0o600))
	if got := listing(must(rootOf(t, ref)))["f"]; got != "private" {
		t.Errorf("read %q", got)
	}
}

func TestOnlyTheNamedRegistryIsAsked(t *testing.T) {
	isolate(t)
	r, other := newRegistry(t), newRegistry(t)
	var visits atomic.Int32
	other.intercept = func(http.ResponseWriter, *http.Request) bool { return visits.Add(1) > 0 }
	layer := layerOf(tarOf(file("f", "1")))
	ref := r.push(t, must(mutate.Append(build(v1.Config{}), mutate.Addendum{Layer: layer, URLs: []string{"http://" + other.host + "/layer"}})))
	r.intercept = func(w http.ResponseWriter, request *http.Request) bool {
		if !strings.HasSuffix(request.URL.Path, must(layer.Digest()).Hex) {
			return false
		}
		http.Error(w, "\x1b[2Jgone\n"+string(bytes.Repeat([]byte("x"), 5000)), http.StatusGone)
		return true
	}
	_, err := rootOf(t, ref)
	wantError(t, err, "gone")
	if visits.Load() > 0 || len(err.Error()) > 2*maxReasonRunes {
		t.Errorf("%d visits to the layer's own address; error %v", visits.Load(), err)
	}
}
