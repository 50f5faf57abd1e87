package early

import (
	"io"
	"os"
	"syscall"
	"unsafe"
)

const (
	EndpointPort = 8080
	HostName     = "sandbox"
	// LauncherTasks is room in RLIMIT_NPROC for the launcher's threads, and for
	// the program to go far enough over its cap that the watchdog sees it.
	LauncherTasks = 16
)

func init() {
	if len(os.Args) == 2 && os.Args[1] == Arg {
		Launch(launch)
	}
}

// launch is the whole life of a launcher under namespaces. It runs as PID 1.
func launch(harness *os.File) error {
	p, err := readPlan(harness)
	if err != nil {
		return failed("read the plan", err)
	}
	pid, err := start(p)
	if err != nil {
		return Blame(p, err)
	}
	go Reap(pid, func(status syscall.WaitStatus) Report { return Report{Status: &status} })
	_, _ = io.Copy(io.Discard, harness)
	return nil // the kernel kills a PID namespace with its first process
}

func start(p *Plan) (pid int, err error) {
	r, err := Restrict(p, MaxOpenFiles)
	if err != nil {
		return 0, err
	}
	if err := enterRoot(p); err != nil {
		return 0, err
	}
	if err := syscall.Sethostname([]byte(HostName)); err != nil {
		return 0, failed("set the host name", err)
	}
	if err := GivePipes(p); err != nil {
		return 0, err
	}
	if err := HandOut("/tmp"); err != nil {
		return 0, err
	}

	r.Limit(limitTasks, uint64(p.Processes+LauncherTasks))
	r.DropPrivileges(p)
	r.Filter(p.Filter, 0)
	pid, _, err = r.Spawn(p)
	return pid, err
}

// GivePipes lets the spare user open /dev/stderr and the like.
func GivePipes(p *Plan) error {
	for fd := 0; fd < 3 && p.UID != 0; fd++ {
		if err := syscall.Fchown(fd, p.UID, p.UID); err != nil {
			return failed("give the program its pipes", err)
		}
	}
	return nil
}

// HandOut sends the harness the endpoint's listener, and the folders by which
// it watches the caps.
func HandOut(scratch string) error {
	socket, err := listenOnLoopback()
	if err != nil {
		return failed("listen on loopback", err)
	}
	defer syscall.Close(socket)
	fds := []int{socket}
	for _, dir := range []string{"/proc", scratch} {
		fd, err := syscall.Open(dir, syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
		if err != nil {
			return failed("open "+dir, err)
		}
		defer syscall.Close(fd)
		fds = append(fds, fd)
	}
	return Send(Report{Ready: true}, fds...)
}

func listenOnLoopback() (socket int, err error) {
	socket, err = syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	if err := RaiseLoopback(socket); err != nil {
		return 0, err
	}
	if err := syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: EndpointPort}); err != nil {
		return 0, err
	}
	return socket, syscall.Listen(socket, MaxOpenFiles)
}

// RaiseLoopback takes any socket.
func RaiseLoopback(socket int) error {
	request := struct {
		name  [syscall.IFNAMSIZ]byte
		flags uint16
		_     [22]byte
	}{name: [syscall.IFNAMSIZ]byte{'l', 'o'}, flags: syscall.IFF_UP}
	_, _, errno := syscall.Syscall(syscall.SYS_IOCTL, uintptr(socket), syscall.SIOCSIFFLAGS, uintptr(unsafe.Pointer(&request)))
	return errorOf(errno)
}
