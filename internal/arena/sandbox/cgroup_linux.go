package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	cgroupRoot = "/sys/fs/cgroup"
	// A cgroup cannot be removed until its last process has finished dying.
	removeTries = 200
	removePause = 5 * time.Millisecond
)

// cgroups are the places where a stage gets a cgroup: one in version 2, and
// one for each controller in version 1. It is empty if none is writable.
type cgroups []cgroupParent

type cgroupParent struct {
	path        string
	controllers []controller
	// join is the file to which a process writes 0. In version 1, moving a
	// lone thread avoids a machine-wide lock.
	join string
}

// controller says how to set one cap, and how to learn that it was hit.
type controller struct {
	settings func(Limits) []setting
	// A rise in the count, on the line of file that starts with key, means stop.
	file, key string
	stop      Stop
	// heapKey starts the line of memory.stat that counts anonymous memory.
	heapKey string
}

type setting struct {
	file  string
	value int64
	// optional files are missing where swap is not accounted.
	optional bool
}

var (
	pidsController = controller{
		settings: func(l Limits) []setting { return []setting{{"pids.max", int64(l.Processes), false}} },
		file:     "pids.events", key: "max ", stop: TooManyProcesses,
	}
	memoryControllerV1 = controller{
		settings: func(l Limits) []setting {
			return []setting{
				{"memory.limit_in_bytes", l.MemoryBytes, false},
				{"memory.memsw.limit_in_bytes", l.MemoryBytes, true},
				{"memory.swappiness", 0, true},
			}
		},
		file: "memory.oom_control", key: "oom_kill ", stop: OutOfMemory, heapKey: "rss ",
	}
	memoryControllerV2 = controller{
		settings: func(l Limits) []setting {
			return []setting{{"memory.max", l.MemoryBytes, false}, {"memory.swap.max", 0, true}}
		},
		file: "memory.events", key: "oom_kill ", stop: OutOfMemory, heapKey: "anon ",
	}
)

func findCgroups() cgroups {
	membership, _ := os.ReadFile("/proc/self/cgroup")
	return cgroupsIn(cgroupRoot, string(membership))
}

// cgroupsIn chooses parents under root, given the text of /proc/self/cgroup.
func cgroupsIn(root, membership string) cgroups {
	own := map[string]string{}
	for line := range strings.Lines(membership) {
		if fields := strings.SplitN(strings.TrimSpace(line), ":", 3); len(fields) == 3 {
			own[fields[1]] = filepath.Join(root, fields[1], fields[2])
		}
	}
	if isWritable(own["memory"]) && isWritable(own["pids"]) {
		return cgroups{
			{own["memory"], []controller{memoryControllerV1}, "tasks"},
			{own["pids"], []controller{pidsController}, "tasks"},
		}
	}
	// In version 2 a cgroup that holds processes, as ours does, cannot give
	// controllers to children. The nearest one above that does is the place.
	for dir := own[""]; within(dir, root); dir = filepath.Dir(dir) {
		text, _ := os.ReadFile(filepath.Join(dir, "cgroup.subtree_control"))
		given := strings.Fields(string(text))
		if slices.Contains(given, "memory") && slices.Contains(given, "pids") && isWritable(dir) {
			return cgroups{{dir, []controller{memoryControllerV2, pidsController}, "cgroup.procs"}}
		}
	}
	return nil
}

func isWritable(dir string) bool { return unix.Access(dir, unix.W_OK) == nil }

// confine makes the stage's cgroups. The program joins them and the launcher
// does not, so no cap can kill the process that cleans up.
func (cs cgroups) confine(st *stage) error {
	for _, parent := range cs {
		group, err := claim(parent.path)
		if err != nil {
			return fmt.Errorf("make a cgroup: %w", err)
		}
		st.onClose(func() { group.release(removeCgroup) })
		for _, c := range parent.controllers {
			if err := c.apply(group.path, st.plan.hostLimits()); err != nil {
				return err
			}
			st.meters = append(st.meters, c.meter(group.path))
			if st.plan.Workspace != nil && c.heapKey != "" {
				st.meters = append(st.meters, c.heapMeter(group.path, st.plan.Limits.MemoryBytes))
			}
		}
		join, err := os.OpenFile(filepath.Join(group.path, parent.join), os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		st.onClose(func() { join.Close() })
		st.cgroups = append(st.cgroups, join)
	}
	return nil
}

func (c controller) apply(dir string, limits Limits) error {
	for _, s := range c.settings(limits) {
		err := os.WriteFile(filepath.Join(dir, s.file), strconv.AppendInt(nil, s.value, 10), 0o600)
		if err != nil && !s.optional {
			return err
		}
	}
	return nil
}

func (c controller) meter(dir string) func() Stop {
	var seen int64
	return func() Stop {
		if count := figure(readAt(unix.AT_FDCWD, filepath.Join(dir, c.file)), c.key); count > seen {
			seen = count
			return c.stop
		}
		return ""
	}
}

// heapMeter caps the memory that is not files, which no setting does.
func (c controller) heapMeter(dir string, limit int64) func() Stop {
	return func() Stop {
		if figure(readAt(unix.AT_FDCWD, filepath.Join(dir, "memory.stat")), c.heapKey) > limit {
			return c.stop
		}
		return ""
	}
}

func (cs cgroups) sweep() {
	for _, parent := range cs {
		sweep(parent.path, removeCgroup)
	}
}

// removeCgroup also kills what is in it, in case the launcher was killed too.
func removeCgroup(dir string) (err error) {
	for range removeTries {
		if err = unix.Rmdir(dir); !errors.Is(err, unix.EBUSY) {
			break
		}
		for field := range strings.FieldsSeq(readAt(unix.AT_FDCWD, filepath.Join(dir, "cgroup.procs"))) {
			if pid, _ := strconv.Atoi(field); pid > 0 {
				_ = unix.Kill(pid, unix.SIGKILL)
			}
		}
		time.Sleep(removePause)
	}
	return err
}
