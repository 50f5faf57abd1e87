package image

import (
	"compress/gzip"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/sandbox/served"
	"skillforest/internal/need"
)

func buildProbe(t *testing.T) v1.Layer {
	path := filepath.Join(t.TempDir(), "probe")
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", path, "./testdata/probe")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return layerOf(tarOf(moded("opt/real/probe", string(must(os.ReadFile(path))), 0o4700), symlink("tools", "/opt/real")),
		tarball.WithCompressionLevel(gzip.NoCompression))
}

func TestRun(t *testing.T) {
	probe := buildProbe(t) // before the home, with Go's cache, is hidden
	isolate(t)
	outside := filepath.Dir(asFile(t, "f", []byte("the host's")))
	config := v1.Config{WorkingDir: "/app", User: "app", Env: []string{"PATH=/none:/tools", "OWN=image", "SET=image", "HOME=/home/app"}}
	r := newRegistry(t)
	ordinary := must(Open(t.Context(), r.push(t, build(config, probe, layerOf(tarOf(
		moded("app/data", "image data", 0o600), file("etc/own", "own"), dir("home/app/.local/lib"), symlink("out", outside),
	))))))
	// Each mount point is a link to the host, and the working directory is missing.
	var links []entry
	for _, name := range []string{"proc", "sys", "dev", "tmp", "run/agent", "run/home"} {
		links = append(links, symlink(name, outside))
	}
	linked := must(Open(t.Context(), r.push(t, build(config, probe, layerOf(tarOf(append(links, symlink("etc/hosts", outside+"/f"))...))))))

	files := filepath.Dir(asFile(t, "data", []byte("own data")))
	check(t, os.WriteFile(filepath.Join(files, "script"), []byte("#!/tools/probe say:script\n"), 0o700))
	common := [][2]string{
		{"get:/tools", "/tools"}, {"env:OWN", "image"}, {"env:SET", "caller"}, {"env:PATH", "/none:/tools"},
		{"write:$HOME/f", "wrote"}, {"write:/tmp/f", "wrote"}, {"write:/dev/null", "wrote"},
		{"write:/f", "refused"}, {"write:data", "refused"}, {"write:/opt/real/f", "refused"},
		{"read:/etc/hosts", "127.0.0.1 localhost sandbox"}, {"read:/bin/sh", "refused"}, {"read:" + outside + "/f", "refused"},
	}
	for _, backend := range []string{sandbox.Namespaces, sandbox.GVisor} {
		t.Run(backend, func(t *testing.T) {
			s, err := sandbox.Open(t.Context(), backend)
			if err != nil {
				need.Skip(t, err.Error())
			}
			for _, c := range []struct {
				name  string
				image *Image
				files string
				acts  [][2]string
			}{
				{"alone", ordinary, "", [][2]string{
					{"dir", "/app"}, {"read:data", "image data"}, {"read:/etc/own", "own"}, {"read:/out/f", "refused"}, {"env:PYTHONUSERBASE", "/home/app/.local"},
				}},
				{"with files", ordinary, files, [][2]string{{"dir", "/run/agent"}, {"read:data", "own data"}, {"read:/app/data", "image data"}}},
				{"links, alone", linked, "", [][2]string{{"dir", "/app"}}},
				{"links, with files", linked, files, [][2]string{{"read:data", "own data"}}},
			} {
				command, want := []string{"probe"}, ""
				for _, act := range append(c.acts, common...) {
					command, want = append(command, act[0]), want+act[1]+"\n"
				}
				if got := play(t, s, c.image, c.files, command...); string(got.Stdout) != want || got.ExitCode != 0 {
					t.Errorf("%s: exit %d, %s\n%s\nwant\n%s", c.name, got.ExitCode, got.Stderr, got.Stdout, want)
				}
			}
			if got := play(t, s, ordinary, files, "./script"); !strings.HasPrefix(string(got.Stdout), "script\n") {
				t.Errorf("a script: %s%s", got.Stdout, got.Stderr)
			}
			if got := play(t, s, ordinary, "", "./absent"); got.ExitCode != 127 {
				t.Errorf("a missing file: exit %d, %s", got.ExitCode, got.Stderr)
			}
			if got := listing(outside); len(got) != 1 || got["f"] != "the host's" {
				t.Errorf("outside there is now %v", got)
			}
		})
	}
}

func play(t *testing.T, s *sandbox.Sandbox, image *Image, files string, command ...string) sandbox.Result {
	rt, err := image.Runtime(t.Context(), command)
	check(t, err)
	check(t, s.Supports(rt))
	result, err := s.Run(t.Context(), sandbox.Spec{
		Files: files, Command: command, Runtime: rt,
		Env:   func(string) []string { return []string{"SET=caller"} },
		Serve: served.By(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.URL.Path) })),
	})
	check(t, err)
	return result
}

func TestWhatCannotRunIsRefusedEarly(t *testing.T) {
	isolate(t)
	layer := layerOf(tarOf(file("bin/text", ""), symlink("bin/loop", "loop"), symlink("bin/host", must(os.Executable())), moded("tmp/app/run", "", 0o755)))
	image := must(Open(t.Context(), asLayout(t, build(v1.Config{}, layer))))
	for word, want := range map[string]string{
		"": "ENTRYPOINT", "text": "not on the image's PATH", "loop": "not on the image's PATH", "host": "not on the image's PATH",
		"/bin/text": "no such executable", "/tmp/app/run": "no such executable",
	} {
		_, err := image.Runtime(t.Context(), []string{word})
		wantError(t, err, want)
	}
	_, err := rootOf(t, asLayout(t, build(v1.Config{WorkingDir: "/tmp/app"}, layer)))
	wantError(t, err, "set WORKDIR")

	rt := must(image.Runtime(t.Context(), []string{"./any"}))
	for _, backend := range []string{sandbox.None, sandbox.Landlock} {
		s, err := sandbox.Open(t.Context(), backend)
		if err != nil {
			need.Skip(t, err.Error())
		}
		check(t, s.Supports(sandbox.Runtime{}))
		wantError(t, s.Supports(rt), "--sandbox namespaces")
		_, err = s.Run(t.Context(), sandbox.Spec{Command: []string{"./any"}, Runtime: rt})
		wantError(t, err, "needs a root of its own")
	}
}
