package script

import (
	"fmt"
	"io"
	"sync"

	"skillforest/internal/arena/suite/script/lang"
	"skillforest/internal/textfile"
)

// A log shows an author what a script prints, and where it fails. Each line is
// shown once, since the same code runs for many episodes.
type log struct {
	mu   sync.Mutex
	out  io.Writer
	seen map[string]bool
	// held gathers lines in place of out, while it is not nil.
	held []string
}

func newLog(out io.Writer) *log { return &log{out: out, seen: map[string]bool{}} }

func (l *log) add(line string) {
	line = textfile.OneLine(line, maxErrorRunes)
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.held != nil:
		l.held = append(l.held[max(0, len(l.held)+1-lang.MaxPrinted):], line)
	case !l.seen[line] && len(l.seen) < lang.MaxPrinted:
		l.seen[line] = true
		if fmt.Fprintln(l.out, line); len(l.seen) == lang.MaxPrinted {
			fmt.Fprintf(l.out, "(a script's output stops after %d lines)\n", lang.MaxPrinted)
		}
	}
}

// quietly runs f, and shows its last lines only if it fails.
func (l *log) quietly(f func() error) error {
	l.hold([]string{})
	err := f()
	if held := l.hold(nil); err != nil {
		for _, line := range held {
			l.add(line)
		}
	}
	return err
}

func (l *log) hold(lines []string) (before []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before, l.held = l.held, lines
	return before
}
