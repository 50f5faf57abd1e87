package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"skillforest/internal/arena/sandbox/early"
)

// selfPath still names this binary after an upgrade has replaced its file.
func selfPath() string { return "/proc/self/exe" }

func openIsolated(ctx context.Context, name string) (*Sandbox, error) {
	trees := findCgroups()
	trees.sweep()
	if name == GVisor {
		return openGVisor(ctx, trees)
	}
	var denied error
	if name != Landlock {
		s, err := try(ctx, Namespaces, trees, prepareNamespaces)
		if err == nil {
			return s, nil
		}
		denied = fmt.Errorf("namespaces are denied (%w); %s", err, namespacesCure())
		if name == Namespaces {
			return nil, denied
		}
	}

	s, err := openLandlock(ctx, landlockABI(), trees)
	if err != nil {
		err = fmt.Errorf("the landlock sandbox does not start (%w); it needs Linux 5.14 or later with landlock in the lsm= boot parameter", err)
		if denied != nil {
			err = fmt.Errorf("no isolation here: %w; and %w; or pass --sandbox none to run agents that you trust without it", denied, err)
		}
		return nil, err
	}
	if denied != nil {
		s.caveats = append(s.caveats, denied.Error())
	}
	return s, nil
}

func openLandlock(ctx context.Context, abi int, trees cgroups) (*Sandbox, error) {
	if abi < 1 {
		return nil, errors.New("the kernel offers no Landlock")
	}
	s, err := try(ctx, Landlock, trees, func(st *stage) error { return prepareLandlock(st, abi) })
	if err != nil {
		return nil, err
	}
	s.caveats = append(s.caveats, "the landlock sandbox is weaker than namespaces: agents run as your user, can tell which files and processes exist, and have a soft disk cap")
	return s, nil
}

// try probes a backend with cgroups and, failing that, without.
func try(ctx context.Context, name string, trees cgroups, prepare func(*stage) error) (*Sandbox, error) {
	if len(trees) > 0 {
		s := &Sandbox{name: name, prepare: func(st *stage) error {
			if err := trees.confine(st); err != nil {
				return err
			}
			return prepare(st)
		}}
		if s.probe(ctx) == nil {
			return s, nil
		}
	}
	soft := "the memory cap is"
	if name == Landlock {
		soft = "the memory and process caps are"
	}
	s := &Sandbox{name: name, prepare: prepare, caveats: []string{
		fmt.Sprintf("no cgroup is writable, so %s soft (checked every %s); for hard caps, run as root or under systemd-run --user --scope", soft, watchInterval),
	}}
	return s, s.probe(ctx)
}

func namespacesCure() string {
	is := func(sysctl, value string) bool {
		text, _ := os.ReadFile("/proc/sys/" + sysctl)
		return strings.TrimSpace(string(text)) == value
	}
	switch {
	case is("user/max_user_namespaces", "0"):
		return "to allow them, run sudo sysctl user.max_user_namespaces=15000"
	case is("kernel/unprivileged_userns_clone", "0") && os.Geteuid() != 0:
		return "to allow them, run sudo sysctl kernel.unprivileged_userns_clone=1"
	case fileExists("/.dockerenv"):
		return "to allow them, start the container with --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined"
	case is("kernel/apparmor_restrict_unprivileged_userns", "1"):
		return "to allow them, install an AppArmor profile that grants userns to this binary, as in docs/sandbox.md"
	}
	return "they need Linux 5.14 or later and no policy against user namespaces, see docs/sandbox.md"
}

func imageCure(backend string) string {
	if backend == None {
		return "pass --sandbox namespaces"
	}
	return "it needs --sandbox namespaces, and if those are denied: " + namespacesCure()
}

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// startIsolated is the launcher's part.
func startIsolated(p *plan) (pid int, err error) {
	if p.Backend == GVisor {
		return startInGVisor(p)
	}
	return startInLandlock(p)
}

// endOf reports how the launcher's child ended.
func endOf(p *plan, status syscall.WaitStatus) early.Report {
	if p.Backend == GVisor {
		return gvisorEnd(p, status)
	}
	return early.Report{Status: &status}
}
