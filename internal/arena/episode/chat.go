package episode

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"skillforest/internal/arena/model"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

const (
	// maxChatsAtOnce bounds how far parallel calls can overshoot the token limit.
	maxChatsAtOnce = 4
	// No tokeniser packs more bytes than this into the average token of real text.
	maxBytesPerToken = 8
	// maxTranscriptBytes is for all that a trace keeps of model calls. Tokens do not
	// bound it: a request may hold fields that are never sent.
	maxTranscriptBytes = 16 << 20
)

func (s *session) Model() string {
	if s.client == nil {
		return ""
	}
	return s.client.Name()
}

func (s *session) Chat(request []byte) (json.RawMessage, error) { return s.Relay(model.Chat, request) }

func (s *session) Relay(api model.API, request []byte) (json.RawMessage, error) {
	if s.client == nil {
		return nil, &model.RequestError{Status: http.StatusBadRequest, Message: "this run has no model; pass --model"}
	}
	s.started()
	s.chats <- struct{}{}
	defer func() { <-s.chats }()
	left, err := s.admit(request)
	if err != nil {
		return nil, err
	}
	s.clock.pause()
	started := time.Now()
	var reply model.Reply
	req, err := model.Parse(api, request)
	if err == nil {
		send := s.client.Send
		if s.trace.Sandbox != "" { // a program wrote it, not the base agent
			send = s.client.SendUntrusted
		}
		reply, err = send(s.ctx, req, left, s.scope(req))
	}
	waited := time.Since(started)
	s.clock.resume()

	s.mu.Lock()
	defer s.mu.Unlock()
	step := trace.Step{Kind: trace.ModelStep, WaitMS: waited.Milliseconds()}
	if err != nil {
		step.Error = world.Clip(err.Error(), maxDetailBytes)
		s.step(step)
		if _, own := errors.AsType[*model.RequestError](err); own {
			return nil, err
		}
		return nil, s.halt(err)
	}
	step.Kept, step.Messages.Text = s.newMessages(req.Transcript)
	step.Reply.Text, step.Tokens, step.Cached = world.Clip(string(reply.Message), len(reply.Message)), reply.Tokens, reply.Cached
	s.step(step)
	if s.trace.Usage.Tokens += reply.Tokens.Prompt + reply.Tokens.Completion; s.trace.Usage.Tokens > s.maxTokens {
		return nil, s.outOfTokens()
	}
	if s.transcript += len(step.Messages.Text) + len(step.Reply.Text); s.transcript > maxTranscriptBytes {
		return nil, s.fail(trace.Flooded, "its messages to and from the model are over %d MiB", maxTranscriptBytes>>20)
	}
	return reply.Completion, nil
}

// admit counts a model call, and returns the tokens that the episode has left.
func (s *session) admit(request []byte) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := context.Cause(s.ctx); err != nil {
		return 0, err
	}
	if s.modelCalls++; s.modelCalls > s.limits.ModelCalls {
		return 0, s.fail(trace.OutOfCalls, "more than %d model calls", s.limits.ModelCalls)
	}
	left := s.maxTokens - s.trace.Usage.Tokens
	if left <= int64(len(request)/maxBytesPerToken) {
		return 0, s.outOfTokens()
	}
	return left, nil
}

func (s *session) outOfTokens() error {
	if s.limits.Tokens > 0 {
		return s.fail(trace.OutOfTokens, "more than %d tokens", s.maxTokens)
	}
	return s.fail(trace.OutOfTokens, "more than %d tokens, which is %d times the task's budget", s.maxTokens, s.limits.TokenBudgets)
}

// newMessages leaves out the messages that a request shares with the one before,
// or a trace would grow with the square of the conversation.
func (s *session) newMessages(transcript []json.RawMessage) (kept int, rest string) {
	messages := make([][]byte, len(transcript))
	for i, m := range transcript {
		messages[i] = m
	}
	for kept < min(len(messages), len(s.history)) && bytes.Equal(messages[kept], s.history[kept]) {
		kept++
	}
	s.history = messages
	text := "[" + string(bytes.Join(messages[kept:], []byte(","))) + "]"
	return kept, world.Clip(text, len(text))
}
