package local

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	. "skillforest/internal/bittensor/chain/chaintest"
)

// A world is a chain with subnet 1, whose owner's coldkey is not the rich one.
type world struct {
	*Chain
	t           testing.TB
	path        string
	owner, rich account.Signer
}

func newWorld(t testing.TB, blockTime time.Duration, change func(*Settings)) world {
	w := world{t: t, path: filepath.Join(t.TempDir(), "chain.db"), owner: NewKey(), rich: NewKey()}
	sub := NewSubnet{OwnerColdkey: NewKey().ID(), OwnerHotkey: w.owner.ID(), Settings: DefaultSettings()}
	if change != nil {
		change(&sub.Settings)
	}
	w.Chain = Must(Open(t.Context(), w.path, Genesis{BlockTime: blockTime, Subnets: []NewSubnet{sub}}))(t)
	t.Cleanup(func() { w.Close() })
	w.ok(w.Faucet(t.Context(), w.rich.ID(), 1_000_000*chain.TAO))
	return w
}

func direct(s *Settings) { s.CommitReveal, s.WeightsRateLimit = false, 0 }

func (w world) ok(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w world) head() chain.Block         { return Must(w.Head(w.t.Context()))(w.t) }
func (w world) step(n uint64) chain.Block { return Must(w.Step(w.t.Context(), n))(w.t) }

func (w world) at(block chain.Block) chain.Subnet {
	return Must(w.Subnet(w.t.Context(), 1, block))(w.t)
}

// epoch steps to the next one.
func (w world) epoch() chain.Subnet {
	sub := w.at(w.head())
	return w.at(w.step(sub.NextEpoch - sub.Block.Number))
}

func (w world) weights() chain.Weights { return Must(w.Weights(w.t.Context(), 1, w.head()))(w.t) }

// send makes a call, which must get that refusal, or succeed if there is none.
func (w world) send(signer account.Signer, call chain.Call, refusal string) {
	w.t.Helper()
	_, err := chain.Send(w.t.Context(), w, signer, call)
	if refusal == "" && err != nil || refusal != "" && !chain.Refused(err, refusal) {
		w.t.Fatalf("%T gave %v, want the refusal %q", call, err, refusal)
	}
}

func (w world) join(stake chain.Rao) account.Signer {
	w.t.Helper()
	key := NewKey()
	w.send(w.rich, chain.Register{Netuid: 1, Hotkey: key.ID(), MaxPrice: chain.TAO}, "")
	if stake > 0 {
		w.ok(w.Stake(w.t.Context(), 1, w.rich.ID(), key.ID(), stake))
	}
	return key
}

// vector takes UIDs and values in turn.
func vector(pairs ...uint16) chain.SetWeights {
	call := chain.SetWeights{Netuid: 1}
	for i := 0; i < len(pairs); i += 2 {
		call.Weights = append(call.Weights, chain.Weight{UID: pairs[i], Value: pairs[i+1]})
	}
	return call
}

func TestSuite(t *testing.T) {
	for name, c := range map[string]struct {
		blockTime time.Duration
		change    func(*Settings)
	}{
		"commit-reveal":     {0, func(s *Settings) { s.WeightsRateLimit = 100 }},
		"no threshold":      {0, func(s *Settings) { s.StakeThreshold, s.RevealPeriodEpochs = 0, 3 }},
		"direct":            {0, func(s *Settings) { s.CommitReveal, s.WeightsRateLimit = false, 100 }},
		"a block every 2ms": {2 * time.Millisecond, nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, c.blockTime, c.change)
			Run(t, Fixture{
				Chain: w.Chain, Netuid: 1, Funded: w.rich,
				Advance: func(t *testing.T, blocks uint64) { Must(w.Step(t.Context(), blocks))(t) },
				Stake: func(t *testing.T, hotkey account.ID) {
					if err := w.Stake(t.Context(), 1, w.rich.ID(), hotkey, 1000*chain.TAO); err != nil {
						t.Fatal(err)
					}
				},
			})
		})
	}
}

func TestBoughtStakeIsNoEmission(t *testing.T) {
	w := newWorld(t, 0, nil)
	hotkey := w.join(1000 * chain.TAO).ID()
	if got := Must(w.Emitted(t.Context(), 1, hotkey, Must(w.Head(t.Context()))(t)))(t); got != 0 {
		t.Errorf("before any epoch it has had %v", got)
	}
	later := Must(w.Step(t.Context(), 100))(t)
	n, _ := Must(w.Subnet(t.Context(), 1, later))(t).Neuron(hotkey)
	if got := Must(w.Emitted(t.Context(), 1, hotkey, later))(t); got == 0 || got != n.Stake-1000*chain.TAO {
		t.Errorf("of a stake of %v it has had %v", n.Stake, got)
	}
}

func TestOneFileIsOneChain(t *testing.T) {
	w, payee := newWorld(t, 0, nil), NewKey().ID()
	tx := Must(w.Sign(t.Context(), w.rich, chain.Transfer{To: payee, Amount: chain.TAO}))(t)
	var group errgroup.Group
	for range 6 {
		group.Go(func() error {
			c, err := Open(t.Context(), w.path, Genesis{BlockTime: time.Second})
			if err != nil {
				return err
			}
			defer c.Close()
			if c.Created || c.Info() != w.Info() {
				t.Errorf("it opened %+v, want %+v", c.Info(), w.Info())
			}
			if _, err := c.Submit(t.Context(), tx); err != nil {
				return err
			}
			return c.Faucet(t.Context(), payee, 10*chain.TAO)
		})
	}
	w.ok(group.Wait())
	if got := Must(w.Balance(t.Context(), payee, w.head()))(t); got != 61*chain.TAO {
		t.Errorf("the payee has %s, want 61", got)
	}
}

func TestClock(t *testing.T) {
	w := newWorld(t, time.Millisecond, direct)
	validator := w.join(1000 * chain.TAO)
	size := func() int64 {
		Must(w.db.Exec(`PRAGMA wal_checkpoint(TRUNCATE)`))(t)
		return Must(os.Stat(w.path))(t).Size()
	}
	now := time.Now()
	w.now = func() time.Time { return now }
	start, was := w.head(), size()

	const year = 365 * 24 * time.Hour
	now = now.Add(year)
	late := w.head()
	if late.Number != start.Number+uint64(year/time.Millisecond) || Must(w.Finalized(t.Context()))(t).Number != late.Number-FinalityLag {
		t.Errorf("a year after block %d the head is %d", start.Number, late.Number)
	}
	sub := w.at(late)
	if n, _ := sub.Neuron(validator.ID()); n.Stake != maxRao || sub.Epoch != late.Number/20 {
		t.Errorf("after %d epochs the validator is %+v", sub.Epoch, n)
	}
	now = now.Add(-time.Hour)
	if got := w.head(); got != late {
		t.Errorf("with the clock set back, the head went from %v to %v", late, got)
	}
	if is := size(); is != was {
		t.Errorf("empty blocks took the file from %d to %d bytes", was, is)
	}
}

func TestHashesNeedTheFilesSecret(t *testing.T) {
	a, b := newWorld(t, 0, nil), newWorld(t, 0, nil)
	if x, y := a.head(), b.head(); x.Number != y.Number || x.Hash == y.Hash {
		t.Errorf("two chains have the heads %v and %v", x, y)
	}
	if _, err := a.Subnet(t.Context(), 1, b.head()); err == nil {
		t.Error("a block of another chain was read")
	}
}

// testdata/format-1.db stands for the files that users have. Never regenerate it.
func TestFormat1(t *testing.T) {
	w := world{t: t, path: filepath.Join(t.TempDir(), "chain.db")}
	w.ok(os.WriteFile(w.path, Must(os.ReadFile("testdata/format-1.db"))(t), 0o600))
	w.Chain = Must(Open(t.Context(), w.path, Genesis{}))(t)
	defer w.Close()
	commitments := Must(w.Commitments(t.Context(), 1, w.head()))(t)
	if len(commitments) != 1 || string(commitments[0].Data) != "hello" || len(w.weights().Pending) != 1 {
		t.Errorf("it holds %v and %v", commitments, w.weights())
	}
	w.epoch()
	sub := w.epoch()
	miner, _ := sub.Neuron(commitments[0].Hotkey)
	if sub.Params != DefaultSettings().Params || miner.UID != 2 || miner.Incentive != 49151 {
		t.Errorf("two epochs on it is %+v", sub)
	}
	about(t, "the miner's stake", miner.Stake, 8.2+8.2+6.15)
	about(t, "the validator's stake", sub.Neurons[1].Stake, 1000+2*16.4+3*8.2)
}
