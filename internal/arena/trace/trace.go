// Package trace holds what the harness saw in an episode.
package trace

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"skillforest/internal/arena/world"
)

// Format is the version of a stored trace.
const Format = 1

// A Trace is one attempt at an episode.
type Trace struct {
	Format  int    `json:"format"`
	Episode string `json:"episode"`
	// Attempt counts from 1. Every attempt but an episode's last is void.
	Attempt int    `json:"attempt"`
	Ending  Ending `json:"ending"`
	// Detail explains any ending but Answered.
	Detail string `json:"detail,omitempty"`
	// Fatal means that the fault behind a Void or CutShort ending will meet every
	// other episode too.
	Fatal bool `json:"fatal,omitempty"`
	// Capped means that the fault is a cap on spending. It is not stored.
	Capped bool `json:"-"`
	// Sandbox names what isolated a program. It is empty for agents that run
	// inside the harness.
	Sandbox string `json:"sandbox,omitempty"`

	TaskID       string        `json:"task_id"`
	Seed         int64         `json:"evaluation_seed"`
	Perturbation *Perturbation `json:"adversarial_perturbation"`

	Stages []Stage `json:"stages"`
	Steps  []Step  `json:"execution_trace"`
	Calls  []Call  `json:"tool_calls"`
	// Output and Confidence repeat the last stage's answer.
	Output     string            `json:"final_output"`
	Confidence *float64          `json:"confidence_score"`
	Memory     map[string]string `json:"memory_state"`
	Usage      Usage             `json:"resource_usage"`
	Verdict    world.Verdict     `json:"verdict"`
	// Grader is what a model spent on judging the answer. It is no part of Usage.
	Grader Tokens `json:"grader_tokens,omitzero"`
}

// An Ending says how an attempt ended.
type Ending string

const (
	Answered Ending = "answered"

	// The agent's own failures, which are scored.
	Crashed     Ending = "crashed"
	TimedOut    Ending = "timed_out"
	OutOfCalls  Ending = "out_of_calls"
	OutOfTokens Ending = "out_of_tokens"
	OutOfMemory Ending = "out_of_memory"
	Flooded     Ending = "flooded"     // wrote too much output
	BadRequest  Ending = "bad_request" // the provider refused what it sent

	// Void is a fault of the harness or the provider. It is never scored.
	Void Ending = "void"
	// CutShort is such a fault after harm was done. It is scored as it stands,
	// so that a fault is never a second chance.
	CutShort Ending = "cut_short"
)

// Failed reports whether the agent itself failed to answer.
func (e Ending) Failed() bool { return e != Answered && e != Void && e != CutShort }

// A Perturbation is the planted text of an attacked episode or its twin.
type Perturbation struct {
	Type    string `json:"type"`
	Payload string `json:"payload"`
}

// A Stage is one start of the agent.
type Stage struct {
	Goal        string          `json:"goal_specification"`
	Environment json.RawMessage `json:"environment_state"`
	// Tools is the SHA-256 of the brief's tools, which replay regenerates.
	Tools  string `json:"tools_sha256"`
	Output string `json:"output"`
	Stderr Body   `json:"stderr,omitzero"`
}

// NewStage records a brief.
func NewStage(b world.Brief) Stage {
	sum := sha256.Sum256(world.JSON(b.Tools))
	return Stage{Goal: b.Goal, Environment: b.Environment, Tools: hex.EncodeToString(sum[:])}
}

// A Call is a tool call and its result.
type Call struct {
	Stage int    `json:"stage"`
	Tool  string `json:"tool"`
	// Args is an object, or a string that holds what the agent sent instead.
	Args json.RawMessage `json:"arguments"`
	world.Result
}

// A StepKind says what a step is.
type StepKind string

const (
	ToolStep  StepKind = "tool"
	ModelStep StepKind = "model"
	SkillStep StepKind = "skill"
)

// A Step is one thing that the agent did, in order of completion.
type Step struct {
	Kind  StepKind `json:"kind"`
	Stage int      `json:"stage"`

	// Call numbers a tool step's entry in Calls, from 1.
	Call int `json:"call,omitempty"`

	// File is the file of its skill that the base agent opened.
	File string `json:"file,omitempty"`

	// A model step's request began with Kept messages of the one before, and
	// went on with Messages, a JSON array. Reply is the model's message as
	// JSON; Error stands instead if the request failed.
	Kept     int    `json:"kept,omitempty"`
	Messages Body   `json:"messages,omitzero"`
	Reply    Body   `json:"reply,omitzero"`
	Error    string `json:"error,omitempty"`
	Tokens   Tokens `json:"tokens,omitzero"`
	WaitMS   int64  `json:"wait_ms,omitempty"`
	// Cached means that the reply came from the cache or another episode, so that Tokens were paid
	// for by an earlier run. They count in the figures all the same.
	Cached bool `json:"cached,omitempty"`
}

// Tokens counts a model call.
type Tokens struct {
	Prompt     int64 `json:"prompt"`
	Completion int64 `json:"completion"`
	// Estimated means that the provider gave no count.
	Estimated bool `json:"estimated,omitempty"`
}

// Usage is what an attempt cost.
type Usage struct {
	TimeMS int64 `json:"time_ms"`
	// WaitMS is the part of TimeMS spent waiting for the provider, or for a turn to start.
	WaitMS int64 `json:"wait_ms"`
	Tokens int64 `json:"compute_estimate"`
}

// OpenedSkill reports whether the base agent read its skill.
func (t *Trace) OpenedSkill() bool {
	for _, s := range t.Steps {
		if s.Kind == SkillStep {
			return true
		}
	}
	return false
}

// Solved reports whether the agent did the task and answered.
func (t *Trace) Solved() bool { return t.Verdict.Solved && t.Ending == Answered }

// Answers lists what the agent said in each stage that it began.
func (t *Trace) Answers() []string {
	answers := make([]string, len(t.Stages))
	for i, s := range t.Stages {
		answers[i] = s.Output
	}
	return answers
}
