// Package script runs the suites that users write in Starlark. Worlds, effects
// and verdicts stay in this process, and the script's functions run in child
// processes that hold no state. docs/suites/scripts.md is the contract.
package script

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/suite/script/lang"
	"skillforest/internal/arena/world"
	"skillforest/internal/digests"
	"skillforest/internal/textfile"
)

const (
	// File is the script in a suite's folder.
	File = "suite.star"
	// MaxBytes bounds a script's source.
	MaxBytes = lang.MaxSourceBytes

	maxCachedTasks = 64 // every episode asks for its task again
	maxErrorRunes  = 800
)

// A Suite is a loaded script. It is safe for concurrent use, and must be closed.
type Suite struct {
	file     string
	info     world.Info
	manifest *lang.Manifest
	pool     *pool
	log      *log

	mu    sync.Mutex
	tasks map[world.Key]*task
}

// Load runs a script's top level. file names it in errors. What it prints, and
// warnings of its tools' failures, go to stderr.
func Load(ctx context.Context, file, source string, stderr io.Writer) (*Suite, error) {
	return load(ctx, file, source, stderr, maxRequestCPU)
}

func load(ctx context.Context, file, source string, stderr io.Writer, cpu time.Duration) (*Suite, error) {
	if len(source) > MaxBytes {
		return nil, fmt.Errorf("%s: is larger than the limit of %s; make it smaller", file, textfile.Size(MaxBytes))
	}
	s := &Suite{file: file, log: newLog(stderr), tasks: map[world.Key]*task{}}
	s.pool = newPool(source, cpu, func(line int, text string) { s.log.add(fmt.Sprintf("%s:%d: %s", file, line, text)) })
	reply, err := s.pool.load(ctx)
	if err != nil {
		return nil, s.place(err)
	}
	m := reply.Manifest
	s.manifest = m
	s.info = world.Info{
		Name: m.Name, Version: m.Version, Description: m.Description, Size: m.Size,
		Digest: digests.Of([]byte(source)),
	}
	return s, nil
}

// Info implements world.Suite.
func (s *Suite) Info() world.Info { return s.info }

// Source is the script's text, which Info's Digest names.
func (s *Suite) Source() []byte { return []byte(s.pool.source) }

// Close ends the script's processes.
func (s *Suite) Close() { s.pool.close() }

// An Error is a mistake in a script, as against a fault of the harness.
type Error struct {
	File string
	Line int
	What string
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, textfile.OneLine(e.What, maxErrorRunes))
}

// Mistake reports something that is wrong with the script's call of suite().
func (s *Suite) Mistake(what string) error { return &Error{s.file, s.manifest.Line, what} }

func (s *Suite) place(err error) error {
	if e, ok := errors.AsType[*lang.Error](err); ok {
		return &Error{s.file, e.Line, e.What}
	}
	return err
}

func (s *Suite) do(ctx context.Context, req lang.Request, call kit.Caller, line int) (*lang.Reply, error) {
	reply, err := s.pool.do(ctx, req, call, line)
	return reply, s.place(err)
}

// Task implements world.Suite.
func (s *Suite) Task(ctx context.Context, key world.Key, i int) (world.Task, error) {
	t, err := s.task(ctx, key, i)
	if err != nil {
		return nil, err
	}
	return t, nil
}

func (s *Suite) task(ctx context.Context, key world.Key, i int) (*task, error) {
	if i < 0 || s.info.Size > 0 && i >= s.info.Size {
		return nil, fmt.Errorf("suite %s has no task %d", s.info.Name, i)
	}
	own := lang.TaskKey(key, i)
	s.mu.Lock()
	t := s.tasks[own]
	s.mu.Unlock()
	if t != nil {
		return t, nil
	}
	reply, err := s.do(ctx, lang.Request{Op: lang.Generate, Key: key, Index: i}, nil, s.manifest.Line)
	if err != nil {
		return nil, err
	}
	t = &task{Task: reply.Task, suite: s, key: own}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.tasks) >= maxCachedTasks {
		clear(s.tasks)
	}
	s.tasks[own] = t
	return t, nil
}
