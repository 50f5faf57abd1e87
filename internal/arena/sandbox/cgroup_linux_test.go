package sandbox

import (
	"os"
	"path/filepath"
	"testing"
)

// A machine has one version of cgroups, so version 2 is checked on plain files.
func TestCgroupVersion2(t *testing.T) {
	root := t.TempDir()
	write(t, root, "user/cgroup.subtree_control", "cpu memory pids\n")
	write(t, root, "user/app/cgroup.subtree_control", "pids\n")
	write(t, root, "user/app/shell/cgroup.subtree_control", "")
	if found := cgroupsIn(root, "0::/elsewhere\n"); found != nil {
		t.Errorf("found %v where no controller is given", found)
	}
	found := cgroupsIn(root, "0::/user/app/shell\n")
	if len(found) != 1 || found[0].path != filepath.Join(root, "user") {
		t.Fatalf("found %v, want the nearest with both controllers", found)
	}

	group := t.TempDir()
	write(t, group, "memory.events", "low 0\nhigh 0\nmax 9\noom 1\noom_kill 1\n")
	write(t, group, "pids.events", "max 0\n")
	var stops Stop
	for _, c := range found[0].controllers {
		check(t, c.apply(group, Limits{MemoryBytes: 4096, Processes: 7}))
		stops += c.meter(group)()
	}
	if stops != OutOfMemory {
		t.Errorf("the meters say %q", stops)
	}
	for file, want := range map[string]string{"memory.max": "4096", "memory.swap.max": "0", "pids.max": "7"} {
		if got, _ := os.ReadFile(filepath.Join(group, file)); string(got) != want {
			t.Errorf("%s is %q, want %q", file, got, want)
		}
	}
}
