package submission

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"skillforest/internal/arena/gep"
	"skillforest/internal/textfile"
)

// GEPFile is the path of the only asset file of a package, whatever it was called.
const GEPFile = "gep.json"

var (
	// gepFolders are those of a .gepx that hold assets.
	gepFolders = []string{"genes", "capsules", "events"}
	gepName    = regexp.MustCompile(`(?i)^((genes|capsules|events)/)?((gep|genes?|capsules?)([._-][^/]*)?\.jsonl?|events\.jsonl)$`)
	jsonEnding = regexp.MustCompile(`(?i)\.(jsonl?|ndjson)$`)
)

// isGEPFile reports whether a package's file at path p holds assets.
func isGEPFile(p string) bool { return gepName.MatchString(p) }

// holdsGEP reports whether the folder dir has an asset file.
func holdsGEP(dir string) bool {
	for _, sub := range append([]string{"."}, gepFolders...) {
		for _, e := range peek(filepath.Join(dir, sub)) {
			if !e.IsDir() && isGEPFile(filepath.ToSlash(filepath.Join(sub, e.Name()))) {
				return true
			}
		}
	}
	return false
}

func loadGEPFile(file string) (*Submission, error) {
	data, err := textfile.ReadBytes(file, gep.MaxBytes)
	if err != nil {
		return nil, err
	}
	s, err := begin(filepath.Dir(file))
	if err != nil {
		return nil, err
	}
	s.Files = map[string][]byte{filepath.Base(file): data}
	return s, s.readGEP(origin{dir: filepath.Dir(file), name: stem(file)})
}

// readGEP makes s the skill that its files, which all hold assets, describe.
func (s *Submission) readGEP(from origin) error {
	var store gep.Store
	paths := slices.Sorted(maps.Keys(s.Files))
	where, total := from.dir, 0
	for _, p := range paths {
		file := filepath.Join(from.dir, p)
		if total += len(s.Files[p]); total > gep.MaxBytes {
			return fmt.Errorf("%s: takes the assets beyond the limit of %s; leave out the event log", file, textfile.Size(gep.MaxBytes))
		}
		text, err := decode(file, s.Files[p], gep.MaxBytes)
		if err != nil {
			return err
		}
		if err := store.Add(file, text); err != nil {
			return err
		}
		if len(paths) == 1 {
			where, s.Files = file, map[string][]byte{GEPFile: s.Files[p]}
		}
	}
	if len(store.Assets) == 0 {
		return fmt.Errorf("%s: holds no gene, capsule or event; add one", where)
	}
	for _, a := range store.Assets {
		if a.Stale() {
			s.warn("%s has a stale asset_id, as it was changed since; its content gives %s", a, a.Computed)
		}
	}
	var err error
	if s.Genes, err = store.Library(s.warn); err != nil {
		return err
	}
	s.describeGenes(where, from.name)
	for _, a := range store.Assets {
		if wrong := a.Violations(); len(wrong) > 0 {
			if a.Claimed == "" {
				wrong = append(wrong, "as it stands, its asset_id is "+a.Computed)
			}
			s.violate("%s breaks the GEP schema: %s", a, strings.Join(wrong, "; "))
		}
	}
	s.setVersion(store.Version)
	s.setParent(where, store.Parent)
	s.Kind, s.Digest = Skill, digest(Skill, s.Files)
	return nil
}

func (s *Submission) describeGenes(where, fallback string) {
	if s.Name = textfile.OneLine(fallback, maxNameRunes); s.Name == "" {
		s.Name = "genes"
	}
	switch genes := s.Genes.Genes; len(genes) {
	case 0:
		s.Description = "GEP records, with no gene."
		s.warn("%s has no gene and no successful capsule, so it runs as the base agent alone; add the genes that it records", where)
	case 1:
		s.Name, s.Description = textfile.OneLine(genes[0].ID, maxNameRunes), printable(genes[0].Summary)
		if s.Description == "" {
			s.Description = "A GEP gene."
		}
	default:
		s.Description = fmt.Sprintf("%d GEP genes, of which a task's signals choose one.", len(genes))
	}
}
