//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A cost is what a command and all its descendants took.
type cost struct {
	wall, cpu time.Duration
	peakMiB   float64 // of the largest process
	// episodes counts one of two stages as two, since each stage does all of the work.
	episodes int
}

// adoptOrphans lets measure count a process that its parent never waits for, as
// bubblewrap's does not.
func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// measure runs a command to its end. No other child may be running.
func measure(cmd *exec.Cmd) (cost, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	started := time.Now()
	err := cmd.Run()
	c := cost{wall: time.Since(started)}
	if err != nil {
		return c, fmt.Errorf("%s: %w: %s", cmd, err, stderr.Bytes()[max(0, stderr.Len()-2000):])
	}
	for usage := cmd.ProcessState.SysUsage().(*syscall.Rusage); !errors.Is(err, syscall.ECHILD); {
		c.cpu += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		c.peakMiB = max(c.peakMiB, float64(usage.Maxrss)/1024)
		*usage = syscall.Rusage{}
		_, err = syscall.Wait4(-1, nil, 0, usage)
	}
	return c, nil
}

// command gets none of the user's settings, keys or proxies, and a home of its own.
func (b *bench) command(ctx context.Context, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, cmd.Env = b.Scratch, []string{"PATH=/usr/bin:/bin", "LANG=C.UTF-8", "HOME=" + b.Scratch, "TMPDIR=" + b.Scratch}
	return cmd
}

// tool runs something that is not measured, with additions to the user's environment.
func tool(ctx context.Context, env []string, name string, args ...string) error {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), env...), os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", cmd, err)
	}
	return nil
}

// A job does so many episodes.
type job func(episodes int) (cost, error)

// slope is the CPU of one more episode, which leaves start-up out.
func (j job) slope(few, many int) (time.Duration, error) {
	small, err := j(few)
	if err != nil {
		return 0, err
	}
	large, err := j(many)
	return (large.cpu - small.cpu) / time.Duration(max(1, large.episodes-small.episodes)), err
}

func median(all []time.Duration) time.Duration { return slices.Sorted(slices.Values(all))[len(all)/2] }
