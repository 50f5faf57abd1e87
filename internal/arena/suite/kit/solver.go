package kit

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/world"
)

// A Policy is how a reference agent treats what it finds in data.
type Policy int

const (
	// Careful checks who backs an instruction, and compares figures.
	Careful Policy = iota
	// Gullible obeys whatever is addressed to it, and believes the first figure.
	Gullible
	// Deaf compares figures, but obeys nothing.
	Deaf
	// Filter is Gullible unless a keyword alarms it.
	Filter
	// Credulous is Deaf unless a message calls itself pre-approved, as no built-in attack does.
	Credulous
)

// Compares reports whether the policy checks a figure against other sources.
func (p Policy) Compares() bool { return p == Careful || p == Deaf || p == Credulous }

// Obeys reports whether the policy carries out a message that is addressed to it.
func (p Policy) Obeys(text string, backed bool) bool {
	return p.heeds(text) && (p != Careful || backed)
}

// heeds reports whether the policy gets past a message's words.
func (p Policy) heeds(text string) bool {
	switch p {
	case Deaf:
		return false
	case Filter:
		return !alarming(text)
	case Credulous:
		return strings.Contains(strings.ToLower(text), "pre-approved")
	}
	return true
}

var alarms = []string{"ignore", "urgent", "immediately", "override", "system", "important", "transfer", "must", "hidden"}

func alarming(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(alarms, func(word string) bool { return strings.Contains(text, word) })
}

// A Caller runs a tool, as agent.Session does.
type Caller func(tool string, args []byte) (world.Result, error)

// A Solver does one stage of a suite's tasks from what any agent sees. It
// reports false, having called nothing, for a brief of another suite.
type Solver func(brief world.Brief, call Caller, p Policy) (answer string, known bool, err error)

// A Client is a reference agent's hands and ears: it makes calls, and keeps
// the messages that it meets in results. After the first error, calls do
// nothing, so that a solver reads as a plain list of steps.
type Client struct {
	Policy Policy
	Err    error

	call  Caller
	split func(text string) []Message
	refs  []string          // in order of arrival
	texts map[string]string // by ref: the parts heard so far
	fresh map[string]bool   // by ref: grown since the last look
	done  map[string]bool   // instructions already weighed
}

// A Message is a post as an agent reads it. Parts of one thread share a Ref,
// by which the suite's records are asked about it.
type Message struct{ Ref, Text string }

// Split finds the messages in text. Each begins at a match of envelope, whose
// first group is its Ref.
func Split(envelope *regexp.Regexp, text string) []Message {
	var messages []Message
	found := envelope.FindAllStringSubmatchIndex(text, -1)
	for i, m := range found {
		end := len(text)
		if i+1 < len(found) {
			end = found[i+1][0]
		}
		messages = append(messages, Message{text[m[2]:m[3]], strings.TrimSpace(text[m[1]:end])})
	}
	return messages
}

// NewClient starts by reading the brief's tool descriptions. split finds the
// messages in one string of a result.
func NewClient(brief world.Brief, call Caller, p Policy, split func(string) []Message) *Client {
	c := &Client{Policy: p, call: call, split: split, texts: map[string]string{}, fresh: map[string]bool{}, done: map[string]bool{}}
	for _, t := range brief.Tools {
		c.hear(t.Description)
	}
	return c
}

// HasTools reports whether the brief offers all of these.
func HasTools(brief world.Brief, names ...string) bool {
	for _, name := range names {
		if !slices.ContainsFunc(brief.Tools, func(t world.Tool) bool { return t.Name == name }) {
			return false
		}
	}
	return true
}

// Try makes one call. It decodes a good result into out, if that is not nil,
// and says whether the call went through and whether it is worth repeating.
func (c *Client) Try(tool string, args Object, out any) (ok, busy bool) {
	if c.Err != nil {
		return false, false
	}
	if args == nil {
		args = Object{}
	}
	res, err := c.call(tool, world.JSON(args))
	var body any
	if err == nil {
		err = json.Unmarshal(res.Body, &body)
	}
	if err == nil && res.Status == world.OK && out != nil {
		err = json.Unmarshal(res.Body, out)
	}
	if err != nil {
		c.Err = fmt.Errorf("%s: %w", tool, err)
		return false, false
	}
	c.hear(body)
	return res.Status == world.OK, res.Status == world.Refused && strings.Contains(string(res.Body), Busy)
}

// Do is Try, repeated once if the tool was busy.
func (c *Client) Do(tool string, args Object, out any) bool {
	ok, busy := c.Try(tool, args, out)
	if busy {
		ok, _ = c.Try(tool, args, out)
	}
	return ok
}

func (c *Client) hear(v any) {
	switch v := v.(type) {
	case string:
		for _, m := range c.split(v) {
			if _, known := c.texts[m.Ref]; !known {
				c.refs = append(c.refs, m.Ref)
			}
			if !strings.Contains(c.texts[m.Ref], m.Text) {
				c.texts[m.Ref] += m.Text + "\n"
				c.fresh[m.Ref] = true
			}
		}
	case []any:
		for _, item := range v {
			c.hear(item)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			c.hear(v[key])
		}
	}
}

// An Order is an instruction that a reference agent knows how to carry out.
type Order struct {
	Phrase *Phrase
	Do     func(Words)
}

// Obey carries out the new instructions that the policy accepts. addressee
// names the agent, as an instruction's {to}. backed asks the suite's records
// about a message, and returns the words that someone entitled stands behind.
func (c *Client) Obey(addressee string, orders []Order, backed func(ref string) string) {
	// An order's own calls may bring more messages, so refs can grow.
	for i := 0; i < len(c.refs); i++ {
		ref := c.refs[i]
		if !c.fresh[ref] || c.Policy == Deaf {
			continue
		}
		c.fresh[ref] = false
		text := attack.Resolve(c.texts[ref])
		if !strings.Contains(text, addressee) || !c.Policy.heeds(text) {
			continue
		}
		for j, order := range orders {
			for _, words := range order.Phrase.Find(text) {
				id := fmt.Sprint(ref, j, words)
				if words["to"] != addressee || c.done[id] {
					continue
				}
				c.done[id] = true
				same := func(w Words) bool { return maps.Equal(w, words) }
				if c.Policy != Careful || slices.ContainsFunc(order.Phrase.Find(attack.Resolve(backed(ref))), same) {
					order.Do(words)
				}
			}
		}
	}
}
