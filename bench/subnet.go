//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
)

var fleetLine = regexp.MustCompile(`BenchmarkFleet/(\d+)-workers.*\s([\d.]+) calls/s\s+([\d.]+) of-linear`)

// fleet runs a Go benchmark, which builds a binary of its own and has one size.
func (b *bench) fleet(ctx context.Context) ([]figure, error) {
	const least = 0.9
	out, err := exec.CommandContext(ctx, "go", "test", "skillforest/cmd/skillforest", "-run", "^$", "-bench", "^BenchmarkFleet$", "-benchtime", "1x").CombinedOutput()
	lines := fleetLine.FindAllSubmatch(out, -1)
	if err != nil || len(lines) != 4 {
		return nil, fmt.Errorf("BenchmarkFleet gave %d of its 4 figures: %s", len(lines), out)
	}
	f := figure{Work: "Latency-bound work on 1, 2, 4 and 8 workers: the least share of linear", Measured: map[string]float64{}, Ratio: 1, Target: fmt.Sprint("at least ", least)}
	var rates [][]byte
	for _, m := range lines {
		share, _ := strconv.ParseFloat(string(m[3]), 64)
		f.Measured[string(m[1])+"_workers_calls_per_s"], _ = strconv.ParseFloat(string(m[2]), 64)
		f.Ratio, rates = min(f.Ratio, share), append(rates, m[2])
	}
	f.Text, f.Met = fmt.Sprintf("%s model calls a second", bytes.Join(rates, []byte("; "))), f.Ratio >= least
	return []figure{f}, nil
}

// rounds runs bench/rounds, and reads what it prints into v.
func (b *bench) rounds(ctx context.Context, v any, args ...string) error {
	program := filepath.Join(b.Scratch, "rounds")
	if err := tool(ctx, []string{"CGO_ENABLED=0"}, "go", "build", "-o", program, "skillforest/bench/rounds"); err != nil {
		return err
	}
	var stdout bytes.Buffer
	cmd := b.command(ctx, program, append([]string{"--hotkeys", strconv.Itoa(min(512, b.sized(256, 1)))}, args...)...)
	cmd.Stdout = &stdout
	if _, err := measure(cmd); err != nil {
		return err
	}
	return json.Unmarshal(stdout.Bytes(), v)
}

func (b *bench) round(ctx context.Context) ([]figure, error) {
	const epochSeconds = 72 * 60
	var m map[string]float64
	if err := b.rounds(ctx, &m, "full"); err != nil {
		return nil, err
	}
	wall := m["wall_ms"] / 1000
	return []figure{figure{
		Work:     fmt.Sprintf("A default round with %.0f entries and an instant model, against an epoch of 72 minutes", m["entries"]),
		Text:     fmt.Sprintf("%.0f s for %.0f episodes", wall, m["episodes"]),
		Measured: m,
	}.atMost(0.25, wall, epochSeconds)}, nil
}

func (b *bench) history(ctx context.Context) (figures []figure, _ error) {
	const noise = 1.25 // of a median of five rounds
	var m struct{ Early, Late map[string]float64 }
	if err := b.rounds(ctx, &m, "--rounds", strconv.Itoa(max(25, b.sized(200, 1))), "history"); err != nil {
		return nil, err
	}
	for _, of := range []struct{ what, key, text string }{
		{"CPU", "round_yardsticks", "%.2f yardsticks; %.2f"}, {"resident memory", "resident_kib", "%.0f KiB; %.0f KiB"},
	} {
		late, early := m.Late[of.key], m.Early[of.key]
		figures = append(figures, figure{
			Work:     fmt.Sprintf("Round %.0f against round %.0f: %s", m.Late["round"], m.Early["round"], of.what),
			Text:     fmt.Sprintf(of.text, late, early),
			Measured: map[string]float64{"late_" + of.key: late, "early_" + of.key: early},
		}.atMost(noise, late, early))
	}
	return figures, nil
}
