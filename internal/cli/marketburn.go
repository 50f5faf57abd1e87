package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/rules"
)

const maxCoverageDays = 366

func describeCoverage(c commitment.Coverage) string {
	return fmt.Sprintf("By the owner's figures, in blocks %d to %d miners earned %s TAO from the market, and their emission was worth %s.", c.FirstBlock, c.LastBlock, c.Revenue, c.Emission)
}

func (a *app) marketBurnCommand() *cobra.Command {
	var spend spendFlags
	price, alpha := taoValue{}, taoValue{chain.TAO * 41 / 100}
	cmd := &cobra.Command{
		Use:     "burn",
		Short:   "State on the chain how much of miners' pay revenue covers",
		Long:    "At stage 3, validators burn that share from the epoch after the next. Repeat it\nbefore it expires, or the burn returns to 0.",
		Example: "  skillforest market burn --alpha-price 0.004 --wallet-name owner --netuid 2",
	}
	cmd.Flags().Var(&price, "alpha-price", "the price of the subnet's alpha, on average over those days")
	cmd.Flags().Var(&alpha, "miners-alpha", "the `ALPHA` that miners would get in a block, if none burned")
	days := cmd.Flags().Uint64("days", 30, "count the revenue of the last `N` days")
	lasts := cmd.Flags().Uint64("lasts", 8, "let it expire after `N` days")
	spend.register(cmd.Flags())
	return a.atMarket(hotkeyRole, cmd, func(ctx context.Context, v *visit) error {
		if price.Rao == 0 {
			return errors.New("miners' emission is in alpha, and revenue in TAO; give --alpha-price")
		} else if min(*days, *lasts) < 1 || max(*days, *lasts) > maxCoverageDays {
			return fmt.Errorf("--days is %d, and --lasts %d; give each 1 to %d", *days, *lasts, maxCoverageDays)
		}
		c, err := v.Draft(ctx, *days*v.Day(), alpha.Rao, price.Rao)
		if err != nil {
			return err
		}
		if v.Terms.Stage != rules.Burning {
			a.note("warning: the rules are at stage %d, so nothing burns until they say stage = 3", v.Terms.Stage)
		}
		burn := min(100*c.Share().Float(), float64(v.Terms.MaxBurnPercent))
		if err := spend.confirm(a, "%s That burns %.1f%% of their earnings, and the chain cuts the subnet's TAO emission by what burns.", describeCoverage(c), burn); err != nil {
			return err
		}
		if c, err = v.Announce(ctx, v.key, c, *lasts*v.Day()); err != nil {
			return err
		}
		return a.result(map[string]any{"coverage": c, "share": c.Share()}, "The statement counts from epoch %d, and expires at epoch %d.", c.FromEpoch, c.UntilEpoch)
	})
}
