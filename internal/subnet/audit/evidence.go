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
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/digests"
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
	maxPathBytes     = 255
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
		return fmt.Sprintf("seat %.140s: %s (%s)", o.Seat, o.Fault, o.Episode)
	}
	return fmt.Sprintf("seat %.140s: %s", o.Seat, o.Fault)
}

// Exhibit reads all that OpenExhibit opens.
func (l *Ledger) Exhibit(ctx context.Context, digest, seat string) ([]byte, error) {
	f, err := l.OpenExhibit(ctx, digest, seat)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(f)
}

// OpenExhibit gives a seat's evidence: this validator's own, or what decided a dispute.
// It is a zip of the seat's folders, as challenge.Auditor describes.
func (l *Ledger) OpenExhibit(ctx context.Context, digest, seat string) (*os.File, error) {
	var kept bool
	if err := l.DB().QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM exhibits WHERE round = ? AND seat = ?)`, digest, seat).Scan(&kept); err != nil {
		return nil, err
	} else if kept {
		return l.spool(ctx, digest, seat)
	}
	r, c, err := l.Round(ctx, digest)
	if err != nil {
		return nil, err
	} else if r.Validator != l.Signer.ID() || !slices.ContainsFunc(subjects(c, r), func(s subject) bool { return s.name == seat }) {
		return nil, round.ErrNotFound
	}
	// A round may have needed no folder, and that must not pass for withholding.
	dir := l.Evidence(r.Number)
	if newest, err := l.newestClose(ctx); err != nil {
		return nil, err
	} else if _, gone := os.Stat(dir); gone != nil && newest >= r.Number+EvidenceRounds {
		return nil, round.ErrNotFound
	}
	// It is packed once, so that asking for it again costs little.
	file := filepath.Join(dir, fmt.Sprintf("%.32s.zip", strings.TrimPrefix(digests.Of([]byte(seat)), "sha256:")))
	if f, err := os.Open(file); err == nil {
		return f, nil
	}
	l.packing.Lock()
	defer l.packing.Unlock()
	if f, err := os.Open(file); err == nil {
		return f, nil
	}
	write := func(w io.Writer) error { return pack(w, dir, r, seat) }
	var f *os.File
	if writeWhole(file, write) == nil {
		f, err = os.Open(file)
	} else { // the folder may be missing, or its disk full
		f, err = temporary(write)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, round.ErrNotFound
	}
	return f, err
}

// spool has one kept exhibit in memory at a time, however slowly its callers read.
func (l *Ledger) spool(ctx context.Context, digest, seat string) (*os.File, error) {
	l.packing.Lock()
	defer l.packing.Unlock()
	return temporary(func(w io.Writer) error {
		data, err := bytesOf(ctx, l.DB(), `SELECT data FROM exhibits WHERE round = ? AND seat = ?`, digest, seat)
		if err == nil {
			_, err = w.Write(data)
		}
		return err
	})
}

// writeWhole leaves all of a file, or none.
func writeWhole(file string, write func(io.Writer) error) error {
	f, err := os.OpenFile(file+".partial", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if err := errors.Join(write(f), f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), file)
}

// temporary gives a file that is gone once it is closed.
func temporary(write func(io.Writer) error) (*os.File, error) {
	f, err := os.CreateTemp("", "skillforest-evidence-")
	if err != nil {
		return nil, err
	}
	if err = errors.Join(os.Remove(f.Name()), write(f)); err == nil {
		_, err = f.Seek(0, io.SeekStart)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func pack(to io.Writer, dir string, r *round.Round, seat string) error {
	w := zip.NewWriter(to)
	folders := Folders(r, seat)
	if _, err := os.Stat(filepath.Join(dir, seat)); err == nil && !slices.Contains(folders, seat) {
		folders = append(folders, seat)
	}
	for _, folder := range folders {
		names, err := sent(filepath.Join(dir, folder))
		if err != nil {
			return err
		}
		for _, name := range names {
			if err := add(w, dir, path.Join(folder, name)); err != nil {
				return err
			}
		}
	}
	return w.Close()
}

// sent lists the files of a folder that are evidence. Of a run, it leaves out the blobs
// of what a model or program wrote.
func sent(dir string) (names []string, _ error) {
	p, err := run.ReadPlan(dir)
	if err != nil {
		err := fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
			if err == nil && d.Type().IsRegular() { // a link could lead to the validator's own files
				names = append(names, name)
			}
			return err
		})
		return names, err
	}
	names = []string{run.PlanFile, run.TracesFile, run.SummaryFile, run.SealFile}
	for _, suite := range p.SuiteList() {
		if suite.Digest != "" {
			names = append(names, "blobs/"+strings.TrimPrefix(suite.Digest, "sha256:"))
		}
	}
	if _, err := os.Stat(filepath.Join(dir, challenge.AttackFile)); err == nil {
		names = append(names, challenge.AttackFile)
	}
	return names, nil
}

// OnlyRuns reports whether every file of some evidence is a sealed run's. What else a
// challenge keeps may be secret.
func OnlyRuns(evidence io.ReaderAt, size int64) bool {
	archive, err := zip.NewReader(evidence, size)
	return err == nil && !slices.ContainsFunc(archive.File, func(f *zip.File) bool {
		_, name, _ := strings.Cut(f.Name, "/")
		return !slices.Contains([]string{run.PlanFile, run.TracesFile, run.SummaryFile, run.SealFile}, name) && path.Dir(name) != "blobs"
	})
}

// Private reports whether an entry's package is one that the public is never served, or is not here to say.
func (l *Ledger) Private(ctx context.Context, id string) (private bool, _ error) {
	err := l.DB().QueryRowContext(ctx, `SELECT NOT EXISTS (SELECT 1 FROM entries WHERE id = ? AND digest IS NOT NULL AND NOT coalesce(package ->> 'private', 0))`, id).Scan(&private)
	return private, err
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
		if taken || !fs.ValidPath(f.Name) || f.Name == "." || len(f.Name) > maxPathBytes || strings.ContainsRune(f.Name, 0) || f.UncompressedSize64 > left {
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
	dir, remove, err := sandbox.TempDir() // which a kill does not leave for good
	if err != nil {
		return Outcome{}, err
	}
	defer remove()
	o.Seat = seat
	named := subjects(c, r)
	s := named[slices.IndexFunc(named, func(s subject) bool { return s.name == seat })]
	if err = unpack(evidence, dir); err == nil {
		o.Finding, err = a.Audit(ctx, challenge.Case{
			Job: r.Job(c, dir), Measured: r.Measured, Sample: sample, Seat: s.seat, Attack: s.attack,
			Owns:       committed(c, r.Netuid, r.Challenge, r.Departed, s.seat.ID),
			OwnsAttack: committed(c, r.Netuid, commitment.AttackTrack(r.Challenge), r.AttackPool.Departed, s.attack),
		})
	}
	if errors.Is(err, challenge.ErrUnbound) {
		return Outcome{Seat: seat, Withheld: true}, nil
	}
	return o, err
}

// committed gives a test of whether some hotkey's entry with a digest has the ID.
func committed(c *round.Close, netuid uint16, track string, departed []string, id string) func(digest string) bool {
	hotkeys := slices.Clone(c.Registered)
	for _, text := range departed {
		hotkey, _ := account.Parse(text) // a false one matches nothing
		hotkeys = append(hotkeys, hotkey)
	}
	return func(digest string) bool {
		return slices.ContainsFunc(hotkeys, func(hotkey account.ID) bool { return commitment.EntryID(netuid, track, hotkey, digest).String() == id })
	}
}

// A subject is what can be audited and disputed: a seat that has a result, or the run
// in which an attack met a target.
type subject struct {
	name, attack string
	seat         reward.Seat
	// figure is the mean score, or the attack's mean drop.
	figure reward.Rate
}

func subjects(c *round.Close, r *round.Round) (all []subject) {
	for _, seat := range r.Seats {
		if result := r.Results[seat.ID]; len(result.Tasks) > 0 {
			all = append(all, subject{name: seat.ID, seat: seat, figure: result.Mean()})
		}
	}
	if c.Terms.Attacks.Share == 0 { // none is pooled
		return all
	}
	for _, id := range slices.Sorted(maps.Keys(r.Attacks)) {
		for _, target := range slices.Sorted(maps.Keys(r.Attacks[id].Targets)) {
			o := r.Attacks[id].Targets[target]
			drop := reward.Sums{}.With(o.Clean, o.Attacked)
			all = append(all, subject{challenge.AttackRun(id, target), id, reward.Seat{ID: target, Tasks: c.Terms.Attacks.Tasks}, reward.Rate(drop.S / max(1, int64(drop.N)))})
		}
	}
	return all
}
