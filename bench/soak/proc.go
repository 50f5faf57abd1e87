//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// All of this reads the soak's own /proc, which shows only what it started.

type process struct {
	pid, parent int
	name        string
	zombie      bool
}

func processes() (all []process) {
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		stat, _ := os.ReadFile(path) // it may have ended
		text, p, state := string(stat), process{}, ""
		open, shut := strings.Index(text, " ("), strings.LastIndex(text, ") ")
		if open < 0 || shut < 0 {
			continue
		}
		if _, err := fmt.Sscan(text[:open]+text[shut+1:], &p.pid, &state, &p.parent); err == nil && p.pid != os.Getpid() {
			p.name, p.zombie = text[open+2:shut], state == "Z"
			all = append(all, p)
		}
	}
	return all
}

func children(pid int) (pids []int) {
	for _, p := range processes() {
		if p.parent == pid && !p.zombie {
			pids = append(pids, p.pid)
		}
	}
	return pids
}

// reapOrphans does init's duty. Nothing that the soak itself waits for may be running.
func reapOrphans() {
	for {
		if pid, _ := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); pid <= 0 {
			return
		}
	}
}

// descriptors gives what each of a process's is open on.
func descriptors(pid int) (targets []string) {
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, link := range links {
		if target, err := os.Readlink(link); err == nil {
			targets = append(targets, target)
		}
	}
	return targets
}

func peakMiB(pid int) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	fields := strings.Fields(string(status))
	if i := slices.Index(fields, "VmHWM:"); i >= 0 {
		kib, _ := strconv.Atoi(fields[i+1])
		return kib >> 10
	}
	return 0
}

func mounts() (points []string, _ error) {
	table, err := os.ReadFile("/proc/self/mounts")
	for line := range strings.Lines(string(table)) {
		points = append(points, strings.Fields(line)[1])
	}
	return points, err
}
