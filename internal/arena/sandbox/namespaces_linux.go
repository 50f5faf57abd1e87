package sandbox

import (
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	endpointPort = 8080
	hostName     = "sandbox"
	// spareUID is in a range that Debian reserves and systemd leaves unused,
	// and is low enough to exist in a rootless container.
	spareUID = 65530
	// launcherTasks is room in RLIMIT_NPROC for the launcher's threads, and for
	// the program to go far enough over its cap that the watchdog sees it.
	launcherTasks = 16
)

func prepareNamespaces(st *stage) (err error) {
	if st.binary, err = namedBinary(); err != nil {
		return fmt.Errorf("find this binary: %w", err)
	}
	st.attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID |
		unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS
	if uids, gids := rootMaps(); uids != nil {
		// The launcher stays root, to reach runtimes in private folders.
		st.attr.UidMappings, st.attr.GidMappings, st.attr.GidMappingsEnableSetgroups = uids, gids, true
		st.plan.UID = spareUID
	} else {
		st.attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
		st.attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
		st.attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN}
	}

	st.plan.Dir, st.plan.View = st.spec.Runtime.Dir, viewOf(st.spec.Runtime)
	if st.spec.Files != "" {
		st.plan.Dir = agentDir
		st.plan.View.Mounts = append(st.plan.View.Mounts, mount{From: st.spec.Files, To: agentDir})
	}
	if modules := st.spec.Runtime.NodeModules; modules != "" {
		st.plan.View.Mounts = append(st.plan.View.Mounts, mount{From: modules, To: modulesDir})
	}
	st.setEnv(fmt.Sprintf("http://127.0.0.1:%d", endpointPort), homeDir, "/tmp")

	st.attach = func(_ int, files []*os.File) error {
		if len(files) != 3 {
			return fmt.Errorf("the launcher sent %d descriptors, want 3", len(files))
		}
		socket, proc, scratch := files[0], files[1], files[2]
		l, err := net.FileListener(socket)
		if err != nil {
			return fmt.Errorf("take over the endpoint: %w", err)
		}
		st.onClose(st.spec.Serve(l, ""))
		members := processes{proc: int(proc.Fd()), has: func(pid int) bool { return pid != 1 }}
		if st.plan.Backend == GVisor {
			st.meters = append(st.meters, gvisorMeter(members, &st.plan, len(st.cgroups) > 0))
		} else if len(st.cgroups) == 0 {
			st.meters = append(st.meters, members.meter(st.spec.Limits))
		}
		st.meters = append(st.meters, tmpfsMeter(int(scratch.Fd())))
		return nil
	}
	return nil
}

// rootMaps maps every user and group that exists here to itself. It gives nil
// unless we are root and have a spare user to change to.
var rootMaps = sync.OnceValues(func() (uids, gids []syscall.SysProcIDMap) {
	uids, gids = identityMap("/proc/self/uid_map"), identityMap("/proc/self/gid_map")
	if os.Geteuid() != 0 || uids == nil || gids == nil {
		return nil, nil
	}
	return uids, gids
})

func identityMap(path string) []syscall.SysProcIDMap {
	text, _ := os.ReadFile(path)
	var ranges []syscall.SysProcIDMap
	hasSpare := false
	for line := range strings.Lines(string(text)) {
		var first, outside, count int
		if _, err := fmt.Sscan(line, &first, &outside, &count); err != nil {
			return nil
		}
		ranges = append(ranges, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: count})
		hasSpare = hasSpare || first <= spareUID && spareUID < first+count
	}
	if !hasSpare {
		return nil
	}
	return ranges
}

// startInNamespaces is the launcher's part. It runs as PID 1.
func startInNamespaces(p *plan) (pid int, err error) {
	r, err := restrict(p)
	if err != nil {
		return 0, err
	}
	if err := enterRoot(p); err != nil {
		return 0, err
	}
	if err := unix.Sethostname([]byte(hostName)); err != nil {
		return 0, fmt.Errorf("set the host name: %w", err)
	}
	if err := givePipes(p); err != nil {
		return 0, err
	}
	if err := handOut("/tmp"); err != nil {
		return 0, err
	}

	r.limit(unix.RLIMIT_NPROC, uint64(p.Limits.Processes+launcherTasks))
	r.dropPrivileges(p)
	r.filter(namespacesPolicy(), 0)
	pid, _, err = r.spawn(p)
	return pid, err
}

// givePipes lets the spare user open /dev/stderr and the like.
func givePipes(p *plan) error {
	for fd := 0; fd < 3 && p.UID != 0; fd++ {
		if err := unix.Fchown(fd, p.UID, p.UID); err != nil {
			return fmt.Errorf("give the program its pipes: %w", err)
		}
	}
	return nil
}

// handOut sends the harness the endpoint's listener, and the folders by which
// it watches the caps.
func handOut(scratch string) error {
	socket, err := listenOnLoopback()
	if err != nil {
		return fmt.Errorf("listen on loopback: %w", err)
	}
	defer unix.Close(socket)
	fds := []int{socket}
	for _, dir := range []string{"/proc", scratch} {
		fd, err := unix.Open(dir, unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			return fmt.Errorf("open %s: %w", dir, err)
		}
		defer unix.Close(fd)
		fds = append(fds, fd)
	}
	return send(report{Ready: true}, fds...)
}

func listenOnLoopback() (socket int, err error) {
	socket, err = unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	if err := raiseLoopback(socket); err != nil {
		return 0, err
	}
	if err := unix.Bind(socket, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: endpointPort}); err != nil {
		return 0, err
	}
	return socket, unix.Listen(socket, maxOpenFiles)
}

// raiseLoopback takes any socket.
func raiseLoopback(socket int) error {
	lo, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	lo.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, lo)
}
