package submission

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"skillforest/internal/textfile"
)

var (
	interpreters = map[string]string{".py": "python3", ".js": "node", ".mjs": "node", ".cjs": "node"}

	// ELF, then Mach-O for one processor and for several.
	binaryMagic = []string{"\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe"}

	pythonImport = regexp.MustCompile(`(?m)^[ \t]*(?:from[ \t]+\.?(\w+)[\w.]*[ \t]+import\b|import[ \t]+(\w[\w., \t]*))`)
	nodeImport   = regexp.MustCompile(`(?:\brequire\s*\(|\bimport\s*\(?|\bfrom)\s*["'](\.\.?/[^"'\n]+)["']`)
)

// loadProgram reads an agent that is a single file.
func loadProgram(path string) (*Submission, error) {
	name := norm.NFC.String(filepath.Base(path))
	if err := checkPath(name); err != nil {
		return nil, err
	}
	data, err := textfile.ReadBytes(path, maxTotalBytes)
	if err != nil {
		return nil, err
	}
	s, err := begin(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	err = s.readProgram(name, data)
	if errors.Is(err, errNotExecutable) {
		return nil, fmt.Errorf("%s: is not a submission; name a .py or .js file, a program (compiled, or starting with #!), a Markdown skill, a GEP .json file, or a folder or archive with %s or %s",
			path, ManifestFile, SkillFile)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	cure := "add " + ManifestFile + " to its folder and name the folder"
	if isChallenge(s.Files) {
		cure, err = "name its folder", s.readChallenge(origin{dir: path})
	}
	if siblings := importedSiblings(path, s.Command[0], data); len(siblings) > 0 {
		s.warn("%s imports %s, but a single file runs alone; %s", path, some(siblings), cure)
	}
	return s, err
}

// readProgram makes s the agent that is this one file.
func (s *Submission) readProgram(name string, data []byte) (err error) {
	interpreter := interpreters[strings.ToLower(filepath.Ext(name))]
	if interpreter == "" {
		s.Command = []string{"./" + name}
		err = checkExecutable(data)
	} else {
		s.Command = []string{interpreter, name}
		if name[0] == '-' {
			s.Command[1] = "./" + name
		}
		err = checkScript(data)
	}
	if err != nil {
		return err
	}
	s.Kind, s.Version, s.Files = Agent, DefaultVersion, map[string][]byte{name: data}
	s.Digest = digest(Agent, s.Files)
	if s.Name = s.label("name", stem(name)); s.Name == "" {
		s.Name = s.label("name", name)
	}
	return nil
}

var errNotExecutable = errors.New("cannot be started by itself; begin it with a line such as #!/bin/sh, or put its interpreter first in the command")

// checkExecutable judges by content, since a package has no modes.
func checkExecutable(data []byte) error {
	firstLine, _, _ := bytes.Cut(data, []byte("\n"))
	switch {
	case bytes.HasPrefix(firstLine, []byte("\ufeff#!")):
		return errors.New("has a byte-order mark before its #! line; save it as UTF-8 without one")
	case bytes.HasPrefix(firstLine, []byte("#!")) && bytes.HasSuffix(firstLine, []byte("\r")):
		return errors.New("has Windows line ends, which break its #! line; save it with LF line ends")
	case bytes.HasPrefix(firstLine, []byte("#!")),
		slices.ContainsFunc(binaryMagic, func(m string) bool { return bytes.HasPrefix(data, []byte(m)) }):
		return nil
	}
	return errNotExecutable
}

// checkScript catches what would make every episode fail at its start.
func checkScript(data []byte) error {
	switch {
	case len(bytes.TrimSpace(data)) == 0:
		return errors.New("is empty; write the agent in it")
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		return errors.New("is UTF-16, which its interpreter cannot read; save it as UTF-8")
	}
	return nil
}

// importedSiblings lists the files around a script that it plainly imports.
func importedSiblings(path, interpreter string, data []byte) []string {
	dir, self := filepath.Split(path)
	var found []string
	try := func(module string, endings ...string) {
		for _, ending := range endings {
			name := filepath.Clean(module + ending)
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil && !info.IsDir() && name != self {
				found = append(found, name)
				return
			}
		}
	}
	switch interpreter {
	case "python3":
		for _, m := range pythonImport.FindAllSubmatch(data, maxFiles) {
			for item := range strings.SplitSeq(string(m[1])+string(m[2]), ",") {
				dotted, _, _ := strings.Cut(strings.TrimSpace(item), " ")
				if module, _, _ := strings.Cut(dotted, "."); module != "" {
					try(module, ".py", "/__init__.py")
				}
			}
		}
	case "node":
		for _, m := range nodeImport.FindAllSubmatch(data, maxFiles) {
			try(string(m[1]), "", ".js", ".json", "/index.js")
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}
