package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"skillforest/internal/arena/starter"
)

// nextSteps holds the command to try on each kind of starter.
var nextSteps = map[string]string{
	"agent":  "eval %s",
	"skill":  "eval %s --model NAME --model-url URL",
	"attack": "eval builtin:gullible builtin:filter --attacks %s",
}

func (a *app) newCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "new " + strings.Join(starter.Kinds, "|") + " DIR",
		Short: "Write a working starter",
		Example: `  skillforest new agent my-agent
  skillforest new skill my-skill`,
		Args: operands(2, 2),
		RunE: func(_ *cobra.Command, args []string) error {
			kind, dir := args[0], args[1]
			if !slices.Contains(starter.Kinds, kind) {
				return fmt.Errorf("there is no starter for %q; use one of %s", kind, strings.Join(starter.Kinds, ", "))
			}
			name := starter.Name(kind, dir)
			paths, err := starter.Write(dir, starter.Files(kind, name))
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(map[string]any{"kind": kind, "name": name, "path": dir, "files": paths})
			}
			a.say("Wrote %s", strings.Join(paths, ", "))
			a.say("Try it: %s "+nextSteps[kind], program(), shellWord(dir))
			return nil
		},
	}
}
