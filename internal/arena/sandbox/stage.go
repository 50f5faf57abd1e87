package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"skillforest/internal/arena/sandbox/early"
)

// stage is one run, as the harness sees it. A backend fills it in.
type stage struct {
	spec    Spec
	plan    plan
	attr    syscall.SysProcAttr
	cgroups []*os.File
	// binary, if set, is the path by which to execute the launcher.
	binary string
	// attach takes over what the launcher hands out when it is ready.
	attach func(group int, files []*os.File) error
	// meters each say whether a cap is broken. They are read from ready on.
	meters   []func() Stop
	cleanups []func()

	group int
}

func newStage(backend string, spec Spec) (st *stage, err error) {
	if len(spec.Command) == 0 || len(spec.Runtime.Argv) == 0 {
		return nil, errors.New("the spec needs a command, and its runtime from FindRuntime")
	}
	if spec.Limits, err = spec.Limits.withDefaults(DefaultLimits()); err != nil {
		return nil, err
	}
	if spec.Files != "" {
		if spec.Files, err = realPath(spec.Files); err != nil {
			return nil, err
		}
	} else if spec.Runtime.Root == "" {
		return nil, errors.New("the spec needs a folder of files, or an image")
	}
	if spec.Serve == nil {
		spec.Serve = greet("")
	}
	return &stage{
		spec: spec,
		plan: plan{Plan: early.Plan{Argv: slices.Concat(spec.Runtime.Argv, spec.Command[1:])}, Backend: backend, Limits: spec.Limits},
		// In a session of its own the launcher outlives a Ctrl-C.
		attr:   syscall.SysProcAttr{Setsid: true},
		attach: func(int, []*os.File) error { return nil },
	}, nil
}

func (st *stage) onClose(f func()) { st.cleanups = append(st.cleanups, f) }

func (st *stage) close() {
	for _, f := range slices.Backward(st.cleanups) {
		f()
	}
}

// setEnv builds the program's environment from nothing.
func (st *stage) setEnv(url, home, tmp string) {
	path := slices.Concat(st.spec.Runtime.Bins, []string{"/usr/local/bin", "/usr/bin", "/bin"})
	env := []string{"PATH=" + strings.Join(path, ":"), "HOME=" + home, "TMPDIR=" + tmp, "LANG=C.UTF-8"}
	env = append(env, st.spec.Runtime.Env...)
	if st.spec.Env != nil {
		env = append(env, st.spec.Env(url)...)
	}
	st.plan.Env = lastOfEach(env)
}

// lastOfEach keeps one value of each variable, since runtimes disagree on which
// of two wins.
func lastOfEach(env []string) (kept []string) {
	seen := map[string]bool{}
	for _, entry := range slices.Backward(env) {
		if name, _, _ := strings.Cut(entry, "="); !seen[name] {
			seen[name] = true
			kept = append(kept, entry)
		}
	}
	slices.Sort(kept)
	return kept
}

func (st *stage) run(ctx context.Context) (Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var flooded atomic.Bool
	flood := func() { flooded.Store(true); cancel() }
	keep := st.spec.Limits.OutputBytes
	stdout := &output{keepBytes: keep, floodBytes: keep, flooded: flood}
	stderr := &output{keepBytes: keep, floodBytes: keep * stderrFloodFactor, flooded: flood}

	in, out := io.Reader(bytes.NewReader(st.spec.Stdin)), io.Writer(stdout)
	if st.spec.Talk != nil {
		var err error
		if in, out, err = st.talk(cancel); err != nil {
			return Result{}, err
		}
	}
	launcher, ctl, err := st.startLauncher(in, out, stderr)
	if err != nil {
		return Result{}, err
	}
	defer ctl.conn.Close()

	result, err := st.follow(ctx, ctl)
	st.end(launcher, ctl)
	if errors.Is(err, errLauncherDied) {
		err = fmt.Errorf("%w (%s): %s", err, launcher.ProcessState, firstLine(stderr.bytes()))
	}
	result.Stdout, result.Stderr = stdout.bytes(), stderr.bytes()
	if flooded.Load() {
		result.Stop = Flooded
	}
	return result, err
}

// A starter starts a new process each time that it is called.
type starter func(*syscall.SysProcAttr) (*exec.Cmd, error)

func (st *stage) startLauncher(stdin io.Reader, stdout, stderr io.Writer) (*exec.Cmd, *control, error) {
	ctl, theirs, err := newControl()
	if err != nil {
		return nil, nil, err
	}
	defer theirs.Close()
	arg := launcherArg
	if st.plan.isEarly() {
		arg = early.Arg
	}
	st.plan.Cgroups = len(st.cgroups)
	launcher, err := startWith(st.attr, func(attr *syscall.SysProcAttr) (*exec.Cmd, error) {
		launcher := &exec.Cmd{
			Path:        cmp.Or(st.binary, selfPath()),
			Args:        []string{launcherName, arg},
			Env:         []string{"GOMAXPROCS=1"},
			Dir:         "/",
			Stdin:       stdin,
			Stdout:      stdout,
			Stderr:      stderr,
			ExtraFiles:  append([]*os.File{theirs}, st.cgroups...),
			SysProcAttr: attr,
			// Only with no sandbox can a process outlive the launcher and hold a pipe.
			WaitDelay: killTimeout,
		}
		return launcher, early.WithSlack(launcher.Start)
	})
	if err != nil {
		ctl.conn.Close()
		return nil, nil, fmt.Errorf("start the launcher: %w", err)
	}
	return launcher, ctl, nil
}

var errLauncherDied = errors.New("the launcher died")

// follow sends the plan and reads reports until the program has ended or must.
func (st *stage) follow(ctx context.Context, ctl *control) (Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = ctl.conn.SetDeadline(time.Now()) })
	defer func() { closeAll(ctl.takeFiles()) }()

	_ = st.plan.writeTo(ctl.conn) // a failure shows as a missing report
	result := resultOf(killed)
	var stopWatching func() Stop
	var err error
	for reports := json.NewDecoder(ctl); ; {
		var r early.Report
		switch lost := reports.Decode(&r); {
		case lost != nil && ctx.Err() != nil:
			result.Stop = Cancelled
		case lost != nil && stopWatching == nil:
			err = errLauncherDied
		case r.Error != "":
			err = errors.New(r.Error)
		case r.Status != nil:
			result = resultOf(unix.WaitStatus(*r.Status))
		case r.Ready:
			files := ctl.takeFiles()
			st.onClose(func() { closeAll(files) })
			st.group = r.Group
			if err = st.attach(r.Group, files); err == nil {
				stopWatching = st.watch(cancel)
				continue
			}
		}
		break
	}
	if stopWatching != nil {
		if broken := stopWatching(); broken != "" {
			result.Stop = broken
		}
	}
	return result, err
}

// watch reads the meters in the background and calls broken if one is over.
// stop reads them a last time, so a quick exit hides nothing that is left.
func (st *stage) watch(broken func()) (stop func() Stop) {
	var verdict Stop
	done := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		for last := false; !last; {
			select {
			case <-done:
				last = true
			case <-time.After(watchInterval):
			}
			for _, meter := range st.meters {
				if verdict = meter(); verdict != "" {
					broken()
					return
				}
			}
		}
	})
	return func() Stop {
		close(done)
		watching.Wait()
		return verdict
	}
}

// end orders the launcher to kill everything, and waits until it has.
func (st *stage) end(launcher *exec.Cmd, ctl *control) {
	_ = ctl.conn.CloseWrite()
	overdue := time.AfterFunc(killTimeout, func() { _ = launcher.Process.Kill() })
	defer overdue.Stop()
	if st.group > 0 {
		// The launcher may have been killed from outside.
		_ = unix.Kill(-st.group, unix.SIGKILL)
	}
	_ = launcher.Wait()
}

const killed = unix.WaitStatus(unix.SIGKILL)

func resultOf(status unix.WaitStatus) Result {
	result := Result{ExitCode: status.ExitStatus()}
	if status.Signaled() {
		result.Signal = signalName(status.Signal())
	}
	return result
}

func signalName(s unix.Signal) string {
	if name := unix.SignalName(s); name != "" {
		return name
	}
	return fmt.Sprintf("SIG%d", int(s))
}

func closeAll(files []*os.File) {
	for _, f := range files {
		f.Close()
	}
}
