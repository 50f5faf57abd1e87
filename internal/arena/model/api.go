package model

// An API is a way to ask a model for a reply.
type API string

// Chat is OpenAI's chat completions, which every server must have.
const Chat API = "chat"

// templateTokens allows for what a chat template adds to a prompt. For the rest,
// the request's size is an upper bound: a token is at least a byte.
const templateTokens = 512

// A route is how an API is reached.
type route struct {
	title   string
	path    string // below the base URL
	newBody func() body
	// overhead bounds the tokens that a server adds to a prompt.
	overhead int64
}

var routes = map[API]route{
	Chat: {"chat completions", "/chat/completions", func() body { return new(chatBody) }, templateTokens},
}

// Path is where the API is served, below a base URL that ends in /v1.
func (api API) Path() string { return routes[api].path }
