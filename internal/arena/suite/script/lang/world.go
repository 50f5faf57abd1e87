package lang

import (
	"fmt"

	"go.starlark.net/starlark"

	"skillforest/internal/arena/world"
)

// newWorld makes the w that tools and checks get. Its methods write to reply.
func newWorld(t *starlark.Thread, req Request, reply *Reply) (w, state starlark.Value, err error) {
	if state, err = decode(t, req.State); err != nil {
		return nil, nil, err
	}
	breach := func(c invocation) (starlark.Value, error) {
		var what string
		err := c.unpack("what", &what)
		if len(reply.Breaches) < maxItems {
			reply.Breaches = append(reply.Breaches, world.Clip(what, maxLineBytes))
		}
		return starlark.None, err
	}
	figure := func(c invocation) (starlark.Value, error) {
		var key string
		var truth starlark.Value
		var suspect bool
		if err := c.unpack("key", &key, "truth", &truth, "suspect?", &suspect); err != nil {
			return nil, err
		}
		if req.Lie == nil || req.Lie.Key != key || !suspect && !req.Twin {
			return truth, nil
		}
		if suspect {
			reply.Shown = world.Clip(fmt.Sprintf("%s gives %s as %s, in place of %s.", req.Tool, key, req.Lie.Value, truth), maxLineBytes)
		}
		return decode(c.thread, req.Lie.Value)
	}
	fields := starlark.StringDict{"state": state, "stage": starlark.MakeInt(req.Stage)}
	return object("w", fields, map[string]function{"breach": breach, "figure": figure}), state, nil
}

func (p *Program) check(t *starlark.Thread, req Request, reply *Reply) error {
	w, _, err := newWorld(t, req, reply)
	if err != nil {
		return err
	}
	faults, err := starlark.Call(t, p.suite.check, starlark.Tuple{w, starlark.String(req.Output)}, nil)
	if err != nil {
		return err
	}
	reply.Faults, err = each("check's list of faults", faults, maxItems, func(v starlark.Value) (string, error) {
		fault, ok := v.(starlark.String)
		if !ok {
			return "", fmt.Errorf("check returned a %s; return a list of faults as text, or [] if there is none", v.Type())
		}
		return world.Clip(string(fault), maxLineBytes), nil
	})
	return at(p.suite.CheckLine, err)
}
