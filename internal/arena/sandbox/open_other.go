//go:build !linux

package sandbox

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"syscall"

	"skillforest/internal/arena/sandbox/early"
)

var errNeedsLinux = errors.New("no isolation here: the sandbox needs Linux; use a Linux VM or container, or pass --sandbox none to run agents that you trust without one")

func openIsolated(context.Context, string) (*Sandbox, error) { return nil, errNeedsLinux }

func startIsolated(*plan) (int, error) { return 0, errNeedsLinux }

func serveWorkspace(*plan, *os.File) error { return errNeedsLinux }

func (*Sandbox) prepareWorkspace(*stage, *Workspace) error { return errNeedsLinux }

// AdoptRoot has nothing to do where there are no workspaces.
func AdoptRoot(string) error { return nil }

func imageCure(string) string { return "images need Linux, so use a Linux VM" }

func endOf(_ *plan, status syscall.WaitStatus) early.Report { return early.Report{Status: &status} }

func selfPath() string {
	path, _ := os.Executable() // an empty path fails the start
	return path
}

func startWith(attr syscall.SysProcAttr, start starter) (*exec.Cmd, error) { return start(&attr) }
