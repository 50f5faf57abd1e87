package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/textfile"
)

func (a *app) walletCommand() *cobra.Command {
	return commandGroup("wallet", "Make, import and list Bittensor keys, in btcli's files",
		a.walletNewCommand(), a.walletImportCommand(), a.walletListCommand(), a.walletAddressCommand())
}

// A keyRow is a key, as the wallet commands print it.
type keyRow struct {
	Wallet string `json:"wallet"`
	Role   string `json:"role"`
	Name   string `json:"name,omitempty"` // of a hotkey
	wallet.Info
	File  wallet.File `json:"file"`
	Error string      `json:"error,omitempty"`
}

func (f *walletFlags) row(role string) (keyRow, error) {
	row := keyRow{Wallet: f.wallet.Name, Role: role}
	if role == hotkeyRole {
		row.Name = f.hotkeyName
	}
	var err error
	if row.File, err = f.file(role); err == nil {
		row.Info, err = describe(row.File)
	}
	return row, err
}

func (a *app) printKeys(rows []keyRow) error {
	if a.json {
		return a.printJSON(map[string]any{"keys": rows})
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "WALLET\tKEY\tADDRESS\tSCHEME\tSECRET")
	for _, row := range rows {
		address, scheme := row.ID.String(), string(row.Scheme)
		if row.Error != "" {
			address, scheme = "unknown", "unknown"
			defer a.note("%s", row.Error)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", textfile.OneLine(row.Wallet, maxMessage),
			textfile.OneLine(row.Role+" "+row.Name, maxMessage), address, scheme, row.Secret)
	}
	return table.Flush()
}

func (a *app) walletListCommand() *cobra.Command {
	var f walletFlags
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List every wallet's keys, with no password",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New("wallet list takes no argument; name another folder with --wallet-path")
			}
			rows, err := listKeys(f.wallet.Path)
			if err != nil {
				return err
			}
			if len(rows) == 0 && !a.json {
				a.say("There is no wallet in %s. Make one with: %s wallet new", f.wallet.Path, program())
				return nil
			}
			return a.printKeys(rows)
		},
	}
	f.registerPath(cmd.Flags())
	return cmd
}

// listKeys puts a key's error in its row, so that one damaged file hides no other.
func listKeys(path string) ([]keyRow, error) {
	wallets, err := wallet.List(path)
	if err != nil {
		return nil, err
	}
	rows := []keyRow{}
	add := func(row keyRow, err error) {
		if err != nil {
			row.Error = err.Error()
		}
		if !errors.Is(err, fs.ErrNotExist) {
			rows = append(rows, row)
		}
	}
	for _, w := range wallets {
		f := walletFlags{wallet: w}
		add(f.row(coldkeyRole))
		names, err := w.Hotkeys()
		if err != nil {
			add(keyRow{Wallet: w.Name, Role: hotkeyRole, Info: wallet.Info{Secret: wallet.Unreadable}}, err)
		}
		for _, f.hotkeyName = range names {
			add(f.row(hotkeyRole))
		}
	}
	return rows, nil
}

func (a *app) walletAddressCommand() *cobra.Command {
	var f walletFlags
	var unlock bool
	cmd := &cobra.Command{
		Use:   "address [coldkey|hotkey]",
		Short: "Print a key's address: the hotkey's, unless you name the coldkey",
		Example: `  skillforest wallet address coldkey --wallet-name miner
  skillforest wallet address coldkey --unlock`,
		Args: operands(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			role := append(args, hotkeyRole)[0]
			row, err := f.row(role)
			if unlock {
				var key *wallet.Key
				if key, err = f.open(a, role); err == nil {
					row.ID, row.Scheme = key.ID(), key.Scheme()
				}
			}
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(row)
			}
			a.say("%s", row.ID)
			return nil
		},
	}
	f.register(cmd.Flags())
	cmd.Flags().BoolVar(&unlock, "unlock", false, "open the secret key, to prove that the password and the address are right")
	return cmd
}
