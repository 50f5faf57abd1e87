//go:build linux

package main

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
)

const insideArg = "--inside"

// peerRows run the peers.
var peerRows = map[string]func(*bench, context.Context) ([]figure, error){
	"episode": (*bench).episode,
	"start":   (*bench).start,
}

type order struct {
	Bench *bench
	Row   string
}

// isolated measures one of peerRows in a copy of this program that has no network
// but a loopback of its own. So no peer can call home, whatever its settings do.
func isolated(name string) func(*bench, context.Context) ([]figure, error) {
	return func(b *bench, ctx context.Context) (figures []figure, err error) {
		if err := b.installPeers(ctx); err != nil {
			return nil, err
		}
		self, err := os.Executable()
		if err != nil {
			return nil, err
		}
		text, err := json.Marshal(order{b, name})
		if err != nil {
			return nil, err
		}
		cmd := exec.CommandContext(ctx, b.program(toolsDir, "bwrap"), "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent", self, insideArg, string(text))
		cmd.Stderr = os.Stderr
		out, err := cmd.Output()
		if err != nil {
			return nil, err
		}
		return figures, json.Unmarshal(out, &figures)
	}
}

func inside(ctx context.Context, text string) error {
	var o order
	if err := json.Unmarshal([]byte(text), &o); err != nil {
		return err
	}
	figures, err := peerRows[o.Row](o.Bench, ctx)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(figures)
}
