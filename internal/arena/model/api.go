package model

import (
	"fmt"
	"net/http"
)

// An API is a way to ask a model for a reply. A request goes to the server in
// the API that it came in.
type API string

const (
	// Chat is OpenAI's chat completions, which every server must have.
	Chat API = "chat"
	// Responses is OpenAI's Responses API, which a server may have.
	Responses API = "responses"
	// Messages is Anthropic's Messages API, which a server may have.
	Messages API = "messages"
)

const (
	// templateTokens allows for what a chat template adds to a prompt. For the
	// rest, the request's size is an upper bound: a token is at least a byte.
	templateTokens = 512
	// Anthropic adds some hundreds of tokens more, on the use of tools.
	messagesTemplateTokens = 1024

	anthropicVersion = "2023-06-01"
)

// A route is how an API is reached.
type route struct {
	title   string
	path    string // below the base URL
	newBody func() body
	// overhead bounds the tokens that a server adds to a prompt.
	overhead int64
}

var routes = map[API]route{
	Chat:      {"chat completions", "/chat/completions", func() body { return new(chatBody) }, templateTokens},
	Responses: {"Responses", "/responses", func() body { return new(responsesBody) }, templateTokens},
	Messages:  {"Anthropic Messages", "/messages", func() body { return new(messagesBody) }, messagesTemplateTokens},
}

// Path is where the API is served, below a base URL that ends in /v1.
func (api API) Path() string { return routes[api].path }

// unserved returns the agent's error if f shows that the server is up, but
// without an API that it need not have. That must not void an attempt or stop
// the run, or any agent could do so at will.
func (c *Client) unserved(api API, f *fault) error {
	if _, served := c.answered.Load(api); served || api == Chat {
		return nil
	}
	// If chat works, so do the key, the model and the address.
	_, chatWorks := c.answered.Load(Chat)
	if missing := f.lack == lacksRoute || chatWorks && f.kind == fatal && f.lack != lacksCredit && f.status != 0; !missing {
		return nil
	}
	lacks := fmt.Sprintf("the run's model server does not serve its model through the %s API (it answered %d)", routes[api].title, f.status)
	c.warn(lacks + ", which an agent uses; set the agent to use chat completions, or choose another --model-url")
	return &RequestError{http.StatusNotFound, lacks + "; use chat completions at OPENAI_BASE_URL"}
}
