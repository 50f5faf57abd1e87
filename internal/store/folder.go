package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const partialPrefix = ".partial-"

// A Folder keeps small documents, a file each, for what needs no database.
type Folder string

func (f Folder) path(name string) string { return filepath.Join(string(f), name+".json") }

// Load gives nil for a name that holds nothing.
func (f Folder) Load(_ context.Context, name string) ([]byte, error) {
	document, err := os.ReadFile(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return document, err
}

// Save replaces a document durably, whole or not at all. Nil deletes it.
func (f Folder) Save(_ context.Context, name string, document []byte) error {
	if err := f.replace(name, document); err != nil {
		return err
	}
	dir, err := os.Open(string(f))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Lock keeps others from locking a name until it is closed or this process dies.
// It does not wait, but gives ErrClaimed.
func (f Folder) Lock(name string) (io.Closer, error) {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return nil, err
	}
	return tryLock(filepath.Join(string(f), name+".lock"))
}

func (f Folder) replace(name string, document []byte) error {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	if document == nil {
		return os.RemoveAll(f.path(name))
	}
	file, err := os.CreateTemp(string(f), partialPrefix)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(document)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		if cause, ok := errors.AsType[*fs.PathError](err); ok { // the same failure must read the same, or each try is logged
			return &fs.PathError{Op: cause.Op, Path: f.path(name), Err: cause.Err}
		}
		return err
	}
	return os.Rename(file.Name(), f.path(name))
}

// Sweep removes what killed saves have left, here and one folder down. No save may be under way.
func (f Folder) Sweep() {
	for _, pattern := range []string{partialPrefix + "*", "*/" + partialPrefix + "*"} {
		names, _ := fs.Glob(os.DirFS(string(f)), pattern)
		for _, name := range names {
			_ = os.Remove(filepath.Join(string(f), name)) // the next sweep tries again
		}
	}
}
