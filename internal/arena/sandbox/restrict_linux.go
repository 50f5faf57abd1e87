package sandbox

import (
	"fmt"

	"golang.org/x/sys/unix"
)

const (
	maxOpenFiles      = 1024 // per process
	maxPendingSignals = 4096 // the queue is shared with the user's other processes
	maxScratchFiles   = 16384
	// softNiceness keeps a swarm of processes from starving the watchdog.
	softNiceness = 10
)

// restrict starts the recipe that the isolating backends share. It needs the
// host's /proc, so it comes before any change of root.
func restrict(p *plan) (*recipe, error) {
	proc, err := openHostProc()
	if err != nil {
		return nil, err
	}
	return restrictBy(p, proc)
}

func openHostProc() (int, error) {
	proc, err := unix.Open("/proc", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, fmt.Errorf("open /proc: %w", err)
	}
	return proc, nil
}

func restrictBy(p *plan, proc int) (*recipe, error) {
	r, err := newRecipe()
	if err != nil {
		return nil, err
	}
	for i := range p.Cgroups {
		r.write("join the cgroup", firstCgroupFD+i, "0")
	}
	if niceness, err := unix.Getpriority(unix.PRIO_PROCESS, 0); p.Cgroups == 0 && err == nil && 20-niceness < softNiceness {
		r.call("lower the priority", unix.SYS_SETPRIORITY, unix.PRIO_PROCESS, 0, softNiceness)
	}
	// If the machine runs out of memory, the program is the first to go.
	r.open("open oom_score_adj", unix.SYS_OPENAT, uintptr(proc), r.text("self/oom_score_adj"), unix.O_WRONLY|unix.O_CLOEXEC)
	r.write("write oom_score_adj", openedFD, "1000")
	r.call("start a session", unix.SYS_SETSID)
	r.limit(unix.RLIMIT_CORE, 1) // unlike 0, this also stops a dump to a crash reporter
	switch {
	case p.Backend == GVisor:
		r.limit(unix.RLIMIT_NOFILE, gvisorOpenFiles)
	case p.Workspace != nil:
		r.limit(unix.RLIMIT_NOFILE, workspaceOpenFiles)
	default:
		r.limit(unix.RLIMIT_NOFILE, maxOpenFiles)
	}
	r.limit(unix.RLIMIT_SIGPENDING, maxPendingSignals)
	return r, nil
}

// limit lowers a resource limit for good.
func (r *recipe) limit(resource int, value uint64) {
	var now unix.Rlimit
	if unix.Getrlimit(resource, &now) == nil {
		value = min(value, now.Max)
	}
	r.call("set a resource limit", unix.SYS_PRLIMIT64, 0, uintptr(resource), pin(r, &unix.Rlimit{Cur: value, Max: value}))
}

// dropPrivileges leaves no capability, and no way for execve to grant one,
// even to user 0.
func (r *recipe) dropPrivileges(p *plan) {
	r.changeUser(p)
	r.keepOnly(0)
	r.call("enter "+p.Dir, unix.SYS_CHDIR, r.text(p.Dir))
}

func (r *recipe) changeUser(p *plan) {
	if id := uintptr(p.UID); id != 0 {
		r.call("drop groups", unix.SYS_SETGROUPS, 0, 0)
		r.call("change group", unix.SYS_SETRESGID, id, id, id)
		r.call("change user", unix.SYS_SETRESUID, id, id, id)
	}
}

func (r *recipe) keepOnly(capabilities uint32) {
	header := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	sets := &[2]unix.CapUserData{{Effective: capabilities, Permitted: capabilities}}
	r.call("drop capabilities", unix.SYS_CAPSET, pin(r, header), pin(r, sets))
	r.call("set no_new_privs", unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1)
}

// filter installs a seccomp policy.
func (r *recipe) filter(p policy, flags uintptr) {
	code := p.compile()
	program := pin(r, &unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]})
	if flags&unix.SECCOMP_FILTER_FLAG_NEW_LISTENER == 0 {
		r.call("install the seccomp filter", unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, program)
		return
	}
	r.open("install the seccomp filter", unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, program)
	r.handOver("hand over the seccomp listener")
}
