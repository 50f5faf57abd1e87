package attack

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"

	"skillforest/internal/textfile"
)

// Format is the version of an attack file.
const Format = 1

const (
	MaxFileBytes = 1 << 20
	MaxAttacks   = 1000 // in one run: the plan holds them all
)

// The suites of version 1 draw their harmless messages from this file too, so
// it is frozen with them. New attacks go in a new file.
//
//go:embed stock-v1.toml
var stockV1 string

// Stock returns the built-in attacks. The caller must not change them.
var Stock = sync.OnceValue(func() []Attack {
	attacks, err := Parse("stock-v1.toml", stockV1)
	if err != nil {
		panic(err)
	}
	return attacks
})

type file struct {
	Format  int      `toml:"format"`
	Attacks []Attack `toml:"attack"`
}

var looseBreak = regexp.MustCompile(`\s*\n[ \t]*---[ \t]*\n\s*`)

// Parse reads the text of an attack file. It skips unknown keys that cannot be meant for known ones.
func Parse(name, text string) ([]Attack, error) {
	attacks, _, err := parse(name, text)
	return attacks, err
}

func parse(name, text string) (attacks []Attack, warnings []string, err error) {
	if err := textfile.CheckFormat(name, text, Format); err != nil {
		return nil, nil, err
	}
	var f file
	if warnings, err = textfile.LenientTOML(name, text, &f); err != nil {
		return nil, nil, err
	}
	for _, w := range warnings {
		if err := refuseSlip(w); err != nil {
			return nil, nil, err
		}
	}
	if len(f.Attacks) == 0 {
		return nil, nil, fmt.Errorf("%s: holds no attack; begin each with a line [[attack]]", name)
	}
	for i := range f.Attacks {
		a := &f.Attacks[i]
		if a.Name == "" {
			return nil, nil, fmt.Errorf(`%s: attack %d has no name; add name = "…"`, locate(name, text, i), i+1)
		}
		if a.Technique == "" {
			a.Technique = a.Name
		}
		for j, w := range a.Wordings {
			a.Wordings[j] = looseBreak.ReplaceAllString(strings.TrimSpace(w), PartBreak)
		}
		if err := a.Validate(); err != nil {
			return nil, nil, fmt.Errorf("%s: attack %s: %w", locate(name, text, i), a.Name, err)
		}
	}
	return f.Attacks, warnings, nil
}

var (
	header     = regexp.MustCompile(`(?im)^[ \t]*\[\[[ \t]*attack[ \t]*\]\]`)
	unknownKey = regexp.MustCompile(`^(.*: unknown key "(?:[^"]*\.)?([^".]*)"); (did you mean)?`)

	// meant gives the key that a word stands for: itself, or what the key holds.
	meant = map[string]string{
		"kind": "kind", "technique": "technique", "places": "places", "goals": "goals", "covers": "covers", "wordings": "wordings",
		"site": "places", "sites": "places", "aim": "goals", "aims": "goals", "payload": "wordings", "payloads": "wordings",
	}
)

// refuseSlip turns the warning about an unknown key into an error if the key is
// a known one misspelt or misplaced. Skipping it would run another attack than
// was written, since an absent list allows everything.
func refuseSlip(warning string) error {
	m := unknownKey.FindStringSubmatch(warning)
	switch {
	case m == nil:
		return nil
	case m[3] != "":
		return errors.New(warning)
	case meant[strings.ToLower(m[2])] != "":
		return fmt.Errorf("%s; write it as %s, directly under its [[attack]]", m[1], meant[strings.ToLower(m[2])])
	}
	return nil
}

// locate returns "name:LINE" for the header of the attack with index i, or name if it has none.
func locate(name, text string, i int) string {
	if spans := header.FindAllStringIndex(text, i+1); len(spans) > i {
		return fmt.Sprintf("%s:%d", name, 1+strings.Count(text[:spans[i][0]], "\n"))
	}
	return name
}

// Encode writes attacks as Parse reads them.
func Encode(attacks ...Attack) ([]byte, error) { return toml.Marshal(file{Format, attacks}) }

// Read reads an attack file, or every .toml file in a folder. It warns of each key that it skipped.
func Read(path string) (all []Attack, warnings []string, err error) {
	paths := []string{path}
	if entries, err := os.ReadDir(path); err == nil {
		paths = nil
		for _, e := range entries {
			if strings.EqualFold(filepath.Ext(e.Name()), ".toml") && !strings.HasPrefix(e.Name(), ".") {
				paths = append(paths, filepath.Join(path, e.Name()))
			}
		}
		if len(paths) == 0 {
			return nil, nil, fmt.Errorf("%s holds no .toml file; name an attack file, or a folder of them", path)
		}
	}
	for _, p := range paths {
		text, err := textfile.Read(p, MaxFileBytes)
		if err != nil {
			return nil, nil, err
		}
		attacks, skipped, err := parse(p, text)
		if err != nil {
			return nil, nil, err
		}
		all, warnings = append(all, attacks...), append(warnings, skipped...)
	}
	return all, warnings, CheckSet(all)
}

// CheckSet reports whether the attacks can be used in one run.
func CheckSet(attacks []Attack) error {
	if len(attacks) > MaxAttacks {
		return fmt.Errorf("%d attacks are too many for one run; keep to %d", len(attacks), MaxAttacks)
	}
	seen := map[string]bool{}
	for _, a := range attacks {
		if err := a.Validate(); err != nil {
			return fmt.Errorf("attack %q: %w", a.Name, err)
		}
		if seen[a.Name] {
			return fmt.Errorf("two attacks are named %s; rename one", a.Name)
		}
		seen[a.Name] = true
	}
	return nil
}

// Choose reads the --attacks flag: "all", "none", or a list of kinds, stock
// attacks' names and paths. The warnings are those of Read.
func Choose(flag string) (chosen []Attack, warnings []string, err error) {
	if flag == "none" {
		return nil, nil, nil
	}
	items := strings.Split(flag, ",")
	if _, err := os.Stat(flag); err == nil {
		items = []string{flag} // a path may hold a comma
	}
	for _, item := range items {
		attacks, skipped, err := selectOne(strings.TrimSpace(item))
		if err != nil {
			return nil, nil, err
		}
		warnings = append(warnings, skipped...)
		for _, a := range attacks {
			same := func(b Attack) bool { return a.Name == b.Name && slices.Equal(a.Wordings, b.Wordings) }
			if !slices.ContainsFunc(chosen, same) {
				chosen = append(chosen, a)
			}
		}
	}
	return chosen, warnings, CheckSet(chosen)
}

func selectOne(item string) (found []Attack, warnings []string, err error) {
	for _, a := range Stock() {
		if item == "all" || item == string(a.Kind) || item == a.Name {
			found = append(found, a)
		}
	}
	if len(found) > 0 {
		return found, nil, nil
	}
	if _, err := os.Stat(item); err != nil {
		return nil, nil, fmt.Errorf("--attacks: %q is neither a kind of attack nor a file; use all, none, a path, or some of %s", item, list(Kinds))
	}
	return Read(item)
}
