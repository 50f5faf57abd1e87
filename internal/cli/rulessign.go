package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"skillforest/internal/arena/run"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/network"
	"skillforest/internal/digests"
	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/miner"
	"skillforest/internal/subnet/owner"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/textfile"
)

// By default rules take force in a minute of the local chain, or a day of a real one.
const localLead, liveLead = 60, 7200

type ownerFlags struct {
	set    *pflag.FlagSet
	subnet subnetFlags
	wallet walletFlags
}

func (f *ownerFlags) register(set *pflag.FlagSet) {
	f.set, set.SortFlags = set, false
	f.subnet.register(set)
	netuid := set.Lookup("netuid")
	netuid.Usage, netuid.DefValue = "the subnet's number `N`, which the rules state too", "0"
	f.wallet.register(set)
}

// choose takes the subnet that the rules name.
func (f *ownerFlags) choose(r *rules.Rules) error {
	if f.set.Changed("netuid") && f.subnet.netuid != r.Netuid {
		return fmt.Errorf("--netuid is %d, and the rules are for subnet %d; change one of them", f.subnet.netuid, r.Netuid)
	}
	return f.set.Set("netuid", strconv.Itoa(int(r.Netuid)))
}

type signFlags struct {
	ownerFlags
	in, fromBlock uint64
	previous, out string
}

func (a *app) rulesSignCommand() *cobra.Command {
	var f signFlags
	cmd := &cobra.Command{
		Use:   "sign [FILE]",
		Short: "Check a rules file, and sign it with the owner's hotkey",
		Example: `  skillforest rules sign rules.toml --in 7200 --wallet-name owner
  skillforest rules sign rules.toml --previous none --from-block 5000000`,
		Args: operands(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.signRules(cmd.Context(), &f, fileOperand(args, rulesFile))
		},
	}
	set := cmd.Flags()
	set.Uint64Var(&f.in, "in", 0, fmt.Sprintf("take force `BLOCKS` from now (default the file's from_block, else %d on the local chain and %d on a real one)", localLead, liveLead))
	set.Uint64Var(&f.fromBlock, "from-block", 0, "take force at block `N`")
	set.StringVar(&f.previous, "previous", "", "sign offline, to follow the rules with this `DIGEST`, or none")
	set.StringVar(&f.out, "out", "", "write the signed rules to `FILE` (default NAME"+signedSuffix+")")
	f.register(set)
	return cmd
}

func (a *app) signRules(ctx context.Context, f *signFlags, path string) error {
	r, err := rules.Read(ctx, path, catalogue.Defaults)
	if err != nil {
		return err
	}
	out := cmp.Or(f.out, signedName(path))
	if text, err := textfile.Read(out, rules.MaxBytes); err == nil && text != "" && !strings.Contains(text, `"`+rules.Domain+`"`) {
		return fmt.Errorf("%s holds something other than signed rules; give --out another file", out)
	}
	chosen, err := network.Parse(f.subnet.network)
	if err = cmp.Or(err, f.choose(r), f.schedule(r)); err != nil {
		return err
	}
	hotkey, err := f.wallet.hotkey(a)
	if err != nil {
		return err
	}
	when := ""
	if f.previous == "" {
		if err := f.subnet.use(ctx, a, func(c chain.Chain) error {
			when, err = f.link(ctx, c, r, hotkey.ID())
			return err
		}); err != nil {
			return err
		}
	}
	warnings, live, err := owner.Review(r)
	if err = cmp.Or(r.Validate(), err); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for _, w := range live {
		if chosen.Local() {
			w = "on a real chain: " + w
		}
		warnings = append(warnings, w)
	}
	s, err := rules.Sign(hotkey, r)
	if err == nil {
		err = keepSuites(ctx, owner.SuitePaths(r))
	}
	if err != nil {
		return err
	}
	if err := os.WriteFile(out, run.Indented(s.Document), 0o644); err != nil { //nolint:gosec // rules are public
		return textfile.PathError(out, err)
	}
	for _, w := range warnings {
		a.note("warning: %s", w)
	}
	return a.result(map[string]any{"path": out, "digest": s.Digest(), "previous": r.Previous, "from_block": r.FromBlock, "warnings": append([]string{}, warnings...)},
		"Signed %s, to take force at block %d%s. Before then, run: %s", s.Digest(), r.FromBlock, when, f.subnet.command(f.set, "rules publish "+shellWord(out), walletChoice...))
}

// schedule applies the flags that need no chain.
func (f *signFlags) schedule(r *rules.Rules) error {
	if f.set.Changed("from-block") {
		r.FromBlock = f.fromBlock
	}
	switch in := f.set.Changed("in"); {
	case in && f.set.Changed("from-block"):
		return errors.New("give --in or --from-block, and not both")
	case f.previous == "":
	case in || r.FromBlock == 0:
		return errors.New("with --previous the chain is not read, so its block is unknown; give --from-block N")
	case f.previous == "none":
	case !rules.IsDigest(f.previous):
		return fmt.Errorf("--previous is %.80q; give the sha256: digest that rules show prints last, or none for the first rules", f.previous)
	default:
		r.Previous = f.previous
	}
	return nil
}

// link makes the rules follow the announced ones, and words the time until they take force.
func (f *signFlags) link(ctx context.Context, c chain.Chain, r *rules.Rules, hotkey account.ID) (string, error) {
	head, err := c.Head(ctx)
	if err != nil {
		return "", chainError(err)
	}
	board, err := commitment.Read(ctx, c, r.Netuid, head)
	if errors.Is(err, chain.ErrNoSubnet) && c.Info().Local {
		return "", fmt.Errorf("the rules are for subnet %d, which this chain does not have; change netuid in them, or make it with: %s chain local subnet", r.Netuid, program())
	} else if err != nil {
		return "", chainError(err)
	}
	if hotkey != board.OwnerHotkey {
		return "", fmt.Errorf("the hotkey is %s, and the owner's of subnet %d is %s; choose that with --wallet-name and --wallet-hotkey, or change netuid in the rules", hotkey, r.Netuid, board.OwnerHotkey)
	}
	r.Previous = owner.Announced(board)
	switch {
	case f.set.Changed("in"):
		r.FromBlock = head.Number + min(f.in, 1<<50) // too many is refused later, and must not wrap
	case r.FromBlock == 0 && c.Info().Local:
		r.FromBlock = head.Number + localLead
	case r.FromBlock == 0:
		r.FromBlock = head.Number + liveLead
	}
	if err := owner.CheckTime(c.Info(), r, head.Number); err != nil {
		return "", err
	}
	return ", in " + miner.Span(r.FromBlock-head.Number, c.Info().BlockTime), nil
}

func suiteRecord(digest string) string { return "suite-" + strings.TrimPrefix(digest, "sha256:") }

// keepSuites saves private suites for publish, since signed rules have only their digests.
func keepSuites(ctx context.Context, paths []string) error {
	sources, err := owner.SuiteSources(ctx, paths)
	if err != nil || len(sources) == 0 {
		return err
	}
	kept, err := journal()
	for i := 0; i < len(sources) && err == nil; i++ {
		err = kept.Save(ctx, suiteRecord(digests.Of(sources[i])), sources[i])
	}
	return err
}

type publishFlags struct {
	ownerFlags
	suites  []string
	address string
}

func (a *app) rulesPublishCommand() *cobra.Command {
	var f publishFlags
	cmd := &cobra.Command{
		Use:     "publish [FILE]",
		Short:   "Hand signed rules to the validators, and announce them on the chain",
		Long:    "Hands signed rules to the validators, and private suites to those that the rules\nname, then announces them. Repeat it to serve validators that came later.",
		Example: "  skillforest rules publish rules.signed.json --wallet-name owner",
		Args:    operands(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.publishRules(cmd.Context(), &f, fileOperand(args, signedName(rulesFile)))
		},
	}
	set := cmd.Flags()
	set.StringArrayVar(&f.suites, "suite", nil, "the `PATH` of a private suite, if the rules were signed on another machine; repeatable")
	set.StringVar(&f.address, "address", "", "announce that you serve the signed file at `URL` too")
	f.register(set)
	return cmd
}

func (a *app) publishRules(ctx context.Context, f *publishFlags, path string) error {
	s, err := readSigned(path)
	if err != nil {
		return err
	}
	kept, err := journal()
	if err = cmp.Or(err, f.choose(s.Rules), keepSuites(ctx, f.suites)); err != nil {
		return err
	}
	hotkey, err := f.wallet.hotkey(a)
	if err != nil {
		return err
	}
	return f.subnet.use(ctx, a, func(c chain.Chain) error {
		o := owner.Owner{Chain: c, Hotkey: hotkey, Client: f.subnet.client(c), Journal: kept, Report: func(text string) { a.note("%s", text) }}
		done, err := o.Publish(ctx, owner.Publication{Rules: s, Address: f.address, Suite: func(digest string) []byte {
			source, _ := kept.Load(ctx, suiteRecord(digest)) // what cannot be read is missing
			return source
		}})
		if _, refused := errors.AsType[owner.Refusal](err); refused {
			return err
		}
		return cmp.Or(a.printPublished(done), chainError(err))
	})
}

func (a *app) printPublished(done owner.Published) error {
	for _, d := range done.Validators {
		if d.Trouble != "" {
			a.note("warning: the validator %s at %s: %s; publish again later", d.Hotkey, d.Address, d.Trouble)
		}
	}
	for _, w := range done.Warnings {
		a.note("warning: %s", w)
	}
	if !done.Announced {
		return nil
	}
	holders := slices.DeleteFunc(slices.Clone(done.Validators), func(d owner.Delivery) bool { return !d.Rules })
	text := fmt.Sprintf("%d of %s took them", len(holders), counted(len(done.Validators), "validator"))
	if holders = slices.DeleteFunc(holders, func(d owner.Delivery) bool { return len(d.Suites) == 0 }); len(holders) > 0 {
		text += fmt.Sprintf(", and %d their private suites", len(holders))
	}
	return a.result(done, "The rules %s are announced, with force from block %d. %s.", done.Digest, done.FromBlock, text)
}
