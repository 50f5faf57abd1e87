package submission

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"skillforest/internal/textfile"
)

const maxManifestBytes = 64 << 10

const manifestFormat = 1

type manifest struct {
	Name        string         `toml:"name"`
	Version     string         `toml:"version"`
	Description string         `toml:"description"`
	Command     any            `toml:"command"` // a list, or one string
	Builtin     string         `toml:"builtin"`
	Env         map[string]any `toml:"env"`
	Image       string         `toml:"image"`
	Parent      string         `toml:"parent"`
}

var (
	envName     = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	pinnedImage = regexp.MustCompile(`^[A-Za-z0-9\[][\w.:/\[\]-]*@sha256:[0-9a-f]{64}$`)
	// The harness points these at the episode's endpoint.
	reservedEnv = regexp.MustCompile(`^(SKILLFOREST_(MCP_)?URL|(OPENAI|ANTHROPIC)_(BASE_URL|API_KEY|MODEL))$`)
)

// readManifest makes s the agent that its agent.toml describes. file names that in messages.
func (s *Submission) readManifest(file string) error {
	text, err := decode(file, s.Files[ManifestFile], maxManifestBytes)
	if err != nil {
		return err
	}
	if err := textfile.CheckFormat(file, text, manifestFormat); err != nil {
		return err
	}
	var m manifest
	unknown, err := textfile.LenientTOML(file, text, &m)
	if err != nil {
		return err
	}
	for _, w := range unknown {
		// A slip explains a missing key better than its absence does.
		if m.Name == "" && strings.HasSuffix(w, `"name"?`) || m.Command == nil && strings.HasSuffix(w, `"command"?`) {
			return errors.New(w)
		}
		s.violate("%s", w)
	}
	at := func(key string) string { return locateKey(file, text, key) }

	if s.Image = m.Image; s.Image != "" && (!pinnedImage.MatchString(s.Image) || strings.Contains(s.Image, "://")) {
		return fmt.Errorf(`%s: image is not a registry reference pinned by its digest, and a tag can change; write image = "ghcr.io/you/agent@sha256:…", with all 64 digits`, at("image"))
	}
	if s.Name = s.label("name", m.Name); s.Name == "" {
		return fmt.Errorf(`%s: the agent has no name; add name = "my-agent" at the top`, at("name"))
	}
	if s.setVersion(m.Version); m.Version == "" {
		s.warn(`%s: the agent has no version, so it counts as %s; add version = "0.1.0" at the top`, at("version"), DefaultVersion)
	}
	if m.Parent != "" && !digestForm.MatchString(m.Parent) {
		return fmt.Errorf("%s: parent is not a digest; write the sha256:… that `skillforest check` prints for the earlier version", at("parent"))
	}
	s.Kind, s.Parent, s.Description = Agent, m.Parent, printable(m.Description)
	s.Digest = digest(Agent, s.Files)
	if m.Builtin != "" {
		if err := s.readBuiltin(m); err != nil {
			return fmt.Errorf("%s: %w", at("builtin"), err)
		}
		return nil
	}
	if s.Command, err = readCommand(m.Command, s.Files, s.Image != ""); err != nil {
		return fmt.Errorf("%s: %w", at("command"), err)
	}
	s.Env = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(m.Env)) {
		if s.Env[name], err = readEnv(name, m.Env[name]); err != nil {
			return fmt.Errorf("%s: %w", at(name), err)
		}
	}
	return nil
}

func readEnv(name string, value any) (string, error) {
	if !envName.MatchString(name) {
		return "", fmt.Errorf("%q is not a name for an environment variable; use letters, digits and _", name)
	}
	if reservedEnv.MatchString(name) {
		return "", fmt.Errorf("env sets %s, which Skillforest sets for every episode; remove it (a package never needs a model key)", name)
	}
	switch v := value.(type) {
	case int64, bool: // but no float: 1.10 would become 1.1
		return fmt.Sprint(v), nil
	case string:
		if strings.ContainsRune(v, 0) {
			return "", fmt.Errorf("env.%s holds a NUL character; remove it", name)
		}
		return v, nil
	}
	return "", fmt.Errorf("env.%s takes text; put the value in quotes", name)
}

// locateKey returns "file:LINE" for the first place that sets key, or file if there is none.
func locateKey(file, text, key string) string {
	setting := regexp.MustCompile(`(?im)^(?:[^#\n]*[{,.])?[ \t]*["']?` + regexp.QuoteMeta(key) + `["']?[ \t]*=`)
	if span := setting.FindStringIndex(text); span != nil {
		return fmt.Sprintf("%s:%d", file, 1+strings.Count(text[:span[0]], "\n"))
	}
	return file
}

// decode returns the text of one of a package's files.
func decode(file string, data []byte, maxBytes int64) (string, error) {
	if int64(len(data)) > maxBytes {
		return "", fmt.Errorf("%s: is larger than the limit of %s; move some of it into other files", file, textfile.Size(maxBytes))
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", file, err)
	}
	return text, nil
}

// printable drops what a terminal would act on, but keeps lines.
func printable(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if isUnprintable(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text))
}
