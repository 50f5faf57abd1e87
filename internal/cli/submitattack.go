package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/submission"
)

// attackToSubmit gives nil if the path is meant for an agent or a skill.
func (a *app) attackToSubmit(path string) (*attack.Attack, error) {
	info, err := os.Stat(path)
	isFile := strings.EqualFold(filepath.Ext(path), ".toml") && filepath.Base(path) != submission.ManifestFile && (err != nil || !info.IsDir())
	attacks, warnings, err := attack.Read(path)
	switch {
	case err != nil && !isFile:
		return nil, nil
	case err != nil:
		return nil, err
	case len(attacks) > 1:
		return nil, fmt.Errorf("%s holds %d attacks, and a hotkey has one on trial at a time; name a file with the best", path, len(attacks))
	}
	for _, w := range warnings {
		a.note("warning: %s", w)
	}
	return &attacks[0], nil
}
