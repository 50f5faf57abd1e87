package suite

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"skillforest/internal/arena/suite/script"
	"skillforest/internal/arena/world"
	"skillforest/internal/textfile"
)

// maxScripts bounds the processes that a stranger's plan can have started.
const maxScripts = 32

// A Set finds the suites that plans name. It is safe for concurrent use.
type Set struct {
	source func(digest string) ([]byte, error)

	mu      sync.Mutex
	scripts map[string]*script.Suite // by digest
}

// NewSet returns a set that reads the source of users' suites by digest. With a
// nil source, it finds only those that it has opened.
func NewSet(source func(digest string) ([]byte, error)) *Set {
	return &Set{source: source, scripts: map[string]*script.Suite{}}
}

// Find is a plan.Suites.
func (s *Set) Find(ctx context.Context, info world.Info) (world.Suite, error) {
	if info.Digest == "" && info.Version == "" {
		return nil, fmt.Errorf("suite %s has no version; restore the plan from a copy", info.Name)
	} else if info.Digest == "" {
		return Builtin(info.Name, info.Version)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	found := s.scripts[info.Digest]
	if found == nil {
		if s.source == nil {
			return nil, fmt.Errorf("the script of suite %s is not at hand", info.Name)
		}
		source, err := s.source(info.Digest)
		if err != nil {
			return nil, fmt.Errorf("the script of suite %s: %w", info.Name, err)
		}
		if found, err = s.load(ctx, filepath.Join(info.Name, script.File), string(source)); err != nil {
			return nil, err
		}
	}
	if own := found.Info(); own != info {
		return nil, fmt.Errorf("the plan describes a suite as %s, but its script declares %s", world.JSON(info), world.JSON(own))
	}
	return found, nil
}

// load needs the lock.
func (s *Set) load(ctx context.Context, file, source string) (*script.Suite, error) {
	if len(s.scripts) >= maxScripts {
		return nil, fmt.Errorf("%s: a run can have at most %d scripts; split it", file, maxScripts)
	}
	loaded, err := script.Load(ctx, file, source, os.Stderr)
	if err != nil {
		return nil, err
	}
	info := loaded.Info()
	if isBuiltin(info.Name) {
		loaded.Close()
		return nil, loaded.Mistake(fmt.Sprintf("%s is the name of a built-in suite; choose another, such as my-%[1]s", info.Name))
	}
	if known := s.scripts[info.Digest]; known != nil {
		loaded.Close()
		return known, nil
	}
	s.scripts[info.Digest] = loaded
	return loaded, nil
}

// Close releases the suites that were found.
func (s *Set) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, loaded := range s.scripts {
		loaded.Close()
	}
	return nil
}

// Is reports whether a command-line argument names a suite.
func Is(arg string) bool {
	_, isScript := scriptAt(arg)
	return isScript || isBuiltin(arg)
}

func isBuiltin(arg string) bool {
	name, _, _ := strings.Cut(arg, "@")
	return slices.Contains(Names(), name)
}

// scriptAt gives the script that a path names: itself, or the one in a folder.
func scriptAt(path string) (string, bool) {
	inside := filepath.Join(path, script.File)
	if _, err := os.Stat(inside); err == nil && path != "" {
		return inside, true
	}
	return path, strings.EqualFold(filepath.Ext(path), filepath.Ext(script.File))
}

// Open finds the suite that an argument names: NAME, NAME@VERSION, a script, or a
// script's folder. A built-in name is never taken for a path. A script is
// rehearsed, so that most mistakes in it are found here.
func (s *Set) Open(ctx context.Context, arg string) (world.Suite, error) {
	file, isScript := scriptAt(arg)
	if isBuiltin(arg) || !isScript {
		return openBuiltin(arg)
	}
	source, err := textfile.Read(file, script.MaxBytes)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	loaded, err := s.load(ctx, file, source)
	if err == nil {
		err = loaded.Rehearse(ctx)
	}
	if err != nil {
		return nil, err
	}
	return loaded, nil
}

func openBuiltin(arg string) (world.Suite, error) {
	name, version, _ := strings.Cut(arg, "@")
	found, err := Builtin(name, version)
	if err == nil || isBuiltin(arg) {
		return found, err
	}
	if _, missing := os.Stat(arg); missing == nil {
		return nil, fmt.Errorf("%s is neither a .star file nor a folder with %s; write one with: skillforest new suite DIR", arg, script.File)
	} else if strings.ContainsRune(arg, filepath.Separator) {
		return nil, textfile.PathError(arg, missing)
	}
	return nil, fmt.Errorf("%w, or the path of a script", err)
}

// Select reads the --suite flags. With none, it gives every built-in suite.
func (s *Set) Select(ctx context.Context, args []string) ([]world.Info, error) {
	if len(args) == 0 {
		args = Names()
	}
	var infos []world.Info
	for _, arg := range args {
		items := []string{arg}
		if _, err := os.Stat(arg); err != nil { // a path may hold a comma
			items = strings.Split(arg, ",")
			for i := range items {
				items[i] = strings.TrimSpace(items[i])
			}
		}
		for _, item := range items {
			found, err := s.Open(ctx, item)
			if err != nil {
				return nil, err
			}
			infos = append(infos, found.Info())
		}
	}
	return infos, nil
}

// Sources returns what a run must keep so that its suites can be found again.
func (s *Set) Sources() [][]byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	var sources [][]byte
	for _, digest := range slices.Sorted(maps.Keys(s.scripts)) {
		sources = append(sources, s.scripts[digest].Source())
	}
	return sources
}
