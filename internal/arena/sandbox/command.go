package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"time"
)

// shells are tried in this order.
var shells = []string{"/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash", "/bin/sh", "/usr/bin/sh"}

// A Command is a script for bash or, where there is none, for sh.
type Command struct {
	Script string
	// Dir may be relative to the workspace's, which is the default.
	Dir   string
	Env   []string
	Stdin []byte
	// Timeout is 10 minutes by default.
	Timeout time.Duration
	// OutputBytes is what is kept of each stream, as its head and its tail; by
	// default the workspace's limit. The command is stopped as Flooded only beyond
	// 16 times that or the workspace's limit, whichever is more.
	OutputBytes int64
}

// Exec runs a command until its shell exits. What it leaves in the background
// runs on. A timeout, a broken cap or the end of ctx is a Stop; an error is the
// harness's fault.
func (w *Workspace) Exec(ctx context.Context, c Command) (Result, error) {
	if c.Timeout < 0 || c.OutputBytes < 0 {
		return Result{}, errors.New("a command's timeout and output limit may not be negative")
	}
	if err := w.take(ctx); errors.Is(err, errWorkspaceClosed) {
		return Result{}, err
	} else if err != nil {
		return stopped(Cancelled), nil
	}
	defer w.turn.Unlock()
	result, err := w.exec(ctx, c)
	if errors.Is(err, ErrBroken) {
		result = stopped(Broken)
		result.Stderr = fmt.Appendf(nil, "sandbox: %v\n", err)
		return result, nil
	}
	if err != nil {
		return Result{}, fmt.Errorf("run a command in the workspace: %w", err)
	}
	return result, nil
}

func stopped(why Stop) Result {
	result := resultOf(killed)
	result.Stop = why
	return result
}

func (w *Workspace) exec(ctx context.Context, c Command) (Result, error) {
	if w.checkIdle(); w.lost != nil {
		return Result{}, w.lost
	}
	limit := w.stage.plan.Limits.OutputBytes
	keep := cmp.Or(c.OutputBytes, limit)
	pipes, err := openPipes(c.Stdin, keep, max(keep, limit)*stderrFloodFactor)
	if err != nil {
		return Result{}, err
	}
	wasFull := w.diskFull() != ""
	_ = w.wire.conn.SetDeadline(time.Time{})
	err = w.wire.send(request{Kind: askExec, Script: c.Script, Path: w.resolve(c.Dir), Env: c.Env}, fdsOf(pipes.theirs)...)
	closeAll(pipes.theirs)
	var answer reply
	var stop Stop
	if err == nil {
		w.used = true
		answer, stop, err = w.await(ctx, cmp.Or(c.Timeout, commandTimeout), pipes.flooded, wasFull)
	}
	result := resultOf(answer.Status)
	result.Stdout, result.Stderr = pipes.finish()
	w.linger(pipes.stdout, pipes.stderr)
	if err != nil {
		return Result{}, w.lose(err)
	}
	if answer.Unstartable != "" {
		return Result{}, fmt.Errorf("%w: %s", ErrBroken, answer.Unstartable)
	}

	// A quick exit hides nothing.
	if stop = cmp.Or(stop, w.overCap()); stop == OutOfMemory || stop == TooManyProcesses {
		w.killAll()
	}
	if len(pipes.flooded) > 0 {
		stop = cmp.Or(stop, Flooded)
	}
	result.Stop = cmp.Or(stop, w.diskFull())
	if w.idleStop != "" {
		result.Stderr = fmt.Appendf(result.Stderr, "sandbox: before this command, all background processes were killed: %s\n", w.idleStop)
		w.idleStop = ""
	}
	return result, answer.Failure.err()
}

// await waits for the command's end, and brings it about if need be. A command
// that starts on a full disk is let run, since it may be the one that clears it.
func (w *Workspace) await(ctx context.Context, timeout time.Duration, flooded <-chan struct{}, wasFull bool) (answer reply, stop Stop, err error) {
	ended := make(chan error, 1)
	go func() { ended <- w.wire.receive(&answer) }()
	overdue, look := time.NewTimer(timeout), time.NewTicker(watchInterval)
	defer overdue.Stop()
	defer look.Stop()
	for stop == "" {
		select {
		case err = <-ended:
			return answer, "", err
		case <-ctx.Done():
			stop = Cancelled
		case <-overdue.C:
			stop = TimedOut
		case <-flooded:
			stop = Flooded
		case <-look.C:
			full := w.diskFull()
			if wasFull = wasFull && full != ""; !wasFull {
				stop = full
			}
			stop = cmp.Or(w.overCap(), stop)
		}
	}
	_ = w.wire.conn.SetDeadline(time.Now().Add(requestTimeout))
	_ = w.wire.send(request{Kind: askKill}) // a failure shows as a missing reply
	err = <-ended
	return answer, stop, err
}

// linger keeps the pipes that are still held, up to a limit.
func (w *Workspace) linger(streams ...*stream) {
	w.lingering = slices.DeleteFunc(append(w.lingering, streams...), func(s *stream) bool { return s.ended.Load() })
	for len(w.lingering) > maxLingering {
		w.lingering[0].pipe.Close()
		w.lingering = w.lingering[1:]
	}
}

// resolve makes a path absolute. Links are the launcher's to follow.
func (w *Workspace) resolve(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(w.stage.plan.Dir, name)
}

// pipes are a command's standard input, output and error.
type pipes struct {
	theirs         []*os.File
	stdin          *os.File
	stdout, stderr *stream
	flooded        chan struct{}
}

func openPipes(stdin []byte, keepBytes, floodBytes int64) (*pipes, error) {
	var ends []*os.File
	for range 3 {
		r, w, err := os.Pipe()
		if err != nil {
			closeAll(ends)
			return nil, err
		}
		ends = append(ends, r, w)
	}
	p := &pipes{theirs: []*os.File{ends[3], ends[5]}, stdin: ends[1], flooded: make(chan struct{}, 1)}
	// With no input it gets /dev/null, since some tools search a pipe in place of the folder.
	if len(stdin) == 0 {
		ends[0].Close()
	} else {
		p.theirs = append(p.theirs, ends[0])
		go func() {
			_, _ = p.stdin.Write(stdin) // the command need not read it
			p.stdin.Close()
		}()
	}
	flood := func() {
		select {
		case p.flooded <- struct{}{}:
		default:
		}
	}
	p.stdout = newStream(ends[2], &output{keepBytes: keepBytes, floodBytes: floodBytes, flooded: flood})
	p.stderr = newStream(ends[4], &output{keepBytes: keepBytes, floodBytes: floodBytes, flooded: flood})
	return p, nil
}

func (p *pipes) finish() (stdout, stderr []byte) {
	p.stdin.Close()
	return p.stdout.finish(), p.stderr.finish()
}
