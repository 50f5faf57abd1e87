package forge

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"skillforest/internal/textfile"
)

const (
	journalFormat   = 1
	stateDir        = ".forge"
	maxJournalBytes = 256 << 20
)

// A journal remembers the candidates that were dropped. Those that were kept are
// the folders beside it. It is locked while it is open.
type journal struct {
	file *os.File
	journalHead
	drops map[string]*Drop
	isNew bool
}

// journalHead is the first line. Each later line is a journalEntry.
type journalHead struct {
	Format int    `json:"format"`
	Commit string `json:"commit"`
	Seed   int64  `json:"seed"`
}

type journalEntry struct {
	Candidate string `json:"candidate"`
	*Drop
}

// openJournal opens the journal of a folder that forge made, or starts one with
// head in a folder that is missing or empty.
func openJournal(out string, head journalHead) (*journal, error) {
	name := filepath.Join(out, stateDir, "journal.jsonl")
	if entries, _ := os.ReadDir(out); len(entries) > 0 {
		if _, err := os.Stat(filepath.Dir(name)); err != nil {
			return nil, fmt.Errorf("%s holds files that forge did not write; give --out a new or empty folder", out)
		}
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return nil, fmt.Errorf("%w; give --out a folder that you can write", textfile.PathError(out, err))
	}
	file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, textfile.PathError(name, err)
	}
	j := &journal{file: file, journalHead: head, drops: map[string]*Drop{}}
	if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		err = fmt.Errorf("another forge is writing to %s; wait for it, or give another --out", out)
	} else if err == nil {
		err = j.load()
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return j, nil
}

func (j *journal) load() error {
	data, err := io.ReadAll(io.LimitReader(j.file, maxJournalBytes))
	if err != nil {
		return err
	}
	// A crash may have left half a line.
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	first, rest, _ := bytes.Cut(data, []byte("\n"))
	if len(data) > 0 {
		if err := json.Unmarshal(first, &j.journalHead); err != nil || j.Format != journalFormat {
			return fmt.Errorf("%s is not a journal in format %d; use the skillforest that wrote it, or give another --out", j.file.Name(), journalFormat)
		}
	}
	for line := range bytes.Lines(rest) {
		// A damaged line only means that its candidate is tried again, as a slow one is.
		var e journalEntry
		if json.Unmarshal(line, &e) == nil && e.Drop != nil && e.Reason != Slow {
			j.drops[e.Candidate] = e.Drop
		}
	}
	if err := j.file.Truncate(int64(len(data))); err != nil || len(data) > 0 {
		return err
	}
	j.isNew = true
	return j.append(j.journalHead)
}

func (j *journal) append(v any) error { return json.NewEncoder(j.file).Encode(v) }
