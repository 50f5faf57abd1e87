package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime"

	"github.com/spf13/cobra"

	"skillforest/internal/arena/fleet"
)

// slotsPerCPU leaves room for the episodes that wait for the model.
const slotsPerCPU = 4

func (a *app) workerCommand() *cobra.Command {
	var join, credential, ca string
	var jobs int
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Run episodes for an eval, a validator or a challenge that has --fleet",
		Long: `Runs episodes until it is stopped, and waits whenever the coordinator is away. It needs
no wallet, model key or data folder. docs/fleet.md says what it is trusted with.`,
		Example: `  skillforest worker --join nats://10.0.0.5:4222 --credential fleet.token`,
		Args:    noOperands,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if join == "" {
				return errors.New("no fleet is named; give --join nats://HOST:PORT, as the coordinator prints it")
			} else if jobs < 1 || jobs > fleet.MaxSlots {
				return fmt.Errorf("--jobs is %d; give 1 to %d", jobs, fleet.MaxSlots)
			}
			if !fleet.IsURL(join) { // as --fleet takes it
				join = "nats://" + join
			}
			access, err := fleetAccess(join, credential, ca, "--credential")
			if err != nil {
				return err
			}
			episodes, err := fleet.Work(cmd.Context(), fleet.WorkerConfig{
				Access: access, Version: release(), Slots: jobs, Log: slog.New(slog.NewTextHandler(a.stderr, nil)),
			})
			if err != nil {
				return err
			}
			return a.result(map[string]any{"episodes": episodes}, "Ran %s.", counted(int(episodes), "episode"))
		},
	}
	set := cmd.Flags()
	set.SortFlags = false
	set.StringVar(&join, "join", "", "the `URL` of the coordinator, or those of your NATS cluster with commas between")
	set.StringVar(&credential, "credential", "", "the `FILE` with the join token or your cluster's credential (default "+credentialVariable+", else your own token)")
	set.StringVar(&ca, "ca", "", "trust the authorities in this PEM `FILE` for your cluster")
	set.IntVar(&jobs, "jobs", min(slotsPerCPU*runtime.GOMAXPROCS(0), fleet.MaxSlots), "run `N` episodes at once")
	return cmd
}
