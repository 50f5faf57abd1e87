package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"skillforest/internal/arena/sandbox/early"
)

const (
	maxLinkHops = 40 // as in the kernel
	// imagePath is Docker's, for an image that sets none.
	imagePath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

// An Image is a flattened container image. Nothing in it is trusted.
type Image struct {
	// Root is the host folder that becomes the program's read-only root.
	Root string
	// Dir is the working directory of a Spec that has no Files.
	Dir string
	// Home is the home that the image was built with. The program gets an empty one.
	Home string
	Env  []string
}

// Runtime is FindRuntime for a command's first word in the image. A relative
// path is left for the start to find, in whichever is the working directory.
func (im Image) Runtime(word string) (Runtime, error) {
	rt := Runtime{Argv: []string{word}, Root: im.Root, Dir: im.Dir, Env: []string{"PATH=" + imagePath}}
	if mode, err := im.stat(im.Dir); im.Dir != "/tmp" && (err != nil || !mode.IsDir()) {
		return Runtime{}, fmt.Errorf("its working directory %.100q is no folder that the sandbox shows; set WORKDIR to one such as /app", im.Dir)
	}
	if mode, err := im.stat(im.Home + "/.local/lib"); err == nil && mode.IsDir() {
		rt.Env = append(rt.Env, "PYTHONUSERBASE="+im.Home+"/.local")
	}
	search := imagePath
	for _, entry := range im.Env {
		switch name, value, ok := strings.Cut(entry, "="); {
		case !ok || name == "HOME" || name == "TMPDIR": // the image's own are read-only
			continue
		case name == "PATH":
			search = value
		}
		rt.Env = append(rt.Env, entry)
	}

	switch {
	case path.IsAbs(word) && !im.isExecutable(word):
		return Runtime{}, fmt.Errorf("command %.100q: the image has no such executable file; check the path and its mode", word)
	case strings.Contains(word, "/"):
		return rt, nil
	}
	for dir := range strings.SplitSeq(search, ":") {
		if path.IsAbs(dir) && im.isExecutable(dir+"/"+word) {
			rt.Argv[0] = path.Join(dir, word)
			return rt, nil
		}
	}
	return Runtime{}, fmt.Errorf("command %.100q: not on the image's PATH; install it in the image, or give its path", word)
}

func (im Image) isExecutable(name string) bool {
	mode, err := im.stat(name)
	return err == nil && mode.IsRegular() && mode&0o111 != 0
}

// stat resolves links as the program's kernel will, with Root as the root. The
// host is asked only about paths that are free of links.
func (im Image) stat(name string) (fs.FileMode, error) {
	at, mode, rest := "/", fs.ModeDir, strings.Split(name, "/")
	for hops := 0; len(rest) > 0; {
		next := path.Join(at, rest[0])
		rest = rest[1:]
		info, err := os.Lstat(im.Root + next)
		switch {
		case err != nil:
			return 0, err
		// The sandbox has folders of its own at /etc and /run, which hide anything else.
		case !mode.IsDir() || slices.Contains(early.Covered, next) || !info.IsDir() && (next == "/etc" || next == "/run"):
			return 0, fs.ErrNotExist
		case info.Mode()&fs.ModeSymlink == 0:
			at, mode = next, info.Mode()
			continue
		}
		target, err := os.Readlink(im.Root + next)
		if hops++; err != nil || hops > maxLinkHops {
			return 0, errors.Join(err, fs.ErrNotExist)
		}
		if path.IsAbs(target) {
			at = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return mode, nil
}

// Workspace gives the spec of a workspace on the image.
func (im Image) Workspace() (WorkspaceSpec, error) {
	if !slices.ContainsFunc(shells, im.isExecutable) {
		return WorkspaceSpec{}, errors.New("it has neither bash nor sh to run commands; install one in it")
	}
	if err := AdoptRoot(im.Root); err != nil {
		return WorkspaceSpec{}, err
	}
	return WorkspaceSpec{Root: im.Root, Env: im.Env, Dir: im.Dir}, nil
}

// Supports says why the sandbox cannot run programs with this runtime, or gives nil.
func (s *Sandbox) Supports(rt Runtime) error {
	if rt.Root == "" {
		return nil
	}
	return s.SupportsImages()
}

// SupportsImages is Supports for any image, and can be asked before one is pulled.
func (s *Sandbox) SupportsImages() error {
	if s.hasOwnRoot() {
		return nil
	}
	return fmt.Errorf("an image needs a root of its own, which the %s sandbox cannot give; %s", s.name, imageCure(s.name))
}
