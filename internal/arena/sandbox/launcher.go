package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// The launcher's name lacks the product's, so that killing the harness by
	// name spares the process that cleans up after it.
	launcherName = "sandbox-launcher"
	launcherArg  = "--sandbox-launcher"

	exitCannotExecute = 127
)

var initCalled bool

// Init must be the first call in main and in TestMain. In a launcher or a
// probe it never returns.
func Init() {
	initCalled = true
	if len(os.Args) != 2 {
		return
	}
	var err error
	switch os.Args[1] {
	case launcherArg:
		if err = launch(); err != nil && send(report{Error: err.Error()}) == nil {
			syscall.Exit(1)
		}
	case probeArg:
		err = callEndpoint()
	default:
		return
	}
	// os.Exit would sleep for a second under the race detector.
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

// launch is the launcher's whole life.
func launch() error {
	dropSlack()
	unix.CloseOnExec(controlFD)
	harness := os.NewFile(controlFD, "control")
	var p plan
	if err := json.NewDecoder(harness).Decode(&p); err != nil {
		return fmt.Errorf("read the plan: %w", err)
	}
	if p.Workspace != nil {
		return serveWorkspace(&p, harness)
	}
	start := startIsolated
	if p.Backend == None {
		start = startPlain
	}
	pid, err := start(&p)
	if failed := (*execError)(nil); errors.As(err, &failed) {
		fmt.Fprintf(os.Stderr, "sandbox: cannot execute %s: %v\n", p.Argv[0], failed.cause)
		if p.UID != 0 && errors.Is(failed.cause, unix.EACCES) {
			fmt.Fprintf(os.Stderr, "sandbox: it runs as user %d; run chmod -R a+rX on its installation\n", p.UID)
		}
		status := unix.WaitStatus(exitCannotExecute << 8)
		return send(report{Status: &status})
	}
	if err != nil {
		return err
	}

	reaped := make(chan struct{})
	go func() {
		defer close(reaped)
		reap(&p, pid)
	}()
	_, _ = io.Copy(io.Discard, harness)
	if p.Backend == Namespaces || p.Backend == GVisor {
		return nil // the kernel kills a PID namespace with its first process
	}
	_ = unix.Kill(-pid, unix.SIGKILL)
	<-reaped
	return nil
}

// reap buries children, adopted ones too, until there are none.
func reap(p *plan, program int) {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return
		}
		if pid == program {
			_ = send(endOf(p, status))
		}
	}
}

// execError is a refusal to execute the program. Its author chose the command
// and the bytes, so it is the program's failure and not the harness's.
type execError struct{ cause error }

func (e *execError) Error() string { return "execute: " + e.cause.Error() }
