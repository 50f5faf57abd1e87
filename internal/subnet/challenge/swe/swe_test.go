package swe

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/codetask"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/rules"
)

func TestMarksFollowTheAnswer(t *testing.T) {
	const (
		head = "def total(items, limit):\n"
		body = "    kept = [i.price for i in items if i.price < limit]\n    if not kept:\n        return 0\n    return sum(kept) * 2 - max(kept)\n"
	)
	added := func(file, source string) runs {
		before, _, _ := strings.Cut(source, "\n")
		r, _ := runsOf(filetree.Tree{file: {Data: []byte(before + "\n    raise NotImplementedError\n")}}, filetree.Tree{file: {Data: []byte(source)}})
		return r
	}
	original := added("shop.py", head+body).marks()
	if want := "b7313c6807258f174d670973297fb4b9302cd595316e6a6dfb0a64a61132bf75b7b4703fa180a6d6"; original != want {
		t.Errorf("the marks are %s, and books hold %s", original, want)
	}
	var padding string
	for i := range 200 {
		padding += fmt.Sprintf("unused_%d = %[1]d\n", i)
	}
	for name, c := range map[string]struct {
		source string
		like   bool
	}{
		"renamed":     {strings.NewReplacer("kept", "größe", "price", "cost", "total", "f", "limit", "most").Replace(head + body), true},
		"reformatted": {head + strings.NewReplacer("[", "[\r\n\t", " < ", "<", "return 0", "return (0);").Replace(body), true},
		"commented":   {head + "    '''Mine.'''\n" + strings.ReplaceAll(body, "\n", "  # a step\n"), true},
		"padded":      {head + body + padding, true},
		"another":     {head + "    kept = sorted(i.name for i in items)\n    while kept and len(kept) > limit:\n        kept.pop()\n    return kept\n", false},
	} {
		if r := added("src/other.py", c.source); r == nil || r.holds()(original) != c.like {
			t.Errorf("%s: %d runs, and like is not %v", name, len(r), c.like)
		}
	}
	if added("a.py", head+"    return 1\n") != nil {
		t.Error("an answer that every other holds is not trivial")
	}
}

// A subnet is three validators of equal weight.
type subnet struct {
	terms challenge.Terms
	book  reward.Book
	challenge.Pooled
}

func newSubnet(live ...reward.Entry) *subnet {
	s := &subnet{terms: challenge.Terms{Challenge: *rules.DefaultChallenge()}}
	tasks{}.Defaults(&s.terms.Challenge)
	s.terms.Settings["full_credit"], s.terms.Settings["pool_rounds"] = 1, 2
	state, reports := reward.State{Validators: map[string]reward.Validator{}}, []reward.Report{}
	for _, v := range []string{"0", "1", "2"} {
		state.Validators[v], reports = reward.Validator{Credibility: score.One}, append(reports, reward.Report{Validator: v, Stake: 1})
	}
	s.Live, s.Panel = live, state.Panel(reports)
	return s
}

type said = map[string]finding

// round takes each validator's findings by entry.
func (s *subnet) round(all ...said) {
	s.Number, s.Reports = s.Number+1, map[string]challenge.Measured{}
	for v, findings := range all {
		d := detail{Version: 1, Entries: map[string]report{}}
		for id, f := range findings {
			d.Entries[id] = report{Author: "cold " + id, Tasks: []finding{f}}
		}
		s.Reports[fmt.Sprint(v)] = challenge.Measured{Detail: world.JSON(d)}
	}
	s.book = tasks{}.Settle(s.terms, s.book, s.Pooled)
}

func (s *subnet) want(t *testing.T, id, note string, weight reward.Rate, seated bool) {
	t.Helper()
	line, _ := s.book.Line(id)
	seats := tasks{}.Seats(s.terms, s.book, s.Live)
	if !strings.Contains(line.Note, note) || line.Weight != weight || slices.Contains(seats, reward.Seat{ID: id, Tasks: 1}) != seated {
		t.Errorf("after round %d, %s has %+v, and the seats are %v", s.Number, id, line, seats)
	}
}

func entry(id string, block uint64) reward.Entry {
	return reward.Entry{ID: id, Hotkey: id, Block: block}
}

func sound(name string, solved int, like ...string) finding {
	return finding{Digest: name, Marks: "marks of " + name, Attempts: 4, Solved: solved, Like: like}
}

func TestMostOfThePanelDecides(t *testing.T) {
	s := newSubnet(entry("a", 1), entry("b", 2), entry("c", 3), entry("d", 4))
	leak := finding{Rejected: "leak"}
	s.round(
		said{"a": sound("a", 3), "b": leak, "c": sound("c", 3), "d": sound("d", 1)},
		said{"a": sound("a", 2), "b": leak, "c": {Digest: "c"}},
		said{"a": leak, "b": sound("b", 1), "c": {Rejected: "<b>a peer's own words</b>"}},
	)
	s.want(t, "a", "hard", score.One/4, false)
	s.want(t, "b", "leak", 0, false)
	s.want(t, "c", "seated again", 0, true)
	s.round(said{"c": sound("c", 3)}, said{"c": sound("c", 3)})
	s.want(t, "c", "hard", score.One/4, false)
	s.want(t, "d", "seated again", 0, true)
	s.Departed = []string{"c"}
	s.round()
	s.want(t, "a", "hard", 202_500, false)
	s.want(t, "c", "hard", 0, false)
	s.want(t, "d", "unmeasured", 0, false)

	if saved, err := os.ReadFile("testdata/ledger-1.json"); err != nil || strings.TrimSpace(string(saved)) != string(s.book.Own) {
		t.Errorf("the ledger is %s: %v", s.book.Own, err)
	}
	s.Live = nil
	for range 60 {
		s.round()
	}
	if l := codetask.LedgerOf(s.book); len(s.book.Lines) != 0 || len(l.Records) != 0 || len(l.Prints) != 2 {
		t.Errorf("only the prints are to be kept for good: %+v", l)
	}
}

func TestTheEarlierCommitmentWins(t *testing.T) {
	s := newSubnet(entry("copy", 2))
	both := func(findings said) { s.round(findings, findings) }
	both(said{"copy": sound("copy", 2)})
	s.want(t, "copy", "hard", score.One/2, false)

	s.Live = []reward.Entry{entry("original", 1), entry("copy", 2), entry("third", 3), entry("unnoticed", 4)}
	both(said{"original": sound("original", 2, "copy"), "third": {Digest: "third", Marks: "x", Like: []string{"copy"}}, "unnoticed": sound("original", 1)})
	s.want(t, "original", "hard", score.One/2, false)
	for _, id := range []string{"copy", "third", "unnoticed"} {
		if s.want(t, id, "duplicate", 0, false); codetask.LedgerOf(s.book).Records[id].Tasks[0].Pooled {
			t.Errorf("%s is in the pool", id)
		}
	}
}

func TestSecretsEarnLessThanOneHardTask(t *testing.T) {
	s, findings := newSubnet(entry("honest", 1)), said{"honest": sound("honest", 3)}
	for i := range 10 {
		id := fmt.Sprint("secret ", i)
		s.Live, findings[id] = append(s.Live, entry(id, 2)), sound(id, 0)
	}
	s.round(findings, findings)
	s.want(t, "honest", "hard", score.One/4, false)
	for id := range maps.Keys(findings) {
		if id != "honest" {
			s.want(t, id, "unsolved", score.One/100, false)
		}
	}
}

// One validator's Detail changes nothing that the others agree on.
func FuzzAPeersDetail(f *testing.F) {
	f.Add([]byte(`{"version":1,"entries":{"a":{"author":"x","tasks":[{"digest":"a","marks":"marks of a","attempts":9223372036854775807,"solved":1},{}]}}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		s, honest := newSubnet(entry("a", 1)), said{"a": sound("a", 2)}
		s.round(honest, honest)
		s.Reports["2"] = challenge.Measured{Detail: json.RawMessage(text)}
		s.book = tasks{}.Settle(s.terms, reward.Book{}, s.Pooled)
		s.want(t, "a", "hard", score.One/2, false)
	})
}
