package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"

	"skillforest/internal/arena/sandbox/early"
)

// prepareWorkspace is the harness's part.
func (s *Sandbox) prepareWorkspace(st *stage, w *Workspace) error {
	if err := s.prepare(st); err != nil {
		return err
	}
	if st.attr.AmbientCaps != nil { // to keep the overlay, whatever modes commands set
		st.attr.AmbientCaps = append(st.attr.AmbientCaps, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_CHOWN)
	}
	st.attach = func(_ int, files []*os.File) error {
		if len(files) != 2 {
			return fmt.Errorf("the launcher sent %d descriptors, want 2", len(files))
		}
		if len(st.cgroups) == 0 {
			members := processes{proc: int(files[0].Fd()), has: func(pid int) bool { return pid != 1 }}
			st.meters = append(st.meters, members.meter(st.spec.Limits))
		}
		w.diskFull = tmpfsMeter(int(files[1].Fd()))
		return nil
	}
	return nil
}

// keeper is a workspace's launcher. It is PID 1 and ignores signals, so commands
// cannot kill it. It is in no cgroup, and in the user namespace above theirs, so
// they can neither starve it nor look into it.
type keeper struct {
	plan *plan
	wire *wire
	overlay
	hostProc, proc, root, null int
	// users is the commands' user namespace, in which they are root.
	users  int
	filter string

	// forked wakes the reaper.
	forked chan struct{}
	mu     sync.Mutex
	// shell is the latest command's first process, and ended gets its status.
	shell int
	ended chan unix.WaitStatus
}

// serveWorkspace is the launcher's whole life. It ends when the harness hangs up.
func serveWorkspace(p *plan, harness *os.File) error {
	runtime.LockOSThread() // some credentials are the thread's
	k, err := newKeeper(p)
	if err != nil {
		return err
	}
	if err := early.Send(early.Report{Ready: true}, k.proc, k.upper); err != nil {
		return err
	}
	conn, err := net.FileConn(harness)
	if err != nil {
		return err
	}
	defer harness.Close() // until then it keeps early.OpenedFD from other uses
	k.wire = newWire(&control{conn: conn.(*net.UnixConn)})
	go k.reap()
	for {
		var r request
		if k.wire.receive(&r) != nil {
			return nil
		}
		fds := k.wire.fds
		k.wire.fds = nil
		k.serve(r, fds)
		early.CloseFDs(fds)
	}
}

func newKeeper(p *plan) (k *keeper, err error) {
	k = &keeper{plan: p, filter: workspacePolicy().binary(), forked: make(chan struct{}, 1)}
	if k.hostProc, err = early.OpenHostProc(); err != nil {
		return nil, err
	}
	if k.users, err = makeUsers(p); err != nil {
		return nil, fmt.Errorf("make the commands' user namespace: %w", err)
	}
	if err := setUpNetwork(); err != nil {
		return nil, fmt.Errorf("set up the loopback: %w", err)
	}
	if k.overlay, err = enterOverlay(p); err != nil {
		return nil, err
	}
	for path, fd := range map[string]*int{"/": &k.root, "/proc": &k.proc} {
		if *fd, err = unix.Open(path, unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err != nil {
			return nil, fmt.Errorf("open %s: %w", path, err)
		}
	}
	if k.null, err = unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0); err != nil {
		return nil, fmt.Errorf("open %s: %w", os.DevNull, err)
	}
	return k, ignoreSignals()
}

func setUpNetwork() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	// This is the private network's setting. Without it only port 80 and the like are lost.
	_ = os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0)
	return errors.Join(early.RaiseLoopback(socket), unix.Sethostname([]byte(early.HostName)))
}

// serve replies, except that a command's reply is sent when it ends. A reply
// that cannot be sent means that the harness has gone.
func (k *keeper) serve(r request, fds []int) {
	var answer reply
	var err error
	switch r.Kind {
	case askExec:
		k.exec(r, fds)
		return
	case askKill:
		k.killCommand()
		return
	case askKillAll:
		killEverything()
	case askOpen:
		var fd int
		if fd, err = k.open(r.Path); err == nil {
			_ = k.wire.send(answer, fd)
			unix.Close(fd)
			return
		}
	case askStat:
		answer.Stamp = k.stamp(r.Path)
	case askWrite:
		err = k.write(r.Path, r.Files)
	case askChanges:
		killEverything()
		answer.Files, err = k.changes(r)
	case askSave:
		killEverything()
		err = k.save(r, fds[0])
	}
	answer.Failure = failureOf(err)
	_ = k.wire.send(answer)
}
