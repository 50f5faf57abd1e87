package cli

import "github.com/spf13/cobra"

// later holds the commands that list themselves.
var later []func(*app) *cobra.Command
