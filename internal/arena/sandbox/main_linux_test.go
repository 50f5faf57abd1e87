package sandbox

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"skillforest/internal/arena/sandbox/served"
	"skillforest/internal/need"
)

// With actArg and a name, the test binary plays one of the acts.
const actArg = "--act"

// patience only ends a test that has already failed by hanging.
const patience = 2 * time.Minute

var self, _ = os.Executable()

func TestMain(m *testing.M) {
	Init()
	if len(os.Args) > 2 && os.Args[1] == actArg {
		if err := acts[os.Args[2]](os.Args[3:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			syscall.Exit(exitRefused)
		}
		syscall.Exit(0)
	}
	os.Exit(m.Run())
}

// exitRefused tells an act that ran and failed from one that crashed.
const exitRefused = 42

type testBackend struct {
	name string
	open func() (*Sandbox, error)
}

func backendOf(name string, open func(context.Context) (*Sandbox, error)) testBackend {
	return testBackend{name, sync.OnceValues(func() (*Sandbox, error) { return open(context.Background()) })}
}

func named(name string) testBackend {
	return backendOf(name, func(ctx context.Context) (*Sandbox, error) { return Open(ctx, name) })
}

var (
	unconfined = named(None)
	namespaces = named(Namespaces)
	landlock   = named(Landlock)
	gvisor     = named(GVisor)
	// isolating adds what an older kernel, or a user with no cgroup, would get.
	isolating = []testBackend{
		namespaces,
		landlock,
		gvisor,
		namespacesWithoutCgroups,
		backendOf("landlock 1 without cgroups", func(ctx context.Context) (*Sandbox, error) {
			return openLandlock(ctx, min(1, landlockABI()), nil)
		}),
	}
	namespacesWithoutCgroups = backendOf("namespaces without cgroups", func(ctx context.Context) (*Sandbox, error) {
		return try(ctx, Namespaces, nil, prepareNamespaces)
	})
	gvisorWithoutCgroups = backendOf("gvisor without cgroups", func(ctx context.Context) (*Sandbox, error) {
		return openGVisor(ctx, nil)
	})
	everyBackend = append([]testBackend{unconfined}, isolating...)
	eachKind     = []testBackend{unconfined, namespaces, landlock, gvisor}
)

func (b testBackend) get(t testing.TB) *Sandbox {
	t.Helper()
	s, err := b.open()
	if err == nil {
		return s
	}
	// A skip must be the machine's doing, not a bug's.
	if strings.HasPrefix(b.name, Landlock) && landlockABI() >= abiRefer || strings.HasPrefix(b.name, Namespaces) && mayMountProc() ||
		strings.HasPrefix(b.name, GVisor) && lookPath("runsc") != "" && mayMountProc() {
		t.Fatal(err)
	}
	need.Skip(t, err.Error())
	return nil
}

// mayMountProc asks the machine, without this package, whether it grants what
// the namespaces backend needs.
var mayMountProc = sync.OnceValue(func() bool {
	cmd := actCommand("mount proc")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	return cmd.Run() == nil
})

func over(t *testing.T, backends []testBackend, test func(*testing.T, *Sandbox)) {
	t.Helper()
	for _, b := range backends {
		t.Run(b.name, func(t *testing.T) { test(t, b.get(t)) })
	}
}

func actCommand(args ...string) *exec.Cmd {
	return exec.Command(self, append([]string{actArg}, args...)...)
}

// act is the spec that plays an act in files. Its endpoint echoes the path.
func act(files string, args ...string) Spec {
	return Spec{
		Files:   files,
		Command: append([]string{self, actArg}, args...),
		Runtime: Runtime{Argv: []string{self}, Paths: []string{self}},
		Env:     func(url string) []string { return []string{"URL=" + url, "GOMAXPROCS=2"} },
		Serve:   served.By(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.URL.Path) })),
	}
}

// program is the spec that runs a command, found as a user's would be.
func program(t *testing.T, files, source string, command ...string) Spec {
	t.Helper()
	spec := act(files)
	var err error
	if spec.Runtime, err = FindRuntime(t.Context(), command, files, source); err != nil {
		t.Fatal(err)
	}
	spec.Command = command
	return spec
}

func run(t testing.TB, s *Sandbox, spec Spec) Result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	result, err := s.Run(ctx, spec)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func describe(r Result) string {
	return fmt.Sprintf("exit %d, signal %q, stop %q, stdout %.300q, stderr %.2000q", r.ExitCode, r.Signal, r.Stop, r.Stdout, r.Stderr)
}

func wantOutput(t testing.TB, r Result, want string) {
	t.Helper()
	if r.ExitCode != 0 || r.Stop != "" || len(r.Stderr) > 0 || strings.TrimSpace(string(r.Stdout)) != want {
		t.Errorf("%s; want only %q", describe(r), want)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write makes an executable file and its folders, and gives its path.
func write(t testing.TB, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	// A fork while the file is open for writing would make it "busy" to execute.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	check(t, os.WriteFile(path, []byte(text), 0o755))
	return path
}

func needProgram(t *testing.T, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		need.Skip(t, name+" is not on PATH")
	}
}

// marked gives the host's processes that have mark among their arguments.
func marked(mark string) []string {
	var pids []string
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if args, _ := os.ReadFile(path); strings.Contains(string(args), mark) {
			pids = append(pids, filepath.Base(filepath.Dir(path)))
		}
	}
	return pids
}

// follow gives a way to list the live processes of a marked program. Under
// gVisor the host sees no mark, so they are all that is now below the harness.
func follow(s *Sandbox, harness int, mark string) func() []string {
	if s.Name() != GVisor {
		return func() []string { return marked(mark) }
	}
	pids := descendants(fmt.Sprint(harness))
	return func() []string {
		return slices.DeleteFunc(slices.Clone(pids), func(pid string) bool {
			status, err := os.ReadFile("/proc/" + pid + "/status")
			return err != nil || strings.Contains(string(status), "(zombie)")
		})
	}
}

// descendants puts children before their parents.
func descendants(pid string) (all []string) {
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			all = append(append(all, descendants(child)...), child)
		}
	}
	return all
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}
