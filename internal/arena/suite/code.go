package suite

import (
	"context"
	"fmt"
	"strings"

	"skillforest/internal/arena/suite/code"
	"skillforest/internal/arena/suite/code/format"
	"skillforest/internal/arena/suite/code/terminal"
)

// Terminal names the built-in code tasks. They are no default, as they need a
// workspace. Like a user's, they are known by digest, so they can change.
const Terminal = "terminal"

// Workshop runs the set's code tasks.
func (s *Set) Workshop() *code.Workshop { return &s.workshop }

// Code adds a suite of tasks that have been read already.
func (s *Set) Code(name string, tasks []code.Task) (Custom, error) {
	opened, err := s.workshop.Suite(name, tasks)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.keep(opened)
}

// warned is a suite with what its reader had to say.
type warned struct {
	*code.Suite
	warnings []string
}

func (w warned) Warnings() []string { return w.warnings }

func (s *Set) openCode(ctx context.Context, path string) (Custom, error) {
	name, tasks, warnings, err := format.Read(ctx, path)
	if err != nil {
		return nil, err
	}
	if IsBuiltin(name) {
		name = "my-" + name
	}
	opened, err := s.workshop.Suite(name, tasks)
	return warned{opened, warnings}, err
}

func (s *Set) openTerminal(arg string) (Custom, error) {
	tasks, err := terminal.Tasks()
	if err != nil {
		return nil, err
	}
	opened, err := s.workshop.Suite(Terminal, tasks)
	if _, version, _ := strings.Cut(arg, "@"); err == nil && version != "" && version != opened.Info().Version {
		return nil, fmt.Errorf("suite %s is unknown to this skillforest, which has version %s; upgrade it", arg, opened.Info().Version)
	}
	return opened, err
}

func (s *Set) loadCode(_ context.Context, name string, source []byte) (Custom, error) {
	if name == Terminal { // whose tasks are always at hand
		if _, err := s.openTerminal(name); err != nil {
			return nil, err
		}
	}
	return s.workshop.Load(source)
}
