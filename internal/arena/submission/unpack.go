package submission

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
)

// unpackedMode lets a sandbox's own user read and run everything. The digest
// has no modes, so a package must behave the same whatever its author's were.
const unpackedMode = 0o755

// Unpack writes the package into dir, which must be empty or absent.
func (s *Submission) Unpack(dir string) error {
	files := s.Files
	if s.adapted {
		files = maps.Clone(files)
		files[adapterFile] = adapter
	}
	if err := unpack(dir, files); err != nil {
		return fmt.Errorf("unpack %s into %s: %w", s.Name, dir, err)
	}
	return nil
}

func unpack(dir string, files map[string][]byte) error {
	if err := os.MkdirAll(dir, unpackedMode); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	entries, err := readDir(root.FS(), ".")
	if err != nil {
		return err
	}
	if len(entries) > 0 {
		return fmt.Errorf("the folder is not empty: it holds %q", entries[0].Name())
	}
	for name, data := range files {
		if err := writeNew(root, name, data); err != nil {
			return err
		}
	}
	// Modes given at creation pass through the umask.
	return fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return root.Chmod(name, unpackedMode)
	})
}

func writeNew(root *os.Root, name string, data []byte) error {
	if err := root.MkdirAll(path.Dir(name), unpackedMode); err != nil {
		return err
	}
	// O_EXCL: where the file system ignores case, one file must not replace another.
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, unpackedMode)
	if err != nil {
		return err
	}
	if _, err := f.Write(data); err != nil {
		f.Close()
		return err
	}
	return f.Close()
}
