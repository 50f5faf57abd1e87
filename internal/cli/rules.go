package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"skillforest/internal/arena/starter"
	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/miner"
	"skillforest/internal/subnet/owner"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/vote"
	"skillforest/internal/textfile"
)

const (
	rulesFile    = "rules.toml"
	signedSuffix = ".signed.json"
)

func (a *app) rulesCommand() *cobra.Command {
	return commandGroup("rules", "Write, sign, publish, read and vote on a subnet's rules", a.rulesNewCommand(), a.rulesSignCommand(), a.rulesPublishCommand(), a.rulesShowCommand(), a.rulesVoteCommand())
}

func fileOperand(args []string, otherwise string) string {
	return cmp.Or(strings.Join(args, ""), otherwise)
}

func signedName(path string) string { return strings.TrimSuffix(path, ".toml") + signedSuffix }

func (a *app) rulesNewCommand() *cobra.Command {
	var netuid uint16
	cmd := &cobra.Command{
		Use:     "new [FILE]",
		Short:   "Write a commented rules file that works on the local chain",
		Example: "  skillforest rules new --netuid 2",
		Args:    operands(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			path := fileOperand(args, rulesFile)
			if _, err := starter.Write(filepath.Dir(path), map[string][]byte{filepath.Base(path): []byte(owner.Starter(netuid))}, 0o644); err != nil {
				return err
			}
			return a.result(map[string]any{"path": path, "netuid": netuid}, "Wrote %s, for subnet %d. Edit it, then run: %s rules sign %s", path, netuid, program(), shellWord(path))
		},
	}
	cmd.Flags().Uint16Var(&netuid, "netuid", 2, "the subnet's number `N`; the first that chain local subnet makes is 2")
	return cmd
}

// readSigned reads a signed file, and says so if it is the unsigned one.
func readSigned(path string) (rules.Signed, error) {
	text, err := textfile.Read(path, rules.MaxBytes)
	if errors.Is(err, os.ErrNotExist) {
		return rules.Signed{}, fmt.Errorf("there is no %s; name the file that %s rules sign writes", path, program())
	} else if err == nil && !isJSON(text) {
		return rules.Signed{}, fmt.Errorf("%s is not a file of signed rules; give the one that %s rules sign writes", path, program())
	} else if err != nil {
		return rules.Signed{}, err
	}
	s, err := rules.Open([]byte(text))
	if err != nil {
		return s, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

func isJSON(text string) bool { return strings.HasPrefix(strings.TrimSpace(text), "{") }

// shownRules are one document in what show prints. One that is not signed has no digest.
type shownRules struct {
	Digest string       `json:"digest,omitempty"`
	Signer string       `json:"signer,omitempty"`
	Rules  *rules.Rules `json:"rules"`
	Votes  *vote.Tally  `json:"votes,omitempty"`
}

func shown(s rules.Signed) *shownRules {
	return &shownRules{Digest: s.Digest(), Signer: s.Document.Signer.String(), Rules: s.Rules}
}

func (a *app) rulesShowCommand() *cobra.Command {
	var f ownerFlags // without a wallet
	var votes bool
	cmd := &cobra.Command{
		Use:     "show [FILE]",
		Short:   "Print the rules in force, to come and proposed, or those in a file",
		Example: "  skillforest rules show --netuid 2\n  skillforest rules show rules.toml",
		Args:    operands(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && votes {
				return a.showVotes(cmd.Context(), &f, args[0])
			} else if len(args) > 0 {
				return a.showRulesFile(cmd.Context(), args[0])
			}
			return f.subnet.asMiner(cmd.Context(), a, func(m miner.Miner) error { return a.showRules(cmd.Context(), m) })
		},
	}
	f.set = cmd.Flags()
	f.set.BoolVar(&votes, "votes", false, "with a signed FILE, read its votes from the chain too")
	f.subnet.register(f.set)
	return cmd
}

// readRulesFile reads rules as their owner writes them, or as they are signed.
func readRulesFile(ctx context.Context, path string) (*shownRules, error) {
	text, err := textfile.Read(path, rules.MaxBytes)
	if err != nil {
		return nil, err
	} else if !isJSON(text) {
		r, err := rules.Read(ctx, path, catalogue.Defaults)
		return &shownRules{Rules: r}, err
	}
	signed, err := readSigned(path)
	if err != nil {
		return nil, err
	}
	return shown(signed), nil
}

func (a *app) showRulesFile(ctx context.Context, path string) error {
	s, err := readRulesFile(ctx, path)
	if err != nil {
		return err
	}
	origin := "not signed"
	if s.Digest != "" {
		origin = fmt.Sprintf("%s, signed by %s", s.Digest, s.Signer)
	}
	if a.json {
		return a.printJSON(s)
	}
	a.say("For subnet %d, from block %d (%s):", s.Rules.Netuid, s.Rules.FromBlock, origin)
	_, err = fmt.Fprint(a.stdout, owner.Describe(s.Rules))
	return err
}

func (a *app) showRules(ctx context.Context, m miner.Miner) error {
	view, err := m.Polls(ctx)
	if err != nil {
		return err
	}
	now, blockTime := view.Board.Block.Number, m.Chain.Info().BlockTime
	var inForce *shownRules
	if s, ok := view.History.At(now); ok {
		inForce = shown(s)
	}
	toCome := []*shownRules{}
	for _, s := range view.History {
		if then, _ := view.History.At(s.FromBlock); s.FromBlock > now && then.Rules == s.Rules {
			toCome = append(toCome, proposed(view.Board, s))
		}
	}
	proposals := []*shownRules{}
	for _, s := range m.Proposals(ctx, view) {
		proposals = append(proposals, proposed(view.Board, s))
	}
	if view.History == nil && len(proposals) == 0 {
		return rules.ErrNone
	}
	if a.json {
		return a.printJSON(map[string]any{"block": now, "in_force": inForce, "to_come": toCome, "proposed": proposals, "round": view.Next.Number, "close_block": view.Next.Close})
	}
	if view.History == nil {
		a.say("Subnet %d is at block %d. Its owner has announced no rules.", m.Netuid, now)
	} else {
		a.say("Subnet %d is at block %d. Round %d closes at block %d, in %s.", m.Netuid, now, view.Next.Number, view.Next.Close, miner.Span(view.Next.Close-now, blockTime))
	}
	if inForce != nil {
		fmt.Fprintf(a.stdout, "\nIn force since block %d (%s):\n%s", inForce.Rules.FromBlock, inForce.Digest, owner.Describe(inForce.Rules))
	}
	a.printProposed("To come", toCome, m)
	a.printProposed("Proposed and not announced, to take force", proposals, m)
	return nil
}
