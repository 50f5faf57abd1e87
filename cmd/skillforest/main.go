// Skillforest measures whether an AI agent or skill is better, and stays better
// under attack.
package main

import (
	"os"

	_ "skillforest/internal/ahead"
	"skillforest/internal/cli"
)

func main() { os.Exit(cli.Main()) }
