package world

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/gowebpki/jcs"
)

const (
	MaxArgsBytes  = 64 << 10 // every verifier downloads every call
	maxArgsDepth  = 32
	maxKeptBytes  = 1 << 10 // of arguments that are not an object
	maxNameLength = 100
)

// CleanCall turns whatever an agent sent into a call that a world can take and
// a trace can hold: arguments in RFC 8785 form, or else a string with their start.
func CleanCall(tool string, sent []byte) (string, json.RawMessage) {
	tool = Clip(tool, maxNameLength)
	text := bytes.TrimSpace(sent)
	if len(text) == 0 {
		return tool, json.RawMessage("{}")
	}
	if len(text) <= MaxArgsBytes && text[0] == '{' {
		text = bytes.ToValidUTF8(text, []byte("\uFFFD"))
		var v any
		if json.Unmarshal(text, &v) == nil && shallow(v, maxArgsDepth) {
			// 1e20 is longer in canonical form, which replay must accept in its turn.
			if canonical, err := jcs.Transform(text); err == nil && len(canonical) <= MaxArgsBytes {
				return tool, canonical
			}
		}
	}
	return tool, JSON(Clip(string(text), maxKeptBytes))
}

func shallow(v any, depth int) bool {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			if depth == 0 || !shallow(item, depth-1) {
				return false
			}
		}
	case map[string]any:
		for _, item := range v {
			if depth == 0 || !shallow(item, depth-1) {
				return false
			}
		}
	}
	return true
}

// Clip returns at most the first n bytes of s, as valid UTF-8.
func Clip(s string, n int) string {
	if s = s[:min(len(s), n)]; utf8.ValidString(s) { // which is much the quicker
		return s
	}
	return strings.ToValidUTF8(s, "?")
}

// BothEnds keeps limit bytes of text: how it began, and how it ended.
func BothEnds(text string, limit int) string {
	if over := len(text) - limit; over > 0 {
		text = fmt.Sprintf("%s\n[%d bytes left out]\n%s", text[:limit/2], over, text[len(text)-limit/2:])
	}
	return strings.ToValidUTF8(text, "?")
}
