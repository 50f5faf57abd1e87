package submission

import (
	"maps"
	"slices"
	"testing"
)

func TestReadableLeavesOutSuites(t *testing.T) {
	files := map[string][]byte{SkillFile: []byte("---\nname: s\ndescription: d\nmetadata:\n  suites: [research, .\\Tasks, own.star]\n---\nBody\n")}
	for _, name := range []string{"evals/evals.json", "tasks/a/tests/test.sh", "own.star", "named/x", "research/notes.md", "tasks.md", "docs/evals/how.md"} {
		files[name] = []byte("x")
	}
	s, err := FromFiles(files)
	if err != nil {
		t.Fatal(err)
	}
	s.Withhold("named")
	next, err := s.Revise("d", "Another body")
	if err != nil {
		t.Fatal(err)
	}
	for _, version := range []*Submission{s, next} {
		if got := slices.Sorted(maps.Keys(version.Readable())); !slices.Equal(got, []string{SkillFile, "docs/evals/how.md", "research/notes.md", "tasks.md"}) {
			t.Errorf("version %s can read %v", version.Version, got)
		}
	}
}
