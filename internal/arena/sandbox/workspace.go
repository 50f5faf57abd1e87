package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"skillforest/internal/arena/sandbox/early"
)

// A workspace's limits that no caller chooses. docs/sandbox.md lists them.
const (
	maxLayers          = 64
	maxWorkspaceFiles  = 1 << 18
	maxChanges         = 1 << 16
	maxPathBytes       = 4095
	maxTerminals       = 64
	workspaceOpenFiles = 8192
	commandTimeout     = 10 * time.Minute
	// requestTimeout is for the launcher's own work, of which Save is the longest.
	requestTimeout = 10 * time.Minute

	workspaceHome = "/root"
	workspaceDir  = "/app"
)

// WorkspaceSpec is a workspace as its first command finds it.
type WorkspaceSpec struct {
	// Root is a flattened image that has been through AdoptRoot. With none, the
	// root is almost empty, and shows the host's system folders read-only.
	Root string
	// Tools are the host's programs that must be on PATH, found as the user's
	// shell would. With a Root, they are the image's to provide.
	Tools []string
	// Layers are host folders written by Save, lowest first.
	Layers []string
	Env    []string
	// Dir is where commands run, /app by default. It is made if missing.
	Dir string
	// Limits default to DefaultWorkspaceLimits.
	Limits Limits
}

// ErrBroken is wrapped by a failure of the workspace itself once a command has
// run in it. It counts against whoever gave the commands.
var ErrBroken = errors.New("the workspace is broken")

// A Workspace is a long-lived sandbox with a writable root. Its methods are safe
// for concurrent use, and take turns.
type Workspace struct {
	stage    *stage
	launcher *exec.Cmd
	wire     *wire
	log      *output // the launcher's standard error
	diskFull func() Stop

	closed  atomic.Bool
	closing sync.Once

	turn sync.Mutex // guards the wire, the meters and all below
	// used is set once a command has had its chance to do harm.
	used bool
	lost error
	// idleStop is why the background processes were killed between commands.
	idleStop Stop
	// lingering are the pipes that background processes may still write to.
	lingering []*stream
}

// SupportsWorkspaces says why OpenWorkspace cannot work here, or gives nil.
func (s *Sandbox) SupportsWorkspaces() error {
	s.workspaceTrial.Do(func() {
		if s.noWorkspaces = s.refuseWorkspaces(); s.noWorkspaces != nil {
			return
		}
		w, err := s.openWorkspace(context.Background(), WorkspaceSpec{})
		if err != nil {
			s.noWorkspaces = fmt.Errorf("a trial workspace does not start: %w", err)
			return
		}
		s.noWorkspaces = w.Close()
	})
	return s.noWorkspaces
}

func (s *Sandbox) refuseWorkspaces() error {
	switch s.name {
	case Namespaces:
		return nil
	case GVisor:
		return errors.New("workspaces do not run under gVisor; pass --sandbox namespaces, where commands share this machine's kernel")
	}
	return fmt.Errorf("a workspace needs a root of its own, which the %s sandbox cannot give; %s", s.name, imageCure(s.name))
}

// OpenWorkspace starts a workspace, which lives until Close whatever becomes of ctx.
func (s *Sandbox) OpenWorkspace(ctx context.Context, spec WorkspaceSpec) (*Workspace, error) {
	if err := s.refuseWorkspaces(); err != nil {
		return nil, err
	}
	w, err := s.openWorkspace(ctx, spec)
	if err != nil {
		return nil, fmt.Errorf("open a workspace: %w", cmp.Or(ctx.Err(), err))
	}
	return w, nil
}

func (s *Sandbox) openWorkspace(ctx context.Context, spec WorkspaceSpec) (*Workspace, error) {
	st, err := s.workspaceStage(ctx, spec)
	if err != nil {
		return nil, err
	}
	w := &Workspace{stage: st, log: &output{keepBytes: 4096, flooded: func() {}}}
	var ctl *control
	if err = s.prepareWorkspace(st, w); err == nil {
		st.plan.Env = lastOfEach(slices.Concat(workspaceEnv(st.spec.Runtime), spec.Env))
		w.launcher, ctl, err = st.startLauncher(nil, nil, w.log)
	}
	if err != nil {
		st.close()
		return nil, err
	}
	w.wire = newWire(ctl)
	if err := w.awaitReady(ctl); err != nil {
		w.Close()
		if errors.Is(err, errLauncherDied) {
			err = fmt.Errorf("%w (%s): %s", err, w.launcher.ProcessState, firstLine(w.log.bytes()))
		}
		return nil, err
	}
	go w.watchIdle()
	return w, nil
}

func (s *Sandbox) workspaceStage(ctx context.Context, spec WorkspaceSpec) (*stage, error) {
	limits, err := spec.Limits.withDefaults(DefaultWorkspaceLimits())
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	if len(spec.Layers) > maxLayers {
		return nil, fmt.Errorf("%d layers, and at most %d are allowed", len(spec.Layers), maxLayers)
	}
	var rt Runtime
	if spec.Root != "" {
		rt.Root, err = realPath(spec.Root)
	} else {
		rt, err = s.findTools(ctx, spec.Tools)
	}
	if err != nil {
		return nil, err
	}
	rt.Dir = path.Join("/", cmp.Or(spec.Dir, workspaceDir))
	wp := &workspacePlan{Go: spec.Root == "" && slices.Contains(spec.Tools, "go")}
	for _, layer := range spec.Layers {
		if layer, err = realPath(layer); err != nil {
			return nil, fmt.Errorf("find a layer: %w", err)
		}
		wp.Layers = append(wp.Layers, layer)
	}
	return &stage{
		spec: Spec{Runtime: rt, Limits: limits},
		plan: plan{Backend: s.name, Limits: limits, Workspace: wp},
		attr: syscall.SysProcAttr{Setsid: true},
	}, nil
}

func (w *Workspace) awaitReady(ctl *control) error {
	_ = ctl.conn.SetDeadline(time.Now().Add(requestTimeout))
	_ = w.stage.plan.writeTo(ctl.conn) // a failure shows as a missing report
	var r early.Report
	err := json.NewDecoder(ctl).Decode(&r)
	files := ctl.takeFiles()
	w.stage.onClose(func() { closeAll(files) })
	switch {
	case err != nil:
		return errLauncherDied
	case !r.Ready:
		return errors.New(r.Error)
	}
	return w.stage.attach(0, files)
}

// take waits for the workspace's turn, which the caller ends by unlocking it.
func (w *Workspace) take(ctx context.Context) error {
	w.turn.Lock()
	err := ctx.Err()
	if w.closed.Load() {
		err = errWorkspaceClosed
	}
	if err != nil {
		w.turn.Unlock()
	}
	return err
}

var errWorkspaceClosed = errors.New("the workspace is closed")

// ask sends a request and waits for its reply. It takes no context: to give up
// halfway would lose the workspace, and with it the changes that are to be graded.
func (w *Workspace) ask(r request, files ...*os.File) (reply, error) {
	if w.lost != nil {
		return reply{}, w.lost
	}
	_ = w.wire.conn.SetDeadline(time.Now().Add(requestTimeout))
	var answer reply
	err := w.wire.send(r, fdsOf(files)...)
	if err == nil {
		err = w.wire.receive(&answer)
	}
	if err != nil {
		return reply{}, w.lose(err)
	}
	return answer, answer.Failure.err()
}

// lose gives up on a launcher that has died or does not answer.
func (w *Workspace) lose(cause error) error {
	_ = w.launcher.Process.Kill()
	switch {
	case w.closed.Load():
		w.lost = errWorkspaceClosed
	case w.used:
		w.lost = fmt.Errorf("%w: its launcher is lost (%w)", ErrBroken, cause)
	default:
		w.lost = fmt.Errorf("%w: %w", errLauncherDied, cause)
	}
	return w.lost
}

// overCap reads the meters of memory and processes.
func (w *Workspace) overCap() (stop Stop) {
	for _, meter := range w.stage.meters {
		stop = cmp.Or(stop, meter())
	}
	return stop
}

// killAll is the answer to overCap, since all processes share those caps.
func (w *Workspace) killAll() {
	_, _ = w.ask(request{Kind: askKillAll}) // a failure stays in w.lost
	w.overCap()                             // so that their last acts do not count against the next command
}

// watchIdle holds the caps on background processes between commands.
func (w *Workspace) watchIdle() {
	for {
		time.Sleep(watchInterval)
		if w.take(context.Background()) != nil {
			return
		}
		w.checkIdle()
		w.turn.Unlock()
	}
}

func (w *Workspace) checkIdle() {
	if !w.used {
		return
	}
	if stop := w.overCap(); stop != "" {
		w.idleStop = stop
		w.killAll()
	}
}

// Close kills every process and frees every file. It ends a call in progress.
func (w *Workspace) Close() error {
	w.closing.Do(func() {
		w.closed.Store(true)
		_ = w.launcher.Process.Kill() // and the kernel kills its PID namespace
		_ = w.launcher.Wait()
		w.turn.Lock()
		defer w.turn.Unlock()
		w.wire.conn.Close()
		closeAll(w.wire.takeFiles())
		for _, s := range w.lingering {
			s.pipe.Close()
		}
		w.stage.close()
	})
	return nil
}

// asPathError lays a broken workspace at the door of whoever asked for the path.
func asPathError(op, name string, err error) error {
	if errors.Is(err, ErrBroken) {
		return &fs.PathError{Op: op, Path: name, Err: err}
	}
	return err
}
