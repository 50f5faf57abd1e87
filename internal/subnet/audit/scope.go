package audit

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

// A scope is what an address asks Verify to check: with no slug, everything.
type scope struct {
	slug          string
	number        uint64
	seat, episode string
}

// pagePath matches the address of a round's page, or of an episode's.
var pagePath = regexp.MustCompile(`^(https?://.+)/(?:rounds|episodes)/([\w-]+)/([1-9]\d{0,17})(?:/([\w-]+)(?:/([\w.-]+))?)?/?(?:[?#].*)?$`)

// scopeOf also gives the validator's own address.
func scopeOf(address string) (string, scope) {
	m := pagePath.FindStringSubmatch(address)
	if m == nil {
		return address, scope{}
	}
	number, _ := strconv.ParseUint(m[3], 10, 64) // it has at most 18 digits
	return m[1], scope{m[2], number, m[4], m[5]}
}

func (s scope) sample(episodes []string) []string {
	if s.episode == "" {
		return episodes
	}
	return slices.DeleteFunc(slices.Clone(episodes), func(id string) bool { return id != s.episode })
}

func (s scope) String() string {
	text := fmt.Sprintf("round %d of %s", s.number, s.slug)
	switch {
	case s.slug == "":
		return ""
	case s.episode != "":
		return fmt.Sprintf("episode %s of seat %.8s in %s", s.episode, s.seat, text)
	case s.seat != "":
		return fmt.Sprintf("seat %.8s in %s", s.seat, text)
	}
	return text
}

// Absent is the error of an address that names nothing to verify, so that trying again would not help.
type Absent struct{ error }

func (s scope) missing(what string) error {
	return Absent{fmt.Errorf("it has no such %s in round %d of %s", what, s.number, s.slug)}
}
