package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"skillforest/internal/arena/sandbox/early"
)

const (
	// rootCapabilities reach only what belongs to the commands' one user.
	rootCapabilities = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
		1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID
	maxArgumentBytes = 120 << 10 // under the kernel's limit on one argument
	// killRounds bounds the chase of a session that forks into new process groups.
	killRounds = 8
)

// makeUsers makes a user namespace whose root is the user who runs commands.
func makeUsers(p *plan) (int, error) {
	r, err := early.NewRecipe()
	if err != nil {
		return 0, err
	}
	r.ChangeUser(&p.Plan)
	r.Call("own /proc/self", unix.SYS_PRCTL, unix.PR_SET_DUMPABLE, 1)
	r.Call("unshare", unix.SYS_UNSHARE, unix.CLONE_NEWUSER)
	here := unix.AT_FDCWD
	for _, file := range [][2]string{
		{"setgroups", "deny"},
		{"uid_map", fmt.Sprintf("0 %d 1", cmp.Or(p.UID, os.Geteuid()))},
		{"gid_map", fmt.Sprintf("0 %d 1", cmp.Or(p.UID, os.Getegid()))},
	} {
		r.Open("open "+file[0], unix.SYS_OPENAT, uintptr(here), r.Text("/proc/self/"+file[0]), unix.O_WRONLY)
		r.Write("write "+file[0], early.OpenedFD, file[1])
	}
	r.Open("open it", unix.SYS_OPENAT, uintptr(here), r.Text("/proc/self/ns/user"), unix.O_RDONLY)
	r.HandOver("hand it over")
	r.Call("exit", unix.SYS_EXIT_GROUP, 0)
	pid, err := r.Start()
	if err != nil {
		return 0, err
	}
	fds, err := r.Await()
	_, _ = unix.Wait4(pid, nil, 0, nil)
	if len(fds) != 1 {
		return 0, cmp.Or(err, errors.New("its maker died"))
	}
	return fds[0], nil
}

// disposition is the kernel's struct sigaction, of which the handler comes first.
type disposition [4]uintptr

// catchable are the signals that a process can ignore, less the two that are
// harmless and that the launcher needs.
func catchable() (signals []uintptr) {
	for s := unix.Signal(1); s <= maxSignal; s++ {
		if s != unix.SIGKILL && s != unix.SIGSTOP && s != unix.SIGCHLD && s != unix.SIGURG {
			signals = append(signals, uintptr(s))
		}
	}
	return signals
}

// ignoreSignals goes behind the back of Go's runtime, which would keep its
// handlers for SIGSEGV and the like, and crash on one that a command sent.
func ignoreSignals() error {
	const sigIgn = 1
	for _, s := range catchable() {
		_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, s, uintptr(unsafe.Pointer(&disposition{sigIgn})), 0, early.SigsetBytes, 0, 0)
		if errno != 0 {
			return fmt.Errorf("ignore signal %d: %w", s, errno)
		}
	}
	return nil
}

// exec starts a command. It does not wait even for the execve, since another
// command's leftovers can stop the child before then.
func (k *keeper) exec(c request, fds []int) {
	ended := make(chan unix.WaitStatus, 1)
	stderr, err := unix.FcntlInt(uintptr(fds[1]), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		_ = k.wire.send(reply{Failure: failureOf(err)})
		return
	}
	r, err := k.commandRecipe(c, fds)
	if err == nil {
		k.mu.Lock()
		k.shell, err = r.Start()
		k.ended = ended
		k.mu.Unlock()
	}
	select {
	case k.forked <- struct{}{}:
	default:
	}
	go func() {
		answer := reply{Status: early.ExitCannotExecute << 8}
		if err == nil {
			_, err = r.Await()
			answer.Status = <-ended
		}
		if errors.Is(err, early.ErrNUL) || errors.Is(err, errLongScript) || errors.Is(err, errNoDir) {
			complain(stderr, err)
		} else if err != nil {
			answer.Unstartable = err.Error()
		}
		unix.Close(stderr)
		_ = k.wire.send(answer)
	}()
}

func complain(stderr int, err error) {
	_, _ = unix.Write(stderr, fmt.Appendf(nil, "sandbox: %.1000v\n", err))
}

// These fail one command, and leave the workspace as it was.
var (
	errLongScript = fmt.Errorf("the command and its variables are longer than %d KiB; put it in a file", maxScriptBytes>>10)
	errNoDir      = errors.New("no such folder")
)

const maxScriptBytes = 8 * maxArgumentBytes

func (k *keeper) commandRecipe(c request, fds []int) (*early.Recipe, error) {
	if len(c.Script)+len(strings.Join(c.Env, " ")) > maxScriptBytes {
		return nil, errLongScript
	}
	if c.Path == k.plan.Dir {
		if dir, err := k.makeFolder(c.Path); err == nil {
			unix.Close(dir)
		}
	} else if info, err := os.Stat(c.Path); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%w: %q", errNoDir, c.Path)
	}
	shell := slices.IndexFunc(shells, isExecutable)
	if shell < 0 {
		return nil, errors.New("it has neither bash nor sh")
	}
	for _, fd := range fds {
		if err := k.give(fd, ""); err != nil { // or /dev/stderr could not be opened
			return nil, err
		}
	}

	r, err := early.RestrictBy(&k.plan.Plan, k.hostProc, workspaceOpenFiles)
	if err != nil {
		return nil, err
	}
	for to, from := range []int{append(fds, k.null)[2], fds[0], fds[1]} {
		r.Call("connect a pipe", unix.SYS_DUP3, uintptr(from), uintptr(to), 0)
	}
	for _, s := range catchable() {
		r.Call("restore a signal", unix.SYS_RT_SIGACTION, s, early.Pin(r, &disposition{}), 0, early.SigsetBytes)
	}
	r.Limit(unix.RLIMIT_NPROC, uint64(k.plan.Limits.Processes+early.LauncherTasks))
	r.ChangeUser(&k.plan.Plan)
	// Until the execve, this child holds the launcher's descriptors.
	r.Call("hide from other commands", unix.SYS_PRCTL, unix.PR_SET_DUMPABLE, 0)
	r.Call("become root", unix.SYS_SETNS, uintptr(k.users), unix.CLONE_NEWUSER)
	r.KeepOnly(rootCapabilities)
	// Earlier commands may have made the folder or the shell a link into /proc/self/fd.
	r.Call("close descriptors", unix.SYS_CLOSE_RANGE, 3, uintptr(r.Tell[1]-1), 0)
	r.Call("close descriptors", unix.SYS_CLOSE_RANGE, uintptr(r.Tell[1]+1), ^uintptr(0), 0)
	r.Call("enter "+c.Path, unix.SYS_CHDIR, r.Text(c.Path))
	r.Filter(k.filter, 0)
	return r, r.Execute(shellWords(shells[shell], c.Script), lastOfEach(slices.Concat(k.plan.Env, c.Env)))
}

// shellWords passes a script that is too long for one argument in several.
func shellWords(shell, script string) []string {
	if len(script) <= maxArgumentBytes {
		return []string{shell, "-c", script}
	}
	words := []string{shell, "-c", `eval "set --; $1$2$3$4$5$6$7$8"`, shell}
	for part := range slices.Chunk([]byte(script), maxArgumentBytes) {
		words = append(words, string(part))
	}
	return words
}

// reap buries children, adopted ones too.
func (k *keeper) reap() {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WALL, nil)
		if errors.Is(err, unix.ECHILD) {
			<-k.forked
		}
		k.mu.Lock()
		if pid == k.shell && k.ended != nil {
			k.ended <- status
			k.ended = nil
		}
		k.mu.Unlock()
	}
}

// killCommand kills the latest command's session, which is its process group and
// any that timeout or job control has made.
func (k *keeper) killCommand() {
	if k.shell == 0 {
		return
	}
	_ = unix.Kill(k.shell, unix.SIGKILL) // it may not have made its session yet
	_ = unix.Kill(-k.shell, unix.SIGKILL)
	for round, found := 0, true; found && round < killRounds; round++ {
		found = false
		for _, name := range namesIn(k.proc, ".") {
			pid, _ := strconv.Atoi(name)
			if session, _ := unix.Getsid(pid); pid > 1 && session == k.shell {
				if group, _ := unix.Getpgid(pid); group > 1 {
					found = unix.Kill(-group, unix.SIGKILL) == nil || found
				}
			}
		}
	}
}

// killEverything returns when the launcher is the only process left.
func killEverything() {
	for unix.Kill(-1, unix.SIGKILL) == nil {
		time.Sleep(time.Millisecond)
	}
}
