package image

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/need"
)

// hostPrograms gives programs of the host in /bin, with their libraries.
func hostPrograms(t *testing.T, names ...string) filetree.Tree {
	files := filetree.Tree{}
	for _, name := range names {
		program := "/bin/" + name
		libraries, err := exec.Command("/usr/bin/ldd", program).Output()
		if err != nil {
			need.Skip(t, "ldd does not list the libraries of "+program)
		}
		for _, path := range append(regexp.MustCompile(`/\S+`).FindAllString(string(libraries), -1), program) {
			files[path[1:]] = filetree.File{Data: must(os.ReadFile(path)), Mode: 0o755}
		}
	}
	return files
}

// withEngines hides the machine's own engines, and gives the folder that is now PATH.
func withEngines(t *testing.T, scripts map[string]string) string {
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	syscall.ForkLock.RLock() // or a script could be "busy"
	defer syscall.ForkLock.RUnlock()
	for name, script := range scripts {
		check(t, os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+script), 0o755))
	}
	return bin
}

func marked(mark string) v1.Image {
	return build(v1.Config{Env: []string{"MARK=" + mark}, WorkingDir: "/work"}, layerOf(tarOf(moded("bin/sh", mark, 0o755))))
}

func wantMark(t *testing.T, image *Image, err error, mark string) {
	t.Helper()
	check(t, err)
	spec, err := image.Workspace(t.Context())
	check(t, err)
	if listing(spec.Root)["bin/sh"] != mark || spec.Dir != "/work" || !reflect.DeepEqual(spec.Env, []string{"MARK=" + mark}) {
		t.Errorf("%+v, want the image marked %s", spec, mark)
	}
}

func openWorkspace(t *testing.T, image *Image) (*sandbox.Workspace, func(string) sandbox.Result) {
	s, err := sandbox.Open(t.Context(), sandbox.Namespaces)
	if err == nil {
		err = s.SupportsWorkspaces()
	}
	if err != nil {
		need.Skip(t, err.Error())
	}
	w := must(s.OpenWorkspace(t.Context(), must(image.Workspace(t.Context()))))
	t.Cleanup(func() { w.Close() })
	return w, func(script string) sandbox.Result { return must(w.Exec(t.Context(), sandbox.Command{Script: script})) }
}

func TestWorkspaceOnAnImage(t *testing.T) {
	isolate(t)
	outside := t.TempDir()
	entries := []entry{file("work/data", "image\n"), file("etc/passwd", "own\n"), symlink("proc", outside), symlink("dev", outside), symlink("tmp", outside)}
	for name, f := range hostPrograms(t, "sh", "rm") {
		entries = append(entries, moded(name, string(f.Data), 0o755))
	}
	image := must(Find(t.Context(), asLayout(t, build(v1.Config{WorkingDir: "/work", Env: []string{"A=1"}}, layerOf(tarOf(entries...))))))
	w, sh := openWorkspace(t, image)
	root := must(image.Workspace(t.Context())).Root
	before := listing(root)

	r := sh(`read users </etc/passwd; echo $A $PWD $users; echo more >>data; echo new >/bin/new; test -e /usr/bin`)
	if string(r.Stdout) != "1 /work own\n" || r.ExitCode != 1 || len(r.Stderr) > 0 {
		t.Fatalf("%+v: %s%s", r.ExitCode, r.Stdout, r.Stderr)
	}
	want := filetree.Tree{"/work/data": {Data: []byte("image\nmore\n")}, "/bin/new": {Data: []byte("new\n")}}
	if got := must(w.Changes(t.Context(), 100)); !reflect.DeepEqual(got, want) {
		t.Fatalf("changes: %+v", got)
	}

	sh("rm -r /bin /work /etc")
	if r := sh("true"); r.Stop != sandbox.Broken || !must(w.Changes(t.Context(), 100))["/bin"].Removed {
		t.Errorf("with no shell: %+v", r)
	}
	if !reflect.DeepEqual(listing(root), before) || len(listing(outside)) > 0 {
		t.Error("the host's files have changed")
	}

	_, err := must(Open(t.Context(), asLayout(t, build(v1.Config{}, layerOf(tarOf(file("f", ""))))))).Workspace(t.Context())
	wantError(t, err, "neither bash nor sh")
}

func TestATagKeepsItsFirstMeaning(t *testing.T) {
	isolate(t)
	withEngines(t, nil)
	r := newRegistry(t)
	tag := r.host + "/tasks/base:1"
	_, err := Find(t.Context(), tag)
	wantError(t, err, "has no 1")

	check(t, remote.Push(must(name.NewTag(tag)), marked("first")))
	must(Find(t.Context(), tag))
	check(t, remote.Push(must(name.NewTag(tag)), marked("second")))
	image, err := Find(t.Context(), tag)
	wantMark(t, image, err, "first")

	r.intercept = func(http.ResponseWriter, *http.Request) bool { t.Error("the registry was asked again"); return false }
	image, err = Find(t.Context(), tag)
	wantMark(t, image, err, "first")
	_, err = Open(t.Context(), tag)
	wantError(t, err, "a tag can change")
}

func TestRecordFormat1(t *testing.T) {
	isolate(t)
	withEngines(t, nil)
	tag, cache := newRegistry(t).host+"/tasks/base:1", must(cacheDir())
	check(t, filetree.Tree{
		fmt.Sprintf("name-%x.json", sha256.Sum256([]byte(tag))): {Data: must(os.ReadFile("testdata/record-1.json"))},
		strings.Repeat("ab", 32) + "/bin/sh":                    {Data: []byte("kept"), Mode: 0o755},
	}.Write(cache))
	image, err := Find(t.Context(), tag)
	wantMark(t, image, err, "kept")
}

func TestEnginesThatAreStoodIn(t *testing.T) {
	const broken = `echo "cannot connect to the daemon" >&2; exit 1`
	for _, name := range []string{"podman", "docker"} {
		t.Run(name, func(t *testing.T) {
			isolate(t)
			working := fmt.Sprintf(`case $1 in save) /bin/cp %s "$3";; build) for last; do :; done; . "$last/Dockerfile";; esac`, asFile(t, "saved", saved(marked("held"))))
			engines := map[string]string{"podman": broken, "docker": broken}
			engines[name] = working
			withEngines(t, engines)
			if got, err := Builder(); got != name {
				t.Fatal(got, err)
			}
			tag := newRegistry(t).host + "/tasks/base:1"
			image, err := Find(t.Context(), tag)
			wantMark(t, image, err, "held")
			folder := filepath.Dir(asFile(t, "Dockerfile", []byte("true")))
			image, err = Build(t.Context(), folder, time.Minute)
			wantMark(t, image, err, "held")

			for script, want := range map[string]string{
				`echo one; printf '\033[31mtwo\n'; exit 2`:            "ends: one | [31mtwo",
				`echo "Temporary failure resolving 'mirror'"; exit 1`: "for want of the network",
			} {
				_, err = Build(t.Context(), filepath.Dir(asFile(t, "Dockerfile", []byte(script))), time.Minute)
				wantError(t, err, want)
			}
			_, err = Build(t.Context(), filepath.Dir(asFile(t, "Dockerfile", []byte("exec /bin/sleep 1000"))), 20*time.Millisecond)
			wantError(t, err, "longer than 20ms")

			// The cache needs no engine, until the content changes.
			withEngines(t, map[string]string{"docker": broken})
			image, err = Find(t.Context(), tag)
			wantMark(t, image, err, "held")
			image, err = Build(t.Context(), folder, time.Minute)
			wantMark(t, image, err, "held")
			check(t, os.WriteFile(filepath.Join(folder, "new"), nil, 0o644))
			_, err = Build(t.Context(), folder, time.Minute)
			wantError(t, err, "cannot connect to the daemon")
		})
	}
	withEngines(t, nil)
	_, err := Builder()
	wantError(t, err, "install one")
	_, err = Build(t.Context(), t.TempDir(), time.Minute)
	wantError(t, err, "no Dockerfile")
}

func TestBuildah(t *testing.T) {
	if testing.Short() {
		t.Skip("three builds take some seconds")
	}
	program, err := exec.LookPath("buildah")
	if err != nil || os.Geteuid() != 0 {
		need.Skip(t, "this needs buildah, and root for a store of its own")
	}
	home, files := isolate(t), hostPrograms(t, "sh")
	check(t, os.Symlink(program, filepath.Join(withEngines(t, nil), "buildah")))
	check(t, os.WriteFile(filepath.Join(home, "config.json"), []byte("{}"), 0o600))
	store := fmt.Sprintf("[storage]\ndriver = \"vfs\"\ngraphroot = \"%s/store\"\nrunroot = \"%[1]s/run\"\n", home)
	t.Setenv("CONTAINERS_STORAGE_CONF", asFile(t, "storage.conf", []byte(store)))
	t.Setenv("BUILDAH_ISOLATION", "chroot") // needs no runtime, and no network set up

	folder := t.TempDir()
	files["Dockerfile"] = filetree.File{Data: []byte("FROM scratch\nCOPY . /\nENV A=1\nWORKDIR /work\nRUN echo built >made\n")}
	check(t, files.Write(folder))
	built, err := Build(t.Context(), folder, 2*time.Minute)
	check(t, err)
	if left := must(exec.Command("buildah", "images", "--quiet").Output()); len(left) > 0 {
		t.Errorf("the engine still has %s", left)
	}

	tag := newRegistry(t).host + "/tasks/local:1"
	check(t, exec.Command("buildah", "build", "--tag", tag, folder).Run())
	held, err := Find(t.Context(), tag)
	check(t, err)
	for _, image := range []*Image{built, held} {
		_, sh := openWorkspace(t, image)
		if r := sh(`read x <made; echo $x $A $PWD`); string(r.Stdout) != "built 1 /work\n" {
			t.Errorf("%s%s", r.Stdout, r.Stderr)
		}
	}

	check(t, os.WriteFile(filepath.Join(folder, "Dockerfile"), []byte("FROM scratch\nCOPY missing /\n"), 0o644))
	_, err = Build(t.Context(), folder, 2*time.Minute)
	wantError(t, err, "missing")
}
