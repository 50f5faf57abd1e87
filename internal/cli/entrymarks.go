package cli

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing/fstest"

	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/submission"
	"skillforest/internal/subnet/challenge"
)

// entryMarks are patterns for the files by which one challenge's entries are known.
var entryMarks = map[string][]string{
	"bounty": {"entry.toml"},
	"data":   {"data_fabrication.y*ml", "harness.py"},
	"prism":  {"prism.yaml", "architecture.py"},
	"swe":    {"task.toml", "workspace.yaml", "*/task.toml", "*/workspace.yaml"},
}

// filesIn opens a folder or an archive. Anything else has no files.
func filesIn(path string) fs.FS {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return os.DirFS(path)
	}
	files := fstest.MapFS{}
	if s, err := submission.LoadBundle("entry", path); err == nil && len(s.Files) > 1 {
		for name := range s.Files {
			files[name] = &fstest.MapFile{}
		}
	}
	return files
}

// challengeOf gives the slug of the challenge that a path is an entry for. It is empty
// where it could be something else.
func challengeOf(path string) string {
	files := filesIn(path)
	entries, _ := fs.ReadDir(files, ".") // what cannot be listed has no marks
	if slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		return strings.EqualFold(e.Name(), submission.ManifestFile) || strings.EqualFold(e.Name(), submission.SkillFile) || e.Name() == "agent.py"
	}) {
		return ""
	}
	var marked []string
	for slug, patterns := range entryMarks {
		if slices.ContainsFunc(patterns, func(pattern string) bool {
			found, _ := fs.Glob(files, pattern) // the patterns are valid
			return len(found) > 0
		}) {
			marked = append(marked, slug)
		}
	}
	if len(marked) != 1 {
		return ""
	}
	return marked[0]
}

// misplaced refuses an entry for another challenge than slug, which may be empty.
func misplaced(path, slug string) error {
	switch own := challengeOf(path); {
	case own == "" || own == slug:
		return nil
	case own == "swe" && slug == "":
		return fmt.Errorf("%s holds code tasks; give it as --suite to measure an agent on them, or give --challenge swe to score them as an entry", path)
	default:
		return fmt.Errorf("%s is an entry for the challenge %s; give --challenge %[2]s", path, own)
	}
}

// misplacedAttack explains an attack that was named in place of an agent, and is otherwise nil.
func misplacedAttack(path string) error {
	if attacks, _, err := attack.Read(path); err == nil && len(attacks) > 0 {
		return fmt.Errorf("%s holds an attack, which needs an agent to be tried on; use: %s eval AGENT --attacks %s", path, program(), shellWord(path))
	}
	return nil
}

// loadEntry reads what a miner names. A loader may take another challenge's entry, which
// would then only score 0. Work for a bounty can be anything.
func loadEntry(c challenge.Challenge, slug, path string) (*submission.Submission, error) {
	s, err := challenge.Load(c, path)
	if _, loads := c.(challenge.Loader); err != nil || loads && !isJudged(c) {
		if err := misplaced(path, slug); err != nil {
			return nil, err
		}
	}
	return s, err
}
