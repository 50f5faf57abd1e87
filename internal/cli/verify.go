package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"skillforest/internal/arena/run"
	"skillforest/internal/arena/verify"
)

func (a *app) verifyCommand() *cobra.Command {
	var signer string
	var strict bool
	var suites []string
	var certificate certFlags
	cmd := &cobra.Command{
		Use:   "verify RUN|CERT|URL",
		Short: "Replay a run, or check a certificate or a validator, with no model or agent",
		Long: `Regenerates every task from the run's key, replays the recorded calls in it,
recomputes every score, and checks the seal. Times, token counts and what a model
said cannot be replayed: only the seal's signer vouches for those.

A code task's recorded files are tested again in a sandbox, if the task is built in,
has run on this machine, or is named with --suite.

An episode whose grade cannot be worked out again here is counted as unchecked,
with the reason. That is no failure, unless --strict is given.

Given a validator's URL, it checks every round that the validator has signed, and
replays all the evidence that is public. That needs no key, chain or database.
The address of a round's or an episode's page has it check only that.

Given a certificate's file, it checks the signature, the level and the dates, offline.
Given its address, it also asks the issuer whether it was revoked.`,
		Example: "  skillforest verify runs/first\n  skillforest verify certificate.json --signer HOTKEY\n  skillforest verify http://127.0.0.1:8091",
		Args:    operands(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := os.Stat(args[0]); err != nil && hostAndPort.MatchString(args[0]) {
				return fmt.Errorf("%[1]s is no file, and an address needs its scheme; give http://%[1]s or https://%[1]s", args[0])
			} else if isCertificate(args[0]) {
				return a.verifyCertificate(cmd.Context(), certificate, args[0], signer)
			} else if certificate != (certFlags{}) {
				return fmt.Errorf("--revocations, --run and --subject are for a certificate, and %s is none; name its file", args[0])
			} else if isURL(args[0]) {
				return a.verifyValidator(cmd.Context(), args[0], signer, strict)
			}
			r, err := run.Open(args[0])
			if err != nil {
				return err
			}
			defer r.Close()
			for _, arg := range suites {
				if _, err := r.Set().Open(cmd.Context(), arg); err != nil {
					return fmt.Errorf("--suite: %w", err)
				}
			}
			report, err := verify.Run(cmd.Context(), r)
			if err != nil {
				return err
			}
			if report.OK && signer != "" && !strings.EqualFold(signer, report.Signer) {
				report.OK, report.Problems = false, []run.Problem{{What: "it is not signed by " + signer}}
			}
			if report.OK && strict {
				for _, u := range report.Unchecked {
					what := fmt.Sprintf("%s unchecked, which --strict forbids: %s", counted(u.Episodes, "episode"), u.Reason)
					report.OK, report.Problems = false, append(report.Problems, run.Problem{What: what})
				}
			}
			return a.printVerification(report)
		},
	}
	cmd.Flags().StringVar(&signer, "signer", "", "fail unless the run is signed by this public `KEY`, in hexadecimal, or the validator or issuer has this hotkey")
	cmd.Flags().StringArrayVar(&suites, "suite", nil, "have the code tasks at `PATH` at hand, pulling or building their images; repeatable")
	cmd.Flags().BoolVar(&strict, "strict", false, "fail if any episode is unchecked")
	certificate.register(cmd.Flags())
	return cmd
}

func (a *app) printVerification(report *verify.Report) error {
	switch {
	case a.json:
		if err := a.printJSON(report); err != nil {
			return err
		}
	case report.OK:
		if n := report.Episodes; n.Unchecked == 0 {
			a.say("Verified %s: all %d episodes replay, and every score follows from them.", report.Run, n.Verified)
		} else {
			a.say("Partly verified %s: %d of %d episodes are UNCHECKED. Every score follows from the grades as recorded.", report.Run, n.Unchecked, n.Verified+n.Unchecked)
		}
		for _, u := range report.Unchecked {
			a.say("%s unchecked: %s", counted(u.Episodes, "episode"), u.Reason)
		}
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
