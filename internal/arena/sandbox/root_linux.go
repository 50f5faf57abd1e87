package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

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

// tree is a detached copy of a part of the host, and where it will go.
type tree struct {
	fd int
	to string
}

// enterRoot replaces the launcher's root with the program's. The host's parts
// are taken first and placed after the pivot, so that no link met on the way
// can lead a write back to the host.
func enterRoot(p *plan) error {
	unix.Umask(0o022)
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make mounts private: %w", err)
	}
	trees, private, err := takeTrees(p)
	if err != nil {
		return err
	}
	if err := pivot(); err != nil {
		return err
	}
	if err := mountScratch(p); err != nil {
		return fmt.Errorf("mount the scratch space: %w", err)
	}
	if err := furnish(p); err != nil {
		return err
	}
	if private != nil {
		defer private.Close()
		if err := copySubmission(private.FS(), p.UID); err != nil {
			return fmt.Errorf("copy the submission: %w", err)
		}
	}
	for _, t := range trees {
		if err := t.place(); err != nil {
			return fmt.Errorf("mount %s: %w", t.to, err)
		}
	}
	if err := unix.MountSetattr(unix.AT_FDCWD, "/", 0, &unix.MountAttr{Attr_set: readOnly}); err != nil {
		return fmt.Errorf("make the root read-only: %w", err)
	}
	return nil
}

// takeTrees detaches what the view shows. A submission that the spare user
// could not read is given as private instead, to be copied.
func takeTrees(p *plan) (trees []tree, private *os.Root, err error) {
	take := func(from, to string, attr uint64) error {
		fd, err := unix.OpenTree(unix.AT_FDCWD, from, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
		if err == nil {
			err = unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attr})
		}
		if err != nil {
			return fmt.Errorf("bind %s: %w", from, err)
		}
		trees = append(trees, tree{fd, to})
		return nil
	}
	for _, path := range devices {
		if err := take(path, path, device); err != nil {
			return nil, nil, err
		}
	}
	for _, m := range p.View.Mounts {
		if m.To == agentDir && p.UID != 0 && !isPublic(m.From) {
			private, err = os.OpenRoot(m.From)
		} else {
			err = take(m.From, m.To, readOnly)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return trees, private, nil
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
	if err := os.CopyFS(agentDir, files); err != nil {
		return err
	}
	return filepath.WalkDir(agentDir, func(path string, _ fs.DirEntry, err error) error {
		return cmp.Or(err, os.Lchown(path, owner, owner))
	})
}

func pivot() error {
	if err := unix.Mount("tmpfs", staging, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755"); err != nil {
		return fmt.Errorf("mount the root: %w", err)
	}
	if err := cmp.Or(os.Chdir(staging), os.Mkdir("proc", 0o755)); err != nil {
		return err
	}
	// The kernel grants a new /proc only while the host's is in sight.
	if err := unix.Mount("proc", "proc", "proc", unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("pivot the root: %w", err)
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return fmt.Errorf("detach the host's root: %w", err)
	}
	return os.Chdir("/")
}

// mountScratch shows three folders of one capped tmpfs. The last covers its top.
func mountScratch(p *plan) error {
	if err := os.Mkdir("/tmp", 0o755); err != nil {
		return err
	}
	options := fmt.Sprintf("size=%d,nr_inodes=%d", p.Limits.DiskBytes, maxScratchFiles)
	if err := unix.Mount("tmpfs", "/tmp", "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, options); err != nil {
		return err
	}
	for _, to := range []string{homeDir, "/dev/shm", "/tmp"} {
		from := filepath.Join("/tmp", filepath.Base(to))
		if err := cmp.Or(os.Mkdir(from, 0o700), os.MkdirAll(to, 0o755)); err != nil {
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

// furnish writes the files and links that programs expect of any system.
func furnish(p *plan) error {
	uid, gid := cmp.Or(p.UID, os.Getuid()), cmp.Or(p.UID, os.Getgid())
	if err := os.Mkdir("/etc", 0o755); err != nil {
		return err
	}
	for path, text := range map[string]string{
		"/etc/hosts":         "127.0.0.1 localhost sandbox\n",
		"/etc/nsswitch.conf": "hosts: files\n",
		"/etc/passwd":        fmt.Sprintf("agent:x:%d:%d::%s:/bin/sh\n", uid, gid, homeDir),
		"/etc/group":         fmt.Sprintf("agent:x:%d:\n", gid),
	} {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			return err
		}
	}
	for _, l := range append([]link{
		{"/dev/fd", "/proc/self/fd"}, {"/dev/stdin", "fd/0"}, {"/dev/stdout", "fd/1"}, {"/dev/stderr", "fd/2"},
	}, p.View.Links...) {
		// A stranger's venv chooses some links. One that cannot be made must
		// fail the program and not the harness.
		_ = os.MkdirAll(filepath.Dir(l.Path), 0o755)
		_ = os.Symlink(l.Target, l.Path)
	}
	return nil
}

func (t tree) place() error {
	defer unix.Close(t.fd)
	var stat unix.Stat_t
	if err := unix.Fstat(t.fd, &stat); err != nil {
		return err
	}
	err := os.MkdirAll(filepath.Dir(t.to), 0o755)
	if err == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		err = unix.Mkdir(t.to, 0o755)
	} else if err == nil {
		err = unix.Mknod(t.to, unix.S_IFREG|0o644, 0)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return unix.MoveMount(t.fd, "", unix.AT_FDCWD, t.to, unix.MOVE_MOUNT_F_EMPTY_PATH)
}
