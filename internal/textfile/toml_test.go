package textfile

import (
	"slices"
	"strings"
	"testing"
)

type settings struct {
	Name    string            `toml:"name"`
	Tasks   int               `toml:"tasks"`
	Share   float64           `toml:"share"`
	Live    *bool             `toml:"live"`
	Kinds   []string          `toml:"kinds"`
	Env     map[string]string `toml:"env"`
	Attacks []struct {
		Text string `toml:"text"`
	} `toml:"attack"`
}

var tomlMistakes = map[string]string{
	"name = “a”":                      `:1: curly quotes`,
	"name = \"a”\n":                   `:1: curly quotes`,
	"kinds = [\n‘a’]":                 `:2: curly quotes`,
	"name\u00a0= 'a'":                 `:1: invisible character U+00A0`,
	"name = \"a\n":                    `:1: text has no closing quote`,
	"name = trader":                   `:1: this value is not quoted text`,
	"live = True":                     `:1: this value is not quoted text`,
	"name = 1.0.0":                    `:1: unexpected text after a value; put text in quotes`,
	"name =\n":                        `:1: a value is missing`,
	"name: a":                         `:1: TOML has no colon`,
	"// note":                         `:1: this is not a TOML comment`,
	"```toml":                         `:1: this is a Markdown code fence`,
	"some words":                      `:1: this line is not a setting`,
	`name = "C:\work"`:                `:1: a backslash starts an escape`,
	`kinds = ["a" "b"]`:               `:1: a list or table is not complete`,
	"name = 'a'\nname = 'b'":          `:2: key name is already defined; keep only one`,
	"\nname = 1.10":                   `:2: name takes text, but has a decimal number; put the value in quotes`,
	"name = 2026-01-02":               `:1: name takes text, but has a date or time`,
	"name = true":                     `:1: name takes text, but has true or false`,
	"\nname = ['a']":                  `:2: name takes text, but has a list`,
	"tasks = '3'":                     `:1: tasks takes a whole number, but has text`,
	"share = 'half'":                  `:1: share takes a number, but has text`,
	"live = 'yes'":                    `:1: live takes true or false, but has text`,
	"kinds = 'a'":                     `:1: kinds takes a list of texts, but has text`,
	"kinds = ['a', 1]":                `:1: each item of kinds takes text, but has a whole number`,
	"env = ['A=b']":                   `:1: env takes a table, but has a list`,
	"[env]\nA = 1":                    `:2: env.A takes text, but has a whole number`,
	"\nenv = {A = 1}":                 `:2: each item of env takes text, but has a whole number`,
	"[name]":                          `:1: name takes text, but has a table`,
	"[[attack]]\ntext = 1":            `:2: attack.text takes text`,
	"\ntaks = 1":                      `:2: unknown key "taks"; did you mean "tasks"?`,
	"[[attack]]\ntxet = 'a'":          `:2: unknown key "attack.txet"; did you mean "text"?`,
	"[[attacks]]\ntext = 'a'":         `:1: unknown key "attacks"; did you mean "attack"?`,
	"author = 'a'":                    `:1: unknown key "author"; remove it, or use one of: name, tasks,`,
	`"\u001b\n" = 1`:                  `:1: unknown key "\x1b\n"`,
	"tasks = 99999999999999999999999": `:1: decimal number is too large`,
}

func TestTOMLErrors(t *testing.T) {
	for text, want := range tomlMistakes {
		err := TOML("a.toml", text, new(settings))
		if err == nil || !strings.HasPrefix(err.Error(), "a.toml"+want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestLenientTOML(t *testing.T) {
	var got settings
	warnings, err := LenientTOML("a.toml", "nane = 'a'\ntasks = 3\nshares = 1\nname = '“b”'", &got)
	want := []string{
		`a.toml:1: unknown key "nane"; did you mean "name"?`,
		`a.toml:3: unknown key "shares"; did you mean "share"?`,
	}
	if err != nil || !slices.Equal(warnings, want) || got.Tasks != 3 || got.Name != "“b”" {
		t.Errorf("got %+v, %q, %v", got, warnings, err)
	}
}

func FuzzTOML(f *testing.F) {
	for text := range tomlMistakes {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		err := TOML("a.toml", text, new(settings))
		if err != nil && (!strings.HasPrefix(err.Error(), "a.toml:") || strings.ContainsAny(err.Error(), "\n\r\x1b")) {
			t.Fatalf("not one line with a place: %q", err)
		}
	})
}
