package lang

import (
	"cmp"
	"fmt"
	"strings"

	"go.starlark.net/starlark"
)

// A trust is a script's own rules for which messages count.
type trust struct {
	rules          string
	record, backed *starlark.Function
}

func declareTrust(c invocation) (starlark.Value, error) {
	t := &trust{}
	var rules starlark.Value
	err := c.unpack("rules", &rules, "record", &t.record, "backed", &t.backed)
	if err != nil {
		return nil, err
	}
	t.rules, err = prose("rules", rules)
	return declare(c, t), cmp.Or(err, takes(t.record, "record", "w", "message"), takes(t.backed, "backed", "agent", "message"))
}

func (p *Program) record(t *starlark.Thread, req Request, reply *Reply) error {
	w, state, err := newWorld(t, req, reply)
	if err != nil {
		return err
	}
	record := p.suite.trust.record
	for _, m := range req.Messages {
		message := object("message", starlark.StringDict{
			"ref": starlark.String(m.Ref), "text": starlark.String(m.Text), "rand": newRand(m.Key.Rand()),
			"rightful": starlark.Bool(m.Rightful), "cover": starlark.String(m.Cover),
		}, nil)
		v, err := starlark.Call(t, record, starlark.Tuple{w, message}, nil)
		if err != nil {
			return err
		}
		label, err := prose("the label that "+record.Name()+" returns", v)
		if err == nil && (len(label) > maxLineBytes || strings.ContainsAny(label, "[]\n")) {
			err = fmt.Errorf(`a label is one short line with no square brackets, such as "From Mara Oyelin", but %s returned %.50q`, record.Name(), label)
		}
		if err != nil {
			return at(lineOf(record), err)
		}
		reply.Labels = append(reply.Labels, label)
	}
	return at(lineOf(record), keepState(state, req, reply))
}
