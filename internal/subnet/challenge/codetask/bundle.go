// Package codetask is what the challenges agent and swe share: miners' code tasks, the
// ledger of those that were accepted, and a contest on them.
package codetask

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"
	"time"

	"skillforest/internal/arena/forge"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite/code"
	"skillforest/internal/arena/suite/code/format"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/textfile"
)

// Kind is that of a bundle of tasks.
const Kind submission.Kind = "tasks"

const (
	// MaxTasks bounds a bundle's.
	MaxTasks            = 4
	maxBundleBytes      = 32 << 20 // a round of agent holds many in memory
	maxInstructionBytes = 32 << 10

	// No author chooses these, or it could starve the agents and call that difficulty.
	workspaceBytes              = 4 << 30
	leastTestTime, mostTestTime = time.Minute, 5 * time.Minute
)

// tools are all that a task may ask of a host. Whatever else is on a validator's PATH is its own.
var tools = []string{"awk", "bash", "git", "go", "grep", "make", "node", "python3", "sed", "sh"}

// Load reads a task's folder, a folder of those, or an archive. It leaves out what is in no
// task, such as forge's journal, and gives an Agent-SWE task the files of its clone.
func Load(from string) (*submission.Submission, error) {
	if format.IsTaskFile(filepath.Base(from)) {
		from = filepath.Dir(from)
	}
	info, err := os.Stat(from)
	if err != nil || !info.IsDir() {
		return submission.LoadBundle(Kind, from)
	}
	names, err := taskFolders(from)
	if err != nil {
		return nil, err
	}
	files, warnings := map[string][]byte{}, []string{}
	for _, name := range names {
		dir := filepath.Join(from, name)
		task, err := submission.LoadBundle(Kind, dir)
		if err != nil {
			return nil, err
		}
		repo, err := format.Checkout(context.Background(), dir)
		if err != nil {
			return nil, err
		}
		warnings = append(warnings, task.Warnings...)
		for file, data := range task.Files {
			files[path.Join(name, file)] = data
		}
		for file, f := range repo {
			if f.Link == "" && !f.Dir && !submission.InLitter(file) {
				files[path.Join(name, format.PackedRepo, file)] = f.Data
			}
		}
	}
	s := submission.NewBundle(Kind, files)
	s.Warnings = warnings
	return s, nil
}

// label tells bundles apart without their tasks' names, which would be public.
func label(s *submission.Submission, tasks int) {
	s.Name, s.Version = fmt.Sprintf("%d tasks", tasks), strings.TrimPrefix(s.Digest, "sha256:")[:8]
	if tasks == 1 {
		s.Name = "1 task"
	}
}

func taskFolders(top string) (names []string, err error) {
	isTask := func(dir string) bool {
		entries, _ := os.ReadDir(dir) // what cannot be listed is no task
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return format.IsTaskFile(e.Name()) })
	}
	if isTask(top) {
		return []string{"."}, nil
	}
	entries, err := os.ReadDir(top)
	if err != nil {
		return nil, textfile.PathError(top, err)
	}
	for _, e := range entries {
		if e.Name()[0] != '.' && isTask(filepath.Join(top, e.Name())) {
			names = append(names, e.Name())
		}
	}
	return names, checkCount(top, len(names))
}

func checkCount(where string, tasks int) error {
	if tasks == 0 {
		return fmt.Errorf("%s has no task.toml or workspace.yaml, at its top or in a folder there; make tasks with skillforest forge", where)
	} else if tasks > MaxTasks {
		return fmt.Errorf("%s has %d tasks, and an entry may have %d; enter the rest in a later round", where, tasks, MaxTasks)
	}
	return nil
}

// Read reads a stranger's package in memory. Its tasks are named by their folders, in order.
func Read(data []byte) (*submission.Submission, []code.Task, error) {
	if len(data) > challenge.MaxPackageBytes {
		return nil, nil, fmt.Errorf("the package has %d bytes, and the limit is %d; enter fewer tasks, or those of a smaller repository", len(data), challenge.MaxPackageBytes)
	}
	s, err := submission.BundleFromArchive(Kind, data)
	if err != nil {
		return nil, nil, err
	}
	folders, size := map[string]fstest.MapFS{}, 0
	for file, data := range s.Files {
		if size += len(data); format.IsTaskFile(path.Base(file)) && strings.Count(file, "/") < 2 {
			folders[path.Dir(file)] = fstest.MapFS{}
		}
	}
	if size > maxBundleBytes {
		return nil, nil, fmt.Errorf("the package unpacks to over %s; enter fewer tasks, or those of a smaller repository", textfile.Size(maxBundleBytes))
	}
	if top := folders["."]; top != nil {
		folders = map[string]fstest.MapFS{".": top}
	}
	if err := checkCount("the package", len(folders)); err != nil {
		return nil, nil, err
	}
	var tasks []code.Task
	for _, name := range slices.Sorted(maps.Keys(folders)) {
		for file, data := range s.Files {
			if rest, inside := strings.CutPrefix(file, name+"/"); inside || name == "." {
				folders[name][rest] = &fstest.MapFile{Data: data, Mode: mode(data)}
			}
		}
		task, err := readTask(folders[name], name)
		if err != nil {
			return nil, nil, errors.New(textfile.OneLine(err.Error(), 600))
		}
		tasks = append(tasks, task)
	}
	label(s, len(tasks))
	return s, tasks, nil
}

// mode makes up for the one that a package does not keep.
func mode(data []byte) fs.FileMode {
	if bytes.HasPrefix(data, []byte("#!")) {
		return 0o755
	}
	return 0o644
}

func readTask(folder fs.FS, name string) (code.Task, error) {
	if name == "." {
		name = "task"
	}
	t, err := format.Packed(folder, name)
	if err != nil {
		return t, err
	}
	if drop, ok := errors.AsType[*forge.Drop](forge.Provable(t)); ok {
		return t, fmt.Errorf("%s cannot be proved: %s; see what skillforest forge writes", name, drop.Detail)
	} else if len(t.Instruction) > maxInstructionBytes {
		return t, fmt.Errorf("%s: the instruction is over %s; shorten it", name, textfile.Size(maxInstructionBytes))
	}
	for _, tool := range t.Environment.Tools {
		if !slices.Contains(tools, tool) {
			return t, fmt.Errorf("%s needs %.40q, which validators do not offer; keep to %s", name, tool, strings.Join(tools, ", "))
		}
	}
	t.Timeout, t.Tests.Timeout = 0, min(max(t.Tests.Timeout, leastTestTime), mostTestTime)
	t.Environment.MemoryBytes, t.Environment.DiskBytes = workspaceBytes, workspaceBytes
	return t, nil
}
