package format

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/suite/code"
	"skillforest/internal/textfile"
)

// Agent-SWE's commands use either name for the repository.
const (
	forgeRepo      = "/repo"
	forgeRepoAlias = "/workspace/repo"
	forgeTests     = "/workspace/forge/tests"
	deletionFile   = ".skillforest-deletion.diff"
)

type workspaceYAML struct {
	Prompt   string `yaml:"prompt"`
	Language string `yaml:"language"`
	Repo     struct {
		URL        string `yaml:"url"`
		BaseCommit string `yaml:"base_commit"`
		Path       string `yaml:"path"`
		Clone      string `yaml:"clone"`
	} `yaml:"repo"`
	Environment struct {
		Image     string `yaml:"image"`
		TestsPath string `yaml:"tests_path"`
	} `yaml:"environment"`
	Install struct {
		Commands []string `yaml:"commands"`
	} `yaml:"install"`
	Tests struct {
		FailToPass []string `yaml:"fail_to_pass"`
		PassToPass []string `yaml:"pass_to_pass"`
		WorkingDir string   `yaml:"working_dir"`
	} `yaml:"tests"`
}

// An agentSWETask is a task while it is being read.
type agentSWETask struct {
	folder
	workspaceYAML
	text string
	task code.Task
	// packedFiles is the digest of PackedRepo.
	packedFiles string
}

func (f folder) agentSWE(ctx context.Context, name string) (task code.Task, err error) {
	a := &agentSWETask{folder: f, task: code.Task{Name: name}}
	if a.text, err = f.yaml(agentSWEFile, &a.workspaceYAML); err != nil {
		return task, err
	}
	if a.task.Instruction = strings.TrimSpace(a.Prompt); a.task.Instruction == "" {
		return task, fmt.Errorf("%s: there is no prompt; write what the agent is to do", a.key("prompt"))
	}
	var patch, deletion, testPatch string
	for _, file := range []struct {
		name string
		into *string
	}{{"patch.diff", &patch}, {"deletion_patch.diff", &deletion}, {"test_patch.diff", &testPatch}} {
		if f.has(file.name) {
			data, err := f.bytes(file.name, maxPatchBytes)
			if err != nil {
				return task, err
			}
			*file.into = endLine(string(plain(data)))
		}
	}
	a.task.Solution = patchSolution(patch)
	if err := a.readEnvironment(ctx, deletion); err != nil {
		return task, err
	}
	if err := a.readTests(testPatch); err != nil {
		return task, err
	}
	image := a.Environment.Image
	if a.task.Environment.Image == "" {
		image = ""
	}
	a.task.Digest = digest(a.task, image, cmp.Or(a.packedFiles, a.Repo.BaseCommit), deletion, testPatch)
	return a.task, nil
}

func (a *agentSWETask) key(key string) string { return a.at(agentSWEFile, lineOf(a.text, key)) }

func (a *agentSWETask) obstacle(key, format string, args ...any) {
	a.task.Obstacles = append(a.task.Obstacles, a.key(key)+": "+fmt.Sprintf(format, args...))
}

func (a *agentSWETask) readEnvironment(ctx context.Context, deletion string) (err error) {
	env := &a.task.Environment
	env.Dir, env.Repository = path.Clean(cmp.Or(a.Repo.Path, forgeRepo)), true
	if !path.IsAbs(env.Dir) || env.Dir == "/" {
		return fmt.Errorf("%s: path is %.100q; use an absolute one, such as %s", a.key("path"), a.Repo.Path, forgeRepo)
	}
	clones := filepath.Join(a.dir, "..", clonesFolder)
	var clone, image string
	if !a.packed {
		clone, image = findClone(a.dir, a.Repo.Clone, clones, a.Repo.URL), a.Environment.Image
	}
	if isForged := strings.Contains(image, "swe-forge"); isForged && clone != "" {
		image = "" // every task names one, whether or not it was ever built
	} else if isForged {
		env.Dir = forgeRepo
	}
	if image != "" {
		if env.Image, err = locateImage(a.dir, image); err != nil {
			return fmt.Errorf("%s: %w", a.key("image"), err)
		}
	} else {
		env.Tools = append([]string{"git"}, toolsFor(a.Language)...)
	}

	// Agent-SWE's images carry the answer and the tests, in /workspace.
	setup := []string{"rm -rf /workspace/forge /workspace/tests /workspace/*.diff /workspace/workspace.yaml /workspace/run_tests.sh"}
	for _, alias := range []string{forgeRepo, forgeRepoAlias} {
		if alias != env.Dir {
			setup = append(setup, fmt.Sprintf("[ -e %s ] || { mkdir -p %s && ln -s %s %[1]s; }", alias, path.Dir(alias), quote(env.Dir)))
		}
	}
	if strings.TrimSpace(deletion) != "" {
		setup = append(setup, "git apply "+deletionFile, "rm "+deletionFile, "find . -name __pycache__ -prune -exec rm -rf {} +")
	}
	var files lazyTree
	if a.packed {
		if files, a.packedFiles, err = a.lazy(PackedRepo); err != nil {
			return err
		}
	} else if clone != "" {
		if files, err = checkout(ctx, clone, a.Repo.BaseCommit); err != nil {
			a.obstacle("base_commit", "%v", err)
		}
	}
	if a.packed || clone != "" {
		a.findDownload("commands", a.Install.Commands)
		for _, command := range a.Install.Commands { // an image with the repository has had them run
			setup = append(setup, "(\n"+command+"\n)")
		}
	} else if image == "" {
		a.obstacle("repo", "there is neither an image nor a clone; clone the repository into %s", clones)
	}
	env.Setup, env.Files = "set -e\n"+strings.Join(setup, "\n")+"\n", files
	if strings.TrimSpace(deletion) != "" {
		env.Files = withFile(files, deletionFile, deletion)
	}
	return nil
}

func toolsFor(language string) []string {
	return map[string][]string{
		"python": {"python3"}, "go": {"go"}, "rust": {"cargo"}, "javascript": {"node"}, "typescript": {"node"},
	}[strings.ToLower(language)]
}

// withFile adds a file to what files gives. files may be nil.
func withFile(files lazyTree, name, content string) lazyTree {
	return func(ctx context.Context) (tree filetree.Tree, err error) {
		if tree = (filetree.Tree{}); files != nil {
			if tree, err = files(ctx); err != nil {
				return nil, err
			}
		}
		tree[name] = filetree.File{Data: []byte(content)}
		return tree, nil
	}
}

func (a *agentSWETask) findDownload(key string, commands []string) {
	if line, command := firstDownload(strings.Join(commands, "\n")); line > 0 {
		a.obstacle(key, "%s needs the network, and workspaces have none; install that in the image, or with a clone on this machine, and remove it here", textfile.OneLine(command, 60))
	}
}

func (a *agentSWETask) readTests(testPatch string) (err error) {
	tests := &a.task.Tests
	tests.Report = code.ExitCodes
	if err := checkTests(string(tests.Report), "", a.Tests.FailToPass, nil); err != nil {
		a.obstacle("fail_to_pass", "%v", err)
	}
	a.findDownload("fail_to_pass", a.Tests.FailToPass)
	a.findDownload("pass_to_pass", a.Tests.PassToPass)
	tests.FailToPass, tests.PassToPass = a.commands(a.Tests.FailToPass), a.commands(a.Tests.PassToPass)

	if tests.Files, err = a.scripts("tests"); err != nil {
		return err
	}
	restore := filetree.Tree{}
	if len(patchedFiles(testPatch)) > 0 {
		tests.Patch = testPatch
	} else {
		restore = listedFiles(testPatch)
	}
	// Agent-SWE's runners copy tests/ into the repository, under one of two names.
	inForgeTests := strings.Contains(strings.Join(slices.Concat(tests.FailToPass, tests.PassToPass), "\n"), "forge_tests")
	isOnlySource := tests.Patch == "" && len(restore) == 0
	for name, file := range tests.Files {
		if inForgeTests {
			restore["forge_tests/"+name] = file
		} else if isOnlySource {
			restore["tests/"+strings.TrimPrefix(name, "tests/")] = file
		}
	}
	if len(restore) > 0 {
		tests.Restore = func(context.Context) (filetree.Tree, error) { return maps.Clone(restore), nil }
	}
	return nil
}

// commands moves the tests' folder to where it is here, and enters working_dir.
func (a *agentSWETask) commands(commands []string) []string {
	var moved []string
	for _, command := range commands {
		command = strings.ReplaceAll(command, cmp.Or(a.Environment.TestsPath, forgeTests), "/tests")
		if dir := a.Tests.WorkingDir; dir != "" && dir != a.Repo.Path && dir != forgeRepo {
			command = "cd " + quote(dir) + " || exit\n" + command
		}
		moved = append(moved, command)
	}
	return moved
}

// listedFiles reads what Agent-SWE often has in place of a test patch: whole files,
// each after "# Test file: PATH" or "# tests/NAME.py".
func listedFiles(text string) filetree.Tree {
	files, current := filetree.Tree{}, ""
	isMarked := strings.Contains(text, "# Test file:")
	for line := range strings.Lines(text) {
		name, isComment := strings.CutPrefix(strings.TrimSpace(line), "# ")
		name, isHeader := strings.CutPrefix(name, "Test file: ")
		if !isMarked {
			isHeader = strings.Contains(name, "test") && strings.HasSuffix(name, ".py") && !strings.Contains(name, " ")
		}
		name = path.Clean(strings.TrimPrefix(strings.TrimPrefix(name, forgeRepoAlias+"/"), forgeRepo+"/"))
		if isComment && isHeader && name != "." && fs.ValidPath(name) {
			current, files[name] = name, filetree.File{}
		} else if current != "" {
			files[current] = filetree.File{Data: append(files[current].Data, line...)}
		}
	}
	return files
}
