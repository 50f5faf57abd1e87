package lang

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.starlark.net/starlark"

	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
)

type tool struct {
	Tool
	run *starlark.Function
}

var paramTypes = map[string]kit.Type{"text": kit.Text, "integer": kit.Integer, "money": kit.Money, "boolean": kit.Boolean, "list": kit.List}

func newParam(typeName string) (kit.Param, error) {
	return kit.Param{Type: paramTypes[typeName]}, among("type", typeName, slices.Sorted(maps.Keys(paramTypes)))
}

func declareParam(c invocation) (starlark.Value, error) {
	var typeName, description string
	var choices starlark.Value
	if err := c.unpack("type", &typeName, "description?", &description, "choices?", &choices); err != nil {
		return nil, err
	}
	p, err := newParam(typeName)
	if err != nil {
		return nil, err
	}
	if p.Enum, err = texts("choices", choices, maxItems); err == nil && len(p.Enum) > 0 && p.Type != kit.Text {
		err = errors.New(`only the type "text" can have choices`)
	}
	p.Description = world.Clip(description, maxTextBytes)
	return declare(c, p), err
}

func declareTool(action bool) function {
	return func(c invocation) (starlark.Value, error) {
		t := &tool{Tool: Tool{Action: action, Defaults: map[string]string{}}}
		var description starlark.Value
		params := new(starlark.Dict)
		err := c.unpack("function", &t.run, "description", &description, "params??", &params, "name?", &t.Name)
		if err != nil {
			return nil, err
		}
		t.Name, t.Line = cmp.Or(t.Name, t.run.Name()), lineOf(t.run)
		if t.Name == "lambda" {
			return nil, errors.New(`a lambda has no name; add name = "…"`)
		}
		t.Description, err = prose("description", description)
		return declare(c, t), cmp.Or(err, checkName("a tool", t.Name), t.setParams(params))
	}
}

// setParams takes the arguments from the function: those after w, as text unless
// params says otherwise, and optional if they have a default.
func (t *tool) setParams(params *starlark.Dict) error {
	if t.run.NumParams() == 0 || t.run.NumKwonlyParams() == t.run.NumParams() || t.run.HasVarargs() || t.run.HasKwargs() {
		return &Error{t.Line, fmt.Sprintf("%s is used as a tool, so it must take w and then each argument by name, with no * or **", t.run.Name())}
	}
	for i := 1; i < t.run.NumParams(); i++ {
		name, _ := t.run.Param(i)
		p, err := kit.Param{Type: kit.Text}, error(nil)
		if v, found, _ := params.Get(starlark.String(name)); found {
			if typeName, ok := v.(starlark.String); ok {
				p, err = newParam(string(typeName))
			} else {
				p, err = one[kit.Param]("params", `a type such as "money", or param(…)`, v)
			}
		}
		if err != nil {
			return err
		}
		p.Name, p.Optional = name, t.run.ParamDefault(i) != nil
		if p.Optional {
			t.Defaults[name], _ = spellValue(p, t.run.ParamDefault(i)) // None matches nothing
		}
		t.Params = append(t.Params, p)
	}
	for _, key := range params.Keys() {
		if _, err := t.param(plain(key)); err != nil {
			return fmt.Errorf("%w (a tool's first argument is w, which agents do not see)", err)
		}
	}
	return nil
}

func (t *tool) param(name string) (kit.Param, error) {
	var names []string
	for _, p := range t.Params {
		if p.Name == name {
			return p, nil
		}
		names = append(names, p.Name)
	}
	return kit.Param{}, fmt.Errorf("%s: %w", t.Name, among("argument", name, names))
}

// A refusal ends a tool's function from any depth, as fail() does.
type refusal string

func (r refusal) Error() string { return "only a tool can refuse; call fail() here" }

func refuse(c invocation) (starlark.Value, error) {
	var v starlark.Value
	if err := c.unpack("message", &v); err != nil {
		return nil, err
	}
	message, err := prose("message", v)
	return nil, cmp.Or(err, error(refusal(message)))
}

func (p *Program) runTool(t *starlark.Thread, req Request, reply *Reply) error {
	tool, err := p.suite.find(req.Tool, false)
	if err != nil {
		return err
	}
	args, err := decode(t, req.Args)
	if err != nil {
		return err
	}
	w, state, err := newWorld(t, req, reply)
	if err != nil {
		return err
	}
	result, err := starlark.Call(t, tool.run, starlark.Tuple{w}, args.(*starlark.Dict).Items())
	if no, ok := errors.AsType[refusal](err); ok {
		reply.Refusal, reply.Shown = string(no), ""
		return nil
	} else if err != nil {
		return err
	}
	if reply.Result, err = encode("the result of "+tool.Name, result, maxResultBytes); err != nil {
		return at(tool.Line, err)
	}
	if result == starlark.None {
		reply.Result = []byte(`{"done":true}`)
	} else if _, ok := result.(*starlark.Dict); !ok {
		reply.Result = fmt.Appendf(nil, `{"result":%s}`, reply.Result)
	}
	return at(tool.Line, keepState(state, req, reply))
}

func keepState(state starlark.Value, req Request, reply *Reply) error {
	data, err := encode("the state", state, maxStateBytes)
	if !bytes.Equal(data, req.State) {
		reply.State = data
	}
	return err
}
