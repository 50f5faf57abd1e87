package model

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"skillforest/internal/fastjson"
)

// MaxRequestBytes bounds a request: about a million tokens of English.
const MaxRequestBytes = 4 << 20

const (
	// maxRequestValues bounds the memory that decoding takes: three bytes of
	// JSON can stand for a whole Message.
	maxRequestValues = 100_000
	// defaultCompletionTokens is the limit of a request that sets none.
	defaultCompletionTokens = 8192
	maxCompletionTokens     = 32768
	// minHalvedTokens ends the halving of a limit that the server finds too large.
	minHalvedTokens = 256
)

// A Request is an agent's request, rebuilt so that it is safe to send.
type Request struct {
	// Transcript is its conversation, in the shape of chat completions.
	Transcript []json.RawMessage

	written []byte
	api     API
	body    body
	limit   int64 // of completion tokens, before the episode's and the run's caps
	outline
}

// A body is one API's allow-list. An agent's JSON is decoded into it and the
// server's is encoded from it, so no unknown, repeated or oddly cased key gets
// through.
type body interface {
	// clean follows decoding. It refuses or rewrites what must not be sent.
	clean() (outline, error)
	// encode returns what to send, which never asks for a stream. A lower limit
	// never makes it longer.
	encode(terms) []byte
	// read takes the server's 2xx answer to sent. The error is a *complaint if
	// the answer holds one.
	read(data, sent []byte, model string) (Reply, error)
}

// An outline is what the client needs to know of a body, whatever its API.
type outline struct {
	messages []Message
	tools    []Tool
	asked    int64 // the completion limit, if it set one
	// thinking is how many of those tokens it set aside for reasoning.
	thinking int64
}

// terms are the parts of a request that are not the agent's to choose.
type terms struct {
	model        string
	limit        int64 // of completion tokens
	newLimitName bool  // chat sends it as max_completion_tokens
}

// Parse reads an agent's untrusted JSON. Its error is a *RequestError.
func Parse(api API, data []byte) (*Request, error) {
	if len(data) > MaxRequestBytes {
		return nil, &RequestError{http.StatusRequestEntityTooLarge,
			fmt.Sprintf("the request has %d bytes; the limit is %d", len(data), MaxRequestBytes)}
	}
	if len(data) > maxRequestValues && countValues(data) > maxRequestValues {
		return nil, &RequestError{http.StatusRequestEntityTooLarge,
			fmt.Sprintf("the request has more than %d JSON values", maxRequestValues)}
	}
	data = validUTF8(data)
	r := &Request{written: data, api: api, body: routes[api].newBody(), limit: defaultCompletionTokens}
	err := fastjson.Unmarshal(data, r.body)
	if wrongType, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be a JSON %.40s", cmp.Or(wrongType.Field, "the body"), wrongType.Value)
	}
	if err == nil {
		r.outline, err = r.body.clean()
	}
	if err != nil {
		return nil, &RequestError{http.StatusBadRequest, fmt.Sprintf("bad %s request: %v", api, err)}
	}
	// Some servers take -1 for no limit, so it is no mistake to send one.
	if r.asked > 0 {
		r.limit = min(r.asked, maxCompletionTokens)
	}
	r.Transcript = r.transcribe(data)
	return r, nil
}

// transcribe keeps chat messages as the agent wrote them, mistakes and all.
func (r *Request) transcribe(data []byte) []json.RawMessage {
	var written struct{ Messages []json.RawMessage }
	if r.api == Chat {
		_ = fastjson.Unmarshal(data, &written) // the body has read it already
		return written.Messages
	}
	for _, m := range r.messages {
		written.Messages = append(written.Messages, encode(m))
	}
	return written.Messages
}

// Digest is the same for requests that are rebuilt alike, whatever completion
// limits they set: a cap may yet make those equal.
func (r *Request) Digest() [sha256.Size]byte {
	return sha256.Sum256(append([]byte(r.api), r.body.encode(terms{})...))
}

// countValues counts roughly, by the commas and openings outside strings.
func countValues(data []byte) int {
	n, quoted := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == ',' || c == '[' || c == '{'):
			n++
		}
	}
	return n
}

// checkTools admits functions only: a hosted tool would reach the network.
func checkTools(tools []Tool) error {
	for i, t := range tools {
		if t.Type != "function" || t.Function.Name == "" {
			return fmt.Errorf("tools[%d] must be a function, with a name; hosted tools are not passed on", i)
		}
		if err := checkSchema(t.Function.Parameters); err != nil {
			return fmt.Errorf("tools[%d]: %w", i, err)
		}
	}
	return nil
}

// cleanToolChoice rebuilds one of OpenAI's. named returns the choice of one
// function in the API's shape, or nil if raw is not that.
func cleanToolChoice(raw json.RawMessage, named func() any) (json.RawMessage, error) {
	if !present(raw) {
		return nil, nil
	}
	var mode string
	if json.Unmarshal(raw, &mode) == nil && (mode == "auto" || mode == "none" || mode == "required") {
		return encode(mode), nil
	}
	if function := named(); function != nil {
		return encode(function), nil
	}
	return nil, errors.New(`tool_choice must be "auto", "none", "required" or a function`)
}

// checkSchema refuses a reference that a server might fetch. A schema is passed
// on as written, since its order steers the model; reading it token by token
// sees repeated keys too.
func checkSchema(schema json.RawMessage) error {
	if !bytes.ContainsRune(schema, '$') && !bytes.Contains(schema, []byte(`\u0024`)) {
		return nil
	}
	dec := json.NewDecoder(bytes.NewReader(schema))
	dec.UseNumber()
	var before json.Token
	for token, err := dec.Token(); err == nil; token, err = dec.Token() {
		target, isText := token.(string)
		if isText && (before == "$ref" || before == "$dynamicRef") && !strings.HasPrefix(target, "#") {
			return errors.New(`a schema's $ref must start with "#"`)
		}
		before = token
	}
	return nil
}

func validUTF8(data []byte) []byte {
	if utf8.Valid(data) {
		return data
	}
	return bytes.ToValidUTF8(data, []byte("\uFFFD"))
}

func present(raw json.RawMessage) bool { return len(raw) > 0 && string(raw) != "null" }
