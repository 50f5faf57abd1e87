package submission

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"skillforest/internal/textfile"
)

const maxHints = 3 // paths that one message suggests

// explainMissing words the failure to find arg, with a guess at what was meant.
func explainMissing(arg string, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return textfile.PathError(arg, err)
	}
	if strings.Contains(arg, "://") {
		return fmt.Errorf("%s: is an address; download the submission and name its folder", arg)
	}
	guess := func(meant string) error {
		return fmt.Errorf("%s: %w; did you mean %s?", arg, fs.ErrNotExist, meant)
	}
	if slices.Contains(Builtins(), arg) {
		return guess(BuiltinPrefix + arg)
	}
	dir, name := filepath.Split(filepath.Clean(arg))
	var choices []string
	for _, e := range peek(dir) {
		choices = append(choices, e.Name())
	}
	if near := textfile.Nearest(name, choices); near != "" && near != name {
		return guess(dir + near)
	}
	if near := textfile.Nearest(arg[strings.LastIndex(arg, ":")+1:], Builtins()); near != "" && !strings.ContainsAny(arg, "./") {
		return guess(BuiltinPrefix + near)
	}
	return textfile.PathError(arg, err)
}

// otherKinds tells, by a file in it, a folder that is for another argument or command.
var otherKinds = map[string]string{
	"suite.star":   "a suite, so name an agent or a skill, and give this as --suite",
	"evals.json":   "a skill's tasks, so name the skill, and give this as --suite",
	"attack.toml":  "an attack, so name an agent or a skill, and give this as --attacks",
	"traces.jsonl": "a run, which show and verify read",
}

// explainNoManifest says what a folder lacks, and points at submissions in it.
func explainNoManifest(dir string, entries []fs.DirEntry) error {
	cause := fmt.Sprintf("%s: has no %s or %s", dir, ManifestFile, SkillFile)
	var folders, files []string
	var other string
	for _, e := range entries {
		name, path := e.Name(), filepath.Join(dir, e.Name())
		switch lower := strings.ToLower(name); {
		case isLitter(name):
		case strings.HasPrefix(lower, ManifestFile):
			return fmt.Errorf("%s; rename %s to %s", cause, name, ManifestFile)
		case strings.HasPrefix(lower, "skill.md"), lower == "skills.md":
			return fmt.Errorf("%s; rename %s to %s", cause, name, SkillFile)
		case otherKinds[lower] != "":
			other = otherKinds[lower]
		case interpreters[filepath.Ext(lower)] != "", isMarkdown(name) && lower != "readme.md":
			files = append(files, path)
		case e.IsDir() && slices.ContainsFunc(peek(path), isManifest):
			folders = append(folders, path)
		case e.IsDir() && name == "skills":
			for _, sub := range peek(path) {
				if sub.IsDir() && slices.ContainsFunc(peek(filepath.Join(path, sub.Name())), isManifest) {
					folders = append(folders, filepath.Join(path, sub.Name()))
				}
			}
		}
	}
	if len(folders) > 0 {
		return fmt.Errorf("%s; name one of the submissions in it: %s", cause, some(folders))
	} else if other != "" && len(files) == 0 {
		return fmt.Errorf("%s; it holds %s", cause, other)
	}
	cure := fmt.Sprintf(`for an agent add %s with name, version and command = ["python3", "agent.py"] (or wrap a Python function: skillforest new agent DIR --wrap MODULE:FUNCTION), for a skill add %s`, ManifestFile, SkillFile)
	if len(files) > 0 {
		cure += ", or name a single file: " + some(files)
	}
	return fmt.Errorf("%s; %s", cause, cure)
}

// explainPackage is explainNoManifest for a package that has been read.
func (s *Submission) explainPackage(dir string, paths []string) error {
	if s.Source != "" { // the folder's listing showed one
		return fmt.Errorf("%s: its %s, %s or gene file is not a regular file in the folder; replace the link with a copy", dir, ManifestFile, SkillFile)
	}
	cause := fmt.Sprintf("%s: has no %s, %s or genes.json at its top", dir, ManifestFile, SkillFile)
	deeper := slices.DeleteFunc(slices.Clone(paths), func(p string) bool {
		return !strings.EqualFold(filepath.Base(p), SkillFile) && !strings.EqualFold(filepath.Base(p), ManifestFile)
	})
	switch {
	case len(deeper) > 0:
		return fmt.Errorf("%s; unpack it, and name the folder of one of these: %s", cause, some(deeper))
	case len(paths) == 0:
		return fmt.Errorf("%s, nor any other file; pack the folder that holds one", cause)
	}
	return fmt.Errorf("%s, only %s; pack the folder that holds one", cause, some(paths))
}

// peek lists a folder for the sake of a hint, so one that cannot be read is empty.
func peek(dir string) []fs.DirEntry {
	entries, _ := readDir(os.DirFS(filepath.Clean(dir)), ".")
	return entries
}

func some(items []string) string {
	if len(items) > maxHints {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:maxHints], ", "), len(items)-maxHints)
	}
	return strings.Join(items, ", ")
}
