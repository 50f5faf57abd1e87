// Package gitrepo reads a git repository that may be a stranger's. It never
// checks anything out, so no hook or filter runs, and git may not dial out.
package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"skillforest/internal/textfile"
)

const maxOutputBytes = 256 << 20

// A Repo is a clone on this machine, bare or not.
type Repo struct {
	dir, gitDir string
}

// Open finds the repository whose top is dir.
func Open(dir string) (*Repo, error) {
	if _, err := exec.LookPath("git"); err != nil {
		return nil, errors.New("git is not on the PATH; install it")
	}
	abs, err := filepath.Abs(dir)
	if err == nil {
		_, err = os.Stat(abs)
	}
	if err != nil {
		return nil, textfile.PathError(dir, err)
	}
	if _, err := os.Stat(filepath.Join(abs, ".git")); err == nil {
		return &Repo{dir, filepath.Join(abs, ".git")}, nil
	}
	if _, err := os.Stat(filepath.Join(abs, "HEAD")); err == nil {
		return &Repo{dir, abs}, nil
	}
	return nil, fmt.Errorf("%s is not the top of a git repository; name the folder that git clone made", dir)
}

func (r *Repo) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", append([]string{
		"--no-pager", "--git-dir=" + r.gitDir,
		"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "log.showSignature=false",
	}, args...)...)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "LC_ALL=C",
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_NO_REPLACE_OBJECTS=1", "GIT_OPTIONAL_LOCKS=0",
		// A partial clone fetches what it lacks. Older gits know only the second.
		"GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none",
	}
	return cmd
}

// Git returns the output of a git command. Keep to plumbing (rev-list, diff-tree,
// cat-file): porcelain such as diff and show runs the repository's diff drivers.
func (r *Repo) Git(ctx context.Context, args ...string) ([]byte, error) {
	return r.run(ctx, "", maxOutputBytes, args...)
}

func (r *Repo) run(ctx context.Context, stdin string, maxBytes int64, args ...string) ([]byte, error) {
	stdout, stderr := capped{left: maxBytes}, capped{left: 1 << 20}
	cmd := r.command(ctx, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	switch err := cmd.Run(); {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case stdout.left < 0:
		return nil, fmt.Errorf("%s: git %s printed more than the limit of %s; use a smaller repository", r.dir, args[0], textfile.Size(maxBytes))
	case err != nil:
		return nil, fmt.Errorf("%s: git %s: %w: %s", r.dir, args[0], err, textfile.OneLine(strings.TrimSpace(stderr.data.String()), 300))
	}
	return stdout.data.Bytes(), nil
}

type capped struct {
	data bytes.Buffer
	left int64
}

func (c *capped) Write(p []byte) (int, error) {
	if c.left -= int64(len(p)); c.left < 0 {
		return 0, bytes.ErrTooLarge
	}
	return c.data.Write(p)
}

// Commit gives the full id of the commit that rev names.
func (r *Repo) Commit(ctx context.Context, rev string) (string, error) {
	out, err := r.Git(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", rev+"^{commit}")
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return "", fmt.Errorf("%s has no commit %s; fetch it, or clone again with the whole history", r.dir, textfile.OneLine(rev, 64))
	}
	return strings.TrimSpace(string(out)), err
}
