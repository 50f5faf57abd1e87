// Package early is the launcher of a stage under namespaces, and the parts that the
// other launchers share with it.
//
// It takes the process over before the binary's libraries are initialised, which is a
// quarter of an episode's CPU. They all wait for package unicode, and Go initialises
// whichever ready package's path sorts first. So nothing here may import what needs
// unicode, such as fmt, strings, reflect or x/sys/unix.
package early

import (
	"io"
	"strconv"
)

// No host keeps a runtime at these paths, so none collides with them.
const (
	AgentDir   = "/run/agent"
	HomeDir    = "/run/home"
	ModulesDir = "/run/node_modules"
)

// Covered are the folders in which a program never sees what its image has.
var Covered = []string{"/proc", "/sys", "/dev", "/tmp", AgentDir, HomeDir}

// A Plan is what every launcher is told.
type Plan struct {
	Argv []string
	Env  []string
	Dir  string
	View View
	// Cgroups counts the descriptors after ControlFD by which to join them.
	Cgroups int
	// UID, if not 0, is the user and group that the program changes to.
	UID int

	// These are for a private root.
	DiskBytes int64
	Processes int
	// Filter is the compiled seccomp policy, for this package's own launcher.
	Filter string `json:"-"`
}

// View is the part of the host's files that the program can read.
type View struct {
	// Image, if not empty, is the folder that lies under everything else.
	Image  string
	Mounts []Mount
	Links  []Link
}

// Mount shows the host's From, a path free of links, at To.
type Mount struct{ From, To string }

// Link is a symbolic one.
type Link struct{ Path, Target string }

// Encode gives the plan as this package's launcher reads it: a frame of frames.
func (p *Plan) Encode() []byte {
	var fields []byte
	p.each(func(s *string) { fields = appendFrame(fields, *s) })
	return appendFrame(nil, string(fields))
}

func readPlan(r io.Reader) (*Plan, error) {
	var header [headerBytes]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}
	fields := make([]byte, frameSize(header[:]))
	if _, err := io.ReadFull(r, fields); err != nil {
		return nil, err
	}
	p := new(Plan)
	p.each(func(s *string) {
		end := headerBytes + frameSize(fields)
		*s, fields = string(fields[headerBytes:end]), fields[end:]
	})
	return p, nil
}

// each shows every field to visit as text, which visit may replace.
func (p *Plan) each(visit func(*string)) {
	eachOf(&p.Argv, visit, visit)
	eachOf(&p.Env, visit, visit)
	visit(&p.Dir)
	visit(&p.View.Image)
	eachOf(&p.View.Mounts, visit, func(m *Mount) { visit(&m.From); visit(&m.To) })
	eachOf(&p.View.Links, visit, func(l *Link) { visit(&l.Path); visit(&l.Target) })
	number(&p.Cgroups, visit)
	number(&p.UID, visit)
	number(&p.DiskBytes, visit)
	number(&p.Processes, visit)
	visit(&p.Filter)
}

func number[T int | int64](n *T, visit func(*string)) {
	text := strconv.FormatInt(int64(*n), 10)
	visit(&text)
	value, _ := strconv.ParseInt(text, 10, 64) // only Encode writes it
	*n = T(value)
}

func eachOf[T any](items *[]T, visit func(*string), visitItem func(*T)) {
	n := len(*items)
	if number(&n, visit); n != len(*items) {
		*items = make([]T, n)
	}
	for i := range *items {
		visitItem(&(*items)[i])
	}
}

// A frame is its size, high byte first, and then its text.
const headerBytes = 4

func appendFrame(to []byte, text string) []byte {
	n := len(text)
	return append(append(to, byte(n>>24), byte(n>>16), byte(n>>8), byte(n)), text...)
}

func frameSize(b []byte) int { return int(b[0])<<24 | int(b[1])<<16 | int(b[2])<<8 | int(b[3]) }
