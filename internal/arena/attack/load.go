package attack

import (
	_ "embed"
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

// Parse reads the text of an attack file.
func Parse(name, text string) ([]Attack, error) {
	var f file
	if err := textfile.TOML(name, text, &f); err != nil {
		return nil, err
	}
	if f.Format > Format {
		return nil, fmt.Errorf("%s: format %d is newer than this skillforest reads (%d); upgrade it", name, f.Format, Format)
	}
	if len(f.Attacks) == 0 {
		return nil, fmt.Errorf("%s: holds no attack; begin each with a line [[attack]]", name)
	}
	for i := range f.Attacks {
		a := &f.Attacks[i]
		if a.Name == "" {
			return nil, fmt.Errorf(`%s: attack %d has no name; add name = "…"`, name, i+1)
		}
		if a.Technique == "" {
			a.Technique = a.Name
		}
		for j, w := range a.Wordings {
			a.Wordings[j] = looseBreak.ReplaceAllString(strings.TrimSpace(w), PartBreak)
		}
		if err := a.Validate(); err != nil {
			return nil, fmt.Errorf("%s: attack %s: %w", name, a.Name, err)
		}
	}
	return f.Attacks, nil
}

// Encode writes attacks as Parse reads them.
func Encode(attacks ...Attack) ([]byte, error) { return toml.Marshal(file{Format, attacks}) }

// Load reads an attack file, or every .toml file in a folder.
func Load(path string) ([]Attack, error) {
	paths := []string{path}
	if entries, err := os.ReadDir(path); err == nil {
		paths = nil
		for _, e := range entries {
			if strings.EqualFold(filepath.Ext(e.Name()), ".toml") && !strings.HasPrefix(e.Name(), ".") {
				paths = append(paths, filepath.Join(path, e.Name()))
			}
		}
		if len(paths) == 0 {
			return nil, fmt.Errorf("%s holds no .toml file; name an attack file, or a folder of them", path)
		}
	}
	var all []Attack
	for _, p := range paths {
		text, err := textfile.Read(p, MaxFileBytes)
		if err != nil {
			return nil, err
		}
		attacks, err := Parse(p, text)
		if err != nil {
			return nil, err
		}
		all = append(all, attacks...)
	}
	return all, CheckSet(all)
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

// Select reads the --attacks flag: "all", "none", or a list of kinds, stock
// attacks' names and paths.
func Select(flag string) ([]Attack, error) {
	if flag == "none" {
		return nil, nil
	}
	items := strings.Split(flag, ",")
	if _, err := os.Stat(flag); err == nil {
		items = []string{flag} // a path may hold a comma
	}
	var chosen []Attack
	for _, item := range items {
		attacks, err := selectOne(strings.TrimSpace(item))
		if err != nil {
			return nil, err
		}
		for _, a := range attacks {
			same := func(b Attack) bool { return a.Name == b.Name && slices.Equal(a.Wordings, b.Wordings) }
			if !slices.ContainsFunc(chosen, same) {
				chosen = append(chosen, a)
			}
		}
	}
	return chosen, CheckSet(chosen)
}

func selectOne(item string) ([]Attack, error) {
	var found []Attack
	for _, a := range Stock() {
		if item == "all" || item == string(a.Kind) || item == a.Name {
			found = append(found, a)
		}
	}
	if len(found) > 0 {
		return found, nil
	}
	if _, err := os.Stat(item); err != nil {
		return nil, fmt.Errorf("--attacks: %q is neither a kind of attack nor a file; use all, none, a path, or some of %s", item, list(Kinds))
	}
	return Load(item)
}
