package data

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
)

const (
	// AcceptedDir is the folder, in Job.Kept, with a file for each round's accepted conversations.
	AcceptedDir    = "accepted"
	acceptedEnding = ".jsonl.gz"
	// maxKeptBytes is for all of them, packed. The oldest rounds make way.
	maxKeptBytes = 4 << 30
)

// A provenance is what an exported conversation gains.
type provenance struct {
	Format int    `json:"format"`
	Round  uint64 `json:"round"`
	Entry  string `json:"entry"`
	Hotkey string `json:"hotkey"`
	Digest string `json:"digest"`
	Seed   int    `json:"seed"`
	Model  string `json:"model"`
	accepted
}

// A harvest is one round's accepted conversations.
type harvest struct {
	packed bytes.Buffer
	w      *gzip.Writer
	count  int
}

func newHarvest() *harvest {
	h := new(harvest)
	h.w = gzip.NewWriter(&h.packed)
	return h
}

func (h *harvest) add(job challenge.Job, e reward.Entry, set []accepted) {
	for _, a := range set {
		var fields map[string]json.RawMessage
		_ = json.Unmarshal(a.Conversation, &fields) // it has been parsed
		for key := range fields {
			if strings.EqualFold(key, "provenance") {
				delete(fields, key)
			}
		}
		a.Conversation = nil
		fields["provenance"] = world.JSON(provenance{fileFormat, job.Number, e.ID, e.Hotkey, e.Digest, seed(job.Key), job.Model, a})
		_, _ = h.w.Write(append(world.JSON(fields), '\n')) // to memory
		h.count++
	}
}

func (h *harvest) keep(job challenge.Job) error {
	if job.Kept == "" {
		return nil
	}
	dir := filepath.Join(job.Kept, AcceptedDir)
	if err := errors.Join(h.w.Close(), os.MkdirAll(dir, 0o700)); err != nil || h.count == 0 {
		return err
	} else if err := writeWhole(filepath.Join(dir, fmt.Sprintf("%010d%s", job.Number, acceptedEnding)), h.packed.Bytes()); err != nil {
		return err
	}
	return prune(dir, maxKeptBytes)
}

func writeWhole(file string, content []byte) error {
	f, err := os.OpenFile(file+".partial", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), file)
}

func prune(dir string, left int64) error {
	names, err := filesIn(dir, acceptedEnding)
	for _, name := range slices.Backward(names) {
		file := filepath.Join(dir, name+acceptedEnding)
		info, err := os.Stat(file)
		if err != nil {
			return err
		} else if left -= info.Size(); left >= 0 {
			continue
		} else if err := os.Remove(file); err != nil {
			return err
		}
	}
	return err
}

// filesIn lists, oldest first and without their ending, the files whose names begin with a round's number.
func filesIn(dir, ending string) (names []string, _ error) {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		if name, ok := strings.CutSuffix(e.Name(), ending); ok && numberOf(name) > 0 {
			names = append(names, name)
		}
	}
	return names, err
}

func numberOf(name string) uint64 {
	number, _ := strconv.ParseUint(name[:min(len(name), 10)], 10, 64)
	return number
}

// A Selection narrows an export.
type Selection struct {
	// After is the last round to leave out.
	After uint64
	// Replayed leaves out the conversations for which only their set's sample vouches.
	Replayed bool
}

// Exported says what an export held.
type Exported struct {
	Conversations int    `json:"conversations"`
	Replayed      int    `json:"replayed"`
	LastRound     uint64 `json:"last_round"`
}

// Export writes the conversations in an AcceptedDir as JSONL, oldest first and each
// once. Files appear there whole, so it needs no lock.
func Export(ctx context.Context, w io.Writer, dir string, only Selection) (done Exported, _ error) {
	names, err := filesIn(dir, acceptedEnding)
	if err != nil {
		return done, err
	}
	seen := map[string]bool{} // a round that was measured but never signed is in no history
	for _, name := range names {
		file := filepath.Join(dir, name+acceptedEnding)
		err := eachLine(file, func(line []byte) error {
			var c struct{ Provenance provenance }
			if err := json.Unmarshal(line, &c); err != nil {
				return err
			}
			p := c.Provenance
			repeated := seen[string(p.Fingerprint)]
			if seen[string(p.Fingerprint)] = true; repeated || p.Round <= only.After || only.Replayed && !p.Replayed {
				return context.Cause(ctx)
			}
			if done.Conversations++; p.Replayed {
				done.Replayed++
			}
			_, err := w.Write(line)
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // it may just have been pruned
			return done, fmt.Errorf("export %s: %w", file, err)
		}
		done.LastRound = numberOf(name)
	}
	return done, nil
}

func eachLine(file string, take func([]byte) error) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	unpacked, err := gzip.NewReader(f)
	if err != nil {
		return err
	}
	for r := bufio.NewReader(unpacked); ; {
		line, err := r.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		} else if err := take(line); err != nil {
			return err
		}
	}
}
