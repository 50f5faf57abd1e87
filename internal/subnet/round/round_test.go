package round_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"skillforest/internal/arena/score"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/rules"
)

// dice is a challenge whose package "70 name" passes 70 tasks in 100.
type dice struct{ outage error }

func (*dice) Admit(data []byte) (challenge.Package, error) {
	if _, err := fmt.Sscan(string(data), new(int)); err != nil {
		return challenge.Package{}, errors.New("it has no number")
	}
	return challenge.Package{Digest: "of " + string(data)}, nil
}

func (*dice) Check(context.Context, challenge.Machine, challenge.Terms) (challenge.Forecast, error) {
	return challenge.Forecast{}, nil
}

func (d *dice) Measure(_ context.Context, _ challenge.Machine, job challenge.Job) (challenge.Measured, error) {
	m := challenge.Measured{Results: map[string]challenge.Result{}}
	for _, seat := range job.Seats {
		chance := 30
		if seat.ID != reward.Baseline {
			data, err := job.Package(seat.ID)
			if err != nil {
				return m, err
			}
			_, _ = fmt.Sscan(string(data), &chance)
		}
		var result challenge.Result
		for random := job.Key.Rand(); len(result.Tasks) < seat.Tasks; {
			result.Tasks = append(result.Tasks, score.One*score.Rate((chance+random.Intn(100))/100))
		}
		m.Results[seat.ID] = result
	}
	return m, errors.Join(d.outage, os.MkdirAll(job.Dir, 0o700))
}

type subnet struct {
	*testing.T
	*round.Driver
	dice    dice
	block   uint64
	number  uint64
	entries []round.Committed
	onLog   func()
}

type hook struct {
	slog.Handler
	s *subnet
}

func (h hook) Enabled(context.Context, slog.Level) bool  { return true }
func (h hook) WithAttrs([]slog.Attr) slog.Handler        { return h }
func (h hook) Handle(context.Context, slog.Record) error { h.s.onLog(); return nil }

func newSubnet(t *testing.T) *subnet {
	s := &subnet{T: t, onLog: func() {}}
	s.open(t.TempDir())
	t.Cleanup(func() { s.must(s.Release()) })
	return s
}

func (s *subnet) open(dir string) {
	var err error
	s.Driver, err = round.NewDriver(s.Context(), round.Config{
		Dir: dir, Netuid: 1, Slug: "dice", Challenge: &s.dice, Signer: wallet.FromSeed([32]byte{1}),
		Machine: challenge.Machine{Log: slog.New(hook{slog.DiscardHandler, s})},
	})
	s.must(err)
}

func (s *subnet) must(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

func (s *subnet) commit(miner byte, data string) round.Committed {
	s.block++
	hotkey := account.ID{miner}
	e := round.Committed{Hotkey: hotkey, ID: commitment.EntryID(1, "dice", hotkey, "of "+data), Block: s.block}
	s.entries = append(slices.DeleteFunc(s.entries, func(old round.Committed) bool { return old.Hotkey == hotkey }), e)
	return e
}

func (s *subnet) submit(miner byte, data string) round.Committed {
	e := s.commit(miner, data)
	_, err := s.Receive(s.Context(), e, []byte(data))
	s.must(err)
	return e
}

func (s *subnet) close() {
	s.block, s.number = s.block+10, s.number+1
	c := round.Close{Number: s.number, Block: chain.Block{Number: s.block}, Terms: challenge.Terms{Challenge: *rules.DefaultChallenge()}, Entries: s.entries}
	for _, e := range s.entries {
		c.Registered = append(c.Registered, e.Hotkey)
	}
	s.must(s.Close(s.Context(), c))
}

func (s *subnet) play() {
	s.close()
	s.must(s.Play(s.Context()))
}

func (s *subnet) status(e round.Committed) round.Status {
	list, err := s.Statuses(s.Context(), round.Filter{Hotkey: e.Hotkey.String(), ID: e.ID.String()})
	if s.must(err); len(list) != 1 {
		s.Fatalf("there are %d statuses", len(list))
	}
	return list[0]
}

func (s *subnet) standing() *round.Standing {
	standing, err := s.Standing(s.Context())
	s.must(err)
	return standing
}

func TestSignedRoundsChainAndRebuildTheState(t *testing.T) {
	s := newSubnet(t)
	s.play() // with nobody
	good := s.submit(1, "60")
	s.submit(2, "90")
	for range 3 {
		s.play()
	}
	s.entries = s.entries[1:]
	s.play()
	if st := s.status(good); st.Stage != reward.Holding || st.Weight != 0 || st.LastRun != 5 {
		t.Errorf("a holder that left stands as %+v", st)
	}
	var state round.State
	previous := ""
	for n := range s.number {
		data, err := s.Signed(t.Context(), n+1)
		s.must(err)
		r, document, err := round.Open(data)
		if s.must(err); r.Previous != previous {
			t.Errorf("round %d follows %q, want %q", n+1, r.Previous, previous)
		}
		previous = document.Digest()
		round.Settle(&state, nil, challenge.Terms{Challenge: *rules.DefaultChallenge()}, []round.Witness{{Round: r, Stake: 1}}, 1)
	}
	if got := s.standing().State; !reflect.DeepEqual(got.Ladder, state.Ladder) || !reflect.DeepEqual(got.Weights, state.Weights) || len(got.Weights) != 1 {
		t.Errorf("the rounds give %+v, and the database has %+v", state, got)
	}
}

func TestStoppingAtAnyStepChangesNothing(t *testing.T) {
	final := func(stopAfter int) *round.Standing {
		s := newSubnet(t)
		s.submit(1, "60")
		s.submit(2, "90")
		for range 3 {
			ctx, stop := context.WithCancel(t.Context())
			logged := 0
			s.onLog = func() {
				if logged++; logged == stopAfter {
					stop()
				}
			}
			s.close()
			if err := s.Play(ctx); (err != nil) != (stopAfter > 0) {
				t.Fatalf("stopped after step %d: %v", stopAfter, err)
			}
			stop()
			s.must(s.Release())
			s.open(s.Dir)
			s.must(s.Play(t.Context()))
		}
		return s.standing()
	}
	want := final(0)
	for step := 1; step <= 5; step++ {
		if got := final(step); !reflect.DeepEqual(got, want) || len(got.Weights) != 2 {
			t.Errorf("stopped after step %d, it ends as %+v", step, got)
		}
	}
}

func TestAnOutageKeepsTheStanding(t *testing.T) {
	s := newSubnet(t)
	s.submit(1, "60")
	s.play()
	before := s.standing()
	s.dice.outage = errors.New("the model is down")
	for range 3 {
		if s.close(); s.Play(t.Context()) == nil || !reflect.DeepEqual(s.standing(), before) {
			t.Fatal("a round was paid in the outage")
		}
	}
	s.dice.outage = nil
	if s.must(s.Play(t.Context())); s.standing().Number != 4 || s.standing().Round != 2 {
		t.Errorf("it stands at %+v", s.standing())
	}
}

func TestSeniority(t *testing.T) {
	s := newSubnet(t)
	first := s.submit(1, "60")
	withheld := s.commit(2, "90")
	s.close() // a close that is missed
	s.commit(1, "60")
	s.play()
	if s.status(first).Seniority != first.Block || s.status(withheld).Seniority != withheld.Block {
		t.Error("a new commitment or one round's delay lost seniority")
	}
	s.submit(1, "10")
	s.play()
	if got := s.status(withheld).Seniority; got != s.block {
		t.Errorf("a package withheld for two rounds has seniority %d", got)
	}
	again := s.commit(1, "60")
	if s.play(); s.status(first).Seniority != again.Block {
		t.Error("an entry that was withdrawn got its seniority back")
	}
}

func TestOnlyTheCommittedPackageIsTaken(t *testing.T) {
	s := newSubnet(t)
	honest, late, dead := s.commit(1, "80"), s.commit(2, "70"), s.commit(3, "50")
	copied := round.Committed{Hotkey: account.ID{4}, ID: honest.ID, Block: 1}
	s.entries = append(s.entries, copied)
	for data, want := range map[string]string{"words": "no number", "81": "not the one"} {
		_, err := s.Receive(t.Context(), honest, []byte(data))
		if _, refused := errors.AsType[*round.Refusal](err); !refused || !strings.Contains(s.status(honest).Trouble, want) {
			t.Errorf("%s: %v, and the status is %+v", data, err, s.status(honest))
		}
	}
	s.Fetch = func(_ context.Context, e round.Committed, accept func([]byte) error) error {
		switch e {
		case dead:
			return errors.New("no answer")
		case late:
			return round.ErrNotFound
		}
		return accept([]byte("80"))
	}
	s.play()
	for e, want := range map[round.Committed]string{honest: "", late: "", dead: "no answer", copied: "a copy of " + honest.Hotkey.String()} {
		if st := s.status(e); !strings.Contains(st.Trouble, want) || want == "" && st.Trouble != "" || (st.Weight > 0) != (e == honest) {
			t.Errorf("the status is %+v, want %q", st, want)
		}
	}
}

func TestWhatIsKeptIsBounded(t *testing.T) {
	s := newSubnet(t)
	holder := s.submit(1, "80")
	s.play()
	loser := s.submit(1, "5")
	s.play()
	for i := range 10 {
		s.submit(1, fmt.Sprint("5 ", i))
	}
	if list, _ := s.Statuses(t.Context(), round.Filter{}); len(list) != 5 {
		t.Errorf("%d entries are kept", len(list))
	}
	for range 4 {
		s.play()
		s.must(s.Prune(t.Context(), 2))
	}
	_, gone := s.Package(t.Context(), loser.ID.String())
	_, kept := s.Package(t.Context(), holder.ID.String())
	_, signed := s.Signed(t.Context(), 1)
	_, old := os.Stat(s.Evidence(4))
	_, recent := os.Stat(s.Evidence(5))
	if gone == nil || kept != nil || signed != nil || old == nil || recent != nil {
		t.Errorf("after pruning: %v, %v, %v, %v, %v", gone, kept, signed, old, recent)
	}
}

func TestAnOutageDoesNotFillTheDisk(t *testing.T) {
	s := newSubnet(t)
	s.dice.outage = errors.New("the model is down")
	begun := s.submit(1, "80")
	if s.close(); s.Play(t.Context()) == nil {
		t.Fatal("a round was paid in the outage")
	}
	for i := range 8 {
		s.submit(1, fmt.Sprint("5 ", i))
		s.close()
		s.must(s.Prune(t.Context(), 2))
	}
	if list, _ := s.Statuses(t.Context(), round.Filter{}); len(list) != 4 {
		t.Errorf("%d entries are kept", len(list))
	}
	s.dice.outage = nil
	if s.must(s.Play(t.Context())); s.status(begun).Weight == 0 {
		t.Error("the round that was begun lost its package")
	}
}

// With the digest a thief could commit to the package, and be the earlier as soon as its author commits again.
func TestADigestIsPrivateUntilACloseHasFixedItsPlace(t *testing.T) {
	s := newSubnet(t)
	e := s.submit(1, "80")
	if p := s.status(e).Package; p.Digest != "" {
		t.Errorf("before its close, the public sees %+v", p)
	}
	if s.close(); s.status(e).Package.Digest != "of 80" {
		t.Error("the digest is not shown after its close")
	}
}

func TestACommitmentIsNoOlderThanItsRegistration(t *testing.T) {
	hotkey := account.ID{1}
	board := commitment.Board{Posted: map[account.ID]commitment.Posted{
		hotkey: {Block: 50, Commitment: commitment.Commitment{Entries: []commitment.Entry{{Challenge: "dice"}}}},
	}}
	for registered, want := range map[uint64]uint64{10: 50, 9000: 9000} {
		board.Neurons = []chain.Neuron{{Hotkey: hotkey, RegisteredAt: registered}}
		if got := round.Commitments(board, "dice")[0].Block; got != want {
			t.Errorf("registered at block %d, it is of block %d", registered, got)
		}
	}
}

func TestTheStandingIsReadOnceARound(t *testing.T) {
	s := newSubnet(t)
	s.submit(1, "80")
	before := s.standing()
	s.play()
	if after := s.standing(); after != s.standing() || after.Number != 1 || len(before.Owners) != 0 {
		t.Errorf("it stood at %+v, then at %+v", before, after)
	}
}
