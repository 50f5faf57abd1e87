package rules

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"

	"skillforest/internal/arena/suite"
	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/textfile"
)

// attacked is the challenge that has an attack pool by default.
const attacked = "robustness"

const fileFormat = 1

// Read reads the owner's TOML file. Keys that it leaves out get their defaults,
// and each suite is pinned, so that what is signed never depends on a release.
func Read(ctx context.Context, path string, defaults func(slug string) *Challenge) (*Rules, error) {
	text, err := textfile.Read(path, MaxBytes)
	if err == nil {
		err = textfile.CheckFormat(path, text, fileFormat)
	}
	if err != nil {
		return nil, err
	}
	r := Defaults()
	r.Market = DefaultMarket()
	var written struct {
		Challenges map[string]any
		Market     *struct{}
	}
	if err := textfile.TOML(path, text, &r); err != nil {
		return nil, err
	}
	if _, err := textfile.LenientTOML(path, text, &written); err != nil {
		return nil, err
	}
	if written.Market == nil {
		r.Market = nil
	}
	// Each challenge is read again through JSON, over its defaults. The TOML
	// library would take the rate 70 for 70 millionths.
	for slug, table := range written.Challenges {
		c := defaults(slug)
		data, err := json.Marshal(table)
		if err != nil {
			return nil, fmt.Errorf("%s: challenges.%s holds nan or inf; write a plain number", path, slug)
		}
		settings := c.Settings
		c.Settings = nil
		err = json.Unmarshal(data, c)
		c.Settings = over(settings, c.Settings)
		if err != nil {
			return nil, fmt.Errorf("%s: challenges.%s: %w; write each rate as a plain number up to 100", path, slug, err)
		}
		if slug != attacked && r.Challenges[slug].Attacks == (attackpool.Constants{}) {
			c.Attacks = attackpool.Constants{}
		}
		if listed := r.Challenges[slug].Suites; len(listed) > 0 {
			c.Suites = listed // JSON has no paths
		} else {
			c.Suites = defaults(slug).Suites
		}
		r.Challenges[slug] = c
	}
	if err := r.Pin(ctx, filepath.Dir(path)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if err := r.Validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &r, nil
}

// over lays settings over their defaults, table by table.
func over(defaults, given map[string]any) map[string]any {
	if len(defaults) == 0 {
		return given
	}
	merged := maps.Clone(defaults)
	for key, value := range given {
		if table, ok := value.(map[string]any); ok {
			inner, _ := defaults[key].(map[string]any)
			value = over(inner, table)
		}
		merged[key] = value
	}
	return merged
}

// Pin fills in each suite's name, version and digest. Paths are from dir.
func (r *Rules) Pin(ctx context.Context, dir string) error {
	for _, slug := range r.Slugs() {
		c := r.Challenges[slug]
		if c.Suites == nil { // an empty list is that of a challenge which has no use for any
			for _, name := range suite.Names() {
				c.Suites = append(c.Suites, Suite{Name: name})
			}
		}
		for i := range c.Suites {
			if err := c.Suites[i].pin(ctx, dir); err != nil {
				return fmt.Errorf("challenges.%s: %w", slug, err)
			}
		}
	}
	return nil
}

func (s *Suite) pin(ctx context.Context, dir string) error {
	if s.Path == "" {
		if s.Private() {
			return nil
		}
		found, err := suite.Builtin(s.Name, s.Version)
		if err == nil {
			s.Version = found.Info().Version
		}
		return err
	}
	if !filepath.IsAbs(s.Path) {
		s.Path = dir + string(filepath.Separator) + s.Path // never taken for a built-in name
	}
	set := suite.NewSet(nil)
	defer set.Close()
	found, err := set.Open(ctx, s.Path)
	if err != nil {
		return err
	}
	info := found.Info()
	if info.Size > 0 {
		return fmt.Errorf("%s has a fixed list of tasks, and rounds need fresh ones; write one with: skillforest new suite --private DIR", s.Path)
	}
	if s.Private() && s.Digest != info.Digest {
		return fmt.Errorf("%s has changed: its digest is %s; remove the digest or restore the file", s.Path, info.Digest)
	}
	s.Name, s.Version, s.Digest = info.Name, info.Version, info.Digest
	return nil
}
