package sandbox

import (
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"skillforest/internal/arena/sandbox/early"
)

// spareUID is in a range that Debian reserves and systemd leaves unused,
// and is low enough to exist in a rootless container.
const spareUID = 65530

var namespacesFilter = sync.OnceValue(func() string { return namespacesPolicy().binary() })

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

	if st.plan.isEarly() {
		st.plan.Filter = namespacesFilter()
	}
	st.plan.DiskBytes, st.plan.Processes = st.plan.Limits.DiskBytes, st.plan.Limits.Processes
	st.plan.Dir, st.plan.View = st.spec.Runtime.Dir, viewOf(st.spec.Runtime)
	if st.spec.Files != "" {
		st.plan.Dir = early.AgentDir
		st.plan.View.Mounts = append(st.plan.View.Mounts, early.Mount{From: st.spec.Files, To: early.AgentDir})
	}
	if modules := st.spec.Runtime.NodeModules; modules != "" {
		st.plan.View.Mounts = append(st.plan.View.Mounts, early.Mount{From: modules, To: early.ModulesDir})
	}
	st.setEnv(fmt.Sprintf("http://127.0.0.1:%d", early.EndpointPort), early.HomeDir, "/tmp")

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
