package rules_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"skillforest/internal/arena/score"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/rules"
)

func read(t *testing.T, text string) (*rules.Rules, error) {
	path := filepath.Join(t.TempDir(), "rules.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return rules.Read(t.Context(), path, func(string) *rules.Challenge { return rules.DefaultChallenge() })
}

const small = "netuid = 1\n[challenges.skills]\npercent = 37.5\n"

func TestAFileIsFilledWithDefaultsAndPinned(t *testing.T) {
	r, err := read(t, small+"[challenges.skills.pay]\nrule = 'winner'\nmargin = 0.05\n[challenges.skills.limits]\ncalls = 9\n")
	if err != nil {
		t.Fatal(err)
	}
	c := r.Challenges["skills"]
	if c.Percent != 37_500_000 || c.Pay.Rule != reward.Winner || c.Pay.Margin != score.One/20 || c.Pay.FullTasks != 250 ||
		c.Limits.Calls != 9 || c.Limits.Processes == 0 || len(c.Suites) != 4 || c.Suites[0].Version == "" || r.RoundBlocks != 7200 {
		t.Errorf("got %+v with %+v", r, c)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	const suite = "[[challenges.skills.suites]]\n"
	for text, want := range map[string]string{
		small + "trails = 2":                                                 `did you mean "trials"`,
		small + "[challenges.other]\npercent = 70":                           "add up to 107.5",
		small + "[challenges.skills.limits]\ntimeout_ms = 9_999_999_999_999": "limits: each must be",
		small + "[challenges.other]\npercent = 'most'":                       "rules.toml:5",
		small + "[challenges.Other]\npercent = 1":                            "cannot name a challenge",
		small + "[challenges.skills.pay]\nrule = 'rank'":                     "challenges.skills: pay: rule",
		small + suite + "name = 'tradeing'":                                  "no built-in suite",
		small + suite + "path = 'gone'":                                      "gone",
		small + suite + "name='trading'\n" + suite + "name='trading'":        "two suites named trading",
		"image = 'python:3'\n" + small:                                       "not pinned",
		"validators = ['5abc']\n" + small:                                    "not a Bittensor address",
		"netuid = 1":                                                         "0 challenges",
	} {
		if _, err := read(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestAHistoryIsTracedFromTheOwnersAnnouncement(t *testing.T) {
	owner, stranger := wallet.FromSeed([32]byte{1}), wallet.FromSeed([32]byte{2})
	r, _ := read(t, small)
	first, _ := rules.Sign(owner, r)
	r.Previous, r.FromBlock = first.Digest(), 100
	second, _ := rules.Sign(owner, r)
	forged, _ := rules.Sign(stranger, r)
	held := map[string][]byte{first.Digest(): first.Document.JSON(), second.Digest(): second.Document.JSON(), forged.Digest(): forged.Document.JSON()}
	trace := func(by account.ID, s rules.Signed) (rules.History, error) {
		return rules.Trace(commitment.Board{
			Subnet: chain.Subnet{Netuid: 1, OwnerHotkey: owner.ID()},
			Posted: map[account.ID]commitment.Posted{by: {Commitment: commitment.Commitment{Rules: s.Announcement("")}}},
		}, func(digest string) ([]byte, error) { return held[digest], nil })
	}
	h, err := trace(owner.ID(), second)
	if err != nil {
		t.Fatal(err)
	}
	before, _ := h.At(99)
	after, _ := h.At(100)
	if before.Digest() != first.Digest() || after.Digest() != second.Digest() {
		t.Error("the rules do not change at their block")
	}
	if _, err := trace(stranger.ID(), forged); !errors.Is(err, rules.ErrNone) {
		t.Errorf("a stranger's announcement: %v", err)
	}
	if _, err := trace(owner.ID(), forged); err == nil {
		t.Error("a stranger's signature passed")
	}
	held[first.Digest()] = forged.Document.JSON()
	if _, err := trace(owner.ID(), second); err == nil {
		t.Error("a swapped document passed")
	}
}

func TestRoundsAreNumberedThroughChangesOfRules(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var h rules.History
		for range rapid.IntRange(1, 4).Draw(t, "rules") {
			h = append(h, rules.Signed{Rules: &rules.Rules{FromBlock: rapid.Uint64Range(0, 60).Draw(t, "from"), RoundBlocks: rapid.Uint64Range(1, 20).Draw(t, "blocks")}})
		}
		var n uint64
		for block := uint64(1); block < 100; block++ {
			if s, ok := h.At(block - 1); ok && (block-s.FromBlock)%s.RoundBlocks == 0 {
				if n++; h.Round(n).Close != block || h.Round(n).Rules.Rules != s.Rules {
					t.Fatalf("round %d closes at %d, want %d", n, h.Round(n).Close, block)
				}
			}
			if h.Closed(block) != n {
				t.Fatalf("%d rounds closed by block %d, want %d", h.Closed(block), block, n)
			}
		}
	})
}

func TestASuiteIsPublishedOnlyOnceNoRoundCanUseIt(t *testing.T) {
	with := func(from uint64, suites ...rules.Suite) rules.Signed {
		return rules.Signed{Rules: &rules.Rules{FromBlock: from, RoundBlocks: 10, Challenges: map[string]*rules.Challenge{"c": {Suites: suites}}}}
	}
	h := rules.History{
		with(0, rules.Suite{Digest: "rotated", UntilBlock: 50}, rules.Suite{Digest: "dropped"}, rules.Suite{Digest: "kept"}, rules.Suite{Digest: "unused", FromBlock: 500}),
		with(100, rules.Suite{Digest: "kept"}),
	}
	for digest, from := range map[string]uint64{"rotated": 60, "dropped": 111} {
		if h.Retired(digest, from-1) || !h.Retired(digest, from) {
			t.Errorf("%s does not retire at block %d", digest, from)
		}
	}
	for _, digest := range []string{"kept", "unused", "unknown"} {
		if h.Retired(digest, 1000) {
			t.Errorf("%s is retired", digest)
		}
	}
}

// testdata/format-1.json stands for what owners have signed. Never regenerate it.
func TestFormat1(t *testing.T) {
	data, err := os.ReadFile("testdata/format-1.json")
	if err != nil {
		t.Fatal(err)
	}
	if s, err := rules.Open(data); err != nil || s.Challenges["skills"].Percent != 37_500_000 {
		t.Errorf("got %+v, %v", s.Rules, err)
	}
}
