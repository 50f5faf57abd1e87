package early

import (
	"strconv"
	"syscall"
)

// The launcher's descriptors, after the standard three.
const (
	ControlFD     = 3
	firstCgroupFD = 4
)

// A Report is one of: an error, ready, or the program's end. It is sent as JSON.
type Report struct {
	Error string
	// Ready is sent before the program can harm the launcher, so whatever
	// befalls the launcher later is no ground for a second attempt.
	Ready bool
	// Group is the program's process group, where it shares the host's table.
	Group  int
	Status *syscall.WaitStatus
}

// Send is the launcher's side.
func Send(r Report, fds ...int) error {
	var rights []byte
	if len(fds) > 0 {
		rights = syscall.UnixRights(fds...)
	}
	return syscall.Sendmsg(ControlFD, r.json(), rights, nil, 0)
}

func (r Report) json() []byte {
	const digits = "0123456789abcdef"
	text := []byte(`{"Ready":` + strconv.FormatBool(r.Ready) + `,"Group":` + strconv.Itoa(r.Group))
	if r.Status != nil {
		text = strconv.AppendUint(append(text, `,"Status":`...), uint64(*r.Status), 10)
	}
	text = append(text, `,"Error":"`...)
	for _, c := range []byte(r.Error) {
		if c < ' ' || c == '"' || c == '\\' {
			text = append(text, '\\', 'u', '0', '0', digits[c>>4], digits[c&15])
		} else {
			text = append(text, c)
		}
	}
	return append(text, `"}`...)
}

// ParseRights gives the descriptors that came with a message.
func ParseRights(oob []byte) []int {
	var all []int
	messages, _ := syscall.ParseSocketControlMessage(oob)
	for _, m := range messages {
		fds, _ := syscall.ParseUnixRights(&m)
		all = append(all, fds...)
	}
	return all
}

func CloseFDs(fds []int) {
	for _, fd := range fds {
		syscall.Close(fd)
	}
}
