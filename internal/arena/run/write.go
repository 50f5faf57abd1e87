package run

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
	"skillforest/internal/textfile"
)

const (
	partialSuffix = ".partial"
	privateMode   = 0o700 // a script may be private, and its traces give it away too
)

// Begin opens a folder for writing: a new or empty one, one that holds the same
// plan, or one whose run is blank, which gives way. sources are the blobs that the
// plan's suites need. No other process can begin in the folder until Close.
func Begin(dir string, p *plan.Plan, sources [][]byte) (*Run, error) {
	if err := checkVacant(dir); err != nil {
		return nil, err
	}
	mode := fs.FileMode(0o755)
	if len(sources) > 0 {
		mode = privateMode
	}
	if err := os.MkdirAll(filepath.Join(dir, blobsDir), mode); err != nil {
		return nil, fmt.Errorf("%w; give --out a folder that you can write", textfile.PathError(dir, err))
	}
	f, err := os.OpenFile(filepath.Join(dir, TracesFile), os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return nil, fmt.Errorf("%w; give --out a folder that you can write", textfile.PathError(dir, err))
	}
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		f.Close()
		return nil, fmt.Errorf("another skillforest is writing to %s; wait for it, or give another --out", dir)
	}
	r, err := newRun(dir, p, f)
	if err != nil {
		return nil, err
	}
	if err := r.prepare(sources); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// checkVacant accepts a run, and what Begin leaves if it is killed before the
// plan is written.
func checkVacant(dir string) error {
	entries, _ := os.ReadDir(dir)
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == PlanFile }) {
		_, err := ReadPlan(dir)
		return err
	}
	for _, e := range entries {
		info, err := e.Info()
		ours := e.Name() == blobsDir || strings.HasSuffix(e.Name(), partialSuffix) || e.Name() == TracesFile && err == nil && info.Size() == 0
		if !ours && !strings.HasPrefix(e.Name(), ".") {
			return fmt.Errorf("%s holds other files (%s) and is not a run; give --out a new or empty folder", dir, e.Name())
		}
	}
	return nil
}

func (r *Run) prepare(sources [][]byte) error {
	stored, err := ReadPlan(r.Dir)
	fresh := errors.Is(err, fs.ErrNotExist)
	if err != nil && !fresh {
		return err
	}
	if !fresh {
		switch what := r.Plan.Difference(stored); {
		case what == "":
			r.Plan = stored
		case r.blank(stored):
			if err := r.clear(len(sources) > 0); err != nil {
				return fmt.Errorf("%w; give --out a folder that you can write", textfile.PathError(r.Dir, err))
			}
			fresh = true
		default:
			return fmt.Errorf("%s holds a run with %s; give another --out, or repeat its command to resume it", r.Dir, what)
		}
	}
	if damage := r.Damage(); len(damage) > 0 {
		return fmt.Errorf("%s is damaged (%s); restore it from a copy, or give another --out", r.Dir, damage[0])
	}
	for _, source := range sources {
		if _, err := r.putBlob(source); err != nil {
			return err
		}
	}
	if fresh {
		if err := r.WriteJSON(PlanFile, r.Plan); err != nil {
			return err
		}
	}
	if r.spent, err = os.OpenFile(filepath.Join(r.Dir, spentFile), os.O_RDWR|os.O_CREATE, 0o644); err != nil {
		return err
	}
	return r.log.dropTornLine()
}

// Discard removes a run in which nothing was tried, so that its folder can take
// another plan. It leaves any other as it is.
func (r *Run) Discard() {
	if r.log.size > 0 {
		return
	}
	for _, name := range []string{PlanFile, spentFile, blobsDir, TracesFile} {
		os.Remove(filepath.Join(r.Dir, name))
	}
	os.Remove(r.Dir)
}

// Append stores an attempt. Its large bodies go to blobs first, so that a crash
// never leaves a line that points at nothing.
func (r *Run) Append(t trace.Trace) error {
	t.Stages, t.Steps = slices.Clone(t.Stages), slices.Clone(t.Steps)
	if t.Verdict.Work != nil {
		t.Verdict.Work = new(*t.Verdict.Work)
	}
	for _, body := range t.Bodies() {
		if len(body.Text) > MaxInlineBytes {
			digest, err := r.putBlob([]byte(body.Text))
			if err != nil {
				return err
			}
			*body = trace.Body{Blob: digest}
		}
	}
	return r.log.append(&t)
}

const (
	spentFormat = 1
	// The record has a fixed width, so that one write replaces it and cannot be torn.
	spentBytes = 96
)

type spending struct {
	Format int `json:"format"`
	trace.Tokens
}

// TokensSpent is the figure last given to RecordTokens, by any process.
func (r *Run) TokensSpent() (trace.Tokens, error) { return readSpent(r.spent) }

func readSpent(f *os.File) (trace.Tokens, error) {
	text, err := io.ReadAll(io.NewSectionReader(f, 0, spentBytes))
	if err != nil || len(text) == 0 {
		return trace.Tokens{}, err
	}
	var s spending
	if err := json.Unmarshal(text, &s); s.Format > spentFormat {
		return trace.Tokens{}, fmt.Errorf("a newer release wrote %s; upgrade skillforest", f.Name())
	} else if err != nil || s.Format != spentFormat || s.Prompt < 0 || s.Completion < 0 {
		return trace.Tokens{}, fmt.Errorf("%s cannot be read; put in it the tokens spent so far, as in %s", f.Name(), world.JSON(spending{Format: spentFormat}))
	}
	return s.Tokens, nil
}

// RecordTokens keeps the run's spending, which includes attempts that were
// killed before they left a trace.
func (r *Run) RecordTokens(t trace.Tokens) error {
	_, err := r.spent.WriteAt(fmt.Appendf(nil, "%-*s\n", spentBytes-1, world.JSON(spending{spentFormat, t})), 0)
	return err
}

// Indented is a document as a run stores it.
func Indented(v any) []byte {
	var b bytes.Buffer
	_ = json.Indent(&b, world.JSON(v), "", "  ") // the input is valid
	return append(b.Bytes(), '\n')
}

// WriteJSON replaces one of the run's documents.
func (r *Run) WriteJSON(name string, v any) error {
	return r.WriteFile(name, func(w io.Writer) error {
		_, err := w.Write(Indented(v))
		return err
	})
}

// WriteFile replaces one of the run's files, whole or not at all.
func (r *Run) WriteFile(name string, write func(io.Writer) error) error {
	path := filepath.Join(r.Dir, name)
	f, err := os.CreateTemp(r.Dir, "*"+partialSuffix)
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	defer os.Remove(f.Name())
	err = errors.Join(write(f), f.Chmod(0o644), f.Sync(), f.Close())
	if err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}
