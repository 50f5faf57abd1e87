package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"skillforest/internal/arena/sandbox/early"
	"skillforest/internal/arena/sandbox/served"
)

// acts are the test programs. Each is bounded, so that it is harmless even
// where the sandbox fails to stop it.
var acts = map[string]func(args []string) error{
	"nothing":      func([]string) error { return nil },
	"escape":       func(args []string) error { return escapes[args[0]](readTargets()) },
	"every escape": playEscapes,
	"echo":         func([]string) error { _, err := io.Copy(os.Stdout, os.Stdin); return err },
	"env":          func([]string) error { _, err := fmt.Println(strings.Join(os.Environ(), "\n")); return err },
	"call":         func(args []string) error { return call(args[0]) },
	"sleep":        func([]string) error { return linger() },
	"die":          func([]string) error { return cmp.Or(unix.Kill(os.Getpid(), unix.SIGKILL), linger()) },
	"read": func(args []string) error {
		text, err := os.ReadFile(args[0])
		fmt.Print(string(text))
		return err
	},
	"litter": func([]string) error {
		for _, dir := range []string{os.Getenv("HOME"), os.TempDir()} {
			if err := os.Mkdir(filepath.Join(dir, "litter"), 0o700); err != nil {
				return err
			}
		}
		return nil
	},
	"print": func(args []string) error {
		stream := map[string]*os.File{"stdout": os.Stdout, "stderr": os.Stderr}[args[0]]
		_, err := stream.WriteString("head" + strings.Repeat(".", number(args[1])) + "tail")
		return err
	},
	"signal a child": func([]string) error {
		child := actCommand("sleep")
		if err := cmp.Or(child.Start(), child.Process.Signal(unix.SIGTERM)); err != nil {
			return err
		}
		fmt.Println(child.Wait())
		return nil
	},
	// It leaves a child in a new session, calls the endpoint, and stays or not.
	"daemon": func(args []string) error {
		child := actCommand("sleep", args[0])
		child.SysProcAttr = &syscall.SysProcAttr{Setsid: args[1] == "setsid"}
		if err := cmp.Or(child.Start(), call("/started")); err != nil || args[2] != "stay" {
			return err
		}
		return linger()
	},

	// The hogs wait to be stopped, whether or not they got what they asked for.
	"hog": func(args []string) error {
		if err := hogs[args[0]](); args[1] == "go" {
			return err
		}
		return linger()
	},

	"victim": func([]string) error {
		_ = unix.Prctl(unix.PR_SET_PTRACER, unix.PR_SET_PTRACER_ANY, 0, 0, 0) // fails where there is no Yama to satisfy
		fmt.Println("ready")
		_, err := io.Copy(io.Discard, os.Stdin)
		return err
	},
	"mount proc":        func([]string) error { return unix.Mount("proc", "/proc", "proc", 0, "") },
	"workspace":         playWorkspace,
	"harness":           playHarness,
	"open":              func(args []string) error { return printOpened(args[0]) },
	"open where denied": playOpen,
	"try a workspace": func([]string) error {
		return (&Sandbox{name: Namespaces, prepare: prepareNamespaces}).SupportsWorkspaces()
	},
}

const (
	hogMemoryBytes = 192 << 20
	hogDiskBytes   = 4 << 20
	hogProcesses   = 64
)

var hogs = map[string]func() error{
	"memory":        func() error { return touch(unix.MAP_PRIVATE) },
	"shared memory": func() error { return touch(unix.MAP_SHARED) },
	"one file":      func() error { return fill(1, func(f *os.File) error { return f.Close() }) },
	"many files":    func() error { return fill(16, func(f *os.File) error { return f.Close() }) },
	"deleted files": func() error {
		return fill(16, func(f *os.File) error {
			_, err := unix.Dup(int(f.Fd()))
			return cmp.Or(err, os.Remove(f.Name()))
		})
	},
	"an unlistable folder": func() error {
		hidden := filepath.Join(os.TempDir(), "hidden")
		if err := cmp.Or(os.Mkdir(hidden, 0o300), os.Setenv("TMPDIR", hidden)); err != nil {
			return err
		}
		return fill(16, func(f *os.File) error { return f.Close() })
	},
	"processes": func() error {
		for range hogProcesses {
			if _, err := syscall.ForkExec("/bin/sleep", []string{"sleep", "120"}, nil); err != nil {
				return err
			}
		}
		return nil
	},
}

func touch(sharing int) error {
	memory, err := unix.Mmap(-1, 0, hogMemoryBytes, unix.PROT_READ|unix.PROT_WRITE, sharing|unix.MAP_ANON)
	for i := 0; i < len(memory); i += os.Getpagesize() {
		memory[i] = 1
	}
	return err
}

func fill(files int, then func(*os.File) error) error {
	for range files {
		f, err := os.CreateTemp("", "")
		if err != nil {
			return err
		}
		_, err = f.Write(bytes.Repeat([]byte{1}, hogDiskBytes/files))
		if err := cmp.Or(err, then(f)); err != nil {
			return err
		}
	}
	return nil
}

func linger() error {
	time.Sleep(patience)
	return errors.New("nobody stopped me")
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func call(path string) error {
	response, err := http.Get(os.Getenv("URL") + path)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(os.Stdout, response.Body)
	return err
}

// playHarness runs a daemon, marked by $MARK, and says when it has started.
func playHarness(args []string) error {
	s, err := Open(context.Background(), args[0])
	if err != nil {
		return err
	}
	spec := act(args[1], "daemon", os.Getenv("MARK"), args[2], "stay")
	spec.Serve = served.By(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fmt.Println("started") }))
	_, err = s.Run(context.Background(), spec)
	return err
}

// playOpen opens a backend on a machine that denies namespaces as Docker does,
// and perhaps Landlock too.
func playOpen(args []string) error {
	denied := map[uint32]rule{
		unix.SYS_CLONE:  ifClear(0, unix.CLONE_NEWUSER, allow, deny),
		unix.SYS_CLONE3: fail(unix.ENOSYS),
	}
	if args[1] == "no landlock" {
		denied[unix.SYS_LANDLOCK_CREATE_RULESET] = fail(unix.ENOSYS)
	}
	code := policy(denied).compile()
	code[len(code)-1] = allow[0]
	filter := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	if err := early.WithoutSignals(func() error { // for its hold on the thread
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return err
		}
		return errnoOf(unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&filter))))
	}); err != nil {
		return err
	}
	return printOpened(args[0])
}

func printOpened(name string) error {
	s, err := Open(context.Background(), name)
	if err == nil {
		fmt.Println(s.Name(), s.Caveats())
	}
	return err
}

func errnoOf(_, _ uintptr, errno unix.Errno) error {
	if errno != 0 {
		return errno
	}
	return nil
}

func startVictim(env ...string) (victim *exec.Cmd, stop func(), err error) {
	victim = actCommand("victim")
	victim.Env = env
	stdin, errIn := victim.StdinPipe()
	stdout, errOut := victim.StdoutPipe()
	if err := cmp.Or(errIn, errOut, victim.Start()); err != nil {
		return nil, nil, err
	}
	_, err = stdout.Read(make([]byte, 16))
	return victim, func() {
		stdin.Close()
		_ = victim.Wait()
	}, err
}
