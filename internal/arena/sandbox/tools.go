package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// GoCache is where Go keeps what it builds, in a workspace that has the host's Go.
const GoCache = workspaceHome + "/.cache/go-build"

// CheckTools says which of the host's programs a workspace cannot have, or gives nil.
func (s *Sandbox) CheckTools(ctx context.Context, tools []string) error {
	_, err := s.findTools(ctx, tools)
	return err
}

func (s *Sandbox) findTools(ctx context.Context, tools []string) (Runtime, error) {
	key := fmt.Sprintf("%q %q", tools, os.Getenv("PATH"))
	if known, ok := s.tools.Load(key); ok {
		return known.(Runtime), nil
	}
	f := finder{Runtime: Runtime{Paths: []string{"/usr/include", "/usr/local/include", "/etc/protocols", "/etc/services"}}}
	for _, tool := range tools {
		if err := f.addTool(ctx, tool); err != nil {
			return Runtime{}, fmt.Errorf("tool %.100q: %w", tool, err)
		}
	}
	rt := f.found()
	s.tools.Store(key, rt)
	return rt, nil
}

func (f *finder) addTool(ctx context.Context, name string) error {
	if name == "" || strings.Contains(name, "/") {
		return errors.New("it must be a program's name, such as go or python3")
	}
	path := lookPath(name)
	switch bin := filepath.Dir(path); {
	case path == "":
		return errors.New("not on PATH; install it, or activate the environment that has it")
	case name == "go":
		return f.addGo(ctx, path)
	case filepath.Base(bin) == "shims" && !isPython(name) && !isNode(name):
		return f.addShimmed(ctx, name, bin)
	}
	return f.addProgram(ctx, path)
}

func (f *finder) addProgram(ctx context.Context, path string) error {
	argv, err := f.resolve(ctx, path, 0)
	if err == nil && isPython(filepath.Base(path)) {
		f.addScripts(argv[0])
	}
	return err
}

// addShimmed finds a script such as pytest or npm beside the interpreter that
// the same version manager gives.
func (f *finder) addShimmed(ctx context.Context, name, shims string) error {
	for _, interpreter := range []string{"python3", "node"} {
		program, err := f.locate(ctx, filepath.Join(shims, interpreter))
		if script := filepath.Join(filepath.Dir(program), name); err == nil && isExecutable(script) {
			return errors.Join(f.addProgram(ctx, program), f.addProgram(ctx, script))
		}
	}
	return fmt.Errorf("it is a version manager's stand-in in %s; put the program's own folder first on PATH", shims)
}

// addScripts shows the programs of a Python installation, but not the scripts
// that activate it, in which people keep keys.
func (f *finder) addScripts(python string) {
	prefix, err := realPath(filepath.Join("/", prefixOf(python)))
	if err != nil || prefix == "/usr" || prefix == "/usr/local" || holdsHome(prefix) || filepath.Base(prefix) == ".local" {
		return
	}
	for _, script := range partsOf(prefix, "bin/*") {
		if isExecutable(script) && !strings.Contains(strings.ToLower(filepath.Base(script)), "activate") {
			f.Paths = append(f.Paths, script)
		}
	}
	// Their #! lines may name the interpreter by any of its links.
	program, _ := realPath(python)
	entries, _ := os.ReadDir(filepath.Dir(python))
	for _, entry := range entries {
		if alias := filepath.Join(filepath.Dir(python), entry.Name()); isPython(entry.Name()) && sameTarget(alias, program) {
			f.Paths = append(f.Paths, alias)
		}
	}
}

// addGo asks the user's own go where it and its modules are.
func (f *finder) addGo(ctx context.Context, program string) error {
	ctx, cancel := context.WithTimeout(ctx, shimTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "env", "GOROOT", "GOMODCACHE")
	var stderr bytes.Buffer
	cmd.Env, cmd.Stderr, cmd.WaitDelay = append(os.Environ(), "GOTOOLCHAIN=local"), &stderr, time.Second
	out, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("%s does not start (%w): %s; make it work in your shell first", program, err, firstLine(stderr.Bytes()))
	}
	root, modules, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	if !filepath.IsAbs(root) || !isExecutable(filepath.Join(root, "bin", "go")) {
		return fmt.Errorf("%s names %q as GOROOT, which has no bin/go; unset GOROOT", program, root)
	}
	f.Paths, f.Bins = append(f.Paths, root), append(f.Bins, filepath.Join(root, "bin"))
	f.Env = append(f.Env, "GOPROXY=off", "GOSUMDB=off", "GOTOOLCHAIN=local", "CGO_ENABLED=0", "GOCACHE="+GoCache)
	if _, err := os.Stat(modules); err == nil {
		f.Paths, f.Env = append(f.Paths, modules), append(f.Env, "GOMODCACHE="+modules)
	}
	return nil
}

// workspaceEnv puts the tools' own folders before the system's.
func workspaceEnv(rt Runtime) []string {
	system := strings.Split(imagePath, ":")
	var own []string
	for _, bin := range rt.Bins {
		if !slices.Contains(system, bin) && !slices.Contains(own, bin) {
			own = append(own, bin)
		}
	}
	return append([]string{"PATH=" + strings.Join(append(own, system...), ":"), "HOME=" + workspaceHome, "LANG=C.UTF-8"}, rt.Env...)
}
