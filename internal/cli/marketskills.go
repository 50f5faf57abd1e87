package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"skillforest/internal/arena/submission"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/challenge/premium"
	"skillforest/internal/subnet/market"
	"skillforest/internal/subnet/market/client"
	"skillforest/internal/subnet/market/ledger"
)

func (a *app) marketListCommand() *cobra.Command {
	return a.atMarket("", &cobra.Command{
		Use:     "list",
		Short:   "Show the skills on sale, with their scores and prices",
		Example: "  skillforest market list --netuid 2",
	}, func(ctx context.Context, v *visit) error {
		listings, err := v.Listings(ctx)
		if err != nil {
			return err
		} else if a.json || len(listings) == 0 {
			return a.result(map[string]any{"listings": listings}, "No skill is on sale.")
		}
		table := a.chainTable("ID\tSKILL\tSCORE\tLIFT\t95% INTERVAL\tTASKS\tROUND\tTAO\tSALES\tRESEMBLES\tDESCRIPTION")
		for _, l := range listings {
			fmt.Fprintln(table, marketRow(l.ID[:12], l.Name, fmt.Sprintf("%.3f", l.Score.Float()), fmt.Sprintf("%+.3f", l.Lift.Float()), liftInterval(l), l.Tasks, l.Round, l.Price, l.Sales, likeness(l), cmp.Or(l.Description, "-")))
		}
		return table.Flush()
	})
}

func liftInterval(l market.Listing) string {
	if i := l.LiftInterval; i != nil {
		return fmt.Sprintf("%+.3f to %+.3f", i.Low.Float(), i.High.Float())
	}
	return "-"
}

func (a *app) tellHowSure(l market.Listing) {
	switch i := l.LiftInterval; {
	case i == nil:
		a.note("warning: the operator ran it on %s in its last round, which is too few to show that it helps", counted(l.Tasks, "task"))
	case i.Low <= 0:
		a.note("warning: on the operator's %d tasks, the 95%% interval of its lift is %s, so it may not help", l.Tasks, liftInterval(l))
	default:
		a.note("On the operator's %d tasks, the 95%% interval of its lift is %s.", l.Tasks, liftInterval(l))
	}
}

func likeness(l market.Listing) string {
	if r := l.Resembles; r != nil {
		return fmt.Sprintf("%d%% of %s/%.12s", r.Percent, r.Challenge, r.ID)
	}
	return "-"
}

func (a *app) warnOfLikeness(l market.Listing) {
	if r := l.Resembles; r != nil && r.Challenge == premium.Slug {
		a.note("warning: this skill holds %d%% of the instructions of the earlier listing %.12s", r.Percent, r.ID)
	} else if r != nil {
		a.note("warning: this skill holds %d%% of the instructions of entry %.12s in %s, which was published for free", r.Percent, r.ID, r.Challenge)
	}
}

// offered gives the digest of a skill's files, or of a listing by its ID.
func (v *visit) offered(ctx context.Context) (string, error) {
	if _, err := os.Stat(v.args[0]); err != nil && client.IsID(v.args[0]) {
		l, err := v.Listing(ctx, v.args[0])
		return l.Digest, err
	}
	s, err := submission.Load(v.args[0])
	if err != nil {
		return "", err
	}
	return s.Digest, nil
}

func (a *app) marketSellCommand() *cobra.Command {
	var price taoValue
	cmd := &cobra.Command{
		Use:     "sell PATH|ID",
		Short:   "List a skill that a round has measured, or change its listing",
		Long:    "First submit the skill with --challenge premium, and wait for a round. Your hotkey\nsigns the listing, and its coldkey is paid.",
		Example: "  skillforest market sell my-skill --price 2.5 --description \"Checks who is asking\" --wallet-name mine",
		Args:    operands(1, 1),
	}
	cmd.Flags().Var(&price, "price", "what a buyer pays (default: as it is)")
	description := cmd.Flags().String("description", "", "a line of public `TEXT` (default: as it is)")
	return a.atMarket(hotkeyRole, cmd, func(ctx context.Context, v *visit) error {
		digest, err := v.offered(ctx)
		if err != nil {
			return err
		}
		l, err := v.Offer(ctx, v.key, digest, func(o *market.Offer) {
			if o.Price = cmp.Or(price.Rao, o.Price); v.set.Changed("description") {
				o.Description = *description
			}
		})
		if err != nil {
			return err
		}
		a.warnOfLikeness(l)
		earns, _, _ := ledger.Split(v.Terms.Split).Of(l.Price)
		return a.result(l, "%s is listed as %.12s, at %s TAO. Each sale pays %s TAO to %s.", l.Name, l.ID, l.Price, earns, l.Seller)
	})
}

func (a *app) marketUnlistCommand() *cobra.Command {
	return a.atMarket(hotkeyRole, &cobra.Command{
		Use:     "unlist PATH|ID",
		Short:   "Take a skill off sale",
		Example: "  skillforest market unlist my-skill --wallet-name mine",
		Args:    operands(1, 1),
	}, func(ctx context.Context, v *visit) error {
		digest, err := v.offered(ctx)
		if err != nil {
			return err
		}
		l, err := v.Offer(ctx, v.key, digest, func(o *market.Offer) { o.Withdrawn = true })
		if err != nil {
			return err
		}
		return a.result(l, "%s is off sale. Its buyers can still download it, and an open invoice can still be paid.", l.Name)
	})
}

// buyerFlags are those of a command that pays an invoice.
type buyerFlags struct {
	spendFlags
	byHand bool
}

func (f *buyerFlags) register(cmd *cobra.Command) {
	f.spendFlags.register(cmd.Flags())
	cmd.Flags().BoolVar(&f.byHand, "invoice", false, "get the invoice and send nothing, to pay it by hand")
}

func (f *buyerFlags) buyer(a *app, v *visit, goods string) client.Buyer {
	return client.Buyer{Key: v.key, ByHand: f.byHand, Confirm: func(price, due chain.Rao) error {
		switch {
		case due == 0:
			return f.confirm(a, "%s costs %s TAO, which your balance at the market covers.", goods, price)
		case f.byHand:
			return nil
		}
		return f.confirm(a, "%s costs %s TAO. This sends %s TAO to the market, %s, on %s, plus any fee.", goods, price, due, v.Terms.Account, v.Network())
	}}
}

func (a *app) printInvoice(v *visit, inv ledger.Invoice) error {
	return a.result(map[string]any{"invoice": inv, "pay_to": v.Terms.Account},
		"Send %s TAO from %s to %s on %s by block %d, and then run this again. Not from an exchange: a payment is known by its sender.", inv.Due, v.key.ID(), v.Terms.Account, v.Network(), inv.Expires)
}

func (a *app) marketBuyCommand() *cobra.Command {
	var f buyerFlags
	var most taoValue
	cmd := &cobra.Command{
		Use:     "buy ID",
		Short:   "Pay for a skill and download it",
		Long:    "Pays for a skill, by its ID from market list, and downloads it. Run it again to resume,\nor to download what you have bought: it never pays twice. A purchase cannot be reversed.",
		Example: "  skillforest market buy 1f0c9a2e --max-price 2.5 --wallet-name mine",
		Args:    operands(1, 1),
	}
	cmd.Flags().Var(&most, "max-price", "pay no more; --yes needs it (default: the price shown)")
	out := cmd.Flags().String("out", "", "unpack it into `DIR` (default: its name)")
	f.register(cmd)
	return a.atMarket(coldkeyRole, cmd, func(ctx context.Context, v *visit) error {
		if f.yes && most.Rao == 0 {
			return errors.New("a seller can change the price at any time; with --yes, give --max-price too")
		}
		l, err := v.Listing(ctx, v.args[0])
		if err != nil {
			return err
		}
		a.warnOfLikeness(l)
		goods := fmt.Sprintf("%s, with a score of %.3f and a lift of %+.3f in round %d,", l.Name, l.Score.Float(), l.Lift.Float(), l.Round)
		buyer := f.buyer(a, v, goods)
		confirm := buyer.Confirm
		buyer.Confirm = func(price, due chain.Rao) error {
			a.tellHowSure(l)
			if others, _ := v.OtherScores(ctx, l); len(others) > 0 { // to be unable to ask is to have none
				a.note("By %s, its last score is %.3f.", counted(len(others), "other validator"), others[(len(others)-1)/2].Float())
			} else {
				a.note("No other validator gives a score for it now, so the score is the operator's word.")
			}
			return confirm(price, due)
		}
		inv, skill, err := v.Buy(ctx, buyer, l, cmp.Or(most.Rao, ledger.MaxAmount))
		if err != nil {
			return err
		} else if skill == nil {
			return a.printInvoice(v, inv)
		}
		dir := cmp.Or(*out, client.Folder(skill))
		if err := client.Save(skill, dir); err != nil {
			return err
		}
		return a.result(map[string]any{"invoice": inv, "digest": skill.Digest, "path": dir},
			"%s is in the folder %s, and its digest is the one that was measured. It was paid for in block %d. Read it before you run it.", skill.Name, dir, inv.PaidAt)
	})
}

func (a *app) marketCreditsCommand() *cobra.Command {
	var f buyerFlags
	cmd := &cobra.Command{
		Use:     "credits KEY_ID",
		Short:   "Buy credits for an API key of the operator's validator",
		Long:    "Buys credits for an API key. Give the key's ID, which GET /api/v1/account shows, and\nnever its secret. Run again, it resumes a purchase that was cut short, or else buys more.",
		Example: "  skillforest market credits key_3hq7w2m4k5ta --count 5000 --wallet-name mine",
		Args:    operands(1, 1),
	}
	count := cmd.Flags().Int64("count", 1000, "buy `N`; each pays for one task")
	f.register(cmd)
	return a.atMarket(coldkeyRole, cmd, func(ctx context.Context, v *visit) error {
		inv, err := v.BuyCredits(ctx, f.buyer(a, v, "Adding "+counted(int(*count), "credit")), v.args[0], *count)
		if err != nil {
			return err
		} else if inv.State != ledger.Paid {
			return a.printInvoice(v, inv)
		}
		return a.result(map[string]any{"invoice": inv, "credits": *count}, "Added %s to %s, for %s TAO.", counted(int(*count), "credit"), v.args[0], inv.Amount)
	})
}

func (a *app) marketRefundCommand() *cobra.Command {
	return a.atMarket(coldkeyRole, &cobra.Command{
		Use:     "refund",
		Short:   "Cancel your open invoice, and have your balance sent back",
		Example: "  skillforest market refund --wallet-name mine",
	}, func(ctx context.Context, v *visit) error {
		r, err := v.Refund(ctx, v.key)
		if err != nil {
			return err
		} else if a.json {
			return a.printJSON(r)
		}
		if len(r.Cancelled) > 0 {
			a.say("Your open invoice is cancelled.")
		}
		switch {
		case r.Amount == 0:
			a.say("You have no balance to send back. If you have just paid, run this again once that is final.")
		case r.Amount < r.MinPayout:
			a.say("The market owes %s TAO more to %s. It sends nothing under %s TAO, so that waits until you are owed as much.", r.Amount, v.key.ID(), r.MinPayout)
		default:
			a.say("The market owes %s TAO to %s, and sends it with its next payouts.", r.Amount, v.key.ID())
		}
		return nil
	})
}
