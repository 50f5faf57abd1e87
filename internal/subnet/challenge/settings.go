package challenge

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/rules"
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
func ReadSettings[T any](t Terms, defaults T) (T, error) {
	known := Settings(defaults)
	for _, key := range slices.Sorted(maps.Keys(t.Settings)) {
		if _, ok := known[key]; !ok {
			return defaults, fmt.Errorf("settings has no key %.40q; use %s", key, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
	}
	decoder := json.NewDecoder(bytes.NewReader(world.JSON(t.Settings)))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&defaults)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return defaults, fmt.Errorf("settings.%s cannot be %s; write it as the default is written: %s", wrong.Field, wrong.Value, world.JSON(known[wrong.Field]))
	} else if err != nil {
		return defaults, fmt.Errorf("settings: %w; see the challenge's guide", err)
	}
	return defaults, nil
}
