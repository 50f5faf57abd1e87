// Package data is the challenge whose entries are harnesses that generate agentic
// coding conversations. docs/challenges/data.md has its rules.
package data

import (
	_ "embed"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/goccy/go-yaml"

	"skillforest/internal/arena/submission"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/textfile"
)

const (
	// Kind is that of an entry.
	Kind submission.Kind = "harness"

	defaultEntrypoint = "harness.py"
	maxManifestBytes  = 16 << 10
)

// The first of manifests that a package has is read.
var manifests = []string{"data_fabrication.yaml", "data_fabrication.yml", "manifest.yaml"}

//go:embed starter/harness.py
var starter []byte

type data struct{}

// New gives the challenge.
func New() challenge.Challenge { return data{} }

// A harness is an admitted package.
type harness struct {
	*submission.Submission
	entrypoint string
}

func (data) Load(path string) (*submission.Submission, error) {
	s, err := submission.LoadBundle(Kind, path)
	if err != nil {
		return nil, err
	}
	if _, err := readHarness(s); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// Admit keeps every harness private, as it would give away data that is not yet paid for.
func (data) Admit(packed []byte) (challenge.Package, error) {
	h, err := unpack(packed)
	if err != nil {
		return challenge.Package{}, err
	}
	return challenge.Package{Digest: h.Digest, Name: h.Name, Version: h.Version, Private: true}, challenge.CheckStrays(packed)
}

func (data) Starter(name string) map[string][]byte {
	return map[string][]byte{
		defaultEntrypoint: starter,
		manifests[0]:      fmt.Appendf(nil, "name: %q\nversion: \"0.1.0\"\nentrypoint: %s\n", name, defaultEntrypoint),
	}
}

func unpack(packed []byte) (harness, error) {
	if len(packed) > challenge.MaxPackageBytes {
		return harness{}, fmt.Errorf("the package has %d bytes, and the limit is %d; leave out what is not needed", len(packed), challenge.MaxPackageBytes)
	}
	s, err := submission.BundleFromArchive(Kind, packed)
	if err != nil {
		return harness{}, err
	}
	return readHarness(s)
}

func readHarness(s *submission.Submission) (harness, error) {
	m, err := readManifest(s.Files)
	if err != nil {
		return harness{}, err
	}
	s.Label(m.Name, m.Version)
	var scripts []string
	for name := range s.Files {
		if path.Ext(name) == ".py" {
			scripts = append(scripts, name)
		}
	}
	named := defaultEntrypoint
	if m.Entrypoint != "" {
		named = path.Clean(strings.ReplaceAll(m.Entrypoint, `\`, "/"))
	}
	if _, found := s.Files[named]; found && path.Ext(named) == ".py" {
		return harness{s, named}, nil
	} else if len(scripts) == 1 {
		return harness{s, scripts[0]}, nil
	}
	return harness{}, fmt.Errorf("the package has no Python file %q; add it, or name another as entrypoint in %s", textfile.OneLine(named, 100), manifests[0])
}

type manifest struct {
	Name       string `yaml:"name"`
	Version    string `yaml:"version"`
	Entrypoint string `yaml:"entrypoint"`
}

// readManifest parses only the lines of the keys that it wants, so that no nest of aliases is ever expanded.
func readManifest(files map[string][]byte) (m manifest, _ error) {
	for _, name := range manifests {
		raw, found := files[name]
		if !found {
			continue
		} else if len(raw) > maxManifestBytes {
			return m, fmt.Errorf("%s is larger than %s; shorten it", name, textfile.Size(maxManifestBytes))
		}
		text, err := textfile.Decode(raw)
		if err != nil {
			return m, fmt.Errorf("%s %w", name, err)
		}
		for line := range strings.Lines(text) {
			key, _, _ := strings.Cut(line, ":")
			if key = strings.Trim(key, `"'`); key != "name" && key != "version" && key != "entrypoint" {
				continue
			}
			if len(line) > 500 || strings.ContainsAny(line, "[{") || yaml.Unmarshal([]byte(line), &m) != nil {
				return m, errors.New(name + ": " + key + " is not a short text; write it on one line, as in entrypoint: harness.py")
			}
		}
		break
	}
	return m, nil
}
