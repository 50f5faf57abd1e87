package sandbox

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/need"
)

func TestGoInAWorkspace(t *testing.T) {
	w := workspace(t, namespaces.get(t), WorkspaceSpec{Tools: []string{"go"}})
	files := filetree.Tree{"plain/a.go": text("package plain\n")}
	for _, name := range []string{"go.mod", "go.sum"} {
		data, err := os.ReadFile("../../../" + name)
		check(t, err)
		files[name] = filetree.File{Data: data}
	}
	check(t, w.Write(t.Context(), "", files))
	sh(t, w, `go build ./plain && cd $(go list -f '{{.Dir}}' golang.org/x/sys/unix) && test ! -w . && go env GOPROXY GOTOOLCHAIN GOCACHE`, "off\nlocal\n"+GoCache)
	rest, err := w.ChangesUnder(t.Context(), "/", 0, "/app", GoCache)
	if delete(rest, filepath.Dir(GoCache)); err != nil || len(rest) > 0 {
		t.Error(rest, err)
	}
}

func TestGitInAWorkspace(t *testing.T) {
	needProgram(t, "git")
	w := workspace(t, namespaces.get(t), WorkspaceSpec{Tools: []string{"git"}})
	check(t, w.Write(t.Context(), "repo", filetree.Tree{"f": text("x")}))
	sh(t, w, `cd repo; git init -qb main; git add f; git -c user.name=a -c user.email=a@example.com commit -qm first; git log --format=%s`, "first")
}

const pythonExpects = `
import multiprocessing, os, pty, socket
with multiprocessing.Pool(2) as pool:
    print(pool.map(abs, [-1, -2]))
with socket.create_server(("localhost", 80)), socket.create_connection(("localhost", 80)):
    pass
pid, terminal = pty.fork()
if pid == 0:
    os.write(os.open("/dev/tty", os.O_WRONLY), b"terminal")
    os._exit(0)
print(os.read(terminal, 100).decode())
`

func TestPythonInAWorkspace(t *testing.T) {
	needProgram(t, "python3")
	s, venv := namespaces.get(t), filepath.Join(t.TempDir(), "venv")
	if out, err := exec.Command("python3", "-m", "venv", "--without-pip", venv).CombinedOutput(); err != nil {
		need.Skip(t, "python3 cannot make a venv: "+string(out))
	}
	versioned, _ := filepath.Glob(venv + "/bin/python3.*")
	write(t, venv, "bin/script", "#!"+versioned[0]+"\nimport sys; print(sys.prefix)"+pythonExpects)
	t.Setenv("PATH", venv+"/bin:"+os.Getenv("PATH"))
	w := workspace(t, s, WorkspaceSpec{Tools: []string{"python3"}})
	sh(t, w, "test ! -e "+venv+"/bin/activate && script", venv+"\n[1, 2]\nterminal")
}

func TestMissingTools(t *testing.T) {
	for tool, want := range map[string]string{"no-such-tool": "not on PATH; install it", "./x": "a program's name", "": "a program's name"} {
		if err := new(Sandbox).CheckTools(t.Context(), []string{tool}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", tool, err)
		}
	}
}

// playWorkspace removes its own file, as an upgrade would, then leaves a marked
// process in a workspace and waits to be killed.
func playWorkspace([]string) error {
	ctx := context.Background()
	s, err := Open(ctx, Namespaces)
	if err != nil {
		return err
	}
	if err := os.Remove(self); err != nil {
		return err
	}
	w, err := s.OpenWorkspace(ctx, WorkspaceSpec{})
	if err != nil {
		return err
	}
	defer w.Close()
	if _, err := w.Exec(ctx, Command{Script: "setsid bash -c 'sleep 1000; true' " + os.Getenv("MARK") + " &"}); err != nil {
		return err
	}
	fmt.Println("ready")
	_, err = w.Exec(ctx, Command{Script: "sleep 1000"})
	return err
}

func TestKilledHarnessLeavesNoWorkspace(t *testing.T) {
	workspace(t, namespaces.get(t), WorkspaceSpec{})
	binary, err := os.ReadFile(self)
	check(t, err)
	harness := exec.Command(write(t, t.TempDir(), "harness", string(binary)), actArg, "workspace")
	tmp, mark := t.TempDir(), rand.Text()
	t.Setenv("TMPDIR", tmp)
	t.Setenv("MARK", mark)
	harness.Stderr = os.Stderr
	stdout, err := harness.StdoutPipe()
	check(t, err)
	check(t, harness.Start())
	defer func() { _, _ = harness.Process.Kill(), harness.Wait() }()
	_, err = bufio.NewReader(stdout).ReadString('\n')
	check(t, err)

	var pids []string
	eventually(t, "it runs", func() bool { pids = marked(mark); return len(pids) == 1 })
	claims := claimsOf(t, tmp, pids[0])
	check(t, harness.Process.Signal(syscall.SIGKILL))
	_ = harness.Wait()
	eventually(t, "it is dead", func() bool { return len(marked(mark)) == 0 })
	_, err = Open(t.Context(), Namespaces)
	check(t, err)
	for _, path := range claims {
		eventually(t, path+" is gone", func() bool { return !fileExists(path) })
	}
}

// BenchmarkWorkspace reports CPU time too, which a workspace's processes are
// charged when it closes.
func BenchmarkWorkspace(b *testing.B) {
	s := namespaces.get(b)
	measure := func(name string, loop func(*testing.B)) {
		b.Run(name, func(b *testing.B) {
			start := cpuTime(b)
			loop(b)
			b.ReportMetric((cpuTime(b)-start).Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
	opening := func(spec WorkspaceSpec) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				check(b, workspace(b, s, spec).Close())
			}
		}
	}
	measure("open", opening(WorkspaceSpec{}))
	measure("command", func(b *testing.B) {
		w := workspace(b, s, WorkspaceSpec{})
		for b.Loop() {
			sh(b, w, "true", "")
		}
		check(b, w.Close())
	})

	large, layer := workspace(b, s, WorkspaceSpec{}), b.TempDir()
	sh(b, large, "head -c 400M /dev/zero | split -b 100K -a 3", "")
	check(b, large.Save(b.Context(), layer))
	measure("open on 400 MiB", opening(WorkspaceSpec{Layers: []string{layer}}))
	b.Run("save 400 MiB", func(b *testing.B) {
		for b.Loop() {
			check(b, large.Save(b.Context(), b.TempDir()))
		}
	})
}
