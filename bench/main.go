//go:build linux

// Bench measures Skillforest against its peers and its own targets, in one run.
// docs/figures.md has the method.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A row is one kind of work, which gives one figure or more.
type row struct {
	name    string
	measure func(*bench, context.Context) ([]figure, error)
}

var rows = []row{
	{"episode", isolated("episode")},
	{"start", isolated("start")},
	{"sandbox", (*bench).sandbox},
	{"latency", (*bench).latency},
	{"scale", (*bench).scale},
	{"fleet", (*bench).fleet},
	{"round", (*bench).round},
	{"history", (*bench).history},
}

// A bench is what all rows share.
type bench struct {
	Binary string
	// Cache keeps the peers, and Scratch goes when the run ends.
	Cache, Scratch string
	// Size scales the number of episodes in every row.
	Size float64
}

// sized gives n at the run's size, as a positive multiple of unit.
func (b *bench) sized(n, unit int) int { return max(1, int(float64(n)*b.Size)/unit) * unit }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code, err := run(ctx)
	stop()
	if err != nil {
		note("bench: %v", err)
	}
	os.Exit(code)
}

func run(ctx context.Context) (exit int, err error) {
	if err := adoptOrphans(); err != nil {
		return 3, err
	}
	if len(os.Args) == 3 && os.Args[1] == insideArg {
		if err := inside(ctx, os.Args[2]); err != nil {
			return 3, err
		}
		return 0, nil
	}
	var b bench
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	cache, _ := os.UserCacheDir()
	chosen := flag.String("rows", strings.Join(names, ","), "measure these `ROWS`")
	asJSON := flag.Bool("json", false, "print one JSON document, and the table on standard error")
	flag.Float64Var(&b.Size, "size", 1, "run this `SHARE` of the episodes; the targets are meant for 1")
	flag.StringVar(&b.Binary, "binary", "", "measure this `FILE` (default: build ./cmd/skillforest)")
	flag.StringVar(&b.Cache, "cache", filepath.Join(cache, "skillforest", "peers"), "install the peers in `DIR`")
	flag.Parse()
	wanted := strings.Split(*chosen, ",")
	for _, name := range slices.Concat(wanted, flag.Args()) {
		if !slices.Contains(names, name) || flag.NArg() > 0 {
			return 2, fmt.Errorf("cannot measure %q; give --rows some of %s", name, strings.Join(names, ","))
		}
	}
	if !(b.Size > 0 && b.Size <= 10) {
		return 2, fmt.Errorf("--size is %v; give a share above 0 and up to 10, such as 0.1", b.Size)
	}
	if b.Scratch, err = os.MkdirTemp("", "skillforest-bench-"); err != nil {
		return 3, err
	}
	defer os.RemoveAll(b.Scratch)
	if err := b.prepare(ctx); err != nil {
		return 3, err
	}

	// A row that fails does not cost the others' figures.
	r := report{Format: 1, Machine: machine(), Size: b.Size, Peers: versions(), Figures: []figure{}}
	for _, row := range rows {
		if !slices.Contains(wanted, row.name) || ctx.Err() != nil {
			continue
		}
		started := time.Now()
		figures, failure := row.measure(&b, ctx)
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", row.name, failure))
		}
		for _, f := range figures {
			f.Row = row.name
			r.Figures = append(r.Figures, f)
		}
		note("%s took %s", row.name, time.Since(started).Round(time.Second))
	}
	if *asJSON {
		r.print(os.Stderr)
		err = errors.Join(err, json.NewEncoder(os.Stdout).Encode(r))
	} else {
		r.print(os.Stdout)
	}
	switch err = errors.Join(err, ctx.Err()); {
	case err != nil:
		return 3, err
	case slices.ContainsFunc(r.Figures, func(f figure) bool { return !f.Met }):
		return 1, nil
	}
	return 0, nil
}

// prepare builds the binary, and makes the paths absolute.
func (b *bench) prepare(ctx context.Context) (err error) {
	if b.Cache, err = filepath.Abs(b.Cache); err != nil {
		return err
	}
	if b.Binary != "" {
		b.Binary, err = filepath.Abs(b.Binary)
		return err
	}
	b.Binary = filepath.Join(b.Scratch, "skillforest")
	return tool(ctx, []string{"CGO_ENABLED=0"}, "go", "build", "-o", b.Binary, "skillforest/cmd/skillforest")
}

func note(format string, a ...any) { fmt.Fprintf(os.Stderr, format+"\n", a...) }
