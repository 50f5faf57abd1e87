package evals

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"skillforest/internal/arena/suite/code"
	"skillforest/internal/arena/world"
)

const workspaceTimeout = 10 * time.Minute

// A Setting decides which tasks get a workspace.
type Setting struct {
	Workshop *code.Workshop
	// Scripts means that a skill in the run has programs, which need a shell.
	Scripts bool
}

// asksForFile finds a sentence that has something written to a file.
var asksForFile = sync.OnceValue(func() *regexp.Regexp {
	const (
		verb = `(sav|creat|produc|generat|updat)(e|es|ed|ing)|writ(e|es|ten|ing)|(export|output|edit|convert)(s|ed|ing)?`
		name = `[\w-]\.(md|txt|csv|tsv|json|ya?ml|toml|xml|html|svg|png|jpe?g|pdf|docx|xlsx|pptx|ipynb|zip)\b`
	)
	return regexp.MustCompile(`(?i)\b(` + verb + `)\b([^.\n]|\.\S){0,80}?(` + name + `|\bfiles?\b)`)
})

// needsWorkspace is the guess for a task that does not say.
func (t spec) needsWorkspace(scripts bool) bool {
	for _, file := range t.Files {
		if _, isText := asText(file); !isText {
			return true
		}
	}
	return scripts || asksForFile().MatchString(strings.Join(slices.Concat([]string{t.Prompt, t.Expected}, t.Expectations), "\n"))
}

// settle takes the workspaces from tasks on a machine that has none, and says so.
func (s Setting) settle(ctx context.Context, doc *document) (warnings []string) {
	if !slices.ContainsFunc(doc.Tasks, func(t spec) bool { return t.Workspace }) {
		return nil
	}
	err := s.Workshop.HasRooms(ctx)
	if err == nil {
		return nil
	}
	wanted := 0
	for i := range doc.Tasks {
		if doc.Tasks[i].Workspace {
			doc.Tasks[i].Workspace, wanted = false, wanted+1
		}
	}
	return []string{fmt.Sprintf("%d of the %d tasks of %s run as text alone, so no script can be run and no file written: %v", wanted, len(doc.Tasks), doc.Name, err)}
}

// A workplace is the world of a task with a shell.
type workplace struct {
	*code.Room
	task   task
	grader world.Grader
}

func (t task) workspaceBrief() world.Brief {
	state := map[string]any{"working_directory": code.RoomDir}
	if len(t.Files) > 0 {
		state["input_files"] = t.Files.Paths()
	}
	return world.Brief{
		Goal:        t.Prompt + "\n\n---\n\nYour answer is handed over with the files that you leave in the working directory. There is no network.",
		Environment: world.JSON(state), Tools: code.RoomTools(),
	}
}

func (w *workplace) Brief(context.Context, int) (world.Brief, error) { return w.task.brief(), nil }

func (w *workplace) UseGrader(g world.Grader) { w.grader = g }

func (w *workplace) Judge(ctx context.Context, answers []string) (world.Verdict, error) {
	produced, work, err := w.Leave(ctx)
	if err != nil {
		return world.Verdict{}, err
	}
	v, err := w.task.judge(ctx, w.grader, answers[0], produced)
	v.Work = work
	return v, err
}
