package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"skillforest/internal/arena/run"
	"skillforest/internal/arena/verify"
)

func (a *app) verifyCommand() *cobra.Command {
	var signer string
	cmd := &cobra.Command{
		Use:   "verify RUN",
		Short: "Replay a run and recompute its scores, with no model or agent",
		Long: `Regenerates every task from the run's key, replays the recorded calls in it,
recomputes every score, and checks the seal. Times, token counts and what a model
said cannot be replayed: only the seal's signer vouches for those.`,
		Example: "  skillforest verify runs/first",
		Args:    operands(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := run.Open(args[0])
			if err != nil {
				return err
			}
			defer r.Close()
			report, err := verify.Run(cmd.Context(), r)
			if err != nil {
				return err
			}
			if report.OK && signer != "" && !strings.EqualFold(signer, report.Signer) {
				report.OK, report.Problems = false, []run.Problem{{What: "it is not signed by " + signer}}
			}
			return a.printVerification(report)
		},
	}
	cmd.Flags().StringVar(&signer, "signer", "", "fail unless the run is signed by this public `KEY`, in hexadecimal")
	return cmd
}

func (a *app) printVerification(report *verify.Report) error {
	switch {
	case a.json:
		if err := a.printJSON(report); err != nil {
			return err
		}
	case report.OK:
		a.say("Verified %s: all %d episodes replay, and every score follows from them.", report.Run, report.Episodes.Verified)
		a.say("Root %s", report.Root)
		if report.Signer != "" {
			a.say("Signed by %s", report.Signer)
		} else {
			a.say("Not signed: this shows that the run is consistent, not who made it.")
		}
	default:
		for _, p := range report.Problems {
			a.say("%s", p)
		}
		if report.More {
			a.say("… and more, at which it stopped.")
		}
	}
	if !report.OK {
		return failed("%s does not verify: %s", report.Run, report.Problems[0])
	}
	return nil
}
