package wallet

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Vacant fails if there is a secret already, as Save would.
func (f File) Vacant() error {
	if exists(string(f)) {
		return f.taken()
	}
	return nil
}

func (f File) taken() error {
	return fmt.Errorf("%s: %w, and a key is never overwritten; choose another name", f, fs.ErrExist)
}

// Save writes the key and its public file, and replaces neither. A public file
// that is there must be this key's. With a password of "" the key is stored plain.
func (f File) Save(key *Key, password string) error {
	if err := f.Vacant(); err != nil {
		return err
	}
	if exists(f.public()) {
		if _, err := f.readPublic(); err != nil {
			return err
		}
		if err := f.checkPublic(key.id); err != nil {
			return err
		}
	}
	secret, public := key.files()
	if password != "" {
		secret = encrypt(secret, password)
	}
	// The secret goes first, so that no crash leaves an address whose key is lost.
	if err := create(string(f), secret); errors.Is(err, fs.ErrExist) {
		return f.taken()
	} else if err != nil {
		return fmt.Errorf("save the key: %w", err)
	}
	if err := create(f.public(), public); errors.Is(err, fs.ErrExist) {
		return f.checkPublic(key.id)
	} else if err != nil {
		return fmt.Errorf("the key is saved, but not its address: %w", err)
	}
	return nil
}

// create makes a file appear whole, or fails with fs.ErrExist: a link, unlike a rename, replaces nothing.
func create(path string, data []byte) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	draft := filepath.Join(dir, "."+rand.Text()+lockSuffix)
	if err := writeNew(draft, data); err != nil {
		return err
	}
	err := os.Link(draft, path)
	_ = os.Remove(draft)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		// A memory stick may have no links. This too replaces nothing.
		err = writeNew(path, data)
	}
	if err != nil {
		return err
	}
	// The wallet's folders may be as new as the file. Not every file system can sync one.
	for range 3 {
		if folder, err := os.Open(dir); err == nil {
			_ = folder.Sync()
			folder.Close()
		}
		dir = filepath.Dir(dir)
	}
	return nil
}

func writeNew(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}
