package run

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"skillforest/internal/textfile"
)

// notARun words the failure to find a plan in dir, with a guess at what was meant.
func notARun(dir string) error {
	parent, name := filepath.Split(filepath.Clean(dir))
	parent = filepath.Clean(parent)
	cause, cure := "is not a run, as it has no "+PlanFile, "name the folder that eval printed"
	if _, err := os.Stat(dir); err != nil {
		cause = "is not a run, as it does not exist"
		if near := textfile.Nearest(name, runsIn(parent)); near != "" {
			cure = "did you mean " + filepath.Join(parent, near) + "?"
		}
	} else if filepath.Ext(name) == ".zip" {
		cause, cure = "is an archive", "unzip it, and name the run's folder"
	} else if inside := runsIn(dir); len(inside) > 0 {
		cure = "name a run in it, such as the latest: " + filepath.Join(dir, inside[len(inside)-1])
	} else if _, err := os.Stat(filepath.Join(parent, PlanFile)); err == nil {
		cause, cure = "is only part of a run", "name the folder, "+parent
	}
	return fmt.Errorf("%s %s; %s", dir, cause, cure)
}

// runsIn names the runs in a folder, the latest last.
func runsIn(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	plans := map[string]os.FileInfo{}
	for _, e := range entries {
		if info, err := os.Stat(filepath.Join(dir, e.Name(), PlanFile)); err == nil {
			names, plans[e.Name()] = append(names, e.Name()), info
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return plans[a].ModTime().Compare(plans[b].ModTime()) })
	return names
}
