package sandbox

import (
	"cmp"
	"fmt"
	"io"

	"golang.org/x/sys/unix"
)

// saver copies the upper layer to a host folder, as a lower layer for later
// workspaces. It marks each removal by itself and no folder as opaque, so the
// host's disk needs no extended attributes.
type saver struct {
	*keeper
	request
	bytes int64
}

func (k *keeper) save(r request, to int) error {
	s := saver{keeper: k, request: r}
	return k.top().each(s.into(to))
}

func (s *saver) into(dir int) func(*entry) error {
	return func(e *entry) error {
		var err error
		switch kindOf(&e.now) {
		case 0:
			if err := unix.Mknodat(dir, e.name, unix.S_IFCHR, 0); err != nil {
				return fmt.Errorf("mark %.200q as removed: %w; keep layers on a disk that is not itself an overlay", e.fullPath(), err)
			}
			return nil
		case unix.S_IFDIR:
			err = s.copyFolder(e, dir)
		case unix.S_IFLNK:
			var target string
			if target, err = linkAt(e.upper, e.name); err == nil {
				err = s.putLink(dir, e.name, target)
			}
		default:
			err = s.copyFile(e, dir)
		}
		if err != nil {
			return err
		}
		// Compilers, make and git go by these.
		return unix.UtimesNanoAt(dir, e.name, []unix.Timespec{e.now.Atim, e.now.Mtim}, unix.AT_SYMLINK_NOFOLLOW)
	}
}

// copyFolder leaves the owner able to remove the copy.
func (s *saver) copyFolder(e *entry, parent int) error {
	if err := s.putFolder(parent, e.name, e.now.Mode&(permBits|unix.S_ISVTX)|0o700); err != nil {
		return err
	}
	dir, err := openDirAt(parent, e.name)
	if err != nil {
		return err
	}
	defer dir.Close()
	return e.descend(s.into(int(dir.Fd())))
}

// copyFile drops setuid and setgid, which on the host would mean something.
func (s *saver) copyFile(e *entry, dir int) error {
	if e.now.Size > s.MaxBytes-s.bytes {
		return s.tooManyBytes(e.fullPath())
	}
	s.bytes += e.now.Size
	from, err := openAt(e.upper, e.name)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := s.create(dir, e.name, e.now.Mode&permBits)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return cmp.Or(err, to.Close())
}
