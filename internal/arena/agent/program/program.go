// Package program makes an agent of a program, which it starts in a sandbox once
// for each stage. docs/protocol.md is the contract.
package program

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/agent/endpoint"
	"skillforest/internal/arena/agent/program/answer"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/world"
)

// dummyKey is there because OpenAI's clients will not start without one.
const dummyKey = "skillforest-needs-no-key"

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
	result, err := p.Sandbox.Run(ctx, sandbox.Spec{
		Files:   p.Files,
		Command: p.Command,
		Runtime: p.Runtime,
		Env:     func(url string) []string { return p.environment(url, s.Model()) },
		Stdin:   append(world.JSON(brief), '\n'),
		Handler: endpoint.New(brief, s),
		Limits:  p.Limits,
	})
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

func (p program) environment(url, model string) []string {
	vars := map[string]string{}
	maps.Copy(vars, p.Env)
	maps.Copy(vars, map[string]string{
		"SKILLFOREST_URL":     url,
		"SKILLFOREST_MCP_URL": url + endpoint.MCPPath,
		"OPENAI_BASE_URL":     url + endpoint.ModelPath,
		"OPENAI_API_KEY":      dummyKey,
		"OPENAI_MODEL":        model,
	})
	var env []string
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		env = append(env, name+"="+vars[name])
	}
	return env
}
