package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"path/filepath"

	"github.com/spf13/cobra"

	"skillforest/internal/arena/starter"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/bittensor/weights"
	"skillforest/internal/subnet/validator"
)

type validatorFlags struct {
	config              string
	check, dryRun, once bool
	fleet               fleetFlags
}

func (a *app) validatorCommand() *cobra.Command {
	var f validatorFlags
	cmd := &cobra.Command{
		Use:   "validator",
		Short: "Run a subnet's rounds, serve its miners and set weights",
		Example: `  skillforest new validator my-validator
  skillforest validator --config my-validator/validator.toml --check
  skillforest validator --config my-validator/validator.toml`,
		Args: noOperands,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.runValidator(cmd.Context(), &f) },
	}
	cmd.PersistentFlags().StringVar(&f.config, "config", validator.ConfigFile, "the configuration `FILE`")
	cmd.Flags().BoolVar(&f.check, "check", false, "test the permit, rules, suites, sandbox and model, and forecast the cost")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "do all but set weights, and print them")
	cmd.Flags().BoolVar(&f.once, "once", false, "do all that is due, serve nothing, and exit")
	f.fleet.register(cmd.Flags())
	cmd.AddCommand(a.keyCommand(&f), a.revokeCommand(&f), &cobra.Command{
		Use:     "backup DIR",
		Short:   "Copy the data folder, even while the validator runs",
		Example: "  skillforest validator backup monday --config my-validator/validator.toml",
		Args:    operands(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := f.read()
			if err == nil {
				err = validator.Backup(cmd.Context(), c.Data, args[0])
			}
			if err != nil {
				return err
			}
			return a.result(map[string]any{"path": args[0]}, "Wrote %s. To restore it, stop the validator and put it in place of %s.\n"+
				"It has no runs, so copy in each challenges/SLUG/rounds that you still have: peers strike a round whose evidence is missing.", args[0], c.Data)
		},
	})
	return cmd
}

func (f *validatorFlags) read() (validator.Config, error) {
	c, err := validator.ReadConfig(f.config)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no %s; name a configuration with --config, or write one with: %s new validator DIR", f.config, program())
	}
	return c, err
}

func (a *app) newValidator(w *written) (err error) {
	w.Name, w.next = "validator", "validator --check --config "+shellWord(filepath.Join(w.Path, validator.ConfigFile))
	w.Files, err = starter.Write(w.Path, map[string][]byte{validator.ConfigFile: []byte(validator.Starter)}, 0o644)
	return err
}

func (a *app) runValidator(ctx context.Context, f *validatorFlags) error {
	if f.check && (f.dryRun || f.once) {
		return errors.New("--check plays no round; leave out --dry-run and --once")
	}
	c, err := f.read()
	if err == nil {
		err = c.ReadSecrets()
	}
	if err != nil {
		return err
	}
	keys := walletFlags{wallet.Wallet{Path: c.Wallet.Path, Name: c.Wallet.Name}, c.Wallet.Hotkey, c.Wallet.PasswordFile}
	p := validator.Parts{Log: slog.New(slog.NewTextHandler(a.stderr, nil))}
	if c.Log == "json" {
		p.Log = slog.New(slog.NewJSONHandler(a.stderr, nil))
	}
	if p.Hotkey, err = keys.hotkey(a); errors.Is(err, wallet.ErrLocked) {
		return fmt.Errorf("the hotkey is encrypted; set password_file under [wallet] in %s", f.config)
	} else if err != nil {
		return err
	}
	if c.Redteam.Hotkey != "" {
		keys = walletFlags{wallet.Wallet{Path: c.Wallet.Path, Name: c.Wallet.Name}, c.Redteam.Hotkey, c.Wallet.PasswordFile}
		if p.Finder, err = keys.hotkey(a); err != nil {
			return fmt.Errorf("redteam.hotkey in %s: %w", f.config, err)
		}
	}
	var stop func()
	if p.Fleet, stop, err = f.fleet.open(ctx, filepath.Dir(f.config), p.Log); err != nil {
		return err
	}
	defer stop()
	return (&chainFlags{network: c.Network}).use(ctx, a, func(open chain.Chain) error {
		if p.Chain = open; f.check {
			return a.checkValidator(ctx, c, p)
		}
		return a.validate(ctx, f, c, p)
	})
}

func (a *app) validate(ctx context.Context, f *validatorFlags, c validator.Config, p validator.Parts) error {
	var last struct {
		validator.Health
		Weights *weights.Plan `json:"weights,omitempty"`
	}
	if f.dryRun {
		p.DryRun = func(epoch uint64, plan weights.Plan) {
			if last.Weights = &plan; !a.json {
				a.say("The weights of epoch %d would be:", epoch)
				a.printPlan(plan)
			}
		}
	}
	v, err := validator.Open(ctx, c, p)
	if err != nil {
		return err
	}
	defer v.Close()
	if f.once {
		if err := v.Tick(ctx); err != nil {
			return unfinished("%w", err)
		}
	} else if err := serveValidator(ctx, v, c, p); err != nil {
		return err
	}
	if last.Health = v.Health(); a.json {
		return a.printJSON(last)
	}
	return nil
}

func serveValidator(ctx context.Context, v *validator.Validator, c validator.Config, p validator.Parts) error {
	var listeners [2]net.Listener
	for i, at := range []struct{ key, address string }{{"listen", c.Listen}, {"metrics", c.Metrics}} {
		if at.address == "" {
			continue
		}
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", at.address)
		if err != nil {
			return fmt.Errorf("%w; change %s in the configuration", err, at.key)
		}
		defer listener.Close()
		listeners[i] = listener
	}
	p.Log.Info("started", "hotkey", p.Hotkey.ID(), "netuid", c.Netuid, "listen", listeners[0].Addr().String(), "dry_run", p.DryRun != nil)
	if err := v.Serve(ctx, listeners[0], listeners[1]); err != nil {
		return unfinished("%w", err)
	}
	p.Log.Info("stopped")
	return nil
}

func (a *app) checkValidator(ctx context.Context, c validator.Config, p validator.Parts) error {
	r, err := validator.Check(ctx, c, p)
	if err != nil {
		return err
	}
	if a.json {
		err = a.printJSON(r)
	} else {
		a.printReadiness(r)
	}
	if err == nil && !r.Ready {
		return failed("the validator is not ready")
	}
	return err
}

func (a *app) printReadiness(r *validator.Report) {
	for _, f := range r.Findings {
		a.say("%-4s %s: %s", map[bool]string{true: "ok", false: "FAIL"}[f.OK], f.Subject, f.Detail)
		for _, warning := range f.Warnings {
			a.say("warn %s: %s", f.Subject, warning)
		}
	}
	switch {
	case r.DailyTokens == nil || *r.DailyTokens == 0:
	case r.DailyUSD == nil:
		a.say("A day of full rounds takes about %s tokens; set the model's prices to see their cost.", roughly(*r.DailyTokens))
	default:
		a.say("A day of full rounds takes about %s tokens, for $%.2f.", roughly(*r.DailyTokens), *r.DailyUSD)
	}
	if r.Burn != nil {
		a.say("By the rounds that this data folder has paid so far, %.1f%% would burn.", 100**r.Burn)
	}
}
