package cli

import (
	"context"
	"fmt"
	"strconv"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"skillforest/internal/subnet/evaluation"
)

// A keyAction works on the keys of the validator that the configuration names.
type keyAction func(ctx context.Context, accounts *evaluation.Accounts, c evaluation.Config, args []string) error

func (a *app) keyCommand(f *validatorFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "key",
		Short:   "Manage customers' API keys, even while the validator runs",
		Example: "  skillforest validator key new \"Acme\" --config my-validator/validator.toml",
		Args:    noOperands,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	add := func(use, short string, words int, do keyAction) {
		cmd.AddCommand(&cobra.Command{Use: use, Short: short, Args: operands(words, words), RunE: func(cmd *cobra.Command, args []string) error {
			c, err := f.read()
			if err != nil {
				return err
			}
			accounts, err := evaluation.OpenAccounts(cmd.Context(), c.Data)
			if err != nil {
				return err
			}
			defer accounts.Close()
			return do(cmd.Context(), accounts, c.API.WithDefaults(), args)
		}})
	}
	add("new NAME", "Make a key with the free credits, and print its secret", 1, func(ctx context.Context, accounts *evaluation.Accounts, c evaluation.Config, args []string) error {
		return a.printSecret(accounts.NewKey(ctx, args[0], *c.FreeCredits))
	})
	add("rotate ID", "Give a key a new secret, and let it in again if it was revoked", 1, func(ctx context.Context, accounts *evaluation.Accounts, _ evaluation.Config, args []string) error {
		return a.printSecret(accounts.Rotate(ctx, args[0]))
	})
	add("revoke ID", "Shut a key out", 1, func(ctx context.Context, accounts *evaluation.Accounts, _ evaluation.Config, args []string) error {
		k, err := accounts.Revoke(ctx, args[0])
		if err != nil {
			return err
		}
		return a.result(k, "%s (%s) is revoked. It keeps its %s, in case you rotate it.", k.ID, k.Name, counted(int(k.Credits), "credit"))
	})
	add("grant ID CREDITS", "Add credits to a key", 2, func(ctx context.Context, accounts *evaluation.Accounts, _ evaluation.Config, args []string) error {
		credits, err := strconv.ParseInt(args[1], 10, 64)
		if err != nil {
			return fmt.Errorf("%.40q is not a number of credits; give a whole one, such as 500", args[1])
		}
		k, err := accounts.Grant(ctx, args[0], credits, "")
		if err != nil {
			return err
		}
		return a.result(k, "%s (%s) now has %s.", k.ID, k.Name, counted(int(k.Credits), "credit"))
	})
	add("list", "List the keys", 0, a.listKeys)
	return cmd
}

func (a *app) printSecret(k evaluation.Key, secret string, err error) error {
	if err != nil {
		return err
	}
	a.note("%s (%s) has %s. Its secret is kept nowhere, so hand it over now:", k.ID, k.Name, counted(int(k.Credits), "credit"))
	return a.result(struct {
		evaluation.Key
		Secret string `json:"secret"`
	}{k, secret}, "%s", secret)
}

func (a *app) listKeys(ctx context.Context, accounts *evaluation.Accounts, _ evaluation.Config, _ []string) error {
	keys, err := accounts.Keys(ctx)
	if err != nil {
		return err
	} else if a.json || len(keys) == 0 {
		return a.result(map[string]any{"keys": keys}, "There are no keys. Make one with: %s validator key new NAME", program())
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tCREDITS\tMADE\tSTATE\tNAME")
	for _, k := range keys {
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\n", k.ID, k.Credits, k.CreatedAt.Format("2006-01-02"), map[bool]string{false: "active", true: "revoked"}[k.Revoked], k.Name)
	}
	return table.Flush()
}
