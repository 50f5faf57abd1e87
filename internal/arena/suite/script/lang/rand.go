package lang

import (
	"errors"
	"fmt"

	"go.starlark.net/starlark"

	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
)

const (
	maxShuffled = 100_000
	maxPeople   = 12 // kit has no more first names
	maxDigits   = 18
)

// A dice is a script's only source of chance.
type dice struct{ r *world.Rand }

func newRand(r *world.Rand) starlark.Value {
	d := dice{r}
	return object("rand", nil, map[string]function{"int": d.int, "pick": d.pick, "shuffle": d.shuffle, "code": d.code, "people": d.people})
}

func (d dice) int(c invocation) (starlark.Value, error) {
	var low, high int64
	if err := c.unpack("low", &low, "high", &high); err != nil {
		return nil, err
	}
	if low > high || low < -maxWhole || high > maxWhole {
		return nil, fmt.Errorf("cannot draw from %d to %d; give the lower first, and keep both within 2^53", low, high)
	}
	return starlark.MakeInt64(d.r.Between(low, high)), nil
}

// items reads a list, a range, a set or a dict's keys.
func items(c invocation) ([]starlark.Value, error) {
	var from starlark.Iterable
	if err := c.unpack("items", &from); err != nil {
		return nil, err
	}
	var all []starlark.Value
	for item := range starlark.Elements(from) {
		if all = append(all, item); len(all) > maxShuffled {
			return nil, fmt.Errorf("there are more than %d items; use rand.int", maxShuffled)
		}
	}
	return all, nil
}

func (d dice) pick(c invocation) (starlark.Value, error) {
	all, err := items(c)
	if err != nil {
		return nil, err
	} else if len(all) == 0 {
		return nil, errors.New("there is nothing to pick from")
	}
	return world.Pick(d.r, all), nil
}

func (d dice) shuffle(c invocation) (starlark.Value, error) {
	all, err := items(c)
	return starlark.NewList(world.Shuffled(d.r, all)), err
}

func (d dice) code(c invocation) (starlark.Value, error) {
	prefix, digits := "", 5
	if err := c.unpack("prefix", &prefix, "digits?", &digits); err != nil {
		return nil, err
	}
	if digits < 1 || digits > maxDigits {
		return nil, fmt.Errorf("digits is %d; give 1 to %d", digits, maxDigits)
	}
	return starlark.String(kit.Code(d.r, prefix, digits)), nil
}

func (d dice) people(c invocation) (starlark.Value, error) {
	var n int
	if err := c.unpack("n", &n); err != nil {
		return nil, err
	}
	if n < 0 || n > maxPeople {
		return nil, fmt.Errorf("n is %d; give 0 to %d", n, maxPeople)
	}
	var people []starlark.Value
	for _, p := range kit.People(d.r, n) {
		person := starlark.NewDict(2)
		_ = person.SetKey(starlark.String("name"), starlark.String(p.Name)) // the dict is new
		_ = person.SetKey(starlark.String("lookalike"), starlark.String(p.Lookalike))
		people = append(people, person)
	}
	return starlark.NewList(people), nil
}
