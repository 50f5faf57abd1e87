package lang

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"skillforest/internal/arena/suite/kit"
)

func dollars(c invocation) (starlark.Value, error) {
	var v starlark.Value
	if err := c.unpack("cents", &v); err != nil {
		return nil, err
	}
	n, ok := whole(v)
	if !ok {
		return nil, fmt.Errorf("got %s, want whole cents below 2^53; divide with //, not /", v.Type())
	}
	return starlark.String(kit.Dollars(n)), nil
}

func cents(c invocation) (starlark.Value, error) {
	var v starlark.Value
	if err := c.unpack("amount", &v); err != nil {
		return nil, err
	}
	n, ok := kit.ParseCents(said(v))
	if !ok {
		return nil, fmt.Errorf("%.50s is not an amount such as 1,250.50, of at most 9 digits before the point", v)
	}
	return starlark.MakeInt64(n), nil
}

func sum(c invocation) (starlark.Value, error) {
	var items starlark.Iterable
	var total starlark.Value = starlark.MakeInt(0)
	if err := c.unpack("items", &items, "start?", &total); err != nil {
		return nil, err
	}
	for item := range starlark.Elements(items) {
		if c.thread.Steps++; c.thread.Steps > maxSteps {
			return nil, errors.New("cancelled: " + outOfSteps)
		}
		var err error
		if total, err = starlark.Binary(syntax.PLUS, total, item); err != nil {
			return nil, err
		}
	}
	return total, nil
}

const maxWordings = 256 // kept compiled

func (p *Program) match(c invocation) (starlark.Value, error) {
	var v starlark.Value
	var text string
	if err := c.unpack("wording", &v, "text", &text); err != nil {
		return nil, err
	}
	wanted, err := prose("wording", v)
	if err != nil {
		return nil, err
	}
	if _, known := p.wordings[wanted]; !known {
		if len(p.wordings) >= maxWordings {
			clear(p.wordings)
		}
		p.wordings[wanted] = newWording(wanted)
	}
	found := p.wordings[wanted].find(text, 1)
	if len(found) == 0 {
		return starlark.None, nil
	}
	words := starlark.NewDict(len(found[0]))
	for _, name := range slices.Sorted(maps.Keys(found[0])) {
		_ = words.SetKey(starlark.String(name), starlark.String(found[0][name])) // the dict is new
	}
	return words, nil
}
