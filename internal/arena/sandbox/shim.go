package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

const shimTimeout = time.Minute

// seeThroughShim gives the interpreter that a version manager's stand-in
// (pyenv, asdf, mise, Volta) would start, and any other program as it is.
// This is the only place where anything is executed outside a sandbox.
func (f *finder) seeThroughShim(ctx context.Context, path string) (string, error) {
	target, err := realPath(path)
	if err != nil {
		return "", err
	}
	var genuine bool
	var question []string
	switch name := filepath.Base(path); {
	case isPython(name):
		genuine = isPython(filepath.Base(target))
		question = []string{"-I", "-S", "-c", "import sys; print(sys.executable)"}
	case isNode(name):
		genuine = isNode(filepath.Base(target))
		question = []string{"-p", "process.execPath"}
	default:
		return path, nil
	}
	if genuine && len(shebang(target)) == 0 {
		return path, nil
	}
	bin := filepath.Dir(path)
	if !slices.Contains(searchPath(), bin) || f.untrusted(bin) || f.untrusted(target) {
		return "", fmt.Errorf("%s is a wrapper that is not the user's own, so it cannot be asked for its interpreter; name the interpreter itself", path)
	}

	ctx, cancel := context.WithTimeout(ctx, shimTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, question...)
	cmd.Dir, cmd.Env = f.shimContext()
	cmd.WaitDelay = time.Second
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s does not start (%w): %s; make it work in your shell first", path, err, firstLine(stderr.Bytes()))
	}
	answer := strings.TrimSpace(string(out))
	answer = answer[strings.LastIndexByte(answer, '\n')+1:]
	if !filepath.IsAbs(answer) || !isExecutable(answer) {
		return "", fmt.Errorf("%s names %q as its interpreter, which is no program; put the interpreter itself on PATH", path, answer)
	}
	return filepath.Clean(answer), nil
}

// untrusted reports whether path may have come with the submission. A source
// that is the home folder itself has merely had an agent saved in it.
func (f *finder) untrusted(path string) bool {
	if target, err := realPath(path); err == nil {
		path = target
	}
	return f.files != "" && within(path, f.files) || f.source != "" && !holdsHome(f.source) && within(path, f.source)
}

var plainVersion = regexp.MustCompile(`^\w[\w.-]*$`)

// shimContext is the user's own folder and environment, less the submission:
// a version manager reads settings from the folder, and they can name code.
func (f *finder) shimContext() (dir string, env []string) {
	path := slices.DeleteFunc(searchPath(), f.untrusted)
	env = append(os.Environ(), "PATH="+strings.Join(path, ":"), "NODE_OPTIONS=")
	if !f.untrusted(".") {
		return "", env
	}
	version := firstLine(readHead(".python-version", shebangBytes))
	if os.Getenv("PYENV_VERSION") == "" && plainVersion.MatchString(version) {
		env = append(env, "PYENV_VERSION="+version)
	}
	return "/", append(env, "PWD=/")
}
