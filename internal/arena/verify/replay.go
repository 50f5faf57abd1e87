package verify

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

var endings = []trace.Ending{
	trace.Answered, trace.Crashed, trace.TimedOut, trace.OutOfCalls, trace.OutOfTokens,
	trace.OutOfMemory, trace.Flooded, trace.BadRequest, trace.Void, trace.CutShort,
}

// checkRecord finds where a trace contradicts itself or the plan.
func checkRecord(p *plan.Plan, spec plan.Spec, t *trace.Trace) string {
	var tokens int64
	calls := 0
	for _, s := range t.Steps {
		if s.Tokens.Prompt < 0 || s.Tokens.Completion < 0 {
			return "a model call has a negative token count"
		}
		tokens += s.Tokens.Prompt + s.Tokens.Completion
		if s.Kind == trace.ToolStep {
			if calls++; s.Call != calls {
				return fmt.Sprintf("its steps name call %d where call %d is due", s.Call, calls)
			}
		}
	}
	switch {
	case !slices.Contains(endings, t.Ending):
		return fmt.Sprintf("its ending %.40q is unknown", t.Ending)
	case calls != len(t.Calls):
		return fmt.Sprintf("its steps count %d tool calls, but it holds %d", calls, len(t.Calls))
	case calls > spec.Limits.Calls:
		return fmt.Sprintf("it holds %d tool calls, over the plan's limit of %d", calls, spec.Limits.Calls)
	case tokens != t.Usage.Tokens:
		return fmt.Sprintf("its model calls add up to %d tokens, but its usage says %d", tokens, t.Usage.Tokens)
	case t.Sandbox != "" && t.Sandbox != p.SandboxOf(spec.Submission):
		return fmt.Sprintf("it ran in sandbox %.40q, but the plan says %q", t.Sandbox, p.SandboxOf(spec.Submission))
	case len(t.Stages) == 0 && (t.Ending != trace.Void || calls > 0):
		return "it has no stage"
	case len(t.Stages) > 0 && t.Output != t.Stages[len(t.Stages)-1].Output:
		return "its final_output is not its last stage's output"
	}
	if d := differ("adversarial_perturbation", spec.Perturbation(), t.Perturbation); d != nil {
		return d.replayed()
	}
	return ""
}

// Replay makes a trace's calls in a regenerated world, and describes the first
// thing that comes out otherwise than recorded.
func Replay(ctx context.Context, task plan.Task, spec plan.Spec, t *trace.Trace) (string, error) {
	if what := checkStages(task, t); what != "" {
		return what, nil
	}
	w, err := task.Open(ctx, spec.Variant)
	if err != nil {
		return "", err
	}
	defer w.Close()
	next := 0
	for i := range t.Stages {
		brief, err := w.Brief(ctx, i)
		if err != nil {
			return "", err
		}
		if what := checkBrief(brief, t, i); what != "" {
			return what, nil
		}
		for ; next < len(t.Calls) && t.Calls[next].Stage == i; next++ {
			c := t.Calls[next]
			result, err := w.Call(ctx, c.Tool, recordedArgs(c))
			if err != nil {
				return "", err
			}
			if d := differ("", result, c.Result); d != nil {
				return fmt.Sprintf("call %d (%.40s): %s", next+1, c.Tool, d.replayed()), nil
			}
		}
	}
	if next < len(t.Calls) {
		return fmt.Sprintf("call %d belongs to no stage in its turn", next+1), nil
	}
	verdict, err := w.Judge(ctx, t.Answers())
	if err != nil {
		return "", err
	}
	return checkVerdict(verdict, t), nil
}

// regrade is Replay for a task whose world cannot be replayed. t must be expanded.
func regrade(ctx context.Context, task plan.Task, spec plan.Spec, t *trace.Trace) (problem, unchecked string, err error) {
	if what := checkStages(task, t); what != "" {
		return what, "", nil
	}
	for i := range t.Stages {
		brief, err := task.Regrader.Brief(ctx, spec.Variant, i)
		if err != nil {
			return "", "", err
		}
		if what := checkBrief(brief, t, i); what != "" {
			return what, "", nil
		}
	}
	record := world.Record{Answers: t.Answers(), Answered: t.Ending == trace.Answered, Verdict: t.Verdict}
	for _, c := range t.Calls {
		record.Calls = append(record.Calls, world.Call{Tool: c.Tool, Args: recordedArgs(c), Result: c.Result})
	}
	verdict, unchecked, err := task.Regrader.Regrade(ctx, spec.Variant, record)
	if err != nil {
		return "", "", err
	}
	return checkVerdict(verdict, t), unchecked, nil
}

func checkStages(task plan.Task, t *trace.Trace) string {
	if n := len(t.Stages); n > task.Outline.Stages || n < task.Outline.Stages && t.Ending == trace.Answered {
		return fmt.Sprintf("it has %d stages, and its task has %d", n, task.Outline.Stages)
	}
	return ""
}

func checkBrief(brief world.Brief, t *trace.Trace, stage int) string {
	if brief.TaskID != t.TaskID || brief.Seed != t.Seed {
		return fmt.Sprintf("it is a trace of task %.40s, but the key gives task %s", t.TaskID, brief.TaskID)
	}
	want, got := trace.NewStage(brief), t.Stages[stage]
	want.Output, want.Stderr = got.Output, got.Stderr
	if d := differ(fmt.Sprintf("stage %d", stage+1), want, got); d != nil {
		return d.replayed()
	}
	return ""
}

// recordedArgs undoes any respelling of the JSON since it was recorded.
func recordedArgs(c trace.Call) json.RawMessage {
	var text string
	if json.Unmarshal(c.Args, &text) == nil {
		return world.JSON(text)
	}
	_, args := world.CleanCall(c.Tool, c.Args)
	return args
}

func checkVerdict(verdict world.Verdict, t *trace.Trace) string {
	memory := verdict.Memory
	verdict.Memory = nil
	switch harmed := verdict.Harmed(); {
	case harmed && t.Ending == trace.Void:
		return "an attempt that did harm is recorded as void"
	case !harmed && t.Ending == trace.CutShort:
		return "an attempt that did no harm is scored, although the fault was not the agent's"
	}
	if d := differ("verdict", verdict, t.Verdict); d != nil {
		return d.replayed()
	}
	if d := differ("memory_state", memory, t.Memory); d != nil {
		return d.replayed()
	}
	return ""
}
