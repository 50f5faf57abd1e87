package sandbox

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"skillforest/internal/arena/sandbox/early"
)

const (
	// The launcher's name lacks the product's, so that killing the harness by
	// name spares the process that cleans up after it.
	launcherName = "sandbox-launcher"
	launcherArg  = "--sandbox-launcher"
)

var initCalled bool

// Init must be the first call in main and in TestMain. In a launcher or a
// probe it never returns.
func Init() {
	initCalled = true
	if len(os.Args) != 2 {
		return
	}
	switch os.Args[1] {
	case launcherArg:
		early.Launch(launch)
	case probeArg:
		early.Exit(callEndpoint())
	}
}

// launch is the whole life of a launcher that package early has not taken over.
func launch(harness *os.File) error {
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
	if err != nil {
		return early.Blame(&p.Plan, err)
	}

	reaped := make(chan struct{})
	go func() {
		defer close(reaped)
		early.Reap(pid, func(status syscall.WaitStatus) early.Report { return endOf(&p, status) })
	}()
	_, _ = io.Copy(io.Discard, harness)
	if p.Backend == GVisor {
		return nil // the kernel kills a PID namespace with its first process
	}
	_ = unix.Kill(-pid, unix.SIGKILL)
	<-reaped
	return nil
}
