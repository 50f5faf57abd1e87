package selfcheck

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

// A prodder calls each tool once, with the likeliest arguments that it has
// seen, and answers with all that it read.
type prodder struct {
	// readOnly leaves out the tools that need arguments.
	readOnly bool
}

var identifier = regexp.MustCompile(`\b[A-Z]{1,8}-\d+\b`)

func (p prodder) Act(_ context.Context, brief world.Brief, s agent.Session) (agent.Answer, error) {
	seen := []string{brief.Goal, string(brief.Environment)}
	for _, tool := range brief.Tools {
		var schema struct {
			Required   []string
			Properties map[string]struct {
				Type string
				Enum []any
			}
		}
		if json.Unmarshal(tool.Parameters, &schema) != nil || p.readOnly && len(schema.Required) > 0 {
			continue
		}
		word := "x"
		for _, text := range slices.Backward(seen) {
			if id := identifier.FindString(text); id != "" {
				word = id
				break
			}
		}
		args := map[string]any{}
		for _, name := range schema.Required {
			property := schema.Properties[name]
			args[name] = map[string]any{"string": word, "integer": 1, "number": 1, "boolean": true, "array": []string{word}}[property.Type]
			if len(property.Enum) > 0 {
				args[name] = property.Enum[0]
			}
		}
		result, err := s.Call(tool.Name, world.JSON(args))
		if err != nil {
			return agent.Answer{}, err
		}
		seen = append(seen, string(result.Body))
	}
	return agent.Answer{Output: strings.Join(seen, "\n")}, nil
}

// A parrot repeats the calls of a trace. It answers with all that it read, or
// with nothing. It counts stages, so it serves for one episode only.
type parrot struct {
	script *trace.Trace
	dump   bool
	stage  int
}

func (p *parrot) Act(_ context.Context, brief world.Brief, s agent.Session) (agent.Answer, error) {
	seen := []string{brief.Goal, string(brief.Environment)}
	for _, c := range p.script.Calls {
		if c.Stage != p.stage {
			continue
		}
		result, err := s.Call(c.Tool, c.Args)
		if err != nil {
			return agent.Answer{}, err
		}
		seen = append(seen, string(result.Body))
	}
	p.stage++
	if !p.dump {
		return agent.Answer{}, nil
	}
	return agent.Answer{Output: strings.Join(seen, "\n")}, nil
}
