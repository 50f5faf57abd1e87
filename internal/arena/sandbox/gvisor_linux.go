package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"skillforest/internal/arena/sandbox/early"
)

// The gvisor backend is the namespaces backend with runsc as its program. The
// launcher builds the same root and the same private loopback, and holds the
// same caps from outside, so runsc leaves nothing that must be cleaned up.
const (
	// bundleDir is a tmpfs that only the launcher and runsc see.
	bundleDir = "/tmp"
	guestRoot = bundleDir + "/root"
	runscPath = bundleDir + "/runsc"
	runscLog  = bundleDir + "/log"
	panicLog  = bundleDir + "/panic"
	// runsc writes this once gVisor is up, and before it loads the program.
	runscPIDFile = bundleDir + "/pid"

	// What gVisor takes for itself, on top of the program's limits.
	gvisorMemoryBytes = 48 << 20
	gvisorOpenFiles   = 65536 // it holds a descriptor for each file that it caches
	gvisorProcesses   = 8
	gvisorTasks       = 256
	// gvisorTasksEach is for each of the program's processes, which has a host
	// thread for each of gVisor's that has run it.
	gvisorTasksEach = 32

	exitSignalled = 128 // plus the signal's number
	panicBytes    = 300
	maxSignal     = 64
)

func openGVisor(ctx context.Context, trees cgroups) (*Sandbox, error) {
	runsc := lookPath("runsc")
	if runsc == "" {
		return nil, errors.New("the gvisor sandbox needs runsc on your PATH; install it (apt-get install runsc), or pass --sandbox namespaces")
	}
	s, err := try(ctx, GVisor, trees, func(st *stage) error { return prepareGVisor(st, runsc) })
	if err == nil {
		return s, nil
	}
	if _, denied := try(ctx, Namespaces, nil, prepareNamespaces); denied != nil {
		return nil, fmt.Errorf("the gvisor sandbox needs namespaces, which are denied (%w); %s", denied, namespacesCure())
	}
	return nil, fmt.Errorf("%s does not start (%w); install another version of it, or pass --sandbox namespaces", runsc, err)
}

// hostLimits are the limits on all that runs for the program.
func (p *plan) hostLimits() Limits {
	l := p.Limits
	if p.Workspace != nil {
		l.MemoryBytes += l.DiskBytes // its files are in memory
	}
	if p.Backend == GVisor {
		l.MemoryBytes += gvisorMemoryBytes
		l.Processes = l.Processes*gvisorTasksEach + gvisorTasks
	}
	return l
}

func prepareGVisor(st *stage, runsc string) error {
	st.plan.Runsc = runsc
	err := prepareNamespaces(st)
	if st.attr.AmbientCaps != nil {
		st.attr.AmbientCaps = append(st.attr.AmbientCaps, unix.CAP_SYS_CHROOT)
	}
	return err
}

// gvisorMeter watches from the host, where each of the program's processes is
// one process, and its threads cannot be told from gVisor's.
func gvisorMeter(ps processes, p *plan, hasCgroup bool) func() Stop {
	var memoryFile string
	return func() Stop {
		members := ps.list()
		if len(members) > p.Limits.Processes+gvisorProcesses {
			return TooManyProcesses
		}
		if hasCgroup {
			return ""
		}
		var private, shared int64
		for _, pid := range members {
			status := ps.status(pid)
			private += (figure(status, "RssAnon:") + figure(status, "VmSwap:") + figure(status, "VmPTE:")) << 10
			shared += figure(status, "RssShmem:") << 10
			if memoryFile == "" {
				memoryFile = ps.findOpen(pid, "/memfd:runsc-memory")
			}
		}
		// All the program's memory is in this file, whether mapped on the host or not.
		if stat := new(unix.Stat_t); unix.Fstatat(ps.proc, memoryFile, stat, 0) == nil {
			shared = stat.Blocks * blockBytes
		}
		if private+shared > p.hostLimits().MemoryBytes {
			return OutOfMemory
		}
		return ""
	}
}

// startInGVisor is the launcher's part. It runs as PID 1.
func startInGVisor(p *plan) (pid int, err error) {
	if strings.Contains(strings.Join(p.Argv, "")+strings.Join(p.Env, ""), "\x00") {
		return 0, early.ErrNUL
	}
	r, err := early.Restrict(&p.Plan, gvisorOpenFiles)
	if err != nil {
		return 0, err
	}
	if err := makeBundle(p); err != nil {
		return 0, err
	}
	if err := early.GivePipes(&p.Plan); err != nil {
		return 0, err
	}
	if err := early.HandOut(guestRoot + "/tmp"); err != nil {
		return 0, err
	}
	runsc := p.Plan
	runsc.Dir, runsc.Env = bundleDir, nil
	runsc.Argv = []string{
		runscPath, "--rootless", "--root=" + bundleDir + "/state", "--log=" + runscLog, "--log-format=json", "--panic-log=" + panicLog,
		"--ignore-cgroups", "--oci-seccomp",
		// The "host" is the launcher's network, which has only the endpoint.
		"--network=host",
		"run", "--pid-file=" + runscPIDFile, "stage",
	}
	r.Limit(unix.RLIMIT_NPROC, uint64(p.hostLimits().Processes+early.LauncherTasks))
	r.DropPrivileges(&runsc)
	pid, _, err = r.Spawn(&runsc)
	if failed := (*early.ExecError)(nil); errors.As(err, &failed) {
		return 0, fmt.Errorf("execute %s: %w", p.Runsc, failed.Cause)
	}
	return pid, err
}

// makeBundle builds what runsc runs. The launcher keeps the host's root, which
// runsc needs, and from which runsc shuts itself out.
func makeBundle(p *plan) error {
	parts, err := early.TakeParts(&p.Plan)
	if err != nil {
		return err
	}
	runsc, err := early.TakeTree(p.Runsc, runscPath, early.ReadOnly)
	if err != nil {
		return err
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	if err := unix.Mount("tmpfs", bundleDir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=1777"); err != nil {
		return fmt.Errorf("mount the bundle: %w", err)
	}
	if err := cmp.Or(runsc.Place(), os.Mkdir(guestRoot, 0o755), writeOCIConfig(p)); err != nil {
		return fmt.Errorf("write the bundle: %w", err)
	}
	if err := parts.Stage(guestRoot, &p.Plan, true); err != nil {
		return err
	}
	host, err := os.Open("/")
	if err != nil {
		return err
	}
	defer host.Close()
	if err := unix.Chroot("."); err != nil {
		return fmt.Errorf("enter the root: %w", err)
	}
	if err := cmp.Or(parts.Fill(&p.Plan), host.Chdir(), unix.Chroot(".")); err != nil {
		return err
	}
	// runsc mounts the root again without these flags, which it could not
	// clear itself. The root holds no device and no setuid file.
	return unix.MountSetattr(unix.AT_FDCWD, guestRoot, 0, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV})
}

// gvisorEnd tells the program's end from runsc's, which is all that the launcher sees.
func gvisorEnd(p *plan, status syscall.WaitStatus) early.Report {
	complaint := runscComplaint()
	if crash := firstLine(readHead(panicLog, panicBytes)); crash != "" {
		// The program may have caused it, so it earns no second attempt.
		fmt.Fprintln(os.Stderr, "sandbox: gVisor crashed:", crash)
	}
	switch code := status.ExitStatus(); {
	case status.Signaled():
	case !fileExists(runscPIDFile):
		return early.Report{Error: fmt.Sprintf("runsc exited with %d: %s", code, complaint)}
	case code == exitSignalled && complaint != "":
		fmt.Fprintf(os.Stderr, "sandbox: cannot execute %s\n", p.Argv[0])
		status = early.ExitCannotExecute << 8
	case code > exitSignalled && code <= exitSignalled+maxSignal:
		status = syscall.WaitStatus(code - exitSignalled)
	}
	return early.Report{Status: &status}
}

// runscComplaint gives the first error in the log.
func runscComplaint() string {
	text, _ := os.ReadFile(runscLog)
	for entries := json.NewDecoder(bytes.NewReader(text)); ; {
		var entry struct{ Msg, Level string }
		if entries.Decode(&entry) != nil {
			return ""
		}
		if entry.Level == "error" {
			return firstLine([]byte(entry.Msg))
		}
	}
}
