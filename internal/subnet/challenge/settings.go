package challenge

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/textfile"
)

// A Defaulter is a Challenge whose default terms are not the usual ones.
type Defaulter interface {
	// Defaults changes them. One that has no use for suites sets an empty list.
	Defaults(c *rules.Challenge)
}

// A Reviewer is a Challenge that can judge terms with no machine to run them on.
type Reviewer interface {
	// Review is for the owner who is about to sign. The error is why every validator
	// would refuse the terms, and live is what is amiss on a real chain.
	Review(t Terms) (live []string, err error)
}

// Settings gives a struct with JSON names as rules.Challenge.Settings.
func Settings(v any) (settings map[string]any) {
	_ = json.Unmarshal(world.JSON(v), &settings) // it has just been written
	return settings
}

// ReadSettings reads the terms' settings over their defaults, and refuses an unknown key.
// Each field of T needs a JSON name, and no omitempty.
func ReadSettings[T any](t Terms, defaults T) (T, error) {
	known := Settings(defaults)
	if err := checkKeys("settings", t.Settings, known); err != nil {
		return defaults, err
	}
	var read T // a copy, since decoding writes into the lists and maps that it finds
	if err := json.Unmarshal(world.JSON(defaults), &read); err != nil {
		return defaults, fmt.Errorf("the default settings: %w", err)
	}
	for _, key := range slices.Sorted(maps.Keys(t.Settings)) {
		decoder := json.NewDecoder(bytes.NewReader(world.JSON(map[string]any{key: t.Settings[key]})))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&read); err != nil {
			return defaults, fmt.Errorf("settings.%s cannot be %.80s; write it as its default is written: %s", key, world.JSON(t.Settings[key]), world.JSON(known[key]))
		}
	}
	return read, nil
}

// checkKeys passes a table whose default is empty, as its keys are the owner's to choose.
func checkKeys(table string, given, known map[string]any) error {
	names := slices.Sorted(maps.Keys(known))
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if _, ok := known[key]; !ok {
			if near := textfile.Nearest(key, names); near != "" {
				return fmt.Errorf("%s has no key %.40q; did you mean %s?", table, key, near)
			}
			return fmt.Errorf("%s has no key %.40q; use %s", table, key, cmp.Or(strings.Join(names, ", "), "none"))
		}
		inner, _ := given[key].(map[string]any)
		if defaults, _ := known[key].(map[string]any); len(defaults) > 0 {
			if err := checkKeys(table+"."+key, inner, defaults); err != nil {
				return err
			}
		}
	}
	return nil
}
