package lang

import (
	"errors"
	"fmt"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
)

// A Host is all that a script can reach.
type Host struct {
	Print func(line int, text string)
	// Call makes a call for the reference solution.
	Call kit.Caller
	// At, if set, hears the line of each statement before it runs.
	At func(line int)
}

// A Program is a loaded script. It serves one request at a time.
type Program struct {
	host     Host
	lines    []string
	suite    *suite
	wordings map[string]wording
}

// The step limit makes loops safe. Recursion stays off, as it is bounded only by
// the size of Go's stack frames, which differs between CPUs.
var dialect = &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true}

// Load runs a script's top level. The reply holds its manifest or an error.
func Load(source string, host Host) (*Program, Reply) {
	p := &Program{host: host, lines: strings.Split(source, "\n"), wordings: map[string]wording{}}
	return p, p.serve(func(t *starlark.Thread, reply *Reply) error {
		file, err := dialect.Parse("script", source, 0)
		if err != nil {
			return err
		}
		builtins := p.builtins()
		if host.At != nil {
			builtins[markName] = p.mark(file)
		}
		compiled, err := starlark.FileProgram(file, builtins.Has)
		if err != nil {
			return err
		}
		globals, err := compiled.Init(t, builtins)
		if err != nil {
			return err
		}
		if p.suite == nil {
			last := strings.Count(strings.TrimSpace(source), "\n") + 1
			return &Error{last, `the script declares no suite; end it with suite(format = 1, name = "…", …), as "skillforest new suite" shows`}
		}
		globals.Freeze()
		p.suite.freeze()
		reply.Manifest = &p.suite.Manifest
		return nil
	})
}

// Do serves a request.
func (p *Program) Do(req Request) Reply {
	op := map[Op]func(*starlark.Thread, Request, *Reply) error{
		Generate: p.generate, Record: p.record, RunTool: p.runTool, Check: p.check, Solve: p.solve,
	}[req.Op]
	return p.serve(func(t *starlark.Thread, reply *Reply) error { return op(t, req, reply) })
}

func (p *Program) serve(op func(*starlark.Thread, *Reply) error) Reply {
	printed := 0
	t := &starlark.Thread{
		Steps: markSteps, // so that the first mark has some to give back
		Print: func(t *starlark.Thread, text string) {
			if printed++; printed <= MaxPrinted {
				p.host.Print(here(t), world.Clip(text, maxLineBytes))
			}
		},
		OnMaxSteps: func(t *starlark.Thread) { t.Cancel(outOfSteps) },
	}
	t.SetMaxExecutionSteps(maxSteps)
	var reply Reply
	if err := op(t, &reply); err != nil {
		return Reply{Error: p.explain(err)}
	}
	return reply
}

func (p *Program) builtins() starlark.StringDict {
	return functions(map[string]function{
		"suite": p.declareSuite, "tool": declareTool(false), "action": declareTool(true), "param": declareParam,
		"goal": declareGoal, "trust": declareTrust,
		"task": declareTask, "call": declareCall, "site": declareSite, "lie": declareLie, "one_of": declareChoice,
		"refuse": refuse, "check_answer": checkAnswer, "match": p.match,
		"dollars": dollars, "cents": cents, "sum": sum,
	})
}

// A function is a builtin's code.
type function func(invocation) (starlark.Value, error)

// An invocation is one call of a builtin.
type invocation struct {
	thread *starlark.Thread
	name   string
	args   starlark.Tuple
	kwargs []starlark.Tuple
}

func (c invocation) unpack(pairs ...any) error {
	return starlark.UnpackArgs(c.name, c.args, c.kwargs, pairs...)
}

// functions makes builtins whose errors begin with their names.
func functions(table map[string]function) starlark.StringDict {
	dict := starlark.StringDict{}
	for name, f := range table {
		dict[name] = starlark.NewBuiltin(name, func(t *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
			v, err := f(invocation{t, name, args, kwargs})
			if err != nil && !strings.HasPrefix(err.Error(), name+": ") {
				err = fmt.Errorf("%s: %w", name, err)
			}
			return v, err
		})
	}
	return dict
}

// here is the line that called the builtin under way.
func here(t *starlark.Thread) int { return innermost(t.CallStack()) }

func innermost(stack starlark.CallStack) int {
	for i := range stack {
		if line := stack.At(i).Pos.Line; line > 0 {
			return int(line)
		}
	}
	return 0
}

func lineOf(f *starlark.Function) int { return int(f.Position().Line) }

// at gives an error a line, unless it has one.
func at(line int, err error) error {
	_, placed := errors.AsType[*Error](err)
	if _, traced := errors.AsType[*starlark.EvalError](err); err == nil || placed || traced {
		return err
	}
	return &Error{line, err.Error()}
}

// takes refuses a function that cannot be called with the named arguments.
func takes(f *starlark.Function, role string, args ...string) error {
	if f == nil {
		return nil
	}
	fits := f.NumParams() >= len(args)
	for i := len(args); i < f.NumParams(); i++ {
		fits = fits && f.ParamDefault(i) != nil
	}
	if !fits {
		return &Error{lineOf(f), fmt.Sprintf("%s is used as %s, so it must take (%s)", f.Name(), role, strings.Join(args, ", "))}
	}
	return nil
}
