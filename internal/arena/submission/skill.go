package submission

import (
	"bytes"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"skillforest/internal/textfile"
)

const maxSkillBytes = 1 << 20 // the body goes whole into a model's context

// The Agent Skills specification's rules. Breaking one is only a warning: a
// third of published skills do, and agents load them all the same.
const (
	specNameRunes          = 64
	specDescriptionRunes   = 1024
	specCompatibilityRunes = 500
)

const nameDiffers = "the name %q differs from the folder's, %q; the Agent Skills specification wants them equal"

var (
	specKeys = []string{"name", "description", "license", "compatibility", "metadata", "allowed-tools"}
	specName = regexp.MustCompile(`^[\p{Ll}\p{Lo}\p{Lm}\p{M}\p{N}]+(-[\p{Ll}\p{Lo}\p{Lm}\p{M}\p{N}]+)*$`)
)

// loadMarkdown reads the skill that a Markdown file stands for: its whole
// folder if that is evidently the skill's own, else the file alone.
func loadMarkdown(path string) (*Submission, error) {
	data, err := textfile.ReadBytes(path, maxSkillBytes)
	if err != nil {
		return nil, err
	}
	dir := filepath.Dir(path)
	s, err := begin(dir)
	if err != nil {
		return nil, err
	}
	s.Files = map[string][]byte{SkillFile: data}
	folder, fallback := filepath.Base(s.Source), stem(path)
	isSkillFile := strings.EqualFold(filepath.Base(path), SkillFile)
	if isSkillFile {
		fallback = folder
	}
	named, err := s.readSkill(path, fallback)
	if err != nil {
		return nil, err
	}
	beside := peek(dir)
	if isSkillFile && named && sameName(s.Name, folder) && !slices.ContainsFunc(beside, showsOtherUse) {
		return loadFolder(dir)
	}
	if isSkillFile && named && !sameName(s.Name, folder) {
		s.lint(nameDiffers, s.Name, folder)
	}
	var mentioned []string
	for _, e := range beside {
		name := e.Name()
		if e.IsDir() {
			name += "/"
		}
		if name != filepath.Base(path) && !isLitter(e.Name()) && strings.ContainsAny(name, "./") && strings.Contains(s.Body, name) {
			mentioned = append(mentioned, name)
		}
	}
	if len(mentioned) > 0 {
		s.warn("%s is read alone, but mentions %s beside it; to include them, name a folder that holds them and %s", path, some(mentioned), SkillFile)
	}
	return s, nil
}

// showsOtherUse reports whether e shows that its folder is more than one
// skill's: a repository, an agent, or a place that only links to the skill.
func showsOtherUse(e fs.DirEntry) bool {
	return e.Name() == ".git" || strings.EqualFold(e.Name(), ManifestFile) ||
		strings.EqualFold(e.Name(), SkillFile) && !e.Type().IsRegular()
}

func sameName(a, b string) bool { return strings.EqualFold(norm.NFKC.String(a), norm.NFKC.String(b)) }

// readSkill makes s the skill that its SKILL.md describes. file names that in
// messages, and fallback is the name of a skill that gives none;
// named reports whether it gave one.
func (s *Submission) readSkill(file, fallback string) (named bool, err error) {
	text, err := decode(file, s.Files[SkillFile], maxSkillBytes)
	if err != nil {
		return false, err
	}
	front, body, err := s.readFrontMatter(file, text)
	if err != nil {
		return false, err
	}
	for _, key := range []string{"name", "description"} {
		if v := front.get(key); v.shape != scalar {
			return false, fmt.Errorf("%s:%d: %s is read as a list or a map; put its text in quotes", file, v.line, key)
		}
	}
	if s.Description = printable(front.get("description").text); s.Description == "" {
		cure := `add a line such as "description: What it does and when to use it"`
		for _, key := range front.keys {
			near := strings.Contains(key, "description") || textfile.Nearest(key, specKeys) == "description"
			if near && !strings.EqualFold(key, "description") {
				cure = fmt.Sprintf("rename %q to description", key)
			}
		}
		return false, fmt.Errorf("%s:%d: the skill has no description, by which an agent chooses it; %s", file, front.line, cure)
	}
	s.Name = s.label("name", strings.TrimSpace(front.get("name").text))
	if named = s.Name != ""; !named {
		if s.Name = textfile.OneLine(fallback, maxNameRunes); s.Name == "" {
			s.Name = string(Skill)
		}
		s.violate(`%s: the skill has no name, so it is called %q; add a line such as "name: my-skill"`, file, s.Name)
	}
	s.Kind, s.Body, s.Digest = Skill, body, digest(Skill, s.Files)
	s.readMetadata(file, front)
	s.checkSpecification(file, front)
	return named, nil
}

func (s *Submission) readMetadata(file string, front *value) {
	s.Metadata = map[string]string{}
	metadata := front.get("metadata")
	if metadata.shape == mapping {
		metadata.flatten("", s.Metadata)
	}
	nested := slices.ContainsFunc(metadata.items, func(v *value) bool { return v.shape != scalar })
	if nested || metadata.shape == list || metadata.text != "" {
		s.violate("%s:%d: the Agent Skills specification wants metadata to map keys to text", file, metadata.line)
	}
	version := s.Metadata["version"]
	if version == "" {
		version = front.get("version").text
	}
	s.setVersion(version)
	s.setParent(fmt.Sprintf("%s:%d", file, metadata.line), s.Metadata["parent"])
}

func (s *Submission) checkSpecification(file string, front *value) {
	wants := func(key, rule string, args ...any) {
		s.violate("%s:%d: the Agent Skills specification wants %s %s", file, front.get(key).line, key, fmt.Sprintf(rule, args...))
	}
	if front.get("name").text != "" && !specName.MatchString(s.Name) {
		wants("name", "in lower-case letters, digits and single hyphens")
	}
	if n := utf8.RuneCountInString(front.get("name").text); n > specNameRunes {
		wants("name", "within %d characters; it has %d", specNameRunes, n)
	}
	for _, key := range []string{"license", "compatibility"} {
		if v := front.get(key); v.shape != scalar || key == "compatibility" && v.text == "" && front.index(key) >= 0 {
			wants(key, "as text")
		}
	}
	if n := utf8.RuneCountInString(s.Description); n > specDescriptionRunes {
		wants("description", "within %d characters; it has %d", specDescriptionRunes, n)
	}
	if n := utf8.RuneCountInString(front.get("compatibility").text); n > specCompatibilityRunes {
		wants("compatibility", "within %d characters; it has %d", specCompatibilityRunes, n)
	}
	if tools := front.get("allowed-tools"); tools.shape != scalar || strings.Contains(tools.text, ",") {
		wants("allowed-tools", "as one string, separated by spaces")
	}
	extra := slices.DeleteFunc(slices.Clone(front.keys), func(k string) bool { return slices.Contains(specKeys, k) })
	if len(extra) > 0 {
		s.violate("%s:%d: the Agent Skills specification does not know %s; %s", file, front.get(extra[0]).line, strings.Join(extra, ", "), cureForKeys(extra))
	}
	if data := s.Files[SkillFile]; !utf8.Valid(data) || bytes.HasPrefix(data, []byte("\ufeff")) || bytes.IndexByte(data, 0) >= 0 {
		s.lint("%s:1: the file is not plain UTF-8, so other agents may not find its front matter; save it as UTF-8 with no byte-order mark", file)
	}
	if name := filepath.Base(file); name != SkillFile {
		s.lint("%s: the Agent Skills specification wants the file named %s; rename it", file, SkillFile)
	}
	if strings.TrimSpace(s.Body) == "" {
		s.warn("%s: the skill has no instructions; write them below the front matter", file)
	}
}

func cureForKeys(unknown []string) string {
	for _, key := range unknown {
		if near := textfile.Nearest(key, specKeys); near != "" {
			return fmt.Sprintf("for %s, did you mean %s? Other keys go under metadata", key, near)
		}
	}
	return "its place for other keys is under metadata"
}
