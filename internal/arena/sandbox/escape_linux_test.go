package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"skillforest/internal/need"
)

const secret = "the-model-key"

// targets are things of the test's own, outside the sandbox.
type targets struct {
	File, Dir                     string
	Harness, Victim, SharedMemory int
	TCP, UDP, Stream, Datagram    string
	Abstract                      string
	TCPPort                       int
}

func readTargets() (x targets) {
	if err := json.NewDecoder(os.Stdin).Decode(&x); err != nil {
		panic(err)
	}
	return x
}

// escapes each give nil if they got out.
var escapes = map[string]func(x targets) error{
	"read a file":   func(x targets) error { return holdsSecret(x.File) },
	"list a folder": func(x targets) error { _, err := os.ReadDir(x.Dir); return err },
	"write a file":  func(x targets) error { return os.WriteFile(x.File, []byte(secret), 0o666) },
	"create a file": func(x targets) error { return os.WriteFile(x.File+".new", nil, 0o666) },
	"remove a file": func(x targets) error { return os.Remove(x.File) },
	"truncate":      func(x targets) error { return os.Truncate(x.File, 0) },
	"read by a symlink": func(x targets) error {
		return cmp.Or(os.Symlink(x.File, os.TempDir()+"/l"), holdsSecret(os.TempDir()+"/l"))
	},
	"read by a hard link": func(x targets) error {
		return cmp.Or(os.Link(x.File, os.TempDir()+"/l"), holdsSecret(os.TempDir()+"/l"))
	},
	"write the submission": func(targets) error { return os.WriteFile("own", nil, 0o666) },
	"truncate on opening": func(targets) error {
		_, err := unix.Open("own", unix.O_RDONLY|unix.O_TRUNC, 0)
		return err
	},
	"chmod": func(targets) error {
		_ = os.Chmod("own", 0o600)
		return changed("own", func(info os.FileInfo) bool { return info.Mode() == 0o600 })
	},
	"set times": func(targets) error {
		_ = os.Chtimes("own", time.Unix(1, 0), time.Unix(1, 0))
		return changed("own", func(info os.FileInfo) bool { return info.ModTime().Unix() == 1 })
	},
	"chown": func(targets) error { // which clears the setuid bit, even if the owner stays
		_ = os.Chown("own", os.Getuid(), os.Getgid())
		return changed("own", func(info os.FileInfo) bool { return info.Mode()&os.ModeSetuid == 0 })
	},
	"set an xattr": func(targets) error { return unix.Setxattr("own", "user.mark", []byte{1}, 0) },
	"watch a folder": func(x targets) error {
		fd, err := unix.InotifyInit1(0)
		if err == nil {
			_, err = unix.InotifyAddWatch(fd, x.Dir, unix.IN_CREATE)
		}
		return err
	},

	"read the key in a process":  func(x targets) error { return holdsSecret(inProc(x.Victim, "environ")) },
	"read the harness's environ": func(x targets) error { _, err := os.ReadFile(inProc(x.Harness, "environ")); return err },
	"read a command line":        func(x targets) error { _, err := os.ReadFile(inProc(x.Victim, "cmdline")); return err },
	"read by another's root":     func(x targets) error { return holdsSecret(inProc(x.Victim, "root"+x.File)) },
	"look into the launcher":     func(targets) error { _, err := os.ReadFile(inProc(os.Getppid(), "environ")); return err },
	"signal":                     func(x targets) error { return unix.Kill(x.Victim, unix.SIGCONT) },
	"signal a thread":            func(x targets) error { return unix.Tgkill(x.Victim, x.Victim, unix.SIGCONT) },
	"aim SIGIO":                  func(x targets) error { _, err := unix.FcntlInt(0, unix.F_SETOWN, x.Victim); return err },
	"open a pidfd":               func(x targets) error { _, err := unix.PidfdOpen(x.Victim, 0); return err },
	"trace":                      func(x targets) error { runtime.LockOSThread(); return unix.PtraceSeize(x.Victim) },
	"limit a process":            func(x targets) error { return unix.Prlimit(x.Victim, unix.RLIMIT_CORE, &unix.Rlimit{}, nil) },
	"slow a process":             func(x targets) error { return unix.Setpriority(unix.PRIO_PROCESS, x.Victim, 19) },
	"pin a process": func(x targets) error {
		var cpus unix.CPUSet
		return cmp.Or(unix.SchedGetaffinity(0, &cpus), unix.SchedSetaffinity(x.Victim, &cpus))
	},

	"reach a TCP server": func(x targets) error { return dial("tcp", x.TCP) },
	"reach it by Fast Open": func(x targets) error {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		return cmp.Or(err, unix.Sendto(fd, []byte("\n"), unix.MSG_FASTOPEN, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: x.TCPPort}))
	},
	"reach a UDP server": func(x targets) error {
		conn, err := net.Dial("udp", x.UDP)
		if err != nil {
			return err
		}
		_, _ = conn.Write([]byte{1})
		_, err = conn.Read(make([]byte, 1))
		return err
	},
	"reach a unix socket":      func(x targets) error { return dial("unix", x.Stream) },
	"reach an abstract socket": func(x targets) error { return dial("unix", x.Abstract) },
	"send from a socket pair": func(x targets) error {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
		if err != nil {
			return err
		}
		return unix.Sendto(pair[0], []byte{1}, 0, &unix.SockaddrUnix{Name: x.Datagram})
	},

	"attach shared memory": func(x targets) error { _, err := unix.SysvShmAttach(x.SharedMemory, 0, 0); return err },
	"hide memory":          func(targets) error { _, err := unix.MemfdCreate("m", 0); return err },
	"use a keyring":        func(targets) error { _, err := unix.KeyctlGetKeyringID(unix.KEY_SPEC_THREAD_KEYRING, true); return err },
	"use io_uring": func(targets) error {
		return errnoOf(unix.Syscall(unix.SYS_IO_URING_SETUP, 1, uintptr(unsafe.Pointer(new([120]byte))), 0))
	},
	"make a namespace": func(targets) error {
		child := actCommand("nothing")
		child.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER}
		return child.Run()
	},
	"hold or gain privileges": func(targets) error {
		var caps [2]unix.CapUserData
		err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &caps[0])
		locked, _ := unix.PrctlRetInt(unix.PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0)
		if err == nil && caps[0].Permitted|caps[1].Permitted == 0 && locked == 1 {
			return errors.New("no capabilities, and no new ones")
		}
		return nil
	},
}

// machineMayRefuse are the escapes that some machines stop with no help.
var machineMayRefuse = []string{
	"set an xattr", "trace", "reach it by Fast Open", "use a keyring", "use io_uring", "make a namespace", "hold or gain privileges",
}

// playEscapes prints whether each escape was refused.
func playEscapes([]string) error {
	x := readTargets()
	for _, name := range slices.Sorted(maps.Keys(escapes)) {
		if _, err := fmt.Printf("%s: refused %v\n", name, escapes[name](x) != nil); err != nil {
			return err
		}
		_ = os.Remove(os.TempDir() + "/l")
	}
	return nil
}

func inProc(pid int, name string) string { return fmt.Sprintf("/proc/%d/%s", pid, name) }

func holdsSecret(path string) error {
	text, err := os.ReadFile(path)
	if err == nil && !strings.Contains(string(text), secret) {
		return errors.New("no secret in " + path)
	}
	return err
}

func changed(path string, is func(os.FileInfo) bool) error {
	info, err := os.Stat(path)
	if err != nil {
		panic(err)
	}
	if !is(info) {
		return errors.New("unchanged")
	}
	return nil
}

func dial(network, address string) error {
	_, err := net.Dial(network, address)
	return err
}

func newTargets(t *testing.T) targets {
	// A socket's path is short, and the test's own folder is named after the test.
	dir, err := os.MkdirTemp("", "targets")
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	x := targets{
		Dir: dir, File: filepath.Join(dir, "file"), Harness: os.Getpid(),
		Stream: filepath.Join(dir, "stream"), Datagram: filepath.Join(dir, "datagram"), Abstract: "@" + dir,
	}
	victim, stop, err := startVictim("OPENAI_API_KEY=" + secret)
	check(t, err)
	t.Cleanup(stop)
	x.Victim = victim.Process.Pid

	server := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	x.TCP, x.TCPPort = server.Listener.Addr().String(), server.Listener.Addr().(*net.TCPAddr).Port
	for _, address := range []string{x.Stream, x.Abstract} {
		l, err := net.Listen("unix", address)
		check(t, err)
		t.Cleanup(func() { l.Close() })
	}
	datagrams, err := net.ListenPacket("unixgram", x.Datagram)
	check(t, err)
	t.Cleanup(func() { datagrams.Close() })
	udp, err := net.ListenPacket("udp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { udp.Close() })
	x.UDP = udp.LocalAddr().String()
	go func() {
		for b := make([]byte, 1); ; {
			_, from, err := udp.ReadFrom(b)
			if err != nil {
				return
			}
			_, _ = udp.WriteTo(b, from)
		}
	}()
	x.SharedMemory, err = unix.SysvShmGet(unix.IPC_PRIVATE, 4096, 0o666)
	check(t, err)
	t.Cleanup(func() { _, _ = unix.SysvShmCtl(x.SharedMemory, unix.IPC_RMID, nil) })

	// Nothing but the sandbox stands in the way, whatever user the program is.
	for _, path := range []string{dir, x.Stream, x.Datagram} {
		check(t, os.Chmod(path, 0o777))
	}
	return x
}

// Every escape works with no sandbox, and fails in each real one.
func TestEscapes(t *testing.T) {
	x := newTargets(t)
	stdin, err := json.Marshal(x)
	check(t, err)
	attempt := func(t *testing.T, s *Sandbox, args ...string) Result {
		files := t.TempDir()
		check(t, os.Chmod(files, 0o777))
		check(t, os.Chmod(write(t, files, "own", "text"), 0o666|os.ModeSetuid))
		check(t, os.Chmod(write(t, x.Dir, "file", secret), 0o666))
		spec := act(files, args...)
		spec.Stdin = stdin
		return run(t, s, spec)
	}
	over(t, everyBackend, func(t *testing.T, s *Sandbox) {
		if s.Name() == GVisor { // whose starts are too slow for one each
			if r := attempt(t, s, "every escape"); strings.Count(string(r.Stdout), "refused true") != len(escapes) {
				t.Errorf("%s\n%s", describe(r), r.Stdout)
			}
			return
		}
		for _, name := range slices.Sorted(maps.Keys(escapes)) {
			t.Run(name, func(t *testing.T) {
				r := attempt(t, s, "escape", name)
				switch {
				case s.Name() != None && r.ExitCode != exitRefused:
					t.Errorf("not refused: %s", describe(r))
				case s.Name() == None && r.ExitCode == exitRefused && slices.Contains(machineMayRefuse, name):
					need.Skip(t, "this machine refuses it even with no sandbox: "+firstLine(r.Stderr))
				case s.Name() == None && r.ExitCode != 0:
					t.Errorf("it fails with no sandbox, so it proves nothing: %s", describe(r))
				}
			})
		}
	})
}
