// Package program makes an agent of a program, which it starts in a sandbox once
// for each stage. docs/protocol.md is the contract.
package program

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/agent/endpoint"
	"skillforest/internal/arena/agent/program/answer"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/sandbox/served"
	"skillforest/internal/arena/world"
)

// Config says what to start, and how.
type Config struct {
	Sandbox *sandbox.Sandbox
	// Files is the folder with the unpacked submission.
	Files   string
	Command []string
	Runtime sandbox.Runtime
	// Env adds variables. It cannot override those of the protocol.
	Env    map[string]string
	Limits sandbox.Limits
}

// New returns the agent. When its Act returns, the program is dead and nothing
// is left running in the session: a model call that the program walked away
// from has been waited for, so that its tokens are counted.
func New(cfg Config) agent.Agent { return program{cfg} }

type program struct{ Config }

func (p program) Act(ctx context.Context, brief world.Brief, s agent.Session) (agent.Answer, error) {
	result, err := p.run(ctx, brief, s.Model(), endpoint.New(brief, s))
	stderr := strings.ToValidUTF8(string(result.Stderr), "\uFFFD")
	if err == nil && result.Stop == sandbox.Cancelled {
		err = cmp.Or(context.Cause(ctx), context.Canceled)
	}
	if err != nil {
		return agent.Answer{Stderr: stderr}, err
	}
	if f := failure(result, p.Limits); f != nil {
		return agent.Answer{Stderr: stderr}, f
	}
	a := answer.Parse(string(result.Stdout))
	a.Stderr = stderr
	return a, nil
}

func (c Config) run(ctx context.Context, brief world.Brief, model string, handler http.Handler) (sandbox.Result, error) {
	return c.Sandbox.Run(ctx, sandbox.Spec{
		Files:   c.Files,
		Command: c.Command,
		Runtime: c.Runtime,
		Env:     func(url string) []string { return c.environment(url, model) },
		Stdin:   append(world.JSON(brief), '\n'),
		Serve:   served.By(handler),
		Limits:  c.Limits,
	})
}

func (c Config) environment(url, model string) []string {
	vars := map[string]string{}
	maps.Copy(vars, c.Env)
	maps.Copy(vars, endpoint.Variables(url, model))
	var env []string
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		env = append(env, name+"="+vars[name])
	}
	return env
}
