package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// recipe is a list of system calls for a forked child, ending in execve.
//
// os/exec cannot run such calls between fork and exec. Making them in the
// launcher would put it under the program's limits and within its reach, and
// executing this binary once more would double the cost of a start.
type recipe struct {
	steps []step
	// pinned keeps what the steps point to on the heap and alive.
	pinned []any
	// The child writes to tell[1], which closes when it executes the program.
	tell [2]int
}

type step struct {
	what string
	trap uintptr
	args [6]uintptr
	// opens says that the call gives a descriptor, to be moved to openedFD.
	opens bool
}

// openedFD is where later steps find the descriptor that a step opened. It
// replaces one that the child has no use for.
const openedFD = controlFD

const sigsetBytes = 8

var errNUL = &execError{errors.New("a NUL byte in its arguments or environment")}

func newRecipe() (*recipe, error) {
	tell, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("socketpair: %w", err)
	}
	return &recipe{tell: tell}, nil
}

func (r *recipe) call(what string, trap uintptr, args ...uintptr) {
	s := step{what: what, trap: trap}
	copy(s.args[:], args)
	r.steps = append(r.steps, s)
}

func (r *recipe) open(what string, trap uintptr, args ...uintptr) {
	r.call(what, trap, args...)
	r.steps[len(r.steps)-1].opens = true
}

func (r *recipe) write(what string, fd int, text string) {
	r.call(what, unix.SYS_WRITE, uintptr(fd), r.text(text), uintptr(len(text)))
}

// handOver passes openedFD to the launcher.
func (r *recipe) handOver(what string) {
	rights := unix.UnixRights(openedFD)
	message := &unix.Msghdr{Iov: &unix.Iovec{Base: new(byte), Len: 1}, Iovlen: 1, Control: &rights[0]}
	message.SetControllen(len(rights))
	r.call(what, unix.SYS_SENDMSG, uintptr(r.tell[1]), pin(r, message))
}

func (r *recipe) text(s string) uintptr { return pin(r, &append([]byte(s), 0)[0]) }

func pin[T any](r *recipe, p *T) uintptr {
	r.pinned = append(r.pinned, p)
	return uintptr(unsafe.Pointer(p))
}

// spawn runs the steps in a child and has it execute the plan's program. It
// gives the descriptors that were handed over.
func (r *recipe) spawn(p *plan) (pid int, fds []int, err error) {
	if err := r.execute(p.Argv, p.Env); err != nil {
		return 0, nil, err
	}
	if pid, err = r.start(); err != nil {
		return 0, nil, err
	}
	fds, err = r.await()
	if err != nil {
		_, _ = unix.Wait4(pid, nil, 0, nil)
	}
	return pid, fds, err
}

// execute adds the last steps.
func (r *recipe) execute(words, variables []string) error {
	argv, badArg := syscall.SlicePtrFromStrings(words)
	env, badEnv := syscall.SlicePtrFromStrings(variables)
	if badArg != nil || badEnv != nil {
		r.discard()
		return errNUL
	}
	r.call("close descriptors", unix.SYS_CLOSE_RANGE, 3, ^uintptr(0), unix.CLOSE_RANGE_CLOEXEC)
	r.call("unblock signals", unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, pin(r, new(uint64)), 0, sigsetBytes)
	r.call("execute", unix.SYS_EXECVE, pin(r, argv[0]), pin(r, &argv[0]), pin(r, &env[0]))
	return nil
}

// start forks the child, for which await must then be called.
func (r *recipe) start() (pid int, err error) {
	// The thread stays locked for good: the child's death signal follows it.
	runtime.LockOSThread()
	err = withoutSignals(func() error {
		child, errno := fork(r.steps, uintptr(r.tell[1]), new([2]uint32))
		if errno != 0 {
			return errno
		}
		pid = int(child)
		return nil
	})
	runtime.KeepAlive(r)
	if err != nil {
		r.discard()
		return 0, fmt.Errorf("fork: %w", err)
	}
	unix.Close(r.tell[1])
	return pid, nil
}

func (r *recipe) discard() { closeFDs(r.tell[:]) }

func withoutSignals(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	all, before := unix.Sigset_t{Val: [16]uint64{^uint64(0)}}, unix.Sigset_t{}
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &all, &before); err != nil {
		return err
	}
	return errors.Join(f(), unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil))
}

// await reads the child's messages until it has executed the program or failed.
func (r *recipe) await() (fds []int, err error) {
	defer unix.Close(r.tell[0])
	failure, oob := make([]byte, 8), make([]byte, unix.CmsgSpace(4))
	for {
		n, oobn, _, _, err := unix.Recvmsg(r.tell[0], failure, oob, unix.MSG_CMSG_CLOEXEC)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return nil, fmt.Errorf("hear from the child: %w", err)
		case n == 0:
			return fds, nil
		case n == len(failure):
			failed := r.steps[binary.NativeEndian.Uint32(failure)]
			cause := unix.Errno(binary.NativeEndian.Uint32(failure[4:]))
			if failed.trap == unix.SYS_EXECVE {
				return nil, &execError{cause}
			}
			return nil, fmt.Errorf("%s: %w", failed.what, cause)
		default:
			fds = append(fds, parseRights(oob[:oobn])...)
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
	pid, _, errno = syscall.RawSyscall6(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0, 0, 0)
	if pid != 0 || errno != 0 {
		return pid, errno
	}
	for i := range steps {
		s := &steps[i]
		var fd uintptr
		fd, _, errno = syscall.RawSyscall6(s.trap, s.args[0], s.args[1], s.args[2], s.args[3], s.args[4], s.args[5])
		if errno == 0 && s.opens {
			_, _, errno = syscall.RawSyscall6(unix.SYS_DUP3, fd, openedFD, unix.O_CLOEXEC, 0, 0, 0)
		}
		if errno != 0 {
			failure[0], failure[1] = uint32(i), uint32(errno)
			break
		}
	}
	_, _, _ = syscall.RawSyscall6(unix.SYS_WRITE, tell, uintptr(unsafe.Pointer(failure)), unsafe.Sizeof(*failure), 0, 0, 0)
	for {
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, exitCannotExecute, 0, 0, 0, 0, 0)
	}
}
