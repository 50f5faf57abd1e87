package format

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"skillforest/internal/arena/suite/code"
)

const (
	dockerfile         = "environment/Dockerfile"
	defaultTestSeconds = 600
)

// Harbor reads the task at the top of fsys. hostDir is where that is on this
// machine, or "" for an embedded task, which can have no image built.
func Harbor(fsys fs.FS, name, hostDir string) (code.Task, error) {
	task, err := folder{fsys: fsys, dir: cmp.Or(hostDir, name), notes: &notes{}}.harbor(name)
	if err == nil && hostDir == "" && task.Environment.Build != "" {
		return code.Task{}, fmt.Errorf("%s: a Dockerfile needs a folder on this machine; list tools under [%s]", name, extensionTable)
	}
	return task, err
}

func (f folder) harbor(name string) (code.Task, error) {
	h := &harborTask{folder: f, task: code.Task{Name: name}}
	if err := h.readSettings(); err != nil {
		return code.Task{}, err
	}
	if len(h.Steps) > 0 {
		h.obstacle(h.key("steps"), "it has several steps, and an episode has one; make each step a task of its own")
		h.task.Instruction = "A task in several steps."
		h.task.Tests = code.Tests{Command: "/tests/test.sh", Report: code.Reward}
		h.task.Digest = digest(h.task, h.toml)
		return h.task, nil
	}
	for _, read := range []func() error{h.readInstruction, h.readLimits, h.readTests} {
		if err := read(); err != nil {
			return code.Task{}, err
		}
	}
	unseen, err := h.readEnvironment()
	if err != nil {
		return code.Task{}, err
	}
	if err := h.findObstacles(); err != nil {
		return code.Task{}, err
	}
	h.task.Digest = digest(h.task, unseen...)
	return h.task, nil
}

// readInstruction drops the leading comments that mark benchmark data with a
// canary, as Harbor does.
func (h *harborTask) readInstruction() error {
	text, err := h.text("instruction.md")
	if err != nil {
		return err
	}
	for {
		line, rest, _ := strings.Cut(text, "\n")
		line = strings.ToLower(strings.TrimSpace(line))
		isComment := strings.HasPrefix(line, "#") || strings.HasPrefix(line, "<!--") && strings.HasSuffix(line, "-->")
		if !isComment || !strings.Contains(line, "canary") {
			break
		}
		text = rest
	}
	if h.task.Instruction = strings.TrimSpace(text); h.task.Instruction == "" {
		return fmt.Errorf("%s is empty; write what the agent is to do", h.at("instruction.md", 0))
	}
	return nil
}

func (h *harborTask) readLimits() (err error) {
	t, e := &h.task, &h.Environment
	if t.Timeout, err = h.timeout("agent", h.Agent.TimeoutSec); err != nil {
		return err
	}
	if t.Tests.Timeout, err = h.timeout("verifier", cmp.Or(h.Verifier.TimeoutSec, defaultTestSeconds)); err != nil {
		return err
	}
	if t.Environment.MemoryBytes, err = h.size("memory", e.MemoryMB, e.Memory); err != nil {
		return err
	}
	t.Environment.DiskBytes, err = h.size("storage", e.StorageMB, e.Storage)
	return err
}

func (h *harborTask) readTests() (err error) {
	tests, ext := &h.task.Tests, h.ext
	tests.Command, tests.Report = ext.Command, cmp.Or(code.Report(ext.Report), code.Reward)
	tests.FailToPass, tests.PassToPass = ext.FailToPass, ext.PassToPass
	if tests.Command == "" && tests.Report == code.Reward {
		if _, err := h.stat("tests/test.sh"); err != nil && !h.isWindows() {
			return err
		}
		tests.Command = "/tests/test.sh"
	}
	if tests.Files, err = h.scripts("tests"); err != nil {
		return err
	}
	if tests.Env, err = h.variables("verifier.env", h.Verifier.Env); err != nil {
		return err
	}
	if h.has("solution/solve.sh") {
		h.task.Solution, err = h.scripts("solution")
	}
	return err
}

// readEnvironment returns the digests of the folders that the task only points to.
func (h *harborTask) readEnvironment() (unseen []string, err error) {
	env, ext := &h.task.Environment, h.ext
	env.Warm, env.Setup, env.Repository = ext.Warm, ext.Setup, ext.Repository
	if dir := h.Environment.Workdir; path.IsAbs(dir) {
		env.Dir = path.Clean(dir)
	} else if dir != "" && !h.isWindows() {
		return nil, h.mistake("environment.workdir", "workdir is %.100q; use an absolute path, such as /app", dir)
	}
	harbors, err := h.variables("environment.env", h.Environment.Env)
	if err != nil {
		return nil, err
	}
	ours, err := h.variables(extensionTable+".env", ext.Env)
	if err != nil {
		return nil, err
	}
	env.Env = slices.Concat(harbors, ours)

	files, built := ext.Files, ""
	switch image := strings.TrimSpace(h.Environment.Image); {
	case ext.Tools != nil:
		env.Tools = *ext.Tools
	case h.packed:
		return nil, fmt.Errorf("%s names no tools, and no image is pulled or built for a packed task; list tools under [%s], as forge does", h.at(harborFile, 0), extensionTable)
	case image != "":
		if env.Image, err = locateImage(h.dir, image); err != nil {
			return nil, h.mistake("environment.docker_image", "%v", err)
		}
		if files == "" && h.has("environment") && !h.has(dockerfile) && h.composeFile() == "" {
			files = "environment" // as Harbor does
		}
	case h.has(dockerfile):
		if env.Build, err = filepath.Abs(filepath.Join(h.dir, "environment")); err != nil {
			return nil, err
		}
		built = "environment"
	case h.composeFile() == "":
		return nil, fmt.Errorf("%s is missing; add it, or in %s set docker_image under [environment] or tools under [%s]", h.at(dockerfile, 0), harborFile, extensionTable)
	}
	if ext.WarmFiles != "" {
		if env.WarmFiles, err = h.tree(path.Clean(ext.WarmFiles)); err != nil {
			return nil, err
		}
	}
	unseen = make([]string, 3)
	into := []*lazyTree{&env.Files, &h.task.Tests.Restore, new(lazyTree)}
	for i, name := range []string{files, ext.Restore, built} {
		if name == "" {
			continue
		}
		if *into[i], unseen[i], err = h.lazy(path.Clean(name)); err != nil {
			return nil, err
		}
	}
	if env.Image != "" {
		unseen = append(unseen, h.Environment.Image)
	}
	return unseen, nil
}
