package sandbox

import (
	"encoding/json"
	"io"
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"skillforest/internal/arena/sandbox/early"
)

// Harness and launcher share one socket. The harness sends a plan and then
// nothing: the end of the stream, by choice or by its death, is the order to
// kill. The launcher sends reports.
const maxReportFDs = 3

// plan is all that the launcher knows.
type plan struct {
	early.Plan
	Backend string
	Limits  Limits
	// Scratch is the writable host folder, where there is no private root.
	Scratch     string
	LandlockABI int
	Runsc       string
	// Workspace, if set, takes the place of a program.
	Workspace *workspacePlan
}

// isEarly reports whether package early has all that the launcher needs.
func (p *plan) isEarly() bool { return p.Backend == Namespaces && p.Workspace == nil }

func (p *plan) writeTo(launcher io.Writer) error {
	if p.isEarly() {
		_, err := launcher.Write(p.Encode())
		return err
	}
	return json.NewEncoder(launcher).Encode(p)
}

// control is the harness's side.
type control struct {
	conn *net.UnixConn
	fds  []int // that came with the reports read so far
}

func newControl() (c *control, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err == nil {
		unix.CloseOnExec(pair[0])
		unix.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "control"), os.NewFile(uintptr(pair[1]), "control")
	defer ours.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		theirs.Close()
		return nil, nil, err
	}
	return &control{conn: conn.(*net.UnixConn)}, theirs, nil
}

func (c *control) Read(p []byte) (int, error) {
	oob := make([]byte, unix.CmsgSpace(4*maxReportFDs))
	n, oobn, _, _, err := c.conn.ReadMsgUnix(p, oob)
	if err != nil {
		return 0, err
	}
	if n == 0 {
		return 0, io.EOF
	}
	c.fds = append(c.fds, early.ParseRights(oob[:oobn])...)
	return n, nil
}

// takeFiles hands over the descriptors received. They are made non-blocking,
// so that closing one wakes whoever waits on it.
func (c *control) takeFiles() []*os.File {
	var files []*os.File
	for _, fd := range c.fds {
		_ = unix.SetNonblock(fd, true)
		files = append(files, os.NewFile(uintptr(fd), "sandbox"))
	}
	c.fds = nil
	return files
}
