package cli

import (
	"context"
	"os"
	"regexp"
	"slices"

	"skillforest/internal/arena/agent/reference"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/report"
	"skillforest/internal/arena/run"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

// tellNamesakes says which path each name stands for where several were alike, as a run keeps no paths.
func (a *app) tellNamesakes(f *evalFlags, p *plan.Plan, args []string) {
	paths := slices.Concat(make([]string, len(p.Submissions)-len(args)), args)
	paths[0] = f.baseline
	for i, name := range report.Names(p) {
		// An image's or a deployed agent's address may hold a secret, and is no file.
		if _, err := os.Stat(paths[i]); err == nil && name != p.Submissions[i].Name {
			a.note("The path %s is shown as %s.", paths[i], name)
		}
	}
}

// Warnings of a 0 that the set-up causes, which the figures would blame on the agent.

// warnOfReferences names each reference agent that is given a suite that it cannot read.
func (a *app) warnOfReferences(submissions []*submission.Submission, suites []world.Suite) {
	i := slices.IndexFunc(suites, func(s world.Suite) bool { return !suite.IsBuiltin(s.Info().Name) && !isCode(s) })
	for _, s := range submissions {
		if i >= 0 && reference.IsSolver(s.Builtin) {
			a.note("warning: %s knows only the built-in suites, so it will score 0 on %s; a script's own solution is %s%s",
				s.Name, suites[i].Info().Name, submission.BuiltinPrefix, reference.SolutionName)
		}
	}
}

// explainZeros gives the likely cause for each named program that solved nothing.
// submissions are the plan's.
func (a *app) explainZeros(ctx context.Context, f *evalFlags, r *run.Run, summary *run.Summary, submissions []*submission.Submission) {
	for i := len(submissions) - f.named; i < len(submissions); i++ {
		s, result := submissions[i], summary.Submissions[i-1]
		if s.Builtin != "" || isSkill(s) || result.Unsandboxed || result.Utility == nil || *result.Utility > 0 {
			continue
		}
		worst, _, _ := r.Episode(ctx, result.Worst) // one that cannot be read has no trace, and explains nothing
		if lacksModule(worst.Trace) {
			cure := "Install it in a .venv or node_modules beside the agent, or activate your venv"
			if f.rules.slug != "" {
				cure = "Validators have no virtualenv or node_modules of yours, so put it in the package"
			}
			a.note("warning: %s solved nothing, and could not import a module. %s", s.Name, cure)
		} else if didNothing(worst.Trace) {
			a.note("warning: %s solved nothing, and ended without a call or an answer. An agent must read its task on standard input; to measure a function of yours, use: %s new agent DIR --wrap MODULE:FUNCTION", s.Name, program())
		} else if f.model == "" && f.rules.slug == "" {
			a.note("warning: %s solved nothing, and this run has no model. If it needs one, pass --model NAME, and --model-url URL or set OPENAI_BASE_URL", s.Name)
		}
	}
}

func didNothing(t *trace.Trace) bool {
	return t != nil && t.Ending == trace.Answered && len(t.Steps) == 0 && t.Output == ""
}

// missingModule is in the words of Python and Node.
var missingModule = regexp.MustCompile(`ModuleNotFoundError|Cannot find (module|package)`)

func lacksModule(t *trace.Trace) bool {
	return t != nil && t.Ending == trace.Crashed && missingModule.MatchString(t.Detail)
}
