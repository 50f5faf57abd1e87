package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"skillforest/internal/arena/run"
	"skillforest/internal/arena/verify"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/cert"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/signed"
)

// verifyFlags are for all that verify takes, and each kind refuses those that it would ignore.
type verifyFlags struct {
	set                       *pflag.FlagSet
	signer                    string
	strict                    bool
	suites                    []string
	revocations, run, subject string
}

func (f verifyFlags) only(kind string, allowed ...string) error {
	for _, name := range []string{"strict", "suite", "revocations", "run", "subject"} {
		if f.set.Changed(name) && !slices.Contains(allowed, name) {
			return fmt.Errorf("--%s checks nothing in %s; leave it out", name, kind)
		}
	}
	return nil
}

func (a *app) verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify RUN|CERT|URL",
		Short: "Replay a run, or check a certificate or a validator, with no model or agent",
		Long: `Checks a claim with no wallet, chain or model, and exits 1 if it does not hold.

A run's folder: it regenerates every task from the run's key, replays the recorded
calls in it, recomputes every score, and checks the seal. Times, token counts and
what a model said cannot be replayed: only the seal's signer vouches for those.
A code task's recorded files are tested again in a sandbox, if the task is built in,
has run on this machine, or is named with --suite. An episode whose grade cannot be
worked out again is counted as unchecked, which fails only under --strict.

A validator's URL: it checks every round that the validator has signed, and replays
all the evidence that is public. The address of a round's or an episode's page has
it check only that.

A certificate: given its file, it checks the signature, the level and the dates,
offline. Given its address, it also asks the issuer whether it was revoked.

The oracle: given a saved answer, it checks the signature. Given the address for a
digest, it asks with a nonce of its own, so that the answer is new.`,
		Example: `  skillforest verify runs/first
  skillforest verify http://127.0.0.1:8091 --signer HOTKEY
  skillforest verify certificate.json --signer HOTKEY --subject my-agent
  skillforest verify http://127.0.0.1:8091/api/v1/oracle/DIGEST --signer HOTKEY`,
		Args: operands(1, 1),
	}
	f := verifyFlags{set: cmd.Flags()}
	f.set.SortFlags = false
	f.set.StringVar(&f.signer, "signer", "", "fail unless this `KEY` signed it: a hotkey or, for a run, a public key in hexadecimal")
	f.set.BoolVar(&f.strict, "strict", false, "fail if any episode is unchecked or withheld")
	f.set.StringArrayVar(&f.suites, "suite", nil, "have a run's code tasks at `PATH` at hand, pulling or building their images; repeatable")
	f.set.StringVar(&f.revocations, "revocations", "", "check a certificate against its issuer's list in this `FILE`, or at this validator's URL")
	f.set.StringVar(&f.run, "run", "", "replay a certificate's run in `DIR`, and recompute its bounds")
	f.set.StringVar(&f.subject, "subject", "", "fail unless a certificate is about the submission at `PATH`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return a.verify(cmd.Context(), args[0], f) }
	return cmd
}

func (a *app) verify(ctx context.Context, arg string, f verifyFlags) error {
	info, err := os.Stat(arg)
	switch {
	case err != nil && hostAndPort.MatchString(arg):
		return fmt.Errorf("%[1]s is no file, and an address needs its scheme; give http://%[1]s or https://%[1]s", arg)
	case errors.Is(err, fs.ErrNotExist) && !isURL(arg):
		return fmt.Errorf("%s does not exist; name a run's folder, a certificate's file, or an address that begins with http", arg)
	case !isURL(arg) && (err != nil || info.IsDir()):
		return a.verifyRun(ctx, arg, f)
	}
	if _, err := account.Parse(f.signer); f.set.Changed("signer") && err != nil {
		return fmt.Errorf("--signer: %w", err)
	}
	switch {
	case !isURL(arg):
		return a.verifyFile(ctx, arg, f)
	case strings.Contains(arg, "/certificates/"):
		return a.fetchCertificate(ctx, arg, f)
	case strings.Contains(arg, cert.OraclePath):
		return a.askOracle(ctx, arg, f)
	}
	return a.verifyValidator(ctx, arg, f)
}

func (a *app) verifyFile(ctx context.Context, path string, f verifyFlags) error {
	if strings.EqualFold(filepath.Ext(path), ".zip") {
		return fmt.Errorf("%s is an archive; unpack it, and name the run's folder", path)
	}
	data, err := fileOrURL(ctx, path, cert.MaxBytes)
	if err != nil {
		return err
	}
	var d signed.Document
	switch _ = json.Unmarshal(data, &d); d.Domain { // a certificate has none
	case cert.OracleDomain:
		return a.verifyAnswer(path, data, f, nil)
	case round.Domain:
		return fmt.Errorf("%s is a signed round, whose evidence its validator holds; give the address of the round's page", path)
	}
	return a.verifyCertificate(ctx, path, data, "", f)
}

func (a *app) verifyRun(ctx context.Context, dir string, f verifyFlags) error {
	r, err := run.Open(dir)
	if err != nil {
		return err
	}
	defer r.Close()
	if err := f.only("a run", "strict", "suite"); err != nil {
		return err
	} else if f.set.Changed("signer") && f.signer == "" {
		return errors.New("--signer is empty; give the public key, in hexadecimal")
	}
	for _, arg := range f.suites {
		if _, err := r.Set().Open(ctx, arg); err != nil {
			return fmt.Errorf("--suite: %w", err)
		}
	}
	report, err := verify.Run(ctx, r)
	if err != nil {
		return err
	}
	if report.OK && f.signer != "" && !strings.EqualFold(f.signer, report.Signer) {
		report.OK, report.Problems = false, []run.Problem{{What: "it is not signed by " + f.signer}}
	}
	if report.OK && f.strict {
		for _, u := range report.Unchecked {
			what := fmt.Sprintf("%s unchecked, which --strict forbids: %s", counted(u.Episodes, "episode"), u.Reason)
			report.OK, report.Problems = false, append(report.Problems, run.Problem{What: what})
		}
	}
	return a.printVerification(report)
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
	if _, err := os.Stat(filepath.Join(report.Run, run.SealFile)); !report.OK && err != nil {
		return failed("%s does not verify: %s. If it was interrupted, repeat its eval command with the same --out", report.Run, report.Problems[0])
	} else if !report.OK {
		return failed("%s does not verify: %s", report.Run, report.Problems[0])
	}
	return nil
}
