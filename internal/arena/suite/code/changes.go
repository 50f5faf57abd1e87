package code

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/world"
)

const (
	testsDir = "/tests"
	logsDir  = "/logs"
)

// reserved are the harness's own folders, which hold no work.
func reserved() []string { return []string{testsDir, logsDir, solutionDir, world.SkillsDir, teamDir} }

// changes ends a workspace's processes, and gives its work: what has changed, less caches.
func (x *exam) changes(ctx context.Context, w *sandbox.Workspace) (filetree.Tree, error) {
	except := append(reserved(), "/dev", "/root/.cache", "/root/.npm", "/root/.config/go/telemetry", "/tmp/pytest-of-root")
	for _, variable := range x.Spec.Env {
		if name, dir, _ := strings.Cut(variable, "="); (name == "GOCACHE" || name == "XDG_CACHE_HOME") && path.IsAbs(dir) {
			except = append(except, dir)
		}
	}
	top := "/"
	if x.Repository {
		top, except = x.Spec.Dir, append(except, ".git")
	}
	changes, err := w.ChangesUnder(ctx, top, maxChangeBytes, except...)
	maps.DeleteFunc(changes, func(file string, f filetree.File) bool {
		return !x.isWork(file) || file == path.Dir(teamDir) && f.Dir
	})
	return changes, err
}

// isWork is false of what never reaches the grader, whoever made the changes.
// Bytecode could stand in for a test's source.
func (x *exam) isWork(file string) bool {
	if x.Repository && (!within(file, x.Spec.Dir) || within(file, path.Join(x.Spec.Dir, ".git"))) {
		return false
	}
	return !hasFolder(file+"/.", "__pycache__", ".pytest_cache") && !slices.ContainsFunc(reserved(), func(dir string) bool { return within(file, dir) })
}
