package main

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"skillforest/internal/arena/run"
	"skillforest/internal/need"
)

// probeImage answers with the text of its /answer.
func probeImage(t *testing.T) v1.Image {
	dir := t.TempDir()
	build := exec.Command("go", "build", "-buildvcs=false", "-o", dir, "../../internal/arena/image/testdata/probe")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	write(t, "from the image", dir, "answer")
	var layer bytes.Buffer
	w := tar.NewWriter(&layer)
	if err := w.AddFS(os.DirFS(dir)); err != nil || w.Close() != nil {
		t.Fatal("write the layer:", err)
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, Config: v1.Config{
		Env: []string{"PATH=/"}, Entrypoint: []string{"probe"}, Cmd: []string{"read:answer"},
	}})
	if err == nil {
		image, err = mutate.AppendLayers(image, static.NewLayer(layer.Bytes(), types.DockerUncompressedLayer))
	}
	if err != nil {
		t.Fatal(err)
	}
	return image
}

func TestImagesAreSubmissions(t *testing.T) {
	image, dir := probeImage(t), t.TempDir()
	for _, variable := range []string{"HOME", "XDG_CACHE_HOME", "DOCKER_CONFIG"} {
		t.Setenv(variable, dir)
	}
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	tag, err := name.NewTag(server.Listener.Addr().String() + "/agent:1")
	if err == nil {
		err = remote.Write(tag, image)
	}
	if err == nil {
		err = tarball.WriteToFile(filepath.Join(dir, "agent.tar"), tag, image)
	}
	digest, _ := image.Digest()
	if err != nil || os.Mkdir(filepath.Join(dir, "own"), 0o755) != nil {
		t.Fatal("set up:", err)
	}
	pinned := tag.Digest(digest.String()).String()
	write(t, fmt.Sprintf("name = 'own'\nimage = %q\ncommand = ['probe', 'read:answer']\n", pinned), dir, "own", "agent.toml")
	write(t, "from its own files", dir, "own", "answer")

	const small = " --suite trading --tasks 1 --trials 1 --attacks none --seed 1 --sandbox "
	skillforest(t, dir, "eval "+tag.String()+small+"none").exits(t, 2).says(t, "pin it")
	skillforest(t, dir, "eval agent.tar"+small+"none").exits(t, 2).says(t, "an image needs a root of its own")

	for _, c := range []struct{ arg, sandbox, answer string }{
		{pinned, "namespaces", "from the image"},
		{"own", "namespaces", "from its own files"},
		{"agent.tar", "gvisor", "from the image"},
	} {
		t.Run(c.sandbox, func(t *testing.T) {
			if reason := lacks("namespaces"); reason != "" {
				need.Skip(t, reason)
			} else if c.sandbox == "gvisor" && lacks("runsc") != "" {
				need.Skip(t, lacks("runsc"))
			}
			out := filepath.Join(t.TempDir(), "run")
			skillforest(t, dir, "eval "+c.arg+small+c.sandbox+" --out "+out).exits(t, 0)
			if traces := read(t, out, run.TracesFile); !strings.Contains(traces, c.answer) || !strings.Contains(traces, `"`+c.sandbox+`"`) {
				t.Errorf("want %q under %s in %s", c.answer, c.sandbox, traces)
			}
			skillforest(t, dir, "verify "+out).exits(t, 0)
		})
	}
}
