// Package format reads code tasks in the formats that people have them in:
// Harbor's, Agent-SWE's and SWE-bench's.
package format

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"skillforest/internal/arena/suite/code"
	"skillforest/internal/textfile"
)

const (
	maxTasks     = 5000
	maxDepth     = 5       // of a task's folder, below the suite's
	maxFolders   = 50_000  // that are searched for tasks
	maxHeldBytes = 1 << 30 // of all tasks' tests and solutions, which stay in memory
)

// The file that makes a folder a task, in each format.
const (
	harborFile   = "task.toml"
	agentSWEFile = "workspace.yaml"
	legacyFile   = "task.yaml"
)

func taskFiles() []string { return []string{harborFile, agentSWEFile, legacyFile} }

// Is reports whether path holds code tasks, sound or not. A submission that
// carries tasks in a folder of its own is still a submission.
func Is(path string) bool {
	path = folderOf(path)
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return err == nil && isInstances(path)
	}
	if taskFile(path) == "" && slices.ContainsFunc([]string{"SKILL.md", "skill.md", "agent.toml", "agent.py"}, within(path)) {
		return false
	}
	found, _ := findTasks(context.Background(), path, 1)
	return len(found) > 0
}

// Read reads a task's folder, a folder of those, or a file of SWE-bench instances.
// It gives the suite a name after path.
func Read(ctx context.Context, path string) (name string, tasks []code.Task, warnings []string, err error) {
	path = folderOf(path)
	info, err := os.Stat(path)
	if err != nil {
		return "", nil, nil, textfile.PathError(path, err)
	}
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", nil, nil, err
	}
	var notes notes
	if name = filepath.Base(abs); info.IsDir() {
		tasks, err = readFolders(ctx, path, name, &notes)
	} else {
		name = strings.TrimSuffix(name, filepath.Ext(name))
		tasks, err = readInstances(ctx, path, &notes)
	}
	if err != nil {
		return "", nil, nil, err
	}
	return suiteName(name), tasks, notes.lines(), nil
}

// folderOf lets a task be named by its task.toml or the like.
func folderOf(path string) string {
	if slices.Contains(taskFiles(), filepath.Base(path)) {
		return filepath.Dir(path)
	}
	return path
}

func within(dir string) func(name string) bool {
	return func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	}
}

func taskFile(dir string) string {
	if i := slices.IndexFunc(taskFiles(), within(dir)); i >= 0 {
		return taskFiles()[i]
	}
	return ""
}

// findTasks gives up to limit tasks' folders, relative to top and in order. It
// follows a link only if that leads straight to a task.
func findTasks(ctx context.Context, top string, limit int) ([]string, error) {
	var found []string
	searched := 0
	var search func(rel string, depth int) error
	search = func(rel string, depth int) error {
		dir := filepath.Join(top, rel)
		if taskFile(dir) != "" {
			found = append(found, rel)
			return nil
		}
		if searched++; searched > maxFolders {
			return fmt.Errorf("%s has more than the limit of %d folders; name the one that holds the tasks", top, maxFolders)
		}
		if depth == maxDepth || ctx.Err() != nil || depth > 0 && filepath.Base(rel) == clonesFolder {
			return ctx.Err()
		}
		entries, err := os.ReadDir(dir)
		if err != nil {
			return textfile.PathError(dir, err)
		}
		for _, entry := range entries {
			name := entry.Name()
			if len(found) == limit || name[0] == '.' || name == "node_modules" || name == "__MACOSX" {
				continue
			}
			if entry.IsDir() || entry.Type() == os.ModeSymlink && taskFile(filepath.Join(dir, name)) != "" {
				if err := search(filepath.Join(rel, name), depth+1); err != nil {
					return err
				}
			}
		}
		return nil
	}
	err := search(".", 0)
	return found, err
}

func readFolders(ctx context.Context, top, topName string, notes *notes) ([]code.Task, error) {
	found, err := findTasks(ctx, top, maxTasks+1)
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, fmt.Errorf("%s has no %s or %s within %d levels; name a task's folder, a folder of those, or a file of SWE-bench instances", top, harborFile, agentSWEFile, maxDepth)
	case len(found) > maxTasks:
		return nil, fmt.Errorf("%s has more than the limit of %d tasks; split it", top, maxTasks)
	}
	var tasks []code.Task
	var mistakes []error
	var held int64
	for i, name := range taskNames(found, topName) {
		dir := filepath.Join(top, found[i])
		f := folder{fsys: confined(dir), dir: dir, notes: notes}
		var task code.Task
		switch taskFile(dir) {
		case harborFile:
			task, err = f.harbor(name)
		case agentSWEFile:
			task, err = f.agentSWE(ctx, name)
		default:
			err = fmt.Errorf("%s is in the layout of Terminal-Bench 1; convert it with Harbor: harbor task migrate -i %s -o NEW_FOLDER", f.at(legacyFile, 0), top)
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			task, mistakes = malformed(name, dir, err, notes), append(mistakes, err)
		}
		if held += task.Tests.Files.Size() + task.Solution.Size() + task.Environment.WarmFiles.Size(); held > maxHeldBytes {
			return nil, fmt.Errorf("%s: the tasks' tests and solutions pass the limit of %s; split the folder", top, textfile.Size(maxHeldBytes))
		}
		tasks = append(tasks, task)
	}
	if len(mistakes) == len(tasks) {
		return nil, mistakes[0]
	}
	return tasks, nil
}

// malformed stands for a task that cannot be read, so that the others can run without it.
func malformed(name, place string, mistake error, notes *notes) code.Task {
	notes.add(textfile.OneLine(place, 400), "the task is malformed, and cannot run")
	task := code.Task{Name: name, Instruction: "A task that could not be read.", Obstacles: []string{mistake.Error()}}
	task.Digest = digest(task)
	return task
}

// notes gathers warnings, so that one that holds for many tasks is said once.
type notes struct {
	texts  []string
	places map[string][]string // by text
}

func (n *notes) add(place, text string) {
	if n.places == nil {
		n.places = map[string][]string{}
	}
	if n.places[text] == nil {
		n.texts = append(n.texts, text)
	}
	n.places[text] = append(n.places[text], place)
}

func (n *notes) lines() []string {
	var lines []string
	for _, text := range n.texts {
		place := n.places[text][0]
		if others := len(n.places[text]) - 1; others > 0 {
			place += fmt.Sprintf(" (and %d more)", others)
		}
		lines = append(lines, place+": "+text)
	}
	return lines
}
