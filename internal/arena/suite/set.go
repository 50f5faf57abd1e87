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

	"skillforest/internal/arena/suite/code"
	"skillforest/internal/arena/suite/evals"
	"skillforest/internal/arena/suite/script"
	"skillforest/internal/arena/world"
	"skillforest/internal/textfile"
)

// maxCustom bounds the processes that a stranger's plan can have started.
const maxCustom = 32

// A Set finds the suites that plans name. It is safe for concurrent use.
type Set struct {
	// Scripts means that a skill in the run has programs. It is set before any Open.
	Scripts bool

	source   func(digest string) ([]byte, error)
	workshop code.Workshop

	mu      sync.Mutex
	custom  map[string]Custom // by digest
	cleanup []func()
}

// NewSet returns a set that reads the source of users' suites by digest. With a
// nil source, it finds only those that it has opened.
func NewSet(source func(digest string) ([]byte, error)) *Set {
	return &Set{source: source, custom: map[string]Custom{}}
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
	found := s.custom[info.Digest]
	if found == nil {
		var err error
		if found, err = s.load(ctx, info); err != nil {
			return nil, err
		}
	}
	if own := found.Info(); own != info {
		return nil, fmt.Errorf("the plan describes a suite as %s, but its source declares %s", world.JSON(info), world.JSON(own))
	}
	return found, nil
}

// load needs the lock.
func (s *Set) load(ctx context.Context, info world.Info) (Custom, error) {
	kinds := s.kinds()
	i := slices.IndexFunc(kinds, func(k kind) bool { return k.name == info.Kind })
	switch {
	case i < 0:
		return nil, fmt.Errorf("suite %s is of the kind %.40q, which is unknown to this skillforest; upgrade it", info.Name, info.Kind)
	case s.source == nil:
		return nil, fmt.Errorf("the source of suite %s is not at hand", info.Name)
	}
	source, err := s.source(info.Digest)
	if err != nil {
		return nil, fmt.Errorf("the source of suite %s: %w", info.Name, err)
	}
	loaded, err := kinds[i].load(ctx, info.Name, source)
	if err != nil {
		return nil, err
	}
	return s.keep(loaded)
}

// keep needs the lock.
func (s *Set) keep(c Custom) (Custom, error) {
	info := c.Info()
	if known := s.custom[info.Digest]; known != nil {
		release(c)
		return known, nil
	}
	if len(s.custom) >= maxCustom {
		release(c)
		return nil, fmt.Errorf("suite %s: a run can have at most %d suites that are not built in; split it", info.Name, maxCustom)
	}
	s.custom[info.Digest] = c
	return c, nil
}

func release(c Custom) {
	if closer, ok := c.(interface{ Close() }); ok {
		closer.Close()
	}
}

// Close releases the suites that were found.
func (s *Set) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.custom {
		release(c)
	}
	for _, f := range s.cleanup {
		f()
	}
	return nil
}

// OnClose has Close call f, to remove a folder that suites were opened in.
func (s *Set) OnClose(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanup = append(s.cleanup, f)
}

// Is reports whether a command-line argument names a suite.
func Is(arg string) bool {
	return IsBuiltin(arg) || slices.ContainsFunc(new(Set).kinds(), func(k kind) bool { return k.is(arg) })
}

// IsBuiltin reports whether an argument is NAME or NAME@VERSION of a built-in suite.
func IsBuiltin(arg string) bool {
	name, _, _ := strings.Cut(arg, "@")
	return name == Terminal || slices.Contains(Names(), name)
}

// Open finds the suite that an argument names: NAME, NAME@VERSION, or a path. A
// built-in name is never taken for a path.
func (s *Set) Open(ctx context.Context, arg string) (world.Suite, error) {
	var opened Custom
	var err error
	kinds := s.kinds()
	if name, _, _ := strings.Cut(arg, "@"); name == Terminal {
		opened, err = s.openTerminal(arg)
	} else if i := slices.IndexFunc(kinds, func(k kind) bool { return !IsBuiltin(arg) && k.is(arg) }); i >= 0 {
		opened, err = kinds[i].open(ctx, arg)
	} else {
		return openBuiltin(arg)
	}
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.keep(opened)
}

func openBuiltin(arg string) (world.Suite, error) {
	name, version, _ := strings.Cut(arg, "@")
	found, err := Builtin(name, version)
	if err == nil || IsBuiltin(arg) {
		return found, err
	}
	if own := filepath.Join(arg, evals.Dir); evals.Is(own) {
		return nil, fmt.Errorf("%s is no suite, but holds one; name %s", arg, own)
	}
	if _, missing := os.Stat(arg); missing == nil {
		return nil, fmt.Errorf("%s is neither a .star file nor a folder with %s, and holds no code task or evals.json; write a suite with: skillforest new suite DIR", arg, script.File)
	} else if strings.ContainsRune(arg, filepath.Separator) {
		return nil, textfile.PathError(arg, missing)
	}
	return nil, fmt.Errorf("%w, %s, or the path of a suite", err, Terminal)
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
	for _, digest := range slices.Sorted(maps.Keys(s.custom)) {
		sources = append(sources, s.custom[digest].Source())
	}
	return sources
}
