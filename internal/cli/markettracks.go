package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"skillforest/internal/arena/starter"
	"skillforest/internal/arena/suite/script"
	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/market"
	"skillforest/internal/subnet/market/client"
	"skillforest/internal/subnet/market/ledger"
	"skillforest/internal/subnet/miner"
	"skillforest/internal/subnet/rules"
)

func (a *app) marketTracksCommand() *cobra.Command {
	return a.atMarket("", &cobra.Command{
		Use:     "tracks",
		Short:   "Show the funded tracks, and what each has paid",
		Example: "  skillforest market tracks --netuid 2",
	}, func(ctx context.Context, v *visit) error {
		tracks, err := v.Tracks(ctx)
		if err != nil {
			return err
		} else if a.json || len(tracks) == 0 {
			return a.result(map[string]any{"tracks": tracks}, "No track is funded.")
		}
		table := a.chainTable("TRACK\tSTATE\tROUNDS\tFEE\tEARNED\tRETURNED\tGAINS\tDESCRIPTION")
		for _, t := range tracks {
			fmt.Fprintln(table, marketRow(t.Slug, t.State, fmt.Sprintf("%d/%d", t.Played, t.Rounds), t.Fee, t.Released, t.Returned, len(t.Gains), cmp.Or(t.Description, "-")))
		}
		return table.Flush()
	})
}

// addFees asks the market about the entries that are in tracks, if any is.
func addFees(ctx context.Context, m miner.Miner, entries []miner.Entry) (err error) {
	var c *client.Client
	for i, e := range entries {
		if !rules.IsTrack(e.Challenge) {
			continue
		}
		if c == nil {
			if c, err = client.Dial(ctx, m, nil); err != nil {
				return err
			}
		}
		t, err := c.Track(ctx, e.Challenge)
		if err != nil {
			return err
		}
		round, _, _ := ledger.Split(c.Terms.Split).Of(t.Fee / chain.Rao(max(t.Rounds, 1)))
		entries[i].Fee = &miner.Fee{Round: round, Played: t.Played, Rounds: t.Rounds, Ended: t.State == market.Ending || t.State == market.Ended}
	}
	return nil
}

func (a *app) marketSubscribeCommand() *cobra.Command {
	var f buyerFlags
	var s client.Subscription
	var fee taoValue
	cmd := &cobra.Command{
		Use:     "subscribe NAME SUITE",
		Short:   "Fund a track, in which miners improve skills on your private suite",
		Long:    "Funds a track, in which miners improve skills on your private suite; new suite writes one.\nThe operator, the subnet's owner and the validators that its rules name see the suite.\nRun it again to resume. It never pays twice.",
		Example: "  skillforest market subscribe refunds my-suite --fee 30 --rounds 30 --description \"Refunds for lost parcels\"",
		Args:    operands(2, 2),
	}
	cmd.Flags().Var(&fee, "fee", "the whole fee; what no gain earns comes back")
	cmd.Flags().IntVar(&s.Rounds, "rounds", 30, "run for `N` rounds")
	cmd.Flags().StringVar(&s.Description, "description", "", "a line of public `TEXT`, which is all that miners know of the work")
	f.register(cmd)
	return a.atMarket(coldkeyRole, cmd, func(ctx context.Context, v *visit) (err error) {
		if s.Name, s.Fee = v.args[0], fee.Rao; s.Fee == 0 || s.Description == "" {
			return errors.New("miners choose a track by its fee and its description; give --fee and --description")
		} else if s.Suite, err = client.ReadSuite(ctx, v.args[1]); err != nil {
			return err
		}
		inv, t, err := v.Subscribe(ctx, f.buyer(a, v, "A track of "+counted(s.Rounds, "round")), s)
		if err != nil {
			return err
		} else if inv.State != ledger.Paid {
			return a.printInvoice(v, inv)
		}
		return a.result(map[string]any{"invoice": inv, "track": t},
			"%s is %s, with a fee of %s TAO. If the owner's rules have not started it by block %d, the fee returns to your balance.", t.Slug, t.State, t.Fee, t.StartBy)
	})
}

func (a *app) marketCancelCommand() *cobra.Command {
	return a.atMarket(coldkeyRole, &cobra.Command{
		Use:     "cancel TRACK",
		Short:   "End a track of yours that the rules have not adopted",
		Example: "  skillforest market cancel track-refunds-1f0c9a2e --wallet-name mine",
		Args:    operands(1, 1),
	}, func(ctx context.Context, v *visit) error {
		t, err := v.Track(ctx, v.args[0])
		if err == nil {
			t, err = v.Cancel(ctx, v.key, t)
		}
		if err != nil {
			return err
		}
		return a.result(t, "%s has ended, and %s TAO went back to your balance. Have it sent with: %s", t.Slug, t.Returned, v.command("refund", walletChoice...))
	})
}

func (a *app) marketCollectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "collect TRACK",
		Short:   "Download the skills that your track has paid",
		Example: "  skillforest market collect track-refunds-1f0c9a2e --wallet-name mine",
		Args:    operands(1, 1),
	}
	out := cmd.Flags().String("out", "", "unpack each into a folder in `DIR` (default: TRACK)")
	return a.atMarket(coldkeyRole, cmd, func(ctx context.Context, v *visit) error {
		t, err := v.Track(ctx, v.args[0])
		if err != nil {
			return err
		}
		paths := []string{}
		for _, g := range t.Gains {
			skill, err := v.Collect(ctx, v.key, t, g)
			if err != nil {
				return err
			}
			dir := filepath.Join(cmp.Or(*out, t.Slug), g.ID[:8], client.Folder(skill))
			if err := client.Save(skill, dir); err != nil {
				return err
			}
			if paths = append(paths, dir); !a.json {
				a.say("%s leads the one before it by %.3f.", dir, g.Lead.Float())
			}
		}
		return a.result(map[string]any{"track": t, "paths": paths}, "%s (%s) has paid %s in %d of %d rounds.", t.Slug, t.State, counted(len(paths), "skill"), t.Played, t.Rounds)
	})
}

func (a *app) marketAdoptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "adopt TRACK",
		Short:   "Fetch a proposed track's suite, and print its lines for the rules",
		Example: "  skillforest market adopt track-refunds-1f0c9a2e --wallet-name owner >> rules.toml",
		Args:    operands(1, 1),
	}
	out := cmd.Flags().String("out", "", "write the suite into `DIR` (default: TRACK)")
	return a.atMarket(hotkeyRole, cmd, func(ctx context.Context, v *visit) error {
		t, err := v.Track(ctx, v.args[0])
		if err != nil {
			return err
		}
		source, err := v.Suite(ctx, v.key, t)
		if err != nil {
			return err
		}
		dir, err := filepath.Abs(cmp.Or(*out, t.Slug))
		if err != nil {
			return err
		}
		if there, _ := os.ReadFile(filepath.Join(dir, script.File)); string(there) != string(source) { // Write says what is in the way
			if _, err := starter.Write(dir, map[string][]byte{script.File: source}, 0o600); err != nil {
				return err
			}
		}
		lines := fmt.Sprintf("\n# Funded for %s. Remove it once it has ended.\n[challenges.%s]\n[[challenges.%[2]s.suites]]\npath = %s\ndigest = %q\n",
			counted(t.Rounds, "round"), t.Slug, world.JSON(dir), t.Digest)
		if a.json {
			return a.printJSON(map[string]any{"track": t, "suite": dir, "rules": lines})
		}
		a.note("Every validator will run this customer's script. Read it, and prove it fair with: %s check %s", program(), shellWord(dir))
		a.note("Then sign and publish the rules with these lines, so that a round is played by block %d.", t.StartBy)
		_, err = fmt.Fprint(a.stdout, lines)
		return err
	})
}
