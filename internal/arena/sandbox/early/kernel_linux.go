package early

import (
	"syscall"
	"unsafe"
)

// What package syscall lacks. A test compares each with x/sys/unix.
const (
	sysOpenTree     = 428
	sysMoveMount    = 429
	sysCloseRange   = 436
	sysMountSetattr = 442

	oPath        = 0x200000
	atWorkingDir = -100
	atEmptyPath  = 0x1000
	atRecursive  = 0x8000

	openTreeClone  = 1
	moveFromFD     = 4
	mountReadOnly  = 1
	mountNoSetuid  = 2
	mountNoDevices = 4
	mountNoExec    = 8

	closeRangeOnExec = 4
	sigSetMask       = 2
	limitTasks       = 6
	limitSignals     = 11
	capVersion       = 0x20080522
	setNoNewPrivs    = 38
	seccompFilter    = 1
	seccompListener  = 8
)

type capHeader struct {
	version uint32
	_       int32
}

type capSets struct{ effective, permitted, _ uint32 }

type mountAttr struct{ set, _, _, _ uint64 }

func errorOf(errno syscall.Errno) error {
	if errno != 0 {
		return errno
	}
	return nil
}

// cloneTree gives a detached copy of the mounts at and below path.
func cloneTree(path string) (int, error) {
	name, err := syscall.BytePtrFromString(path)
	if err != nil {
		return 0, err
	}
	here := atWorkingDir
	fd, _, errno := syscall.Syscall(sysOpenTree, uintptr(here), uintptr(unsafe.Pointer(name)), openTreeClone|syscall.O_CLOEXEC|atRecursive)
	return int(fd), errorOf(errno)
}

func moveTree(fd int, to string) error {
	name, err := syscall.BytePtrFromString(to)
	if err != nil {
		return err
	}
	here := atWorkingDir
	_, _, errno := syscall.Syscall6(sysMoveMount, uintptr(fd), uintptr(unsafe.Pointer(new(byte))), uintptr(here), uintptr(unsafe.Pointer(name)), moveFromFD, 0)
	return errorOf(errno)
}

// restrictMount sets attributes of a mount.
func restrictMount(dir int, path string, flags uintptr, set uint64) error {
	name, err := syscall.BytePtrFromString(path)
	if err != nil {
		return err
	}
	attr := mountAttr{set: set}
	_, _, errno := syscall.Syscall6(sysMountSetattr, uintptr(dir), uintptr(unsafe.Pointer(name)), flags, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	return errorOf(errno)
}

func setSignalMask(mask, before *uint64) error {
	_, _, errno := syscall.RawSyscall6(syscall.SYS_RT_SIGPROCMASK, sigSetMask, uintptr(unsafe.Pointer(mask)), uintptr(unsafe.Pointer(before)), SigsetBytes, 0, 0)
	return errorOf(errno)
}
