package sandbox

import (
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

// namedBinary gives this binary by a path with no link of /proc in it. Only so
// does the launcher's file lie on a mount of its own, on which it can forbid
// execution. Otherwise a program or a shell that is a link to /proc/self/exe
// would bring the binary, with the answers that it holds, into the sandbox.
func namedBinary() (string, error) {
	running, err := os.Stat(selfPath())
	if err != nil {
		return "", err
	}
	path, _ := os.Executable()
	if named, err := os.Stat(path); err == nil && os.SameFile(running, named) {
		return path, nil
	}
	dir, err := copyOfBinary()
	if err != nil {
		return "", err
	}
	return filepath.Join(dir.path, launcherName), nil
}

// copyOfBinary stands in for a file that an upgrade has replaced. It lasts until
// the first sweep after this process's end.
var copyOfBinary = sync.OnceValues(func() (*claimed, error) {
	binary, err := os.ReadFile(selfPath())
	if err != nil {
		return nil, err
	}
	dir, err := claim(os.TempDir())
	if err != nil {
		return nil, err
	}
	syscall.ForkLock.RLock() // or it could be "busy" to execute
	defer syscall.ForkLock.RUnlock()
	return dir, os.WriteFile(filepath.Join(dir.path, launcherName), binary, 0o700)
})
