// Package verify checks a run from its folder alone, with no model or agent.
package verify

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"skillforest/internal/arena/run"
)

// maxProblems ends a verification, since a small folder can name a huge plan.
const maxProblems = 50

// A Report is the outcome of a verification.
type Report struct {
	Format int    `json:"format"`
	Run    string `json:"run"`
	OK     bool   `json:"ok"`
	Root   string `json:"root,omitempty"`
	// Signer is the public key that signed the seal, if its signature holds.
	Signer   string `json:"signer,omitempty"`
	Episodes struct {
		Verified int `json:"verified"`
		Failed   int `json:"failed"`
		// Unchecked episodes are consistent, but their grade is only attested.
		Unchecked int `json:"unchecked"`
	} `json:"episodes"`
	Unchecked []Unchecked   `json:"unchecked"`
	Problems  []run.Problem `json:"problems"`
	// More means that it stopped before the last episode, or with problems unlisted.
	More bool `json:"more_problems,omitempty"`
}

// Unchecked counts the episodes that could not be graded again for one reason.
type Unchecked struct {
	Reason   string `json:"reason"`
	Episodes int    `json:"episodes"`
	// First is the id of one of them.
	First string `json:"first"`
}

func (r *Report) trust(episode, reason string) {
	r.Episodes.Unchecked++
	if i := slices.IndexFunc(r.Unchecked, func(u Unchecked) bool { return u.Reason == reason }); i >= 0 {
		r.Unchecked[i].Episodes++
		return
	}
	r.Unchecked = append(r.Unchecked, Unchecked{Reason: reason, Episodes: 1, First: episode})
}

func (r *Report) add(episode, format string, a ...any) {
	if len(r.Problems) == maxProblems {
		r.More = true
		return
	}
	r.Problems = append(r.Problems, run.Problem{Episode: episode, What: fmt.Sprintf(format, a...)})
}

// Run replays every attempt in its regenerated world, or grades it again,
// recomputes the summary, and checks the seal. An error means that it could not judge the run.
func Run(ctx context.Context, r *run.Run) (*Report, error) {
	if err := checkFormats(r); err != nil {
		return nil, err
	}
	report := &Report{Format: 1, Run: r.Dir, Unchecked: []Unchecked{}, Problems: []run.Problem{}}
	for _, suite := range r.Plan.SuiteList() {
		if suite.Digest == "" {
			continue // built in
		}
		if _, err := r.Blob(suite.Digest); err != nil {
			report.add("", "the source of suite %s: %v", suite.Name, err)
			return report, nil //nolint:nilerr // a changed source is a finding
		}
	}
	if err := checkEpisodes(ctx, r, report); err != nil {
		return nil, err
	}
	if err := checkStop(ctx, r, report); err != nil {
		return nil, err
	}
	// Once an episode is wrong, so are the summary and the root, to no one's profit.
	if len(report.Problems) == 0 {
		if err := checkSummary(ctx, r, report); err != nil {
			return nil, err
		}
	}
	if len(report.Problems) == 0 {
		checkSeal(ctx, r, report)
	}
	report.OK = len(report.Problems) == 0
	return report, ctx.Err()
}

func checkEpisodes(ctx context.Context, r *run.Run, report *Report) error {
	damaged := map[string][]string{}
	for _, p := range r.Damage() {
		damaged[p.Episode] = append(damaged[p.Episode], p.What)
	}
	recorded := 0
	for f, err := range findings(ctx, r) {
		if err != nil {
			return err
		}
		if report.More {
			return nil
		}
		if len(r.Attempts(f.episode)) > 0 {
			recorded++
		}
		problems := damaged[f.episode]
		if f.problem != "" {
			problems = slices.Insert(problems, 0, f.problem)
		}
		delete(damaged, f.episode)
		for _, what := range problems {
			report.add(f.episode, "%s", what)
		}
		switch {
		case len(problems) > 0:
			report.Episodes.Failed++
		case f.unchecked != "":
			report.trust(f.episode, f.unchecked)
		default:
			report.Episodes.Verified++
		}
	}
	for _, p := range r.Damage() {
		if damaged[p.Episode] != nil {
			report.add(p.Episode, "%s", p.What)
		}
	}
	if r.Torn() {
		report.add("", "%s ends in part of a line", run.TracesFile)
	}
	if r.Tried() != recorded {
		for _, id := range r.Episodes() {
			if report.More {
				break
			}
			if _, _, ok, err := r.Plan.Find(ctx, r.Suites(), id); err != nil {
				return err
			} else if !ok {
				report.add(id, "it is on line %d, but not in the plan", r.Attempts(id)[0].Line)
			}
		}
	}
	return nil
}

func checkSummary(ctx context.Context, r *run.Run, report *Report) error {
	computed, err := r.Summarise(ctx)
	if err != nil {
		return err
	}
	var stored map[string]any
	if err := run.ReadJSON(r.Dir, run.SummaryFile, &stored); err != nil || stored == nil {
		report.add("", "%s cannot be read: %v", run.SummaryFile, err)
		return nil //nolint:nilerr // an unreadable summary is a finding
	}
	stored["run"] = computed.Run
	if d := differ("", computed, stored); d != nil {
		report.add("", "%s: %s is %s, but the traces give %s", run.SummaryFile, d.path, d.recorded, d.computed)
	}
	return nil
}

// checkFormats keeps a later release's run from being called forged.
func checkFormats(r *run.Run) error {
	for name, reads := range map[string]int{run.SummaryFile: run.SummaryFormat, run.SealFile: run.SealFormat} {
		var stored struct{ Format int }
		if run.ReadJSON(r.Dir, name, &stored) == nil && stored.Format > reads {
			return fmt.Errorf("%s has format %d, and this skillforest reads %d; upgrade it", name, stored.Format, reads)
		}
	}
	return nil
}

func checkSeal(ctx context.Context, r *run.Run, report *Report) {
	var stored run.Seal
	err := run.ReadJSON(r.Dir, run.SealFile, &stored)
	if errors.Is(err, fs.ErrNotExist) {
		report.add("", "there is no %s; repeat the eval command to finish the run", run.SealFile)
		return
	}
	var computed run.Seal
	if err == nil {
		computed, err = r.ComputeSeal(ctx)
	}
	if err != nil {
		report.add("", "%v", err)
		return
	}
	computed.Signature = stored.Signature
	if d := differ("", computed, stored); d != nil {
		report.add("", "%s: %s is %s, but the folder gives %s", run.SealFile, d.path, d.recorded, d.computed)
		return
	}
	report.Root = stored.Root
	if stored.Signature == nil {
		return
	}
	if err := stored.CheckSignature(); err != nil {
		report.add("", "%s: %v", run.SealFile, err)
		return
	}
	report.Signer = stored.Signature.PublicKey
}
