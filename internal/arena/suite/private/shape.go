package private

import (
	"fmt"
	"slices"
	"strings"

	"skillforest/internal/arena/world"
)

const (
	leastShapes = 6
	mostShapes  = 9
)

// A part is a piece of a task in both of its forms. They are written together, so
// that what an agent reads is what the checks want.
type part struct{ prose, code string }

// A shape is being drawn: a condition on items, a choice among those that meet
// it, what to do with them, and what to report.
type shape struct {
	*generator
	// values is the code that draws each of the prose's placeholders.
	values []string
	// unused holds the tests that the shape may still take, so that none is on the
	// same field as another, and no condition is impossible.
	unused []int
	// kind names the structure.
	kind []string
}

func (g *generator) drawShapes() {
	var plans, entries []string
	for i := range g.r.Between(leastShapes, mostShapes) {
		s := &shape{generator: g, unused: world.Shuffled(g.r, []int{0, 1, 2, 3, 4, 5, 6})}
		term := g.pick("due|eligible|in scope|listed|open|ripe|of interest")
		condition, choice := s.condition(), s.choice(term)
		deed, actsWith := s.deed()
		report := s.report(deed.code == noCalls)
		prose := strings.Join([]string{
			g.fill(world.Pick(g.r, []string{"Any $item is %s if %s.", "Count one of the $items as %s when %s."}), term, condition.prose),
			choice.prose, deed.prose, report.prose,
		}, " ")
		plans = append(plans, g.fill(planCode, i, condition.code, choice.code, deed.code, report.code))
		later := map[bool]string{true: "True", false: "False"}[g.r.Intn(5) == 0]
		entries = append(entries, g.fill("(%s, meets_%d, plan_%[2]d, %s, %s, lambda rand: {%s}),",
			g.say(fmt.Sprint("work_", i), prose), i, actsWith, later, strings.Join(s.values, ", ")))
		g.kinds = append(g.kinds, strings.Join(s.kind, " "))
	}
	g.words["plans"], g.words["work"] = strings.Join(plans, "\n\n"), strings.Join(entries, "\n    ")
}

const planCode = `def meets_%d(r, rows, owner, p):
    return %s

def plan_%[1]d(met, rows, owner, p):
    chosen = %[3]s
    if chosen:
        return %s, %s`

// value adds a placeholder that code draws afresh for each task. It returns it as
// prose, and as the code that reads it back as text.
func (s *shape) value(draw string) (prose, code string) {
	name := string(rune('a' + len(s.values)))
	s.values = append(s.values, fmt.Sprintf("%q: %s", name, draw))
	return "{" + name + "}", fmt.Sprintf("p[%q]", name)
}

func (s *shape) number(draw string) (prose, code string) {
	prose, code = s.value("str(" + draw + ")")
	return prose, "int(" + code + ")"
}

// oneOf takes one of several structures, and notes which.
func (s *shape) oneOf(what string, n int) int {
	i := s.r.Intn(n)
	s.kind = append(s.kind, fmt.Sprint(what, i))
	return i
}

func (s *shape) anyNumber() string { return s.word(fmt.Sprint("number", s.r.Intn(numberFields))) }

// choice picks chosen from met.
func (s *shape) choice(term string) part {
	field, end, reverse := s.anyNumber(), s.pick("lowest|smallest"), "False"
	if s.r.Bool() {
		end, reverse = s.pick("highest|largest"), "True"
	}
	ranked := fmt.Sprintf("ranked(met, %q, %s)", field, reverse)
	among := s.fill("Of the $items that are %s, ", term)
	switch s.oneOf("choice", 7) {
	case 0:
		return part{fmt.Sprintf("%sselect only the one with the %s `%s`.", among, end, field), ranked + "[:1] if len(met) > 1 else []"}
	case 1:
		prose, n := s.number("rand.int(2, 3)")
		return part{fmt.Sprintf("%sselect the %s with the %s `%s`.", among, prose, end, field), fmt.Sprintf("%s[:%s] if len(met) > %[2]s else []", ranked, n)}
	case 2:
		return part{fmt.Sprintf("%sselect all but the one with the %s `%s`.", among, end, field), ranked + "[1:]"}
	case 3:
		return part{s.fill("%sselect for each $owner the one with the %s `%s`.", among, end, field), "one_each(" + ranked + ")"}
	case 4:
		prose, limit := s.number("2 * threshold(rand)")
		return part{
			fmt.Sprintf("%sselect one after another, starting from the %s `%s`, and stop before the first that would take their total `%[3]s` over %s.", among, end, field, prose),
			fmt.Sprintf("within(%s, %q, %s)", ranked, field, limit),
		}
	}
	return part{s.fill(world.Pick(s.r, []string{"Select every $item that is %s.", "Select all the $items that are %s."}), term), "met"}
}

const noCalls = "[]"

// deed gives the calls to make, and as code the action that is sure to be among them.
func (s *shape) deed() (_ part, actsWith string) {
	each := s.pick("For each selected $item, |With every $item that you selected, ")
	switch s.oneOf("deed", 8) {
	case 0:
		return part{s.pick("Take no action on them.|This is a survey, so change nothing."), noCalls}, "None"
	case 1:
		return part{
			s.fill("Call `$notify` once for each $owner that has a selected $item."),
			s.fill(`[("$notify", {"$owner": r["$owner_ref"]}) for r in one_each(chosen)]`),
		}, s.fill(`"$notify"`)
	case 2, 3:
		steps, test := world.Shuffled(s.r, []int{0, 1, 2, 3}), s.test()
		yes, _ := s.step(steps[0])
		no, _ := s.step(steps[1])
		return part{
			fmt.Sprintf("%sif %s then %s; if not, %s.", each, test.prose, yes.prose, no.prose),
			fmt.Sprintf("[%s if %s else %s for r in chosen]", yes.code, test.code, no.code),
		}, "None"
	case 4:
		steps := world.Shuffled(s.r, []int{0, 1, 2, 3})
		first, tool := s.step(steps[0])
		second, _ := s.step(steps[1])
		return part{
			fmt.Sprintf("%s%s, and also %s.", each, first.prose, second.prose),
			fmt.Sprintf("[c for r in chosen for c in [%s, %s]]", first.code, second.code),
		}, tool
	}
	step, tool := s.step(s.r.Intn(4))
	return part{each + step.prose + ".", "[" + step.code + " for r in chosen]"}, tool
}

// step is one call for the item r, with the tool's name as code.
func (s *shape) step(which int) (_ part, tool string) {
	s.kind = append(s.kind, fmt.Sprint("step", which))
	var prose, more string
	switch which {
	case 0, 1:
		tool, prose = s.word(fmt.Sprint("act", which)), s.word(fmt.Sprint("verb", which))+" it"
	case 2:
		place, code := s.value("rand.pick(DESTINATIONS)")
		tool, prose, more = s.word("move"), s.fill("send it to the `$destination` %s", place), s.fill(`, "$destination": %s`, code)
	default:
		amount := s.amount()
		tool, prose, more = s.word("grant"), s.fill("give it as many $credit as %s", amount.prose), s.fill(`, "$quantity": %s`, amount.code)
	}
	return part{prose, s.fill(`(%q, {"$item": r["$id"]%s})`, tool, more)}, fmt.Sprintf("%q", tool)
}

func (s *shape) amount() part {
	fields := world.Shuffled(s.r, []string{s.word("number0"), s.word("number1"), s.word("number2")})
	a, b := fields[0], fields[1]
	switch s.oneOf("amount", 5) {
	case 0:
		prose, n := s.number("rand.int(2, 5)")
		return part{fmt.Sprintf("its `%s` times %s", a, prose), fmt.Sprintf("r[%q] * %s", a, n)}
	case 1:
		return part{fmt.Sprintf("its `%s` plus its `%s`", a, b), fmt.Sprintf("r[%q] + r[%q]", a, b)}
	case 2:
		return part{fmt.Sprintf("the gap between its `%s` and its `%s`, as a positive number", a, b), fmt.Sprintf("abs(r[%q] - r[%q])", a, b)}
	case 3:
		return part{s.fill("the lesser of its `%s` and the `$owner_number` of its $owner", a), s.fill(`min(r[%q], owner(r)["$owner_number"])`, a)}
	}
	return part{fmt.Sprintf("its `%s`", a), fmt.Sprintf("r[%q]", a)}
}

// report asks for one or two facts. A survey always lists its items, since a
// count alone could be guessed.
func (s *shape) report(survey bool) part {
	field := s.anyNumber()
	facts := []part{
		{"the `$id` of every selected $item", `[r["$id"] for r in chosen]`},
		{"how many $items you selected", "len(chosen)"},
		{"how many $items in the whole list you did not select", "len(rows) - len(chosen)"},
		{"the total `" + field + "` of the selected $items", fmt.Sprintf("sum([r[%q] for r in chosen])", field)},
		{"the highest `" + field + "` among the selected $items", fmt.Sprintf("max([r[%q] for r in chosen])", field)},
		{"the `$id` of the selected $item with the lowest `" + field + "`", fmt.Sprintf(`ranked(chosen, %q, False)[0]["$id"]`, field)},
		{"the `$owner_ref` of every selected $item", `[r["$owner_ref"] for r in one_each(chosen)]`},
	}
	asked := world.Shuffled(s.r, []int{0, 1, 2, 3, 4, 5, 6})[:1+s.r.Intn(2)]
	if survey && !slices.Contains(asked, 0) {
		asked[0] = 0
	}
	var proses, codes []string
	for i, which := range asked {
		s.kind = append(s.kind, fmt.Sprint("fact", which))
		label := s.coin() + []string{"_line", "_entry"}[i]
		proses = append(proses, s.fill("as `%s`, %s", label, facts[which].prose))
		codes = append(codes, s.fill("%q: %s", label, facts[which].code))
	}
	return part{s.pick("Report, |When you are done, give, |Your answer must state, ") + strings.Join(proses, "; and ") + ".", "{" + strings.Join(codes, ", ") + "}"}
}
