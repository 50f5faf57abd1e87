//go:build linux

// Rounds measures what a validator's round costs, and whether that grows with history.
// It prints one JSON document. docs/figures.md has the method.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime/pprof"
	"syscall"
)

func main() {
	hotkeys := flag.Int("hotkeys", 256, "so many `MINERS` have an entry in each round")
	rounds := flag.Int("rounds", 200, "history: play so many `ROUNDS`, and compare the last with round 20")
	validators := flag.Int("validators", 3, "history: so many `VALIDATORS` pool and audit")
	profile := flag.String("profile", "", "write a CPU profile to `FILE`")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	measure := map[string]func(dir string) (any, error){
		"full":    func(dir string) (any, error) { return fullRound(ctx, dir, *hotkeys) },
		"history": func(dir string) (any, error) { return history(ctx, dir, *validators, *hotkeys, *rounds) },
	}[flag.Arg(0)]
	if measure == nil || flag.NArg() != 1 || *hotkeys < 1 || *hotkeys > 512 || *rounds < earlyRound || *validators < 1 || *validators > 64 {
		fmt.Fprintf(os.Stderr, "rounds: give full or history, after any of --hotkeys (1 to 512), --rounds (from %d) and --validators (1 to 64)\n", earlyRound)
		os.Exit(2)
	}
	err := report(measure, *profile)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "rounds:", err)
		os.Exit(3)
	}
}

func report(measure func(dir string) (any, error), profile string) error {
	dir, err := os.MkdirTemp("", "skillforest-rounds-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if profile != "" {
		file, err := os.Create(profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	result, err := measure(dir)
	if result == nil {
		return err
	}
	return errors.Join(err, json.NewEncoder(os.Stdout).Encode(result))
}
