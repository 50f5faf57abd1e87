// Package config reads skillforest.toml.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"skillforest/internal/arena/plan"
	"skillforest/internal/textfile"
)

const (
	// File is looked for in the working folder.
	File     = "skillforest.toml"
	format   = 1
	maxBytes = 1 << 20
)

// A Config holds no address and no key: the file may have come with a clone, and
// must not be able to send the user's key anywhere.
type Config struct {
	Prices map[string]price `toml:"prices"`
	// Warnings are about keys that were skipped.
	Warnings []string `toml:"-"`
}

type price struct {
	Prompt     *float64 `toml:"prompt"`
	Completion *float64 `toml:"completion"`
}

// Load reads the file at path or, for an empty path, File if there is one.
func Load(path string) (*Config, error) {
	c, optional := &Config{}, path == ""
	if optional {
		path = File
	}
	text, err := textfile.Read(path, maxBytes)
	if optional && errors.Is(err, fs.ErrNotExist) {
		return c, nil
	} else if err != nil {
		return nil, err
	}
	if err := textfile.CheckFormat(path, text, format); err != nil {
		return nil, err
	}
	if c.Warnings, err = textfile.LenientTOML(path, text, c); err != nil {
		return nil, err
	}
	for _, model := range slices.Sorted(maps.Keys(c.Prices)) {
		for _, usd := range []*float64{c.Prices[model].Prompt, c.Prices[model].Completion} {
			if usd == nil || !(*usd >= 0 && *usd <= plan.MaxPrice) {
				return nil, fmt.Errorf(`%s: the prices of %q need both prompt and completion, in USD from 0 to %d for a million tokens; put a name with dots in quotes, as in [prices."my-4.1"]`, path, model, plan.MaxPrice)
			}
		}
	}
	return c, nil
}

// PricesOf is nil for a model that has none.
func (c *Config) PricesOf(model string) *plan.Prices {
	p, ok := c.Prices[model]
	if !ok {
		return nil
	}
	return &plan.Prices{Prompt: *p.Prompt, Completion: *p.Completion}
}
