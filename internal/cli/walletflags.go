package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/wallet"
)

// walletFlags choose the keys of a command.
type walletFlags struct {
	wallet       wallet.Wallet
	hotkeyName   string
	passwordFile string
}

const passwordFlag = "wallet-password-file"

func (f *walletFlags) register(set *pflag.FlagSet) {
	set.StringVar(&f.wallet.Name, "wallet-name", wallet.DefaultName, "the wallet's `NAME`")
	set.StringVar(&f.hotkeyName, "wallet-hotkey", wallet.DefaultName, "the `NAME` of its hotkey")
	f.registerPath(set)
	set.StringVar(&f.passwordFile, passwordFlag, "", "a `FILE` with an encrypted key's password (default: ask)")
}

func (f *walletFlags) registerPath(set *pflag.FlagSet) {
	set.StringVar(&f.wallet.Path, "wallet-path", wallet.DefaultPath, "the `DIR` that holds wallets")
}

// The two roles of a key, as the user types them.
const (
	coldkeyRole = "coldkey"
	hotkeyRole  = "hotkey"
)

func (f *walletFlags) hotkey(a *app) (*wallet.Key, error)  { return f.open(a, hotkeyRole) }
func (f *walletFlags) coldkey(a *app) (*wallet.Key, error) { return f.open(a, coldkeyRole) }

// hotkeyID and coldkeyID ask for no password.
func (f *walletFlags) hotkeyID() (account.ID, error)  { return f.id(hotkeyRole) }
func (f *walletFlags) coldkeyID() (account.ID, error) { return f.id(coldkeyRole) }

func (f *walletFlags) file(role string) (wallet.File, error) {
	switch role {
	case coldkeyRole:
		return f.wallet.Coldkey()
	case hotkeyRole:
		return f.wallet.Hotkey(f.hotkeyName)
	}
	// The word is not quoted: it may be a secret, typed in the wrong place.
	return "", errors.New("the argument must be coldkey or hotkey; a secret is never an argument")
}

func (f *walletFlags) open(a *app, role string) (*wallet.Key, error) {
	file, err := f.file(role)
	if err != nil {
		return nil, err
	}
	key, err := file.Open(func() (string, error) {
		if f.passwordFile != "" {
			return readPassword(f.passwordFile)
		}
		if !canAsk() {
			return "", fmt.Errorf("%w; give --%s, or run this on a terminal", wallet.ErrLocked, passwordFlag)
		}
		return a.askSecret(fmt.Sprintf("Password of %s: ", file))
	})
	if info, statErr := os.Stat(string(file)); err == nil && statErr == nil && info.Mode()&0o004 != 0 {
		a.note("Anyone on this machine may read the %s; run: chmod 600 %s", role, shellWord(string(file)))
	}
	return key, f.offerOthers(err)
}

// offerOthers mends the error of a wallet that is missing where others are not, as when its name was left out.
func (f *walletFlags) offerOthers(err error) error {
	if !errors.Is(err, os.ErrNotExist) {
		return err
	}
	wallets, _ := wallet.List(f.wallet.Path) // the first error stands
	var names []string
	for _, w := range wallets {
		names = append(names, w.Name)
	}
	if len(names) == 0 || slices.Contains(names, f.wallet.Name) {
		return err
	}
	return fmt.Errorf("%w. Or give the wallet's name, one of %.200s", err, strings.Join(names, ", "))
}

func (f *walletFlags) id(role string) (account.ID, error) {
	file, err := f.file(role)
	if err != nil {
		return account.ID{}, err
	}
	info, err := describe(file)
	return info.ID, f.offerOthers(err)
}

func describe(file wallet.File) (wallet.Info, error) {
	info, err := file.Describe()
	if errors.Is(err, wallet.ErrLocked) {
		err = fmt.Errorf("%s is encrypted, and %[1]spub.txt is missing; copy that file too, or write in it what wallet address --unlock prints", file)
	}
	return info, err
}
