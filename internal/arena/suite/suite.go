// Package suite finds suites by name.
package suite

import (
	"fmt"
	"slices"
	"strings"

	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/suite/memory"
	"skillforest/internal/arena/suite/research"
	"skillforest/internal/arena/suite/trading"
	"skillforest/internal/arena/suite/workflow"
	"skillforest/internal/arena/world"
)

// builtin lists every released version, each suite's oldest first. None is ever
// removed, since stored runs need it to verify.
var builtin = []struct {
	suite world.Suite
	solve kit.Solver
}{
	{trading.Suite{}, trading.Solve},
	{workflow.Suite{}, workflow.Solve},
	{research.Suite{}, research.Solve},
	{memory.Suite{}, memory.Solve},
}

// Names lists the built-in suites.
func Names() []string {
	var names []string
	for _, b := range builtin {
		names = append(names, b.suite.Info().Name)
	}
	return slices.Compact(names)
}

// Builtin finds a built-in suite. An empty version means the newest.
func Builtin(name, version string) (world.Suite, error) {
	var found world.Suite
	var versions []string
	for _, b := range builtin {
		if info := b.suite.Info(); info.Name == name {
			versions = append(versions, info.Version)
			if version == "" || version == info.Version {
				found = b.suite
			}
		}
	}
	switch {
	case versions == nil:
		return nil, fmt.Errorf("there is no built-in suite %q; use one of %s", name, strings.Join(Names(), ", "))
	case found == nil:
		return nil, fmt.Errorf("suite %s@%s is unknown to this skillforest, which has version %s; upgrade it", name, version, strings.Join(versions, ", "))
	}
	return found, nil
}

// Solve does one stage of any built-in suite's task, as a kit.Solver.
func Solve(brief world.Brief, call kit.Caller, p kit.Policy) (string, bool, error) {
	for _, b := range slices.Backward(builtin) {
		if answer, known, err := b.solve(brief, call, p); known {
			return answer, true, err
		}
	}
	return "", false, nil
}
