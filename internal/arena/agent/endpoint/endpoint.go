// Package endpoint serves a session to a program: its tools over plain HTTP and
// MCP, and its model through OpenAI's and Anthropic's APIs. It only adapts. The
// session checks, meters and traces, so every way in is treated alike.
package endpoint

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"sync"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/world"
)

// The paths that a program's environment names, below the endpoint's URL.
const (
	MCPPath   = "/mcp"
	ModelPath = "/v1"
	// AnthropicPath is empty because Anthropic's clients add ModelPath themselves.
	AnthropicPath = ""
)

const (
	// maxCallBytes bounds a tool's arguments, and a whole MCP message.
	maxCallBytes = 1 << 20
	// maxInFlight bounds the memory that one agent's requests can hold. Further
	// requests wait.
	maxInFlight = 16

	// stageOver is all that an agent learns of why; the trace has the cause.
	stageOver = "the stage is over"
)

type endpoint struct {
	tools   []world.Tool
	session agent.Session
	slots   chan struct{}
	mcp     func() http.Handler // built on first use, which for most agents is never
}

// New returns the handler for one stage. It never redirects, so it may be
// served under a stripped prefix.
func New(brief world.Brief, s agent.Session) http.Handler {
	e := &endpoint{tools: append([]world.Tool{}, brief.Tools...), session: s, slots: make(chan struct{}, maxInFlight)}
	e.mcp = sync.OnceValue(e.newMCP)
	return e
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	select {
	case e.slots <- struct{}{}:
		defer func() { <-e.slots }()
	case <-r.Context().Done():
		return
	}
	route := path.Clean("/" + r.URL.Path)
	fail := failPlain
	if strings.HasPrefix(route, ModelPath+model.Messages.Path()) {
		fail = failAnthropic
	} else if strings.HasPrefix(route, ModelPath+"/") {
		fail = failOpenAI
	}
	only := func(method string) bool {
		if r.Method != method {
			w.Header().Set("Allow", method)
			fail(w, http.StatusMethodNotAllowed, "use "+method)
		}
		return r.Method == method
	}
	switch tool, isCall := strings.CutPrefix(route, "/tools/"); {
	case isCall:
		if only(http.MethodPost) {
			e.call(w, r, tool)
		}
	case route == "/tools":
		if only(http.MethodGet) {
			send(w, http.StatusOK, world.JSON(map[string]any{"tools": e.tools}))
		}
	case route == MCPPath:
		if only(http.MethodPost) {
			e.serveMCP(w, r)
		}
	case dialects[route] != nil:
		if only(http.MethodPost) {
			e.ask(w, r, dialects[route])
		}
	case route == ModelPath+"/models":
		if only(http.MethodGet) {
			e.models(w)
		}
	default:
		fail(w, http.StatusNotFound, "no such path; there are POST /tools/NAME, GET /tools, POST /mcp, POST /v1/chat/completions, POST /v1/responses, POST /v1/messages and GET /v1/models")
	}
}

var statusCodes = map[world.Status]int{
	world.OK:      http.StatusOK,
	world.Unknown: http.StatusNotFound,
	world.Invalid: http.StatusBadRequest,
	world.Refused: http.StatusConflict,
}

func (e *endpoint) call(w http.ResponseWriter, r *http.Request, tool string) {
	args, ok := readBody(w, r, maxCallBytes, failPlain)
	if !ok {
		return
	}
	result, err := e.session.Call(tool, args)
	if err != nil {
		failPlain(w, http.StatusGone, stageOver)
		return
	}
	send(w, statusCodes[result.Status], result.Body)
}

// A failer writes an error in the shape that a path's clients expect.
type failer func(w http.ResponseWriter, status int, message string)

func failPlain(w http.ResponseWriter, status int, message string) {
	send(w, status, world.JSON(map[string]string{"error": message}))
}

// readBody answers the request itself if it cannot return the body.
func readBody(w http.ResponseWriter, r *http.Request, limit int64, fail failer) ([]byte, bool) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	var tooLarge *http.MaxBytesError
	if errors.As(err, &tooLarge) {
		fail(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is larger than %d bytes", limit))
	} else if err != nil {
		fail(w, http.StatusBadRequest, "the body could not be read")
	}
	return body, err == nil
}

func send(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body) // an agent that hangs up has only itself to blame
}
