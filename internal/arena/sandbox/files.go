package sandbox

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"

	"skillforest/internal/arena/filetree"
)

// Read gives a regular file, by a path that may be relative to the workspace's
// Dir. It follows links as a command would. An *fs.PathError is the caller's
// mistake; for a file of more than maxBytes it wraps filetree.ErrTooLarge, and
// comes with the first maxBytes.
func (w *Workspace) Read(ctx context.Context, name string, maxBytes int64) ([]byte, error) {
	if err := w.take(ctx); err != nil {
		return nil, err
	}
	defer w.turn.Unlock()
	name = w.resolve(name)
	if _, err := w.ask(request{Kind: askOpen, Path: name}); err != nil {
		return nil, asPathError("read", name, err)
	}
	files := w.wire.takeFiles()
	defer closeAll(files)
	if len(files) != 1 {
		return nil, fmt.Errorf("the launcher sent %d descriptors, want 1", len(files))
	}
	data, err := io.ReadAll(io.LimitReader(files[0], maxBytes))
	if err != nil {
		return nil, &fs.PathError{Op: "read", Path: name, Err: err}
	}
	if more, _ := files[0].Read(make([]byte, 1)); more > 0 {
		return data, &fs.PathError{Op: "read", Path: name, Err: fmt.Errorf("%w: more than %d bytes", filetree.ErrTooLarge, maxBytes)}
	}
	return data, nil
}

// A Stamp differs once its path has been changed, even if the change was undone,
// since no command can set the time of the last change.
type Stamp struct {
	Exists, Regular bool
	Inode           uint64
	Size, Changed   int64
}

// Stamp describes a path, and not what it links to.
func (w *Workspace) Stamp(ctx context.Context, name string) (Stamp, error) {
	if err := w.take(ctx); err != nil {
		return Stamp{}, err
	}
	defer w.turn.Unlock()
	answer, err := w.ask(request{Kind: askStat, Path: w.resolve(name)})
	return answer.Stamp, err
}

// Write puts files below dir, and removes those marked Removed. Each entry
// replaces whatever has its path, be it a link or a whole folder; links above it
// are followed, inside the workspace. An *fs.PathError, such as a full disk or a
// read-only folder, is the caller's mistake, and leaves the earlier paths written.
func (w *Workspace) Write(ctx context.Context, dir string, files filetree.Tree) error {
	if err := w.take(ctx); err != nil {
		return err
	}
	defer w.turn.Unlock()
	_, err := w.ask(request{Kind: askWrite, Path: w.resolve(dir), Files: files})
	return asPathError("write", dir, err)
}

// Changes kills every process, then gives all that differs from Root and Layers,
// by absolute path. Times do not count, and pipes and sockets are left out. If
// that is too much, the error wraps filetree.ErrTooLarge.
func (w *Workspace) Changes(ctx context.Context, maxBytes int64) (filetree.Tree, error) {
	return w.ChangesUnder(ctx, "/", maxBytes)
}

// ChangesUnder is Changes for dir and what lies below it, less the paths in
// except and what lies below them. The rest, such as caches, counts against no limit.
func (w *Workspace) ChangesUnder(ctx context.Context, dir string, maxBytes int64, except ...string) (filetree.Tree, error) {
	if err := w.take(ctx); err != nil {
		return nil, err
	}
	defer w.turn.Unlock()
	r := request{Kind: askChanges, Path: w.resolve(dir), MaxBytes: maxBytes}
	for _, name := range except {
		r.Except = append(r.Except, w.resolve(name))
	}
	answer, err := w.ask(r)
	if err != nil {
		return nil, fmt.Errorf("the workspace's changes: %w", err)
	}
	if answer.Files == nil {
		return filetree.Tree{}, nil
	}
	return answer.Files, nil
}

// Save kills every process, then writes the changes as a layer in hostDir, which
// must be empty or missing. After an error it may hold a part of them.
func (w *Workspace) Save(ctx context.Context, hostDir string) error {
	if err := w.take(ctx); err != nil {
		return err
	}
	defer w.turn.Unlock()
	if err := w.save(hostDir); err != nil {
		return fmt.Errorf("save the workspace in %s: %w", hostDir, err)
	}
	return nil
}

func (w *Workspace) save(hostDir string) error {
	if err := os.MkdirAll(hostDir, 0o700); err != nil {
		return err
	}
	dir, err := os.Open(hostDir)
	if err != nil {
		return err
	}
	defer dir.Close()
	if names, _ := dir.Readdirnames(1); len(names) > 0 {
		return fmt.Errorf("it holds %q; give an empty folder", names[0])
	}
	// Holes and hard links could make the copy far larger than the disk.
	_, err = w.ask(request{Kind: askSave, Path: "/", MaxBytes: w.stage.plan.Limits.DiskBytes}, dir)
	return err
}
