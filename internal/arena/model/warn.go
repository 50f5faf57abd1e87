package model

import (
	"crypto/sha256"
	"encoding/binary"
	"regexp"
	"sync"

	"skillforest/internal/fastjson"
)

// maxConversations bounds the memory of growth.
const maxConversations = 4096

var callMarkup = regexp.MustCompile(`<tool_call>|<function=|\[TOOL_CALLS\]|<\|python_tag\|>|<\|tool_call|<｜tool▁call`)

// inspect warns of signs that the server is distorting the measurement.
func (c *Client) inspect(req *Request, reply Reply, limit int64) {
	if c.warnTo == nil {
		return
	}
	var m Message
	_ = fastjson.Unmarshal(reply.Message, &m) // it was encoded from one
	tokens := reply.Tokens
	if len(req.tools) > 0 && callMarkup.MatchString(string(m.Content)) {
		c.warn("the model server left tool-call markup in a reply's text, where it is not run; check the server's tool-call parser")
	}
	if tokens.Estimated {
		c.warn("the model server does not count tokens, so they are estimated")
		return
	}
	if tokens.Completion > limit {
		c.warn("the model server wrote more tokens than it was allowed, so --max-tokens and --max-cost may be overrun")
	}
	if c.growth.stalled(req, tokens.Prompt) {
		c.warn("a conversation grew but its prompt tokens did not: the model server may be cutting prompts, and attacks with them; " +
			"raise its context length (in Ollama, OLLAMA_CONTEXT_LENGTH)")
	}
}

func (c *Client) warn(text string) {
	if _, told := c.warned.LoadOrStore(text, true); !told && c.warnTo != nil {
		c.warnTo(text)
	}
}

// growth remembers the prompt tokens of recent requests, by their digest.
type growth struct {
	mu     sync.Mutex
	tokens map[[sha256.Size]byte]int64
}

// stalled reports whether req continues an earlier request and counted no more
// tokens than it did.
func (g *growth) stalled(req *Request, tokens int64) bool {
	var earlier, now [sha256.Size]byte
	h := sha256.New()
	// Each part ends in its length, so that no two conversations run together alike.
	var text []byte
	add := func(parts ...string) {
		for _, p := range parts {
			text = binary.BigEndian.AppendUint32(append(text[:0], p...), uint32(len(p)))
			h.Write(text)
		}
	}
	for _, t := range req.tools {
		add(t.Function.Name, t.Function.Description, string(t.Function.Parameters))
	}
	for _, m := range req.messages {
		if m.Role == "assistant" {
			h.Sum(earlier[:0])
		}
		add(m.Role, string(m.Content), m.ToolCallID)
		for _, call := range m.ToolCalls {
			add(call.ID, call.Function.Name, string(call.Function.Arguments))
		}
	}
	h.Sum(now[:0])

	g.mu.Lock()
	defer g.mu.Unlock()
	before := g.tokens[earlier]
	if g.tokens == nil || len(g.tokens) >= maxConversations {
		g.tokens = map[[sha256.Size]byte]int64{}
	}
	g.tokens[now] = tokens
	return tokens <= before
}
