package suite

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"skillforest/internal/arena/suite/code"
	"skillforest/internal/arena/suite/code/format"
	"skillforest/internal/arena/suite/evals"
	"skillforest/internal/arena/suite/script"
	"skillforest/internal/arena/world"
	"skillforest/internal/textfile"
)

// A Custom suite is one that a user brings. Its Info has the Kind that it is
// listed under here, and the SHA-256 of its source as Digest. It may also have
// the methods Close() and Warnings() []string.
type Custom interface {
	world.Suite
	// Source travels with a run, and is all that show and verify have of the suite.
	Source() []byte
}

// A kind is a form in which users bring suites.
type kind struct {
	name string
	// is reports whether a path holds such a suite, sound or not.
	is   func(path string) bool
	open func(ctx context.Context, path string) (Custom, error)
	// load reads a Source, which may be a stranger's. name is only for errors.
	load func(ctx context.Context, name string, source []byte) (Custom, error)
}

// kinds lists them in the order in which a path is tried.
func (s *Set) kinds() []kind {
	return []kind{
		{"", isScript, openScript, loadScript},
		{evals.Kind, evals.Is, s.openEvals, s.loadEvals},
		{code.Kind, format.Is, s.openCode, s.loadCode},
	}
}

func isScript(path string) bool {
	return strings.EqualFold(filepath.Ext(scriptAt(path)), filepath.Ext(script.File))
}

// scriptAt gives the script that a path names: itself, or the one in a folder.
func scriptAt(path string) string {
	inside := filepath.Join(path, script.File)
	if _, err := os.Stat(inside); err == nil && path != "" {
		return inside
	}
	return path
}

// openScript rehearses it, so that most mistakes in it are found here.
func openScript(ctx context.Context, path string) (Custom, error) {
	file := scriptAt(path)
	source, err := textfile.Read(file, script.MaxBytes)
	if err != nil {
		return nil, err
	}
	loaded, err := startScript(ctx, file, source)
	if err != nil {
		return nil, err
	}
	if err := loaded.Rehearse(ctx); err != nil {
		loaded.Close()
		return nil, err
	}
	return loaded, nil
}

func loadScript(ctx context.Context, name string, source []byte) (Custom, error) {
	return startScript(ctx, filepath.Join(name, script.File), string(source))
}

func startScript(ctx context.Context, file, source string) (*script.Suite, error) {
	loaded, err := script.Load(ctx, file, source, os.Stderr)
	if err == nil && IsBuiltin(loaded.Info().Name) {
		loaded.Close()
		return nil, loaded.Mistake(fmt.Sprintf("%s is the name of a built-in suite; choose another, such as my-%[1]s", loaded.Info().Name))
	}
	return loaded, err
}
