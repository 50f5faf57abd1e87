package weights

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	. "skillforest/internal/bittensor/chain/chaintest"
	"skillforest/internal/bittensor/local"
	"skillforest/internal/store"
)

// A world is a full subnet: its owner, a validator, and miners at UIDs 2 and 3.
type world struct {
	*local.Chain
	t               *testing.T
	journal         store.Folder
	rich, validator account.Signer
	miners          [2]account.ID
}

func newWorld(t *testing.T, sealed bool) world {
	dir, settings := t.TempDir(), local.DefaultSettings()
	settings.CommitReveal, settings.WeightsRateLimit, settings.MaxUIDs, settings.ImmunityPeriod, settings.Tempo = sealed, 0, 4, 0, 100
	genesis := local.Genesis{Subnets: []local.NewSubnet{{OwnerColdkey: account.ID{1}, OwnerHotkey: account.ID{2}, Settings: settings}}}
	w := world{t: t, journal: store.Folder(filepath.Join(dir, "journal")), rich: NewKey(), validator: NewKey(), miners: [2]account.ID{{3}, {4}}}
	w.Chain = Must(local.Open(t.Context(), filepath.Join(dir, "chain.db"), genesis))(t)
	t.Cleanup(func() { w.Close() })
	w.ok(w.Faucet(t.Context(), w.rich.ID(), 2000*chain.TAO))
	w.register(w.validator.ID(), w.miners[0], w.miners[1])
	w.ok(w.Stake(t.Context(), 1, w.rich.ID(), w.validator.ID(), 1000*chain.TAO))
	w.step(100)
	return w
}

func (w world) ok(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w world) register(hotkeys ...account.ID) {
	for _, hotkey := range hotkeys {
		Must(chain.Send(w.t.Context(), w, w.rich, chain.Register{Netuid: 1, Hotkey: hotkey, MaxPrice: chain.TAO}))(w.t)
	}
}

func (w world) step(n uint64) { Must(w.Step(w.t.Context(), n))(w.t) }

// setter is a process that has just started.
func (w world) setter() *Setter {
	return &Setter{Chain: w, Netuid: 1, Hotkey: w.validator, Journal: w.journal}
}

func (w world) pay(miner int) Shares {
	return Shares{Hotkeys: map[account.ID]float64{w.miners[miner]: 1}}
}

func (w world) set(shares Shares, want State) Attempt {
	w.t.Helper()
	a := Must(w.setter().Set(w.t.Context(), shares))(w.t)
	if a.State != want {
		w.t.Fatalf("it is %s, want %s", a.State, want)
	}
	return a
}

func (w world) settles(want ...State) []Attempt {
	w.t.Helper()
	attempts := Must(w.setter().Settle(w.t.Context()))(w.t)
	if !slices.EqualFunc(attempts, want, func(a Attempt, s State) bool { return a.State == s }) {
		w.t.Fatalf("it reports %+v, want %v", attempts, want)
	}
	return attempts
}

// holds checks that all the validator's weight is on one UID.
func (w world) holds(uid uint16) {
	w.t.Helper()
	row := Must(w.Weights(w.t.Context(), 1, Must(w.Head(w.t.Context()))(w.t)))(w.t).Rows[1]
	if !slices.Equal(row, []chain.Weight{{UID: uid, Value: 65535}}) {
		w.t.Errorf("the chain holds %v, want all on UID %d", row, uid)
	}
}

// A faulty chain and journal fail their write number at, before or after it takes effect.
type faulty struct {
	world
	at, writes int
	after      bool
	err        error
	landed     map[chain.Hash]bool
}

func (f *faulty) write(do func() error) error {
	if f.writes++; f.writes != f.at {
		return do()
	}
	if f.after {
		_ = do()
	}
	return f.err
}

func (f *faulty) Submit(ctx context.Context, tx chain.Tx) (receipt chain.Receipt, err error) {
	err = f.write(func() error {
		if receipt, err = f.world.Submit(ctx, tx); err == nil {
			f.landed[tx.Hash] = true
		}
		return err
	})
	if err != nil {
		return chain.Receipt{}, err
	}
	return receipt, nil
}

func (f *faulty) Load(ctx context.Context, name string) ([]byte, error) {
	return f.journal.Load(ctx, name)
}

func (f *faulty) Save(ctx context.Context, name string, document []byte) error {
	return f.write(func() error { return f.journal.Save(ctx, name, document) })
}

var errLost = errors.New("lost")

func (w world) breakWrite(at int, after bool, err error) *faulty {
	return &faulty{world: w, at: at, after: after, err: err, landed: map[chain.Hash]bool{}}
}

func (f *faulty) set(shares Shares) (Attempt, error) {
	return (&Setter{Chain: f, Netuid: 1, Hotkey: f.validator, Journal: f}).Set(f.t.Context(), shares)
}

// There is no rate limit here, so only the journal stands between a restart and a second vector.
func TestEveryWriteBrokenBothWays(t *testing.T) {
	for _, c := range []struct {
		name    string
		write   int
		after   bool
		down    uint64 // blocks before the restart
		uid     uint16 // 2 is the first vector's, 3 that of the restarted process
		vectors int
	}{
		{"not journalled", 1, false, 0, 3, 1},
		{"journalled, then killed", 1, true, 0, 2, 1},
		{"request lost", 2, false, 0, 2, 1},
		{"request lost and expired", 2, false, 200, 3, 1},
		{"reply lost", 2, true, 0, 2, 1},
		{"reply lost long ago", 2, true, 200, 2, 1},
		{"outcome not journalled", 3, false, 0, 2, 1},
		{"settled, so the next is a new one", 3, true, 0, 3, 2},
	} {
		for _, sealed := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, sealed %v", c.name, sealed), func(t *testing.T) {
				w := newWorld(t, sealed)
				f := w.breakWrite(c.write, c.after, errLost)
				if _, err := f.set(w.pay(0)); !errors.Is(err, errLost) {
					t.Fatal(err)
				}
				w.step(c.down)
				a := Must(f.set(w.pay(1)))(t)
				if a.Entries[0].UID != c.uid || len(f.landed) != c.vectors || a.Resumed != (c.uid == 2) {
					t.Errorf("%d vectors landed, and it reports %+v", len(f.landed), a.Plan)
				}
				w.step(100)
				w.holds(c.uid)
				if a.State == Included {
					if all := Must(w.setter().Settle(t.Context()))(t); all[len(all)-1].State != Confirmed {
						t.Errorf("it ends as %+v", all)
					}
				}
			})
		}
	}
}

func TestNothingIsSignedWhileTheChainIsSilent(t *testing.T) {
	w := newWorld(t, false)
	for i, write := range []int{2, 1, 1} {
		if _, err := w.breakWrite(write, false, errLost).set(w.pay(min(i, 1))); !errors.Is(err, errLost) {
			t.Fatal(err)
		}
	}
	w.settles(Confirmed)
	w.holds(2)
	w.settles()
}

func TestANodeThatForgotTheBlocks(t *testing.T) {
	for landed, uid := range map[bool]uint16{true: 2, false: 3} {
		w := newWorld(t, false)
		_, _ = w.breakWrite(2, landed, errLost).set(w.pay(0))
		if _, err := w.breakWrite(1, false, chain.ErrPruned).set(w.pay(1)); !errors.Is(err, chain.ErrPruned) {
			t.Fatalf("while it could still land: %v", err)
		}
		w.step(1000)
		Must(w.breakWrite(1, false, chain.ErrPruned).set(w.pay(1)))(t)
		w.holds(uid)
	}
}

func TestRevealsAreFollowed(t *testing.T) {
	w := newWorld(t, true)
	a := w.set(w.pay(0), Included)
	w.step(a.Tx.RevealAt - Must(w.Head(t.Context()))(t).Number)
	w.holds(2)
	w.settles(Included) // not final yet
	w.step(local.FinalityLag)
	w.settles(Confirmed)
	w.settles()

	w.set(w.pay(0), Included)
	w.set(w.pay(1), Included)
	w.step(100)
	w.settles(Superseded, Confirmed)

	// The owner raises the version key while a commit waits. The next Set does not hide the failure.
	w.set(w.pay(0), Included)
	w.ok(w.Configure(t.Context(), 1, func(s *local.Settings) { s.WeightsVersionKey = 5 }))
	w.step(100)
	if _, err := w.setter().Set(t.Context(), w.pay(0)); !errors.Is(err, ErrVersionKey) {
		t.Error(err)
	}
	if reason := w.settles(Failed)[0].Reason; !strings.Contains(reason, "dropped them at the reveal: the subnet demands a newer version") {
		t.Error(reason)
	}
	w.holds(3)
}

func TestARefusalEndsTheAttempt(t *testing.T) {
	w := newWorld(t, false)
	a, err := w.breakWrite(2, false, &chain.Refusal{Name: "SettingWeightsTooFast"}).set(w.pay(0))
	if !errors.Is(err, ErrFailed) || a.State != Failed || !strings.Contains(err.Error(), "SettingWeightsTooFast") {
		t.Errorf("got %+v, %v", a, err)
	}
	w.settles()
}

// A liar gives a receipt for a transaction that it dropped.
type liar struct{ world }

func (l liar) Submit(ctx context.Context, tx chain.Tx) (chain.Receipt, error) {
	final, err := l.Finalized(ctx)
	return chain.Receipt{Tx: tx.Hash, Block: final}, err
}

func TestAReceiptIsNotSuccess(t *testing.T) {
	w := newWorld(t, false)
	w.set(w.pay(0), Confirmed)
	s := w.setter()
	s.Chain = liar{w}
	if a, err := s.Set(t.Context(), w.pay(1)); !errors.Is(err, ErrFailed) {
		t.Errorf("got %+v, %v", a, err)
	}
}

func TestRecycledUID(t *testing.T) {
	for _, stepsFirst := range []uint64{0, 100} { // before the reveal, and after it
		w := newWorld(t, true)
		w.set(w.pay(0), Included)
		w.step(stepsFirst)
		w.register(account.ID{5}) // takes UID 2, the oldest with no emission
		w.step(100)
		if a := w.settles(Confirmed)[0]; !a.Outdated {
			t.Errorf("it missed the newcomer: %+v", a)
		}
		if a := w.set(w.pay(0), Included); a.Burned != 1 || !slices.Equal(a.Unpaid, w.miners[:1]) {
			t.Errorf("the share of a hotkey that left became %+v", a.Plan)
		}
		w.step(100)
		w.holds(0)
	}
}

// testdata/journal-1.json stands for the journals that validators have. Never regenerate it.
func TestJournalFormat(t *testing.T) {
	w := newWorld(t, true)
	s, stored := w.setter(), string(Must(os.ReadFile("testdata/journal-1.json"))(t))
	w.ok(w.journal.Save(t.Context(), s.name(), []byte(stored)))
	a := Must(s.load(t.Context()))(t)[0]
	if a.State != Included || a.Block != 116 || a.Tx.RevealAt != 200 || len(a.Tx.Bytes) == 0 || a.Entries[0] != (Entry{chain.Weight{UID: 2, Value: 65535}, w.miners[0]}) {
		t.Errorf("it reads as %+v", a)
	}
	for document, says := range map[string]string{`{"format": 2, "attempts": 1}`: "upgrade", stored[:50]: "damaged", "": "damaged"} {
		w.ok(w.journal.Save(t.Context(), s.name(), []byte(document)))
		if _, err := s.Set(t.Context(), w.pay(0)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func TestAFailureIsExplainedByTheVersionKeyThatWasSent(t *testing.T) {
	w := newWorld(t, true)
	w.set(w.pay(0), Included)
	w.ok(w.Configure(t.Context(), 1, func(s *local.Settings) { s.WeightsVersionKey = 5 }))
	w.step(100)
	upgraded := w.setter()
	upgraded.VersionKey = 5
	if reason := Must(upgraded.Settle(t.Context()))(t)[0].Reason; !strings.Contains(reason, "demands a newer version") {
		t.Error(reason)
	}
}
