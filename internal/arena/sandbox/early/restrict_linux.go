package early

import (
	"syscall"
	"unsafe"
)

const (
	MaxOpenFiles      = 1024 // per process
	maxPendingSignals = 4096 // the queue is shared with the user's other processes
	// softNiceness keeps a swarm of processes from starving the watchdog.
	softNiceness = 10
)

// Restrict starts the recipe that the isolating backends share. It needs the
// host's /proc, so it comes before any change of root.
func Restrict(p *Plan, openFiles uint64) (*Recipe, error) {
	proc, err := OpenHostProc()
	if err != nil {
		return nil, err
	}
	return RestrictBy(p, proc, openFiles)
}

func OpenHostProc() (int, error) {
	proc, err := syscall.Open("/proc", oPath|syscall.O_CLOEXEC, 0)
	if err != nil {
		return 0, failed("open /proc", err)
	}
	return proc, nil
}

func RestrictBy(p *Plan, proc int, openFiles uint64) (*Recipe, error) {
	r, err := NewRecipe()
	if err != nil {
		return nil, err
	}
	for i := range p.Cgroups {
		r.Write("join the cgroup", firstCgroupFD+i, "0")
	}
	if niceness, err := syscall.Getpriority(syscall.PRIO_PROCESS, 0); p.Cgroups == 0 && err == nil && 20-niceness < softNiceness {
		r.Call("lower the priority", syscall.SYS_SETPRIORITY, syscall.PRIO_PROCESS, 0, softNiceness)
	}
	// If the machine runs out of memory, the program is the first to go.
	r.Open("open oom_score_adj", syscall.SYS_OPENAT, uintptr(proc), r.Text("self/oom_score_adj"), syscall.O_WRONLY|syscall.O_CLOEXEC)
	r.Write("write oom_score_adj", OpenedFD, "1000")
	r.Call("start a session", syscall.SYS_SETSID)
	r.Limit(syscall.RLIMIT_CORE, 1) // unlike 0, this also stops a dump to a crash reporter
	r.Limit(syscall.RLIMIT_NOFILE, openFiles)
	r.Limit(limitSignals, maxPendingSignals)
	return r, nil
}

// Limit lowers a resource limit for good.
func (r *Recipe) Limit(resource int, value uint64) {
	var now syscall.Rlimit
	if syscall.Getrlimit(resource, &now) == nil {
		value = min(value, now.Max)
	}
	r.Call("set a resource limit", syscall.SYS_PRLIMIT64, 0, uintptr(resource), Pin(r, &syscall.Rlimit{Cur: value, Max: value}))
}

// DropPrivileges leaves no capability, and no way for execve to grant one,
// even to user 0.
func (r *Recipe) DropPrivileges(p *Plan) {
	r.ChangeUser(p)
	r.KeepOnly(0)
	r.Call("enter "+p.Dir, syscall.SYS_CHDIR, r.Text(p.Dir))
}

func (r *Recipe) ChangeUser(p *Plan) {
	if id := uintptr(p.UID); id != 0 {
		r.Call("drop groups", syscall.SYS_SETGROUPS, 0, 0)
		r.Call("change group", syscall.SYS_SETRESGID, id, id, id)
		r.Call("change user", syscall.SYS_SETRESUID, id, id, id)
	}
}

func (r *Recipe) KeepOnly(capabilities uint32) {
	header := &capHeader{version: capVersion}
	sets := &[2]capSets{{effective: capabilities, permitted: capabilities}}
	r.Call("drop capabilities", syscall.SYS_CAPSET, Pin(r, header), Pin(r, sets))
	r.Call("set no_new_privs", syscall.SYS_PRCTL, setNoNewPrivs, 1)
}

// Filter installs a compiled seccomp policy.
func (r *Recipe) Filter(compiled string, flags uintptr) {
	code := make([]syscall.SockFilter, len(compiled)/syscall.SizeofSockFilter)
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&code[0])), len(code)*syscall.SizeofSockFilter), compiled)
	program := Pin(r, &syscall.SockFprog{Len: uint16(len(code)), Filter: &code[0]})
	if flags&seccompListener == 0 {
		r.Call("install the seccomp filter", sysSeccomp, seccompFilter, flags, program)
		return
	}
	r.Open("install the seccomp filter", sysSeccomp, seccompFilter, flags, program)
	r.HandOver("hand over the seccomp listener")
}
