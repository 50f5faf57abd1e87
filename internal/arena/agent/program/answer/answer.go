// Package answer reads an answer from a program's output. The base agent reads
// its model's last message the same way.
package answer

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"skillforest/internal/arena/agent"
)

// maxCandidates bounds the work that output full of braces can cause.
const maxCandidates = 16

// Parse returns the JSON object that ends text, if it begins a line and has a
// final_output. Otherwise the answer is the text itself. Whatever else the
// object claims is ignored.
func Parse(text string) agent.Answer {
	text = strings.ToValidUTF8(text, "\uFFFD")
	text = strings.ReplaceAll(text, "\r\n", "\n")
	text = strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF"))

	// Models like to put JSON in a Markdown fence.
	fields := lastObject(strings.TrimSpace(strings.TrimSuffix(text, "```")))
	output, found := fields["final_output"]
	if !found {
		return agent.Answer{Output: text}
	}
	return agent.Answer{Output: asText(output), Confidence: confidence(fields["confidence_score"])}
}

// lastObject returns the object that runs from the start of a line to the end of
// text, or nil. Its closing brace is indented as far as its opening one, or is
// on the same line; lines indented further begin the objects inside it.
func lastObject(text string) map[string]json.RawMessage {
	if !strings.HasSuffix(text, "}") {
		return nil
	}
	lines := strings.SplitAfter(text, "\n")
	depth := indent(lines[len(lines)-1])
	start, tries := len(text), 0
	for _, line := range slices.Backward(lines) {
		start -= len(line)
		margin := indent(line)
		if margin > depth || !strings.HasPrefix(line[margin:], "{") {
			continue
		}
		var fields map[string]json.RawMessage
		if json.Unmarshal([]byte(text[start+margin:]), &fields) == nil {
			return fields
		}
		if tries++; tries == maxCandidates {
			break
		}
	}
	return nil
}

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " \t\uFEFF")) }

// asText gives a string's content, nothing for null, and any other value as JSON.
func asText(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) == nil {
		return text
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, value) // it was decoded, so it is valid
	return compact.String()
}

func confidence(value json.RawMessage) *float64 {
	n, err := strconv.ParseFloat(asText(value), 64)
	if err == nil && n >= 0 && n <= 1 {
		n = max(n, 0) // not -0
		return &n
	}
	return nil
}
