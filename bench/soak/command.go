//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
)

// A command is one of skillforest's, as a user runs it. It is killed when its context ends.
type command struct{ *exec.Cmd }

func (s *subnet) skillforest(ctx context.Context, args ...string) command {
	cmd := exec.CommandContext(ctx, s.Binary, append(args, "--json")...)
	cmd.Env = environment(s.Dir)
	return command{cmd}
}

// command gives it the chain, and a person's wallet.
func (s *subnet) command(ctx context.Context, p person, args ...string) command {
	return s.skillforest(ctx, append(args, "--network", s.network(), "--wallet-path", s.path("wallets"), "--wallet-name", p.name)...)
}

// run reads what it prints into answer, unless that is nil.
func (c command) run(answer any) error {
	out, err := c.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return fmt.Errorf("%s: %w: %s", strings.Join(c.Args[1:3], " "), err, bytes.TrimSpace(exit.Stderr))
	} else if err != nil || answer == nil {
		return err
	}
	return json.Unmarshal(out, answer)
}

func (c command) killed() bool { return c.ProcessState != nil && !c.ProcessState.Exited() }
