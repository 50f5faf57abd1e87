// Package textfile reads the files that users write, however their editor
// saved them, and reports mistakes in one line that names the cause and the cure.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	_ "net" // keeps this and all that import it from being initialised in a launcher: see package ahead
	"os"
)

// Read returns the text of a regular file of at most maxBytes, as Decode gives
// it. Errors start with the path.
func Read(path string, maxBytes int64) (string, error) {
	data, err := ReadBytes(path, maxBytes)
	if err != nil {
		return "", err
	}
	text, err := Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// ReadBytes is Read without the decoding.
func ReadBytes(path string, maxBytes int64) ([]byte, error) {
	// Look before opening: opening a pipe blocks, and opening a device can act on it.
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, PathError(path, err)
	case info.IsDir():
		return nil, fmt.Errorf("%s: is a folder; name a file in it", path)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s: is a pipe, socket or device; name a regular file", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, PathError(path, err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxBytes))
	if err != nil {
		return nil, PathError(path, err)
	}
	if n, _ := f.Read(make([]byte, 1)); n > 0 {
		return nil, fmt.Errorf("%s: is larger than the limit of %s; make it smaller", path, Size(maxBytes))
	}
	return data, nil
}

// PathError words a file system error for the user who typed path. The result
// still matches fs.ErrNotExist and the like.
func PathError(path string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%s: %w; make it readable", path, err)
	}
	return fmt.Errorf("%s: %w; check the path", path, err)
}

// Size words a number of bytes, such as "64 KiB" or "1.5 MiB".
func Size(bytes int64) string {
	for _, unit := range []struct {
		name  string
		bytes int64
	}{{"GiB", 1 << 30}, {"MiB", 1 << 20}, {"KiB", 1 << 10}} {
		switch {
		case bytes < unit.bytes:
		case bytes%unit.bytes == 0:
			return fmt.Sprintf("%d %s", bytes/unit.bytes, unit.name)
		default:
			return fmt.Sprintf("%.1f %s", float64(bytes)/float64(unit.bytes), unit.name)
		}
	}
	return fmt.Sprintf("%d bytes", bytes)
}
