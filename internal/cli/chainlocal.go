package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/local"
	"skillforest/internal/bittensor/network"
)

func (a *app) chainLocalCommand() *cobra.Command {
	return commandGroup("local", "Do on the embedded chain what btcli does on a real one",
		a.localNewCommand(), a.localFaucetCommand(), a.localStakeCommand(), a.localSubnetCommand(), a.localSetCommand(), a.localStepCommand())
}

// localPath refuses any other network before it is dialled.
func (f *chainFlags) localPath() (string, error) {
	n, err := network.Parse(f.network)
	if err == nil && !n.Local() {
		err = errors.New("this is only for the local chain; on a real one use btcli")
	}
	return n.Path, err
}

func (f *chainFlags) useLocal(ctx context.Context, a *app, do func(*local.Chain) error) error {
	if _, err := f.localPath(); err != nil {
		return err
	}
	return f.use(ctx, a, func(c chain.Chain) error { return do(c.(*local.Chain)) })
}

func (a *app) localNewCommand() *cobra.Command {
	var f chainFlags
	cmd := &cobra.Command{
		Use:     "new",
		Short:   "Make a chain with another block time; any other command makes the usual one",
		Example: "  skillforest chain local new --network local:test.db --block-time 0",
		Args:    noOperands,
	}
	f.registerNetwork(cmd.Flags())
	blockTime := cmd.Flags().Duration("block-time", network.BlockTime, "the time `D` between blocks, from 1ms to 12s; with 0 they come only by calls and steps")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		path, err := f.localPath()
		if err != nil {
			return err
		}
		c, err := local.Open(cmd.Context(), path, network.Genesis(*blockTime))
		if err != nil {
			return err
		}
		defer c.Close()
		if !c.Created {
			return fmt.Errorf("%s holds a chain already; delete it, or name another with --network local:PATH", path)
		}
		return a.result(map[string]any{"path": path, "chain": c.Info()}, "Made a chain with subnet 1 in %s.", path)
	}
	return cmd
}

func (a *app) localFaucetCommand() *cobra.Command {
	var f chainFlags
	var w walletFlags
	cmd := &cobra.Command{
		Use:     "faucet [ADDRESS]",
		Short:   "Give TAO to your coldkey, or to an address",
		Example: "  skillforest chain local faucet --wallet-name miner",
		Args:    operands(0, 1),
	}
	f.registerNetwork(cmd.Flags())
	w.register(cmd.Flags())
	tao := cmd.Flags().String("amount", "10000", "how many `TAO`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		amount, err := positiveAmount(*tao)
		if err != nil {
			return err
		}
		to, err := addressOrColdkey(args, &w)
		if err != nil {
			return err
		}
		return f.useLocal(cmd.Context(), a, func(c *local.Chain) error {
			if err := c.Faucet(cmd.Context(), to, amount); err != nil {
				return err
			}
			return a.printBalance(cmd.Context(), c, to)
		})
	}
	return cmd
}

func (a *app) localStakeCommand() *cobra.Command {
	var f payerFlags
	cmd := &cobra.Command{
		Use:     "stake AMOUNT",
		Short:   "Turn your coldkey's TAO into stake on your hotkey",
		Example: "  skillforest chain local stake 1000 --wallet-name validator",
		Args:    operands(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			amount, err := positiveAmount(args[0])
			if err != nil {
				return err
			}
			return f.chain.useLocal(cmd.Context(), a, func(c *local.Chain) error { return a.localStake(cmd.Context(), c, &f, amount) })
		},
	}
	f.chain.register(cmd.Flags())
	f.wallet.register(cmd.Flags())
	f.spend.register(cmd.Flags())
	return cmd
}

func (a *app) localStake(ctx context.Context, c *local.Chain, f *payerFlags, amount chain.Rao) error {
	coldkey, hotkey, err := f.wallet.addresses()
	if err != nil {
		return err
	}
	balance, err := f.chain.afford(ctx, c, coldkey, amount)
	if err != nil {
		return err
	}
	netuid := f.chain.netuid
	if err := f.spend.confirm(a, "This stakes %s TAO on %s in subnet %d of the local chain. The coldkey has %s.", amount, hotkey, netuid, balance); err != nil {
		return err
	}
	if err := c.Stake(ctx, netuid, coldkey, hotkey, amount); err != nil {
		return err
	}
	subnet, err := subnetAtHead(ctx, c, netuid)
	if err != nil {
		return err
	}
	n, _ := subnet.Neuron(hotkey)
	return a.result(n, "UID %d has a stake of %s. Permits are next given out at block %d.", n.UID, n.Stake, subnet.NextEpoch)
}

func (a *app) localStepCommand() *cobra.Command {
	var f chainFlags
	cmd := &cobra.Command{
		Use:     "step [BLOCKS]",
		Short:   "Make blocks now: so many, or else until the subnet's next epoch is final",
		Example: "  skillforest chain local step 100",
		Args:    operands(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return f.useLocal(cmd.Context(), a, func(c *local.Chain) error {
				blocks, err := blocksToStep(cmd.Context(), c, f.netuid, args)
				if err != nil {
					return err
				}
				head, err := c.Step(cmd.Context(), blocks)
				if err != nil {
					return err
				}
				return a.result(map[string]any{"block": head}, "The head is block %d.", head.Number)
			})
		},
	}
	f.register(cmd.Flags())
	return cmd
}

func blocksToStep(ctx context.Context, c chain.Chain, netuid uint16, args []string) (uint64, error) {
	if len(args) == 0 {
		subnet, err := subnetAtHead(ctx, c, netuid)
		return subnet.NextEpoch + local.FinalityLag - subnet.Block.Number, err
	}
	blocks, err := strconv.ParseUint(args[0], 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a number of blocks; give a whole number", args[0])
	}
	return blocks, nil
}
