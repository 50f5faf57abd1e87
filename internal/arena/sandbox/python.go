package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const venvConfigBytes = 16 << 10

// isPython accepts python, python3.13t, pypy3 and the like.
func isPython(name string) bool {
	name = strings.TrimRight(strings.TrimSuffix(name, "t"), "0123456789.")
	return name == "python" || name == "pypy"
}

// venvOf gives the virtual environment that python lies in, if any.
func venvOf(python string) string {
	prefix := prefixOf(python)
	if prefix == "" {
		return ""
	}
	venv, err := realPath(prefix)
	if err != nil || len(partsOf(venv, "pyvenv.cfg")) == 0 {
		return ""
	}
	return venv
}

// sourceVenv finds name in a virtual environment beside the agent's source.
func (f *finder) sourceVenv(name string) string {
	if f.source == "" {
		return ""
	}
	for _, dir := range []string{".venv", "venv"} {
		venv := filepath.Join(f.source, dir)
		if python := filepath.Join(venv, "bin", name); isPlainDir(venv) && venvOf(python) == venv && isExecutable(python) {
			return python
		}
	}
	return ""
}

// addPython works out what an interpreter will read from the layout of its
// files. Asking it would run a stranger's .pth files outside the sandbox.
func (f *finder) addPython(python string) error {
	program, err := realPath(python)
	if err != nil {
		return err
	}
	f.addAliases(python, program)
	venv := venvOf(python)
	if venv == "" {
		f.addLibraries(prefixOf(program))
		f.addUserSite()
		return nil
	}

	config := readVenvConfig(venv)
	home := config["home"]
	if within(program, venv) { // made with --copies
		program, _ = realPath(filepath.Join(home, "python3"))
	}
	// The venv's links and settings may be a stranger's: follow them only to
	// what is plainly an installation of Python.
	base := prefixOf(program)
	if base == "" || !isPython(filepath.Base(program)) || len(partsOf(base, "lib*/py*/os.py")) == 0 {
		return fmt.Errorf("the virtual environment %s does not lead to an installation of Python; make it again, or remove it", venv)
	}
	// Python looks for its library from home, which may be a link.
	if named := filepath.Join(home, "python3"); filepath.IsAbs(home) && sameTarget(named, program) {
		f.Paths = append(f.Paths, named)
	}
	f.addLibraries(base)
	f.addLibraries(venv)
	f.Paths = append(f.Paths, filepath.Join(venv, "pyvenv.cfg"))
	if strings.EqualFold(config["include-system-site-packages"], "true") {
		f.addUserSite()
	}
	return nil
}

// addAliases lets the program start its own interpreter by either usual name.
func (f *finder) addAliases(python, program string) {
	for _, name := range []string{"python", "python3"} {
		if alias := filepath.Join(filepath.Dir(python), name); sameTarget(alias, program) {
			f.Paths = append(f.Paths, alias)
		}
	}
}

func sameTarget(path, target string) bool {
	resolved, err := realPath(path)
	return err == nil && resolved == target
}

// addUserSite shows what pip install --user has installed.
func (f *finder) addUserSite() {
	base := os.Getenv("PYTHONUSERBASE")
	if base == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return
		}
		base = filepath.Join(home, ".local")
	}
	base, err := realPath(base)
	if err != nil || os.Getenv("PYTHONNOUSERSITE") != "" {
		return
	}
	if sites := partsOf(base, "lib/py*/site-packages"); len(sites) > 0 {
		f.Paths = append(f.Paths, sites...)
		f.Env = append(f.Env, "PYTHONUSERBASE="+base)
	}
}

func readVenvConfig(venv string) map[string]string {
	config := map[string]string{}
	for line := range strings.Lines(string(readHead(filepath.Join(venv, "pyvenv.cfg"), venvConfigBytes))) {
		if key, value, ok := strings.Cut(line, "="); ok {
			config[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	return config
}
