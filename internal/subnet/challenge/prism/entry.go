package prism

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"

	"skillforest/internal/arena/submission"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/textfile"
)

const (
	kind             = submission.Kind("prism")
	manifestFile     = "prism.yaml"
	maxManifestBytes = 4 << 10
)

// adapter speaks the protocol for an entry in the two-file form.
//
//go:embed adapter.py
var adapter string

// A manifest may have other keys, as BASE's do.
type manifest struct {
	Name, Version          string
	Command                []string
	Architecture, Training script
}

// A script is one of the two files. BASE has four ways to name its function.
type script struct{ Entrypoint, Factory, Function, Entry string }

func (s script) resolve(file, function string) (string, string) {
	named, after, _ := strings.Cut(s.Entrypoint, "::")
	return path.Clean(cmp.Or(named, file)), cmp.Or(s.Factory, s.Function, s.Entry, after, function)
}

// Load implements challenge.Loader.
func (prism) Load(path string) (*submission.Submission, error) {
	s, err := submission.LoadBundle(kind, path)
	if err != nil {
		return nil, err
	} else if err := setCommand(s); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// Fit implements challenge.Fitter.
func (prism) Fit(t challenge.Terms, data []byte) error {
	terms, err := readSettings(t)
	if err != nil {
		return err
	}
	s, err := read(data)
	if err != nil {
		return err
	} else if err := terms.checkSize(s); err != nil {
		return fmt.Errorf("%w; leave out what is not needed", err)
	}
	return challenge.Startable(s, t.Image)
}

// checkSize gives an error that may be published.
func (s settings) checkSize(entry *submission.Submission) error {
	if n := size(entry); n > s.PackageBytes {
		return fmt.Errorf("its files have %d bytes, and the rules allow %d", n, s.PackageBytes)
	}
	return nil
}

// Admit implements challenge.Challenge.
func (prism) Admit(data []byte) (challenge.Package, error) {
	s, err := read(data)
	if err != nil {
		return challenge.Package{}, err
	}
	return challenge.Package{Digest: s.Digest, Name: s.Name, Version: s.Version}, challenge.CheckStrays(data)
}

func read(data []byte) (*submission.Submission, error) {
	if len(data) > challenge.MaxPackageBytes {
		return nil, fmt.Errorf("the package has %d bytes, and the limit is %d; leave out what is not needed", len(data), challenge.MaxPackageBytes)
	}
	s, err := submission.BundleFromArchive(kind, data)
	if err != nil {
		return nil, err
	}
	return s, setCommand(s)
}

// size counts names too, since they could hold a table as well.
func size(s *submission.Submission) (n int) {
	for name, data := range s.Files {
		n += len(name) + len(data)
	}
	return n
}

// setCommand finds out how an entry of either form starts.
func setCommand(s *submission.Submission) error {
	if n := size(s); n > challenge.MaxPackageBytes {
		return fmt.Errorf("the files have %d bytes, and no rules allow over %d; leave out weights and data", n, challenge.MaxPackageBytes)
	}
	m, err := readManifest(s.Files[manifestFile])
	if err != nil {
		return fmt.Errorf("%s: %w", manifestFile, err)
	}
	s.Label(m.Name, m.Version)
	if len(m.Command) > 0 {
		if m.Command[0] == "" || strings.ContainsRune(strings.Join(m.Command, ""), 0) {
			return errors.New(manifestFile + ": command has no first word, or holds a NUL; write one such as [python3, model.py]")
		}
		if own := path.Clean(m.Command[0]); len(s.Files[own]) > 0 {
			m.Command[0] = "./" + own
		} else if strings.ContainsAny(m.Command[0], "/ ") {
			return fmt.Errorf("%s: command starts with %.100q, which is no file of the package; write one such as [python3, model.py]", manifestFile, m.Command[0])
		}
		s.Command = m.Command
		return challenge.CheckCommand(s)
	}
	architecture, build := m.Architecture.resolve("architecture.py", "build_model")
	training, train := m.Training.resolve("training.py", "train")
	for _, name := range []string{architecture, training} {
		if _, ok := s.Files[name]; !ok || path.Ext(name) != ".py" {
			return fmt.Errorf("the package has no Python file %.100q; give it architecture.py and training.py, or a %s with a command", name, manifestFile)
		}
	}
	if architecture == training {
		return errors.New(manifestFile + ": the architecture and the training are one file; make them two")
	} else if strings.ContainsRune(build+train, 0) {
		return errors.New(manifestFile + ": a function's name holds a NUL; remove it")
	}
	s.Command = []string{"python3", "-c", adapter, architecture, build, training, train}
	return nil
}

func readManifest(data []byte) (m manifest, err error) {
	const cure = "write lines such as name: my-model and command: [python3, model.py]"
	if len(data) > maxManifestBytes {
		return m, fmt.Errorf("is larger than the limit of %s; shorten it", textfile.Size(maxManifestBytes))
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return m, err
	}
	defer func() {
		if recover() != nil { // the parser's, on a stranger's text
			err = errors.New("is not valid YAML; " + cure)
		}
	}()
	if slices.ContainsFunc(lexer.Tokenize(text), func(t *token.Token) bool { return t.Type == token.AliasType }) {
		return m, errors.New("has an alias, and a few of those can stand for gigabytes; write the value out")
	}
	if err := yaml.Unmarshal([]byte(text), &m); err != nil {
		return m, fmt.Errorf("%s; %s", textfile.OneLine(yaml.FormatError(err, false, false), 200), cure)
	}
	return m, nil
}
