package cli

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"skillforest/internal/arena/run"
	"skillforest/internal/arena/trace"
)

const (
	barWidth    = 30
	redrawEvery = 100 * time.Millisecond
	logEvery    = 30 * time.Second
)

// A progress shows a bar on a terminal. Elsewhere it prints a line at each
// quarter, and now and then in between.
type progress struct {
	*app
	run *run.Run

	mu             sync.Mutex
	started, shown time.Time
	before         int // episodes scored before this process
	quarter        int
	onScreen       bool
}

func (p *progress) Progress(scored, planned int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if p.started.IsZero() {
		p.started, p.shown, p.before, p.quarter = now, now, scored, 4*scored/planned
		if scored > 0 {
			p.note("Resuming: %d of %d episodes are done.", scored, planned)
		}
	}
	line := fmt.Sprintf("%d/%d episodes", scored, planned)
	if done, took := scored-p.before, now.Sub(p.started); done > 0 && scored < planned && took > 2*time.Second {
		line += fmt.Sprintf(", about %s left", (took / time.Duration(done) * time.Duration(planned-scored)).Round(time.Second))
	}
	switch quarter := 4 * scored / planned; {
	case isTerminal(p.stderr):
		if !p.onScreen || now.Sub(p.shown) >= redrawEvery {
			full := barWidth * scored / planned
			fmt.Fprintf(p.stderr, "\r\x1b[K%s%s %s", strings.Repeat("█", full), strings.Repeat("░", barWidth-full), line)
			p.shown, p.onScreen = now, true
		}
	case quarter > p.quarter || now.Sub(p.shown) >= logEvery:
		p.note("%s", line)
		p.shown, p.quarter = now, quarter
	}
}

func (p *progress) Stillborn(submission int, t trace.Trace) {
	p.warn(fmt.Sprintf("every episode of %s so far has died the same way at start: %s", p.run.Plan.Submissions[submission].Name, t.Detail))
	p.note("Its standard error: %s show %s %s", program(), shellWord(p.run.Dir), t.Episode)
}

func (p *progress) warn(message string) {
	p.clear()
	p.note("warning: %s", message)
}

// clear takes the bar off the screen.
func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.onScreen {
		fmt.Fprint(p.stderr, "\r\x1b[K")
		p.onScreen = false
	}
}
