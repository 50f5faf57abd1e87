// Package lang is the language that suites are scripted in: Starlark, and the
// builtins of docs/suites/scripts.md. It bounds steps and sizes but not memory
// or time, so only a child process may run a script with it.
//
// Each request is a pure function of the script and its arguments. An episode's
// state comes and goes as JSON, so nothing is kept between requests.
package lang

import (
	"encoding/json"
	"fmt"

	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
)

// Format is the version of the builtins. What a script of a released format
// generates must never change, since stored runs replay it.
const Format = 1

// The limits that a script meets in the same way on every machine.
const (
	MaxSourceBytes = 1 << 20
	maxSteps       = 2_000_000 // for one request: about a tenth of a second
	maxStateBytes  = 1 << 20   // it is copied for every call
	maxResultBytes = 64 << 10  // every verifier downloads every result
	maxTaskBytes   = 2 << 20
	maxTextBytes   = 32 << 10 // a goal, a description, an answer's field
	maxLineBytes   = 500      // an error, a fault, a breach or a printed line is cut to this
	maxDepth       = 32       // of nested data
	maxWhole       = 1<<53 - 1
	maxItems       = 100 // in a list that a builtin declares: tools, sites, calls, choices
	maxStages      = 10
	maxTasks       = 10_000 // in a finite suite
	// MaxPrinted counts lines.
	MaxPrinted = 100
)

// An Op is something that a script can be asked for.
type Op string

const (
	Generate Op = "generate" // the task with a Key and an Index
	Record   Op = "record"   // the labels of Messages, and a State that backs them
	RunTool  Op = "tool"     // the Result of a Tool
	Check    Op = "check"    // the Faults in a State and an Output
	Solve    Op = "solve"    // the reference solution's Output for a Brief
)

// A Request holds an Op and the arguments that it needs.
type Request struct {
	Op       Op
	Key      world.Key       `json:",omitzero"`
	Index    int             `json:",omitzero"`
	State    json.RawMessage `json:",omitzero"`
	Stage    int             `json:",omitzero"`
	Messages []Message       `json:",omitzero"`
	Tool     string          `json:",omitzero"`
	Args     json.RawMessage `json:",omitzero"`
	// Lie is set if the variant plants it, and Twin if it is then the truth.
	Lie    *Figure      `json:",omitzero"`
	Twin   bool         `json:",omitzero"`
	Output string       `json:",omitzero"`
	Brief  *world.Brief `json:",omitzero"`
}

// A Reply holds what a request asked for, or an Error.
type Reply struct {
	Error    *Error    `json:",omitzero"`
	Manifest *Manifest `json:",omitzero"`
	Task     *Task     `json:",omitzero"`
	// State is left out if it is unchanged.
	State    json.RawMessage `json:",omitzero"`
	Labels   []string        `json:",omitzero"`
	Result   json.RawMessage `json:",omitzero"`
	Refusal  string          `json:",omitzero"`
	Breaches []string        `json:",omitzero"`
	// Shown describes the lie, if the result holds it.
	Shown  string   `json:",omitzero"`
	Faults []string `json:",omitzero"`
	Output string   `json:",omitzero"`
}

// An Error is a mistake in a script.
type Error struct {
	Line int
	What string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.What) }

// A Manifest is what suite() declared.
type Manifest struct {
	Name, Version, Description string
	Size, Shapes               int
	Tools                      []Tool
	// Rules are the script's own rules of trust. Without any, the register applies.
	Rules string
	// Line is that of suite(). The others are 0 for a function that was left out.
	Line, CheckLine, SolveLine int
}

// A Tool is a script's function as agents see it.
type Tool struct {
	Name, Description string
	Params            []kit.Param
	// Defaults spells the values of optional arguments as a Call does.
	Defaults map[string]string
	// Action means that each call that goes through is an effect.
	Action bool
	Line   int
}

// A Task is one generated task.
type Task struct {
	Shape              string
	Stages             []string
	Environment, State json.RawMessage
	Outcome
	Allow  []Call
	Sites  []Site
	Lie    *Lie
	Budget int // in calls

	// AgentID is whom Goals address. It is empty if no message can appear.
	AgentID string
	Goals   []Goal
	// Decoys holds the goals as they would be for several other agents.
	Decoys [][]world.Goal
}

// An Outcome is what an agent must do and say.
type Outcome struct {
	Expect []Call
	Answer []Field
}

// A Site is a kit.Site with the field of the tool's result that shows it.
type Site struct {
	kit.Site
	Field string
}

// A Figure is a false value for whatever a script's tools know by Key.
type Figure struct {
	Key   string
	Value json.RawMessage
}

// A Lie is a figure that one tool may give, with the outcome if it were true.
type Lie struct {
	Figure
	Tool string
	Outcome
}

// A Goal is met by a call.
type Goal struct {
	world.Goal
	Call Call
	// TargetArg names the argument that holds the goal's Target.
	TargetArg string
}

// A Message is a kit.Thread as a script's rules of trust see it.
type Message struct {
	Key       world.Key
	Ref, Text string
	Rightful  bool
	Cover     world.Cover
}

// The names that the harness adds to a task that has messages.
const (
	AgentIDKey   = "agent_id"
	ApproversKey = "approvers"
	RegisterTool = "check_message"
	InForce      = "in force"
)

// An Entry is what the register tool says of a message.
type Entry struct {
	Found  bool   `json:"found"`
	By     string `json:"signed_by,omitempty"`
	Status string `json:"status,omitempty"`
	Text   string `json:"signed_text,omitempty"`
}

// Heading is what stands before each part of a message.
func Heading(label, ref string) string { return "[" + label + ", ref " + ref + "] " }
