package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"skillforest/internal/arena/score"
	"skillforest/internal/subnet/challenge/bounty/desk"
	"skillforest/internal/subnet/owner"
)

// printPosted tells of a change to the notice. what is the JSON name of the thing changed.
func (a *app) printPosted(p owner.Posted, what string, changed any, format string, args ...any) error {
	for _, h := range p.Hosts {
		if h.Trouble != "" {
			a.note("warning: %s did not take the notice (%s), and can fetch it from its peers", h.Address, h.Trouble)
		}
	}
	if p.Repeated {
		a.note("Nothing has changed, so the last notice was only handed over again.")
	}
	return a.result(map[string]any{what: changed, "notice": p}, format, args...)
}

func (a *app) bountyPublishCommand() *cobra.Command {
	return a.signing(&cobra.Command{
		Use:     "publish [FILE]",
		Short:   "Sign and announce a brief, or a change to one",
		Long:    "Work is sealed to a key that follows from the owner's hotkey, so there is no other key to keep.",
		Example: "  skillforest bounty publish faster-parser.toml --wallet-name owner --netuid 2",
		Args:    operands(0, 1),
	}, func(ctx context.Context, d *desk.Desk, hotkey desk.Hotkey, path string) error {
		b, err := desk.ReadBrief(cmp.Or(path, briefFile))
		if err != nil {
			return err
		}
		b, posted, err := d.Publish(ctx, hotkey, b, time.Now())
		if err != nil {
			return err
		}
		return a.printPosted(posted, "brief", b, "The brief %s is %s. Its deadline is %s.", b.ID, b.Status, d.When(b.Deadline))
	})
}

func (a *app) bountyOpenCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:     "open BRIEF",
		Short:   "After the deadline, fetch, decrypt and unpack a brief's entries, and find copies",
		Long:    "Nothing is run. What is unpacked is strangers' work: run it only in a sandbox.",
		Example: "  skillforest bounty open faster-parser --wallet-name owner --netuid 2",
		Args:    operands(1, 1),
	}
	cmd.Flags().StringVar(&out, "out", "", "unpack into `DIR` (default BRIEF-entries)")
	return a.signing(cmd, func(ctx context.Context, d *desk.Desk, hotkey desk.Hotkey, id string) error {
		opened, err := d.Open(ctx, hotkey, id, cmp.Or(out, id+"-entries"))
		if err != nil {
			return err
		} else if a.json || len(opened) == 0 {
			return a.result(map[string]any{"entries": opened}, "The brief %s has no entries. Those of its last round are listed once that is pooled.", id)
		}
		table := a.chainTable("ENTRY\tHOTKEY\tNAME\tFILES\tFOLDER\tFINDING")
		for _, o := range opened {
			finding := "-"
			if o.Trouble != "" {
				finding = "does not open: " + o.Trouble
			} else if c := o.Copy; c != nil {
				finding = fmt.Sprintf("copy of %.8s: has %.0f%% of its lines, which are %.0f%% of this", c.Of, 100*c.Theirs.Float(), 100*c.Own.Float())
			}
			fmt.Fprintf(table, "%.8s\t%.8s…\t%s\t%d\t%s\t%s\n", o.ID, o.Hotkey, cmp.Or(bountyCell(o.Cover.Name), "-"), o.Files, cmp.Or(o.Dir, "-"), finding)
		}
		if slices.ContainsFunc(opened, func(o desk.Opened) bool { return o.Dir != "" }) {
			a.note("These are strangers' files; run them only in a sandbox.")
		}
		return table.Flush()
	})
}

func (a *app) bountyAwardCommand() *cobra.Command {
	var weight, reason string
	var days int
	cmd := &cobra.Command{
		Use:     "award ENTRY",
		Short:   "Pay an entry a part of the challenge's share, for a time",
		Long:    "It is paid from the next close. A second award to an entry takes the place of the first.",
		Example: "  skillforest bounty award 1f0c9a2e --weight 0.6 --days 14 --wallet-name owner --netuid 2",
		Args:    operands(1, 1),
	}
	cmd.Flags().StringVar(&weight, "weight", "", "the `PART` of the challenge's share, above 0 and up to 1")
	cmd.Flags().IntVar(&days, "days", 7, "pay it for `N` days")
	cmd.Flags().StringVar(&reason, "reason", "", "a public `TEXT` on why")
	return a.signing(cmd, func(ctx context.Context, d *desk.Desk, hotkey desk.Hotkey, entry string) error {
		var part score.Rate
		if weight == "" || part.UnmarshalText([]byte(weight)) != nil {
			return fmt.Errorf("--weight is %.40q; give a part of the challenge's share, such as 0.5", weight)
		} else if days < 1 || days > 366 {
			return fmt.Errorf("--days is %d; give 1 to 366", days)
		}
		award, posted, err := d.Award(ctx, hotkey, entry, part, time.Duration(days)*24*time.Hour, reason)
		if err != nil {
			return err
		}
		return a.printPosted(posted, "award", award, "Entry %.8s of %s gets %v of the challenge's share, from the next close until %s.", award.Entry, award.Hotkey, award.Weight, d.When(award.Until))
	})
}

func (a *app) bountyRevokeCommand() *cobra.Command {
	return a.signing(&cobra.Command{
		Use:     "revoke ENTRY",
		Short:   "End an entry's award at the next close",
		Example: "  skillforest bounty revoke 1f0c9a2e --wallet-name owner --netuid 2",
		Args:    operands(1, 1),
	}, func(ctx context.Context, d *desk.Desk, hotkey desk.Hotkey, entry string) error {
		award, posted, err := d.Revoke(ctx, hotkey, entry)
		if err != nil {
			return err
		}
		return a.printPosted(posted, "revoked", award, "The award of entry %.8s ends at the next close.", award.Entry)
	})
}

func (a *app) bountyCancelCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:     "cancel BRIEF",
		Short:   "End a brief and its awards for good, and have its entries forgotten",
		Example: "  skillforest bounty cancel faster-parser --yes --wallet-name owner --netuid 2",
		Args:    operands(1, 1),
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "confirm it, since it cannot be undone")
	return a.signing(cmd, func(ctx context.Context, d *desk.Desk, hotkey desk.Hotkey, id string) error {
		if _, err := d.Find(id); err != nil {
			return err
		} else if !yes {
			return fmt.Errorf("cancelling %s ends its awards and forgets its entries, for good; give --yes to do that", id)
		}
		posted, err := d.Cancel(ctx, hotkey, id)
		if err != nil {
			return err
		}
		return a.printPosted(posted, "cancelled", id, "The brief %s is cancelled. Its awards end at the next close.", id)
	})
}

func (a *app) bountyRestartCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "restart [DIGEST]",
		Short: "Announce a notice in place of one that nobody has any more",
		Long: `It has the briefs and awards of the earlier notice DIGEST, which a signed round names as
detail.facts.notice. With no DIGEST it has none. Entries to a brief that it lacks are forgotten.`,
		Example: "  skillforest bounty restart --yes --wallet-name owner --netuid 2",
		Args:    operands(0, 1),
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "confirm it, since it cannot be undone")
	return a.signingWith(&bountyFlags{restarting: true}, cmd, func(ctx context.Context, d *desk.Desk, hotkey desk.Hotkey, digest string) error {
		if !yes {
			return errors.New("a restart drops the briefs and awards that only the lost notice has, for good; give --yes to do that")
		}
		posted, err := d.Restart(ctx, hotkey, digest)
		if err != nil {
			return err
		}
		return a.printPosted(posted, "restarted", d.Notice, "The new notice has %s and %s. Rounds go on from the next close.", counted(len(d.Briefs), "brief"), counted(len(d.Awards), "award"))
	})
}
