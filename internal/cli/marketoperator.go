package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/market/client"
	"skillforest/internal/subnet/market/ledger"
)

func (a *app) marketCheckCommand() *cobra.Command {
	return a.atMarket(coldkeyRole, &cobra.Command{
		Use:     "check",
		Short:   "Add the ledger up, compare it with the chain, and show whose the money is",
		Example: "  skillforest market check --wallet-name market",
	}, func(ctx context.Context, v *visit) error {
		r, err := v.Check(ctx, v.key)
		if err != nil {
			return err
		}
		err = a.result(r, "At block %d the account has %s TAO on the chain, and %s in the ledger.", r.Read.Number, r.OnChain, signedTAO(r.Cash))
		if !a.json {
			table := a.chainTable("WHOSE\tTAO")
			fmt.Fprintf(table, "buyers' balances\t%s\ntracks' escrow\t%s\nminers' pool\t%s\nowed\t%s\noperations\t%s\nbuybacks\t%s\n",
				r.Balances, r.Escrow, r.Pool, r.Owed, signedTAO(r.Operations), r.Buybacks)
			err = table.Flush()
		}
		for _, problem := range r.Problems {
			a.note("%s", problem)
		}
		if len(r.Problems) > 0 {
			return failed("the ledger has %s, and nothing is paid until it has none", counted(len(r.Problems), "problem"))
		}
		return err
	})
}

func (a *app) marketPayCommand() *cobra.Command {
	var spend spendFlags
	var limit taoValue
	cmd := &cobra.Command{
		Use:     "pay",
		Short:   "Send what the market owes, from the machine that has its key",
		Long:    "For the operator: sends what the market owes, if the ledger passes its check.\nRun it again to resume. Always run it on the same machine:\nit never pays twice, but two machines at once could.",
		Example: "  skillforest market pay --daily-cap 100 --wallet-name market",
	}
	cmd.Flags().Var(&limit, "daily-cap", "send no more in any day; it is the most that a stolen hotkey can take")
	first := cmd.Flags().Bool("first", false, "vouch that this key has no transfer in flight, so that a new journal need not wait")
	spend.register(cmd.Flags())
	return a.atMarket(coldkeyRole, cmd, func(ctx context.Context, v *visit) error {
		if limit.Rao == 0 {
			return errors.New("the cap has no default; give --daily-cap, the most TAO to send in a day")
		}
		results, err := v.Pay(ctx, client.Payday{Key: v.key, DailyCap: limit.Rao, First: *first, Confirm: func(orders []ledger.Order) error {
			var total chain.Rao
			for _, o := range orders {
				total += o.Amount
			}
			return spend.confirm(a, "The market owes %s TAO on %s, in %s.", total, v.Network(), counted(len(orders), "payout"))
		}})
		if err != nil && len(results) == 0 {
			return err
		} else if a.json || len(results) == 0 {
			err = errors.Join(err, a.result(map[string]any{"payouts": results}, "Nothing is to be paid."))
		} else {
			table := a.chainTable("PAYOUT\tTO\tTAO\tOUTCOME")
			for _, r := range results {
				fmt.Fprintln(table, marketRow(r.Number, r.To, r.Amount, r.Outcome))
			}
			err = errors.Join(err, table.Flush())
		}
		for _, r := range results {
			if r.Outcome == ledger.Held && err == nil {
				err = unfinished("payout %d is held: %s", r.Number, r.Reason)
			}
		}
		return err
	})
}

func (a *app) marketWithdrawCommand() *cobra.Command {
	var spend spendFlags
	cmd := &cobra.Command{
		Use:     "withdraw FUND AMOUNT ADDRESS",
		Short:   "Have part of operations or buybacks sent with the next payouts",
		Example: "  skillforest market withdraw buybacks 1.5 ADDRESS --wallet-name market",
		Args:    operands(3, 3),
	}
	spend.register(cmd.Flags())
	return a.atMarket(coldkeyRole, cmd, func(ctx context.Context, v *visit) error {
		fund := ledger.Fund(v.args[0])
		if fund != ledger.Operations && fund != ledger.Buybacks {
			return fmt.Errorf("%.40q is not a fund; give %s or %s", fund, ledger.Operations, ledger.Buybacks)
		}
		amount, err := positiveAmount(v.args[1])
		if err != nil {
			return err
		}
		to, err := account.Parse(v.args[2])
		if err != nil {
			return err
		} else if err := spend.confirm(a, "This owes %s TAO of %s to %s.", amount, fund, to); err != nil {
			return err
		}
		moved, err := v.Withdraw(ctx, v.key, fund, to, amount)
		if err != nil {
			return err
		}
		return a.result(moved, "The market owes %s TAO to %s. The next market pay sends it.", moved.Amount, to)
	})
}

func (a *app) marketReconcileCommand() *cobra.Command {
	return a.atMarket(coldkeyRole, &cobra.Command{
		Use:     "reconcile",
		Short:   "Book to operations what the chain has more, or less, than the ledger",
		Example: "  skillforest market reconcile --wallet-name market",
	}, func(ctx context.Context, v *visit) error {
		r, err := v.Reconcile(ctx, v.key)
		if err != nil {
			return err
		}
		return a.result(r, "The ledger now agrees with the chain. Operations changed by %s TAO.", signedTAO(r.Gain))
	})
}

func (a *app) marketWriteOffCommand() *cobra.Command {
	return a.atMarket(coldkeyRole, &cobra.Command{
		Use:     "write-off ADDRESS",
		Short:   "Have operations bear what an address was overpaid",
		Example: "  skillforest market write-off ADDRESS --wallet-name market",
		Args:    operands(1, 1),
	}, func(ctx context.Context, v *visit) error {
		payee, err := account.Parse(v.args[0])
		if err != nil {
			return err
		}
		moved, err := v.WriteOff(ctx, v.key, payee)
		if err != nil {
			return err
		}
		return a.result(moved, "Operations bore %s TAO.", moved.Amount)
	})
}

func (a *app) marketContributeCommand() *cobra.Command {
	var spend spendFlags
	cmd := &cobra.Command{
		Use:     "contribute",
		Short:   "Give operations what another wallet of yours has sent the market",
		Example: "  skillforest market contribute --wallet-name operator",
	}
	spend.register(cmd.Flags())
	return a.atMarket(coldkeyRole, cmd, func(ctx context.Context, v *visit) error {
		p, err := v.Position(ctx, v.key)
		if err == nil && p.Balance > 0 {
			err = spend.confirm(a, "This gives the balance of %s, %s TAO, to the market's operator for good.", v.key.ID(), p.Balance)
		}
		if err != nil {
			return err
		}
		moved, err := v.Contribute(ctx, v.key)
		if err != nil {
			return err
		}
		return a.result(moved, "Operations has %s TAO more.", moved.Amount)
	})
}
