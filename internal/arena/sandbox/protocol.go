package sandbox

import (
	"encoding/json"
	"io"
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Harness and launcher share one socket. The harness sends a plan and then
// nothing: the end of the stream, by choice or by its death, is the order to
// kill. The launcher sends reports.
const (
	controlFD     = 3
	firstCgroupFD = 4
	maxReportFDs  = 3
)

// plan is all that the launcher knows.
type plan struct {
	Backend string
	Argv    []string
	Env     []string
	Dir     string
	Limits  Limits

	View view
	// Cgroups counts the descriptors from firstCgroupFD by which to join them.
	Cgroups int
	// UID, if not 0, is the user and group that the program changes to.
	UID int
	// Scratch is the writable host folder, where there is no private root.
	Scratch     string
	LandlockABI int
	Runsc       string
	// Workspace, if set, takes the place of a program.
	Workspace *workspacePlan
}

// view is the part of the host's files that the program can read.
type view struct {
	// Image, if not empty, is the folder that lies under everything else.
	Image  string
	Mounts []mount
	Links  []link
}

// mount shows the host's From, a path free of links, at To.
type mount struct{ From, To string }

type link struct{ Path, Target string }

// report is one of: an error, ready, or the program's end.
type report struct {
	Error string `json:",omitempty"`
	// Ready is sent before the program can harm the launcher, so whatever
	// befalls the launcher later is no ground for a second attempt.
	Ready bool `json:",omitempty"`
	// Group is the program's process group, where it shares the host's table.
	Group  int              `json:",omitempty"`
	Status *unix.WaitStatus `json:",omitempty"`
}

// send is the launcher's side.
func send(r report, fds ...int) error {
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	return unix.Sendmsg(controlFD, line, rights, nil, 0)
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
	c.fds = append(c.fds, parseRights(oob[:oobn])...)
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

func parseRights(oob []byte) []int {
	var all []int
	messages, _ := unix.ParseSocketControlMessage(oob)
	for _, m := range messages {
		fds, _ := unix.ParseUnixRights(&m)
		all = append(all, fds...)
	}
	return all
}
