package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/miner"
	"skillforest/internal/subnet/owner"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/vote"
)

type voteFlags struct {
	ownerFlags
	losePlace bool
}

func (a *app) rulesVoteCommand() *cobra.Command {
	var f voteFlags
	cmd := &cobra.Command{
		Use:   "vote FILE|DIGEST yes|no|withdraw",
		Short: "Cast an advisory vote on rules that the owner proposes",
		Long:  "Votes, on the chain, on signed rules that are not in force yet: a file from the\nowner, or a digest that rules show prints. A later vote replaces an earlier.",
		Example: `  skillforest rules vote proposal.signed.json yes --wallet-name mine
  skillforest rules vote sha256:DIGEST no --netuid 2`,
		Args: operands(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.voteOnRules(cmd.Context(), &f, args[0], miner.Choice(strings.ToLower(args[1])))
		},
	}
	cmd.Flags().BoolVar(&f.losePlace, "lose-place", false, "vote now, though an entry on which no round has closed moves later in the order")
	f.register(cmd.Flags())
	return cmd
}

func (a *app) voteOnRules(ctx context.Context, f *voteFlags, name string, choice miner.Choice) (err error) {
	if !slices.Contains([]miner.Choice{miner.Yes, miner.No, miner.Withdraw}, choice) {
		return fmt.Errorf("the vote is %.40q; give yes, no or withdraw, after the rules", choice)
	}
	ballot := miner.Ballot{Choice: choice, LosePlace: f.losePlace}
	if !strings.HasPrefix(name, "sha256:") {
		if ballot.Rules, err = readSigned(name); err == nil {
			err = f.choose(ballot.Rules.Rules)
		}
	} else if !rules.IsDigest(name) {
		err = fmt.Errorf("%.80q is not a whole digest; copy it from rules show", name)
	}
	if err != nil {
		return err
	}
	if ballot.Hotkey, err = f.wallet.hotkey(a); err != nil {
		return err
	}
	return f.subnet.asMiner(ctx, a, func(m miner.Miner) error {
		if ballot.Rules.Rules == nil {
			view, err := m.Polls(ctx)
			if err != nil {
				return err
			}
			if ballot.Rules, err = m.Client.FindRules(ctx, view.Board, m.Journal, name); err != nil {
				return fmt.Errorf("the rules %s: %w; check the digest, or give their signed file", name, err)
			}
		}
		tally, err := m.Vote(ctx, ballot)
		switch {
		case errors.Is(err, miner.ErrUnregistered):
			return fmt.Errorf("%w; register it with: %s", err, f.subnet.command(f.set, "chain register", walletChoice...))
		case errors.Is(err, miner.ErrLosesPlace):
			return fmt.Errorf("%w, or give --lose-place", err)
		case err != nil:
			return err
		case a.json:
			return a.printJSON(map[string]any{"hotkey": ballot.Hotkey.ID(), "vote": choice, "votes": tally})
		case choice == miner.Withdraw:
			a.say("You have no vote on %s.", tally.Rules)
		default:
			a.say("Your vote on %s is %s.", tally.Rules, choice)
		}
		_, err = fmt.Fprint(a.stdout, tally.Text())
		return err
	})
}

// showVotes needs no validator, and tells none of the file.
func (a *app) showVotes(ctx context.Context, f *ownerFlags, path string) error {
	s, err := readSigned(path)
	if err == nil {
		err = f.choose(s.Rules)
	}
	if err != nil {
		return err
	}
	return f.subnet.use(ctx, a, func(c chain.Chain) error {
		board, err := commitment.ReadFinal(ctx, c, s.Netuid)
		if err != nil {
			return chainError(err)
		}
		p := proposed(board, s)
		if a.json {
			return a.printJSON(p)
		}
		a.say("For subnet %d, from block %d (%s, signed by %s):", s.Netuid, s.FromBlock, p.Digest, p.Signer)
		_, err = fmt.Fprint(a.stdout, owner.Describe(s.Rules), p.Votes.Text())
		return err
	})
}

// proposed shows rules that are not in force yet, with their votes.
func proposed(board commitment.Board, s rules.Signed) *shownRules {
	p := shown(s)
	p.Votes = new(vote.Count(board, s.Digest()))
	return p
}

func (a *app) printProposed(heading string, list []*shownRules, m miner.Miner) {
	for _, s := range list {
		fmt.Fprintf(a.stdout, "\n%s at block %d, in %s (%s):\n%s%s", heading, s.Rules.FromBlock,
			miner.Span(s.Rules.FromBlock-s.Votes.Block, m.Chain.Info().BlockTime), s.Digest, owner.Describe(s.Rules), s.Votes.Text())
	}
}
