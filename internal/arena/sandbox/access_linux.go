package sandbox

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"skillforest/internal/arena/filetree"
)

var errNotRegular = errors.New("not a regular file")

// lookUp follows links as a command would, but none of /proc's, which lead to
// what the launcher holds. The descriptor only names the file: opening it has no effect.
func (k *keeper) lookUp(name string, flags, resolve uint64) (int, error) {
	how := &unix.OpenHow{Flags: flags | unix.O_PATH | unix.O_CLOEXEC, Resolve: resolve | unix.RESOLVE_NO_MAGICLINKS}
	return unix.Openat2(k.root, name, how)
}

// open gives a regular file that a command could read.
func (k *keeper) open(name string) (int, error) {
	fd, err := k.openRegular(name, unix.RESOLVE_NO_XDEV)
	if errors.Is(err, unix.EXDEV) {
		// Outside the overlay, not all is the commands' own.
		if id := k.plan.UID; id != 0 {
			if err := errors.Join(unix.Setgroups(nil), unix.Setfsgid(id), unix.Setfsuid(id)); err != nil {
				return 0, err
			}
			defer func() { _, _ = unix.Setfsuid(0), unix.Setfsgid(os.Getegid()) }()
		}
		fd, err = k.openRegular(name, 0)
	}
	if err != nil {
		return 0, &fs.PathError{Op: "read", Path: name, Err: err}
	}
	return fd, nil
}

func (k *keeper) openRegular(name string, resolve uint64) (int, error) {
	found, err := k.lookUp(name, 0, resolve)
	if err != nil {
		return 0, err
	}
	defer unix.Close(found)
	var stat unix.Stat_t
	var system unix.Statfs_t
	switch err := cmp.Or(unix.Fstat(found, &stat), unix.Fstatfs(found, &system)); {
	case err != nil:
		return 0, err
	case kindOf(&stat) == unix.S_IFDIR:
		return 0, unix.EISDIR
	case kindOf(&stat) != unix.S_IFREG || system.Type == unix.PROC_SUPER_MAGIC:
		return 0, errNotRegular
	}
	return unix.Open(fdPath(found), unix.O_RDONLY|unix.O_CLOEXEC, 0)
}

func (k *keeper) stamp(name string) Stamp {
	fd, err := k.lookUp(name, unix.O_NOFOLLOW, 0)
	if err != nil {
		return Stamp{}
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil {
		return Stamp{}
	}
	return Stamp{Exists: true, Regular: kindOf(&stat) == unix.S_IFREG, Inode: stat.Ino, Size: stat.Size, Changed: stat.Ctim.Nano()}
}

func kindOf(stat *unix.Stat_t) uint32 { return stat.Mode & unix.S_IFMT }

func (k *keeper) write(dir string, files filetree.Tree) error {
	for _, name := range files.Paths() {
		to := path.Join(dir, name)
		if err := k.put(to, files[name]); err != nil {
			if errno := unix.Errno(0); errors.As(err, &errno) {
				err = errno // without the launcher's own paths
			}
			return &fs.PathError{Op: "write", Path: to, Err: err}
		}
	}
	return nil
}

func (k *keeper) put(name string, f filetree.File) error {
	if name == "/" {
		if f.Dir {
			return nil
		}
		return unix.EISDIR
	}
	openParent := k.makeFolder
	if f.Removed {
		openParent = k.openFolder
	}
	parent, err := openParent(path.Dir(name))
	if f.Removed && (errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR)) {
		return nil
	}
	if err != nil {
		return err
	}
	defer unix.Close(parent)

	base := path.Base(name)
	var stat unix.Stat_t
	exists := unix.Fstatat(parent, base, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil
	if exists && (f.Removed || !f.Dir || kindOf(&stat) != unix.S_IFDIR) {
		if err := os.RemoveAll(fdPath(parent) + "/" + base); err != nil {
			return err
		}
	}
	switch {
	case f.Removed:
		return nil
	case f.Dir:
		return k.putFolder(parent, base, uint32(f.Perm()))
	case f.Link != "":
		return k.putLink(parent, base, f.Link)
	}
	file, err := k.create(parent, base, uint32(f.Perm()))
	if err != nil {
		return err
	}
	_, err = file.Write(f.Data)
	return cmp.Or(err, file.Close())
}

// openFolder stays on the overlay, which is all that can be changed.
func (k *keeper) openFolder(name string) (int, error) {
	fd, err := k.lookUp(name, unix.O_DIRECTORY, unix.RESOLVE_NO_XDEV)
	if errors.Is(err, unix.EXDEV) {
		err = unix.EROFS
	}
	return fd, err
}

// makeFolder is openFolder for one that may be missing.
func (k *keeper) makeFolder(name string) (int, error) {
	fd, err := k.openFolder(name)
	if !errors.Is(err, unix.ENOENT) || name == "/" {
		return fd, err
	}
	parent, err := k.makeFolder(path.Dir(name))
	if err != nil {
		return 0, err
	}
	defer unix.Close(parent)
	if err := k.putFolder(parent, path.Base(name), 0o755); err != nil {
		return 0, err
	}
	return k.openFolder(name)
}

func (k *keeper) putFolder(parent int, name string, mode uint32) error {
	if err := unix.Mkdirat(parent, name, mode); err != nil && !errors.Is(err, unix.EEXIST) {
		return err
	}
	dir, err := openDirAt(parent, name)
	if err != nil {
		return err
	}
	defer dir.Close()
	return cmp.Or(k.give(int(dir.Fd()), ""), unix.Fchmod(int(dir.Fd()), mode))
}

func (k *keeper) putLink(parent int, name, target string) error {
	if err := unix.Symlinkat(target, parent, name); err != nil {
		return err
	}
	return k.give(parent, name)
}

func (k *keeper) create(parent int, name string, mode uint32) (*os.File, error) {
	fd, err := unix.Openat(parent, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(k.give(fd, ""), unix.Fchmod(fd, mode)); err != nil {
		unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

// give makes a file the commands' own. With no name, the file is at itself.
func (k *keeper) give(at int, name string) error {
	if k.plan.UID == 0 {
		return nil
	}
	return unix.Fchownat(at, name, k.plan.UID, k.plan.UID, unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW)
}
