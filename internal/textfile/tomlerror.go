package textfile

import (
	"encoding"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
)

const curlyQuotes = "“”„‘’"

var (
	wrongType = regexp.MustCompile(`^cannot (?:decode TOML (.+?) into|store an? (.+?) in) (?:struct field .+ of type )?(.+)`)
	yamlStyle = regexp.MustCompile(`^\s*[\w.-]+\s*:`)

	typeWords = map[string]string{
		"string": "text", "integer": "a whole number", "float": "a decimal number", "boolean": "true or false",
		"array": "a list", "table": "a table", "inline table": "a table", "array table": "a list of tables",
	}
)

// explain puts the decoder's error as "cause; cure". The decoder has no error
// kinds, so this reads its messages; one that is not known is passed on.
func explain(e *toml.DecodeError, text string, target reflect.Type) string {
	cause := strings.TrimPrefix(e.Error(), "toml: ")
	says := func(part string) bool { return strings.Contains(cause, part) }
	row, column := e.Position()
	line := strings.Split(text, "\n")[row-1]
	culprit, _ := utf8.DecodeRuneInString(line[min(column-1, len(line)):])

	if m := wrongType.FindStringSubmatch(cause); m != nil {
		return explainType(m[1]+m[2], m[3], target, e.Key())
	}
	switch {
	case strings.HasPrefix(line, "```"):
		return "this is a Markdown code fence; remove it"
	case says("already"):
		return cause + "; keep only one"
	case strings.ContainsRune(curlyQuotes, culprit), isUnclosed(cause) && strings.ContainsAny(line, curlyQuotes):
		return `curly quotes are not quotes in TOML; retype them as straight ones (")`
	case culprit > unicode.MaxASCII && culprit != utf8.RuneError && (unicode.IsSpace(culprit) || !unicode.IsPrint(culprit)):
		return fmt.Sprintf("invisible character %U; delete it, or retype it as a space", culprit)
	case isUnclosed(cause):
		return "text has no closing quote; add one"
	case says("escape"):
		return `a backslash starts an escape in "double quotes"; write \\, or use 'single quotes'`
	case says("expected '=' after key") && yamlStyle.MatchString(line):
		return "TOML has no colon after a key; write key = value"
	case says("start of key") && strings.ContainsRune("/;", culprit):
		return "this is not a TOML comment; start it with #"
	case says("expected '=' after key"), says("start of key"):
		return "this line is not a setting; write key = value, or start a comment with #"
	case says("expected value"), says("U+000A"):
		return `a value is missing; add one, such as "text" or 3`
	case says("at start of value"), says("expected keyword"), says("must be quoted"):
		return `this value is not quoted text, a number, true or false; put text in quotes, as in "text"`
	case says("expected newline"):
		return "unexpected text after a value; put text in quotes, and each setting on its own line"
	case says("incomplete"), says("expected ','"):
		return "a list or table is not complete; put a comma between items, and close it with ] or }"
	}
	return cause + "; correct this line"
}

func isUnclosed(cause string) bool {
	return strings.Contains(cause, "terminated") || strings.Contains(cause, "cannot have new lines")
}

// explainType words a TOML value of the type found that met the Go type named wanted.
func explainType(found, wanted string, target reflect.Type, key []string) string {
	got, ok := typeWords[found]
	if !ok {
		got = "a date or time"
	}
	t, known := follow(target, key)
	if known == 0 {
		return fmt.Sprintf("%s does not belong here; correct the value's type", got)
	}
	name := strings.Join(key[:known], ".")
	want, cure := describe(t, name)
	if (t.Kind() == reflect.Map || t.Kind() == reflect.Slice) && wanted == t.Elem().String() {
		want, cure = describe(t.Elem(), name)
		name = "each item of " + name
	}
	return fmt.Sprintf("%s takes %s, but has %s; %s", name, want, got, cure)
}

// describe says what a value of type t is to a user, and how to write one.
func describe(t reflect.Type, name string) (want, cure string) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.String, reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return "text", "put the value in quotes"
	case t.Kind() == reflect.Bool:
		return "true or false", "write it in lower case, without quotes"
	case zero.CanInt(), zero.CanUint():
		return "a whole number", "write one such as 1, without quotes"
	case zero.CanFloat():
		return "a number", "write one such as 0.5, without quotes"
	case t.Kind() != reflect.Slice && t.Kind() != reflect.Array:
		return "a table", fmt.Sprintf("write [%s] on a line, then key = value lines", name)
	}
	switch item, _ := describe(t.Elem(), name); item {
	case "a table":
		return "a list of tables", fmt.Sprintf("start each with [[%s]]", name)
	case "text":
		return "a list of texts", `write it like ["a", "b"]`
	default:
		return "a list", fmt.Sprintf("write it in [brackets], each item %s", item)
	}
}
