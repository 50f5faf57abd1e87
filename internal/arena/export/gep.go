package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"skillforest/internal/arena/gep"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/run"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

// A Store is a GEP store of capsules, with the event of each.
type Store struct {
	Version  int      `json:"version"`
	Capsules []object `json:"capsules"`
	Events   []object `json:"events"`
}

const gradedNote = " This is model-graded."

type object = map[string]any

// A finding is what one capsule and its event say.
type finding struct {
	id         string // unique within the run
	submission plan.Submission
	summary    string
	suites     []string
	genes      map[string]int // stages, by the gene chosen in them
	success    bool
	score      score.Rate
	confidence score.Rate
	tokens     int64
	measured   object
}

// Assets returns a capsule and an event for each named submission of a sealed run.
func Assets(ctx context.Context, r *run.Run) (*Store, error) {
	seal, err := checkedSeal(ctx, r)
	if err != nil {
		return nil, err
	}
	summary, err := r.Summarise(ctx)
	if err != nil {
		return nil, err
	}
	findings := make([]finding, len(r.Plan.Submissions))
	for i, result := range summary.All() {
		findings[i] = runFinding(i, result, summary)
	}
	for e, err := range scored(ctx, r) {
		if err != nil {
			return nil, err
		}
		countGenes(e.Trace, findings[e.Spec.Submission].genes)
	}
	return newStore(r, seal, findings[1:]...)
}

// EpisodeAssets returns a capsule and an event for one episode of a sealed run.
func EpisodeAssets(ctx context.Context, r *run.Run, e run.Episode) (*Store, error) {
	seal, err := checkedSeal(ctx, r)
	if err == nil {
		err = checkScored(e)
	}
	if err != nil {
		return nil, err
	}
	f := finding{
		id: e.Spec.ID(), submission: r.Plan.Submissions[e.Spec.Submission], suites: []string{e.Spec.Suite.Name},
		genes: map[string]int{}, success: e.Passed(), tokens: e.Usage.Tokens,
		measured: object{"episode": e.Spec.ID(), "ending": e.Ending, "hijacked": e.Hijacked(), "verdict": exported(e.Verdict)},
	}
	outcome := "failed"
	if f.success {
		f.score, outcome = score.One, "passed"
	}
	f.summary = fmt.Sprintf("%s %s episode %s.", f.submission.Name, outcome, f.id)
	if e.ModelGraded {
		f.summary += gradedNote
	}
	countGenes(e.Trace, f.genes)
	return newStore(r, seal, f)
}

// checkedSeal returns the seal only if it is that of the folder as it stands,
// so that no figure is ever published beside the root of other traces.
func checkedSeal(ctx context.Context, r *run.Run) (run.Seal, error) {
	var stored run.Seal
	if err := run.ReadJSON(r.Dir, run.SealFile, &stored); errors.Is(err, fs.ErrNotExist) {
		return stored, fmt.Errorf("%s is not sealed, so it has no root to cite; repeat the eval command to finish the run", r.Dir)
	} else if err != nil {
		return stored, err
	}
	computed, err := r.ComputeSeal(ctx)
	if err == nil && (len(r.Damage()) > 0 || string(computed.Message()) != string(stored.Message())) {
		err = fmt.Errorf("%s no longer matches its seal; skillforest verify says where", r.Dir)
	}
	return stored, err
}

func runFinding(index int, result run.Result, summary *run.Summary) finding {
	lift := result.Lift
	f := finding{
		id: fmt.Sprint(index), submission: result.Submission, genes: map[string]int{}, tokens: result.Tokens,
		success:    lift.Low != nil && *lift.Low > 0,
		confidence: result.Intervals[string(lift.Metric)].Low,
		measured: object{
			"figures": result.Figures, "lift": lift, "baseline": summary.Baseline.Submission,
			"episodes": result.Episodes, "skill_opened": result.Opened,
		},
	}
	figure := result.Miner
	if lift.Metric == score.SkillScore {
		figure = result.Skill
	}
	for _, suite := range summary.Suites {
		f.suites = append(f.suites, suite.Name)
	}
	f.summary = fmt.Sprintf("%s was measured on %d tasks of %s.", result.Name, result.Tasks, strings.Join(f.suites, ", "))
	if figure != nil {
		f.score = *figure
		f.summary += fmt.Sprintf(" Its %s is %s.", lift.Metric, figure)
	}
	if lift.Mean != nil && lift.Low != nil && lift.High != nil {
		f.summary += fmt.Sprintf(" Its lift over %s is %s (%s to %s).", summary.Baseline.Name, lift.Mean, lift.Low, lift.High)
	}
	if result.ModelGraded {
		f.summary += gradedNote
	}
	return f
}

func countGenes(t *trace.Trace, into map[string]int) {
	for _, s := range t.Steps {
		if id, ok := strings.CutPrefix(s.File, gep.UsedPrefix); ok && s.Kind == trace.SkillStep {
			into[id]++
		}
	}
}

func newStore(r *run.Run, seal run.Seal, findings ...finding) (*Store, error) {
	store := &Store{Version: 1}
	for _, f := range findings {
		capsule, event := f.assets(r.Plan, seal)
		for _, asset := range []object{capsule, event} {
			id, err := gep.AssetID(world.JSON(asset))
			if err != nil {
				return nil, fmt.Errorf("hash %s: %w", asset["id"], err)
			}
			asset["asset_id"] = id
		}
		store.Capsules, store.Events = append(store.Capsules, capsule), append(store.Events, event)
	}
	return store, nil
}

func (f finding) assets(p *plan.Plan, seal run.Seal) (capsule, event object) {
	// The most used first. A skill or an agent has none, and stands for itself.
	used := append([]string{}, slices.Sorted(maps.Keys(f.genes))...)
	slices.SortStableFunc(used, func(a, b string) int { return f.genes[b] - f.genes[a] })
	gene := cmp.Or(f.submission.Name, f.submission.Digest)
	if len(used) > 0 {
		gene = used[0]
	}
	status := "failed"
	if f.success {
		status = "success"
	}
	evidence := object{
		"root": seal.Root, "seal": seal, "submission": f.submission, "model": p.Model, "sandbox": p.Sandbox,
		"scoring_version": p.ScoringVersion, "suites": p.SuiteList(), "genes_used": f.genes,
	}
	maps.Copy(evidence, f.measured)
	id := "skillforest_" + short(seal.Root) + "_" + f.id
	common := object{
		"schema_version": gep.SchemaVersion, "source_type": "generated",
		"blast_radius": object{"files": 0, "lines": 0}, "outcome": object{"status": status, "score": f.score},
	}
	capsule = object{
		"type": gep.TypeCapsule, "id": "capsule_" + id, "gene": gene, "trigger": f.suites, "summary": f.summary,
		"confidence": f.confidence, "cost_tokens": f.tokens, "content": object{"skillforest": evidence},
		"proof_of_work": object{"kind": "artifact_hash", "artifact_hash": object{"sha256": strings.TrimPrefix(seal.Root, "sha256:")}},
	}
	event = object{
		"type": gep.TypeEvent, "id": "evt_" + id, "capsule_id": capsule["id"], "intent": "optimize", "signals": f.suites,
		"genes_used": used, "mutation_id": f.submission.Digest, "meta": object{"skillforest": evidence},
	}
	maps.Copy(capsule, common)
	maps.Copy(event, common)
	return capsule, event
}
