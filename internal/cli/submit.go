package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/submission"
	"skillforest/internal/subnet/challenge/bounty"
	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/challenge/premium"
	"skillforest/internal/subnet/miner"
	"skillforest/internal/subnet/rules"
)

// maxFindings bounds the secrets that are listed.
const maxFindings = 50

var walletChoice = []string{"wallet-name", "wallet-hotkey", "wallet-path"}

type submitFlags struct {
	set     *pflag.FlagSet
	subnet  subnetFlags
	wallet  walletFlags
	request miner.Request
	allowed []string
	yes     bool
}

func (a *app) submitCommand() *cobra.Command {
	var f submitFlags
	cmd := &cobra.Command{
		Use:   "submit PATH",
		Short: "Enter a package or an attack in a subnet's challenge",
		Long: `Checks the package as a validator would, commits to it on the chain, and hands it
to the validators once that is final. If it is interrupted, run it again.
To start one, see: skillforest new entry DIR --challenge SLUG`,
		Example: "  skillforest submit my-agent --challenge robustness --wallet-name mine",
		Args:    operands(1, 1),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.submit(cmd.Context(), &f, args[0]) },
	}
	set, r := cmd.Flags(), &f.request
	f.set, set.SortFlags = set, false
	set.StringVar(&r.Challenge, "challenge", "", "the challenge's `SLUG`: "+slugList()+"; or the market's: "+premium.Slug+", or a funded track")
	set.StringVar(&r.Brief, "brief", "", "the `ID` of the bounty that it answers (default: the only one that is open)")
	set.BoolVar(&r.DryRun, "dry-run", false, "check and warn, but commit and send nothing")
	set.StringVar(&r.Address, "address", "", "host the package yourself at `URL`, and upload nothing")
	set.StringVar(&r.File, "out", "", "with --address, write the package to `FILE` (default SLUG.zip)")
	set.StringArrayVar(&f.allowed, "allow-secret", nil, "overrule the finding at `FILE:LINE`; repeatable")
	set.BoolVar(&r.Replace, "replace", false, "drop an unfinished submission of another package, and its place in the order")
	set.BoolVarP(&f.yes, "yes", "y", false, "do not ask, where another entry would lose its place, or this one may be refused")
	set.DurationVar(&r.Patience, "wait", miner.DefaultPatience, "try validators that lag the chain for this `TIME`")
	set.StringVar(&r.Sandbox, "sandbox", sandbox.Auto, "try a program in the sandbox `NAME`: "+strings.Join(sandboxes, ", "))
	f.subnet.register(set)
	f.wallet.register(set)
	return cmd
}

func (f *submitFlags) validate() (err error) {
	switch r := &f.request; {
	case r.Challenge == "":
		return fmt.Errorf("give --challenge with one of %s", slugList())
	case r.Patience <= 0 || r.Patience > maxTimeout:
		return fmt.Errorf("--wait is %s; give a time above 0, up to %s", r.Patience, maxTimeout)
	case !slices.Contains(sandboxes, r.Sandbox):
		return fmt.Errorf("--sandbox is %q; use one of %s", r.Sandbox, strings.Join(sandboxes, ", "))
	case r.Address == "" && r.File != "":
		return errors.New("--out is for a package that you host; give --address too, or leave both out")
	case r.Address != "":
		r.File, err = filepath.Abs(cmp.Or(r.File, filepath.Base(r.Challenge)+".zip"))
	}
	return err
}

func (a *app) submit(ctx context.Context, f *submitFlags, path string) (err error) {
	if err := cmp.Or(f.validate(), leaveVenv()); err != nil {
		return err
	}
	r := f.request
	// A submission that is under way has its own copy, whatever became of the folder.
	var unreadable error
	c, _ := catalogue.Find(r.Challenge)
	if r.Submission, unreadable = loadEntry(c, r.Challenge, path); unreadable != nil {
		r.Submission = nil
		if r.Attack, err = a.attackToSubmit(path); err != nil {
			return err
		}
	}
	if r.Hotkey, err = f.wallet.hotkey(a); err != nil {
		return err
	}
	if err := f.subnet.needChain(); err != nil {
		return err
	}
	r.Vet = func(s *submission.Submission) error { return a.vet(f, s, path) }
	if !f.yes && canAsk() {
		r.Confirm = a.confirmCommitment
	}
	return f.subnet.asMiner(ctx, a, func(m miner.Miner) error {
		receipt, err := m.Submit(ctx, r)
		_, passing := errors.AsType[miner.Unfinished](err)
		short, unstaked := errors.AsType[miner.Unstaked](err)
		switch {
		case unstaked && m.Chain.Info().Local:
			return fmt.Errorf("%w; add it with: %s", err, f.subnet.command(f.set, fmt.Sprint("chain local stake ", short.Needed), walletChoice...))
		case unstaked:
			return fmt.Errorf("%w; add it with btcli stake add, then submit again", err)
		case errors.Is(err, miner.ErrNothing):
			return unreadable
		case errors.Is(err, rules.ErrNone) && !f.set.Changed("network"):
			return fmt.Errorf("%w. If you meant another chain, such as a demo's, give its --network", err)
		case errors.Is(err, miner.ErrUnregistered):
			return fmt.Errorf("%w; register it with: %s", err, f.subnet.command(f.set, "chain register", walletChoice...))
		case err != nil && ctx.Err() != nil:
			return unfinished("interrupted; run the same command to resume")
		case passing:
			return fmt.Errorf("%w; run the same command to resume, which keeps the entry's place in the order", err)
		case err != nil:
			return err
		}
		return a.printReceipt(f, receipt, r.Attack)
	})
}

func (a *app) vet(f *submitFlags, s *submission.Submission, path string) error {
	if folder, err := filepath.Abs(path); err == nil && strings.HasPrefix(f.request.File, folder+string(filepath.Separator)) {
		return fmt.Errorf("%s would become part of the package; give --out a file outside it", f.request.File)
	}
	for _, w := range s.Warnings {
		a.note("warning: %s", w)
	}
	if f.request.Address != "" && premium.Sold(f.request.Challenge) {
		a.note("warning: the address goes on the chain, so anyone can fetch this skill without paying; leave out --address, and it goes to validators alone")
	}
	found := miner.FindSecrets(s.Files, map[string]string{"your own model key, $OPENAI_API_KEY": strings.TrimSpace(os.Getenv("OPENAI_API_KEY"))})
	found = slices.DeleteFunc(found, func(finding miner.Finding) bool { return slices.Contains(f.allowed, finding.Place()) })
	if len(found) == 0 {
		return nil
	}
	for _, finding := range found[min(1, len(found)):min(len(found), maxFindings)] {
		a.note("%s seems to hold %s", finding.Place(), finding.Kind)
	}
	return fmt.Errorf("%s seems to hold %s (%s in all), and %s; remove it or, if it is no secret, give --allow-secret %s",
		found[0].Place(), found[0].Kind, counted(len(found), "finding"), readers(f.request.Challenge, s), shellWord(found[0].Place()))
}

// readers says who gets to see a package.
func readers(slug string, s *submission.Submission) string {
	if premium.Sold(slug) {
		return "validators and buyers get the package"
	} else if slug == bounty.Slug {
		return "the subnet's owner gets the package"
	}
	c, known := catalogue.Find(slug)
	if data, err := s.Pack(); known && err == nil {
		if p, _ := c.Admit(data); p.Private {
			return "every validator gets the package"
		}
	}
	return "a paid package is public"
}

func (a *app) confirmCommitment() error {
	fmt.Fprint(a.stderr, "Commit all the same? [y/N] ")
	answer, err := interruptibly(func() (string, error) {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		return strings.ToLower(strings.TrimSpace(line)), nil
	})
	if err == nil && answer != "y" && answer != "yes" {
		return errors.New("nothing was committed; answer y, or give --yes, to go on")
	}
	return err
}

func (a *app) printReceipt(f *submitFlags, r miner.Receipt, given *attack.Attack) error {
	for _, d := range r.Validators {
		if !d.Took {
			a.note("warning: the validator at %s did not take it (%s), and can fetch it from its peers", d.Address, d.Trouble)
		}
	}
	if a.json {
		return a.printJSON(r)
	}
	name := r.Package.Name + " " + r.Package.Version
	if given != nil && !r.Changed { // its package hides the name from others
		name = "the attack " + given.Name
	}
	if f.request.DryRun {
		a.say("You can submit %s to %s. Nothing was committed or sent.", name, r.Challenge)
		return nil
	}
	a.say("Submitted %s to %s as entry %.8s. Round %d closes at block %d.", name, r.Challenge, r.ID, r.Round, r.Close)
	if r.File != "" {
		a.say("Now serve %s at %s. Validators must have it within two rounds.", r.File, r.Address)
	} else {
		a.say("%d of %s took the package.", len(slices.DeleteFunc(r.Validators, func(d miner.Delivery) bool { return !d.Took })), counted(len(r.Validators), "validator"))
	}
	if r.Changed {
		a.say("That was the package as it stood at the first try. Your later changes are NOT submitted.")
	}
	a.say("Follow it with: %s", f.subnet.command(f.set, "status", walletChoice...))
	return nil
}
