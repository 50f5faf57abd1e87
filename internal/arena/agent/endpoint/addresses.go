package endpoint

// dummyKey is there because providers' clients will not start without one.
const dummyKey = "skillforest-needs-no-key"

// Variables gives what an agent is told of an endpoint at url.
func Variables(url, model string) map[string]string {
	return map[string]string{
		"SKILLFOREST_URL":     url,
		"SKILLFOREST_MCP_URL": url + MCPPath,
		"OPENAI_BASE_URL":     url + ModelPath,
		"OPENAI_API_KEY":      dummyKey,
		"OPENAI_MODEL":        model,
		"ANTHROPIC_BASE_URL":  url + AnthropicPath,
		"ANTHROPIC_API_KEY":   dummyKey,
		"ANTHROPIC_MODEL":     model,
	}
}
