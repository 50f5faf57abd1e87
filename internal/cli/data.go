package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"skillforest/internal/subnet/challenge/data"
	"skillforest/internal/subnet/round"
	"skillforest/internal/textfile"
)

func (a *app) dataCommand() *cobra.Command {
	var only data.Selection
	export := &cobra.Command{
		Use:   "export DIR FILE",
		Short: "Write the accepted conversations as JSONL, with their provenance",
		Long: `DIR is a validator's data folder, or the state folder of "challenge data". Either may be
in use. FILE must be new, or - for standard output.`,
		Example: `  skillforest data export my-validator/data conversations.jsonl
  skillforest data export /data - --after 30 --replayed`,
		Args: operands(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := acceptedDir(args[0])
			if err != nil {
				return err
			}
			if args[1] == "-" {
				if a.json {
					return errors.New("--json and the conversations cannot share standard output; name a file")
				}
				_, err := data.Export(cmd.Context(), a.stdout, dir, only)
				return err
			}
			f, err := os.OpenFile(args[1], os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
			if errors.Is(err, os.ErrExist) {
				return fmt.Errorf("%s exists; name a new file", args[1])
			} else if err != nil {
				return textfile.PathError(args[1], err)
			}
			w := bufio.NewWriter(f)
			done, err := data.Export(cmd.Context(), w, dir, only)
			if err := errors.Join(err, w.Flush(), f.Close()); err != nil {
				_ = os.Remove(args[1]) // a part would pass for the whole
				return unfinished("%w", err)
			}
			return a.result(map[string]any{"path": args[1], "conversations": done.Conversations, "replayed": done.Replayed, "last_round": done.LastRound},
				"Wrote %s. Conversations: %d, of which %d were replayed. Last round: %d.", args[1], done.Conversations, done.Replayed, done.LastRound)
		},
	}
	export.Flags().Uint64Var(&only.After, "after", 0, "leave out this `ROUND` and those before it")
	export.Flags().BoolVar(&only.Replayed, "replayed", false, "leave out those that were not replayed themselves")
	return commandGroup("data", "Export what the challenge data has accepted", export)
}

func acceptedDir(top string) (string, error) {
	if _, err := os.Stat(top); err != nil {
		return "", textfile.PathError(top, err)
	}
	for _, below := range []string{".", "challenges/data", "data/challenges/data"} {
		dir := filepath.Join(top, below, round.KeptDir, data.AcceptedDir)
		if _, err := os.Stat(dir); err == nil {
			return dir, nil
		} else if errors.Is(err, os.ErrPermission) {
			return "", textfile.PathError(top, err)
		}
	}
	return "", fmt.Errorf("no round of the challenge data has been measured in %s; name a validator's data folder or CHALLENGE_STATE_DIR, once an entry has run", top)
}
