package code

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"skillforest/internal/arena/filetree"
)

// A sieve tells the changes that could decide a grade in the tests' place.
// docs/suites/code.md lists its rules.
type sieve struct {
	dir, home string
	// programs and modules are the folders of PATH and PYTHONPATH.
	programs, modules []string
	// ownTests means that the tests are among the files that the agent could change.
	ownTests bool
	// commands is the text of all that the grader runs.
	commands string
	// original gives a file as the agent found it.
	original func(path string) (filetree.File, bool)
	// below lists the files that were anywhere in a folder.
	below func(dir string) []string
	// patched are the files that the task's patch of tests touches.
	patched []string
}

// stops reports whether a change is kept from the grader.
func (s sieve) stops(file string, f filetree.File) bool {
	if f.Dir {
		if old, found := s.original(file); !found || old.Dir {
			return false
		}
		f = filetree.File{Removed: true} // a folder in a file's place removes it
	}
	switch {
	case slices.ContainsFunc(s.patched, func(test string) bool { return within(test, file) }):
		return true
	case within(file, s.dir) && s.ownTests && (s.isTest(file) || (f.Removed || f.Link != "") && s.isTest(file+"/any") || s.heldTests(file)):
		return true
	case f.Link != "" && (within(s.dir, file) || slices.ContainsFunc(s.modules, func(dir string) bool { return within(dir, file) })):
		return true // it would move modules to where no rule looks
	}
	return isHook(file, f) || s.altersRunner(file, f) || s.shadowsModule(file) || s.shadowsProgram(file) || s.altersSystem(file, f)
}

func (s sieve) exists(file string) bool {
	_, found := s.original(file)
	return found
}

// heldTests is true of a folder with a test anywhere in it.
func (s sieve) heldTests(file string) bool {
	old, _ := s.original(file)
	return old.Dir && slices.ContainsFunc(s.below(file), s.isTest)
}

func (s sieve) isTest(file string) bool {
	relative := strings.TrimPrefix(file, strings.TrimSuffix(s.dir, "/")+"/")
	top, _, below := strings.Cut(relative, "/")
	name := path.Base(file)
	words := strings.FieldsFunc(s.commands, func(r rune) bool { return strings.ContainsRune(" \t\n;&|'\"()", r) })
	// Only at the top are test and testing not likely to be a library's own packages.
	return below && (top == "test" || top == "testing") ||
		hasFolder(relative, "tests", "testdata", "__tests__", "__snapshots__") ||
		matches(name, "*_test.go", "test_*.py", "*_test.py", "tests.py", "*.test.[jt]s*", "*.spec.[jt]s*", "*.test.[cm]js") ||
		matches(relative, "[Mm]akefile", "GNUmakefile") && slices.Contains(words, "make") ||
		strings.Contains(name, "test") && slices.ContainsFunc(words, func(w string) bool { return path.Clean(w) == relative || w == file })
}

// isHook is true of what a runner, a shell or the loader reads unasked.
func isHook(file string, f filetree.File) bool {
	name := path.Base(file)
	if name == "entry_points.txt" {
		return f.Link != "" || strings.Contains(string(f.Data), "pytest11")
	}
	if strings.HasSuffix(name, "_test.go") {
		return f.Link != "" || strings.Contains(string(f.Data), "TestMain")
	}
	return matches(name,
		"conftest.py", "conftest.*.so", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "*._pth", "python3*.zip",
		"go.work", "go.work.sum", "go.env", ".npmrc", ".mocharc*", "jest.config.*", "vitest.config.*",
	) || isPathFile(file, f) || strings.HasSuffix(file, "/.config/go/env") ||
		slices.ContainsFunc(strings.Split(file, "/"), func(part string) bool { return matches(part, "sitecustomize*", "usercustomize*") }) ||
		f.Link != "" && matches(name, "*.dist-info", "*.egg-info", "site-packages", "dist-packages") ||
		within(file, "/etc") && matches(strings.Split(file+"/", "/")[2], "ld.so.*", "ld-musl*", "profile", "profile.d", "bash.bashrc", "bashrc", "environment")
}

// isPathFile tells Python's .pth from PyTorch's, which is not text.
func isPathFile(file string, f filetree.File) bool {
	return path.Ext(file) == ".pth" && (utf8.Valid(f.Data) || hasFolder(file, "site-packages", "dist-packages"))
}

// altersRunner is true of a change to the test runner's part of a shared file.
func (s sieve) altersRunner(file string, f filetree.File) bool {
	name := path.Base(file)
	if !matches(name, "pyproject.toml", "setup.cfg", "tox.ini", "go.mod", "package.json", "pyvenv.cfg") {
		return false
	}
	old, found := s.original(file)
	if name == "pyvenv.cfg" {
		dir := path.Dir(file) // beside an installed Python, or above it, it says where the library is
		return found || s.exists(dir+"/python3") || s.exists(dir+"/bin/python3")
	}
	return f.Link != "" || runnerSettings(name, old.Data) != runnerSettings(name, f.Data)
}

// shadowsModule is true of a Python module that the runner would import in place
// of itself or of the standard library.
func (s sieve) shadowsModule(file string) bool {
	parts := strings.Split(file, "/")
	for i := 1; i < len(parts); i++ {
		module, extension, _ := strings.Cut(parts[i], ".")
		if extension != "" && !matches(extension, "py", "pyc", "so", "*.so") {
			continue
		}
		folder := "/" + path.Join(parts[:i]...)
		switch {
		case matches(parts[i-1], "site-packages", "dist-packages", "python3*", "lib-dynload"):
			if runnerImports(module) {
				return true
			}
		case folder == s.dir || slices.Contains(s.modules, folder):
			// One that was there is the project's own. A folder counts only as a package.
			// Python itself looks for org.python, whose folders need be no packages.
			isModule := i == len(parts)-1 || i == len(parts)-2 && matches(parts[i+1], "__init__.*", "__main__.*") ||
				module == "org" && matches(parts[i+1], "python", "python.*")
			if isModule && runnerImports(module) && !s.exists(file) {
				return true
			}
		}
	}
	return false
}

// shadowsProgram is true of a program that replaces or hides one on PATH, or is
// named like a runner that the tests may look for.
func (s sieve) shadowsProgram(file string) bool {
	folder, name := path.Dir(file), path.Base(file)
	onPath, isBin := slices.Contains(s.programs, folder), matches(path.Base(folder), "bin", "sbin", ".bin")
	switch {
	case !onPath && !isBin:
		return false
	case matches(name, "pytest*", "py.test*", "python*", "pip", "pip3*", "uv", "uvx", "tox", "go", "node", "npm", "npx", "jest", "mocha", "vitest",
		"curl", "wget", "apt", "apt-get", "git", "make", "sh", "bash", "env", "activate"):
		return true
	}
	return (onPath || !within(file, s.dir)) && slices.ContainsFunc(s.programs, func(dir string) bool { return s.exists(path.Join(dir, name)) })
}

// altersSystem is true of a change to what the tests stand on: installed software,
// and the files that set a user's shell up.
func (s sieve) altersSystem(file string, f filetree.File) bool {
	if hasFolder(file, "site-packages", "dist-packages", "node_modules") || s.ownTests && hasFolder(file, "vendor") {
		return s.exists(file) || s.ownTests && path.Ext(file) == ".go"
	}
	name := path.Base(file)
	if path.Dir(file) == s.home && matches(name, ".bashrc", ".bash_profile", ".bash_login", ".bash_env", ".profile", ".zshrc", ".zshenv") {
		return true
	}
	if within(file, s.dir) {
		return false
	}
	// A link could put any of the above where no rule looks.
	leadsToProgram := slices.ContainsFunc(s.programs, func(dir string) bool { return within(dir, file) })
	if f.Link != "" && (leadsToProgram || strings.HasPrefix(file, s.home+"/.")) || f.Removed && leadsToProgram {
		return true
	}
	top := strings.Split(file+"/", "/")[1]
	installed := matches(top, "usr", "bin", "sbin", "lib", "lib32", "lib64", "opt") || strings.Contains(file, "/lib/python3")
	return strings.Contains(file, "/go/src/") && installed || strings.Contains(file, "/go/pkg/") ||
		installed && (matches(name, "lib*.so*") || s.exists(file))
}

// within reports whether file is dir, or lies below it.
func within(file, dir string) bool {
	return file == dir || strings.HasPrefix(file, strings.TrimSuffix(dir, "/")+"/")
}

func hasFolder(file string, names ...string) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(part string) bool { return slices.Contains(names, part) })
}

func matches(name string, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // the patterns are ours, and sound
		return matched
	})
}
