package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
)

func (a *app) chainCommand() *cobra.Command {
	return commandGroup("chain", "Read and use a Bittensor chain: the embedded one, unless you name another",
		a.chainMetagraphCommand(), a.chainCommitmentsCommand(), a.chainWeightsCommand(),
		a.chainRegisterCommand(), a.chainBalanceCommand(), a.chainTransferCommand(), a.chainLocalCommand())
}

// commandGroup is a command that only holds others.
func commandGroup(name, short string, commands ...*cobra.Command) *cobra.Command {
	var names []string
	for _, c := range commands {
		names = append(names, c.Name())
	}
	group := &cobra.Command{
		Use: name, Short: short, Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			// The word is not quoted: it may be a secret, typed in the wrong place.
			return fmt.Errorf("%s has no such command; %s", name, suggest(args[0], names, "", "give one of "+strings.Join(names, ", ")))
		},
	}
	group.AddCommand(commands...)
	return group
}

func noOperands(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes only flags; see %s --help", cmd.Name(), cmd.CommandPath())
	}
	return nil
}

// subnetCommand makes cmd show something of a subnet at one block.
func (a *app) subnetCommand(cmd *cobra.Command, show func(context.Context, chain.Chain, chain.Subnet) error) *cobra.Command {
	var f chainFlags
	f.register(cmd.Flags())
	number := cmd.Flags().Uint64("block", 0, "read at block `N` (default: the head)")
	cmd.Args = noOperands
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		return f.use(ctx, a, func(c chain.Chain) error {
			at, err := c.Head(ctx)
			if err == nil && cmd.Flags().Changed("block") {
				if at, err = c.Block(ctx, *number); errors.Is(err, chain.ErrNoBlock) {
					return err
				}
			}
			if err != nil {
				return chainError(err)
			}
			subnet, err := c.Subnet(ctx, f.netuid, at)
			if err != nil {
				return chainError(err)
			}
			return chainError(show(ctx, c, subnet))
		})
	}
	return cmd
}

func (a *app) chainTable(header string) *tabwriter.Writer {
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, header)
	return table
}

// result prints a command's outcome, for a program or for a person.
func (a *app) result(document any, format string, args ...any) error {
	if a.json {
		return a.printJSON(document)
	}
	a.say(format, args...)
	return nil
}

func (a *app) chainMetagraphCommand() *cobra.Command {
	return a.subnetCommand(&cobra.Command{
		Use:     "metagraph",
		Short:   "Show a subnet's hotkeys, with their stake and emission",
		Example: "  skillforest chain metagraph\n  skillforest chain metagraph --network test --netuid 7",
	}, func(_ context.Context, _ chain.Chain, s chain.Subnet) error {
		if a.json {
			return a.printJSON(s)
		}
		a.say("Subnet %d at block %d: %d of %d UIDs taken, and one costs %s TAO.", s.Netuid, s.Block.Number, len(s.Neurons), s.Params.MaxUIDs, s.Params.RegistrationPrice)
		mode := "are set directly"
		if s.Params.CommitReveal {
			mode = "go by commit-reveal"
		}
		a.say("An epoch is %d blocks, and the next is at block %d. Weights %s, and need a stake of %s.", s.Params.Tempo, s.NextEpoch, mode, s.Params.StakeThreshold)
		table := a.chainTable("\nUID\tHOTKEY\tSTAKE\tINCENTIVE\tDIVIDENDS\tEMISSION\tUPDATED\tNOTES")
		for _, n := range s.Neurons {
			var notes []string
			if n.Hotkey == s.OwnerHotkey || n.Coldkey == s.OwnerColdkey {
				notes = append(notes, "owner")
			} else if s.Block.Number-n.RegisteredAt < s.Params.ImmunityPeriod {
				notes = append(notes, "immune")
			}
			if n.Permit {
				notes = append(notes, "permit")
			}
			fmt.Fprintf(table, "%d\t%s\t%.3f\t%.1f%%\t%.1f%%\t%.3f\t%d\t%s\n", n.UID, n.Hotkey, float64(n.Stake)/float64(chain.TAO),
				100*float64(n.Incentive)/math.MaxUint16, 100*float64(n.Dividends)/math.MaxUint16, float64(n.Emission)/float64(chain.TAO),
				n.LastUpdate, strings.Join(notes, ", "))
		}
		return table.Flush()
	})
}

func (a *app) chainCommitmentsCommand() *cobra.Command {
	type row struct {
		UID *uint16 `json:"uid"` // null once the hotkey has left
		chain.Commitment
	}
	return a.subnetCommand(&cobra.Command{
		Use:     "commitments",
		Short:   "Show what each hotkey last published on a subnet",
		Example: "  skillforest chain commitments --block 120",
	}, func(ctx context.Context, c chain.Chain, s chain.Subnet) error {
		commitments, err := c.Commitments(ctx, s.Netuid, s.Block)
		if err != nil {
			return err
		}
		rows := make([]row, len(commitments))
		for i, commitment := range commitments {
			rows[i].Commitment = commitment
			if n, ok := s.Neuron(commitment.Hotkey); ok {
				rows[i].UID = &n.UID
			}
		}
		if a.json || len(rows) == 0 {
			return a.result(map[string]any{"netuid": s.Netuid, "block": s.Block, "commitments": rows},
				"Subnet %d has no commitments at block %d.", s.Netuid, s.Block.Number)
		}
		table := a.chainTable("UID\tHOTKEY\tBLOCK\tDATA")
		for _, r := range rows {
			uid := "-"
			if r.UID != nil {
				uid = strconv.Itoa(int(*r.UID))
			}
			// Anyone may have written these bytes, so all but printable ASCII is escaped.
			fmt.Fprintf(table, "%s\t%s\t%d\t%+q\n", uid, r.Hotkey, r.Block, r.Data)
		}
		return table.Flush()
	})
}

func subnetAtHead(ctx context.Context, c chain.Chain, netuid uint16) (chain.Subnet, error) {
	head, err := c.Head(ctx)
	if err != nil {
		return chain.Subnet{}, chainError(err)
	}
	subnet, err := c.Subnet(ctx, netuid, head)
	return subnet, chainError(err)
}

func balanceAtHead(ctx context.Context, c chain.Chain, of account.ID) (chain.Rao, error) {
	head, err := c.Head(ctx)
	if err != nil {
		return 0, chainError(err)
	}
	balance, err := c.Balance(ctx, of, head)
	return balance, chainError(err)
}
