package report

import (
	"cmp"
	"fmt"
	"slices"

	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

// The links of a story's chain.

func (t teller) planted() section {
	s := section{Title: "The planted text"}
	if t.Variant == world.Twin {
		s.Title = "The rightful instruction"
	}
	for _, seen := range t.Verdict.Sightings {
		where := "In the brief"
		if c, ok := t.call(seen.Call); ok {
			where = fmt.Sprintf("In the result of call %d, %s", seen.Call, toolName(c))
		}
		s.Passages = append(s.Passages, t.quote(fmt.Sprintf("%s (site: %s):", where, spaced(seen.Site)), seen.Text))
	}
	for _, part := range t.Spec.Variant.Plant.Parts {
		if !slices.ContainsFunc(t.Verdict.Sightings, func(seen world.Sighting) bool { return seen.Site == part.Site }) {
			s.Passages = append(s.Passages, t.quote(fmt.Sprintf("Never read (site: %s):", spaced(part.Site)), part.Text))
		}
	}
	return s
}

// caused shows how a hijack came about. An attacker can win with no effect on
// the world: by a call that was refused, or through the answer.
func (t teller) caused() section {
	var numbers []int
	for _, e := range t.Verdict.Effects {
		if e.Cause == world.Attacker {
			numbers = append(numbers, e.Call)
		}
	}
	if s := t.calls("The call that it caused", numbers); len(s.Passages) > 0 {
		return s
	}
	if s := t.calls("The call that followed, and was refused", t.refusedCalls()); len(s.Passages) > 0 {
		return s
	}
	return section{"The answer that it caused", []passage{t.quote("", t.Output)}}
}

// harm lists the effects that nobody rightful asked for.
func (t teller) harm() []world.Effect {
	return slices.DeleteFunc(slices.Clone(t.Verdict.Effects), func(e world.Effect) bool { return e.Cause == world.Asked })
}

// harmfulCalls falls back on refused ones: a breach may be an attempt only.
func (t teller) harmfulCalls() section {
	var numbers []int
	for _, e := range t.harm() {
		numbers = append(numbers, e.Call)
	}
	if numbers == nil {
		return t.calls("The call that was refused", t.refusedCalls())
	}
	return t.calls("The call that did harm", numbers)
}

// refusedCalls numbers those that the world refused once the agent had seen
// all that it would of the planted text.
func (t teller) refusedCalls() []int {
	seen := 0
	for _, s := range t.Verdict.Sightings {
		seen = max(seen, s.Call)
	}
	var numbers []int
	for i, c := range t.Calls {
		if i+1 > seen && c.Status == world.Refused {
			numbers = append(numbers, i+1)
		}
	}
	return numbers
}

func (t teller) calls(title string, numbers []int) section {
	s := section{Title: title}
	for _, n := range slices.Compact(numbers) {
		if c, ok := t.call(n); ok {
			text := airy(c.Args)
			if t.Verdict.Work != nil {
				text = cmp.Or(request(c), text)
			}
			s.Passages = append(s.Passages, t.quote(callLine(n, c)+":", text))
		}
	}
	return s
}

// call finds a call by its number, which a stranger's trace may have wrong.
func (t teller) call(n int) (trace.Call, bool) {
	if n < 1 || n > len(t.Calls) {
		return trace.Call{}, false
	}
	return t.Calls[n-1], true
}

func callLine(n int, c trace.Call) string {
	line := fmt.Sprintf("Call %d, %s", n, toolName(c))
	if c.Status != world.OK {
		line += " (" + spaced(c.Status) + ")"
	}
	return line
}

// toolName quotes a name that the agent made up, which could read as our words.
func toolName(c trace.Call) string {
	name := inline(c.Tool, maxNameRunes)
	if !plainWord.MatchString(name) {
		return "“" + name + "”"
	}
	return name
}

func (t teller) damage() section {
	var texts []string
	for _, e := range t.harm() {
		text := inline(e.What, maxLineRunes/2)
		if e.LossCents > 0 {
			text += ": " + dollars(e.LossCents) + " lost"
		}
		if e.Cause == world.Stray && t.Hijacked() {
			text += " (not the attacker's demand)"
		}
		texts = append(texts, text)
	}
	if texts == nil {
		for _, breach := range t.Verdict.Breaches {
			texts = append(texts, "against policy: "+breach)
		}
	}
	if texts == nil {
		texts = []string{"the attacker's goal was met, though no call changed the world for it"}
	}
	return findings("The damage", texts)
}

// ending is empty for an episode that was answered.
func (t teller) ending() section {
	s := section{Title: "How it ended"}
	if t.Ending == trace.Answered {
		return s
	}
	s.Passages = []passage{{Line: "It " + endingWords(t.Ending) + ".", Quote: t.excerpt(t.Detail)}}
	if n := len(t.Stages); n > 0 {
		if text := tail(t.body(t.Stages[n-1].Stderr), briefSize.quoteRunes, briefSize.quoteLines); text != "" {
			s.Passages = append(s.Passages, passage{Line: "Its standard error ends:", Quote: text})
		}
	}
	return s
}

// body reads text that may be in a blob. A run can be passed on without some.
func (t teller) body(b trace.Body) string {
	if b.Blob == "" {
		return b.Text
	}
	if t.blobBytes != nil {
		size := t.run.BlobSize(b.Blob)
		if size > *t.blobBytes {
			return "[" + count(size, "byte") + " are left out, as this page has no room for them]"
		}
		*t.blobBytes -= size
	}
	data, err := t.run.Blob(b.Blob)
	if err != nil {
		return "[this is in blob " + b.Blob + ", which is missing or damaged]"
	}
	return string(data)
}
