package wallet

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/textfile"
)

// A File is the path of a secret key. Its address is beside it, in a public
// file. Either may be absent; an error for both matches fs.ErrNotExist.
type File string

const maxFileBytes = 64 << 10

// ErrLocked is the error of an encrypted key that is wanted without a password.
var ErrLocked = errors.New("it is encrypted, and needs its password")

func (f File) public() string { return string(f) + publicSuffix }

// Exists reports whether either file is there.
func (f File) Exists() bool { return exists(string(f)) || exists(f.public()) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Open reads the key. It calls password only if the file is encrypted, and password may be nil.
func (f File) Open(password func() (string, error)) (*Key, error) {
	data, err := textfile.ReadBytes(string(f), maxFileBytes)
	if err != nil {
		return nil, f.readError(err)
	}
	key, err := unlock(data, password)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f, err)
	}
	if err := f.checkPublic(key.id); err != nil {
		return nil, err
	}
	return key, nil
}

func unlock(data []byte, password func() (string, error)) (*Key, error) {
	if isEncrypted(data) {
		if password == nil {
			return nil, ErrLocked
		}
		text, err := password()
		if err != nil {
			return nil, err
		}
		if data, err = decrypt(data, text); err != nil {
			return nil, err
		}
	}
	c, err := parseKeyfile(data)
	if err == nil && c.key == nil {
		return nil, errors.New("it holds an address but no secret; move it away, and restore the key with wallet import")
	}
	return c.key, err
}

func (f File) readError(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w; see wallet list, or make the key with wallet new or wallet import", f, fs.ErrNotExist)
	}
	return err
}

var errMismatch = errors.New("move away the one that is wrong")

// checkPublic refuses a public file of another key, for funds go to the address in it.
func (f File) checkPublic(id account.ID) error {
	if c, err := f.readPublic(); err == nil && c.id != id {
		return fmt.Errorf("%s names %s, but the key is %s; %w", f.public(), c.id, id, errMismatch)
	}
	return nil
}

func (f File) readPublic() (contents, error) {
	data, err := textfile.ReadBytes(f.public(), maxFileBytes)
	if err != nil {
		return contents{}, err
	}
	c, err := parseKeyfile(data)
	if err != nil {
		return contents{}, fmt.Errorf("%s: %w", f.public(), err)
	}
	return c, nil
}

// A Storage says how a key's secret is kept.
type Storage string

const (
	Plain      Storage = "plain"
	Encrypted  Storage = "encrypted"
	Absent     Storage = "absent"
	Unreadable Storage = "unreadable"
)

// An Info is what is known of a key without a password.
type Info struct {
	ID     account.ID     `json:"address,omitzero"`
	Scheme account.Scheme `json:"scheme,omitzero"`
	Secret Storage        `json:"secret"`
}

// Describe needs either the public file or a plain key. Secret is set even with an error.
func (f File) Describe() (Info, error) {
	key, keyErr := f.Open(nil)
	if keyErr == nil {
		return Info{key.id, key.scheme, Plain}, nil
	}
	info := Info{Secret: Unreadable}
	switch {
	case errors.Is(keyErr, ErrLocked):
		info.Secret = Encrypted
	case errors.Is(keyErr, fs.ErrNotExist):
		info.Secret = Absent
	case errors.Is(keyErr, errMismatch):
		return info, keyErr
	}
	c, err := f.readPublic()
	if errors.Is(err, fs.ErrNotExist) {
		return info, keyErr
	}
	info.ID, info.Scheme = c.id, c.scheme
	return info, err
}
