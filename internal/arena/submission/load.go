package submission

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"skillforest/internal/textfile"
)

// The files that make a folder a submission.
const (
	SkillFile    = "SKILL.md"
	ManifestFile = "agent.toml"
)

// Load reads the submission that arg names: "builtin:NAME" or a path. An error
// is one printable line that names the cause and the cure.
func Load(arg string) (*Submission, error) {
	s, err := load(arg)
	if err != nil {
		return nil, lineError{err}
	}
	return s, nil
}

// lineError cleans a message, which may quote a package's paths and text.
type lineError struct{ error }

func (e lineError) Error() string { return textfile.OneLine(e.error.Error(), maxMessageRunes) }
func (e lineError) Unwrap() error { return e.error }

func load(arg string) (*Submission, error) {
	if name, ok := strings.CutPrefix(arg, BuiltinPrefix); ok {
		return loadBuiltin(name)
	}
	if arg == "" {
		return nil, errors.New("the submission's path is empty; name a file, a folder, or a built-in such as builtin:careful")
	}
	info, err := os.Stat(arg)
	if err != nil {
		return nil, explainMissing(arg, err)
	}
	switch {
	case info.IsDir():
		return loadFolder(arg)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s: is a pipe, socket or device; name a regular file or a folder", arg)
	case strings.EqualFold(filepath.Base(arg), ManifestFile):
		return loadFolder(filepath.Dir(arg))
	case isMarkdown(arg):
		return loadMarkdown(arg)
	case archiveEnding.MatchString(arg):
		return loadArchive(arg)
	case jsonEnding.MatchString(arg):
		return loadGEPFile(arg)
	}
	return loadProgram(arg)
}

func isMarkdown(name string) bool {
	return slices.Contains([]string{".md", ".markdown"}, strings.ToLower(filepath.Ext(name)))
}

func stem(path string) string {
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
}

// begin starts a submission that lies in the folder dir.
func begin(dir string) (*Submission, error) {
	source, err := filepath.Abs(dir)
	if err != nil {
		return nil, textfile.PathError(dir, err)
	}
	return &Submission{Source: source, Warnings: []string{}}, nil
}

func loadFolder(dir string) (*Submission, error) {
	// Look for the manifest first, so that a wrong folder is not read to its end.
	entries, err := readDir(os.DirFS(dir), ".")
	if err != nil {
		return nil, textfile.PathError(dir, err)
	}
	isMarked := slices.ContainsFunc(entries, isManifest) || holdsGEP(dir)
	if !isMarked && !holdsChallenge(dir) {
		return nil, explainNoManifest(dir, entries)
	}
	s, err := begin(dir)
	if err != nil {
		return nil, err
	}
	if s.Files, err = readFolder(dir, s.warn); err != nil {
		return nil, err
	}
	if !isMarked && !isChallenge(s.Files) {
		return nil, explainNoManifest(dir, entries)
	}
	return s, s.fromFiles(origin{dir: dir, name: filepath.Base(s.Source), isFolder: true})
}

func isManifest(e fs.DirEntry) bool {
	return !e.IsDir() && (strings.EqualFold(e.Name(), ManifestFile) || strings.EqualFold(e.Name(), SkillFile))
}

// An origin is what a package came in.
type origin struct {
	dir      string // names it in messages
	name     string // for a submission that gives none
	isFolder bool   // name is a folder's, which a skill's should equal
}

// fromFiles fills in s from s.Files alone, so that a package reads the same
// whatever it came in.
func (s *Submission) fromFiles(from origin) error {
	manifest, err := s.respell(from.dir, ManifestFile)
	if err != nil {
		return err
	}
	if manifest != "" {
		if _, ok := s.Files[SkillFile]; ok {
			s.warn("%s has both %s and %s, and is read as an agent; for the skill, name its file", from.dir, ManifestFile, SkillFile)
		}
		return s.readManifest(manifest)
	}
	skill, err := s.respell(from.dir, SkillFile)
	if err != nil {
		return err
	}
	if skill != "" {
		_, err := s.readSkill(skill, from.name)
		if err == nil && from.isFolder && !sameName(s.Name, from.name) {
			s.violate(nameDiffers, s.Name, from.name)
		}
		return err
	}
	if isChallenge(s.Files) {
		return s.readChallenge(from)
	}
	paths := slices.Sorted(maps.Keys(s.Files))
	if !slices.ContainsFunc(paths, isGEPFile) {
		if len(paths) == 1 && !strings.Contains(paths[0], "/") && s.readProgram(paths[0], s.Files[paths[0]]) == nil {
			return nil
		}
		return s.explainPackage(from.dir, paths)
	}
	maps.DeleteFunc(s.Files, func(p string, _ []byte) bool { return !isGEPFile(p) })
	return s.readGEP(from)
}

// respell moves the file that is called name in any letter case to exactly
// name. It returns where the user knows it, or "" if there is none.
func (s *Submission) respell(dir, name string) (string, error) {
	found := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Files)), func(p string) bool { return !strings.EqualFold(p, name) })
	if len(found) == 0 {
		return "", nil
	}
	if len(found) > 1 {
		return "", fmt.Errorf("%s: has both %s and %s; keep one", dir, found[0], found[1])
	}
	data := s.Files[found[0]]
	delete(s.Files, found[0])
	s.Files[name] = data
	return filepath.Join(dir, found[0]), nil
}
