package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/sandbox/early"
	"skillforest/internal/need"
)

func workspace(t testing.TB, s *Sandbox, spec WorkspaceSpec) *Workspace {
	t.Helper()
	if err := s.SupportsWorkspaces(); err != nil && strings.Contains(err.Error(), "Linux 6.6") {
		need.Skip(t, err.Error())
	}
	w, err := s.OpenWorkspace(t.Context(), spec)
	check(t, err)
	t.Cleanup(func() { w.Close() })
	return w
}

func do(t testing.TB, w *Workspace, c Command) Result {
	t.Helper()
	if c.Timeout == 0 {
		c.Timeout = patience
	}
	result, err := w.Exec(t.Context(), c)
	check(t, err)
	return result
}

func sh(t testing.TB, w *Workspace, script, want string) {
	t.Helper()
	wantOutput(t, do(t, w, Command{Script: script}), want)
}

func text(s string) filetree.File { return filetree.File{Data: []byte(s)} }

func wantChanges(t *testing.T, w *Workspace, want filetree.Tree) {
	t.Helper()
	got, err := w.Changes(t.Context(), 1<<20)
	check(t, err)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("changes:\n%+v\nwant:\n%+v", got, want)
	}
}

func TestWorkspaceLooksLikeAContainer(t *testing.T) {
	t.Setenv("HOST_SECRET", "x")
	s := namespaces.get(t)
	w := workspace(t, s, WorkspaceSpec{Env: []string{"A=spec", "B=spec"}})
	check(t, s.SupportsWorkspaces())
	wantChanges(t, w, filetree.Tree{})
	for script, want := range map[string]string{
		`echo $(id -u) $(id -un) $HOME $PWD $(uname -n) ${HOST_SECRET-unset}`:                  "0 root /root /app sandbox unset",
		`mkdir /tests /logs /skills && touch /{tests,logs,skills,root,tmp,dev/shm,etc}/f`:      "",
		`echo a >f; chmod 0 f; echo b >>f; chown 0:0 f; chown 7:7 f; cat f; stat -c %u f`:      "a\nb\n0",
		`touch g; tar c --owner=1234 g | tar x -C /tmp; stat -c %u /tmp/g`:                     "0",
		`echo a >/dev/stdout; cat <(echo b); cat; head -c1 /dev/zero | wc -c`:                  "a\nb\n1",
		`yes | head -1; grep SigIgn /proc/self/status | tr -d '0\t'; ls /proc/self/fd | xargs`: "y\nSigIgn:\n0 1 2 3",
		`touch /usr/bin/x 2>/dev/null || echo read-only`:                                       "read-only",
		`tail -n+3 /proc/net/dev | cut -d: -f1 | grep -w -e lo -e 'e.*' | xargs`:               "lo",
		"echo $#; #" + strings.Repeat("x", 300<<10) + "\necho long":                            "0\nlong",
	} {
		sh(t, w, script, want)
	}
	wantOutput(t, do(t, w, Command{Script: `echo $A $B $PWD; cat /dev/stdin`, Dir: "/tmp", Env: []string{"B=command"}, Stdin: []byte("in")}), "spec command /tmp\nin")
	if r := do(t, w, Command{Script: "echo no >&2; exit 3"}); r.ExitCode != 3 || string(r.Stderr) != "no\n" || r.Stop != "" {
		t.Error(describe(r))
	}
	for _, c := range []Command{{Script: "a\x00b"}, {Script: strings.Repeat(" ", 1<<20)}, {Script: "true", Dir: "missing"}} {
		if r := do(t, w, c); r.ExitCode != early.ExitCannotExecute || r.Stop != "" || !strings.HasPrefix(string(r.Stderr), "sandbox: ") {
			t.Error(describe(r))
		}
	}
	sh(t, w, "cd /; rm -r /app", "")
	sh(t, w, "pwd", "/app")
}

func TestBackgroundProcessesLiveUntilChanges(t *testing.T) {
	w := workspace(t, namespaces.get(t), WorkspaceSpec{})
	sh(t, w, `mkfifo /tmp/in /tmp/out; while read x </tmp/in; do echo noise; echo $x$x >/tmp/out; done & echo $! >/tmp/pid; echo started`, "started")
	sh(t, w, `echo a >/tmp/in; cat /tmp/out`, "aa")
	if r := do(t, w, Command{Script: "timeout 1000 sleep 1000; echo late", Timeout: 100 * time.Millisecond}); r.Stop != TimedOut || len(r.Stdout) > 0 {
		t.Error(describe(r))
	}
	eventually(t, "the command's session is dead", func() bool {
		return do(t, w, Command{Script: `grep -qx sleep /proc/*/comm`}).ExitCode != 0
	})
	sh(t, w, `echo b >/tmp/in; cat /tmp/out`, "bb")
	_, err := w.Changes(t.Context(), 100)
	check(t, err)
	sh(t, w, `test -e /proc/$(cat /tmp/pid) || echo dead`, "dead")
}

func TestCancelAndCloseEndACommand(t *testing.T) {
	w := workspace(t, namespaces.get(t), WorkspaceSpec{})
	mark := fmt.Sprint("1000.", os.Getpid())
	running := func() bool { return len(marked(mark)) > 0 }
	var r Result
	var err error
	var call sync.WaitGroup

	ctx, cancel := context.WithCancel(t.Context())
	call.Go(func() { r, err = w.Exec(ctx, Command{Script: "sleep " + mark}) })
	eventually(t, "it runs", running)
	cancel()
	if call.Wait(); err != nil || r.Stop != Cancelled {
		t.Error(describe(r), err)
	}

	call.Go(func() { _, err = w.Exec(t.Context(), Command{Script: "setsid sleep " + mark + " & wait"}) })
	eventually(t, "it runs", running)
	check(t, w.Close())
	if call.Wait(); !errors.Is(err, errWorkspaceClosed) || running() {
		t.Errorf("error %v, processes %v", err, marked(mark))
	}
}

func TestReadAndWrite(t *testing.T) {
	w := workspace(t, namespaces.get(t), WorkspaceSpec{})
	check(t, w.Write(t.Context(), "src", filetree.Tree{
		"a/b": text("12345"), "run": {Data: []byte("echo ran"), Mode: 0o755}, "link": {Link: "a"}, "empty": {Dir: true}, "none/x": {Removed: true},
	}))
	sh(t, w, `src/run; echo 6 >>src/link/b; touch src/empty/f src/a/c; ls src | xargs; chmod 0 src/a/b src/a`, "ran\na empty link run")
	if data, err := w.Read(t.Context(), "src/link/b", 7); err != nil || string(data) != "123456\n" {
		t.Errorf("%q, %v", data, err)
	}
	if data, err := w.Read(t.Context(), "/app/src/a/b", 3); !errors.Is(err, filetree.ErrTooLarge) || string(data) != "123" {
		t.Errorf("%q, %v", data, err)
	}
	if _, err := w.Read(t.Context(), "/bin/sh", 1<<24); err != nil {
		t.Error(err)
	}
	if _, err := w.Read(t.Context(), "missing", 1); !errors.Is(err, fs.ErrNotExist) {
		t.Error(err)
	}
	check(t, w.Write(t.Context(), "/", filetree.Tree{"/app/src/link/new": text("n"), "/app/src/empty": {Removed: true}, "/app/src/run": {Dir: true}}))
	sh(t, w, `cat src/a/new; test -d src/run -a ! -e src/empty`, "n")
	for _, name := range []string{"/usr/bin/x", "/proc/x", "/app/src/a/new/x", "/", "/a\x00"} {
		if err := w.Write(t.Context(), "/", filetree.Tree{name: text("x")}); !errors.As(err, new(*fs.PathError)) {
			t.Errorf("write %q: %v", name, err)
		}
	}
}

func TestLinksStayInTheWorkspace(t *testing.T) {
	host := t.TempDir()
	secret := write(t, host, "secret", "host")
	w := workspace(t, namespaces.get(t), WorkspaceSpec{})
	sh(t, w, fmt.Sprintf(`ln -s %s file; ln -s %s dir; ln -s ../../../..%[2]s up; ln -s loop loop; mkfifo pipe`, secret, host), "")
	names := []string{"file", "dir/secret", "up/secret", "loop", "pipe", "/dev/zero", "/app", "/proc/self/exe", "/proc/1/environ", "/proc/1/root/etc/hosts"}
	for fd := range 20 {
		names = append(names, fmt.Sprintf("/proc/1/fd/%d/etc/hosts", fd))
	}
	for _, name := range names {
		if data, err := w.Read(t.Context(), name, 10); !errors.As(err, new(*fs.PathError)) || len(data) > 0 {
			t.Errorf("read %s: %q, %v", name, data, err)
		}
	}
	for _, name := range []string{"dir/secret", "up/secret"} {
		if err := w.Write(t.Context(), "", filetree.Tree{name: text("x")}); !errors.As(err, new(*fs.PathError)) {
			t.Errorf("write %s: %v", name, err)
		}
	}
	check(t, w.Write(t.Context(), "", filetree.Tree{"file": text("own"), "up": {Removed: true}}))
	wantChanges(t, w, filetree.Tree{"/app/file": text("own"), "/app/dir": {Link: host}, "/app/loop": {Link: "loop"}})
	check(t, w.Save(t.Context(), t.TempDir()))
	if data, _ := os.ReadFile(secret); string(data) != "host" {
		t.Errorf("the host's file holds %q", data)
	}
}

func TestChangesAndLayers(t *testing.T) {
	s := namespaces.get(t)
	lower, upper := t.TempDir(), filepath.Join(t.TempDir(), "new")
	first := workspace(t, s, WorkspaceSpec{})
	sh(t, first, `mkdir -p gone/x remade/sub tofile; for f in same edit mode rm todir topipe gone/x/y remade/{a,b,sub/c}; do echo 1 >$f; done
		ln -s same link; touch -d @1000 same; chmod 4755 edit`, "")
	check(t, first.Save(t.Context(), lower))
	if err := first.Save(t.Context(), lower); err == nil {
		t.Error("saved over a layer")
	}

	second := workspace(t, s, WorkspaceSpec{Layers: []string{lower}})
	sh(t, second, `stat -c %Y same; stat -c %a edit; touch same; echo 2 >edit; chmod 600 mode; rm -r rm gone remade tofile todir topipe link
		ln -s same link; mkdir -p remade/sub todir empty new; echo 1 >remade/a; echo 3 | tee tofile todir/f new/$'\xff' >/tmp/t; mkfifo topipe`, "1000\n755")
	changes := filetree.Tree{
		"/app/edit": {Data: []byte("2\n"), Mode: 0o755}, "/app/mode": {Data: []byte("1\n"), Mode: 0o600},
		"/app/rm": {Removed: true}, "/app/gone": {Removed: true}, "/app/topipe": {Removed: true},
		"/app/remade/b": {Removed: true}, "/app/remade/sub/c": {Removed: true},
		"/app/tofile": text("3\n"), "/app/todir": {Dir: true}, "/app/todir/f": text("3\n"),
		"/app/empty": {Dir: true}, "/app/new/\xff": text("3\n"), "/tmp/t": text("3\n"),
	}
	wantChanges(t, second, changes)
	part, err := second.ChangesUnder(t.Context(), "remade", 0, "remade/sub")
	if err != nil || !reflect.DeepEqual(part, filetree.Tree{"/app/remade/b": {Removed: true}}) {
		t.Error(part, err)
	}

	// Both ways of carrying them over give the same files.
	const list = `find /app /tmp ! -type p -printf '%p %y %m %u\n' | sort; find /app -type f | sort | xargs cat`
	want := strings.TrimSpace(string(do(t, second, Command{Script: list}).Stdout))
	replayed := workspace(t, s, WorkspaceSpec{Layers: []string{lower}})
	check(t, replayed.Write(t.Context(), "/", changes))
	sh(t, replayed, list, want)
	check(t, second.Save(t.Context(), upper))
	var all sync.WaitGroup
	for range 4 {
		w := workspace(t, s, WorkspaceSpec{Layers: []string{lower, upper}})
		all.Go(func() {
			r, _ := w.Exec(t.Context(), Command{Script: list + "; rm -r /app/*"})
			wantOutput(t, r, want)
		})
	}
	all.Wait()
}

func TestTooManyChanges(t *testing.T) {
	s := namespaces.get(t)
	for _, script := range []string{"truncate -s 1T sparse", "mkdir -p $(printf 'd/%.0s' {1..200})", "head -c 600K /dev/zero >a; ln a b"} {
		w := workspace(t, s, WorkspaceSpec{Limits: Limits{DiskBytes: 1 << 20}})
		sh(t, w, script, "")
		_, err := w.Changes(t.Context(), 1<<20)
		if saved := w.Save(t.Context(), t.TempDir()); !errors.Is(err, filetree.ErrTooLarge) || !errors.Is(saved, filetree.ErrTooLarge) {
			t.Errorf("%s: changes: %v; save: %v", script, err, saved)
		}
	}
}

func TestWorkspaceCaps(t *testing.T) {
	over(t, []testBackend{namespaces, namespacesWithoutCgroups}, func(t *testing.T, s *Sandbox) {
		w := workspace(t, s, WorkspaceSpec{Limits: Limits{MemoryBytes: 32 << 20, DiskBytes: 4 << 20, OutputBytes: 1000, Processes: 16}})
		for script, want := range map[string]Stop{
			"f() { f | f & }; f; exec sleep 1000": TooManyProcesses,
			"yes":                                 Flooded,
			"head -c 64M /dev/zero | { tail -c 64M; } | sleep 1000":          OutOfMemory,
			"for i in {1..24}; do setsid sleep 1000 & done; exec sleep 1000": TooManyProcesses,
			"cat /dev/zero >big; sleep 1000":                                 OutOfDisk,
		} {
			if r := do(t, w, Command{Script: script}); r.Stop != want {
				t.Errorf("%s: %s; want %s", script, describe(r), want)
			}
			if want == OutOfDisk {
				if err := w.Write(t.Context(), "", filetree.Tree{"f": text("x")}); !errors.Is(err, unix.ENOSPC) {
					t.Error(err)
				}
			}
			sh(t, w, "sleep 0.06; rm -f big; echo usable", "usable")
		}
		if r := do(t, w, Command{Script: "seq 1000", OutputBytes: 100}); r.Stop != "" || len(r.Stdout) != 100 || !strings.HasSuffix(string(r.Stdout), "\n1000\n") {
			t.Error(describe(r))
		}

		sh(t, w, "(until test -e go; do sleep 0.01; done; head -c 64M /dev/zero | tail -c 64M | sleep 1000) &", "")
		check(t, w.Write(t.Context(), "", filetree.Tree{"go": {}}))
		eventually(t, "the background is killed", func() bool {
			w.turn.Lock()
			defer w.turn.Unlock()
			return w.idleStop != ""
		})
		if r := do(t, w, Command{Script: "true"}); r.Stop != "" || !strings.Contains(string(r.Stderr), "killed: out_of_memory") {
			t.Error(describe(r))
		}
	})
}

func TestCommandsCannotReachTheLauncher(t *testing.T) {
	w := workspace(t, namespaces.get(t), WorkspaceSpec{})
	// The signals below must be seen to be aimed at the workspace's own processes.
	sh(t, w, `tr -d '\0' </proc/1/cmdline`, launcherName+launcherArg)
	if t.Failed() {
		return
	}
	sh(t, w, `for s in {1..64}; do for task in /proc/1/task/*; do kill -$s ${task##*/}; done; done 2>/dev/null; echo sent`, "sent")
	sh(t, w, `for f in environ mem exe fd/3 root/etc/hosts; do head -c1 /proc/1/$f 2>/dev/null && echo $f; done; true`, "")
	sh(t, w, `exec 2>/dev/null; sleep 1000 & kill -9 -1; wait; echo alive`, "alive")
	if r := do(t, w, Command{Script: "kill -STOP $$", Timeout: 50 * time.Millisecond}); r.Stop != TimedOut {
		t.Error(describe(r))
	}
	sh(t, w, "echo kept >f", "")
	wantChanges(t, w, filetree.Tree{"/app/f": text("kept\n")})
}

func TestTheNextCommandInheritsNothingOfTheLauncher(t *testing.T) {
	w := workspace(t, namespaces.get(t), WorkspaceSpec{})
	for fd := range 24 {
		sh(t, w, fmt.Sprintf("ln -sfn /proc/self/fd/%d link", fd), "")
		if r := do(t, w, Command{Script: "echo entered", Dir: "link"}); len(r.Stdout) > 0 {
			t.Errorf("descriptor %d: %s", fd, describe(r))
		}
	}
	// The shell can be replaced only where /bin is a link, and not a mount.
	if target, _ := os.Readlink("/bin"); target != "" {
		check(t, w.Write(t.Context(), "/", filetree.Tree{"bin": {Dir: true}, "bin/bash": {Link: "/proc/self/exe"}}))
		if r := do(t, w, Command{Script: "true"}); r.Stop != Broken {
			t.Error(describe(r))
		}
	}
}

func TestABrokenWorkspaceIsNoHarnessError(t *testing.T) {
	s := namespaces.get(t)
	w := workspace(t, s, WorkspaceSpec{})
	sh(t, w, "cd /; rmdir app; touch app", "")
	if r := do(t, w, Command{Script: "true"}); r.Stop != Broken {
		t.Error(describe(r))
	}
	wantChanges(t, w, filetree.Tree{"/app": {}})

	check(t, w.launcher.Process.Kill())
	_, read := w.Read(t.Context(), "/app", 1)
	_, changes := w.Changes(t.Context(), 1)
	if r := do(t, w, Command{Script: "true"}); r.Stop != Broken || !errors.As(read, new(*fs.PathError)) || !errors.Is(changes, ErrBroken) {
		t.Error(describe(r), read, changes)
	}

	unused := workspace(t, s, WorkspaceSpec{})
	check(t, unused.launcher.Process.Kill())
	if _, err := unused.Changes(t.Context(), 1); err == nil || errors.Is(err, ErrBroken) {
		t.Errorf("before any command: %v", err)
	}
}

// As in a rootless container that has only one user.
func TestRootWithNoSpareUserHasWorkspaces(t *testing.T) {
	workspace(t, namespaces.get(t), WorkspaceSpec{})
	harness := actCommand("try a workspace")
	harness.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	if out, err := harness.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
}

func TestOtherBackendsRefuseWorkspaces(t *testing.T) {
	for _, name := range []string{None, Landlock, GVisor} {
		s := &Sandbox{name: name}
		_, opened := s.OpenWorkspace(t.Context(), WorkspaceSpec{})
		if err := s.SupportsWorkspaces(); err == nil || opened == nil || !strings.Contains(err.Error(), "--sandbox namespaces") {
			t.Errorf("%s: %v; %v", name, err, opened)
		}
	}
}
