package endpoint

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"skillforest/internal/arena/world"
)

// The SDK answers calls to unknown tools itself, which would keep them out of
// the trace. So it is given a single tool, relayTool, and relay sends every
// call there with the name that was asked for.
const relayTool = "relay"

type askedName struct{}

var anyObject = json.RawMessage(`{"type":"object"}`)

func (e *endpoint) serveMCP(w http.ResponseWriter, r *http.Request) {
	body, ok := readBody(w, r, maxCallBytes, failPlain)
	if !ok {
		return
	}
	// MCP has dropped batches, and one would get round maxInFlight.
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) {
		failPlain(w, http.StatusBadRequest, "send one JSON-RPC message in each request, not a batch")
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	e.mcp().ServeHTTP(w, r)
}

func (e *endpoint) newMCP() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "skillforest", Version: "1"},
		&mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}})
	server.AddTool(&mcp.Tool{Name: relayTool, InputSchema: anyObject}, e.callMCP)
	server.AddReceivingMiddleware(e.relay)
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
}

func (e *endpoint) relay(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if call, ok := req.(*mcp.CallToolRequest); ok && call.Params != nil {
			ctx = context.WithValue(ctx, askedName{}, call.Params.Name)
			call.Params.Name = relayTool
		}
		result, err := next(ctx, method, req)
		if list, ok := result.(*mcp.ListToolsResult); ok && err == nil {
			list.Tools = e.mcpTools()
		}
		return result, err
	}
}

func (e *endpoint) mcpTools() []*mcp.Tool {
	tools := make([]*mcp.Tool, len(e.tools))
	for i, t := range e.tools {
		// MCP's clients insist on a type, which JSON Schema does not.
		var schema map[string]json.RawMessage
		if json.Unmarshal(t.Parameters, &schema) != nil || schema == nil {
			t.Parameters = anyObject
		} else if schema["type"] == nil {
			schema["type"] = json.RawMessage(`"object"`)
			t.Parameters = world.JSON(schema)
		}
		tools[i] = &mcp.Tool{Name: t.Name, Description: t.Description, InputSchema: t.Parameters}
	}
	return tools
}

func (e *endpoint) callMCP(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	name, _ := ctx.Value(askedName{}).(string)
	args := req.Params.Arguments
	if string(args) == "null" {
		args = nil // how some clients write no arguments
	}
	result, err := e.session.Call(name, args)
	if err != nil {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: stageOver}
	}
	return &mcp.CallToolResult{
		Content:           []mcp.Content{&mcp.TextContent{Text: string(result.Body)}},
		StructuredContent: result.Body,
		IsError:           result.Status != world.OK,
	}, nil
}
