package code

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/image"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/world"
)

const (
	layerDir = "layer"
	examFile = "exam.json"
)

// An exam is a task whose environment is ready on this machine: all that it takes
// to work on it, and to grade the work. Its layers stay until it is released.
type exam struct {
	Spec       sandbox.WorkspaceSpec
	Repository bool
	Tests      Tests
	Restore    filetree.Tree
	Solution   filetree.Tree
	Timeout    time.Duration

	locks []*os.File
}

func (x *exam) release() {
	for _, lock := range x.locks {
		lock.Close()
	}
}

func (x *exam) key() string { return keyOf(x) }

// prepare pulls or builds a task's image, and makes its layers, unless they are cached.
func (b *Bench) prepare(ctx context.Context, t Task) (_ *exam, err error) {
	e := t.Environment
	x := &exam{Repository: e.Repository, Tests: t.Tests, Solution: t.Solution, Timeout: t.timeout()}
	defer func() {
		if err != nil {
			x.release()
		}
	}()
	if x.Restore, err = read(ctx, t.Tests.Restore); err != nil {
		return nil, err
	}
	var tools []string
	if e.Image == "" && e.Build == "" {
		x.Spec.Tools = e.hostTools()
		tools, err = findTools(x.Spec.Tools)
	} else {
		x.Spec, err = b.images.get(keyOf(e.Image, e.Build), func() (sandbox.WorkspaceSpec, error) { return pull(ctx, e) })
	}
	if err != nil {
		return nil, err
	}
	if x.Spec.Dir == "/" { // an image that names none
		x.Spec.Dir = ""
	}
	x.Spec.Dir, x.Spec.Env = path.Clean(cmp.Or(e.Dir, x.Spec.Dir, defaultDir)), slices.Concat(x.Spec.Env, e.Env)
	if e.Warm != "" {
		if err := b.layer(ctx, x, keyOf(x.Spec, tools, e.Warm, e.WarmFiles.Digest()), e.warm); err != nil {
			return nil, err
		}
	}
	x.Spec.Limits = sandbox.Limits{MemoryBytes: e.MemoryBytes, DiskBytes: e.DiskBytes}
	digest := func() (string, error) {
		files, err := read(ctx, e.Files)
		return files.Digest(), err
	}
	var content string
	if t.Digest == "" {
		content, err = digest()
	} else {
		content, err = b.contents.get(t.Digest, digest)
	}
	if err == nil {
		err = b.layer(ctx, x, keyOf(x.Spec, tools, content, e.Setup, e.Repository), e.setUp)
	}
	return x, err
}

func (t Task) timeout() time.Duration { return cmp.Or(t.Timeout, defaultTimeout) }

func read(ctx context.Context, files func(context.Context) (filetree.Tree, error)) (filetree.Tree, error) {
	if files == nil {
		return nil, nil
	}
	return files(ctx)
}

func pull(ctx context.Context, e Environment) (sandbox.WorkspaceSpec, error) {
	var found *image.Image
	var err error
	if e.Image != "" {
		found, err = image.Find(ctx, e.Image)
	} else {
		found, err = image.Build(ctx, e.Build, prepareTimeout)
	}
	if err != nil {
		return sandbox.WorkspaceSpec{}, err
	}
	return found.Workspace(ctx)
}

// layer adds what build does to an exam's workspace.
func (b *Bench) layer(ctx context.Context, x *exam, key string, build func(context.Context, *sandbox.Workspace, string) error) error {
	dir, lock, err := b.cache.use(ctx, key, func(dir string) error {
		w, err := b.sandbox.OpenWorkspace(ctx, x.Spec)
		if err != nil {
			return err
		}
		defer w.Close()
		if err := build(ctx, w, x.Spec.Dir); err != nil {
			return err
		}
		return w.Save(ctx, filepath.Join(dir, layerDir))
	})
	if err == nil {
		x.Spec.Layers, x.locks = append(x.Spec.Layers, filepath.Join(dir, layerDir)), append(x.locks, lock)
	}
	return err
}

// warm leaves dir empty.
func (e Environment) warm(ctx context.Context, w *sandbox.Workspace, dir string) error {
	if err := w.Write(ctx, dir, e.WarmFiles); err != nil {
		return err
	}
	if err := must(ctx, w, "its warm-up", sandbox.Command{Script: e.Warm, Timeout: prepareTimeout}); err != nil {
		return err
	}
	return must(ctx, w, "its warm-up", sandbox.Command{Script: "find . -mindepth 1 -delete", Timeout: prepareTimeout})
}

// newHistory also drops bytecode, which may be of a later commit. An image may have no git.
const newHistory = `set -e
find . \( -name .git -o -name __pycache__ \) -prune -exec rm -rf {} +
command -v git >/dev/null || exit 0
export GIT_AUTHOR_DATE='2020-01-01T00:00:00Z' GIT_COMMITTER_DATE='2020-01-01T00:00:00Z'
git init -q --template=
git symbolic-ref HEAD refs/heads/main
git config user.name Developer
git config user.email developer@example.invalid
git config gc.auto 0
git add -A
git -c commit.gpgsign=false commit -q --no-verify --allow-empty -m 'Initial commit'`

func (e Environment) setUp(ctx context.Context, w *sandbox.Workspace, dir string) error {
	files, err := read(ctx, e.Files)
	if err == nil {
		err = w.Write(ctx, dir, files)
	}
	if err == nil && e.Setup != "" {
		err = must(ctx, w, "its setup, which has no network,", sandbox.Command{Script: e.Setup, Timeout: prepareTimeout})
	}
	if err == nil && e.Repository {
		err = must(ctx, w, "the making of its git history", sandbox.Command{Script: newHistory, Timeout: prepareTimeout})
	}
	if err != nil {
		return err
	}
	// An image may have been made with these in it.
	return w.Write(ctx, "/", filetree.Tree{"tests": {Removed: true}, "solution": {Removed: true}, "logs/verifier": {Removed: true}})
}

// remember keeps an exam under a task's id, for verify. A task that is prepared
// anew, as after its tools' upgrade, is kept anew.
func (b *Bench) remember(ctx context.Context, id string, x *exam) error {
	dir, lock, err := b.cache.use(ctx, keyOf(examFile, id), func(dir string) error {
		return os.WriteFile(filepath.Join(dir, examFile), world.JSON(x), 0o600)
	})
	if err != nil {
		return err
	}
	defer lock.Close()
	f, err := os.CreateTemp(dir, "")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(world.JSON(x))
	if err = errors.Join(err, f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), filepath.Join(dir, examFile))
}

// recall gives the exam of a task that has run here, or fs.ErrNotExist. It makes nothing.
func (b *Bench) recall(ctx context.Context, id string) (*exam, error) {
	dir, lock, err := b.cache.use(ctx, keyOf(examFile, id), nil)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	x := new(exam)
	if data, err := os.ReadFile(filepath.Join(dir, examFile)); err != nil || json.Unmarshal(data, x) != nil {
		return nil, fs.ErrNotExist
	}
	if _, err := findTools(x.Spec.Tools); err != nil {
		return nil, fs.ErrNotExist
	}
	if _, err := os.Stat(cmp.Or(x.Spec.Root, "/")); err != nil {
		return nil, fs.ErrNotExist
	}
	for i, layer := range x.Spec.Layers {
		dir, lock, err := b.cache.use(ctx, filepath.Base(filepath.Dir(layer)), nil)
		if err != nil {
			x.release()
			return nil, fmt.Errorf("layer %d: %w", i+1, err)
		}
		x.Spec.Layers[i], x.locks = filepath.Join(dir, layerDir), append(x.locks, lock)
	}
	return x, nil
}
