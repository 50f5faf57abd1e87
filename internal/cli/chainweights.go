package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/network"
	"skillforest/internal/bittensor/weights"
)

func (a *app) chainWeightsCommand() *cobra.Command {
	cmd := a.subnetCommand(&cobra.Command{
		Use:     "weights",
		Short:   "Show each validator's weights, or set yours by hand",
		Example: "  skillforest chain weights",
	}, a.showWeights)
	cmd.AddCommand(a.chainWeightsSetCommand(), a.chainWeightsConfirmCommand())
	return cmd
}

func (a *app) showWeights(ctx context.Context, c chain.Chain, s chain.Subnet) error {
	w, err := c.Weights(ctx, s.Netuid, s.Block)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(map[string]any{"netuid": s.Netuid, "block": s.Block, "rows": w.Rows, "pending": w.Pending})
	}
	a.say("Subnet %d at block %d: %d set, and %d waiting to be revealed.", s.Netuid, s.Block.Number, len(w.Rows), len(w.Pending))
	for _, validator := range s.Neurons {
		var entries []weights.Entry
		for _, weight := range w.Rows[validator.UID] {
			if weight.Value > 0 && int(weight.UID) < len(s.Neurons) {
				entries = append(entries, weights.Entry{Weight: weight, Hotkey: s.Neurons[weight.UID].Hotkey})
			}
		}
		if len(entries) > 0 {
			fmt.Fprintf(a.stdout, "\nFrom UID %d, %s:\n", validator.UID, validator.Hotkey)
			a.printEntries(entries)
		}
		if slices.ContainsFunc(entries, func(e weights.Entry) bool { return e.Hotkey == s.OwnerHotkey }) {
			a.say("The share of %.8s burns, as it is the owner's hotkey.", s.OwnerHotkey)
		}
	}
	if len(w.Pending) > 0 {
		fmt.Fprintln(a.stdout)
	}
	for _, p := range w.Pending {
		a.say("Sealed in block %d by %s.", p.Block, p.Hotkey)
	}
	return nil
}

func (a *app) printEntries(entries []weights.Entry) {
	var total float64
	for _, e := range entries {
		total += float64(e.Value)
	}
	table := a.chainTable("UID\tHOTKEY\tWEIGHT\tSHARE")
	for _, e := range entries {
		fmt.Fprintf(table, "%d\t%s\t%d\t%.2f%%\n", e.UID, e.Hotkey, e.Value, 100*float64(e.Value)/total)
	}
	_ = table.Flush()
}

func (a *app) printPlan(plan weights.Plan) {
	a.printEntries(plan.Entries)
	for _, hotkey := range plan.Unpaid {
		a.say("The share of %s burns: it is not registered, or is your own.", hotkey)
	}
	if plan.Burned > 0 {
		a.say("%.2f%% burns.", 100*plan.Burned)
	}
}

func (a *app) printAttempt(attempt weights.Attempt) {
	a.printPlan(attempt.Plan)
	switch attempt.State {
	case weights.Included:
		a.say("Sealed in block %d, to be revealed about block %d. Then run chain weights confirm, with the same network, subnet and wallet.", attempt.Block, attempt.Tx.RevealAt)
	case weights.Confirmed:
		a.say("Confirmed: the chain holds these weights, sent in block %d.", attempt.Block)
	case weights.Superseded:
		a.say("Later weights have replaced these.")
	case weights.Failed:
		a.say("Failed: %s.", attempt.Reason)
	}
	if attempt.Outdated {
		a.say("One of these UIDs has changed hands; set weights again.")
	}
}

// setterFlags say whose weights these are.
type setterFlags struct {
	chain      chainFlags
	wallet     walletFlags
	versionKey uint64
}

func (f *setterFlags) register(cmd *cobra.Command) {
	f.chain.register(cmd.Flags())
	f.wallet.register(cmd.Flags())
}

func (f *setterFlags) use(ctx context.Context, a *app, do func(*weights.Setter) error) error {
	hotkey, err := f.wallet.hotkey(a)
	if err != nil {
		return err
	}
	j, err := journal()
	if err != nil {
		return err
	}
	return f.chain.use(ctx, a, func(c chain.Chain) error {
		return weightsError(do(&weights.Setter{Chain: c, Netuid: f.chain.netuid, Hotkey: hotkey, VersionKey: f.versionKey, Journal: j}))
	})
}

// weightsError gives a failed check the exit code of a gate.
func weightsError(err error) error {
	if errors.Is(err, weights.ErrVersionKey) {
		err = fmt.Errorf("%w, or give that key as --version-key", err)
	}
	for _, check := range []error{weights.ErrNotRegistered, weights.ErrStake, weights.ErrNoPermit, weights.ErrVersionKey, weights.ErrVector, weights.ErrFailed} {
		if errors.Is(err, check) {
			return exitError{exitFailed, err}
		}
	}
	return chainError(err)
}

func (a *app) chainWeightsSetCommand() *cobra.Command {
	var f setterFlags
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "set HOTKEY=SHARE...",
		Short: "Set your hotkey's weights",
		Long: `Checks and sets your hotkey's weights. Only the shares' proportions matter, and
burn=SHARE pays nobody. It waits out a rate limit, but not for a reveal.`,
		Example: "  skillforest chain weights set ADDRESS=3 burn=1 --wallet-name validator",
		Args:    operands(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			shares, err := parseShares(args)
			if err != nil {
				return err
			}
			if dryRun {
				return a.checkWeights(cmd.Context(), &f, shares)
			}
			return f.use(cmd.Context(), a, func(s *weights.Setter) error { return a.setWeights(cmd.Context(), s, shares) })
		},
	}
	f.register(cmd)
	cmd.Flags().Uint64Var(&f.versionKey, "version-key", 0, "the version key `N` that the weights carry")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "make every check and show the weights, but sign nothing")
	return cmd
}

func parseShares(args []string) (weights.Shares, error) {
	shares := weights.Shares{Hotkeys: map[account.ID]float64{}}
	var names []string
	var values []float64
	for _, arg := range args {
		name, number, _ := strings.Cut(arg, "=")
		share, err := strconv.ParseFloat(number, 64)
		if err != nil || slices.Contains(names, name) {
			return shares, fmt.Errorf("%.70q is not a new HOTKEY=SHARE; give each address, or burn, once and with a number", arg)
		}
		if names, values = append(names, name), append(values, share); name == "burn" {
			shares.Burn = share
			continue
		}
		hotkey, err := account.Parse(name)
		if err != nil {
			return shares, err
		}
		shares.Hotkeys[hotkey] = share
	}
	_, err := weights.Convert(values)
	return shares, err
}

func (a *app) checkWeights(ctx context.Context, f *setterFlags, shares weights.Shares) error {
	hotkey, err := f.wallet.hotkeyID()
	if err != nil {
		return err
	}
	return f.chain.use(ctx, a, func(c chain.Chain) error {
		plan, err := weights.Validator{Netuid: f.chain.netuid, Hotkey: hotkey, VersionKey: f.versionKey}.Check(ctx, c, shares)
		if wait, ok := errors.AsType[*weights.TooSoon](err); ok {
			a.note("All is well, but %v.", wait)
		} else if err != nil {
			return weightsError(err)
		}
		if a.json {
			return a.printJSON(plan)
		}
		a.printPlan(plan)
		return nil
	})
}

func (a *app) setWeights(ctx context.Context, s *weights.Setter, shares weights.Shares) error {
	attempt, err := s.Set(ctx, shares)
	for blockTime := s.Chain.Info().BlockTime; blockTime > 0; attempt, err = s.Set(ctx, shares) {
		wait, ok := errors.AsType[*weights.TooSoon](err)
		if !ok {
			break
		}
		a.note("Waiting for block %d, as %s.", wait.Block, wait.Reason)
		if err := awaitBlock(ctx, s.Chain, wait.Block); err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	if attempt.Resumed {
		a.note("An earlier run left these weights unfinished. This one finished them, and sent no others.")
	}
	if !a.json {
		a.printAttempt(attempt)
	} else if err := a.printJSON(attempt); err != nil {
		return err
	}
	if attempt.Resumed {
		return sameWeights(ctx, s, attempt, shares)
	}
	return nil
}

// sameWeights fails unless shares come to the attempt's vector.
func sameWeights(ctx context.Context, s *weights.Setter, attempt weights.Attempt, shares weights.Shares) error {
	plan, err := weights.Validator{Netuid: s.Netuid, Hotkey: s.Hotkey.ID(), VersionKey: s.VersionKey}.Check(ctx, s.Chain, shares)
	switch {
	case slices.Equal(plan.Entries, attempt.Entries):
		return nil
	case plan.Entries == nil:
		return err
	}
	return errors.New("those are not the weights that you gave; run this again to set yours")
}

// awaitBlock returns when the head of a chain with a clock is at least block n.
func awaitBlock(ctx context.Context, c chain.Chain, n uint64) error {
	for {
		head, err := c.Head(ctx)
		if err != nil || head.Number >= n {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(c.Info().BlockTime / 2):
		}
	}
}

func (a *app) chainWeightsConfirmCommand() *cobra.Command {
	var f setterFlags
	cmd := &cobra.Command{
		Use:     "confirm",
		Short:   "Learn what became of the weights that you set",
		Long:    "Reads your weights back. It exits 1 if the chain dropped them, and 3 while they\nwait to be revealed.",
		Example: "  skillforest chain weights confirm --wallet-name validator",
		Args:    noOperands,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.use(cmd.Context(), a, func(s *weights.Setter) error {
				attempts, err := s.Settle(cmd.Context())
				if err != nil {
					return err
				}
				return a.reportAttempts(s, attempts)
			})
		},
	}
	f.register(cmd)
	return cmd
}

func (a *app) reportAttempts(s *weights.Setter, attempts []weights.Attempt) error {
	if len(attempts) == 0 {
		return a.result(map[string]any{"attempts": []any{}}, "No weights wait to be confirmed for %s on subnet %d of %s.",
			s.Hotkey.ID(), s.Netuid, network.Describe(s.Chain.Info()))
	}
	if a.json {
		if err := a.printJSON(map[string]any{"attempts": attempts}); err != nil {
			return err
		}
	} else {
		for _, attempt := range attempts {
			a.printAttempt(attempt)
		}
	}
	switch last := attempts[len(attempts)-1]; last.State {
	case weights.Failed:
		return weights.ErrFailed
	case weights.Included:
		return errors.New("the weights are not revealed yet; run this again later")
	}
	return nil
}
