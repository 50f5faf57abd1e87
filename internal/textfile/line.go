package textfile

import (
	"strings"
	"unicode"
)

// OneLine makes a user's text safe to print within a message: line ends and
// tabs become spaces, other control characters and those that reorder text are
// dropped, and beyond maxRunes it is cut with an ellipsis.
func OneLine(text string, maxRunes int) string {
	runes := []rune(strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			return -1
		}
		return r
	}, text)))
	if len(runes) > maxRunes {
		return string(runes[:max(maxRunes-1, 0)]) + "…"
	}
	return string(runes)
}
