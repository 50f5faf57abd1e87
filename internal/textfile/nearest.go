package textfile

import "strings"

// Nearest returns the choice that word is most likely a slip for, or "" if none
// is near. Case is ignored, and the first of equally near choices wins.
func Nearest(word string, choices []string) string {
	typed := []rune(strings.ToLower(word))
	best, limit := "", max(len(typed), 3)/3 // one slip in three letters
	for _, choice := range choices {
		right := []rune(strings.ToLower(choice))
		if max(len(typed)-len(right), len(right)-len(typed)) > limit {
			continue
		}
		if d := distance(typed, right); d <= limit && d < len(typed) {
			best, limit = choice, d-1
		}
	}
	if best != "" {
		return best
	}
	// An abbreviation or its opposite: "desc" for "description", "environment" for "env".
	const minPrefix = 3
	for _, choice := range choices {
		a, b := string(typed), strings.ToLower(choice)
		if min(len(a), len(b)) >= minPrefix && (strings.HasPrefix(a, b) || strings.HasPrefix(b, a)) {
			return choice
		}
	}
	return ""
}

// distance counts the insertions, deletions, replacements and swaps of
// neighbours that turn a into b.
func distance(a, b []rune) int {
	older, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, above, row = above, row, older
		row[0] = i + 1
		for j := range b {
			replace := above[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, above[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
