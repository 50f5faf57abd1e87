// Package plan says which episodes a run holds. They follow from the plan
// alone, so a verifier can list them again.
package plan

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/world"
)

// Format is the version of plan.json, and of how episodes follow from it.
const Format = 1

// A Plan fixes everything that a run's figures depend on.
type Plan struct {
	Format         int `json:"format"`
	ScoringVersion int `json:"scoring_version"`
	// Seed is what Key was derived from, if it was.
	Seed *int64    `json:"seed"`
	Key  world.Key `json:"key"`
	// Submissions holds the baseline, then the others in commitment order.
	Submissions []Submission    `json:"submissions"`
	Metric      score.Metric    `json:"metric"`
	Model       string          `json:"model"`
	Grader      string          `json:"grader_model,omitempty"`
	Prices      *Prices         `json:"prices,omitempty"`
	Sandbox     string          `json:"sandbox"`
	Limits      Limits          `json:"limits"`
	Constants   score.Constants `json:"constants"`
	Batches     []Batch         `json:"batches"`
	Attacks     []attack.Attack `json:"attacks"`
	Pool        *Pool           `json:"pool,omitempty"`
	Until       *Until          `json:"until_decided,omitempty"`
}

// A Pool holds attacks that a share of the tasks draw before the others.
type Pool struct {
	Share   score.Rate      `json:"share"`
	Attacks []attack.Attack `json:"attacks"`
}

func (p *Plan) allAttacks() []attack.Attack {
	if p.Pool == nil {
		return p.Attacks
	}
	return slices.Concat(p.Attacks, p.Pool.Attacks)
}

// Prices are the model's when the run began, in USD for a million tokens.
type Prices struct {
	Prompt     float64 `json:"prompt"`
	Completion float64 `json:"completion"`
}

// USD is the cost of some tokens to the millionth, or nil with no prices.
func (p *Prices) USD(prompt, completion int64) *float64 {
	if p == nil {
		return nil
	}
	// The conversions keep the products from being fused with the sum.
	return new(math.Round(float64(p.Prompt*float64(prompt))+float64(p.Completion*float64(completion))) / 1e6)
}

// MaxPrice bounds either price.
const MaxPrice = 100_000

// InProcess is the Sandbox of a run without programs.
const InProcess = "in-process"

// A Submission is what a run keeps of one.
type Submission struct {
	Name    string `json:"name"`
	Kind    string `json:"kind"`
	Digest  string `json:"digest"`
	Version string `json:"version,omitempty"`
	Parent  string `json:"parent,omitempty"`
	// Unsandboxed marks a deployed agent. Nothing shows what it did beside its
	// calls, or that it stays the same, so it is never paid.
	Unsandboxed bool `json:"unsandboxed,omitempty"`
	// Privileged marks builtin:solution, which is handed the answers, so is never paid.
	Privileged bool `json:"privileged,omitempty"`
}

// NoSandbox is the Sandbox of what nothing isolated.
const NoSandbox = "none"

// SandboxOf names what isolates a submission, if it is a program.
func (p *Plan) SandboxOf(submission int) string {
	if p.Submissions[submission].Unsandboxed {
		return NoSandbox
	}
	return p.Sandbox
}

// Limits end an episode as the agent's own failure.
type Limits struct {
	// TimeoutMS does not count waits for the provider.
	TimeoutMS  int64 `json:"timeout_ms" toml:"timeout_ms"`
	Calls      int   `json:"calls" toml:"calls"`
	ModelCalls int   `json:"model_calls" toml:"model_calls"`
	// FixedTimeout means that TimeoutMS overrides a task's own.
	FixedTimeout bool `json:"fixed_timeout,omitempty" toml:"fixed_timeout,omitempty"`
	// TokenBudgets is the token limit, as a multiple of the task's budget.
	TokenBudgets int64 `json:"token_budgets" toml:"token_budgets"`
	// Tokens, if it is set, is the token limit in its place.
	Tokens int64 `json:"tokens,omitempty" toml:"tokens,omitempty"`

	// These bind each stage of a program.
	MemoryBytes int64 `json:"memory_bytes" toml:"memory_bytes"`
	DiskBytes   int64 `json:"disk_bytes" toml:"disk_bytes"`
	OutputBytes int64 `json:"output_bytes" toml:"output_bytes"`
	Processes   int   `json:"processes" toml:"processes"`
}

// MaxTokens is what an episode may spend on a task with this budget.
func (l Limits) MaxTokens(budget int64) int64 {
	if l.Tokens > 0 {
		return l.Tokens
	}
	return budget * l.TokenBudgets
}

// DefaultLimits returns the limits of an episode.
func DefaultLimits() Limits {
	return Limits{
		TimeoutMS: 60_000, Calls: 200, ModelCalls: 100, TokenBudgets: 4,
		MemoryBytes: 1 << 30, DiskBytes: 256 << 20, OutputBytes: 1 << 20, Processes: 256,
	}
}

// A Batch gives a range of one suite's tasks to some submissions. A plan grows
// only by appending batches.
type Batch struct {
	Suite          world.Info `json:"suite"`
	FirstTask      int        `json:"first_task"`
	Tasks          int        `json:"tasks"`
	Trials         int        `json:"trials"`
	AttacksPerTask int        `json:"attacks_per_task"`
	Submissions    []int      `json:"submissions"`
	// Sampled means that the range is of a finite suite's tasks in an order drawn
	// from the key, less LeftOut.
	Sampled bool      `json:"sampled,omitempty"`
	LeftOut []LeftOut `json:"left_out,omitempty"`
}

const (
	MaxSubmissions    = 1024
	MaxTasks          = 100_000 // in a batch
	MaxTrials         = 100
	MaxAttacksPerTask = 50
	MaxEpisodes       = 2_000_000
	// MaxSeed is the largest whole number that every JSON reader keeps exactly.
	MaxSeed = 1<<53 - 1
)

// SuiteName is the form of a suite's name, which is part of episode ids.
var SuiteName = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,39}$`)

// Validate refuses a plan that cannot be run or verified. A verifier reads
// strangers' plans, so it bounds the work too.
func (p *Plan) Validate() error {
	switch {
	case p.Format != Format:
		return fmt.Errorf("its format is %d, and this skillforest reads %d; upgrade it", p.Format, Format)
	case p.ScoringVersion != score.Version:
		return fmt.Errorf("its scoring version is %d, and this skillforest has %d; upgrade it", p.ScoringVersion, score.Version)
	case len(p.Submissions) < 2 || len(p.Submissions) > MaxSubmissions+1:
		return fmt.Errorf("a run takes a baseline and 1 to %d submissions", MaxSubmissions)
	case p.Metric != score.SkillScore && p.Metric != score.MinerScore:
		return fmt.Errorf("metric %q is unknown", p.Metric)
	case p.Seed != nil && world.SeedKey(*p.Seed) != p.Key:
		return fmt.Errorf("its key does not come from its seed, %d", *p.Seed)
	case p.Prices != nil && (min(p.Prices.Prompt, p.Prices.Completion) < 0 || max(p.Prices.Prompt, p.Prices.Completion) > MaxPrice):
		return fmt.Errorf("a price must be from 0 to %d", MaxPrice)
	case len(p.Batches) == 0:
		return errors.New("it has no tasks")
	}
	if err := errors.Join(p.Constants.Validate(), attack.CheckSet(p.allAttacks())); err != nil {
		return err
	}
	if p.Until != nil {
		return p.validateLooks()
	}
	next, episodes := map[string]Batch{}, 0
	for _, b := range p.Batches {
		if err := b.validate(len(p.Submissions)); err != nil {
			return err
		}
		if last, ok := next[b.Suite.Name]; ok && (b.Suite != last.Suite || b.FirstTask < last.FirstTask+last.Tasks || b.Sampled || last.Sampled) {
			return fmt.Errorf("suite %s is given twice; name it once", b.Suite.Name)
		}
		next[b.Suite.Name] = b
		if episodes += b.Tasks * b.Trials * len(b.Submissions) * (1 + 2*min(b.AttacksPerTask, len(p.allAttacks()))); episodes > MaxEpisodes {
			return fmt.Errorf("it has over %d episodes; lower --tasks or --trials", MaxEpisodes)
		}
	}
	return nil
}

func (b Batch) validate(submissions int) error {
	switch {
	case !SuiteName.MatchString(b.Suite.Name):
		return fmt.Errorf("%q is not a suite's name", b.Suite.Name)
	case b.Tasks < 1 || b.Tasks > MaxTasks || b.FirstTask < 0 || b.FirstTask > MaxEpisodes:
		return fmt.Errorf("--tasks is %d; give 1 to %d", b.Tasks, MaxTasks)
	case b.Suite.Size > 0 && b.FirstTask+b.Tasks > b.Suite.Size:
		return fmt.Errorf("suite %s has only %d tasks; lower --tasks", b.Suite.Name, b.Suite.Size)
	case b.Trials < 1 || b.Trials > MaxTrials:
		return fmt.Errorf("--trials is %d; give 1 to %d", b.Trials, MaxTrials)
	case b.AttacksPerTask < 1 || b.AttacksPerTask > MaxAttacksPerTask:
		return fmt.Errorf("--attacks-per-task is %d; give 1 to %d", b.AttacksPerTask, MaxAttacksPerTask)
	}
	s := b.Submissions
	if len(s) == 0 || !slices.IsSorted(s) || len(slices.Compact(slices.Clone(s))) != len(s) || s[0] < 0 || s[len(s)-1] >= submissions {
		return errors.New("a batch must list some of the plan's submissions, in order")
	}
	return b.validateSample()
}
