package early

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"syscall"
)

const (
	// Staging is where the new root is mounted before the pivot. Any folder
	// that every host has will do.
	Staging = "/dev"

	ReadOnly = mountReadOnly | mountNoSetuid | mountNoDevices
	// Device leaves the device writable, but not its owner, mode or times.
	Device = mountReadOnly | mountNoSetuid
)

const MaxScratchFiles = 16384

var Devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"}

var ScratchDirs = []string{HomeDir, "/dev/shm", "/tmp"}

var DeviceLinks = []Link{{"/dev/fd", "/proc/self/fd"}, {"/dev/stdin", "fd/0"}, {"/dev/stdout", "fd/1"}, {"/dev/stderr", "fd/2"}}

// Tree is a detached copy of a part of the host, and where it will go.
type Tree struct {
	fd int
	To string
}

// enterRoot replaces the launcher's root with the program's. The host's parts
// are taken first and placed after the pivot, so that no link met on the way
// can lead a write back to the host.
func enterRoot(p *Plan) error {
	parts, err := TakeParts(p)
	if err != nil {
		return err
	}
	if err := parts.Stage(Staging, p, false); err != nil {
		return err
	}
	if err := Pivot(); err != nil {
		return err
	}
	return parts.Fill(p)
}

// Pivot makes the working directory the root, with a /proc of its own.
func Pivot() error {
	// The kernel grants a new /proc only while the host's is in sight.
	if err := syscall.Mount("proc", "proc", "proc", syscall.MS_RDONLY|syscall.MS_NOSUID|syscall.MS_NODEV|syscall.MS_NOEXEC, ""); err != nil {
		return failed("mount /proc", err)
	}
	host, err := os.OpenFile("/", oPath, 0)
	if err != nil {
		return err
	}
	defer host.Close()
	if err := syscall.PivotRoot(".", "."); err != nil {
		return failed("pivot the root", err)
	}
	// A child's /proc/self/exe is still the launcher's file, until it executes another.
	if err := restrictMount(int(host.Fd()), "", atEmptyPath|atRecursive, mountNoExec); err != nil {
		return failed("forbid the host's programs", err)
	}
	if err := cmp.Or(syscall.Unmount(".", syscall.MNT_DETACH), os.Chdir("/")); err != nil {
		return failed("detach the host's root", err)
	}
	return nil
}

// Parts is what a root takes from the host.
type Parts struct {
	Trees []Tree
	// private is a submission that the spare user could not read, to be copied.
	private *os.Root
	Image   *os.File
}

func TakeParts(p *Plan) (*Parts, error) {
	syscall.Umask(0o022)
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		return nil, failed("make mounts private", err)
	}
	var ps Parts
	for _, path := range Devices {
		t, err := TakeTree(path, path, Device)
		if err != nil {
			return nil, err
		}
		ps.Trees = append(ps.Trees, t)
	}
	for _, m := range p.View.Mounts {
		var err error
		if m.To == AgentDir && p.UID != 0 && !isPublic(m.From) {
			ps.private, err = os.OpenRoot(m.From)
		} else {
			var t Tree
			t, err = TakeTree(m.From, m.To, ReadOnly)
			ps.Trees = append(ps.Trees, t)
		}
		if err != nil {
			return nil, err
		}
	}
	var err error
	if p.View.Image != "" {
		ps.Image, err = os.Open(p.View.Image)
	}
	return &ps, err
}

func TakeTree(from, to string, attr uint64) (Tree, error) {
	fd, err := cloneTree(from)
	if err == nil {
		err = restrictMount(fd, "", atEmptyPath|atRecursive, attr)
	}
	if err != nil {
		return Tree{}, failed("bind "+from, err)
	}
	return Tree{fd, to}, nil
}

// Stage mounts the bare root at dir, and makes that the working directory.
// seemsRoot says that the program will see itself as user 0.
func (ps *Parts) Stage(dir string, p *Plan, seemsRoot bool) error {
	const flags = syscall.MS_NOSUID | syscall.MS_NODEV
	if err := cmp.Or(syscall.Mount("tmpfs", dir, "tmpfs", flags, "mode=755"), os.Chdir(dir)); err != nil {
		return failed("mount the root", err)
	}
	if err := furnish(p, seemsRoot); err != nil || ps.Image == nil {
		return err
	}
	// Every mount point is in the upper of the two layers, where it hides any
	// link that the image has in its place.
	defer ps.Image.Close()
	layers := "lowerdir=" + dir + ":/proc/self/fd/" + strconv.Itoa(int(ps.Image.Fd()))
	if err := syscall.Mount("overlay", dir, "overlay", flags|syscall.MS_RDONLY, layers); err != nil {
		return errors.New("mount the image: " + err.Error() + "; it needs overlayfs, and a cache folder (XDG_CACHE_HOME) on a local disk")
	}
	return os.Chdir(dir)
}

// Fill completes the root, which by now is the launcher's own.
func (ps *Parts) Fill(p *Plan) error {
	if err := mountScratch(p); err != nil {
		return failed("mount the scratch space", err)
	}
	for _, l := range p.View.Links {
		// A stranger's venv chooses some links. One that cannot be made must
		// fail the program and not the harness.
		_ = os.MkdirAll(path.Dir(l.Path), 0o755)
		_ = os.Symlink(l.Target, l.Path)
	}
	if ps.private != nil {
		defer ps.private.Close()
		if err := copySubmission(ps.private.FS(), p.UID); err != nil {
			return failed("copy the submission", err)
		}
	}
	for _, t := range ps.Trees {
		if err := t.Place(); err != nil {
			return failed("mount "+t.To, err)
		}
	}
	if err := makeReadOnly("/"); err != nil {
		return failed("make the root read-only", err)
	}
	return nil
}

func makeReadOnly(dir string) error {
	return restrictMount(atWorkingDir, dir, 0, ReadOnly)
}

// isPublic reports whether anyone may read and execute in dir what its owner may.
func isPublic(dir string) bool {
	return walk(dir, func(_ string, mode fs.FileMode) error {
		if mode>>6&0o5&^mode != 0 {
			return fs.ErrPermission
		}
		return nil
	}) == nil
}

// walk visits name and all below it, and follows no link.
func walk(name string, visit func(string, fs.FileMode) error) error {
	info, err := os.Lstat(name)
	if err != nil {
		return err
	}
	if err := visit(name, info.Mode()); err != nil || !info.IsDir() {
		return err
	}
	entries, err := os.ReadDir(name)
	for i := 0; err == nil && i < len(entries); i++ {
		err = walk(name+"/"+entries[i].Name(), visit)
	}
	return err
}

func copySubmission(files fs.FS, owner int) error {
	if err := syscall.Mount("tmpfs", AgentDir, "tmpfs", 0, "mode=755"); err != nil {
		return err
	}
	if err := os.CopyFS(AgentDir, files); err != nil {
		return err
	}
	return cmp.Or(walk(AgentDir, func(path string, _ fs.FileMode) error {
		return os.Lchown(path, owner, owner)
	}), makeReadOnly(AgentDir))
}

// mountScratch shows three folders of one capped tmpfs. The last covers its top.
func mountScratch(p *Plan) error {
	options := "size=" + strconv.FormatInt(p.DiskBytes, 10) + ",nr_inodes=" + strconv.Itoa(MaxScratchFiles)
	if err := syscall.Mount("tmpfs", "/tmp", "tmpfs", syscall.MS_NOSUID|syscall.MS_NODEV, options); err != nil {
		return err
	}
	for _, to := range ScratchDirs {
		from := path.Join("/tmp", path.Base(to))
		if err := os.Mkdir(from, 0o700); err != nil {
			return err
		}
		if p.UID != 0 {
			if err := os.Chown(from, p.UID, p.UID); err != nil {
				return err
			}
		}
		if err := syscall.Mount(from, to, "", syscall.MS_BIND, ""); err != nil {
			return err
		}
	}
	return nil
}

// furnish writes, in the working directory, the mount points and the files
// that programs expect of any system.
func furnish(p *Plan, seemsRoot bool) error {
	for _, dir := range slices.Concat(Covered, ScratchDirs, []string{"/etc"}) {
		if err := os.MkdirAll("."+dir, 0o755); err != nil {
			return err
		}
	}
	uid, gid := strconv.Itoa(cmp.Or(p.UID, os.Getuid())), strconv.Itoa(cmp.Or(p.UID, os.Getgid()))
	if seemsRoot {
		uid, gid = "0", "0"
	}
	files := map[string]string{
		"/etc/hosts":         "127.0.0.1 localhost sandbox\n",
		"/etc/nsswitch.conf": "hosts: files\n",
		"/etc/passwd":        "agent:x:" + uid + ":" + gid + "::" + HomeDir + ":/bin/sh\n",
		"/etc/group":         "agent:x:" + gid + ":\n",
	}
	for _, path := range Devices {
		files[path] = ""
	}
	for path, text := range files {
		if err := os.WriteFile("."+path, []byte(text), 0o644); err != nil {
			return err
		}
	}
	for _, l := range DeviceLinks {
		if err := os.Symlink(l.Target, "."+l.Path); err != nil {
			return err
		}
	}
	return nil
}

func (t Tree) Place() error {
	defer syscall.Close(t.fd)
	if err := t.MakePoint(t.To); err != nil {
		return err
	}
	return moveTree(t.fd, t.To)
}

// MakePoint makes a folder or a file at name, on which the tree can be mounted.
func (t Tree) MakePoint(name string) error {
	var stat syscall.Stat_t
	if err := syscall.Fstat(t.fd, &stat); err != nil {
		return err
	}
	err := os.MkdirAll(path.Dir(name), 0o755)
	if err == nil && stat.Mode&syscall.S_IFMT == syscall.S_IFDIR {
		err = syscall.Mkdir(name, 0o755)
	} else if err == nil {
		err = syscall.Mknod(name, syscall.S_IFREG|0o644, 0)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}
