package model

import (
	"context"
	"encoding/json"
	"strings"

	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

// A Question is a request of the harness's own: one turn, with no tools.
type Question struct {
	// System may be empty.
	System, User string
	MaxTokens    int64
	// Scope is Send's: with none, the cache is passed by.
	Scope string
}

// An Answer is the text of a reply, without any reasoning before it.
type Answer struct {
	Text string
	// Cut means that it stopped at the token limit.
	Cut    bool
	Tokens trace.Tokens
}

// Ask puts a question to the model. Its errors are those of Send.
func (c *Client) Ask(ctx context.Context, q Question) (Answer, error) {
	messages := []Message{{Role: "system", Content: Text(q.System)}, {Role: "user", Content: Text(q.User)}}
	if q.System == "" {
		messages = messages[1:]
	}
	request, err := Parse(Chat, world.JSON(map[string]any{"messages": messages}))
	if err != nil {
		return Answer{}, err
	}
	reply, err := c.Send(ctx, request, q.MaxTokens, q.Scope)
	if err != nil {
		return Answer{}, err
	}
	var message Message
	if err := json.Unmarshal(reply.Message, &message); err != nil {
		return Answer{}, err
	}
	text := string(message.Content)
	if thought, after, found := strings.Cut(text, "</think>"); found && !quotes(thought) {
		text = after
	}
	return Answer{Text: text, Cut: reply.Finish == FinishLength, Tokens: reply.Tokens}, nil
}

// quotes reports whether a reply that starts so is JSON, in which the tag that ends
// a model's reasoning is only text. The opening tag is no guide: templates may hold it.
func quotes(start string) bool {
	start = strings.TrimSpace(start)
	return strings.HasPrefix(start, "{") || strings.HasPrefix(start, "```")
}
