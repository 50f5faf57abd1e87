package sandbox

import (
	"errors"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"skillforest/internal/arena/sandbox/early"
)

const (
	maxScratchDepth = 128 // the walk holds a descriptor for each level
	blockBytes      = 512 // the unit of st_blocks
)

// processes is a stage's processes, as a /proc shows them.
type processes struct {
	proc int
	has  func(pid int) bool
}

func (ps processes) list() []string {
	var members []string
	for _, name := range namesIn(ps.proc, ".") {
		if pid, err := strconv.Atoi(name); err == nil && ps.has(pid) {
			members = append(members, name)
		}
	}
	return members
}

// meter does a cgroup's job where there is none.
func (ps processes) meter(limits Limits) func() Stop {
	return func() Stop {
		members := ps.list()
		if len(members) > limits.Processes {
			return TooManyProcesses
		}
		var tasks, memory int64
		for _, pid := range members {
			status := ps.status(pid)
			tasks += figure(status, "Threads:")
			for _, kind := range []string{"RssAnon:", "RssShmem:", "VmSwap:", "VmPTE:"} {
				memory += figure(status, kind) << 10
			}
		}
		switch {
		case tasks > int64(limits.Processes):
			return TooManyProcesses
		case memory > limits.MemoryBytes:
			return OutOfMemory
		}
		return ""
	}
}

// status looks among the threads if the first has exited, which would
// otherwise hide the process's memory.
func (ps processes) status(pid string) string {
	status := readAt(ps.proc, pid+"/status")
	if !strings.Contains(status, "\nRssAnon:") {
		for _, tid := range namesIn(ps.proc, pid+"/task") {
			if s := readAt(ps.proc, pid+"/task/"+tid+"/status"); strings.Contains(s, "\nRssAnon:") {
				return s
			}
		}
	}
	return status
}

// deletedBytes is the size of the files that live on only by being open.
func (ps processes) deletedBytes() int64 {
	var total int64
	seen := map[uint64]bool{}
	for _, pid := range ps.list() {
		for _, fd := range namesIn(ps.proc, pid+"/fd") {
			var stat unix.Stat_t
			err := unix.Fstatat(ps.proc, pid+"/fd/"+fd, &stat, 0)
			if err == nil && stat.Nlink == 0 && !seen[stat.Ino] {
				seen[stat.Ino] = true
				total += sizeOf(&stat)
			}
		}
	}
	return total
}

// findOpen gives the entry of /proc by which pid holds a file whose name starts
// with prefix, or nothing.
func (ps processes) findOpen(pid, prefix string) string {
	name := make([]byte, len(prefix))
	for _, fd := range namesIn(ps.proc, pid+"/fd") {
		entry := pid + "/fd/" + fd
		if n, err := unix.Readlinkat(ps.proc, entry, name); err == nil && string(name[:n]) == prefix {
			return entry
		}
	}
	return ""
}

// tmpfsMeter only names the reason: the kernel holds the cap.
func tmpfsMeter(dir int) func() Stop {
	return func() Stop {
		var stat unix.Statfs_t
		if unix.Fstatfs(dir, &stat) == nil && (stat.Bfree == 0 || stat.Ffree == 0) {
			return OutOfDisk
		}
		return ""
	}
}

// folderMeter caps a folder on the host's disk. One that the program has made
// impossible to measure counts as full.
func folderMeter(path string, members processes, limits Limits) func() Stop {
	return func() Stop {
		room := allowance{bytes: limits.DiskBytes - members.deletedBytes(), files: early.MaxScratchFiles}
		if !room.fits(unix.AT_FDCWD, path, 0) {
			return OutOfDisk
		}
		return ""
	}
}

type allowance struct{ bytes, files int64 }

// fits takes a folder's contents from the allowance. The program is changing
// them meanwhile, so it follows no link and forgives what has vanished.
func (a *allowance) fits(parent int, name string, depth int) bool {
	dir, err := openDirAt(parent, name)
	if err != nil {
		return !errors.Is(err, unix.EACCES)
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(early.MaxScratchFiles)
	for _, name := range names {
		var stat unix.Stat_t
		if err := unix.Fstatat(int(dir.Fd()), name, &stat, unix.AT_SYMLINK_NOFOLLOW); errors.Is(err, unix.EACCES) {
			return false
		}
		a.bytes -= sizeOf(&stat)
		a.files--
		if a.bytes <= 0 || a.files <= 0 || depth > maxScratchDepth {
			return false
		}
		if stat.Mode&unix.S_IFMT == unix.S_IFDIR && !a.fits(int(dir.Fd()), name, depth+1) {
			return false
		}
	}
	return true
}

func sizeOf(stat *unix.Stat_t) int64 { return max(stat.Size, stat.Blocks*blockBytes) }

func openDirAt(parent int, name string) (*os.File, error) {
	fd, err := unix.Openat(parent, name, unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

// namesIn and readAt give nothing for a process that has gone.
func namesIn(parent int, name string) []string {
	dir, err := openDirAt(parent, name)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	return names
}

func readAt(parent int, name string) string {
	fd, err := unix.Openat(parent, name, unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	file := os.NewFile(uintptr(fd), name)
	defer file.Close()
	text, _ := io.ReadAll(file)
	return string(text)
}

// figure gives the number on the line that starts with key, or 0.
func figure(text, key string) int64 {
	for line := range strings.Lines(text) {
		if rest, ok := strings.CutPrefix(line, key); ok {
			n, _ := strconv.ParseInt(strings.Trim(rest, " \t\nkB"), 10, 64)
			return n
		}
	}
	return 0
}
