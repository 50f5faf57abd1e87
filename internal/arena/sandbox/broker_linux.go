package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"skillforest/internal/arena/sandbox/early"
)

const (
	maxSockets  = 4096 // over a stage's life: each takes one of the host's ports for a minute
	dialTimeout = time.Second
)

// broker answers the system calls that the Landlock policy refers to the
// harness. The program never gets a socket that it could aim: each is already
// connected to the endpoint, and connect only pretends.
type broker struct {
	group    int
	members  processes
	endpoint *net.TCPAddr
	sockets  int
}

// The kernel's struct seccomp_notif, seccomp_notif_resp and seccomp_notif_addfd.
type (
	notification struct {
		id         uint64
		pid, flags uint32
		call, arch uint32
		pc         uint64
		args       [6]uint64
	}
	response struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}
	addition struct {
		id                             uint64
		flags, source, target, fdFlags uint32
	}
)

// start answers calls until stop, which closes the listener.
func (b *broker) start(listener *os.File) (stop func(), err error) {
	conn, err := listener.SyscallConn()
	if err != nil {
		return nil, err
	}
	var answering sync.WaitGroup
	answering.Go(func() {
		_ = conn.Read(func(fd uintptr) (done bool) {
			for pending(fd) {
				var n notification
				// This fails if a signal has withdrawn the call.
				if ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)) == nil {
					b.answer(fd, &n)
				}
			}
			return false
		})
	})
	return func() {
		listener.Close()
		answering.Wait()
	}, nil
}

// pending is asked first because receiving blocks, whatever the descriptor's flags.
func pending(listener uintptr) bool {
	poll := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
	for {
		if _, err := unix.Poll(poll, 0); !errors.Is(err, unix.EINTR) {
			return poll[0].Revents&unix.POLLIN != 0
		}
	}
}

func (b *broker) answer(listener uintptr, n *notification) {
	reply := response{id: n.id}
	switch n.call {
	case unix.SYS_SOCKET:
		if b.giveSocket(listener, n) == nil {
			return // the kernel has replied, with the descriptor
		}
		reply.errno = -int32(unix.EMFILE)
	case unix.SYS_CONNECT:
		if b.aimsElsewhere(n) {
			reply.errno = -int32(unix.ECONNREFUSED)
		}
	default: // a signal, whose target is the first argument
		target := int(int32(n.args[0]))
		if target == -b.group || target > 0 && b.members.has(target) {
			reply.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
		} else {
			reply.errno = -int32(unix.ESRCH)
		}
	}
	_ = ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&reply)) // the caller may have died
}

func (b *broker) giveSocket(listener uintptr, n *notification) error {
	if b.sockets++; b.sockets > maxSockets {
		return unix.EMFILE
	}
	conn, err := net.DialTimeout("tcp4", b.endpoint.String(), dialTimeout)
	if err != nil {
		return err
	}
	defer conn.Close()
	raw, err := conn.(*net.TCPConn).SyscallConn()
	if err != nil {
		return err
	}
	kind := uint32(n.args[1])
	if err := raw.Control(func(fd uintptr) {
		if err = unix.SetNonblock(int(fd), kind&unix.SOCK_NONBLOCK != 0); err != nil {
			return
		}
		add := addition{id: n.id, flags: unix.SECCOMP_ADDFD_FLAG_SEND, source: uint32(fd), fdFlags: kind & unix.SOCK_CLOEXEC}
		// A signal in the middle of this call would count as a reply of 0.
		err = early.WithoutSignals(func() error { return ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&add)) })
	}); err != nil {
		return err
	}
	return err
}

// aimsElsewhere only keeps connect honest. Nothing rests on it, so it does no
// harm that the program can change the address or hide its memory.
func (b *broker) aimsElsewhere(n *notification) bool {
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", n.pid))
	if err != nil {
		return false
	}
	defer memory.Close()
	var sockaddr [8]byte
	if _, err := memory.ReadAt(sockaddr[:], int64(n.args[1])); err != nil {
		return false
	}
	host := netip.AddrFrom4([4]byte(sockaddr[4:]))
	return binary.NativeEndian.Uint16(sockaddr[:]) != unix.AF_INET ||
		int(binary.BigEndian.Uint16(sockaddr[2:])) != b.endpoint.Port ||
		host != b.endpoint.AddrPort().Addr().Unmap()
}

func ioctl(fd, request uintptr, arg unsafe.Pointer) error {
	for {
		switch _, _, errno := unix.Syscall(unix.SYS_IOCTL, fd, request, uintptr(arg)); errno {
		case 0:
			return nil
		case unix.EINTR:
		default:
			return errno
		}
	}
}
