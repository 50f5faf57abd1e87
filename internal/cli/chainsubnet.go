package cli

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/local"
)

// settingsByName points into s.
func settingsByName(s *local.Settings) map[string]any {
	return map[string]any{
		"tempo": &s.Tempo, "immunity_period": &s.ImmunityPeriod, "max_uids": &s.MaxUIDs, "max_validators": &s.MaxValidators,
		"registration_price": &s.RegistrationPrice, "stake_threshold": &s.StakeThreshold,
		"weights_rate_limit": &s.WeightsRateLimit, "weights_version_key": &s.WeightsVersionKey,
		"min_allowed_weights": &s.MinAllowedWeights, "max_weights_limit": &s.MaxWeightsLimit,
		"commit_reveal": &s.CommitReveal, "reveal_period_epochs": &s.RevealPeriodEpochs, "yuma3": &s.Yuma3,
	}
}

func settingNames() []string { return slices.Sorted(maps.Keys(settingsByName(new(local.Settings)))) }

// applySettings reads NAME=VALUE arguments into s.
func applySettings(s *local.Settings, args []string) error {
	for _, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		var err error
		var form string
		switch field := settingsByName(s)[name].(type) {
		case *bool:
			*field, err = strconv.ParseBool(value)
			form = "true or false"
		case *chain.Rao:
			*field, err = chain.ParseRao(value)
			form = "an amount of TAO, such as 2.5"
		case *uint64:
			*field, err = strconv.ParseUint(value, 10, 64)
			form = "a whole number"
		case *uint16:
			var n uint64
			n, err = strconv.ParseUint(value, 10, 16)
			*field, form = uint16(n), fmt.Sprintf("a whole number up to %d", math.MaxUint16)
		default:
			return fmt.Errorf("there is no setting %.40q; %s", name, suggest(name, settingNames(), "", "give one of "+strings.Join(settingNames(), ", ")))
		}
		if err != nil {
			return fmt.Errorf("%s is %.40q; give %s", name, value, form)
		}
	}
	return nil
}

func settingsHelp() string { return "\n\nSettings:\n  " + strings.Join(settingNames(), "\n  ") }

func (a *app) localSubnetCommand() *cobra.Command {
	var f chainFlags
	var w walletFlags
	cmd := &cobra.Command{
		Use:     "subnet [NAME=VALUE...]",
		Short:   "Create a subnet that your wallet owns",
		Long:    "Creates a subnet that your wallet owns, with your hotkey at UID 0." + settingsHelp(),
		Example: "  skillforest chain local subnet tempo=60 commit_reveal=false --wallet-name owner",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			n := local.NewSubnet{Settings: local.DefaultSettings()}
			if err := applySettings(&n.Settings, args); err != nil {
				return err
			}
			if n.OwnerColdkey, n.OwnerHotkey, err = w.addresses(); err != nil {
				return err
			}
			return f.useLocal(cmd.Context(), a, func(c *local.Chain) error {
				netuid, err := c.CreateSubnet(cmd.Context(), n)
				if err != nil {
					return err
				}
				return a.result(map[string]any{"netuid": netuid, "settings": n.Settings}, "Created subnet %d; use it with --netuid %[1]d.", netuid)
			})
		},
	}
	f.registerNetwork(cmd.Flags())
	w.register(cmd.Flags())
	return cmd
}

func (a *app) localSetCommand() *cobra.Command {
	var f chainFlags
	cmd := &cobra.Command{
		Use:     "set NAME=VALUE...",
		Short:   "Change a subnet's settings",
		Long:    "Changes a subnet's settings." + settingsHelp(),
		Example: "  skillforest chain local set weights_version_key=2 --netuid 2",
		Args:    operands(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := applySettings(new(local.Settings), args); err != nil {
				return err
			}
			return f.useLocal(cmd.Context(), a, func(c *local.Chain) error {
				var now local.Settings
				err := c.Configure(cmd.Context(), f.netuid, func(s *local.Settings) {
					_ = applySettings(s, args) // they were read above
					now = *s
				})
				if err != nil {
					return err
				}
				return a.result(map[string]any{"netuid": f.netuid, "settings": now}, "Subnet %d now has %s.", f.netuid, strings.Join(args, " "))
			})
		},
	}
	f.register(cmd.Flags())
	return cmd
}
