package early

import (
	"errors"
	"runtime"
	"syscall"
	"unsafe"
)

// Recipe is a list of system calls for a forked child, ending in execve.
//
// os/exec cannot run such calls between fork and exec. Making them in the
// launcher would put it under the program's limits and within its reach, and
// executing this binary once more would double the cost of a start.
type Recipe struct {
	steps []step
	// pinned keeps what the steps point to on the heap and alive.
	pinned []any
	// The child writes to Tell[1], which closes when it executes the program.
	Tell [2]int
}

type step struct {
	what string
	trap uintptr
	args [6]uintptr
	// opens says that the call gives a descriptor, to be moved to OpenedFD.
	opens bool
}

// OpenedFD is where later steps find the descriptor that a step opened. It
// replaces one that the child has no use for.
const OpenedFD = ControlFD

const SigsetBytes = 8

var ErrNUL = &ExecError{errors.New("a NUL byte in its arguments or environment")}

func NewRecipe() (*Recipe, error) {
	tell, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_SEQPACKET|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, failed("socketpair", err)
	}
	return &Recipe{Tell: tell}, nil
}

func (r *Recipe) Call(what string, trap uintptr, args ...uintptr) {
	s := step{what: what, trap: trap}
	copy(s.args[:], args)
	r.steps = append(r.steps, s)
}

func (r *Recipe) Open(what string, trap uintptr, args ...uintptr) {
	r.Call(what, trap, args...)
	r.steps[len(r.steps)-1].opens = true
}

func (r *Recipe) Write(what string, fd int, text string) {
	r.Call(what, syscall.SYS_WRITE, uintptr(fd), r.Text(text), uintptr(len(text)))
}

// HandOver passes OpenedFD to the launcher.
func (r *Recipe) HandOver(what string) {
	rights := syscall.UnixRights(OpenedFD)
	message := &syscall.Msghdr{Iov: &syscall.Iovec{Base: new(byte), Len: 1}, Iovlen: 1, Control: &rights[0]}
	message.SetControllen(len(rights))
	r.Call(what, syscall.SYS_SENDMSG, uintptr(r.Tell[1]), Pin(r, message))
}

func (r *Recipe) Text(s string) uintptr { return Pin(r, &append([]byte(s), 0)[0]) }

func Pin[T any](r *Recipe, p *T) uintptr {
	r.pinned = append(r.pinned, p)
	return uintptr(unsafe.Pointer(p))
}

// Spawn runs the steps in a child and has it execute the plan's program. It
// gives the descriptors that were handed over.
func (r *Recipe) Spawn(p *Plan) (pid int, fds []int, err error) {
	if err := r.Execute(p.Argv, p.Env); err != nil {
		return 0, nil, err
	}
	if pid, err = r.Start(); err != nil {
		return 0, nil, err
	}
	fds, err = r.Await()
	if err != nil {
		_, _ = syscall.Wait4(pid, nil, 0, nil)
	}
	return pid, fds, err
}

// Execute adds the last steps.
func (r *Recipe) Execute(words, variables []string) error {
	argv, badArg := syscall.SlicePtrFromStrings(words)
	env, badEnv := syscall.SlicePtrFromStrings(variables)
	if badArg != nil || badEnv != nil {
		r.discard()
		return ErrNUL
	}
	r.Call("close descriptors", sysCloseRange, 3, ^uintptr(0), closeRangeOnExec)
	r.Call("unblock signals", syscall.SYS_RT_SIGPROCMASK, sigSetMask, Pin(r, new(uint64)), 0, SigsetBytes)
	r.Call("execute", syscall.SYS_EXECVE, Pin(r, argv[0]), Pin(r, &argv[0]), Pin(r, &env[0]))
	return nil
}

// Start forks the child, for which Await must then be called.
func (r *Recipe) Start() (pid int, err error) {
	// The thread stays locked for good: the child's death signal follows it.
	runtime.LockOSThread()
	err = WithoutSignals(func() error {
		child, errno := fork(r.steps, uintptr(r.Tell[1]), new([2]uint32))
		if errno != 0 {
			return errno
		}
		pid = int(child)
		return nil
	})
	runtime.KeepAlive(r)
	if err != nil {
		r.discard()
		return 0, failed("fork", err)
	}
	syscall.Close(r.Tell[1])
	return pid, nil
}

func (r *Recipe) discard() { CloseFDs(r.Tell[:]) }

func WithoutSignals(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	all, before := ^uint64(0), uint64(0)
	if err := setSignalMask(&all, &before); err != nil {
		return err
	}
	return errors.Join(f(), setSignalMask(&before, nil))
}

// Await reads the child's messages until it has executed the program or failed.
func (r *Recipe) Await() (fds []int, err error) {
	defer syscall.Close(r.Tell[0])
	var why [2]uint32
	failure, oob := (*[8]byte)(unsafe.Pointer(&why))[:], make([]byte, syscall.CmsgSpace(4))
	for {
		n, oobn, _, _, err := syscall.Recvmsg(r.Tell[0], failure, oob, syscall.MSG_CMSG_CLOEXEC)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return nil, failed("hear from the child", err)
		case n == 0:
			return fds, nil
		case n == len(failure):
			last, cause := r.steps[why[0]], syscall.Errno(why[1])
			if last.trap == syscall.SYS_EXECVE {
				return nil, &ExecError{cause}
			}
			return nil, failed(last.what, cause)
		default:
			fds = append(fds, ParseRights(oob[:oobn])...)
		}
	}
}

// fork returns only in the parent. The child has one thread and a frozen copy
// of the Go runtime: it must not allocate, grow its stack, take a signal or
// store a pointer.
//
//go:nosplit
//go:norace
//go:nocheckptr
func fork(steps []step, tell uintptr, failure *[2]uint32) (pid uintptr, errno syscall.Errno) {
	pid, _, errno = syscall.RawSyscall6(syscall.SYS_CLONE, uintptr(syscall.SIGCHLD), 0, 0, 0, 0, 0)
	if pid != 0 || errno != 0 {
		return pid, errno
	}
	for i := range steps {
		s := &steps[i]
		var fd uintptr
		fd, _, errno = syscall.RawSyscall6(s.trap, s.args[0], s.args[1], s.args[2], s.args[3], s.args[4], s.args[5])
		if errno == 0 && s.opens {
			_, _, errno = syscall.RawSyscall6(syscall.SYS_DUP3, fd, OpenedFD, syscall.O_CLOEXEC, 0, 0, 0)
		}
		if errno != 0 {
			failure[0], failure[1] = uint32(i), uint32(errno)
			break
		}
	}
	_, _, _ = syscall.RawSyscall6(syscall.SYS_WRITE, tell, uintptr(unsafe.Pointer(failure)), unsafe.Sizeof(*failure), 0, 0, 0)
	for {
		_, _, _ = syscall.RawSyscall6(syscall.SYS_EXIT_GROUP, ExitCannotExecute, 0, 0, 0, 0, 0)
	}
}
