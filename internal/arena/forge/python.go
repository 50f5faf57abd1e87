package forge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/suite/code"
)

const (
	pytestFlags  = "-rA --tb=short --color=no --maxfail=0 --continue-on-collection-errors -p no:cacheprovider"
	maxTestFiles = 3 // that are run for one function or changed file
)

type python struct {
	*inspector
	installed struct {
		Version string   `json:"version"`
		Pytest  bool     `json:"pytest"`
		Pins    []string `json:"pins"`
	}
}

func (*python) name() string              { return "python" }
func (*python) extension() string         { return ".py" }
func (*python) tidy(source []byte) []byte { return source }

func isPytestFile(file string) bool {
	name, isPython := strings.CutSuffix(path.Base(file), ".py")
	return isPython && (strings.HasPrefix(name, "test_") || strings.HasSuffix(name, "_test") || name == "tests")
}

func (*python) isTest(file string) bool {
	return isPytestFile(file) || path.Base(file) == "conftest.py" || within(file, "testing") ||
		strings.Contains("/"+file, "/tests/") || strings.Contains("/"+file, "/test/")
}

func (*python) isSetting(file string) bool {
	return slices.Contains([]string{"pyproject.toml", "pytest.ini", ".pytest.ini", "pytest.toml", "setup.cfg", "setup.py", "tox.ini"}, path.Base(file))
}

func (*python) environment(tree filetree.Tree) code.Environment {
	search := workDir
	for _, dir := range []string{"lib", "src"} {
		if len(tree.Under(dir)) > 0 && !has(tree, dir+"/__init__.py") {
			search = workDir + "/" + dir + ":" + search
		}
	}
	return code.Environment{
		Tools: []string{"python3", "git"}, Dir: workDir, Repository: true, Files: fixed(tree),
		MemoryBytes: megabytes << 20, DiskBytes: megabytes << 20,
		Env: []string{"PYTHONDONTWRITEBYTECODE=1", "PYTHONHASHSEED=0", "PYTHONPATH=" + search},
	}
}

func has(tree filetree.Tree, file string) bool { _, ok := tree[file]; return ok }

// ask runs one of our scripts, which sees the given files but not the repository, and reads its JSON.
func (p *python) ask(ctx context.Context, name string, args []string, files filetree.Tree, answer any) error {
	given := filetree.Tree{name: script(name)}
	for file, f := range files {
		given["files/"+file] = f
	}
	out, err := p.run(ctx, p.environment(nil), "python3 -E "+givenDir+"/"+name+" "+quote(args...), given)
	if err == nil && (!out.ok || json.Unmarshal(out.stdout, answer) != nil) {
		err = fmt.Errorf("python3 could not run forge's %s, which needs Python 3.9 or later: %s", name, lastLine(out.stderr))
	}
	return err
}

func (p *python) outline(ctx context.Context, files filetree.Tree) (outlines map[string]outline, err error) {
	err = p.ask(ctx, "outline.py", []string{givenDir + "/files"}, files, &outlines)
	return outlines, err
}

// survey learns which packages to pin, and whether pytest finds any test.
func (p *python) survey(ctx context.Context, head filetree.Tree, _ []string) (map[string]outline, error) {
	tests := filter(head, isPytestFile).Paths()
	if len(tests) == 0 {
		return nil, errNoTests
	}
	outlines, err := p.outline(ctx, filter(head, func(file string) bool { return strings.HasSuffix(file, ".py") }))
	if err != nil {
		return nil, err
	}
	foreign := map[string]bool{}
	for _, o := range outlines {
		for _, module := range o.Imports {
			if !provides(head, module) {
				foreign[module] = true
			}
		}
	}
	if err := p.ask(ctx, "installed.py", slices.Sorted(maps.Keys(foreign)), nil, &p.installed); err != nil {
		return nil, err
	}
	if !p.installed.Pytest {
		return nil, missingModule("pytest")
	}
	given := filetree.Tree{"tests": text(strings.Join(tests, "\x00"))}
	out, err := p.run(ctx, p.environment(head), "xargs -0 python3 -m pytest --collect-only --verbosity=-1 "+pytestFlags+" <"+givenDir+"/tests", given)
	if err != nil {
		return nil, err
	}
	if !out.ok && !bytes.Contains(out.stdout, []byte(".py::")) {
		output := string(out.stdout) + out.stderr
		if m := p.missing(head, output); m != nil {
			return nil, m
		}
		return nil, fmt.Errorf("pytest finds no test in the repository as committed: %s", complaint(output))
	}
	return outlines, nil
}

// provides reports whether a top-level module is the repository's own.
func provides(tree filetree.Tree, module string) bool {
	return slices.ContainsFunc([]string{module, "src/" + module, "lib/" + module}, func(name string) bool {
		return has(tree, name+".py") || has(tree, name+"/__init__.py")
	})
}

// unitsFor prefers a file that is named for the module, and then those that name the function most.
func (*python) unitsFor(tree filetree.Tree, file, function string) []string {
	module := strings.Trim(path.Base(strings.TrimSuffix(strings.TrimSuffix(file, ".py"), "/__init__")), "_")
	likelihood := map[string]int{}
	for name, f := range filter(tree, isPytestFile) {
		n := 0
		if strings.Contains("_"+strings.TrimSuffix(path.Base(name), ".py")+"_", "_"+module+"_") {
			n = 1 << 20
		}
		if owner, _, _ := strings.Cut(function, "."); owner != "" {
			n += bytes.Count(f.Data, []byte(owner))
		}
		if n > 0 {
			likelihood[name] = n
		}
	}
	units := slices.SortedFunc(maps.Keys(likelihood), func(a, b string) int { return cmp.Or(likelihood[b]-likelihood[a], cmp.Compare(a, b)) })
	return units[:min(len(units), maxTestFiles)]
}

func (*python) unitOf(tree filetree.Tree, file string) string {
	if isPytestFile(file) && has(tree, file) {
		return file
	}
	return ""
}

func (p *python) cover(ctx context.Context, tree filetree.Tree, unit string) (ran map[string][]int, err error) {
	out, err := p.run(ctx, p.environment(tree), "python3 "+givenDir+"/cover.py "+pytestFlags+" "+quote("./"+unit), filetree.Tree{"cover.py": script("cover.py")})
	if err != nil {
		return nil, err
	}
	if m := p.missing(tree, out.stderr); m != nil && !strings.Contains(out.stderr, "\nPASSED ") {
		return nil, m
	}
	_ = json.Unmarshal(out.stdout, &ran) // tests that crash Python cover nothing
	return ran, nil
}

func (p *python) harness(tree filetree.Tree, units []string) harness {
	files := make([]string, len(units))
	for i, unit := range units {
		files[i] = "./" + unit
	}
	return harness{
		Environment: p.environment(tree),
		// A node id starts from the root folder, which would otherwise depend on where the settings are.
		command: "python3 -m pytest --rootdir=. " + pytestFlags + " " + quote(files...),
		report:  code.Pytest,
		guarded: filter(tree, func(file string) bool { return p.isTest(file) || p.isSetting(file) }),
		image:   "python:" + p.installed.Version,
		install: "pip install --no-cache-dir " + quote(p.installed.Pins...),
	}
}

func (*python) missing(tree filetree.Tree, output string) *Obstacle {
	for line := range strings.Lines(output) {
		if _, rest, found := strings.Cut(line, "ModuleNotFoundError: No module named '"); found {
			if module := rest[:max(strings.IndexAny(rest, ".'"), 0)]; !provides(tree, module) {
				return missingModule(module)
			}
		}
		if _, flags, found := strings.Cut(line, "error: unrecognized arguments: "); found {
			return &Obstacle{"pytest lacks the plugin for " + strings.TrimSpace(flags), "install the repository's test dependencies in a venv, and activate it"}
		}
	}
	return nil
}

func missingModule(name string) *Obstacle {
	return &Obstacle{
		What: fmt.Sprintf("the tests need the Python module %q", name),
		Cure: fmt.Sprintf("pip install the package that gives %q in a venv, and activate that", name),
	}
}
