package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/network"
	"skillforest/internal/store"
)

// addressOrColdkey reads the address in args, if there is one.
func addressOrColdkey(args []string, w *walletFlags) (account.ID, error) {
	if len(args) > 0 {
		return account.Parse(args[0])
	}
	return w.coldkeyID()
}

func positiveAmount(text string) (chain.Rao, error) {
	amount, err := chain.ParseRao(text)
	if err == nil && amount == 0 {
		err = errors.New("the amount is 0; give more")
	}
	return amount, err
}

func (a *app) printBalance(ctx context.Context, c chain.Chain, of account.ID) error {
	balance, err := balanceAtHead(ctx, c, of)
	if err != nil {
		return err
	}
	return a.result(map[string]any{"address": of, "balance_rao": balance}, "%s has %s TAO on %s.", of, balance, network.Describe(c.Info()))
}

func (a *app) chainBalanceCommand() *cobra.Command {
	var f chainFlags
	var w walletFlags
	cmd := &cobra.Command{
		Use:     "balance [ADDRESS]",
		Short:   "Show the free TAO of your coldkey, or of an address",
		Example: "  skillforest chain balance --wallet-name miner",
		Args:    operands(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			of, err := addressOrColdkey(args, &w)
			if err != nil {
				return err
			}
			return f.use(cmd.Context(), a, func(c chain.Chain) error { return a.printBalance(cmd.Context(), c, of) })
		},
	}
	f.registerNetwork(cmd.Flags())
	w.register(cmd.Flags())
	return cmd
}

// payerFlags are those of a command in which the coldkey pays.
type payerFlags struct {
	chain  chainFlags
	wallet walletFlags
	spend  spendFlags
}

// addresses gives the wallet's, and asks for no password.
func (f *walletFlags) addresses() (coldkey, hotkey account.ID, err error) {
	if coldkey, err = f.coldkeyID(); err == nil {
		hotkey, err = f.hotkeyID()
	}
	return coldkey, hotkey, err
}

// afford gives a coldkey's balance, which must cover the amount.
func (f *chainFlags) afford(ctx context.Context, c chain.Chain, coldkey account.ID, amount chain.Rao) (chain.Rao, error) {
	balance, err := balanceAtHead(ctx, c, coldkey)
	if err != nil || balance >= amount {
		return balance, err
	}
	cure := "send it more"
	if c.Info().Local {
		cure = "get more with: " + program() + " chain local faucet " + coldkey.String()
		if f.network != network.Default {
			cure += " --network " + shellWord(f.network)
		}
	}
	return 0, fmt.Errorf("that takes %s TAO, and the coldkey %s has %s; %s", amount, coldkey, balance, cure)
}

func (a *app) chainRegisterCommand() *cobra.Command {
	var f payerFlags
	var maxPrice string
	cmd := &cobra.Command{
		Use:     "register",
		Short:   "Buy your hotkey a UID on a subnet",
		Example: "  skillforest chain register --wallet-name miner\n  skillforest chain register --network test --netuid 7 --max-price 0.5 --yes",
		Args:    noOperands,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.chainRegister(cmd.Context(), &f, maxPrice) },
	}
	f.chain.register(cmd.Flags())
	f.wallet.register(cmd.Flags())
	f.spend.register(cmd.Flags())
	cmd.Flags().StringVar(&maxPrice, "max-price", "", "pay at most this many `TAO` (default: the price shown)")
	return cmd
}

func (a *app) chainRegister(ctx context.Context, f *payerFlags, maxPrice string) error {
	coldkey, hotkey, err := f.wallet.addresses()
	if err != nil {
		return err
	}
	call := chain.Register{Netuid: f.chain.netuid, Hotkey: hotkey}
	if maxPrice != "" {
		if call.MaxPrice, err = chain.ParseRao(maxPrice); err != nil {
			return fmt.Errorf("--max-price: %w", err)
		}
	}
	c, err := f.chain.open(ctx, a)
	if err != nil {
		return err
	}
	defer c.Close()
	subnet, err := subnetAtHead(ctx, c, call.Netuid)
	if err != nil {
		return err
	}
	report := func(n chain.Neuron, bought bool, verb string) error {
		return a.result(map[string]any{"netuid": call.Netuid, "hotkey": hotkey, "uid": n.UID, "registered_at": n.RegisteredAt, "bought": bought},
			"%s %s UID %d on subnet %d, since block %d.", hotkey, verb, n.UID, call.Netuid, n.RegisteredAt)
	}
	if n, ok := subnet.Neuron(hotkey); ok {
		return report(n, false, "already has")
	}

	price := subnet.Params.RegistrationPrice
	cost := price.String() + " TAO"
	switch {
	case maxPrice == "":
		call.MaxPrice = price
	case price > call.MaxPrice:
		return fmt.Errorf("a UID costs %s now; wait for the price to fall, or raise --max-price", cost)
	default:
		cost += " now, and at most " + call.MaxPrice.String()
	}
	balance, err := f.chain.afford(ctx, c, coldkey, price)
	if err != nil {
		return err
	}
	err = f.spend.confirm(a, "Registering %s on subnet %d of %s costs %s, which is never returned. The coldkey has %s.", hotkey, call.Netuid, network.Describe(c.Info()), cost, balance)
	if err != nil {
		return err
	}
	key, err := f.wallet.coldkey(a)
	if err != nil {
		return err
	}
	receipt, err := chain.Send(ctx, c, key, call)
	if err == nil {
		subnet, err = c.Subnet(ctx, call.Netuid, receipt.Block)
	}
	if err != nil {
		return chainError(err)
	}
	n, ok := subnet.Neuron(hotkey)
	if !ok {
		return failed("the registration succeeded in block %d, but another took the UID at once; the subnet is full", receipt.Block.Number)
	}
	return report(n, true, "has")
}

func (a *app) chainTransferCommand() *cobra.Command {
	var f payerFlags
	var again bool
	cmd := &cobra.Command{
		Use:     "transfer AMOUNT ADDRESS",
		Short:   "Send TAO from your coldkey",
		Long:    "Sends TAO from your coldkey. If it is interrupted, the same command finishes that\ntransfer, and makes no second one.",
		Example: "  skillforest chain transfer 2.5 ADDRESS --wallet-name miner",
		Args:    operands(2, 2),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var call chain.Transfer
			if call.Amount, err = positiveAmount(args[0]); err != nil {
				return err
			}
			if call.To, err = account.Parse(args[1]); err != nil {
				return err
			}
			return a.chainTransfer(cmd.Context(), &f, call, again)
		},
	}
	f.chain.registerNetwork(cmd.Flags())
	f.wallet.register(cmd.Flags())
	f.spend.register(cmd.Flags())
	cmd.Flags().BoolVar(&again, "again", false, "send it even if the same transfer was made in the last 10 minutes")
	return cmd
}

func (a *app) chainTransfer(ctx context.Context, f *payerFlags, call chain.Transfer, again bool) error {
	from, err := f.wallet.coldkeyID()
	if err != nil {
		return err
	}
	j, err := journal()
	if err != nil {
		return err
	}
	c, err := f.chain.open(ctx, a)
	if err != nil {
		return err
	}
	defer c.Close()
	// A low balance is left to the chain to refuse: an interrupted run may have spent it.
	balance, err := balanceAtHead(ctx, c, from)
	if err != nil {
		return err
	}
	if err := f.spend.confirm(a, "This sends %s TAO to %s on %s, plus any fee. The coldkey has %s.", call.Amount, call.To, network.Describe(c.Info()), balance); err != nil {
		return err
	}
	key, err := f.wallet.coldkey(a)
	if err != nil {
		return err
	}
	err = chain.SendOnce(ctx, c, j, chain.Once{Signer: key, Call: call, Again: again, Report: func(receipt chain.Receipt, resumed bool) error {
		if resumed {
			a.note("An earlier run left this transfer unfinished. This one finished it, and made no other.")
		}
		return a.result(map[string]any{"from": from, "to": call.To, "amount_rao": call.Amount, "tx": receipt.Tx, "block": receipt.Block, "resumed": resumed},
			"Sent %s TAO, final in block %d: %s", call.Amount, receipt.Block.Number, receipt.Tx)
	}})
	switch {
	case errors.Is(err, store.ErrClaimed):
		return errors.New("nothing was sent, as another process is making the same transfer; to make a second, wait for it and give --again")
	case errors.Is(err, chain.ErrRepeat):
		return fmt.Errorf("nothing was sent, as %w; to make a second transfer, give --again", err)
	case errors.Is(err, chain.ErrPruned):
		return unfinished("an earlier run left this transfer unfinished (%w); run the same command with one as --network, which will not pay twice", err)
	case err != nil && !chain.NoEffect(err):
		return unfinished("the transfer may yet land (%w); run the same command to finish it, which will not pay twice", err)
	}
	return chainError(err)
}
