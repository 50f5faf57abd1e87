package wallet

import (
	"bytes"
	"crypto/rand"
	"errors"
	"runtime/debug"

	"golang.org/x/crypto/argon2"
	"golang.org/x/crypto/nacl/secretbox"
)

const (
	naclPrefix = "$NACL"
	nonceSize  = 24
	// btcli gives every file this salt.
	salt = "\x13\x71\x83\xdf\xf1\x5a\x09\xbc\x9c\x90\xb5\x51\x87\x39\xe9\xb1"
)

// ErrPassword is the error of a password that does not open a file.
var ErrPassword = errors.New("the password is wrong, or the file is damaged")

// stretch takes seconds and 512 MiB, so most tests replace it.
var stretch = func(password string) *[32]byte {
	defer debug.FreeOSMemory()
	return (*[32]byte)(argon2.Key([]byte(password), []byte(salt), 8, 512<<10, 1, 32))
}

func isEncrypted(data []byte) bool { return bytes.HasPrefix(data, []byte(naclPrefix)) }

func encrypt(plain []byte, password string) []byte {
	var nonce [nonceSize]byte
	rand.Read(nonce[:])
	return secretbox.Seal(append([]byte(naclPrefix), nonce[:]...), plain, &nonce, stretch(password))
}

func decrypt(data []byte, password string) ([]byte, error) {
	box := data[len(naclPrefix):]
	if len(box) < nonceSize+secretbox.Overhead {
		return nil, errors.New("it is cut short; restore it from a backup, or with wallet import")
	}
	plain, ok := secretbox.Open(nil, box[nonceSize:], (*[nonceSize]byte)(box), stretch(password))
	if !ok {
		return nil, ErrPassword
	}
	return plain, nil
}
