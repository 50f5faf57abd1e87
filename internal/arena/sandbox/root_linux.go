package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

const (
	// staging is where the new root is mounted before the pivot. Any folder
	// that every host has will do.
	staging = "/dev"

	readOnly = unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	// device leaves the device writable, but not its owner, mode or times.
	device = unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID
)

var scratchDirs = []string{homeDir, "/dev/shm", "/tmp"}

var deviceLinks = []link{{"/dev/fd", "/proc/self/fd"}, {"/dev/stdin", "fd/0"}, {"/dev/stdout", "fd/1"}, {"/dev/stderr", "fd/2"}}

// tree is a detached copy of a part of the host, and where it will go.
type tree struct {
	fd int
	to string
}

// enterRoot replaces the launcher's root with the program's. The host's parts
// are taken first and placed after the pivot, so that no link met on the way
// can lead a write back to the host.
func enterRoot(p *plan) error {
	parts, err := takeParts(p)
	if err != nil {
		return err
	}
	if err := parts.stage(staging, p); err != nil {
		return err
	}
	if err := pivot(); err != nil {
		return err
	}
	return parts.fill(p)
}

// pivot makes the working directory the root, with a /proc of its own.
func pivot() error {
	// The kernel grants a new /proc only while the host's is in sight.
	if err := unix.Mount("proc", "proc", "proc", unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	host, err := os.OpenFile("/", unix.O_PATH, 0)
	if err != nil {
		return err
	}
	defer host.Close()
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("pivot the root: %w", err)
	}
	// A child's /proc/self/exe is still the launcher's file, until it executes another.
	if err := unix.MountSetattr(int(host.Fd()), "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NOEXEC}); err != nil {
		return fmt.Errorf("forbid the host's programs: %w", err)
	}
	if err := cmp.Or(unix.Unmount(".", unix.MNT_DETACH), os.Chdir("/")); err != nil {
		return fmt.Errorf("detach the host's root: %w", err)
	}
	return nil
}

// parts is what a root takes from the host.
type parts struct {
	trees []tree
	// private is a submission that the spare user could not read, to be copied.
	private *os.Root
	image   *os.File
}

func takeParts(p *plan) (*parts, error) {
	unix.Umask(0o022)
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, fmt.Errorf("make mounts private: %w", err)
	}
	var ps parts
	for _, path := range devices {
		t, err := takeTree(path, path, device)
		if err != nil {
			return nil, err
		}
		ps.trees = append(ps.trees, t)
	}
	for _, m := range p.View.Mounts {
		var err error
		if m.To == agentDir && p.UID != 0 && !isPublic(m.From) {
			ps.private, err = os.OpenRoot(m.From)
		} else {
			var t tree
			t, err = takeTree(m.From, m.To, readOnly)
			ps.trees = append(ps.trees, t)
		}
		if err != nil {
			return nil, err
		}
	}
	var err error
	if p.View.Image != "" {
		ps.image, err = os.Open(p.View.Image)
	}
	return &ps, err
}

func takeTree(from, to string, attr uint64) (tree, error) {
	fd, err := unix.OpenTree(unix.AT_FDCWD, from, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err == nil {
		err = unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attr})
	}
	if err != nil {
		return tree{}, fmt.Errorf("bind %s: %w", from, err)
	}
	return tree{fd, to}, nil
}

// stage mounts the bare root at dir, and makes that the working directory.
func (ps *parts) stage(dir string, p *plan) error {
	const flags = unix.MS_NOSUID | unix.MS_NODEV
	if err := cmp.Or(unix.Mount("tmpfs", dir, "tmpfs", flags, "mode=755"), os.Chdir(dir)); err != nil {
		return fmt.Errorf("mount the root: %w", err)
	}
	if err := furnish(p); err != nil || ps.image == nil {
		return err
	}
	// Every mount point is in the upper of the two layers, where it hides any
	// link that the image has in its place.
	defer ps.image.Close()
	layers := fmt.Sprintf("lowerdir=%s:/proc/self/fd/%d", dir, ps.image.Fd())
	if err := unix.Mount("overlay", dir, "overlay", flags|unix.MS_RDONLY, layers); err != nil {
		return fmt.Errorf("mount the image: %w; it needs overlayfs, and a cache folder (XDG_CACHE_HOME) on a local disk", err)
	}
	return os.Chdir(dir)
}

// fill completes the root, which by now is the launcher's own.
func (ps *parts) fill(p *plan) error {
	if err := mountScratch(p); err != nil {
		return fmt.Errorf("mount the scratch space: %w", err)
	}
	for _, l := range p.View.Links {
		// A stranger's venv chooses some links. One that cannot be made must
		// fail the program and not the harness.
		_ = os.MkdirAll(filepath.Dir(l.Path), 0o755)
		_ = os.Symlink(l.Target, l.Path)
	}
	if ps.private != nil {
		defer ps.private.Close()
		if err := copySubmission(ps.private.FS(), p.UID); err != nil {
			return fmt.Errorf("copy the submission: %w", err)
		}
	}
	for _, t := range ps.trees {
		if err := t.place(); err != nil {
			return fmt.Errorf("mount %s: %w", t.to, err)
		}
	}
	if err := makeReadOnly("/"); err != nil {
		return fmt.Errorf("make the root read-only: %w", err)
	}
	return nil
}

func makeReadOnly(dir string) error {
	return unix.MountSetattr(unix.AT_FDCWD, dir, 0, &unix.MountAttr{Attr_set: readOnly})
}

// isPublic reports whether anyone may read and execute in dir what its owner may.
func isPublic(dir string) bool {
	return filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil && info.Mode()>>6&0o5&^info.Mode() != 0 {
			return fs.ErrPermission
		}
		return err
	}) == nil
}

func copySubmission(files fs.FS, owner int) error {
	if err := unix.Mount("tmpfs", agentDir, "tmpfs", 0, "mode=755"); err != nil {
		return err
	}
	if err := os.CopyFS(agentDir, files); err != nil {
		return err
	}
	return cmp.Or(filepath.WalkDir(agentDir, func(path string, _ fs.DirEntry, err error) error {
		return cmp.Or(err, os.Lchown(path, owner, owner))
	}), makeReadOnly(agentDir))
}

// mountScratch shows three folders of one capped tmpfs. The last covers its top.
func mountScratch(p *plan) error {
	options := fmt.Sprintf("size=%d,nr_inodes=%d", p.Limits.DiskBytes, maxScratchFiles)
	if err := unix.Mount("tmpfs", "/tmp", "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, options); err != nil {
		return err
	}
	for _, to := range scratchDirs {
		from := filepath.Join("/tmp", filepath.Base(to))
		if err := os.Mkdir(from, 0o700); err != nil {
			return err
		}
		if p.UID != 0 {
			if err := os.Chown(from, p.UID, p.UID); err != nil {
				return err
			}
		}
		if err := unix.Mount(from, to, "", unix.MS_BIND, ""); err != nil {
			return err
		}
	}
	return nil
}

// furnish writes, in the working directory, the mount points and the files
// that programs expect of any system.
func furnish(p *plan) error {
	for _, dir := range slices.Concat(covered, scratchDirs, []string{"/etc"}) {
		if err := os.MkdirAll("."+dir, 0o755); err != nil {
			return err
		}
	}
	uid, gid := cmp.Or(p.UID, os.Getuid()), cmp.Or(p.UID, os.Getgid())
	if p.Backend == GVisor {
		uid, gid = 0, 0
	}
	files := map[string]string{
		"/etc/hosts":         "127.0.0.1 localhost sandbox\n",
		"/etc/nsswitch.conf": "hosts: files\n",
		"/etc/passwd":        fmt.Sprintf("agent:x:%d:%d::%s:/bin/sh\n", uid, gid, homeDir),
		"/etc/group":         fmt.Sprintf("agent:x:%d:\n", gid),
	}
	for _, path := range devices {
		files[path] = ""
	}
	for path, text := range files {
		if err := os.WriteFile("."+path, []byte(text), 0o644); err != nil {
			return err
		}
	}
	for _, l := range deviceLinks {
		if err := os.Symlink(l.Target, "."+l.Path); err != nil {
			return err
		}
	}
	return nil
}

func (t tree) place() error {
	defer unix.Close(t.fd)
	if err := t.makePoint(t.to); err != nil {
		return err
	}
	return unix.MoveMount(t.fd, "", unix.AT_FDCWD, t.to, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

// makePoint makes a folder or a file at path, on which the tree can be mounted.
func (t tree) makePoint(path string) error {
	var stat unix.Stat_t
	if err := unix.Fstat(t.fd, &stat); err != nil {
		return err
	}
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		err = unix.Mkdir(path, 0o755)
	} else if err == nil {
		err = unix.Mknod(path, unix.S_IFREG|0o644, 0)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}
