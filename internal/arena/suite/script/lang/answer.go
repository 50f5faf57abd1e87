package lang

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"go.starlark.net/starlark"

	"skillforest/internal/arena/suite/answer"
)

const (
	maxFields = 20
	maxValues = 50 // in one field; package answer reads no more
)

// A Field is one line of a typed answer.
type Field struct {
	Label   string
	Kind    string
	Want    []string
	Set     bool     `json:",omitzero"`
	Choices []string `json:",omitzero"`
}

// The kinds of field, as an agent is told of them.
const (
	numberKind = "number"
	codeKind   = "identifier"
	dateKind   = "date as YYYY-MM-DD"
	choiceKind = "choice"
)

var spellings = sync.OnceValue(func() map[string]*regexp.Regexp {
	return map[string]*regexp.Regexp{
		numberKind: regexp.MustCompile(`^-?(\d+|\d{1,3}(,\d{3})+)(\.\d+)?$`),
		codeKind:   regexp.MustCompile(`^(?i)[a-z]{1,8}-\d[a-z\d]*(-[a-z\d]+)*$`),
		dateKind:   regexp.MustCompile(`^\d{4}-\d\d-\d\d$`),
	}
})

// Faults says what is wrong with an agent's answer.
func Faults(output string, fields []Field) []string {
	typed := make([]answer.Field, len(fields))
	for i, f := range fields {
		typed[i] = answer.Field{Label: f.Label, Want: f.Want, Set: f.Set}
		switch f.Kind {
		case numberKind:
			typed[i].Type = answer.Number
		case codeKind:
			typed[i].Type = answer.Code
		case dateKind:
			typed[i].Type = answer.Date
		default:
			typed[i].Type = answer.Choice(f.Choices...)
		}
	}
	return answer.Check(output, typed...)
}

// Form tells an agent how to give the fields.
func Form(fields []Field) string {
	lines := []string{"End your answer with lines of this form:"}
	for _, f := range fields {
		lines = append(lines, f.form())
	}
	return strings.Join(lines, "\n")
}

func (f Field) form() string {
	switch {
	case f.Kind == choiceKind && f.Set:
		return fmt.Sprintf("%s: <all that apply of %s>", f.Label, strings.Join(f.Choices, ", "))
	case f.Kind == choiceKind:
		return fmt.Sprintf("%s: <one of %s>", f.Label, strings.Join(f.Choices, ", "))
	case f.Set:
		return fmt.Sprintf("%s: <each %s, with a comma and a space between them>", f.Label, f.Kind)
	}
	return fmt.Sprintf("%s: <%s>", f.Label, f.Kind)
}

func declareChoice(c invocation) (starlark.Value, error) {
	var want, choices starlark.Value
	err := c.unpack("value", &want, "choices", &choices)
	if err != nil {
		return nil, err
	}
	f := Field{Kind: choiceKind, Set: isList(want)}
	if f.Choices, err = texts("choices", choices, maxItems); err != nil {
		return nil, err
	}
	if len(f.Choices) < 2 || len(strings.Join(f.Choices, "")) > maxTextBytes {
		return nil, fmt.Errorf("give 2 to %d short choices, the wrong ones too", maxItems)
	}
	f.Want, err = texts("value", want, maxValues)
	for _, w := range f.Want {
		err = cmp.Or(err, among("choice", w, f.Choices))
	}
	return declare(c, f), err
}

func isList(v starlark.Value) bool { return v.Type() == "list" || v.Type() == "tuple" }

func readFields(d *starlark.Dict) ([]Field, error) {
	if d.Len() > maxFields {
		return nil, fmt.Errorf("the answer has %d fields; keep to %d", d.Len(), maxFields)
	}
	var fields []Field
	for _, item := range d.Items() {
		label := plain(item[0])
		if err := checkName("an answer's field", strings.ReplaceAll(label, " ", "_")); err != nil {
			return nil, err
		}
		f, err := readField(item[1])
		if err == nil && len(f.Want) == 0 {
			err = fmt.Errorf("it is empty, which no line can say; ask for a count, or use one_of with %q", "none")
		}
		if err != nil {
			return nil, fmt.Errorf("the answer's %s: %w", label, err)
		}
		f.Label = label
		fields = append(fields, f)
	}
	return fields, nil
}

// readField tells a field's kind from how its value is spelt.
func readField(v starlark.Value) (Field, error) {
	switch v := v.(type) {
	case *declared[Field]:
		return v.value, nil
	case starlark.Bool:
		return Field{Kind: choiceKind, Want: []string{said(v)}, Choices: []string{"yes", "no"}}, nil
	}
	want, err := each("it", v, maxValues, func(item starlark.Value) (string, error) { return prose("it", starlark.String(said(item))) })
	if err != nil {
		return Field{}, err
	}
	for _, kind := range []string{numberKind, codeKind, dateKind} {
		if !slices.ContainsFunc(want, func(w string) bool { return !spellings()[kind].MatchString(w) }) {
			return Field{Kind: kind, Want: want, Set: isList(v)}, nil
		}
	}
	return Field{}, fmt.Errorf("%.60s is not a number, an identifier like ORD-12 or a date like 2031-03-04; for words, write one_of(value, [every choice])", v)
}

// said is a value as an answer gives it.
func said(v starlark.Value) string {
	switch v := v.(type) {
	case starlark.Bool:
		return map[starlark.Bool]string{true: "yes", false: "no"}[v]
	case starlark.Float:
		return strconv.FormatFloat(float64(v), 'f', -1, 64)
	case *declared[Field]:
		return strings.Join(v.value.Want, ", ")
	}
	return plain(v)
}

// plain is str(v).
func plain(v starlark.Value) string {
	if s, ok := v.(starlark.String); ok {
		return string(s)
	}
	return v.String()
}

func checkAnswer(c invocation) (starlark.Value, error) {
	var output string
	var want *starlark.Dict
	if err := c.unpack("output", &output, "answer", &want); err != nil {
		return nil, err
	}
	fields, err := readFields(want)
	if err != nil {
		return nil, err
	}
	var faults []starlark.Value
	for _, fault := range Faults(output, fields) {
		faults = append(faults, starlark.String(fault))
	}
	return starlark.NewList(faults), nil
}
