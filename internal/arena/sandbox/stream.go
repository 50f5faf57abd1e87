package sandbox

import (
	"io"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	maxPipeBytes = 1 << 20 // what a pipe holds, on a kernel with the largest pages
	// A background process may write this much to a finished command's pipe, and
	// this many such pipes are kept. After that it gets SIGPIPE.
	lingerBytes  = 64 << 20
	maxLingering = 64
)

// stream reads a pipe that background processes may hold open for ever.
type stream struct {
	pipe   *os.File
	kept   *output
	copied chan struct{}
	ended  atomic.Bool
}

func newStream(pipe *os.File, kept *output) *stream {
	s := &stream{pipe: pipe, kept: kept, copied: make(chan struct{})}
	go func() {
		defer close(s.copied)
		_, _ = io.Copy(kept, pipe)
	}()
	return s
}

// finish gives all that has been written so far, and discards what comes later.
func (s *stream) finish() []byte {
	_ = s.pipe.SetReadDeadline(time.Now())
	<-s.copied
	_ = s.pipe.SetReadDeadline(time.Time{})
	if raw, err := s.pipe.SyscallConn(); err == nil {
		_ = raw.Control(s.drain)
	}
	go func() {
		_, _ = io.CopyN(io.Discard, s.pipe, lingerBytes)
		s.pipe.Close()
		s.ended.Store(true)
	}()
	kept := s.kept
	s.kept = nil
	return kept.bytes()
}

// drain reads what the pipe holds, without waiting for more.
func (s *stream) drain(fd uintptr) {
	buffer := make([]byte, 16<<10)
	for total := 0; total < maxPipeBytes; {
		n, _ := unix.Read(int(fd), buffer)
		if n <= 0 {
			return
		}
		_, _ = s.kept.Write(buffer[:n])
		total += n
	}
}
