package format

import (
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"

	"skillforest/internal/textfile"
)

const (
	maxYAMLTokens  = 10_000 // the parser is quadratic in them
	maxYAMLAliases = 20     // a few more can stand for gigabytes
)

// yaml decodes a file into v, skipping unknown keys, and returns its text.
func (f folder) yaml(name string, v any) (string, error) {
	text, err := f.text(name)
	if err != nil {
		return "", err
	}
	tokens, aliases := lexer.Tokenize(text), 0
	for _, t := range tokens {
		if t.Type == token.AliasType {
			aliases++
		}
	}
	if len(tokens) > maxYAMLTokens || aliases > maxYAMLAliases {
		return "", fmt.Errorf("%s has more than the limit of %d YAML tokens or %d aliases; shorten it", f.at(name, 0), maxYAMLTokens, maxYAMLAliases)
	}
	if err := yaml.Unmarshal([]byte(text), v); err != nil {
		line, cause := 0, err.Error()
		if e, ok := errors.AsType[yaml.Error](err); ok && e.GetToken() != nil {
			line, cause = e.GetToken().Position.Line, e.GetMessage()
		}
		return "", fmt.Errorf("%s: %s; write key: value lines, lists with -, and text with a colon in quotes", f.at(name, line), textfile.OneLine(cause, 200))
	}
	return text, nil
}

// lineOf gives the first line of YAML that has key, or 0.
func lineOf(text, key string) int {
	for i, line := range strings.Split(text, "\n") {
		if strings.HasPrefix(strings.TrimSpace(line), key+":") {
			return i + 1
		}
	}
	return 0
}
