package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/subnet/market"
	"skillforest/internal/subnet/market/client"
	"skillforest/internal/subnet/market/ledger"
	"skillforest/internal/subnet/miner"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/textfile"
)

func (a *app) marketCommand() *cobra.Command {
	var all []*cobra.Command
	var groups []*cobra.Group
	for _, g := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Anyone:", []*cobra.Command{a.marketStatusCommand(), a.marketListCommand(), a.marketTracksCommand(), a.marketAccountCommand(), a.marketStatementCommand()}},
		{"Buyers:", []*cobra.Command{a.marketBuyCommand(), a.marketCreditsCommand(), a.marketSubscribeCommand(), a.marketCollectCommand(), a.marketCancelCommand(), a.marketRefundCommand()}},
		{"Sellers:", []*cobra.Command{a.marketSellCommand(), a.marketUnlistCommand()}},
		{"The operator:", []*cobra.Command{a.marketCheckCommand(), a.marketPayCommand(), a.marketWithdrawCommand(), a.marketReconcileCommand(), a.marketWriteOffCommand(), a.marketContributeCommand()}},
		{"The subnet's owner:", []*cobra.Command{a.marketAdoptCommand(), a.marketBurnCommand()}},
	} {
		for _, cmd := range g.commands {
			cmd.GroupID = g.title
		}
		all, groups = append(all, g.commands...), append(groups, &cobra.Group{ID: g.title, Title: g.title})
	}
	cmd := commandGroup("market", "Sell and buy skills, fund tracks, and pay out revenue", all...)
	cmd.AddGroup(groups...)
	return cmd
}

// A visit is one market command's.
type visit struct {
	*client.Client
	args   []string
	set    *pflag.FlagSet
	subnet subnetFlags
	// key is the wallet's, in the role that the command signs with.
	key *wallet.Key
}

// command is another market command, ready to paste.
func (v *visit) command(words string, repeat ...string) string {
	return v.subnet.command(v.set, "market "+words, repeat...)
}

// atMarket makes cmd run do at the market. With a role, it opens that key of the wallet.
func (a *app) atMarket(role string, cmd *cobra.Command, do func(context.Context, *visit) error) *cobra.Command {
	v, keys := &visit{set: cmd.Flags()}, new(walletFlags)
	v.set.SortFlags = false
	v.subnet.register(v.set)
	if keys.register(v.set); role == "" { // it needs no wallet, and takes the flags that its neighbours were given
		v.set.VisitAll(func(f *pflag.Flag) { f.Hidden = strings.HasPrefix(f.Name, "wallet-") })
	}
	if cmd.Args == nil {
		cmd.Args = noOperands
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		kept, err := journal()
		if v.args = args; err == nil && role != "" {
			v.key, err = keys.open(a, role)
		}
		if err != nil {
			return err
		}
		return v.subnet.asMiner(ctx, a, func(m miner.Miner) (err error) {
			if v.Client, err = client.Dial(ctx, m, kept); err == nil {
				err = do(ctx, v)
			} else if errors.Is(err, rules.ErrNone) && !v.set.Changed("network") {
				return errors.New("the default network is your own local chain, where this subnet has no rules; give the market's --network and --netuid, which its dashboard shows")
			}
			if _, passing := errors.AsType[client.Unfinished](err); passing {
				return unfinished("%w; run the same command again, which pays nothing twice", err)
			}
			return err
		})
	}
	return cmd
}

// taoValue is a flag in whole TAO.
type taoValue struct{ chain.Rao }

func (v *taoValue) Type() string { return "TAO" }

func (v *taoValue) Set(text string) (err error) {
	v.Rao, err = positiveAmount(text)
	return err
}

func signedTAO(rao int64) string {
	if rao < 0 {
		return "-" + chain.Rao(-rao).String()
	}
	return chain.Rao(rao).String()
}

// marketRow makes each cell safe to print, since the market's text is a stranger's.
func marketRow(cells ...any) string {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = textfile.OneLine(fmt.Sprint(cell), market.MaxDescription)
	}
	return strings.Join(texts, "\t")
}

func (a *app) marketStatusCommand() *cobra.Command {
	return a.atMarket("", &cobra.Command{
		Use:     "status",
		Short:   "Show the stage, the revenue, and what burns",
		Example: "  skillforest market status --netuid 2",
	}, func(ctx context.Context, v *visit) error {
		stage := market.StageOf(v.View.Board, v.View.History)
		var revenue *ledger.Revenue
		theirs, err := v.Stage(ctx)
		if err == nil {
			stage.Selling, stage.Burned, revenue = theirs.Selling, theirs.Burned, new(ledger.Revenue)
			*revenue, err = v.Revenue(ctx, 0, 0)
		}
		if err != nil {
			revenue = nil
			a.note("warning: %v", err)
		}
		if a.json {
			return a.printJSON(struct {
				market.Stage
				Revenue *ledger.Revenue `json:"revenue"`
			}{stage, revenue})
		}
		t := v.Terms
		a.say("Stage %d of 3: %s.", stage.Number, stage.Name)
		a.say("Buyers pay %s. The validator %s operates the market.", t.Account, t.Operator)
		a.say("Revenue goes %d%% to miners, %d%% to operations and %d%% to buybacks.", t.Split.Miners, t.Split.Operations, t.Split.Buybacks)
		if c := stage.Coverage; stage.Number == rules.Burning && c != nil {
			a.say("The stage burns %.1f%% of miners' earnings until epoch %d. %s", 100*stage.Burn.Float(), c.UntilEpoch, describeCoverage(*c))
			if r, err := v.Revenue(ctx, c.FirstBlock, c.LastBlock); err == nil && r.Complete && r.Miners != c.Revenue {
				a.note("warning: for those blocks the ledger has %s TAO, and not what the owner states", r.Miners)
			}
		} else if stage.Number == rules.Burning {
			a.say("The stage burns nothing, as the owner has no statement of revenue in force.")
		}
		if revenue != nil {
			a.say("Revenue so far is %s TAO, of which miners earned %s.", revenue.Total, revenue.Miners)
			a.say("%s", stage.Cost())
		}
		return nil
	})
}

func (a *app) marketAccountCommand() *cobra.Command {
	return a.atMarket(coldkeyRole, &cobra.Command{
		Use:     "account",
		Short:   "Show your balance at the market, your invoices, and what you are owed",
		Example: "  skillforest market account --wallet-name mine",
	}, func(ctx context.Context, v *visit) error {
		p, err := v.Position(ctx, v.key)
		if err != nil {
			return err
		} else if a.json {
			return a.printJSON(p)
		}
		a.say("As of block %d, %s has a balance of %s TAO, and is owed %s.", p.Read, v.key.ID(), p.Balance, p.Owed)
		if p.Overpaid > 0 {
			a.say("It was overpaid %s TAO, which comes off what it is owed next.", p.Overpaid)
		}
		if len(p.Invoices)+len(p.Payouts) == 0 {
			return nil
		}
		table := a.chainTable("BLOCK\tWHAT\tTAO\tSTATE\tDUE\tFOR")
		for _, inv := range p.Invoices {
			fmt.Fprintln(table, marketRow(inv.OpenedAt, inv.Purpose, inv.Amount, inv.State, inv.Due, goodsOf(inv)))
		}
		for _, payout := range p.Payouts {
			fmt.Fprintln(table, marketRow(payout.CutAt, "payout", payout.Amount, payout.State, "-", "-"))
		}
		return table.Flush()
	})
}

// goodsOf gives what other commands know an invoice's goods by: a listing's ID, a track's name or a key's ID.
func goodsOf(inv ledger.Invoice) string {
	if inv.Purpose == ledger.Skill {
		return fmt.Sprintf("%.12s", inv.Reference)
	}
	name, _, _ := strings.Cut(inv.Reference, " ")
	return name
}

func (a *app) marketStatementCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "statement",
		Short:   "Write your statement as CSV; the market's own account gets everyone's",
		Example: "  skillforest market statement --wallet-name mine --out statement.csv",
	}
	out := cmd.Flags().String("out", "", "write it to `FILE` (default: standard output)")
	return a.atMarket(coldkeyRole, cmd, func(ctx context.Context, v *visit) error {
		data, err := v.Statement(ctx, v.key)
		switch {
		case err != nil:
			return err
		case *out != "":
			if err := os.WriteFile(*out, data, 0o600); err != nil {
				return textfile.PathError(*out, err)
			}
			return a.result(map[string]any{"path": *out}, "Wrote %s.", *out)
		case a.json:
			return a.printJSON(map[string]any{"csv": string(data)})
		}
		for line := range strings.Lines(string(data)) {
			a.say("%s", line)
		}
		return nil
	})
}
