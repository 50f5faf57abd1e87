// Package sandbox starts a stranger's program in isolation.
//
// A stage is three processes. The harness writes a plan, serves the endpoint
// and watches the caps. The launcher, which is this binary executed again,
// sets the stage up, starts the program, and kills all that it spawned once
// the harness hangs up or dies. A workspace has the same three, but its launcher
// stays to run one command after another. docs/sandbox.md is the manual.
package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
)

// The names that Open takes.
const (
	Auto       = "auto"
	Namespaces = "namespaces"
	Landlock   = "landlock"
	GVisor     = "gvisor"
	None       = "none"
)

// Spec is one start of one program.
type Spec struct {
	// Files is the host folder with the unpacked submission. The program gets
	// it read-only, as its working directory. It may be empty with an image.
	Files   string
	Command []string
	// Runtime is what FindRuntime or Image.Runtime gave for Command.
	Runtime Runtime
	// Env gives the program's variables as NAME=value, for the endpoint's base
	// URL (no trailing slash). They override the few that the sandbox sets.
	Env   func(url string) []string
	Stdin []byte
	// Talk, if set, takes the place of Stdin and Result.Stdout, with no cap on
	// either. Its reads and writes fail once the program has ended, and the program
	// is cancelled once it returns. Run waits for it.
	Talk func(stdin io.Writer, stdout io.Reader)
	// Serve answers on the endpoint, below a secret prefix where the host's other
	// processes can dial it, until stop closes l. See served.By. Nil hangs up on callers.
	Serve  func(l net.Listener, prefix string) (stop func())
	Limits Limits
}

// Stop says why the sandbox ended a program. It is empty if the program ended
// by itself, within its limits.
type Stop string

// The reasons to stop a program.
const (
	Cancelled        Stop = "cancelled"
	OutOfMemory      Stop = "out_of_memory"
	OutOfDisk        Stop = "out_of_disk"
	TooManyProcesses Stop = "too_many_processes"
	Flooded          Stop = "flooded"
	// TimedOut and Broken befall only a workspace's commands. Broken means that
	// earlier ones have left nothing to run it with, such as a shell.
	TimedOut Stop = "timed_out"
	Broken   Stop = "broken"
)

// Result is how a program ended.
type Result struct {
	Stdout, Stderr []byte
	// ExitCode is -1 after a signal, and 127 if the program could not be executed.
	ExitCode int
	// Signal is a name such as SIGKILL, or empty.
	Signal string
	// Stop outranks ExitCode: a program that broke a cap may still exit with 0.
	Stop Stop
}

// Sandbox is a way to isolate programs that is known to work on this machine.
// It holds no resources between runs.
type Sandbox struct {
	name    string
	prepare func(*stage) error
	caveats []string

	workspaceTrial sync.Once
	noWorkspaces   error
	// tools holds the Runtime for each list of tools, which is slow to find.
	tools sync.Map
}

// Name is the backend's name, never Auto.
func (s *Sandbox) Name() string { return s.name }

// Caveats are one-line warnings for the user about what is weaker here.
func (s *Sandbox) Caveats() []string { return s.caveats }

func (s *Sandbox) hasOwnRoot() bool { return s.name == Namespaces || s.name == GVisor }

// Open gives the named backend, or for Auto the strongest that works, but
// never None or GVisor. It also removes what killed harnesses have left behind.
func Open(ctx context.Context, name string) (*Sandbox, error) {
	if !initCalled {
		// The launcher would run main, or the tests, over again.
		return nil, errors.New("sandbox.Init must be the first call in main and in TestMain")
	}
	sweep(os.TempDir(), removeTree)
	switch name {
	case Auto, Namespaces, Landlock, GVisor:
		s, err := openIsolated(ctx, name)
		if err != nil && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return s, err
	case None:
		return &Sandbox{name: None, prepare: prepareNone, caveats: []string{
			"no sandbox: agents can use your files, keys and network, and only their time and output are capped",
		}}, nil
	}
	return nil, fmt.Errorf("unknown sandbox %q; choose %s, %s, %s, %s or %s", name, Auto, Namespaces, Landlock, GVisor, None)
}

// Run starts a fresh sandbox and returns when the program has exited or ctx is
// done; by then everything in it is dead. An error is the harness's fault,
// never the program's. Run is safe for concurrent use.
func (s *Sandbox) Run(ctx context.Context, spec Spec) (Result, error) {
	result, err := s.run(ctx, spec)
	if err != nil {
		return Result{}, fmt.Errorf("sandbox %s: %w", s.name, err)
	}
	return result, nil
}

func (s *Sandbox) run(ctx context.Context, spec Spec) (Result, error) {
	if err := s.Supports(spec.Runtime); err != nil {
		return Result{}, err
	}
	st, err := newStage(s.name, spec)
	if err != nil {
		return Result{}, err
	}
	defer st.close()
	if err := s.prepare(st); err != nil {
		return Result{}, err
	}
	return st.run(ctx)
}

func firstLine(text []byte) string {
	line, _, _ := bytes.Cut(bytes.TrimSpace(text), []byte("\n"))
	return string(line)
}
