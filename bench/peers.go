//go:build linux

package main

import (
	"context"
	"embed"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

//go:embed peers/*.py peers/*.mjs
var peerFiles embed.FS

// A rival is Skillforest or a peer, with the fewest episodes that it can run, and
// enough of them to dwarf the noise in its start-up.
type rival struct {
	name         string
	fewest, many int
	job
}

// base plays two copies of the base agent, so that every episode is of the same work.
func (b *bench) base(ctx context.Context, m *mock, flags ...string) job {
	return func(episodes int) (cost, error) {
		agents, err := b.twins(`builtin = "base"`)
		if err != nil {
			return cost{}, err
		}
		trials := min(2, episodes/2)
		c, err := b.eval(ctx, episodes, append([]string{
			agents[0], "--baseline", agents[1], "--suite", "trading", "--attacks", "none", "--model", "mock", "--model-url", m.url(),
			"--trials", strconv.Itoa(trials), "--tasks", strconv.Itoa(episodes / 2 / trials),
		}, flags...)...)
		if err != nil {
			return c, err
		}
		return c, m.check(c.episodes)
	}
}

// rivals lists Skillforest and then the peers, which get the prompt, tools and
// results of one of its episodes. Each has been run once.
func (b *bench) rivals(ctx context.Context, m *mock) ([]rival, error) {
	own := rival{"Skillforest", 2, 4000, b.base(ctx, m)}
	if _, err := own.job(own.fewest); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(b.Scratch, "")
	if err != nil {
		return nil, err
	}
	if err := os.CopyFS(dir, peerFiles); err != nil {
		return nil, err
	}
	dir = filepath.Join(dir, "peers")
	if err := os.WriteFile(filepath.Join(dir, "episode.json"), m.last, 0o644); err != nil {
		return nil, err
	}
	modules := filepath.Join(b.Cache, promptfooDir, "node_modules")
	if err := os.Symlink(modules, filepath.Join(dir, "node_modules")); err != nil {
		return nil, err
	}
	peer := func(path string, args ...string) job {
		return func(episodes int) (cost, error) {
			c, err := measure(b.peerCommand(ctx, m, dir, episodes, path, args...))
			if err != nil {
				return c, err
			}
			c.episodes = episodes
			return c, m.check(episodes)
		}
	}
	peers := []rival{
		{"Inspect AI", 1, 100, peer(b.program(inspectDir, "python"), "run_inspect.py")},
		{"AgentDojo", 1, 150, peer(b.program(agentDojoDir, "python"), "run_agentdojo.py")},
		{"promptfoo", 1, 400, peer(b.program(toolsDir, "node"), filepath.Join(modules, ".bin", "promptfoo"),
			"eval", "--config", "promptfoo.mjs", "--no-cache", "--no-table", "--no-progress-bar", "--no-share")},
	}
	for _, p := range peers {
		if _, err := p.job(p.fewest); err != nil {
			return nil, fmt.Errorf("%s: %w", p.name, err)
		}
	}
	return append([]rival{own}, peers...), nil
}

func (b *bench) peerCommand(ctx context.Context, m *mock, dir string, episodes int, path string, args ...string) *exec.Cmd {
	cmd := b.command(ctx, path, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Env, "EPISODES="+strconv.Itoa(episodes), "ANSWER="+answer, "OPENAI_BASE_URL="+m.url(), "OPENAI_API_KEY=none",
		"PROMPTFOO_DISABLE_TELEMETRY=1", "PROMPTFOO_DISABLE_UPDATE=1", "PROMPTFOO_DISABLE_SHARING=1", "PROMPTFOO_DISABLE_REMOTE_GENERATION=1")
	return cmd
}

// race takes one time from each rival, and holds Skillforest's to a share of the best peer's.
func (b *bench) race(ctx context.Context, work string, share float64, take func(rival) (time.Duration, error)) ([]figure, error) {
	m := startMock(0)
	defer m.Close()
	rivals, err := b.rivals(ctx, m)
	if err != nil {
		return nil, err
	}
	measured, best := map[string]float64{}, math.Inf(1)
	var texts []string
	for i, r := range rivals {
		took, err := take(r)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.name, err)
		}
		if measured[r.name] = ms(took); i > 0 {
			best = min(best, ms(took))
		}
		texts = append(texts, fmt.Sprintf("%s %.*f ms", r.name, max(0, 3-len(strconv.Itoa(int(ms(took))))), ms(took)))
	}
	return []figure{figure{Work: work, Text: strings.Join(texts, "; "), Measured: measured}.atMost(share, measured[rivals[0].name], best)}, nil
}

func (b *bench) episode(ctx context.Context) ([]figure, error) {
	return b.race(ctx, "CPU of an episode with 4 model calls and 3 tool calls", 0.1, func(r rival) (time.Duration, error) {
		few := b.sized(r.many/5, 4)
		return r.slope(few, few+b.sized(r.many, 4))
	})
}

func (b *bench) start(ctx context.Context) ([]figure, error) {
	return b.race(ctx, "Start to first result", 0.05, func(r rival) (time.Duration, error) {
		walls := make([]time.Duration, b.sized(3, 1))
		for i := range walls {
			c, err := r.job(r.fewest)
			if err != nil {
				return 0, err
			}
			walls[i] = c.wall
		}
		return median(walls), nil
	})
}
