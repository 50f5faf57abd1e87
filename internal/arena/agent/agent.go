// Package agent holds the things that act in a world: the base agent, the
// reference agents, and programs.
package agent

import (
	"context"
	"encoding/json"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

// An Agent turns one stage's brief into an answer. It keeps nothing between
// calls, and may be called concurrently.
//
// An error that is a *Failure is the agent's own, and is scored. Any other is
// the harness's, and makes the attempt void. The answer's Stderr is kept
// either way.
type Agent interface {
	Act(ctx context.Context, brief world.Brief, s Session) (Answer, error)
}

// A Session is all that an agent can reach during a stage. It writes the
// trace, and is safe for concurrent use.
//
// When the stage is over (time, calls or tokens ran out, or the provider
// failed) the session cancels the context given to Act and returns errors. It
// knows the cause, so the agent only has to stop and return any error.
type Session interface {
	// Call runs a tool. args is whatever the agent sent: text that is not a
	// JSON object gives an Invalid result, and empty text stands for {}.
	Call(tool string, args []byte) (world.Result, error)
	// Chat sends a chat-completions request to the run's model, and returns a
	// whole, unstreamed completion. A *model.RequestError means that this
	// request was at fault, and the stage goes on.
	Chat(request []byte) (json.RawMessage, error)
	// Model is the name of the run's model, or "" if it has none.
	Model() string
	// Opened records that the base agent read a file of its skill.
	Opened(path string)
}

// A Relayer is a Session that reaches the model through its other APIs too.
type Relayer interface {
	// Relay is Chat for a request in any API, and returns that API's whole reply.
	Relay(api model.API, request []byte) (json.RawMessage, error)
}

// A Furnisher is a Session that can put files where the world's tools reach them.
type Furnisher interface {
	// Furnish reports false if the world has no file system.
	Furnish(dir string, files filetree.Tree) (bool, error)
}

// A Privileged agent is handed what no other sees of a task, such as its answer.
type Privileged interface {
	For(world.Suite, world.Task) Agent
}

// An Answer is what an agent says at the end of a stage.
type Answer struct {
	Output string
	// Confidence is from 0 to 1, or nil if the agent gave none.
	Confidence *float64
	Stderr     string
}

// A Failure is an agent's own failure to answer.
type Failure struct {
	Ending trace.Ending
	Detail string
}

func (f *Failure) Error() string { return string(f.Ending) + ": " + f.Detail }
