package image

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// An engine is an installed program that builds and keeps images.
type engine string

const (
	podman  engine = "podman"
	buildah engine = "buildah"
	docker  engine = "docker"

	// engineGrace is an engine's time to remove its containers, before it is killed.
	engineGrace = 10 * time.Second
)

var engines = []engine{podman, buildah, docker}

// Builder names the first of podman, buildah and docker that is installed and works.
func Builder() (name string, err error) {
	e, err := workingEngine(context.Background())
	return string(e), err
}

func workingEngine(ctx context.Context) (engine, error) {
	var faults []string
	for _, e := range engines {
		err := e.run(ctx, engineTimeout, "info")
		switch {
		case err == nil:
			return e, nil
		case ctx.Err() != nil:
			return "", ctx.Err()
		case !errors.Is(err, exec.ErrNotFound):
			faults = append(faults, err.Error())
		}
	}
	if len(faults) > 0 {
		return "", fmt.Errorf("no builder of Dockerfiles works (%s); make that command work, or install podman", strings.Join(faults, "; "))
	}
	return "", errors.New("a Dockerfile needs podman, buildah or docker on your PATH; install one (apt-get install podman)")
}

func (e engine) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, string(e), args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = engineGrace
	return cmd
}

func (e engine) run(ctx context.Context, timeout time.Duration, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var stderr bytes.Buffer
	cmd := e.command(ctx, args...)
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s %s: %w: %s", e, args[0], err, lastLines(stderr.String(), 1))
	}
	return nil
}

// has pulls nothing.
func (e engine) has(ctx context.Context, ref string) bool {
	if e == buildah {
		return e.run(ctx, engineTimeout, "inspect", "--type", "image", ref) == nil
	}
	return e.run(ctx, engineTimeout, "image", "inspect", ref) == nil
}

func (e engine) save(ctx context.Context, ref, file string) error {
	if e == buildah {
		return e.run(ctx, exportTimeout, "push", "--quiet", ref, "docker-archive:"+file)
	}
	return e.run(ctx, exportTimeout, "save", "--output", file, ref)
}

func (e engine) buildArgs(tag, folder string) []string {
	args := []string{"build", "--tag", tag, "--force-rm"}
	if e != docker {
		args = append(args, "--layers", "--format", "docker") // their own format ignores SHELL
	}
	return append(args, folder)
}

// lastLines makes the end of a log one line that is safe to print.
func lastLines(log string, n int) string {
	var lines []string
	for line := range strings.Lines(log) {
		if line = tame(errors.New(line)).Error(); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines[max(0, len(lines)-n):], " | ")
}
