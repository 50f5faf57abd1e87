package model

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"skillforest/internal/arena/trace"
	"skillforest/internal/fastjson"
)

const (
	// bytesPerToken estimates what the server did not count.
	bytesPerToken = 4
	// A count above maxCredibleTokens is treated as missing.
	maxCredibleTokens = 1 << 26
)

// A document is a whole completion or one chunk of a stream, as servers send them.
type document struct {
	ID      any `json:"id"`
	Created any `json:"created"`
	Choices []struct {
		Message      *Message        `json:"message"`
		Delta        *delta          `json:"delta"`
		FinishReason string          `json:"finish_reason"`
		Error        json.RawMessage `json:"error"`
	} `json:"choices"`
	Usage counts `json:"usage"`

	Error  json.RawMessage `json:"error"`
	Detail json.RawMessage `json:"detail"`
}

// counts is a usage object, in which a server may put anything.
type counts map[string]any

// of returns 0 for a count that is missing or not credible.
func (c counts) of(field string) int64 {
	if n, ok := c[field].(float64); ok && n >= 1 && n <= maxCredibleTokens {
		return int64(n)
	}
	return 0
}

func (c counts) within(field string) counts {
	inner, _ := c[field].(map[string]any)
	return inner
}

// readJSON decodes a 2xx body or an event into v, unless it holds a *complaint.
func readJSON(data []byte, v any) error {
	var told struct{ Error, Detail json.RawMessage }
	if _ = json.Unmarshal(data, &told); present(told.Error) || present(told.Detail) {
		return readComplaint(200, data)
	}
	if json.Unmarshal(data, v) != nil {
		return fmt.Errorf("cannot read %s", readComplaint(0, data).text)
	}
	return nil
}

// readCompletion reads the body of a 2xx reply. The completion has one choice.
// The error is a *complaint if the body holds one.
func readCompletion(data []byte) (*Completion, error) {
	if isStream(data) {
		return readStream(data)
	}
	doc, err := readDocument(data)
	if err != nil {
		return nil, err
	}
	if len(doc.Choices) == 0 || doc.Choices[0].Message == nil {
		return nil, fmt.Errorf("no message in %s", readComplaint(0, data).text)
	}
	c := &Completion{Choices: []Choice{{Message: *doc.Choices[0].Message}}}
	c.absorb(doc)
	return c, nil
}

func readDocument(data []byte) (*document, error) {
	var doc document
	err := fastjson.Unmarshal(data, &doc)
	switch {
	case present(doc.Error) || present(doc.Detail) && len(doc.Choices) == 0:
		return nil, readComplaint(200, data)
	case err != nil:
		return nil, fmt.Errorf("cannot read %s", readComplaint(0, data).text)
	case len(doc.Choices) > 0 && present(doc.Choices[0].Error):
		return nil, readComplaint(200, doc.Choices[0].Error)
	case len(doc.Choices) > 0 && doc.Choices[0].FinishReason == "error":
		return nil, errors.New(`its finish reason is "error"`)
	}
	return &doc, nil
}

// absorb takes all but the message from doc, keeping the last real value of each.
func (c *Completion) absorb(doc *document) {
	id, _ := doc.ID.(string)
	c.ID = cmp.Or(id, c.ID)
	if created, ok := doc.Created.(float64); ok && created > 0 && created < 1<<53 {
		c.Created = int64(created)
	}
	if len(doc.Choices) > 0 {
		c.Choices[0].FinishReason = cmp.Or(doc.Choices[0].FinishReason, c.Choices[0].FinishReason)
	}
	c.Usage.Prompt = cmp.Or(doc.Usage.of("prompt_tokens"), c.Usage.Prompt)
	c.Usage.Completion = cmp.Or(doc.Usage.of("completion_tokens"), c.Usage.Completion)
	c.Usage.Total = cmp.Or(doc.Usage.of("total_tokens"), c.Usage.Total)
}

// normalise makes c what OpenAI would have sent in reply to request.
func (c *Completion) normalise(model string, request []byte) Reply {
	// Made-up ids depend on the request alone, so that a rerun has the same ones.
	seed := sha256.Sum256(request)
	c.ID = cmp.Or(c.ID, fmt.Sprintf("chatcmpl-%x", seed[:12]))
	c.Object, c.Model = "chat.completion", model

	choice := &c.Choices[0]
	m := &choice.Message
	m.Role, m.Name, m.ToolCallID = "assistant", "", ""
	cut := choice.FinishReason == FinishLength
	seen := map[string]bool{"": true}
	for i := range m.ToolCalls {
		call := &m.ToolCalls[i]
		call.Type = "function"
		if seen[call.ID] {
			// Nine letters and digits: Mistral's templates take nothing else.
			call.ID = fmt.Sprintf("%x", sha256.Sum256(fmt.Append(seed[:], i)))[:9]
		}
		seen[call.ID] = true
		if !cut && strings.TrimSpace(string(call.Function.Arguments)) == "" {
			call.Function.Arguments = "{}"
		}
	}
	switch {
	case cut:
	case len(m.ToolCalls) > 0:
		choice.FinishReason = FinishToolCalls
	case choice.FinishReason != finishFiltered:
		choice.FinishReason = FinishStop
	}

	message := encode(m)
	tokens := trace.Tokens{Prompt: c.Usage.Prompt, Completion: c.Usage.Completion}
	if tokens.Prompt > 0 {
		// Some servers count reasoning in the total only.
		tokens.Completion = max(tokens.Completion, c.Usage.Total-tokens.Prompt)
	} else {
		tokens.Prompt, tokens.Estimated = estimate(request), true
	}
	if tokens.Completion == 0 {
		tokens.Completion, tokens.Estimated = estimate(message), true
	}
	c.Usage = Usage{tokens.Prompt, tokens.Completion, tokens.Prompt + tokens.Completion}
	return Reply{Completion: encode(c), Message: message, Finish: choice.FinishReason, Tokens: tokens}
}

func estimate(text []byte) int64 { return int64(len(text))/bytesPerToken + 1 }
