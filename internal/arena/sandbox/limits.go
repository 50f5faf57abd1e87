package sandbox

import (
	"cmp"
	"fmt"
	"time"
)

// Limits caps one stage, all its processes together. A zero field takes its
// default. Time is the caller's to limit, through the context.
type Limits struct {
	MemoryBytes int64 `json:"memory_bytes"`
	// DiskBytes is for the home and temporary folders together.
	DiskBytes int64 `json:"disk_bytes"`
	// OutputBytes is what is kept of each of standard output and standard error.
	OutputBytes int64 `json:"output_bytes"`
	// Processes counts threads too.
	Processes int `json:"processes"`
}

// DefaultLimits suits an agent in Python or Node with the usual SDKs.
func DefaultLimits() Limits {
	return Limits{MemoryBytes: 1 << 30, DiskBytes: 256 << 20, OutputBytes: 1 << 20, Processes: 256}
}

// DefaultWorkspaceLimits suits compilers and test suites.
func DefaultWorkspaceLimits() Limits {
	return Limits{MemoryBytes: 2 << 30, DiskBytes: 2 << 30, OutputBytes: 1 << 20, Processes: 1024}
}

// The limits that no caller chooses. docs/sandbox.md lists them all.
const (
	stderrFloodFactor = 16 // times OutputBytes: a chatty log is no offence, an endless one is
	watchInterval     = 25 * time.Millisecond
	killTimeout       = 10 * time.Second // for the launcher to clean up, before it is killed too
)

func (l Limits) withDefaults(d Limits) (Limits, error) {
	if l.MemoryBytes < 0 || l.DiskBytes < 0 || l.OutputBytes < 0 || l.Processes < 0 {
		return l, fmt.Errorf("limits %+v: none may be negative", l)
	}
	return Limits{
		MemoryBytes: cmp.Or(l.MemoryBytes, d.MemoryBytes),
		DiskBytes:   cmp.Or(l.DiskBytes, d.DiskBytes),
		OutputBytes: cmp.Or(l.OutputBytes, d.OutputBytes),
		Processes:   cmp.Or(l.Processes, d.Processes),
	}, nil
}
