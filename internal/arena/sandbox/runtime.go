package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Runtime is what a command needs from the host besides the system's folders.
type Runtime struct {
	// Argv replaces the command's first word: a program, or for a script its
	// interpreter and then the script.
	Argv []string
	// Paths are files and folders that the program may read, at their own paths.
	Paths []string
	// Bins lead the program's PATH.
	Bins []string
	Env  []string
	// NodeModules is a folder to show beside the submission, or empty.
	NodeModules string
	// Root and Dir are an Image's. With a Root, nothing of the host is shown.
	Root, Dir string
}

const (
	maxInterpreters = 4   // scripts that name scripts, as in the kernel
	shebangBytes    = 256 // likewise
)

// FindRuntime resolves a command's first word as the user's shell would: a
// name on PATH, an absolute path, or a file in the submission. files is the
// unpacked submission. source, which may be empty, is the folder that it came
// from, where a virtual environment or node_modules may lie. Nothing in either
// is executed.
func FindRuntime(ctx context.Context, command []string, files, source string) (Runtime, error) {
	if len(command) == 0 || command[0] == "" {
		return Runtime{}, errors.New(`the command is empty; give one such as ["python3", "agent.py"]`)
	}
	var f finder
	var err error
	if f.files, err = realPath(files); err != nil {
		return Runtime{}, fmt.Errorf("find the submission: %w", err)
	}
	if source != "" {
		if f.source, err = realPath(source); err != nil {
			return Runtime{}, fmt.Errorf("find the submission's source: %w", err)
		}
	}
	if f.Argv, err = f.resolve(ctx, command[0], 0); err != nil {
		return Runtime{}, fmt.Errorf("command %q: %w", command[0], err)
	}
	return f.found(), nil
}

func (f *finder) found() Runtime {
	f.Paths = slices.DeleteFunc(f.Paths, func(path string) bool {
		target, err := realPath(path)
		return err != nil || holdsHome(target)
	})
	slices.Sort(f.Paths)
	f.Paths = slices.Compact(f.Paths)
	return f.Runtime
}

type finder struct {
	Runtime
	files, source string
}

// resolve gives the words that run word, and notes what they need.
func (f *finder) resolve(ctx context.Context, word string, depth int) ([]string, error) {
	if depth > maxInterpreters {
		return nil, errors.New("its #! lines go round in a circle; name a real interpreter")
	}
	if !filepath.IsAbs(word) && strings.Contains(word, "/") {
		return f.resolveOwn(ctx, word, depth)
	}
	path, err := f.locate(ctx, word)
	if err != nil {
		return nil, err
	}
	f.Paths = append(f.Paths, path)
	f.Bins = append(f.Bins, filepath.Dir(path))
	switch name := filepath.Base(path); {
	case isPython(name):
		return []string{path}, f.addPython(path)
	case isNode(name):
		f.addNodeModules()
	}
	if target, err := realPath(path); err == nil {
		f.addLibraries(prefixOf(target))
	}
	return f.interpret(ctx, path, path, depth)
}

// resolveOwn is resolve for a file of the submission.
func (f *finder) resolveOwn(ctx context.Context, word string, depth int) ([]string, error) {
	path, err := realPath(filepath.Join(f.files, word))
	if err != nil || !filepath.IsLocal(word) || !within(path, f.files) {
		return nil, errors.New("no such file in the submission; name one that is, or a program on PATH (a .venv beside the agent is found for python3)")
	}
	argv, err := f.interpret(ctx, path, word, depth)
	if err == nil && len(argv) == 1 && !isExecutable(path) {
		return nil, errors.New("it is not executable and has no #! line; run chmod +x on it, or put its interpreter first")
	}
	return argv, err
}

// interpret puts the interpreter before word if the file at path is a script.
func (f *finder) interpret(ctx context.Context, path, word string, depth int) ([]string, error) {
	line := shebang(path)
	if len(line) == 0 {
		return []string{word}, nil
	}
	argv, err := f.resolve(ctx, line[0], depth+1)
	if err != nil {
		if depth == 0 {
			err = fmt.Errorf("its interpreter %q: %w", line[0], err)
		}
		return nil, err
	}
	return slices.Concat(argv, line[1:], []string{word}), nil
}

// shebang gives the words of a #! line, less a leading env. It is empty for a
// file that has none.
func shebang(path string) []string {
	head, ok := bytes.CutPrefix(readHead(path, shebangBytes), []byte("#!"))
	if !ok {
		return nil
	}
	words := strings.Fields(firstLine(head))
	if len(words) < 2 || filepath.Base(words[0]) != "env" {
		return words
	}
	rest := words[1:]
	if rest[0] == "-S" {
		rest = rest[1:]
	}
	if len(rest) == 0 || strings.HasPrefix(rest[0], "-") || strings.Contains(rest[0], "=") {
		return words // env has work of its own to do
	}
	return rest
}

// readHead gives nothing for what is not a readable regular file.
func readHead(path string, n int64) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, n))
	return head
}

// locate finds a program of the host.
func (f *finder) locate(ctx context.Context, word string) (string, error) {
	path := filepath.Clean(word)
	if filepath.IsAbs(word) {
		if !isExecutable(path) {
			return "", errors.New("no such program on this machine; install it, or name one on PATH")
		}
		return f.seeThroughShim(ctx, path)
	}
	path = lookPath(word)
	if isPython(word) && venvOf(path) == "" {
		if python := f.sourceVenv(word); python != "" {
			return python, nil
		}
	}
	if path == "" {
		if _, err := os.Stat(filepath.Join(f.files, word)); err == nil {
			return "", fmt.Errorf("not on PATH; for the submission's own file, write ./%s", word)
		}
		return "", errors.New("not on PATH; install it, or activate the environment that has it")
	}
	return f.seeThroughShim(ctx, path)
}

// searchPath leaves out relative entries, which could point into a submission.
func searchPath() []string {
	var dirs []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.IsAbs(dir) {
			dirs = append(dirs, filepath.Clean(dir))
		}
	}
	return dirs
}

func lookPath(name string) string {
	for _, dir := range searchPath() {
		if path := filepath.Join(dir, name); isExecutable(path) {
			return path
		}
	}
	return ""
}

// prefixOf gives the installation that a program in its bin folder belongs to.
func prefixOf(program string) string {
	if bin := filepath.Dir(program); filepath.Base(bin) == "bin" {
		return filepath.Dir(bin)
	}
	return ""
}

// addLibraries shows an installation's libraries but never the whole of it:
// keys are kept in conda's etc, npm's npmrc and a venv's activate script.
func (f *finder) addLibraries(prefix string) {
	switch {
	case prefix == "" || prefix == "/" || prefix == "/usr" || prefix == "/usr/local":
		// Every stage sees these.
	case holdsHome(prefix) || filepath.Base(prefix) == ".local":
		f.Paths = append(f.Paths, partsOf(prefix, "lib*/python3*", "lib*/lib*.so*", "lib/node_modules")...)
	default:
		f.Paths = append(f.Paths, partsOf(prefix, "lib", "lib64", "share/zoneinfo", "ssl/openssl.cnf", "ssl/*cert.pem")...)
		// Conda's PyTorch does not import without this.
		f.Paths = append(f.Paths, partsOf(prefix, "bin/torch_shm_manager")...)
	}
}

func isNode(name string) bool { return name == "node" || name == "nodejs" }

func (f *finder) addNodeModules() {
	// A stranger's link of that name could lead anywhere.
	if modules := filepath.Join(f.source, "node_modules"); f.source != "" && isPlainDir(modules) {
		f.NodeModules = modules
	}
}
