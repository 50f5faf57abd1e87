package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/miner"
)

func (a *app) statusCommand() *cobra.Command {
	var subnet subnetFlags
	var keys walletFlags
	cmd := &cobra.Command{
		Use:   "status [HOTKEY]",
		Short: "Say where each of a miner's entries stands, and why",
		Long:  "Asks the chain and every validator about a hotkey: the address given, or else the\nwallet's. It needs no secret key.",
		Example: `  skillforest status --wallet-name mine
  skillforest status 5GrwvaEF5zXb26Fz9rcQpDWS57CtERHpNehXCPcNoHGKutQY`,
		Args: operands(0, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var hotkey account.ID
			if len(args) == 0 {
				hotkey, err = keys.hotkeyID()
			} else {
				hotkey, err = account.Parse(args[0])
			}
			if err := cmp.Or(err, subnet.needChain()); err != nil {
				return err
			}
			return subnet.asMiner(cmd.Context(), a, func(m miner.Miner) error {
				status, err := m.Status(cmd.Context(), hotkey)
				if err != nil {
					return err
				}
				if err := addFees(cmd.Context(), m, status.Entries); err != nil {
					status.Warnings = append(status.Warnings, "a track's fee is not shown: "+err.Error())
				}
				if err := a.printStatus(status); err != nil {
					return err
				}
				if status.Neuron == nil && status.Round > 0 && len(args) == 0 {
					a.note("Register it with: %s", subnet.command(cmd.Flags(), "chain register", walletChoice...))
				}
				return nil
			})
		},
	}
	subnet.register(cmd.Flags())
	keys.register(cmd.Flags())
	return cmd
}

func (a *app) printStatus(s miner.Status) (err error) {
	for _, w := range s.Warnings {
		a.note("warning: %s", w)
	}
	if a.json {
		err = a.printJSON(s)
	} else {
		_, err = fmt.Fprint(a.stdout, s.Text())
	}
	if err == nil && len(s.Entries) > 0 && !slices.ContainsFunc(s.Validators, func(v miner.Asked) bool { return v.Answered }) {
		return unfinished("no validator answered; try again later")
	}
	return err
}
