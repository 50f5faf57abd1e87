package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"skillforest/internal/arena/sandbox/early"
)

// The versions of Landlock that matter. Before each, the seccomp policy does
// the same job more bluntly.
const (
	abiRefer    = 2 // Linux 5.19
	abiTruncate = 3 // Linux 6.2
	abiScopes   = 6 // Linux 6.12
)

const (
	mayReadFile = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_EXECUTE
	mayRead     = mayReadFile | unix.LANDLOCK_ACCESS_FS_READ_DIR
	mayUseFile  = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE
)

var (
	// hostFiles stand in for what a private root would have of its own.
	hostFiles = []string{
		"/etc/hosts", "/etc/nsswitch.conf", "/etc/passwd", "/etc/group",
		"/proc/cpuinfo", "/proc/meminfo", "/proc/stat",
	}
	// ownProcFiles are for the first process only: a rule needs a file that exists.
	ownProcFiles = []string{"stat", "statm", "status", "maps"}
)

// landlockABI is 0 where there is no Landlock.
func landlockABI() int {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(abi)
}

func prepareLandlock(st *stage, abi int) error {
	endpoint, url, err := st.serveOnHost()
	if err != nil {
		return err
	}
	if err := st.layOutOnHost(url); err != nil {
		return err
	}
	proc, err := os.Open("/proc")
	if err != nil {
		return err
	}
	st.onClose(func() { proc.Close() })

	st.plan.LandlockABI = abi
	st.plan.View = viewOf(st.spec.Runtime)
	show(&st.plan.View, st.plan.Dir)
	if modules := st.spec.Runtime.NodeModules; modules != "" {
		show(&st.plan.View, modules)
	}

	st.attach = func(group int, files []*os.File) error {
		if len(files) != 1 {
			return fmt.Errorf("the launcher sent %d descriptors, want 1", len(files))
		}
		// The policy keeps every process in the first one's group.
		members := processes{proc: int(proc.Fd()), has: func(pid int) bool {
			its, err := unix.Getpgid(pid)
			return err == nil && its == group
		}}
		if len(st.cgroups) == 0 {
			st.meters = append(st.meters, members.meter(st.spec.Limits))
		}
		st.meters = append(st.meters, folderMeter(st.plan.Scratch, members, st.spec.Limits))
		b := &broker{group: group, members: members, endpoint: endpoint}
		stop, err := b.start(files[0])
		if err == nil {
			st.onClose(stop)
		}
		return err
	}
	return nil
}

// startInLandlock is the launcher's part.
func startInLandlock(p *plan) (pid int, err error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return 0, fmt.Errorf("adopt orphans: %w", err)
	}
	rules, err := newRuleset(p)
	if err != nil {
		return 0, err
	}
	r, err := early.Restrict(&p.Plan, early.MaxOpenFiles)
	if err != nil {
		return 0, err
	}
	r.Limit(unix.RLIMIT_FSIZE, uint64(p.Limits.DiskBytes))
	r.DropPrivileges(&p.Plan)
	r.Call("die with the launcher", unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL))
	for _, name := range ownProcFiles {
		rule := &unix.LandlockPathBeneathAttr{Allowed_access: unix.LANDLOCK_ACCESS_FS_READ_FILE, Parent_fd: early.OpenedFD}
		r.Open("open /proc/self/"+name, unix.SYS_OPENAT, 0, r.Text("/proc/self/"+name), unix.O_PATH|unix.O_CLOEXEC)
		r.Call("allow /proc/self/"+name, unix.SYS_LANDLOCK_ADD_RULE, uintptr(rules), unix.LANDLOCK_RULE_PATH_BENEATH, early.Pin(r, rule))
	}
	r.Call("enforce Landlock", unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(rules))
	flags := uintptr(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	if p.LandlockABI >= abiRefer { // came in the same release
		flags |= unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	}
	r.Filter(landlockPolicy(p.LandlockABI).binary(), flags)

	pid, listener, err := r.Spawn(&p.Plan)
	if err != nil {
		return 0, err
	}
	for _, name := range ownProcFiles {
		// Left open, as in ruleset.allow.
		_, _ = unix.Open(fmt.Sprintf("/proc/%d/%s", pid, name), unix.O_PATH|unix.O_CLOEXEC, 0)
	}
	_ = early.Send(early.Report{Ready: true, Group: pid}, listener...) // if the harness is gone, launch finds out and kills
	return pid, nil
}

// ruleset is the descriptor of a Landlock ruleset.
type ruleset int

func newRuleset(p *plan) (ruleset, error) {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: unix.LANDLOCK_ACCESS_FS_REFER - 1} // all of version 1
	if p.LandlockABI >= abiRefer {
		attr.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_REFER
	}
	if p.LandlockABI >= abiTruncate {
		attr.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if p.LandlockABI >= abiScopes {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return 0, fmt.Errorf("create a Landlock ruleset: %w", errno)
	}
	rules := ruleset(fd)

	readable := slices.Clone(hostFiles)
	for _, m := range p.View.Mounts {
		readable = append(readable, m.From)
	}
	err := rules.allow(p.Scratch, attr.Handled_access_fs&^(unix.LANDLOCK_ACCESS_FS_MAKE_CHAR|unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK))
	for _, path := range readable {
		err = cmp.Or(err, rules.allow(path, mayRead))
	}
	for _, path := range early.Devices {
		err = cmp.Or(err, rules.allow(path, mayUseFile))
	}
	return rules, err
}

// allow grants access to path and all below it, if it exists. The descriptor
// stays open: /proc forgets an unused file, and the rule with it.
func (rules ruleset) allow(path string, access uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var stat unix.Stat_t
	if err == nil {
		err = unix.Fstat(fd, &stat)
	}
	if err != nil {
		return fmt.Errorf("open %s: %w", path, err)
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= mayReadFile | mayUseFile
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(rules), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 {
		return fmt.Errorf("allow %s: %w", path, errno)
	}
	return nil
}
