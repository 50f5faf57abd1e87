package mocknode

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"skillforest/internal/bittensor/subtensor/rpc"
)

// A Fault is what goes wrong with one request. The zero Fault is nothing.
type Fault struct {
	// Skip keeps the request from the node.
	Skip bool
	// Hangup closes the connection instead of replying, and Silent leaves it open.
	Hangup, Silent bool
	// Result, which is JSON, or Error takes the place of the node's reply.
	Result string
	Error  *rpc.Error
}

// An Endpoint is one way in to a Node. Change it with Set.
type Endpoint struct {
	URL string
	// Hook sees each request first, and may use the Node. Calls to it can overlap.
	Hook func(method string) Fault
	// Behind hides that many of the newest blocks, and Pruned the state of those before it.
	Behind, Pruned uint64
	// Time is the newest block's, in Unix milliseconds. Without one, it is a developer's chain.
	Time    int64
	Syncing bool
	// Requests are the methods asked for so far.
	Requests []string

	node    *Node
	waiting string // the last request, if it was for the head or the final block
}

// Listen serves the node on loopback until the test ends.
func (n *Node) Listen(t testing.TB) *Endpoint {
	e := &Endpoint{node: n}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if socket, err := websocket.Accept(w, r, nil); err == nil {
			defer func() { _ = socket.CloseNow() }()
			socket.SetReadLimit(1 << 20)
			e.serve(t.Context(), socket)
		}
	}))
	t.Cleanup(server.Close)
	e.URL = strings.Replace(server.URL, "http", "ws", 1)
	return e
}

// Set reads or changes the endpoint while no request is being answered.
func (e *Endpoint) Set(change func(*Endpoint)) {
	e.node.mu.Lock()
	defer e.node.mu.Unlock()
	change(e)
}

func (e *Endpoint) serve(ctx context.Context, socket *websocket.Conn) {
	for {
		var request struct {
			ID     uint64
			Method string
			Params []json.RawMessage
		}
		if _, message, err := socket.Read(ctx); err != nil || json.Unmarshal(message, &request) != nil {
			return
		}
		var hook func(string) Fault
		e.Set(func(e *Endpoint) { hook, e.Requests = e.Hook, append(e.Requests, request.Method) })
		var fault Fault
		if hook != nil {
			fault = hook(request.Method)
		}
		var result any
		if !fault.Skip {
			e.Set(func(e *Endpoint) { result = e.answer(request.Method, request.Params) })
		}
		switch {
		case fault.Hangup:
			return
		case fault.Silent:
			continue
		case fault.Error != nil:
			result = fault.Error
		case fault.Result != "":
			result = json.RawMessage(fault.Result)
		}
		field := "result"
		if _, failed := result.(*rpc.Error); failed {
			field = "error"
		}
		if socket.Write(ctx, websocket.MessageText, must(json.Marshal(map[string]any{"jsonrpc": "2.0", "id": request.ID, field: result}))) != nil {
			return
		}
	}
}
