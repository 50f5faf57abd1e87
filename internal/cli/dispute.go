package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/audit"
	"skillforest/internal/subnet/miner"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/round"
	"skillforest/internal/textfile"
)

const falseDisputeCosts = "A false dispute bars a miner from filing for 8 rounds, and halves a validator's credibility."

type disputeFlags struct{ yes, noPreflight bool }

func (a *app) disputeCommand() *cobra.Command {
	var subnet subnetFlags
	var keys walletFlags
	var slug, seat, episode string
	var f disputeFlags
	cmd := &cobra.Command{
		Use:   "dispute VALIDATOR ROUND | FILE",
		Short: "Have every validator check a round that you hold to be false",
		Long: `Signs a dispute of a validator's round, named by its hotkey and number or given as a
file, and hands it to every validator. Run it again to see their verdicts. A hotkey or
an entry's ID may be cut to the 8 characters that status prints.

With --seat they replay that seat's episodes, or only --episode, and recompute its
scores. The run of an attack is the seat attack-ID-TARGET. Without --seat, the file
must prove the fault, as a second version of a round does.

` + falseDisputeCosts + `
So it first makes the same check here, where the evidence is public, and files nothing if
the round holds. Otherwise it says what it found, and asks.`,
		Example: `  skillforest dispute 5GrwvaEF5zXb26Fz9rcQpDWS57CtERHpNehXCPcNoHGKutQY 12 --challenge robustness --seat baseline
  skillforest dispute round-12.json`,
		Args: operands(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if episode != "" && seat == "" {
				return errors.New("an episode is a seat's; add --seat")
			}
			find, err := disputedRound(args, slug)
			if err != nil {
				return err
			}
			if len(args) == 2 && seat == "" { // validators hold that round, and have struck it if it proves its own fault
				return errors.New("a dispute with no seat would be found false; add --seat ID, or give as a file a second version of the round")
			}
			hotkey, err := keys.hotkey(a)
			if err != nil {
				return err
			}
			return subnet.asMiner(cmd.Context(), a, func(m miner.Miner) error {
				view, err := m.Look(cmd.Context())
				if err != nil {
					return err
				}
				data, err := find(cmd.Context(), m.Client, view.Validators())
				if err != nil {
					return err
				}
				if seat, err = wholeSeat(data, seat); err != nil {
					return err
				}
				filing, dispute, err := audit.NewFiling(hotkey, data, seat, episode)
				if err != nil {
					return err
				}
				if !m.HasFiled(cmd.Context(), hotkey.ID(), dispute) {
					if err := a.weighDispute(cmd.Context(), f, m, view, dispute, data); err != nil {
						return err
					}
				}
				return a.printAnswers(dispute, m.FileDispute(cmd.Context(), view.Validators(), hotkey.ID(), dispute, filing))
			})
		},
	}
	cmd.Flags().StringVar(&slug, "challenge", "", "the `SLUG` of the round's challenge")
	cmd.Flags().StringVar(&seat, "seat", "", "the entry `ID`, or baseline, whose scores are false")
	cmd.Flags().StringVar(&episode, "episode", "", "replay only the episode with this `ID`")
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "file without asking, unless the round holds here")
	cmd.Flags().BoolVar(&f.noPreflight, "no-preflight", false, "do not check the round here first")
	subnet.register(cmd.Flags())
	keys.register(cmd.Flags())
	return cmd
}

// weighDispute returns nil only if the dispute may be true, and the user agrees to its risk.
func (a *app) weighDispute(ctx context.Context, f disputeFlags, m miner.Miner, view miner.View, d audit.Dispute, signedRound []byte) error {
	if !f.noPreflight {
		const overrule = "To file it all the same, pass --no-preflight"
		fault, err := m.TryDispute(ctx, view, d, signedRound)
		switch _, refused := errors.AsType[*audit.Refusal](err); {
		case ctx.Err() != nil:
			return unfinished("interrupted; nothing was filed")
		case refused:
			return fmt.Errorf("nothing was filed, as validators would refuse it: %w", err)
		case err != nil:
			a.note("warning: it cannot be checked here, so it may be false: %s", textfile.OneLine(err.Error(), maxReasonRunes))
		case fault != "":
			a.note("Checked here, the round has a fault: %s.", textfile.OneLine(fault, maxReasonRunes))
		case d.Seat == "":
			return errors.New("nothing was filed, as validators hold this same version of the round, so the dispute would be found false; add --seat ID, or give a second version. " + overrule)
		default:
			return errors.New("nothing was filed, as what you dispute replays here with no fault, so the dispute would be found false; `skillforest verify URL` looks for one in all of a validator's rounds. " + overrule)
		}
	}
	a.note("This disputes round %d of %s, and cannot be taken back. %s", d.Number, textfile.OneLine(d.Challenge, 80), falseDisputeCosts)
	return a.agree(f.yes, "nothing was filed")
}

// disputedRound checks the operands, and gives the way to the signed round.
func disputedRound(args []string, slug string) (func(context.Context, *remote.Client, []remote.Validator) ([]byte, error), error) {
	if len(args) == 1 {
		if _, err := account.Parse(args[0]); err == nil {
			return nil, errors.New("the round is missing; give its number after the validator's hotkey")
		} else if isURL(args[0]) {
			return nil, errors.New("an address names no round here; give the hotkey that `skillforest verify URL` prints, and the round's number")
		}
		text, err := textfile.Read(args[0], audit.MaxDocumentBytes)
		if err != nil {
			return nil, err
		} else if _, _, err := round.Open([]byte(text)); err != nil {
			return nil, fmt.Errorf("%s: %w; save one from a validator's /challenges/SLUG/v1/rounds/NUMBER", args[0], err)
		}
		return func(context.Context, *remote.Client, []remote.Validator) ([]byte, error) { return []byte(text), nil }, nil
	}
	author, err := account.Parse(args[0])
	short := err != nil && len(args[0]) >= shortID && len(args[0]) < len(author.String()) && !strings.Contains(args[0], ":")
	if err != nil && !short {
		return nil, fmt.Errorf("%w; name the validator by its hotkey, which `skillforest verify URL` prints", err)
	}
	number, err := strconv.ParseUint(args[1], 10, 63)
	if err != nil || number == 0 {
		return nil, fmt.Errorf("%.40q is not a round; give a number from 1", args[1])
	} else if slug == "" {
		return nil, errors.New("each challenge has its own rounds; add --challenge SLUG")
	}
	return func(ctx context.Context, client *remote.Client, validators []remote.Validator) ([]byte, error) {
		if short {
			var hotkeys []string
			for _, v := range validators {
				hotkeys = append(hotkeys, v.Hotkey.String())
			}
			if author, err = account.Parse(lengthen(args[0], hotkeys)); err != nil {
				return nil, fmt.Errorf("%.48q does not begin the hotkey of exactly one validator; give one of %s", args[0], strings.Join(hotkeys, ", "))
			}
		}
		data, err := audit.FindRound(ctx, client, validators, slug, author, number)
		if err != nil {
			err = unfinished("round %d of %s cannot be had (%w); check the number and the challenge, or give the round as a file", number, author, err)
		}
		return data, err
	}, nil
}

// shortID is how much of an ID or a hotkey is printed for a person.
const shortID = 8

// lengthen gives the only one of names that begins with short, or else short.
func lengthen(short string, names []string) string {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, short) })
	if len(short) < shortID || len(names) != 1 {
		return short
	}
	return names[0]
}

func wholeSeat(signedRound []byte, seat string) (string, error) {
	r, _, err := round.Open(signedRound)
	if err != nil {
		return "", err
	}
	return lengthen(seat, slices.Collect(maps.Keys(r.Results))), nil
}

func (a *app) printAnswers(dispute audit.Dispute, answers []audit.Answer) error {
	if a.json {
		if err := a.printJSON(map[string]any{"dispute": dispute, "validators": answers}); err != nil {
			return err
		}
	} else {
		for _, answer := range answers {
			text := string(answer.Verdict)
			if answer.Err != nil {
				text = "not filed"
			}
			if answer.Verdict == audit.False {
				text += ": the round holds"
			} else if answer.Why != "" {
				text += ": " + answer.Why
			}
			a.say("%s  %s", answer.Validator, textfile.OneLine(text, 500))
		}
	}
	if slices.ContainsFunc(answers, func(answer audit.Answer) bool { return answer.Verdict == audit.Pending }) {
		a.note("Run this again to see the verdicts.")
	} else if slices.ContainsFunc(answers, func(answer audit.Answer) bool { return answer.Verdict == audit.False }) {
		a.note("%s Entries and their pay stay as they are.", falseDisputeCosts)
	}
	if slices.ContainsFunc(answers, func(answer audit.Answer) bool { return answer.Err == nil }) {
		return nil
	}
	for _, answer := range answers {
		if status, ok := errors.AsType[*remote.StatusError](answer.Err); ok && status.Code == http.StatusBadRequest {
			return fmt.Errorf("the dispute is refused: %w", status)
		}
	}
	return unfinished("no validator answered; try again later")
}
