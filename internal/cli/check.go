package cli

import (
	"github.com/spf13/cobra"

	"skillforest/internal/arena/submission"
)

// A checked is what check prints of anything.
type checked struct {
	Kind        string   `json:"kind"`
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Version     string   `json:"version,omitempty"`
	Digest      string   `json:"digest"`
	Warnings    []string `json:"warnings"`
}

func (a *app) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "check PATH",
		Short:   "Validate an agent or a skill, and print its digest",
		Example: "  skillforest check ./my-skill",
		Args:    operands(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			s, err := submission.Load(args[0])
			if err != nil {
				return err
			}
			c := checked{string(s.Kind), s.Name, s.Description, s.Version, s.Digest, s.Warnings}
			if a.json {
				return a.printJSON(c)
			}
			a.printChecked(c)
			return nil
		},
	}
}

func (a *app) printChecked(c checked) {
	a.say("%s %s %s", c.Kind, c.Name, c.Version)
	if c.Description != "" {
		a.say("%s", c.Description)
	}
	a.say("%s", c.Digest)
	for _, w := range c.Warnings {
		a.say("warning: %s", w)
	}
}
