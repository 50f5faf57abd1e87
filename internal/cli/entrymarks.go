package cli

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"skillforest/internal/arena/submission"
	"skillforest/internal/subnet/challenge"
)

// entryMarks are patterns for the files by which a folder is known as one challenge's entry.
var entryMarks = map[string][]string{
	"bounty": {"entry.toml"},
	"data":   {"data_fabrication.y*ml", "harness.py"},
	"prism":  {"prism.yaml", "architecture.py"},
	"swe":    {"task.toml", "workspace.yaml", "*/task.toml", "*/workspace.yaml"},
}

// challengeOf gives the slug of the challenge that a folder is an entry for. It is empty
// where the folder could be something else.
func challengeOf(path string) string {
	entries, _ := os.ReadDir(path) // what is no folder has no marks
	if slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		return strings.EqualFold(e.Name(), submission.ManifestFile) || strings.EqualFold(e.Name(), submission.SkillFile) || e.Name() == "agent.py"
	}) {
		return ""
	}
	var marked []string
	for slug, patterns := range entryMarks {
		if slices.ContainsFunc(patterns, func(pattern string) bool {
			found, _ := fs.Glob(os.DirFS(path), pattern) // the patterns are valid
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
