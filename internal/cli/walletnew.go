package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/wallet"
)

// saveFlags are those of the commands that write a key.
type saveFlags struct {
	walletFlags
	scheme                    string
	noPassword, encryptHotkey bool
}

func (f *saveFlags) register(set *pflag.FlagSet) {
	f.walletFlags.register(set)
	set.StringVar(&f.scheme, "scheme", string(account.Sr25519), "the `KIND` of key: sr25519 or ed25519")
	set.BoolVar(&f.noPassword, "no-password", false, "store the coldkey plain, as for a test")
	set.BoolVar(&f.encryptHotkey, "encrypt-hotkey", false, "encrypt the hotkey too; a daemon then needs its password")
}

func (f *saveFlags) encrypts(role string) bool {
	return role == coldkeyRole && !f.noPassword || role == hotkeyRole && f.encryptHotkey
}

// check finds what would stop the keys being saved, before anything is asked or written.
func (f *saveFlags) check(roles []string) error {
	for _, role := range roles {
		file, err := f.file(role)
		if err != nil {
			return err
		}
		if err := file.Vacant(); err != nil {
			return fmt.Errorf("%w with %s", err, map[string]string{coldkeyRole: "--wallet-name", hotkeyRole: "--wallet-hotkey"}[role])
		}
	}
	switch {
	case f.scheme != string(account.Sr25519) && f.scheme != string(account.Ed25519):
		return errors.New("--scheme must be sr25519 or ed25519")
	case f.noPassword && (f.passwordFile != "" || f.encryptHotkey):
		return fmt.Errorf("--no-password goes with neither --%s nor --encrypt-hotkey; drop one", passwordFlag)
	}
	return nil
}

// password gives the one password of those roles that are encrypted.
func (f *saveFlags) password(a *app, roles []string) (string, error) {
	switch {
	case !slices.ContainsFunc(roles, f.encrypts):
		return "", nil
	case f.passwordFile != "":
		return readPassword(f.passwordFile)
	case !canAsk() && f.encryptHotkey:
		return "", fmt.Errorf("there is no terminal to ask for a password; give --%s", passwordFlag)
	case !canAsk():
		return "", fmt.Errorf("there is no terminal to ask for the coldkey's password; give --%s, or --no-password", passwordFlag)
	}
	password, err := a.askSecret("Choose a password:")
	if err != nil {
		return "", err
	}
	if password == "" {
		return "", errors.New("the password is empty; choose one, or give --no-password")
	}
	again, err := a.askSecret("Type it again:")
	if err == nil && again != password {
		return "", errors.New("the passwords differ, so nothing was written; run this again")
	}
	return password, err
}

func (f *saveFlags) save(role string, key *wallet.Key, password string) (keyRow, error) {
	file, err := f.file(role)
	if err != nil {
		return keyRow{}, err
	}
	if !f.encrypts(role) {
		password = ""
	}
	if err := file.Save(key, password); err != nil {
		return keyRow{}, err
	}
	return f.row(role)
}

func (a *app) walletNewCommand() *cobra.Command {
	var f saveFlags
	cmd := &cobra.Command{
		Use:   "new [coldkey|hotkey]",
		Short: "Make a hotkey, and a coldkey if the wallet has none; or only the key that you name",
		Example: `  skillforest wallet new --wallet-name miner
  skillforest wallet new --wallet-name miner --wallet-hotkey second
  skillforest wallet new --wallet-name test --no-password`,
		Args: operands(0, 1),
		RunE: func(_ *cobra.Command, roles []string) error { return a.walletNew(&f, roles) },
	}
	f.register(cmd.Flags())
	return cmd
}

func (a *app) walletNew(f *saveFlags, roles []string) error {
	if len(roles) == 0 {
		roles = []string{hotkeyRole}
		if coldkey, err := f.wallet.Coldkey(); err == nil && !coldkey.Exists() {
			roles = []string{coldkeyRole, hotkeyRole}
		}
	}
	if err := f.check(roles); err != nil {
		return err
	}
	for _, role := range roles {
		if file, _ := f.file(role); file.Exists() {
			return fmt.Errorf("%spub.txt holds the address of a %s already; import its secret, or choose another name", file, role)
		}
	}
	password, err := f.password(a, roles)
	if err != nil {
		return err
	}
	// A mnemonic is for a person's eyes. Anywhere else it would end in a log.
	screen, isFile := a.stderr.(*os.File)
	watched := canAsk() && isFile && term.IsTerminal(int(screen.Fd()))
	var rows []keyRow
	for _, role := range roles {
		key, err := wallet.Generate(account.Scheme(f.scheme))
		if err != nil {
			return err
		}
		row, err := f.save(role, key, password)
		if err != nil {
			return err
		}
		rows = append(rows, row)
		if watched {
			fmt.Fprintf(screen, "Write down the %s's mnemonic. Whoever has it has the key.\n\n  %s\n\n", role, key.Mnemonic())
		} else {
			a.note("Back up %s: a mnemonic is shown only on a terminal.", row.File)
		}
	}
	return a.printKeys(rows)
}

func (a *app) walletImportCommand() *cobra.Command {
	const secretFlag = "secret-file"
	var f saveFlags
	var secretFile string
	cmd := &cobra.Command{
		Use:   "import coldkey|hotkey",
		Short: "Restore a key from its mnemonic, or from its seed in hex",
		Example: `  skillforest wallet import coldkey --wallet-name miner
  skillforest wallet import hotkey --wallet-name validator --secret-file words.txt`,
		Args: operands(1, 1),
		RunE: func(_ *cobra.Command, roles []string) error {
			var secret string
			err := f.check(roles)
			switch {
			case err != nil:
			case secretFile != "":
				secret, err = readSecret(secretFlag, secretFile)
			case canAsk():
				secret, err = a.askSecret("Mnemonic or seed, on one line:")
			default:
				err = fmt.Errorf("there is no terminal to ask for the mnemonic; give --%s", secretFlag)
			}
			if err != nil {
				return err
			}
			return a.walletImport(&f, roles[0], secret)
		},
	}
	f.register(cmd.Flags())
	cmd.Flags().StringVar(&secretFile, secretFlag, "", "a `FILE` with the mnemonic or seed (default: ask)")
	return cmd
}

func (a *app) walletImport(f *saveFlags, role, secret string) error {
	key, err := wallet.FromSecret(secret, account.Scheme(f.scheme))
	if err != nil {
		return err
	}
	password, err := f.password(a, []string{role})
	if err != nil {
		return err
	}
	row, err := f.save(role, key, password)
	if err != nil {
		return err
	}
	return a.printKeys([]keyRow{row})
}
