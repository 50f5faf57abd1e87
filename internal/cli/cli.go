// Package cli is the command line: a file per command, which reads flags, makes
// one call, and prints text or JSON. docs/commands.md is the contract.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"skillforest/internal/arena/run"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/suite/script"
	"skillforest/internal/textfile"
)

// Exit codes. An error without one is bad input.
const (
	exitFailed     = 1 // a gate or a verification
	exitBadInput   = 2
	exitUnfinished = 3 // running it again resumes
)

type exitError struct {
	code int
	error
}

func failed(format string, a ...any) error { return exitError{exitFailed, fmt.Errorf(format, a...)} }

func unfinished(format string, a ...any) error {
	return exitError{exitUnfinished, fmt.Errorf(format, a...)}
}

var errInterrupted = errors.New("interrupted")

// An app is one invocation.
type app struct {
	stdout, stderr io.Writer
	json           bool
	printed        bool // the one JSON document is out
}

// ballastBytes is never touched, so it takes no memory, but the collector counts it. It
// would otherwise run every few episodes, as the heap is small and nearly all short-lived.
const ballastBytes = 16 << 20

// Main runs the process's command line, and returns its exit code.
func Main() int {
	sandbox.Init()
	script.Init()
	defer runtime.KeepAlive(make([]byte, ballastBytes))
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cancel(errInterrupted)
		time.Sleep(time.Second / 4) // timeout(1) sends each signal twice
		signal.Stop(signals)        // a later one kills
	}()
	return Run(ctx, os.Args[1:], os.Stdout, os.Stderr)
}

// Run runs a command line.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	a := &app{stdout: stdout, stderr: stderr}
	root := a.root()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[exitError](err)
	if !ok {
		exit.code = exitBadInput
		if ctx.Err() != nil {
			exit.code, err = exitUnfinished, context.Cause(ctx)
		}
	}
	message := textfile.OneLine(err.Error(), maxMessage)
	fmt.Fprintln(stderr, "skillforest:", message)
	// A bad flag stops the parser before it reaches --json.
	if !a.printed && (a.json || slices.Contains(args, "--json")) {
		_ = a.printJSON(map[string]any{"error": message, "exit_code": exit.code})
	}
	return exit.code
}

const maxMessage = 2000

// Commands is the whole tree, to be looked at and not run.
func Commands() *cobra.Command { return new(app).root() }

func (a *app) root() *cobra.Command {
	var showVersion bool
	root := &cobra.Command{
		Use:   "skillforest",
		Short: "Measure whether an AI agent or skill is better, and stays better under attack",
		Example: `  skillforest eval builtin:gullible builtin:careful
  skillforest new agent my-agent && skillforest eval my-agent`,
		SilenceUsage: true, SilenceErrors: true,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) > 0:
				return unknownCommand(cmd, args[0])
			case showVersion:
				return a.version()
			}
			return cmd.Help()
		},
	}
	root.Flags().BoolVar(&showVersion, "version", false, "print the version")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print one JSON document on standard output")
	root.SetFlagErrorFunc(flagError)
	addGroup(root, "Measuring, with no wallet or chain:", a.evalCommand(), a.showCommand(), a.verifyCommand(), a.checkCommand(),
		a.newCommand(), a.redteamCommand(), a.improveCommand(), a.forgeCommand(), a.workerCommand())
	addGroup(root, "Taking part in a subnet:", a.demoCommand(), a.walletCommand(), a.chainCommand(), a.submitCommand(),
		a.statusCommand(), a.disputeCommand(), a.marketCommand())
	addGroup(root, "Running a subnet:", a.rulesCommand(), a.validatorCommand(), a.challengeCommand(), a.simCommand(),
		a.bountyCommand(), a.dataCommand())
	return root
}

// operands checks the number of arguments. most is -1 for any number.
func operands(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) >= least && (most < 0 || len(args) <= most) {
			return nil
		}
		example, _, _ := strings.Cut(strings.TrimSpace(cmd.Example), "\n")
		if most == 1 && len(args) > 1 {
			return fmt.Errorf("%s takes one operand, and got %d; quote one that has spaces, or run it once for each, as in: %s", cmd.Name(), len(args), example)
		}
		return fmt.Errorf("%s takes %s, as in: %s", cmd.Name(), strings.TrimPrefix(cmd.Use, cmd.Name()+" "), example)
	}
}

func (a *app) printJSON(v any) error {
	a.printed = true
	_, err := a.stdout.Write(run.Indented(v))
	return err
}

// note tells the user something on standard error, as one safe line.
func (a *app) note(format string, args ...any) {
	fmt.Fprintln(a.stderr, textfile.OneLine(fmt.Sprintf(format, args...), maxMessage))
}

// say is note on standard output.
func (a *app) say(format string, args ...any) {
	fmt.Fprintln(a.stdout, textfile.OneLine(fmt.Sprintf(format, args...), maxMessage))
}
