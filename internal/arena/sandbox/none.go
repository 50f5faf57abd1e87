package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"skillforest/internal/arena/sandbox/early"
)

func prepareNone(st *stage) error {
	_, url, err := st.serveOnHost()
	if err != nil {
		return err
	}
	return st.layOutOnHost(url)
}

// layOutOnHost gives a stage that has no private root its folders and variables.
func (st *stage) layOutOnHost(url string) error {
	folder, err := claim(os.TempDir())
	if err != nil {
		return err
	}
	st.onClose(func() { folder.release(removeTree) })

	st.plan.Dir, st.plan.Scratch = st.spec.Files, filepath.Join(folder.path, "scratch")
	home, tmp := filepath.Join(st.plan.Scratch, "home"), filepath.Join(st.plan.Scratch, "tmp")
	for _, dir := range []string{st.plan.Scratch, home, tmp} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
	}
	st.setEnv(url, home, tmp)

	// Node's import looks only in the folders above a script's real path, so
	// the script has to move below a node_modules.
	if modules := st.spec.Runtime.NodeModules; modules != "" {
		st.plan.Dir = filepath.Join(folder.path, "agent")
		if err := os.CopyFS(st.plan.Dir, os.DirFS(st.spec.Files)); err != nil {
			return fmt.Errorf("copy the submission: %w", err)
		}
		return os.Symlink(modules, filepath.Join(folder.path, "node_modules"))
	}
	return nil
}

// startPlain is the launcher's part.
func startPlain(p *plan) (pid int, err error) {
	pid, err = syscall.ForkExec(p.Argv[0], p.Argv, &syscall.ProcAttr{
		Dir:   p.Dir,
		Env:   p.Env,
		Files: []uintptr{0, 1, 2},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return 0, &early.ExecError{Cause: err}
	}
	_ = early.Send(early.Report{Ready: true, Group: pid}) // if the harness is gone, launch finds out and kills
	return pid, nil
}
