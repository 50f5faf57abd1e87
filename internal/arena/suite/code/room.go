package code

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/world"
)

// RoomDir is a Room's working directory.
const RoomDir = defaultDir

// A Room is a workspace with a code task's tools, but no tests or team: it is for
// suites that judge the files in their own way.
type Room struct {
	e     episode
	files filetree.Tree
}

// RoomTools describes the calls that a Room takes.
func RoomTools() []world.Tool { return tools() }

// HasRooms says why this machine has no workspaces, with the cure.
func (w *Workshop) HasRooms(ctx context.Context) error {
	_, err := w.bench(ctx)
	return err
}

// OpenRoom waits for its turn. The room has files in RoomDir, and the host's tools.
func (w *Workshop) OpenRoom(ctx context.Context, files filetree.Tree) (_ *Room, err error) {
	r := &Room{files: files}
	defer func() {
		if err != nil {
			r.Close()
		}
	}()
	found := slices.DeleteFunc([]string{"python3", "node", "git"}, func(name string) bool { _, err := exec.LookPath(name); return err != nil })
	t := Task{Environment: Environment{Tools: found, Files: func(context.Context) (filetree.Tree, error) { return files, nil }}}
	e := &r.e
	if e.bench, err = w.bench(ctx); err != nil {
		return nil, err
	}
	if e.leave, err = w.admit(ctx); err != nil {
		return nil, err
	}
	if e.exam, err = e.bench.prepare(ctx, t); err != nil {
		return nil, err
	}
	e.workspace, err = e.bench.sandbox.OpenWorkspace(ctx, e.exam.Spec)
	return r, err
}

// Furnish implements world.Workplace.
func (r *Room) Furnish(ctx context.Context, dir string, files filetree.Tree) error {
	return r.e.Furnish(ctx, dir, files)
}

// Call is world.World's.
func (r *Room) Call(ctx context.Context, tool string, args json.RawMessage) (world.Result, error) {
	return r.e.use(ctx, tool, args)
}

// Leave closes the room, and gives the files that were changed in it, by absolute path.
// What the agent has made unreadable is no error: it counts as nothing, and Withheld says why.
func (r *Room) Leave(ctx context.Context) (filetree.Tree, *world.Work, error) {
	defer r.Close()
	changes, err := r.e.exam.changes(ctx, r.e.workspace)
	if ctx.Err() == nil && (errors.Is(err, filetree.ErrTooLarge) || errors.Is(err, sandbox.ErrBroken) || errors.As(err, new(*fs.PathError))) {
		return nil, &world.Work{Withheld: []string{fmt.Sprintf("everything, as the workspace could not be read: %.300v", err)}}, nil
	} else if err != nil {
		return nil, nil, err
	}
	maps.DeleteFunc(changes, func(_ string, f filetree.File) bool { return f.Dir })
	diff := unified(RoomDir, changes, func(file string) (filetree.File, bool) {
		f, ok := r.files[strings.TrimPrefix(file, RoomDir+"/")]
		return f, ok
	})
	return changes, Grade{Diff: diff}.work(changes), nil
}

// Close may be called again.
func (r *Room) Close() error {
	err := r.e.Close()
	r.e = episode{}
	return err
}
