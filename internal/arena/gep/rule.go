package gep

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"skillforest/internal/textfile"
)

// A rule returns what is wrong with the JSON value that is called name.
type rule func(name string, v any) []string

// must makes a rule of a test on a value of one Go type.
func must[T any](be string, ok func(T) bool) rule {
	return func(name string, v any) []string {
		if t, is := v.(T); is && ok(t) {
			return nil
		}
		return []string{name + " must be " + be}
	}
}

var (
	text      = must("text", func(string) bool { return true })
	someText  = must("text that is not empty", func(s string) bool { return s != "" })
	share     = must("a number from 0 to 1", func(f float64) bool { return f >= 0 && f <= 1 })
	amount    = must("a number from 0 up", func(f float64) bool { return f >= 0 })
	boolean   = must("true or false", func(bool) bool { return true })
	anyObject = must("an object", func(map[string]any) bool { return true })
)

func whole(least float64) rule {
	return must(fmt.Sprintf("a whole number from %g up", least), func(f float64) bool { return f >= least && f == math.Trunc(f) })
}

func oneOf(words ...string) rule {
	return must(strings.Join(words, " or "), func(s string) bool { return slices.Contains(words, s) })
}

func matching(be, pattern string) rule { return must(be, regexp.MustCompile(pattern).MatchString) }

func textUpTo(runes int) rule {
	return must(fmt.Sprintf("text of up to %d characters", runes), func(s string) bool { return utf8.RuneCountInString(s) <= runes })
}

func orNull(r rule) rule {
	return func(name string, v any) []string {
		if v == nil {
			return nil
		}
		return r(name, v)
	}
}

func list(item rule) rule     { return listOf(item, 0, math.MaxInt) }
func someList(item rule) rule { return listOf(item, 1, math.MaxInt) }

// listOf reports only the first wrong item: the others are usually wrong alike.
func listOf(item rule, least, most int) rule {
	return func(name string, v any) []string {
		items, ok := v.([]any)
		switch {
		case !ok:
			return []string{name + " must be a list"}
		case len(items) < least:
			return []string{name + " must not be empty"}
		case len(items) > most:
			return []string{fmt.Sprintf("%s must have at most %d items", name, most)}
		}
		for i, v := range items {
			if wrong := item(fmt.Sprintf("%s[%d]", name, i), v); wrong != nil {
				return wrong
			}
		}
		return nil
	}
}

// keys are an object's rules by key. A key that ends in ! is required.
type keys map[string]rule

// maxUnknownKeys bounds those that are reported of one object.
const maxUnknownKeys = 10

// open is the rule of an object that may have other keys too, and closed of one that may not.
func open(k keys) rule   { return object(k, 0) }
func closed(k keys) rule { return object(k, maxUnknownKeys) }

func object(k keys, unknownReported int) rule {
	var known []string
	for _, key := range slices.Sorted(maps.Keys(k)) {
		known = append(known, strings.TrimSuffix(key, "!"))
	}
	return func(name string, v any) (wrong []string) {
		fields, ok := v.(map[string]any)
		if !ok {
			return anyObject(name, v)
		}
		within := func(key string) string { return strings.TrimPrefix(name+"."+key, ".") }
		for _, key := range known {
			r, required := k[key+"!"]
			if !required {
				r = k[key]
			}
			if value, present := fields[key]; present {
				wrong = append(wrong, r(within(key), value)...)
			} else if required {
				wrong = append(wrong, within(key)+" is missing")
			}
		}
		unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(fields)), func(key string) bool { return slices.Contains(known, key) })
		for _, key := range unknown[:min(len(unknown), unknownReported)] {
			message := fmt.Sprintf("%.80q is not a known key", within(key))
			if near := textfile.Nearest(key, known); near != "" {
				message += fmt.Sprintf(" (did you mean %q?)", near)
			}
			wrong = append(wrong, message)
		}
		return wrong
	}
}
