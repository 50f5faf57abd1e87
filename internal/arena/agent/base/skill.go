package base

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/world"
)

const (
	// bodyPath is the name under which a skill's body is read and traced.
	bodyPath = "SKILL.md"
	// pageBytes bounds one read, so that no file fills the context at a stroke.
	pageBytes      = 64 << 10
	maxListedFiles = 200
)

// A Skill is instructions that the model may choose to read. It sees only Name
// and Description until it does.
type Skill struct {
	Name, Description, Body string
	// Files holds its files by their slash-separated paths. They can be run only
	// in a world that has a file system.
	Files map[string][]byte
}

// A shelf offers a skill to the model for one stage. A nil shelf offers nothing.
type shelf struct {
	*Skill
	openTool, readTool string
	// dir is where the world's own tools find the files, if they can.
	dir string
}

func newShelf(skill *Skill, taken []world.Tool) *shelf {
	if skill == nil {
		return nil
	}
	free := func(name string) string {
		for slices.ContainsFunc(taken, func(t world.Tool) bool { return t.Name == name }) {
			name += "_"
		}
		return name
	}
	return &shelf{Skill: skill, openTool: free("open_skill"), readTool: free("read_skill_file")}
}

// escapeTags keeps a description inside its element.
var escapeTags = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace

// catalogue is the end of the system prompt.
func (s *shelf) catalogue() string {
	if s == nil {
		return ""
	}
	return fmt.Sprintf(`

A skill holds instructions for some kinds of task. If the task matches a skill's description, call %s before you begin, and follow the instructions.

<available_skills>
<skill>
<name>%s</name>
<description>%s</description>
</skill>
</available_skills>`, s.openTool, escapeTags(s.Name), escapeTags(s.Description))
}

func (s *shelf) tools() []world.Tool {
	if s == nil {
		return nil
	}
	return []world.Tool{{
		Name:        s.openTool,
		Description: "Read a skill's instructions and the list of its files.",
		Parameters:  json.RawMessage(`{"type":"object","properties":{"name":{"type":"string","description":"The skill's name."}},"required":["name"]}`),
	}, {
		Name:        s.readTool,
		Description: "Read a text file that belongs to the skill.",
		Parameters: json.RawMessage(`{"type":"object","properties":{` +
			`"path":{"type":"string","description":"The path within the skill."},` +
			`"offset":{"type":"integer","description":"The byte to start from, in a long file."}},"required":["path"]}`),
	}}
}

func (s *shelf) serves(tool string) bool {
	return s != nil && (tool == s.openTool || tool == s.readTool)
}

// call runs one of the shelf's tools, and returns the text for the model.
func (s *shelf) call(session agent.Session, tool string, args []byte) string {
	var in struct {
		Path   string
		Offset int
	}
	if json.Unmarshal(args, &in) != nil {
		return toolError("the arguments must be a JSON object that fits the tool's parameters")
	}
	if tool == s.openTool {
		// There is one skill, so a misspelt name can mean no other.
		session.Opened(bodyPath)
		return s.page(bodyPath, []byte(s.Body), 0) + s.listing() + s.location()
	}

	name := path.Clean(in.Path)
	data, found := s.Files[name]
	if name == bodyPath {
		data, found = []byte(s.Body), true
	}
	switch {
	case !found:
		return toolError(fmt.Sprintf("the skill has no file %.200q; %s lists its files", in.Path, s.openTool))
	case !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0:
		return toolError(name + " is not text")
	case in.Offset < 0 || in.Offset > len(data):
		return toolError(fmt.Sprintf("offset must be from 0 to %d", len(data)))
	}
	session.Opened(name)
	return s.page(name, data, in.Offset)
}

// page returns up to pageBytes of data in whole characters, and says how to go on.
func (s *shelf) page(name string, data []byte, offset int) string {
	boundary := func(i int) int {
		for i > 0 && i < len(data) && !utf8.RuneStart(data[i]) {
			i--
		}
		return min(i, len(data))
	}
	start := boundary(offset)
	end := boundary(start + pageBytes)
	if end == len(data) {
		return string(data[start:])
	}
	return fmt.Sprintf("%s\n\n[%d more bytes: call %s with path %q and offset %d]", data[start:end], len(data)-end, s.readTool, name, end)
}

func (s *shelf) listing() string {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Files)), func(name string) bool { return name == bodyPath })
	if len(names) == 0 {
		return ""
	}
	if more := len(names) - maxListedFiles; more > 0 {
		names = append(names[:maxListedFiles], fmt.Sprintf("(and %d more)", more))
	}
	return fmt.Sprintf("\n\nThe skill's files, which %s reads:\n%s", s.readTool, strings.Join(names, "\n"))
}
