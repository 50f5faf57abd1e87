package sandbox

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"skillforest/internal/arena/sandbox/early"
)

// A workspace's root is an overlay. From the top:
//
//	upper   what commands have changed
//	over    mount points, which hide any link that a lower layer has in their place
//	        the layers, then the image
//	under   what programs expect of any system, where the image has none
//
// The three named are folders of one capped tmpfs.
const (
	upperDir = "upper"
	overDir  = "over"
	underDir = "under"

	opaqueAttribute = "user.overlay.opaque"
)

// overlay is the two folders whose difference is the changes. No command has a
// path to either.
type overlay struct {
	upper int
	// before is the root as it was, read-only.
	before int
}

// enterOverlay replaces the launcher's root with the workspace's.
func enterOverlay(p *plan) (o overlay, err error) {
	parts, err := early.TakeParts(&p.Plan)
	if err != nil {
		return o, err
	}
	// It is the process's own terminal, and a command has none of the host's.
	if tty, err := early.TakeTree("/dev/tty", "/dev/tty", early.Device); err == nil {
		parts.Trees = append(parts.Trees, tty)
	}
	lowers := []*os.File{}
	defer func() { closeAll(lowers) }()
	for _, layer := range slices.Backward(p.Workspace.Layers) {
		dir, err := os.Open(layer)
		if err != nil {
			return o, err
		}
		lowers = append(lowers, dir)
	}
	if parts.Image != nil {
		lowers = append(lowers, parts.Image)
	}

	options := fmt.Sprintf("size=%d,nr_inodes=%d,mode=755", p.Limits.DiskBytes, maxWorkspaceFiles)
	if err := cmp.Or(unix.Mount("tmpfs", early.Staging, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, options), os.Chdir(early.Staging)); err != nil {
		return o, fmt.Errorf("mount the disk: %w", err)
	}
	if err := unix.Setxattr(".", opaqueAttribute, []byte("y"), 0); err != nil {
		return o, fmt.Errorf("tmpfs keeps no extended attributes (%w); workspaces need Linux 6.6 or later", err)
	}
	if err := furnishOverlay(p, parts.Trees); err != nil {
		return o, fmt.Errorf("furnish the root: %w", err)
	}
	if o, err = mountOverlay(lowers); err != nil {
		return o, fmt.Errorf("mount the root: %w; it needs overlayfs, and a cache folder (XDG_CACHE_HOME) on a local disk", err)
	}
	if err := unix.Mount("shm", "root/dev/shm", "", unix.MS_BIND, ""); err != nil {
		return o, fmt.Errorf("mount /dev/shm: %w", err)
	}
	terminals := fmt.Sprintf("newinstance,ptmxmode=666,mode=620,max=%d", maxTerminals)
	if err := unix.Mount("devpts", "root/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, terminals); err != nil {
		return o, fmt.Errorf("mount /dev/pts: %w", err)
	}
	if err := os.Chdir("root"); err != nil {
		return o, err
	}
	if err := early.Pivot(); err != nil {
		return o, err
	}
	for _, t := range parts.Trees {
		if err := t.Place(); err != nil {
			return o, fmt.Errorf("mount %s: %w", t.To, err)
		}
	}
	return o, nil
}

func mountOverlay(lowers []*os.File) (o overlay, err error) {
	stack := []string{overDir}
	for _, dir := range lowers {
		stack = append(stack, fdPath(int(dir.Fd())))
	}
	options := "userxattr,lowerdir=" + strings.Join(append(stack, underDir), ":")
	const flags = unix.MS_NOSUID | unix.MS_NODEV
	if err := unix.Mount("overlay", "before", "overlay", flags|unix.MS_RDONLY, options); err != nil {
		return o, err
	}
	if err := unix.Mount("overlay", "root", "overlay", flags, options+",workdir=work,upperdir="+upperDir); err != nil {
		return o, err
	}
	if o.upper, err = unix.Open(upperDir, unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err != nil {
		return o, err
	}
	o.before, err = unix.Open("before", unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	return o, err
}

func fdPath(fd int) string { return fmt.Sprint("/proc/self/fd/", fd) }

// furnishOverlay fills the working directory with all but the layers.
func furnishOverlay(p *plan, trees []early.Tree) error {
	for _, dir := range []string{
		upperDir, "work", "root", "before", "shm",
		overDir + "/proc", overDir + "/dev/shm", overDir + "/dev/pts", overDir + "/tmp",
		underDir + workspaceHome, underDir + "/var/tmp", underDir + "/run", underDir + p.Dir,
	} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	for _, dir := range []string{"shm", overDir + "/tmp", underDir + "/var/tmp"} {
		if err := unix.Chmod(dir, 0o1777); err != nil {
			return err
		}
	}
	files := map[string]string{
		overDir + "/etc/hosts":          "127.0.0.1 localhost " + early.HostName + "\n",
		underDir + "/etc/nsswitch.conf": "hosts: files\n",
		underDir + "/etc/passwd":        "root:x:0:0:root:" + workspaceHome + ":/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
		underDir + "/etc/group":         "root:x:0:\nnogroup:x:65534:\n",
	}
	if p.Workspace.Go { // or its counters would be among the changes
		files[underDir+workspaceHome+"/.config/go/telemetry/mode"] = "off"
	}
	for name, text := range files {
		if err := cmp.Or(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644)); err != nil {
			return err
		}
	}
	for _, t := range trees {
		if err := t.MakePoint(overDir + t.To); err != nil {
			return err
		}
	}
	// The host's root is still ours, so links come last: no path above is below one.
	for _, l := range slices.Concat(early.DeviceLinks, []early.Link{{Path: "/dev/ptmx", Target: "pts/ptmx"}}, p.View.Links) {
		if err := cmp.Or(os.MkdirAll(overDir+filepath.Dir(l.Path), 0o755), os.Symlink(l.Target, overDir+l.Path)); err != nil {
			return err
		}
	}
	return giveTree(".", p.UID)
}

// AdoptRoot gives a flattened image to the user who runs workspaces' commands,
// so that they can change its files. The folders above it must keep others out.
func AdoptRoot(root string) error {
	var stat unix.Stat_t
	if uids, _ := rootMaps(); uids == nil || unix.Lstat(root, &stat) == nil && stat.Uid == spareUID {
		return nil
	}
	return giveTree(root, spareUID)
}

// giveTree changes the owner of dir last, so that it tells a finished job.
func giveTree(dir string, owner int) error {
	if owner == 0 {
		return nil
	}
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == dir {
			return err
		}
		return os.Lchown(path, owner, owner)
	})
	if err != nil {
		return err
	}
	return os.Lchown(dir, owner, owner)
}
