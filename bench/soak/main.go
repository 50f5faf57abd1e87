//go:build linux

// Soak runs the demo's subnet with real validator processes, breaks it on a seeded
// schedule, and then checks what is left. docs/soak.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const (
	exitFailed     = 1
	exitUsage      = 2
	exitUnfinished = 3

	maxRounds = 1000
	// checkTime is what setting up and checking may take, beyond --time.
	checkTime = 15 * time.Minute
)

type options struct {
	Rounds      uint64
	Seed        uint64
	Faults      float64
	Time        time.Duration
	Binary, Log string
	Plant, JSON bool
	// Dir is an empty folder, on which the soak mounts its disks.
	Dir string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code, err := dispatch(ctx)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
	}
	os.Exit(code)
}

func dispatch(ctx context.Context) (int, error) {
	if len(os.Args) == 3 && os.Args[1] == insideArg {
		return inside(ctx, os.Args[2])
	}
	var o options
	flag.Uint64Var(&o.Rounds, "rounds", 200, "how many to play")
	flag.Uint64Var(&o.Seed, "seed", 1, "of the faults' schedule")
	flag.Float64Var(&o.Faults, "faults", 0.5, "the share of rounds that get one")
	flag.DurationVar(&o.Time, "time", time.Hour, "after this, play no more rounds, and check")
	flag.StringVar(&o.Binary, "binary", "", "the skillforest to run; by default it builds one")
	flag.StringVar(&o.Log, "log", "", "keep the validators' logs in this `file`")
	flag.BoolVar(&o.Plant, "plant", false, "plant a defect for each check, so that all must fail")
	flag.BoolVar(&o.JSON, "json", false, "print the report as JSON")
	if flag.Parse(); flag.NArg() > 0 || o.Rounds < 1 || o.Rounds > maxRounds || o.Faults < 0 || o.Faults > 1 || o.Time <= 0 {
		return exitUsage, fmt.Errorf("give only flags, with --rounds from 1 to %d, --faults from 0 to 1, and --time above 0", maxRounds)
	}
	return isolate(ctx, o)
}

// soak is the whole run, in its namespaces.
func soak(ctx context.Context, o options) (int, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, o.Time+checkTime, errors.New("it is out of time"))
	defer cancel()
	s, err := start(ctx, o)
	if err != nil {
		return exitUnfinished, fmt.Errorf("set the subnet up: %w", err)
	}
	if err := s.play(ctx); err != nil {
		return exitUnfinished, fmt.Errorf("round %d: %w", s.round.Load(), err)
	}
	r := s.check(ctx)
	if err := r.print(os.Stdout, o.JSON); err != nil {
		return exitUnfinished, err
	} else if !r.OK {
		return exitFailed, errors.New("a check failed")
	} else if r.Rounds < o.Rounds {
		return exitUnfinished, fmt.Errorf("%d of %d rounds were played in %v; give a longer --time", r.Rounds, o.Rounds, o.Time)
	}
	return 0, nil
}
