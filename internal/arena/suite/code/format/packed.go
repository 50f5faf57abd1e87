package format

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/suite/code"
)

// PackedRepo is the folder of a packed Agent-SWE task that stands for its clone.
const PackedRepo = "repo"

// IsTaskFile reports whether a file of this name makes its folder a task that Packed reads.
func IsTaskFile(name string) bool { return name == harborFile || name == agentSWEFile }

// Packed reads a stranger's task from the top of fsys, and nothing of this machine's. The task
// has no image, and runs on the host's tools. Messages call its folder name.
func Packed(fsys fs.FS, name string) (code.Task, error) {
	f := folder{fsys: fsys, dir: name, notes: &notes{}, packed: true}
	if f.has(harborFile) {
		return f.harbor(name)
	} else if !f.has(PackedRepo) {
		return code.Task{}, fmt.Errorf("%s is missing; put the files of base_commit there, or a clone in %s beside the task's folder", f.at(PackedRepo, 0), clonesFolder)
	}
	return f.agentSWE(context.Background(), name) // only a clone is waited for
}

// Checkout gives what belongs in PackedRepo, from the clone of the task in dir. It gives
// nothing for a task that needs none or has none.
func Checkout(ctx context.Context, dir string) (filetree.Tree, error) {
	f := folder{fsys: confined(dir), dir: dir, notes: &notes{}}
	if taskFile(dir) != agentSWEFile || f.has(PackedRepo) {
		return nil, nil
	}
	var w workspaceYAML
	if _, err := f.yaml(agentSWEFile, &w); err != nil {
		return nil, err
	}
	clone := findClone(dir, w.Repo.Clone, filepath.Join(dir, "..", clonesFolder), w.Repo.URL)
	if clone == "" {
		return nil, nil
	}
	files, err := checkout(ctx, clone, w.Repo.BaseCommit)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.at(agentSWEFile, 0), err)
	}
	return files(ctx)
}
