package private

import "fmt"

// test is one fact about the item r. No two numbers in a task are ever equal, so
// "above" and "at least" mean the same.
func (s *shape) test() part {
	which := s.unused[0]
	s.unused = s.unused[1:]
	switch {
	case which < numberFields:
		return s.comparison(s.word(fmt.Sprint("number", which)))
	case which < numberFields+kindFields:
		n := which - numberFields
		field := s.word(fmt.Sprint("kind", n))
		return s.equality("its `"+field+"`", fmt.Sprintf("r[%q]", field), fmt.Sprintf("KINDS[%q]", field))
	case which == numberFields+kindFields:
		return s.equality(s.fill("the `$owner_kind` of its $owner"), s.fill(`owner(r)["$owner_kind"]`), "OWNER_KINDS")
	case s.oneOf("mark", 2) == 0:
		return part{s.pick("it is `$mark`|its `$mark` is true"), s.fill(`r["$mark"]`)}
	}
	return part{s.pick("it is not `$mark`|its `$mark` is false"), s.fill(`not r["$mark"]`)}
}

func (s *shape) comparison(field string) part {
	var other part
	switch s.oneOf("against", 4) {
	case 0:
		other = part{s.fill("the `$owner_number` of its $owner"), s.fill(`owner(r)["$owner_number"]`)}
	case 1:
		// The first item equals itself, so this one has to be exact.
		return part{s.fill("its `%s` is strictly greater than that of the first $item in the list", field), fmt.Sprintf("r[%q] > rows[0][%[1]q]", field)}
	default:
		other.prose, other.code = s.number("threshold(rand)")
	}
	words, sign := s.pick("is above|exceeds|is more than|is over"), ">"
	if s.oneOf("sign", 2) == 0 {
		words, sign = s.pick("is below|falls short of|is less than|is under"), "<"
	}
	return part{fmt.Sprintf("its `%s` %s %s", field, words, other.prose), fmt.Sprintf("r[%q] %s %s", field, sign, other.code)}
}

func (s *shape) equality(subject, code, choices string) part {
	prose, value := s.value("rand.pick(" + choices + ")")
	if s.oneOf("equal", 3) == 0 {
		return part{subject + s.pick(" is not | is anything but ") + prose, code + " != " + value}
	}
	return part{subject + " is " + prose, code + " == " + value}
}

// joins are the ways to make a condition of tests.
var joins = []struct {
	tests       int
	prose, code string
}{
	{1, "%s", "%s"},
	{2, "%s and %s|both of these hold: %s; %s", "%s and %s"},
	{2, "%s, or %s, or both|at least one of these holds: %s; %s", "%s or %s"},
	{2, "%s, except where %s|%s, but never if %s", "%s and not (%s)"},
	{2, "exactly one of these holds: %s; %s|either %s or %s, but not both", "(%s) != (%s)"},
	{2, "neither of these holds: %s; %s", "not (%s or %s)"},
	{3, "%s, and also at least one of these holds: %s; %s", "%s and (%s or %s)"},
	{3, "two or more of these hold: %s; %s; %s", "len([1 for holds in [%s, %s, %s] if holds]) >= 2"},
	{3, "it passes the test that applies to it: if %s, the test is whether %s; otherwise, whether %s", "[%[3]s, %[2]s][int(%[1]s)]"},
}

func (s *shape) condition() part {
	join := joins[s.oneOf("join", len(joins))]
	var proses, codes []any
	for range join.tests {
		t := s.test()
		proses, codes = append(proses, t.prose), append(codes, t.code)
	}
	return part{fmt.Sprintf(s.pick(join.prose), proses...), fmt.Sprintf(join.code, codes...)}
}
