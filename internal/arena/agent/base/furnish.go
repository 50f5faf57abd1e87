package base

import (
	"bytes"
	"fmt"
	"path"
	"strings"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/world"
)

// furnish puts the skill in the world's file system, if it has one. A package keeps
// no modes, so what looks like a program is made executable.
func (s *shelf) furnish(session agent.Session) error {
	furnisher, ok := session.(agent.Furnisher)
	if s == nil || !ok {
		return nil
	}
	files := filetree.Tree{bodyPath: {Data: []byte(s.Body)}}
	for name, data := range s.Files {
		f := filetree.File{Data: data}
		if top, _, _ := strings.Cut(name, "/"); top == "scripts" || top == "bin" || bytes.HasPrefix(data, []byte("#!")) {
			f.Mode = 0o755
		}
		files[name] = f
	}
	dir := world.SkillsDir + "/" + folderName(s.Name)
	placed, err := furnisher.Furnish(dir, files)
	if err != nil {
		return fmt.Errorf("put the skill in the workspace: %w", err)
	} else if placed {
		s.dir = dir
	}
	return nil
}

// folderName needs no quotes in a shell.
func folderName(name string) string {
	const maxRunes = 64
	return fmt.Sprintf("%.*s", maxRunes, path.Clean(strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(name))))
}

func (s *shelf) location() string {
	if s.dir == "" {
		return ""
	}
	return fmt.Sprintf("\n\nThe skill's folder is %s in your workspace. Paths in these instructions are relative to it, and its scripts can be run from there.", s.dir)
}

// notice counts a call of the world's tools as opening the skill if it asked after
// skills, and showed the start of the longest line of the instructions.
func (s *shelf) notice(session agent.Session, args []byte, result string) {
	if s == nil || s.dir == "" || !bytes.Contains(bytes.ToLower(args), []byte("skill")) {
		return
	}
	var longest string
	for line := range strings.Lines(s.Body) {
		if line = strings.TrimSpace(line); len(line) > len(longest) {
			longest = line
		}
	}
	quoted := world.JSON(fmt.Sprintf("%.200s", longest))
	if longest != "" && strings.Contains(result, string(quoted[1:len(quoted)-1])) {
		session.Opened(bodyPath)
	}
}
