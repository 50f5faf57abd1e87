package verify

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"skillforest/internal/abreast"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/run"
	"skillforest/internal/arena/trace"
)

// episodesTogether is about how many episodes of built-in suites are replayed side by side.
const episodesTogether = 512

// A finding is what checkEpisode says of one episode.
type finding struct {
	episode, problem, unchecked string
	err                         error
}

// findings checks each planned episode, and gives the results in plan order. It ends after an error.
func findings(ctx context.Context, r *run.Run) iter.Seq2[finding, error] {
	return func(yield func(finding, error) bool) {
		var pending []plan.Task
		episodes := 0
		flush := func() bool {
			tasks, found := pending, make([][]finding, len(pending))
			pending, episodes = nil, 0
			abreast.Do(len(tasks), func(i int) { found[i] = checkTask(ctx, r, tasks[i]) })
			for _, f := range slices.Concat(found...) {
				if !yield(f, f.err) || f.err != nil {
					return false
				}
			}
			return true
		}
		for task, err := range r.Plan.Tasks(ctx, r.Suites()) {
			if err != nil {
				_ = flush() && yield(finding{}, err)
				return
			}
			pending, episodes = append(pending, task), episodes+len(task.Episodes)
			// A user's suite may be slow, and its grader's tests may not bear company.
			builtin := len(task.Episodes) > 0 && task.Episodes[0].Suite.Digest == ""
			if (!builtin || episodes >= episodesTogether) && !flush() {
				return
			}
		}
		flush()
	}
}

// checkTask stops at an error, which its last finding then holds.
func checkTask(ctx context.Context, r *run.Run, task plan.Task) (found []finding) {
	for _, spec := range task.Episodes {
		f := finding{episode: spec.ID()}
		var err error
		if f.problem, f.unchecked, err = checkEpisode(ctx, r, task, spec); err != nil {
			return append(found, finding{err: fmt.Errorf("episode %s: %w", f.episode, err)})
		}
		found = append(found, f)
	}
	return found
}

// checkEpisode returns the first thing that is wrong with an episode, and why
// part of its scored attempt had to be taken on trust.
func checkEpisode(ctx context.Context, r *run.Run, task plan.Task, spec plan.Spec) (problem, unchecked string, err error) {
	attempts := r.Attempts(spec.ID())
	if len(attempts) == 0 {
		return "it is in the plan, but has no trace", "", nil
	}
	for i, a := range attempts {
		switch last := i == len(attempts)-1; {
		case !a.Void && !last:
			problem = fmt.Sprintf("it is scored on line %d, and repeated on line %d", a.Line, attempts[i+1].Line)
		case a.Number != i+1:
			problem = fmt.Sprintf("line %d holds attempt %d, where attempt %d is due", a.Line, a.Number, i+1)
		case a.Void && last:
			problem = "it has only void attempts; repeat the eval command to finish the run"
		default:
			problem, unchecked, err = checkAttempt(ctx, r, task, spec, a)
		}
		if problem != "" || err != nil {
			break
		}
	}
	return problem, unchecked, err
}

func checkAttempt(ctx context.Context, r *run.Run, task plan.Task, spec plan.Spec, a run.Attempt) (problem, unchecked string, err error) {
	t, err := r.Trace(a)
	if err == nil && task.Regrader != nil {
		err = r.Expand(t)
	} else if err == nil {
		err = r.CheckBlobs(t)
	}
	if err != nil {
		return err.Error(), "", nil //nolint:nilerr // an unreadable trace is a finding
	}
	problem = checkRecord(r.Plan, spec, t)
	switch {
	case problem != "", t.Ending == trace.Void && len(t.Stages) == 0: // its world never opened
		return problem, "", nil
	case task.Regrader != nil:
		return regrade(ctx, task, spec, t)
	}
	problem, err = Replay(ctx, task, spec, t)
	return problem, "", err
}
