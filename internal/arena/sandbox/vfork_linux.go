package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// startWith starts a launcher without copying the harness's page tables.
//
// Go gives up vfork for a new user namespace, because the child must wait for its
// users to be mapped. A launcher does nothing until it has its plan, so they can
// as well be mapped after it is executed.
func startWith(attr syscall.SysProcAttr, start starter) (*exec.Cmd, error) {
	if attr.Cloneflags&unix.CLONE_NEWUSER == 0 {
		return start(&attr)
	}
	unmapped := attr
	unmapped.Cloneflags |= unix.CLONE_VM | unix.CLONE_VFORK
	unmapped.UidMappings, unmapped.GidMappings = nil, nil
	if os.Geteuid() == 0 { // it is not root yet, so execve would take root's capabilities
		unmapped.AmbientCaps = nil
		for c := range uintptr(lastCapability + 1) {
			unmapped.AmbientCaps = append(unmapped.AmbientCaps, c)
		}
	}
	launcher, err := start(&unmapped)
	if errors.Is(err, unix.EACCES) {
		// Only once it is mapped can root reach a binary in another user's private folder.
		return start(&attr)
	} else if err != nil {
		return nil, err
	}
	if err := mapUsers(launcher.Process.Pid, &attr); err != nil {
		_, _ = launcher.Process.Kill(), launcher.Wait()
		return nil, fmt.Errorf("map its users: %w", err)
	}
	return launcher, nil
}

// lastCapability is that of the oldest kernel that the sandbox runs on.
const lastCapability = unix.CAP_CHECKPOINT_RESTORE

func mapUsers(pid int, attr *syscall.SysProcAttr) error {
	setgroups := "deny"
	if attr.GidMappingsEnableSetgroups {
		setgroups = "allow"
	}
	for _, file := range [][2]string{{"uid_map", idMap(attr.UidMappings)}, {"setgroups", setgroups}, {"gid_map", idMap(attr.GidMappings)}} {
		if err := os.WriteFile(fmt.Sprintf("/proc/%d/%s", pid, file[0]), []byte(file[1]), 0); err != nil {
			return err
		}
	}
	return nil
}

func idMap(ranges []syscall.SysProcIDMap) (text string) {
	for _, r := range ranges {
		text += fmt.Sprintln(r.ContainerID, r.HostID, r.Size)
	}
	return text
}
