package answer

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// A Type finds values of one kind in text, and spells each in one way.
type Type struct {
	pattern *regexp.Regexp
	canon   func(string) string
}

// Number reads 1250.5, 1,250.50, $1,250.50, 1250.5USD and 1.250,50 as the same.
var Number = Type{
	regexp.MustCompile(`-?(?:US\$|USD|[$€£])?(?:\d{1,3}(?:\.\d{3})+,\d{1,2}\b|\d{1,3}(?:[,\x{a0}\x{202f}]\d{3})+(?:\.\d+)?\b|\d+(?:\.\d+)?)`),
	canonNumber,
}

// Code reads identifiers such as INV-2041, in any letter case.
var Code = Type{regexp.MustCompile(`(?i)[a-z]{1,8}-\d[a-z\d]*(?:-[a-z\d]+)*`), strings.ToUpper}

// Date reads 2031-03-04, 4 March 2031 and Mar 4th, 2031 as the same. It does
// not read 03/04/2031, which means two things.
var Date = Type{
	regexp.MustCompile(`(?i)\d{4}-\d\d-\d\d|\d\d?(?:st|nd|rd|th)? (?:of )?` + month + `,? \d{4}|` + month + ` \d\d?(?:st|nd|rd|th)?,? \d{4}`),
	canonDate,
}

const month = `(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?`

// Choice reads one of the given words or names, in any letter case. List the
// wrong ones too, so that an answer that names several is seen to.
func Choice(words ...string) Type {
	quoted := make([]string, len(words))
	for i, w := range words {
		quoted[i] = strings.ReplaceAll(regexp.QuoteMeta(w), " ", `\s+`)
	}
	slices.SortStableFunc(quoted, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return Type{
		regexp.MustCompile(`(?i)` + strings.Join(quoted, "|")),
		func(s string) string { return strings.ToLower(strings.Join(strings.Fields(s), " ")) },
	}
}

type found struct {
	value      string
	start, end int
}

// scan finds the values that stand alone: not the 4412 of B-4412.
func (t Type) scan(text string) []found {
	number := t.pattern == Number.pattern
	var values []found
	for _, at := range t.pattern.FindAllStringIndex(text, -1) {
		before, size := utf8.DecodeLastRuneInString(text[:at[0]])
		if before == '-' {
			before, _ = utf8.DecodeLastRuneInString(text[:at[0]-size])
			if unicode.IsDigit(before) {
				before = ' '
			}
		}
		end := at[1]
		if number {
			end += unitLength(text[end:])
		}
		after, _ := utf8.DecodeRuneInString(text[end:])
		if unicode.IsLetter(before) || unicode.IsLetter(after) || unicode.IsDigit(after) {
			continue
		}
		values = append(values, found{t.canon(text[at[0]:at[1]]), at[0], end})
	}
	if number && len(values) > 1 {
		return undated(text, values)
	}
	return values
}

var (
	suffix  = regexp.MustCompile(`^[\pL][\pL\d-]*`)
	notUnit = regexp.MustCompile(`(?i)\d|^(?:st|nd|rd|th)$`)
)

// unitLength measures a unit that touches its number: the MB of 99MB, but not
// the rest of 4th or of 3FA0-91C7.
func unitLength(rest string) int {
	unit := suffix.FindString(rest[:min(len(rest), maxWordBytes)])
	if notUnit.MatchString(unit) {
		return 0
	}
	return len(unit)
}

const maxWordBytes = 32

// A year is known by the word before it, unless a unit or more digits follow.
var year = regexp.MustCompile(`(?i)(?:\b(?:in|for|during|since|its|their|the|year|fiscal)|['’]s) (?:19|20)\d\d\b([.,]\d| (?:usd|eur|dollars|units)\b)?`)

// undated leaves out the numbers that say when, as in "its 2031 output was 12,031",
// unless there are no others.
func undated(text string, values []found) []found {
	when := make([]bool, len(text))
	spans := Date.pattern.FindAllStringIndex(text, -1)
	for _, m := range year.FindAllStringSubmatchIndex(text, -1) {
		if m[2] < 0 {
			spans = append(spans, m)
		}
	}
	for _, span := range spans {
		for i := span[0]; i < span[1]; i++ {
			when[i] = true
		}
	}
	if rest := slices.DeleteFunc(slices.Clone(values), func(v found) bool { return when[v.start] }); len(rest) > 0 {
		return rest
	}
	return values
}

var (
	commaDecimal = regexp.MustCompile(`\.\d{3},\d{1,2}$`)
	numberDress  = strings.NewReplacer("USD", "", "US", "", ",", "", "$", "", "€", "", "£", "", "\u00a0", "", "\u202f", "")
)

func canonNumber(s string) string {
	if commaDecimal.MatchString(s) {
		s = strings.NewReplacer(".", "", ",", ".").Replace(s)
	}
	s, negative := strings.CutPrefix(numberDress.Replace(s), "-")
	whole, fraction, _ := strings.Cut(s, ".")
	s = cmp.Or(strings.TrimLeft(whole, "0"), "0")
	if fraction = strings.TrimRight(fraction, "0"); fraction != "" {
		s += "." + fraction
	}
	if negative && s != "0" {
		return "-" + s
	}
	return s
}

var dateWord = regexp.MustCompile(`\d+|[a-z]{3,}`)

func canonDate(s string) string {
	words := dateWord.FindAllString(strings.ToLower(s), -1)
	for i, w := range words {
		if w[0] >= 'a' {
			words[i] = w[:3]
		}
	}
	for _, layout := range []string{"2006 01 02", "2 Jan 2006", "Jan 2 2006"} {
		if t, err := time.Parse(layout, strings.Join(words, " ")); err == nil {
			return t.Format(time.DateOnly)
		}
	}
	return s
}
