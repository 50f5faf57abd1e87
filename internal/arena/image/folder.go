package image

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// folder is a source in an OCI layout on disk.
type folder string

func (f folder) open(_ context.Context, p part) (io.ReadCloser, error) {
	root, err := os.OpenRoot(string(f))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	info, err := root.Lstat(p.path)
	switch {
	case os.IsNotExist(err):
		return nil, missing(p.path)
	case err != nil:
		return nil, tame(err)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%.100q is not a plain file, and links are not followed; copy the layout with cp -rL", p.path)
	}
	return root.Open(p.path)
}

func missing(path string) error {
	return fmt.Errorf("%.100q: %w; save the image again, for %s", path, fs.ErrNotExist, platform)
}
