package model

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	// maxQuotedRunes bounds the server's text in an error.
	maxQuotedRunes = 400
	// A key shorter than minSecretBytes is a dummy such as "x", and is redacted
	// only as a whole word, so that errors stay legible. A value in the URL's
	// query that is so short goes only with the query.
	minSecretBytes = 8
	// Some gateways take their token in the path. No ordinary segment is this long.
	minPathSecretBytes = 24
)

var (
	userInURL  = regexp.MustCompile(`//[^\s/]*@`)
	queryInURL = regexp.MustCompile(`\?[^\s"'<>=]*=[^\s"'<>]*`)
)

// A censor keeps credentials out of errors, which end up in published runs.
// Servers repeat the key and the URL that they were sent.
type censor struct{ secret *regexp.Regexp }

func newCensor(u *url.URL, key string) censor {
	secrets := []string{key}
	for _, pair := range strings.FieldsFunc(u.RawQuery, func(r rune) bool { return r == '&' || r == ';' }) {
		value := pair
		if _, after, ok := strings.Cut(pair, "="); ok {
			value = after
		}
		decoded, _ := url.QueryUnescape(value)
		secrets = append(secrets, value, decoded)
	}
	for segment := range strings.SplitSeq(u.Path, "/") {
		if len(segment) >= minPathSecretBytes {
			secrets = append(secrets, segment)
		}
	}
	secrets = slices.DeleteFunc(secrets, func(s string) bool { return len(s) < minSecretBytes })

	literal := func(s string) string { return regexp.QuoteMeta(strings.ToValidUTF8(s, "\uFFFD")) }
	patterns := []string{`[\w-]+\*{3,}[\w-]*`} // OpenAI echoes both ends of a wrong key
	for _, s := range secrets {
		patterns = append(patterns, literal(s), literal(url.QueryEscape(s)), literal(url.PathEscape(s)))
	}
	if key != "" && len(key) < minSecretBytes {
		patterns = append(patterns, `\b`+literal(key)+`\b`)
	}
	secret := regexp.MustCompile(strings.Join(patterns, "|"))
	secret.Longest() // one secret may begin with another
	return censor{secret}
}

// quote makes text fit for a trace and a terminal: one short line, with no key,
// and no user or query in any URL.
func (c censor) quote(text string) string {
	text = c.secret.ReplaceAllLiteralString(text, "[key]")
	text = userInURL.ReplaceAllLiteralString(queryInURL.ReplaceAllLiteralString(text, ""), "//")
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
	if runes := []rune(text); len(runes) > maxQuotedRunes {
		return string(runes[:maxQuotedRunes]) + "…"
	}
	return text
}

func withoutQuery(address string) string {
	if i := strings.IndexAny(address, "?#"); i >= 0 {
		return address[:i]
	}
	return address
}
