package validator

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"skillforest/internal/store"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/round"
	"skillforest/internal/textfile"
)

// Backup copies a data folder, which may be in use, to a new one that can take its
// place. After a crash there is a whole copy, or none. Traces are left out.
//
// The copy has no seed and no unsigned round. So it can only play rounds that close
// after it has announced an anchor of its own, and the original can play none of
// those: no round is signed twice, however old the copy.
func Backup(ctx context.Context, data, to string) error {
	// The state is read first, so that every document that it names is there to copy.
	original, err := readState(ctx, data)
	if err != nil {
		return err
	} else if original.get().Format == 0 {
		return fmt.Errorf("no validator has used %s; check data in the configuration", data)
	}
	to = filepath.Clean(to)
	if _, err := os.Lstat(to); err == nil {
		return fmt.Errorf("%s exists; name a new folder", to)
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return textfile.PathError(filepath.Dir(to), err)
	}
	partial, err := os.MkdirTemp(filepath.Dir(to), ".partial-")
	if err != nil {
		return textfile.PathError(filepath.Dir(to), err)
	}
	defer os.RemoveAll(partial)
	if err := copyData(ctx, data, partial); err != nil {
		return err
	}
	copied := stateFile{dir: store.Folder(partial), now: original.get()}
	if err := copied.change(ctx, func(s *state) { s.Seeds, s.WeightsDue = nil, 0 }); err != nil {
		return err
	}
	return os.Rename(partial, to)
}

func copyData(ctx context.Context, from, to string) error {
	source := os.DirFS(from)
	databases, _ := fs.Glob(source, challengesDir+"/*/"+round.File) // the patterns are valid
	for _, name := range databases {
		if err := copyChallenge(ctx, filepath.Join(from, name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	notices, _ := fs.Glob(source, challengesDir+"/*/"+round.NoticesDir) // after the databases, whose closes name them
	for _, dir := range append(notices, rulesDir, suitesDir) {
		names, _ := fs.Glob(source, dir+"/*.json")
		for _, name := range names {
			document, err := fs.ReadFile(source, name)
			if err == nil {
				err = store.Folder(filepath.Join(to, dir)).Save(ctx, strings.TrimSuffix(filepath.Base(name), ".json"), document)
			}
			if err != nil {
				return err
			}
		}
	}
	kept, _ := fs.Glob(source, challengesDir+"/*/"+round.KeptDir)
	for _, dir := range kept {
		if err := copyKept(ctx, source, dir, to); err != nil {
			return err
		}
	}
	databases, _ = fs.Glob(source, "*.sqlite3") // the gateway's, and the services'
	for _, name := range databases {
		if err := store.Copy(ctx, filepath.Join(from, name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	return nil
}

// copyKept copies a challenge's own files, of which some may be pruned meanwhile.
func copyKept(ctx context.Context, source fs.FS, dir, to string) error {
	return fs.WalkDir(source, dir, func(name string, e fs.DirEntry, err error) error {
		if err == nil && e.Type().IsRegular() && !strings.Contains(e.Name(), ".partial") {
			err = copyFile(source, name, filepath.Join(to, name))
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return errors.Join(err, context.Cause(ctx))
	})
}

func copyFile(source fs.FS, name, to string) error {
	in, err := source.Open(name)
	if err != nil {
		return err
	}
	defer in.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Sync(), out.Close())
}

func copyChallenge(ctx context.Context, from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	if err := store.Copy(ctx, from, to); err != nil {
		return err
	}
	d, err := round.NewDriver(ctx, round.Config{Dir: filepath.Dir(to), Machine: challenge.Machine{Log: slog.New(slog.DiscardHandler)}})
	if err != nil {
		return err
	}
	return errors.Join(d.GiveUp(ctx), d.Release())
}
