package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"skillforest/internal/arena/starter"
	"skillforest/internal/subnet/challenge/bounty"
	"skillforest/internal/subnet/challenge/bounty/desk"
	"skillforest/internal/subnet/miner"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/textfile"
)

func (a *app) bountyCommand() *cobra.Command {
	return commandGroup("bounty", "Publish briefs, read sealed entries and sign awards", a.bountyNewCommand(), a.bountyPublishCommand(), a.bountyListCommand(),
		a.bountySealCommand(), a.bountyEntriesCommand(), a.bountyOpenCommand(), a.bountyAwardCommand(), a.bountyRevokeCommand(), a.bountyCancelCommand(), a.bountyRestartCommand())
}

// bountyFlags choose a subnet, or a challenge that runs alone.
type bountyFlags struct {
	set    *pflag.FlagSet
	subnet subnetFlags
	wallet walletFlags
	url    string
	// restarting lets the announced notice be missing.
	restarting bool
}

func (f *bountyFlags) register(set *pflag.FlagSet) {
	f.set, set.SortFlags = set, false
	f.subnet.register(set)
	set.StringVar(&f.url, "url", "", "in place of a subnet, the `URL` of the routes of a challenge that runs alone")
}

func (f *bountyFlags) use(ctx context.Context, a *app, do func(*desk.Desk) error) error {
	run := func(d *desk.Desk, err error) error {
		if lost := errors.Is(err, remote.ErrNoNotice); err == nil || lost && f.restarting {
			err = do(d)
		} else if lost {
			err = fmt.Errorf("%w. If it is lost for good, the owner runs: %s bounty restart", err, program())
		}
		if _, passing := errors.AsType[desk.Unreached](err); passing {
			return exitError{exitUnfinished, err}
		}
		return err
	}
	if f.url == "" {
		return f.subnet.asMiner(ctx, a, func(m miner.Miner) error { return run(desk.OnChain(ctx, m)) })
	} else if f.set.Changed("network") || f.set.Changed("netuid") {
		return errors.New("a challenge that runs alone has no chain; give either --url, or --network and --netuid")
	}
	return run(desk.At(ctx, remote.New(remote.Policy{AllowPrivate: true}), f.url)) // the user named it
}

// reading gives a command the desk.
func (a *app) reading(cmd *cobra.Command, do func(ctx context.Context, d *desk.Desk, operand string) error) *cobra.Command {
	var f bountyFlags
	f.register(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return f.use(cmd.Context(), a, func(d *desk.Desk) error { return do(cmd.Context(), d, fileOperand(args, "")) })
	}
	return cmd
}

// signing gives it a hotkey too.
func (a *app) signing(cmd *cobra.Command, do func(ctx context.Context, d *desk.Desk, hotkey desk.Hotkey, operand string) error) *cobra.Command {
	return a.signingWith(new(bountyFlags), cmd, do)
}

func (a *app) signingWith(f *bountyFlags, cmd *cobra.Command, do func(ctx context.Context, d *desk.Desk, hotkey desk.Hotkey, operand string) error) *cobra.Command {
	f.register(cmd.Flags())
	f.wallet.register(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		hotkey, err := f.wallet.hotkey(a)
		if err != nil {
			return err
		}
		return f.use(cmd.Context(), a, func(d *desk.Desk) error { return do(cmd.Context(), d, hotkey, fileOperand(args, "")) })
	}
	return cmd
}

// bountyCell keeps a stranger's text within one cell of a table.
func bountyCell(text string) string { return textfile.OneLine(text, 80) }

func (a *app) bountyListCommand() *cobra.Command {
	return a.reading(&cobra.Command{
		Use:     "list [BRIEF]",
		Short:   "List the owner's briefs and awards, or show one brief whole",
		Example: "  skillforest bounty list --netuid 2",
		Args:    operands(0, 1),
	}, func(_ context.Context, d *desk.Desk, id string) error {
		briefs, awards := d.Briefs, d.Awards
		if id != "" {
			b, err := d.Find(id)
			if err != nil {
				return err
			}
			briefs, awards = []bounty.Brief{b}, slices.DeleteFunc(awards, func(award bounty.Award) bool { return award.Brief != id })
		}
		if a.json || len(briefs) == 0 {
			return a.result(map[string]any{"notice": d.Board, "briefs": briefs, "awards": awards}, "The owner has published no brief.")
		}
		table := a.chainTable("BRIEF\tSTATUS\tDEADLINE\tTITLE")
		for _, b := range briefs {
			status := string(b.Status)
			if b.Open(d.Clock) {
				status = "open"
			} else if b.Status == bounty.Active {
				status = "in review"
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", b.ID, status, d.When(b.Deadline), bountyCell(b.Title))
		}
		if len(awards) > 0 {
			fmt.Fprintln(table, "\nAWARDED\tBRIEF\tWEIGHT\tUNTIL\tREASON")
		}
		for _, award := range awards {
			fmt.Fprintf(table, "%.8s\t%s\t%v\t%s\t%s\n", award.Entry, award.Brief, award.Weight, d.When(award.Until), bountyCell(award.Reason))
		}
		err := table.Flush()
		if id != "" {
			a.printBrief(briefs[0])
		}
		return err
	})
}

func (a *app) printBrief(b bounty.Brief) {
	var metadata string
	for _, key := range slices.Sorted(maps.Keys(b.Metadata)) {
		metadata += key + ": " + b.Metadata[key] + "\n"
	}
	for _, part := range [][2]string{{"Description", b.Description}, {"Goals", b.Goals}, {"Repository", b.RepositoryURL}, {"Assets", b.AssetsURL}, {"Metadata", metadata}} {
		if part[1] != "" {
			fmt.Fprintf(a.stdout, "\n%s:\n", part[0])
		}
		for line := range strings.Lines(strings.TrimSpace(part[1])) {
			fmt.Fprintln(a.stdout, " ", textfile.OneLine(strings.TrimRight(line, "\n"), len(line)))
		}
	}
}

func (a *app) bountyEntriesCommand() *cobra.Command {
	return a.reading(&cobra.Command{
		Use:     "entries [BRIEF]",
		Short:   "List the entries that rounds have heard, in the order of commitment",
		Example: "  skillforest bounty entries faster-parser --netuid 2",
		Args:    operands(0, 1),
	}, func(ctx context.Context, d *desk.Desk, id string) error {
		if _, err := d.Find(id); id != "" && err != nil {
			return err
		}
		entries, err := d.Entries(ctx, id)
		if err != nil {
			return err
		} else if a.json || len(entries) == 0 {
			return a.result(map[string]any{"entries": entries}, "There are no entries. One is listed once a round has closed on it.")
		}
		table := a.chainTable("ENTRY\tBRIEF\tHOTKEY\tCOMMITTED\tWEIGHT\tNOTE")
		for _, e := range entries {
			fmt.Fprintf(table, "%.8s\t%s\t%.8s…\t%s\t%v\t%s\n", e.ID, cmp.Or(bountyCell(e.Brief), "-"), e.Hotkey, d.When(e.Committed), e.Weight, bountyCell(e.Note))
		}
		return table.Flush()
	})
}

func (a *app) bountySealCommand() *cobra.Command {
	var brief, out string
	cmd := &cobra.Command{
		Use:     "seal PATH",
		Short:   "Seal work into a package, to upload to a challenge that runs alone",
		Long:    "Writes the package that a master's upload takes. On a subnet, submit seals and enters work in one step.",
		Example: "  skillforest bounty seal my-work --brief faster-parser --url https://master.example/challenges/bounty",
		Args:    operands(1, 1),
	}
	cmd.Flags().StringVar(&brief, "brief", "", "the brief's `ID` (default: the only one that is open)")
	cmd.Flags().StringVar(&out, "out", "sealed.zip", "write the package to `FILE`")
	return a.signing(cmd, func(_ context.Context, d *desk.Desk, hotkey desk.Hotkey, path string) error {
		folder, _ := filepath.Abs(path) // a failure leaves nothing to compare
		if file, _ := filepath.Abs(out); strings.HasPrefix(file, folder+string(filepath.Separator)) {
			return fmt.Errorf("%s would become part of the work; give --out a file outside it", out)
		}
		data, err := d.Seal(hotkey, brief, path)
		if err != nil {
			return err
		}
		if old, err := os.ReadFile(out); err == nil {
			if _, err := bounty.ReadSealed(old); err != nil {
				return fmt.Errorf("%s exists, and is no sealed package; give --out another file", out)
			}
		}
		if err := os.WriteFile(out, data, 0o600); err != nil {
			return textfile.PathError(out, err)
		}
		return a.result(map[string]any{"path": out, "hotkey": hotkey.ID()}, "Wrote %s. Upload it as %s; no other hotkey can enter it.", out, hotkey.ID())
	})
}

const briefFile = "brief.toml"

func (a *app) bountyNewCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "new [FILE]",
		Short:   "Write a brief to edit",
		Example: "  skillforest bounty new faster-parser.toml",
		Args:    operands(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			path := fileOperand(args, briefFile)
			text := desk.Starter(strings.TrimSuffix(filepath.Base(path), ".toml"), time.Now())
			if _, err := starter.Write(filepath.Dir(path), map[string][]byte{filepath.Base(path): []byte(text)}, 0o644); err != nil {
				return err
			}
			return a.result(map[string]any{"path": path}, "Wrote %s. Edit it, then run: %s bounty publish %s", path, program(), shellWord(path))
		},
	}
}
