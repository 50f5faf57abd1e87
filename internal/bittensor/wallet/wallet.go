package wallet

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"skillforest/internal/textfile"
)

// btcli's defaults.
const (
	DefaultPath = "~/.bittensor/wallets"
	DefaultName = "default" // of a wallet, and of a hotkey
)

// A Wallet is the folder Path/Name: one coldkey and any number of hotkeys, of
// which a machine need hold only the files that it uses. Path may start with ~/.
type Wallet struct{ Path, Name string }

const (
	publicSuffix = "pub.txt"
	lockSuffix   = ".lock" // btcli does not list such a file as a hotkey
	maxNameBytes = 128
)

// Coldkey is the place of the key that holds the wallet's funds.
func (w Wallet) Coldkey() (File, error) {
	dir, err := w.dir()
	return File(filepath.Join(dir, "coldkey")), err
}

// Hotkey is the place of a key that mines or validates.
func (w Wallet) Hotkey(name string) (File, error) {
	dir, err := w.dir()
	if err != nil {
		return "", err
	}
	if err := checkName("hotkey", name); err != nil {
		return "", err
	}
	if strings.HasSuffix(name, publicSuffix) || strings.HasSuffix(name, lockSuffix) {
		return "", fmt.Errorf("a hotkey's name cannot end in %s or %s, as the files beside one do; choose another", publicSuffix, lockSuffix)
	}
	return File(filepath.Join(dir, "hotkeys", name)), nil
}

// Hotkeys names the hotkeys that have either of their files, in order.
func (w Wallet) Hotkeys() ([]string, error) {
	dir, err := w.dir()
	if err != nil {
		return nil, err
	}
	return names(filepath.Join(dir, "hotkeys"), func(entry string) (string, bool) {
		name := strings.TrimSuffix(entry, publicSuffix)
		_, err := w.Hotkey(name)
		return name, err == nil
	})
}

// List gives the wallets below path, in order.
func List(path string) ([]Wallet, error) {
	root, err := expand(path)
	if err != nil {
		return nil, err
	}
	found, err := names(root, func(entry string) (string, bool) {
		info, err := os.Stat(filepath.Join(root, entry))
		return entry, err == nil && info.IsDir() && checkName("wallet", entry) == nil
	})
	var wallets []Wallet
	for _, name := range found {
		wallets = append(wallets, Wallet{path, name})
	}
	return wallets, err
}

func names(dir string, choose func(entry string) (name string, ok bool)) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, textfile.PathError(dir, err)
	}
	var chosen []string
	for _, entry := range entries {
		if name, ok := choose(entry.Name()); ok {
			chosen = append(chosen, name)
		}
	}
	slices.Sort(chosen)
	return slices.Compact(chosen), nil
}

func (w Wallet) dir() (string, error) {
	if err := checkName("wallet", w.Name); err != nil {
		return "", err
	}
	root, err := expand(w.Path)
	return filepath.Join(root, w.Name), err
}

func checkName(of, name string) error {
	if name == "" || name[0] == '.' || len(name) > maxNameBytes ||
		strings.ContainsAny(name, `/\`) || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("%.40q cannot name a %s; give 1 to %d bytes, with no slash and no dot at the start", name, of, maxNameBytes)
	}
	return nil
}

func expand(path string) (string, error) {
	if path == "" {
		return "", errors.New("the wallets' path is empty; name a folder, such as " + DefaultPath)
	}
	if path != "~" && !strings.HasPrefix(path, "~/") {
		return path, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%s: %w; give the wallets' path in full", path, err)
	}
	return filepath.Join(home, path[1:]), nil
}
