package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/starter"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite"
	"skillforest/internal/arena/suite/evals"
	"skillforest/internal/arena/suite/script"
	"skillforest/internal/arena/world"
)

// chooseSuites opens the suites of a run: those of --suite, else those that the named
// skills call for, else the default ones. args has the argument of each of named,
// and others are submissions that play but have no say.
func (a *app) chooseSuites(ctx context.Context, f *playFlags, set *suite.Set, args []string, named []*submission.Submission, others ...*submission.Submission) (chosen []world.Suite, err error) {
	defer func() {
		for _, w := range warningsOf(chosen) {
			a.note("warning: %s", w)
		}
	}()
	f.equip(set)
	everyone := slices.Concat(named, others)
	withhold(f.suites, everyone)
	set.Scripts = slices.ContainsFunc(everyone, (*submission.Submission).HasScripts)
	if len(f.suites) > 0 || !slices.ContainsFunc(named, isSkill) {
		return f.openSuites(ctx, set)
	}
	set.Workshop().Unasked = true
	var first *submission.Submission
	for i, s := range named {
		if !isSkill(s) {
			continue
		}
		own, err := suitesOf(ctx, s, set)
		switch {
		case err != nil:
			return nil, err
		case own == nil:
			return nil, noSuites(s, args[i])
		case first == nil:
			first, chosen = s, own
			a.note("Taking the suites of %s: %s", s.Name, suiteNames(own))
			// Only these are stored with the run.
			scripts := set.Scripts
			set = suite.NewSet(nil)
			defer set.Close()
			set.Scripts = scripts
			f.equip(set)
		case suiteNames(own) != suiteNames(chosen):
			return nil, fmt.Errorf("%s is for the suites %s, and %s for %s; measure them in separate runs, or name the suites for both with --suite", first.Name, suiteNames(chosen), s.Name, suiteNames(own))
		case slices.ContainsFunc(own, func(o world.Suite) bool {
			return !slices.ContainsFunc(chosen, func(c world.Suite) bool { return c.Info() == o.Info() })
		}):
			a.note("warning: %s has other tasks under the same name; all are measured on those of %s", args[i], args[slices.Index(named, first)])
		}
	}
	for _, s := range everyone {
		for _, name := range first.Suites() {
			if !suite.IsBuiltin(name) {
				s.Withhold(name)
			}
		}
	}
	return chosen, nil
}

func isSkill(s *submission.Submission) bool { return s.Kind == submission.Skill }

func suiteNames(suites []world.Suite) string {
	var names []string
	for _, s := range suites {
		names = append(names, s.Info().Name)
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

func noSuites(s *submission.Submission, arg string) error {
	draft, named := program()+" new suite --from "+shellWord(arg), `name suites under metadata in its SKILL.md, as suites: "terminal, ./tasks"; or `
	if evalsHome(s) == "" {
		draft += " DIR"
	}
	if s.Genes != nil {
		named = ""
	}
	return fmt.Errorf("%s does not say which tasks it is for, so nothing was run. Have the model draft some with `%s`; or %spass --suite with a path or one of %s",
		s.Name, draft, named, builtinSuites())
}

// evalsHome is the user's folder in which a skill keeps its tasks, or "" if it has none.
func evalsHome(s *submission.Submission) string {
	if s.Source == "" || s.Genes != nil {
		return ""
	}
	// A lone notes.md does not own the folder that it lies in.
	entries, _ := os.ReadDir(s.Source)
	for _, e := range entries {
		if strings.EqualFold(e.Name(), submission.SkillFile) {
			if data, _ := os.ReadFile(filepath.Join(s.Source, e.Name())); slices.Equal(data, s.Files[submission.SkillFile]) {
				return filepath.Join(nearby(s.Source), evals.Dir)
			}
		}
	}
	return ""
}

// nearby shortens a path below the working folder, for messages.
func nearby(abs string) string {
	wd, _ := os.Getwd()
	if rel, err := filepath.Rel(wd, abs); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return abs
}

// suitesOf opens those that a skill's metadata names, else its evals. It gives nil if
// there are neither.
func suitesOf(ctx context.Context, s *submission.Submission, set *suite.Set) ([]world.Suite, error) {
	names, dir := s.Suites(), nearby(s.Source) // empty for an archive
	if len(names) == 0 {
		own := evals.Dir + "/" + evals.File
		if home := evalsHome(s); s.Files[own] == nil && (home == "" || evals.Locate(home) == "") {
			return nil, nil
		}
		names = []string{own}
	}
	var suites []world.Suite
	for _, name := range names {
		arg := name
		if !suite.IsBuiltin(name) {
			if filepath.IsAbs(name) || filepath.Clean(name) == "." || s.Source == "" && !filepath.IsLocal(name) {
				return nil, fmt.Errorf("%s names the suite %q; give a built-in one, or a path within the skill such as ./tasks", s.Name, name)
			}
			if dir == "" {
				unpacked, remove, err := unpack(s)
				if err != nil {
					return nil, err
				}
				set.OnClose(remove)
				dir = unpacked
			}
			// With its ./ a folder is never taken for a built-in suite.
			if arg = filepath.Join(dir, name); filepath.IsLocal(arg) && !strings.ContainsRune(arg, filepath.Separator) {
				arg = "./" + arg
			}
			if _, err := os.Stat(arg); err != nil {
				return nil, fmt.Errorf("%s names the suite %q, but there is no %s, and the built-in ones are %s; correct suites under its metadata", s.Name, name, arg, builtinSuites())
			}
		}
		opened, err := set.Open(ctx, arg)
		if err != nil {
			return nil, err
		}
		suites = append(suites, opened)
	}
	return suites, nil
}

func unpack(s *submission.Submission) (dir string, remove func(), err error) {
	if dir, remove, err = sandbox.TempDir(); err != nil {
		return "", nil, fmt.Errorf("%w; set TMPDIR to a folder that you can write", err)
	}
	// A suite may take its name from the folder.
	dir = filepath.Join(dir, starter.Name("skill", s.Name))
	if err = s.Unpack(dir); err != nil {
		remove()
	}
	return dir, remove, err
}

// withhold keeps any of these suites that lies inside a skill from its model, and the
// same path in the others, which may be versions of it.
func withhold(suites []string, submissions []*submission.Submission) {
	for _, arg := range slices.Concat(suites, strings.Split(strings.Join(suites, ","), ",")) {
		arg = strings.TrimSpace(arg)
		abs, _ := filepath.Abs(arg)
		target, err := filepath.EvalSymlinks(abs)
		if err != nil || suite.IsBuiltin(arg) {
			continue
		}
		for _, holder := range submissions {
			source, _ := filepath.EvalSymlinks(holder.Source)
			rel, err := filepath.Rel(source, target)
			if holder.Source == "" || err != nil || !filepath.IsLocal(rel) {
				continue
			}
			if rel == "." {
				rel = script.File
			}
			for _, s := range submissions {
				s.Withhold(filepath.ToSlash(rel))
			}
		}
	}
}

// checkOwnSuites adds to a skill's warnings whatever would keep it from being measured
// on its own suites.
func checkOwnSuites(ctx context.Context, s *submission.Submission) {
	set := suite.NewSet(nil)
	defer set.Close()
	set.Scripts = s.HasScripts()
	suites, err := suitesOf(ctx, s, set)
	if err != nil {
		s.Warnings, s.Violations = append(s.Warnings, err.Error()), append(s.Violations, err.Error())
	}
	s.Warnings = append(s.Warnings, warningsOf(suites)...)
}

func warningsOf(suites []world.Suite) (all []string) {
	for _, s := range suites {
		if w, ok := s.(interface{ Warnings() []string }); ok {
			all = append(all, w.Warnings()...)
		}
	}
	return all
}

func builtinSuites() string { return strings.Join(append(suite.Names(), suite.Terminal), ", ") }
