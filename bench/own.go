//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// eval makes a run of so many episodes, and removes it.
func (b *bench) eval(ctx context.Context, episodes int, args ...string) (cost, error) {
	out := filepath.Join(b.Scratch, "run")
	defer os.RemoveAll(out)
	c, err := b.evalInto(ctx, out, episodes, args...)
	if err != nil {
		return c, err
	}
	traces, err := os.Open(filepath.Join(out, "traces.jsonl"))
	if err != nil {
		return c, err
	}
	defer traces.Close()
	for lines := json.NewDecoder(traces); err == nil && lines.More(); {
		var t struct{ Stages []struct{} }
		err = lines.Decode(&t)
		c.episodes += len(t.Stages)
	}
	return c, err
}

func (b *bench) evalInto(ctx context.Context, out string, episodes int, args ...string) (cost, error) {
	var stdout bytes.Buffer
	cmd := b.command(ctx, b.Binary, append([]string{"eval", "--json", "--seed", "1", "--out", out}, args...)...)
	cmd.Stdout = &stdout
	c, err := measure(cmd)
	if err != nil {
		return c, err
	}
	type result struct{ Endings struct{ Answered int } }
	var summary struct {
		Baseline    result
		Submissions [1]result
	}
	if err := json.Unmarshal(stdout.Bytes(), &summary); err != nil {
		return c, err
	}
	if answered := summary.Baseline.Endings.Answered + summary.Submissions[0].Endings.Answered; answered != episodes {
		return c, fmt.Errorf("%d episodes were answered, not %d", answered, episodes)
	}
	return c, nil
}

// twins writes two agents that differ only in name. Given one twice, eval would play it once.
func (b *bench) twins(manifest string) (dirs [2]string, err error) {
	for i, name := range [2]string{"one", "other"} {
		dirs[i] = filepath.Join(b.Scratch, name)
		text := fmt.Appendf(nil, "name = %q\nversion = \"1.0.0\"\n%s\n", name, manifest)
		err = errors.Join(err, os.MkdirAll(dirs[i], 0o755), os.WriteFile(filepath.Join(dirs[i], "agent.toml"), text, 0o644))
	}
	return dirs, err
}

func (b *bench) sandbox(ctx context.Context) ([]figure, error) {
	const nothing = "/usr/bin/true"
	if err := b.installTools(ctx); err != nil {
		return nil, err
	}
	agents, err := b.twins(`command = ["true"]`)
	if err != nil {
		return nil, err
	}
	var own job = func(episodes int) (cost, error) {
		return b.eval(ctx, episodes, agents[0], "--baseline", agents[1], "--sandbox", "namespaces", "--jobs", "1", "--suite", "trading", "--attacks", "none", "--tasks", strconv.Itoa(episodes/4))
	}
	few, starts := b.sized(40, 4), b.sized(600, 4)
	episode, err := own.slope(few, few+starts)
	if err != nil {
		return nil, err
	}
	var bare time.Duration
	for range starts {
		c, err := measure(b.command(ctx, b.program(toolsDir, "bwrap"), "--unshare-all", "--die-with-parent", "--ro-bind", "/usr", "/usr",
			"--symlink", "usr/lib", "/lib", "--symlink", "usr/lib64", "/lib64", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", nothing))
		if err != nil {
			return nil, err
		}
		bare += c.cpu / time.Duration(starts)
	}
	return []figure{figure{
		Work:     "CPU of a sandboxed episode of a program that does nothing",
		Text:     fmt.Sprintf("%.1f ms; a bare start of bubblewrap %.1f ms", ms(episode), ms(bare)),
		Measured: map[string]float64{"episode_ms": ms(episode), "bubblewrap_ms": ms(bare)},
	}.atMost(3, ms(episode), ms(bare))}, nil
}

func (b *bench) latency(ctx context.Context) ([]figure, error) {
	const jobs, latency = 256, 200 * time.Millisecond
	m := startMock(latency)
	defer m.Close()
	episodes := b.sized(30*jobs, jobs)
	c, err := b.base(ctx, m, "--jobs", strconv.Itoa(jobs))(episodes)
	if err != nil {
		return nil, err
	}
	wall, ideal := c.wall.Seconds(), latency.Seconds()*float64(modelCalls*c.episodes)/jobs
	return []figure{figure{
		Work:     fmt.Sprintf("%d episodes, 200 ms a model call, `--jobs 256`", c.episodes),
		Text:     fmt.Sprintf("%.1f s; the ideal %.1f s", wall, ideal),
		Measured: map[string]float64{"wall_s": wall, "ideal_s": ideal, "cpu_s": c.cpu.Seconds()},
	}.atMost(1.15, wall, ideal)}, nil
}

var scaleSteps = []string{"`eval`", "Resume", "`verify`", "The report"}

func (b *bench) scale(ctx context.Context) (figures []figure, err error) {
	const maxMiB = 250
	few := b.sized(10_000, 20)
	// The machine's speed drifts, so the small run's cost is a mean of those around the large one.
	sizes := []int{few, few, 10 * few, few, few}
	small, large := make([]cost, len(scaleSteps)), []cost(nil)
	for _, episodes := range sizes {
		costs, err := b.life(ctx, episodes)
		if err != nil {
			return nil, err
		} else if episodes != few {
			large = costs
			continue
		}
		for i, c := range costs {
			n := len(sizes) - 1
			small[i].wall += c.wall / time.Duration(n)
			small[i].cpu += c.cpu / time.Duration(n)
			small[i].peakMiB += c.peakMiB / float64(n)
		}
	}
	for i, step := range scaleSteps {
		s, l := small[i], large[i]
		work := fmt.Sprintf("%s, %d episodes against %d: ", step, 10*few, few)
		took := figure{
			Work: work + "time", Text: fmt.Sprintf("%.1f s; %.2f s", l.wall.Seconds(), s.wall.Seconds()),
			Measured: map[string]float64{"large_s": l.wall.Seconds(), "small_s": s.wall.Seconds(), "large_cpu_s": l.cpu.Seconds(), "small_cpu_s": s.cpu.Seconds()},
		}.atMost(11, l.wall.Seconds(), s.wall.Seconds())
		held := figure{
			Work: work + "peak memory", Text: fmt.Sprintf("%.0f MiB; %.0f MiB", l.peakMiB, s.peakMiB),
			Measured: map[string]float64{"large_mib": l.peakMiB, "small_mib": s.peakMiB},
		}.atMost(1.5, l.peakMiB, s.peakMiB)
		held.Target, held.Met = fmt.Sprintf("%s, and under %d MiB", held.Target, maxMiB), held.Met && l.peakMiB < maxMiB
		figures = append(figures, took, held)
	}
	return figures, nil
}

// life takes one run through scaleSteps.
func (b *bench) life(ctx context.Context, episodes int) (costs []cost, err error) {
	out := filepath.Join(b.Scratch, "run")
	defer os.RemoveAll(out)
	// A task has 5 variants, which the agent and its baseline each try twice.
	eval := func() (cost, error) {
		return b.evalInto(ctx, out, episodes, "builtin:gullible", "--suite", "trading", "--attacks-per-task", "2", "--tasks", strconv.Itoa(episodes/20))
	}
	for _, step := range []func() (cost, error){
		eval,
		eval,
		func() (cost, error) { return measure(b.command(ctx, b.Binary, "verify", out)) },
		func() (cost, error) { return measure(b.command(ctx, b.Binary, "show", out, "--format", "html")) },
	} {
		c, err := step()
		if err != nil {
			return nil, err
		}
		costs = append(costs, c)
	}
	return costs, nil
}
