//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

const insideArg = "--inside"

// isolate runs the soak as the first process of new PID, mount and network namespaces.
// So it sees and signals only what it started, reaches only its own loopback, and
// takes its processes and disks with it however it ends.
func isolate(ctx context.Context, o options) (int, error) {
	dir, err := os.MkdirTemp("", "skillforest-soak-")
	if err != nil {
		return exitUnfinished, err
	}
	defer os.RemoveAll(dir)
	if o.Binary == "" {
		o.Binary = filepath.Join(dir, "skillforest")
		build := exec.CommandContext(ctx, "go", "build", "-o", o.Binary, "skillforest/cmd/skillforest")
		if build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr; build.Run() != nil {
			return exitUsage, errors.New("skillforest could not be built; run this in its repository, or give --binary")
		}
	} else if o.Binary, err = exec.LookPath(o.Binary); err != nil {
		return exitUsage, fmt.Errorf("--binary: %w", err)
	}
	o.Dir = filepath.Join(dir, "disks")
	order, err := json.Marshal(o)
	if err := errors.Join(err, os.Mkdir(o.Dir, 0o700)); err != nil {
		return exitUnfinished, err
	}
	cmd := exec.CommandContext(ctx, "/proc/self/exe", insideArg, string(order))
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = os.Stdout, os.Stderr, namespaces()
	if err := cmd.Start(); err != nil {
		return exitUnfinished, fmt.Errorf("no namespaces: %w; run it as root, or allow user namespaces", err)
	}
	if err = cmd.Wait(); cmd.ProcessState.Exited() {
		return cmd.ProcessState.ExitCode(), nil
	}
	return exitUnfinished, err
}

func namespaces() *syscall.SysProcAttr {
	a := &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWPID | unix.CLONE_NEWNS | unix.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		a.Cloneflags |= unix.CLONE_NEWUSER
		a.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		a.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		a.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN}
	}
	return a
}

func inside(ctx context.Context, order string) (int, error) {
	var o options
	if json.Unmarshal([]byte(order), &o) != nil || os.Getpid() != 1 {
		return exitUsage, fmt.Errorf("%s is the soak's own; leave it out", insideArg)
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return exitUnfinished, fmt.Errorf("make the mounts private: %w", err)
	}
	if err := errors.Join(unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""), raiseLoopback()); err != nil {
		return exitUnfinished, fmt.Errorf("prepare the namespaces: %w", err)
	}
	return soak(ctx, o)
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}

func mountDisk(dir string, mib int) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := unix.Mount("soak", dir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, fmt.Sprintf("size=%dm,mode=755", mib)); err != nil {
		return fmt.Errorf("mount a tmpfs on %s: %w", dir, err)
	}
	return nil
}
