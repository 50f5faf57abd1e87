package audit

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"skillforest/internal/arena/run"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
)

// These bound one seat's evidence.
const (
	MaxEvidenceBytes = 128 << 20 // as it is sent
	maxUnpackedBytes = 2 << 30
	maxEvidenceFiles = 4096
)

// An Outcome is what came of asking for a seat's evidence, or for several seats'.
type Outcome struct {
	challenge.Finding
	// Seat is the one that has the fault, or is withheld.
	Seat     string `json:"seat,omitempty"`
	Withheld bool   `json:"withheld,omitempty"`
}

func (o Outcome) String() string {
	if o.Episode != "" {
		return fmt.Sprintf("seat %.64s: %s (%s)", o.Seat, o.Fault, o.Episode)
	}
	return fmt.Sprintf("seat %.64s: %s", o.Seat, o.Fault)
}

// Exhibit gives a seat's evidence: this validator's own, or what decided a dispute.
// It is a zip of the seat's runs, without the blobs of what a model or program wrote.
func (l *Ledger) Exhibit(ctx context.Context, digest, seat string) ([]byte, error) {
	data, err := bytesOf(ctx, l.DB(), `SELECT data FROM exhibits WHERE round = ? AND seat = ?`, digest, seat)
	if !errors.Is(err, round.ErrNotFound) {
		return data, err
	}
	r, err := roundOf(ctx, l.DB(), digest)
	if err != nil {
		return nil, err
	} else if _, ran := r.Body.Results[seat]; !ran || r.Signer != l.Signer.ID() {
		return nil, round.ErrNotFound
	}
	// It is packed once, so that asking for it again costs little.
	l.packing.Lock()
	defer l.packing.Unlock()
	dir := l.Evidence(r.Body.Number)
	file := filepath.Join(dir, fmt.Sprintf("%.32s.zip", strings.TrimPrefix(run.Digest([]byte(seat)), "sha256:")))
	if data, err := os.ReadFile(file); err == nil {
		return data, nil
	}
	if data, err = pack(dir, &r.Body, seat); errors.Is(err, fs.ErrNotExist) {
		return nil, round.ErrNotFound
	} else if err != nil {
		return nil, err
	}
	if os.WriteFile(file+".partial", data, 0o600) == nil { // it only spares work
		_ = os.Rename(file+".partial", file)
	}
	return data, nil
}

func pack(dir string, r *round.Round, seat string) ([]byte, error) {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for _, folder := range slices.Sorted(maps.Keys(r.Runs)) {
		if folder != seat && !strings.HasPrefix(folder, seat+"-") {
			continue
		}
		p, err := run.ReadPlan(filepath.Join(dir, folder))
		if err != nil {
			return nil, err
		}
		names := []string{run.PlanFile, run.TracesFile, run.SummaryFile, run.SealFile}
		for _, suite := range p.SuiteList() {
			if suite.Digest != "" {
				names = append(names, "blobs/"+strings.TrimPrefix(suite.Digest, "sha256:"))
			}
		}
		for _, name := range names {
			if err := add(w, dir, path.Join(folder, name)); err != nil {
				return nil, err
			}
		}
	}
	err := w.Close()
	return packed.Bytes(), err
}

func add(w *zip.Writer, dir, name string) error {
	from, err := os.Open(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := w.Create(name)
	if err == nil {
		_, err = io.Copy(to, from)
	}
	return err
}

// unpack writes a stranger's zip as plain files within dir. Whatever is wrong with
// the zip gives challenge.ErrUnbound, and a fault of this machine's does not.
func unpack(data []byte, dir string) error {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil || len(archive.File) > maxEvidenceFiles {
		return challenge.ErrUnbound
	}
	left, kinds := uint64(maxUnpackedBytes), map[string]bool{} // true for a file
	for _, f := range archive.File {
		_, taken := kinds[f.Name]
		if taken || !fs.ValidPath(f.Name) || f.Name == "." || len(f.Name) > maxName || strings.ContainsRune(f.Name, 0) || f.UncompressedSize64 > left {
			return challenge.ErrUnbound
		}
		left, kinds[f.Name] = left-f.UncompressedSize64, true
		for parent := path.Dir(f.Name); parent != "."; parent = path.Dir(parent) {
			if kinds[parent] {
				return challenge.ErrUnbound
			}
			kinds[parent] = false
		}
		if err := extract(f, filepath.Join(dir, f.Name)); err != nil {
			if _, ours := errors.AsType[*fs.PathError](err); !ours {
				return challenge.ErrUnbound
			}
			return err
		}
	}
	return nil
}

func extract(f *zip.File, file string) error {
	from, err := f.Open()
	if err != nil {
		return err
	}
	defer from.Close()
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	to, err := os.OpenFile(file, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyN(to, from, int64(f.UncompressedSize64))
	return errors.Join(err, to.Close())
}

// Examine checks a seat's evidence against a signed round and its close. Audits,
// disputes and verify all decide by it.
func Examine(ctx context.Context, a challenge.Auditor, c *round.Close, r *round.Round, seat string, evidence []byte, sample func([]string) []string) (o Outcome, err error) {
	// Evidence that crashes its reader must not take every auditor down with it.
	defer func() {
		if recover() != nil {
			o, err = Outcome{Seat: seat, Withheld: true}, nil
		}
	}()
	dir, err := os.MkdirTemp("", "skillforest-audit-")
	if err != nil {
		return Outcome{}, err
	}
	defer os.RemoveAll(dir)
	o.Seat = seat
	if err = unpack(evidence, dir); err == nil {
		o.Finding, err = a.Audit(ctx, challenge.Case{
			Job: r.Job(c, dir), Measured: r.Measured, Sample: sample,
			Seat: r.Seats[slices.IndexFunc(r.Seats, func(s reward.Seat) bool { return s.ID == seat })],
			Owns: func(digest string) bool { return committed(c, r, seat, digest) },
		})
	}
	if errors.Is(err, challenge.ErrUnbound) {
		return Outcome{Seat: seat, Withheld: true}, nil
	}
	return o, err
}

// committed reports whether some hotkey's entry with this digest has the ID.
func committed(c *round.Close, r *round.Round, id, digest string) bool {
	hotkeys := slices.Clone(c.Registered)
	for _, text := range r.Departed {
		hotkey, _ := account.Parse(text) // the round was checked
		hotkeys = append(hotkeys, hotkey)
	}
	return slices.ContainsFunc(hotkeys, func(hotkey account.ID) bool {
		return commitment.EntryID(r.Netuid, r.Challenge, hotkey, digest).String() == id
	})
}

func all(episodes []string) []string { return episodes }
