package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"skillforest/internal/arena/model"
	"skillforest/internal/arena/starter"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite/evals"
	"skillforest/internal/textfile"
)

const defaultDrafted = 10

// newDraft has the model write tasks for a skill.
func (a *app) newDraft(ctx context.Context, f *newFlags, w *written) error {
	skill, err := submission.Load(f.from)
	if err != nil {
		return err
	}
	home := evalsHome(skill)
	w.Path = cmp.Or(w.Path, home)
	switch {
	case !isSkill(skill):
		return fmt.Errorf("%s is an agent, and tasks are drafted from a skill's text; name a skill", skill.Name)
	case w.Path == "":
		return fmt.Errorf("%s has no folder of its own for the tasks; name one: new suite --from %s DIR", f.from, shellWord(f.from))
	case f.tasks < 1 || f.tasks > evals.MaxDrafted:
		return fmt.Errorf("--tasks is %d; give 1 to %d", f.tasks, evals.MaxDrafted)
	}
	if err := starter.Vacant(w.Path, evals.File); err != nil {
		return err
	}
	if f.model == "" {
		return errors.New("a model drafts the tasks; pass --model NAME, and --model-url URL or set OPENAI_BASE_URL")
	}
	client, err := f.client(nil, func(what string) { a.note("warning: %s", what) })
	if err != nil {
		return err
	}
	a.note("Asking %s for %s; its provider will see the skill.", client.Name(), counted(f.tasks, "task"))
	file, tasks, err := evals.Draft(ctx, client, skill.Name, skillText(skill), f.tasks)
	if refused, ok := errors.AsType[*model.RequestError](err); ok {
		return fmt.Errorf("the model refused to read the skill (%s); use one with a longer context", refused.Message)
	} else if err != nil {
		return unfinished("nothing is written: %v", err)
	}
	if w.Files, err = starter.Write(w.Path, map[string][]byte{evals.File: file}, 0o644); err != nil {
		return err
	}
	w.Name, w.Tasks, w.ModelWritten, w.next = skill.Name, tasks, true, "eval "+shellWord(f.from)
	if filepath.Clean(w.Path) != home || len(skill.Suites()) > 0 {
		w.next += " --suite " + shellWord(w.Files[0])
	}
	for _, flag := range []string{"model", "model-url"} {
		if f.set.Changed(flag) {
			w.next += " --" + flag + " " + shellWord(f.set.Lookup(flag).Value.String())
		}
	}
	a.note("The draft has %s, model-written from the skill's own text, which flatters the skill. Read and edit them, and add some from real use.", counted(tasks, "task"))
	return nil
}

// skillText is its instructions, and then the text files that its model may read.
func skillText(s *submission.Submission) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Name: %s\nDescription: %s\n\n%s\n", s.Name, s.Description, s.Body)
	files := s.Readable()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if text, err := textfile.Decode(files[name]); err == nil && name != submission.SkillFile {
			fmt.Fprintf(&b, "\nIts file %s:\n%s\n", name, text)
		}
	}
	return b.String()
}
