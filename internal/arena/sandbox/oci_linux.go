package sandbox

import (
	"encoding/json"
	"os"

	"golang.org/x/sys/unix"

	"skillforest/internal/arena/sandbox/early"
)

// gvisorRefuses are calls that gVisor would contain. They are refused so that
// a program can do there only what it can under namespaces.
var gvisorRefuses = []string{
	"ptrace", "mount", "unshare", "setns", "memfd_create", "inotify_init", "inotify_init1",
	"shmget", "semget", "msgget", "io_uring_setup",
}

// writeOCIConfig describes the program to runsc, in the OCI runtime format.
func writeOCIConfig(p *plan) error {
	type object = map[string]any
	mounts := []object{{"destination": "/proc", "type": "proc"}}
	for _, dir := range early.ScratchDirs {
		mounts = append(mounts, object{"destination": dir, "type": "bind", "source": guestRoot + dir, "options": []string{"rbind", "rw"}})
	}
	text, err := json.Marshal(object{
		"ociVersion": "1.0.2",
		"hostname":   early.HostName,
		"root":       object{"path": guestRoot, "readonly": true},
		"mounts":     mounts,
		"process": object{
			"args": p.Argv, "env": p.Env, "cwd": p.Dir,
			// User 0 is the host's user who runs runsc, and owns the scratch space.
			"user":            object{"uid": 0, "gid": 0},
			"capabilities":    object{},
			"noNewPrivileges": true,
			"rlimits": []object{
				{"type": "RLIMIT_NOFILE", "soft": early.MaxOpenFiles, "hard": early.MaxOpenFiles},
				{"type": "RLIMIT_CORE", "soft": 0, "hard": 0},
			},
		},
		"linux": object{"seccomp": object{
			"defaultAction": "SCMP_ACT_ALLOW",
			"syscalls": []object{
				{"names": gvisorRefuses, "action": "SCMP_ACT_ERRNO"},
				{"names": []string{"clone"}, "action": "SCMP_ACT_ERRNO", "args": []object{
					{"index": 0, "op": "SCMP_CMP_MASKED_EQ", "value": unix.CLONE_NEWUSER, "valueTwo": unix.CLONE_NEWUSER},
				}},
			},
		}},
	})
	if err != nil {
		return err
	}
	return os.WriteFile(bundleDir+"/config.json", text, 0o644)
}
