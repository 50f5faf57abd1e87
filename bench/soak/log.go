//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"regexp"
	"sync"
	"sync/atomic"
)

const maxLogBytes = 64 << 20

type logFile struct {
	mu   sync.Mutex
	to   io.Writer
	size int
}

func openLog(path string) (*logFile, error) {
	if path == "" {
		return &logFile{to: io.Discard}, nil
	}
	f, err := os.Create(path)
	return &logFile{to: f}, err
}

func (s *subnet) note(who, format string, args ...any) {
	l := s.log
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.size < maxLogBytes {
		n, _ := fmt.Fprintf(l.to, "%d %s: %s\n", s.round.Load(), who, fmt.Sprintf(format, args...)) // no check rests on it
		l.size += n
	}
}

var (
	fullDisk = regexp.MustCompile(`no space left on device|disk is full|disk I/O error`)
	noChain  = regexp.MustCompile(`no such table: chain`)
	crash    = regexp.MustCompile(`a bug in skillforest|^panic: |^fatal error: |http: panic`)
)

// A watcher reads a validator's log, which shows whether a fault has reached it.
type watcher struct {
	name              string
	subnet            *subnet
	unfinished        []byte
	fullDisk, noChain atomic.Int64
}

func (w *watcher) Write(p []byte) (int, error) {
	w.unfinished = append(w.unfinished, p...)
	for {
		line, rest, whole := bytes.Cut(w.unfinished, []byte("\n"))
		if !whole {
			return len(p), nil
		}
		w.unfinished = rest
		switch w.subnet.note(w.name, "%s", line); {
		case crash.Match(line):
			w.subnet.tally.problem(staysUp, fmt.Errorf("the %s validator logs: %.300s", w.name, line))
		case fullDisk.Match(line):
			w.fullDisk.Add(1)
		case noChain.Match(line):
			w.noChain.Add(1)
		}
	}
}
