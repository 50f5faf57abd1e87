package sandbox

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"skillforest/internal/arena/filetree"
)

// workspacePlan is what a workspace's launcher knows beyond the plan.
type workspacePlan struct {
	Layers []string
	// Go says that the host's Go is among the tools.
	Go bool
}

// Once a workspace is ready, the harness sends requests, one at a time. They
// are in gob, which unlike JSON keeps names that are not UTF-8.
type request struct {
	Kind     requestKind
	Path     string
	Script   string
	Env      []string
	Files    filetree.Tree
	Except   []string
	MaxBytes int64
}

type requestKind int

const (
	askExec requestKind = iota // comes with standard output and error, and any input
	// askKill ends the command that askExec started. It has no reply of its own.
	askKill
	askKillAll
	askOpen // the reply comes with the file
	askStat
	askWrite
	askChanges
	askSave // comes with the folder
)

type reply struct {
	Failure *failure
	Status  unix.WaitStatus
	// Unstartable says why no command can start.
	Unstartable string
	Files       filetree.Tree
	Stamp       Stamp
}

// failure is an error on the wire. With an Op, it is an *fs.PathError.
type failure struct {
	Op, Path string
	Errno    unix.Errno
	Text     string
	TooLarge bool
}

func failureOf(err error) *failure {
	if err == nil {
		return nil
	}
	f := &failure{Text: err.Error(), TooLarge: errors.Is(err, filetree.ErrTooLarge)}
	if onPath, ok := err.(*fs.PathError); ok { //nolint:errorlint // one that is wrapped is not the caller's mistake
		f.Op, f.Path, f.Text = onPath.Op, onPath.Path, onPath.Err.Error()
		errors.As(err, &f.Errno)
	}
	return f
}

func (f *failure) err() error {
	switch {
	case f == nil:
		return nil
	case f.TooLarge:
		return fmt.Errorf("%w%s", filetree.ErrTooLarge, strings.TrimPrefix(f.Text, filetree.ErrTooLarge.Error()))
	case f.Op == "":
		return errors.New(f.Text)
	case f.Errno != 0:
		return &fs.PathError{Op: f.Op, Path: f.Path, Err: f.Errno}
	}
	return &fs.PathError{Op: f.Op, Path: f.Path, Err: errors.New(f.Text)}
}

// wire is either end of the control socket.
type wire struct {
	*control
	decoder *gob.Decoder

	sending sync.Mutex
	encoder *gob.Encoder
	encoded bytes.Buffer
}

func newWire(c *control) *wire {
	w := &wire{control: c, decoder: gob.NewDecoder(c)}
	w.encoder = gob.NewEncoder(&w.encoded)
	return w
}

func (w *wire) send(message any, fds ...int) error {
	w.sending.Lock()
	defer w.sending.Unlock()
	defer func() { w.encoded = bytes.Buffer{} }()
	if err := w.encoder.Encode(message); err != nil {
		return err
	}
	if len(fds) > 0 {
		if _, _, err := w.conn.WriteMsgUnix(w.encoded.Next(1), unix.UnixRights(fds...), nil); err != nil {
			return err
		}
	}
	_, err := w.encoded.WriteTo(w.conn)
	return err
}

func (w *wire) receive(message any) error { return w.decoder.Decode(message) }

// fdsOf also makes the files blocking, as programs expect them.
func fdsOf(files []*os.File) (fds []int) {
	for _, f := range files {
		fds = append(fds, int(f.Fd()))
	}
	return fds
}
