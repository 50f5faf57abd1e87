package wallet

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"skillforest/internal/bittensor/account"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func vacant(t *testing.T) File { return must(Wallet{t.TempDir(), "w"}.Hotkey("h")) }

func TestEncryptedKey(t *testing.T) {
	file, key := vacant(t), must(FromSecret(devPhrase, account.Ed25519))
	check(t, file.Save(key, "right"))
	for _, path := range []string{string(file), file.public()} {
		data := must(os.ReadFile(path))
		if bytes.Contains(data, []byte("bottom")) || bytes.Contains(data, []byte(devSeed)) || must(os.Stat(path)).Mode() != 0o600 {
			t.Errorf("%s gives the secret away, or has another mode", path)
		}
	}
	if info := must(file.Describe()); info != (Info{key.ID(), account.Ed25519, Encrypted}) {
		t.Errorf("described as %+v", info)
	}
	if _, err := file.Open(nil); !errors.Is(err, ErrLocked) {
		t.Errorf("with no password: %v", err)
	}
	if _, err := file.Open(typed("wrong")); !errors.Is(err, ErrPassword) {
		t.Errorf("with a wrong password: %v", err)
	}
	if must(file.Open(typed("right"))).Mnemonic() != devPhrase {
		t.Error("another key opens")
	}
	if bytes.Equal(encrypt(nil, "right"), encrypt(nil, "right")) {
		t.Error("a nonce is used twice")
	}
}

func TestEitherFileGivesTheAddress(t *testing.T) {
	key := FromSeed([32]byte{1})
	for suffix, want := range map[string]Storage{"": Absent, publicSuffix: Plain} {
		file := vacant(t)
		check(t, file.Save(key, ""))
		check(t, os.Remove(string(file)+suffix))
		if info := must(file.Describe()); info.ID != key.ID() || info.Secret != want {
			t.Errorf("without %q: %+v", suffix, info)
		}
	}
	if _, err := vacant(t).Describe(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("with neither: %v", err)
	}
}

func TestPublicFileOfAnotherKey(t *testing.T) {
	file, key, other := vacant(t), FromSeed([32]byte{1}), FromSeed([32]byte{2})
	check(t, create(file.public(), []byte(key.ID().String()+"\n")))
	refuses(t, file.Save(other, ""), "names "+key.ID().String())
	check(t, file.Save(key, ""))
	check(t, os.WriteFile(file.public(), []byte(other.ID().String()), 0o600))
	_, err := file.Open(nil)
	refuses(t, err, "the one that is wrong")
	_, err = file.Describe()
	refuses(t, err, "the one that is wrong")
}

func TestOneOfManyWritersWins(t *testing.T) {
	file := vacant(t)
	errs := make([]error, 16)
	var writers sync.WaitGroup
	for i := range errs {
		writers.Go(func() { errs[i] = file.Save(FromSeed([32]byte{byte(i)}), "") })
	}
	writers.Wait()
	saved := must(file.Open(nil)).ID()
	for i, err := range errs {
		if won := FromSeed([32]byte{byte(i)}).ID() == saved; won != (err == nil) {
			t.Errorf("writer %d: won is %v, but its error is %v", i, won, err)
		}
	}
	if left := must(os.ReadDir(filepath.Dir(string(file)))); len(left) != 2 {
		t.Errorf("the folder holds %v", left)
	}
}

func TestCreateReplacesNothing(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "file"), []byte("old"), 0o600))
	check(t, os.Symlink("elsewhere", filepath.Join(dir, "link")))
	for _, name := range []string{"file", "link"} {
		if err := create(filepath.Join(dir, name), []byte("new")); !errors.Is(err, fs.ErrExist) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if string(must(os.ReadFile(filepath.Join(dir, "file")))) != "old" || len(must(os.ReadDir(dir))) != 2 {
		t.Error("something was written")
	}
}

func TestNamesStayInTheFolder(t *testing.T) {
	for _, name := range []string{"", ".", "..", "../x", "a/b", `a\b`, "/etc", "a\x00", "a\n", strings.Repeat("n", 129)} {
		_, err := Wallet{"p", name}.Coldkey()
		refuses(t, err, "cannot name a wallet")
		_, err = Wallet{"p", "w"}.Hotkey(name)
		refuses(t, err, "cannot name a hotkey")
	}
	_, err := Wallet{"p", "w"}.Hotkey("defaultpub.txt")
	refuses(t, err, "cannot end in")
	t.Setenv("HOME", "/home/me")
	if file := must(Wallet{DefaultPath, "my wället"}.Hotkey(DefaultName)); file != "/home/me/.bittensor/wallets/my wället/hotkeys/default" {
		t.Errorf("got %s", file)
	}
}

func TestList(t *testing.T) {
	root := t.TempDir()
	for _, path := range []string{"b/hotkeys/x", "b/hotkeys/xpub.txt", "b/hotkeys/x1", "b/hotkeys/wpub.txt", "b/hotkeys/x.lock",
		"b/hotkeys/.DS_Store", "a/coldkey", ".git/config", "notes.txt"} {
		check(t, create(filepath.Join(root, path), nil))
	}
	wallets := must(List(root))
	if !slices.Equal(wallets, []Wallet{{root, "a"}, {root, "b"}}) {
		t.Fatalf("got %v", wallets)
	}
	if a, b := must(wallets[0].Hotkeys()), must(wallets[1].Hotkeys()); a != nil || !slices.Equal(b, []string{"w", "x", "x1"}) {
		t.Errorf("got %q and %q", a, b)
	}
}
