package format

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"skillforest/internal/arena/suite/code"
)

const (
	testbed          = "/testbed"
	conda            = "/opt/miniconda3"
	swebenchTestTime = 30 * time.Minute // its harness's default
)

// An instance has no field for hints_text, so nothing can show that to an agent.
type instance struct {
	ID         string   `json:"instance_id"`
	Repo       string   `json:"repo"`
	BaseCommit string   `json:"base_commit"`
	Problem    string   `json:"problem_statement"`
	Patch      string   `json:"patch"`
	TestPatch  string   `json:"test_patch"`
	FailToPass testList `json:"FAIL_TO_PASS"`
	PassToPass testList `json:"PASS_TO_PASS"`
	// Data sets differ in what they call the image.
	Image       string `json:"image"`
	ImageName   string `json:"image_name"`
	DockerImage string `json:"docker_image"`
	// These are ours.
	Clone       string `json:"clone"`
	TestCommand string `json:"test_command"`
	Report      string `json:"report"`

	place   string
	mistake error // in its fields' types
}

func (in instance) task(ctx context.Context, dir string, notes *notes) (task code.Task, err error) {
	if in.mistake != nil {
		return task, in.mistake
	} else if in.ID == "" {
		return task, errors.New("an instance has no instance_id; add one")
	} else if strings.TrimSpace(in.Problem) == "" {
		return task, fmt.Errorf("%.100q has no problem_statement; give the data set's instances, not predictions", in.ID)
	}
	task = code.Task{
		Name:        taskName(in.ID),
		Instruction: "Resolve this issue by changing the repository in " + testbed + ".\n\n" + strings.TrimSpace(in.Problem),
		Environment: code.Environment{Dir: testbed, Repository: true},
		Solution:    patchSolution(in.Patch),
		Tests:       code.Tests{Patch: endLine(in.TestPatch), FailToPass: in.FailToPass, PassToPass: in.PassToPass, Timeout: swebenchTestTime},
	}
	obstacle := func(err error) { task.Obstacles = append(task.Obstacles, in.place+": "+err.Error()) }
	env, tests := &task.Environment, &task.Tests

	image := cmp.Or(in.Image, in.ImageName, in.DockerImage)
	clones := filepath.Join(dir, clonesFolder)
	clone := findClone(dir, in.Clone, clones, in.Repo)
	if clone != "" {
		if env.Files, err = checkout(ctx, clone, in.BaseCommit); err != nil {
			obstacle(err)
		}
	} else if image == "" {
		image = "docker.io/swebench/sweb.eval.x86_64." + strings.ReplaceAll(strings.ToLower(in.ID), "__", "_1776_") + ":latest"
		notes.add(in.place, "there is no clone under "+clones+", so SWE-bench's own image is used")
	}
	if image != "" {
		if env.Image, err = locateImage(dir, image); err != nil {
			return task, err
		}
	}

	report, command := in.runner()
	tests.Report, tests.Command = cmp.Or(code.Report(in.Report), report), cmp.Or(in.TestCommand, command)
	if tests.Report == "" {
		tests.Report = code.ExitCodes
		obstacle(errors.New("its tests are neither Python's nor Go's; set report to exit_codes, and make each listed test a shell command"))
	} else if err := checkTests(string(tests.Report), tests.Command, tests.FailToPass, tests.PassToPass); err != nil {
		obstacle(err)
	}
	isPython := slices.Contains([]code.Report{code.Pytest, code.Unittest, code.Sympy}, tests.Report)
	if image == "" {
		env.Tools = []string{"git"}
		if isPython {
			env.Tools = append(env.Tools, "python3")
		} else if tests.Report == code.GoTest {
			env.Tools, env.Warm = append(env.Tools, "go"), "go build std" // else every episode compiles it
		}
	}
	if isPython {
		env.Env = []string{"PYTHONIOENCODING=utf-8"}
		if clone != "" { // nothing has installed it
			env.Env = append(env.Env, "PYTHONPATH="+testbed+"/src:"+testbed)
		}
		if strings.Contains(image, "sweb.eval") {
			env.Env = append(env.Env, "CONDA_DEFAULT_ENV=testbed", "CONDA_PREFIX="+conda+"/envs/testbed", "LANG=C.UTF-8",
				"PATH="+conda+"/envs/testbed/bin:"+conda+"/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")
		}
		if image != "" {
			tests.Command = "[ ! -d " + conda + "/envs/testbed ] || . " + conda + "/bin/activate testbed\n" + tests.Command
		}
	}
	task.Digest = digest(task, image, in.BaseCommit)
	return task, nil
}

// runner says how the repository's tests are run, or gives nothing.
func (in instance) runner() (code.Report, string) {
	var python, packages, modules, named []string
	for _, file := range patchedFiles(in.TestPatch) {
		if module, ok := strings.CutSuffix(file, ".py"); ok {
			python = append(python, file)
			modules = append(modules, strings.ReplaceAll(strings.TrimPrefix(module, "tests/"), "/", "."))
		} else if strings.HasSuffix(file, "_test.go") {
			packages = append(packages, "./"+path.Dir(file))
		}
	}
	for _, test := range slices.Concat(in.FailToPass, in.PassToPass) {
		if file, _, ok := strings.Cut(test, "::"); ok && strings.Contains(file, ".") {
			named = append(named, file)
		}
	}
	switch {
	case strings.EqualFold(in.Repo, "django/django"):
		return code.Unittest, "python3 tests/runtests.py --verbosity 2 --settings=test_sqlite --parallel 1 " + quote(unique(modules)...)
	case strings.EqualFold(in.Repo, "sympy/sympy"):
		return code.Sympy, "PYTHONWARNINGS=ignore::UserWarning,ignore::SyntaxWarning python3 bin/test -C --verbose " + quote(unique(python)...)
	case len(packages) > 0:
		return code.GoTest, "go test -json -vet=off " + quote(unique(packages)...)
	case len(named) > 0:
		python = named
	case len(python) == 0:
		return "", ""
	}
	return code.Pytest, "python3 -m pytest -rA --tb=short -p no:cacheprovider -- " + quote(unique(python)...)
}

func unique(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }
