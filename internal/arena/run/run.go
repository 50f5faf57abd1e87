// Package run keeps a run's folder: its plan, its traces, and the summary and
// seal that follow from them. docs/runs.md has the formats.
package run

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/suite"
	"skillforest/internal/textfile"
)

// The files of a run.
const (
	PlanFile    = "plan.json"
	TracesFile  = "traces.jsonl"
	SummaryFile = "summary.json"
	SealFile    = "seal.json"
	ReportFile  = "report.html"
	blobsDir    = "blobs"
	spentFile   = "tokens-spent"

	maxDocumentBytes = 256 << 20
)

// A Run is an open run folder. Its methods are safe for concurrent use.
type Run struct {
	Dir  string
	Plan *plan.Plan

	log    *log
	suites *suite.Set
	sound  sync.Map // digests of the blobs that were checked
	spent  *os.File // only while writing
}

// Open opens a run for reading. It may be unfinished, or damaged: see Damage.
func Open(dir string) (*Run, error) {
	p, err := ReadPlan(dir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, notARun(dir)
	} else if err != nil {
		return nil, err
	}
	f, err := openRegular(filepath.Join(dir, TracesFile))
	if err != nil {
		return nil, err
	}
	return newRun(dir, p, f)
}

func newRun(dir string, p *plan.Plan, traces *os.File) (*Run, error) {
	r := &Run{Dir: dir, Plan: p}
	r.suites = suite.NewSet(r.Blob)
	var err error
	if r.log, err = readLog(traces); err != nil {
		traces.Close()
		return nil, fmt.Errorf("read %s: %w", traces.Name(), err)
	}
	return r, nil
}

// ReadPlan reads and checks a folder's plan.
func ReadPlan(dir string) (*plan.Plan, error) {
	var p plan.Plan
	if err := ReadJSON(dir, PlanFile, &p); err != nil {
		return nil, err
	}
	if err := p.Validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Join(dir, PlanFile), err)
	}
	return &p, nil
}

// Suites finds the run's suites: built in, or among its blobs.
func (r *Run) Suites() plan.Suites { return r.suites.Find }

// Set is what Suites looks in. Code tasks that are opened in it are at hand.
func (r *Run) Set() *suite.Set { return r.suites }

// Close releases the folder.
func (r *Run) Close() error {
	err := errors.Join(r.suites.Close(), r.log.file.Close())
	if r.spent != nil {
		err = errors.Join(err, r.spent.Close())
	}
	return err
}

// openRegular refuses a pipe or a device, on which a reader would hang.
func openRegular(path string) (*os.File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, textfile.PathError(path, err)
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file; copy the run again", path)
	}
	return os.Open(path)
}

// ReadJSON decodes one of a run's documents.
func ReadJSON(dir, name string, v any) error {
	path := filepath.Join(dir, name)
	text, err := textfile.Read(path, maxDocumentBytes)
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(text), v); err != nil {
		return fmt.Errorf("%s is damaged (%w); restore it from a copy", path, err)
	}
	return nil
}
