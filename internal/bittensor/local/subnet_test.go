package local

import (
	"database/sql"
	"math"
	"reflect"
	"slices"
	"testing"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	. "skillforest/internal/bittensor/chain/chaintest"
)

func about(t *testing.T, what string, got chain.Rao, tao float64) {
	t.Helper()
	if math.Abs(float64(got)/1e9-tao) > 1e-4 {
		t.Errorf("%s is %s, want %v", what, got, tao)
	}
}

func TestEmissionBecomesStakeButTheOwnersBurns(t *testing.T) {
	w := newWorld(t, 0, nil)
	validator := w.join(1000 * chain.TAO)
	w.join(0)
	w.epoch()
	w.send(validator, vector(0, 1, 2, 3), "")
	revealed := w.epoch()
	if len(w.weights().Rows[1]) != 2 || revealed.Neurons[2].Emission != 0 {
		t.Fatalf("at the reveal: %+v, %+v", w.weights(), revealed.Neurons[2])
	}
	paid := w.epoch()
	// 20 blocks emit 16.4, half of it to miners.
	about(t, "the miner's stake", paid.Neurons[2].Stake, 6.15)
	about(t, "the validator's gain", paid.Neurons[1].Stake-revealed.Neurons[1].Stake, 8.2)
	about(t, "the owner's emission", paid.Neurons[0].Emission, 2.05)
	about(t, "the owner's stake", paid.Neurons[0].Stake, 0)

	// The validator falls silent, and its weights count for 13 epochs after their commit.
	late := w.at(w.step(7200))
	about(t, "the miner's last stake", late.Neurons[2].Stake, 12*6.15)
	w.send(validator, vector(2, 1), "")
	for _, past := range []chain.Subnet{revealed, paid, late} {
		if again := w.at(past.Block); !reflect.DeepEqual(again, past) {
			t.Errorf("block %d read\n%+v\nand later\n%+v", past.Block.Number, past, again)
		}
	}
}

func TestIdleEpochsPayTogetherAsTheyWouldApart(t *testing.T) {
	for _, yuma3 := range []bool{false, true} {
		w := newWorld(t, 0, func(s *Settings) { direct(s); s.Yuma3, s.StakeThreshold = yuma3, 0 })
		a, b := w.join(1000*chain.TAO), w.join(300*chain.TAO)
		w.join(0)
		w.epoch()
		w.send(a, vector(0, 1, 3, 3), "")
		w.send(b, vector(3, 1), "")
		head := w.head()
		together, apart := Must(w.subnet(t.Context(), 1, head))(t), Must(w.subnet(t.Context(), 1, head))(t)
		together.advance(10_007)
		for block := range uint64(10_008) {
			apart.advance(block)
		}
		if together.Epoch != 500 || together.NextEpoch != apart.NextEpoch {
			t.Errorf("epoch %d is followed at block %d, want 500 and %d", together.Epoch, together.NextEpoch, apart.NextEpoch)
		}
		for uid, want := range apart.Neurons {
			got := together.Neurons[uid]
			about(t, "a stake", together.Stake[got.Hotkey], float64(apart.Stake[got.Hotkey])/1e9)
			about(t, "an emission", got.Emission, float64(want.Emission)/1e9)
			if got.Permit != want.Permit || yuma3 && !slices.Equal(got.Bonds, want.Bonds) {
				t.Errorf("got %+v, want %+v", got, want)
			}
		}
	}
}

func TestRecycledUIDInheritsNothing(t *testing.T) {
	w := newWorld(t, 0, func(s *Settings) { direct(s); s.MaxUIDs, s.ImmunityPeriod = 4, 10 })
	validator, _, weak := w.join(1000*chain.TAO), w.join(0), w.join(0)
	w.epoch()
	w.send(validator, vector(2, 65535, 3, 100), "")
	earned := w.epoch().Neurons[3].Stake
	newcomer := w.join(0)
	if n := w.epoch().Neurons[3]; n.Hotkey != newcomer.ID() || n.Stake != 0 || !slices.Equal(w.weights().Rows[1], vector(2, 65535, 3, 0).Weights) {
		t.Errorf("UID 3 is %+v, under %v", n, w.weights())
	}
	w.send(weak, chain.Commit{Netuid: 1}, "AccountNotAllowedCommit")
	again := chain.Register{Netuid: 1, Hotkey: weak.ID(), MaxPrice: chain.TAO}
	stranger := NewKey()
	w.ok(w.Faucet(t.Context(), stranger.ID(), chain.TAO))
	w.send(stranger, again, "NonAssociatedColdKey")
	if got := Must(w.Balance(t.Context(), stranger.ID(), w.head()))(t); got != chain.TAO {
		t.Errorf("a refused registration left %s of 1", got)
	}
	w.send(w.rich, again, "")
	if n, _ := w.at(w.head()).Neuron(weak.ID()); earned == 0 || n.Stake != earned {
		t.Errorf("it left with %s, and came back with %s", earned, n.Stake)
	}
}

func TestPruningOrder(t *testing.T) {
	old := func(emission chain.Rao, block uint64) neuron { return neuron{Emission: emission, RegisteredAt: block} }
	young := func(emission chain.Rao) neuron { return old(emission, 91) }
	for name, c := range map[string]struct {
		maxUIDs uint16
		others  []neuron
		want    int
	}{
		"lowest emission":      {4, []neuron{old(2, 1), old(1, 90), old(3, 0)}, 2},
		"then the earliest":    {4, []neuron{old(1, 5), old(1, 4), old(1, 4)}, 2},
		"not the immune":       {3, []neuron{young(0), old(9, 1)}, 2},
		"unless all are":       {3, []neuron{young(2), young(1)}, 2},
		"or too few are not":   {26, []neuron{old(0, 1), young(5)}, 2},
		"never the owner":      {1, nil, -1},
		"nor the last few old": {26, []neuron{old(0, 1)}, -1},
	} {
		s := subnet{OwnerHotkey: account.ID{1}, Neurons: append([]neuron{{Hotkey: account.ID{1}}}, c.others...)}
		s.Settings.MaxUIDs, s.Settings.ImmunityPeriod = c.maxUIDs, 10
		if got, ok := s.toPrune(100); ok != (c.want >= 0) || ok && got != c.want {
			t.Errorf("%s: got %d, %v; want %d", name, got, ok, c.want)
		}
	}
}

func TestBadWeightsAreRefusedOrVanish(t *testing.T) {
	w := newWorld(t, 0, func(s *Settings) {
		s.WeightsRateLimit, s.WeightsVersionKey, s.MinAllowedWeights, s.MaxWeightsLimit, s.MaxValidators = 0, 7, 2, 40000, 1
	})
	validator, second, poor := w.join(2000*chain.TAO), w.join(1000*chain.TAO), w.join(0)
	w.epoch()
	for _, sealed := range []bool{true, false} {
		w.ok(w.Configure(t.Context(), 1, func(s *Settings) { s.CommitReveal = sealed }))
		w.send(NewKey(), vector(1, 1, 2, 1), "HotKeyNotRegisteredInSubNet")
		w.send(poor, vector(1, 1, 2, 1), "NotEnoughStakeToSetWeights")
		for refusal, c := range map[string]struct {
			by      account.Signer
			call    chain.SetWeights
			version uint64
		}{
			"IncorrectWeightVersionKey":    {validator, vector(2, 1, 3, 1), 6},
			"NeuronNoValidatorPermit":      {second, vector(1, 1, 3, 1), 7},
			"DuplicateUids":                {validator, vector(2, 1, 2, 1), 7},
			"UidVecContainInvalidOne":      {validator, vector(2, 1, 4, 1), 7},
			"UidsLengthExceedUidsInSubNet": {validator, vector(0, 1, 1, 1, 2, 1, 3, 1, 4, 1), 7},
			"WeightVecLengthIsLow":         {validator, vector(2, 1), 7},
			"MaxWeightExceeded":            {validator, vector(2, 1, 3, 2), 7},
		} {
			if c.call.VersionKey = c.version; sealed {
				refusal = ""
			}
			w.send(c.by, c.call, refusal)
		}
		w.epoch()
		if got := w.weights(); len(got.Rows)+len(got.Pending) > 0 {
			t.Errorf("they left %+v", got)
		}
	}
	good := vector(2, 1, 3, 1)
	good.VersionKey = 8
	w.send(w.owner, good, "")
}

func TestLimitsLastForAnEpoch(t *testing.T) {
	w := newWorld(t, 0, func(s *Settings) { s.Tempo, s.WeightsRateLimit = 100, 0 })
	for range maxSealedPerEpoch {
		w.send(w.owner, vector(0, 1), "")
	}
	w.send(w.owner, vector(0, 1), "TooManyUnrevealedCommits")
	long, short := chain.Commit{Netuid: 1, Data: make([]byte, 1500)}, chain.Commit{Netuid: 1}
	w.send(w.owner, long, "")
	w.send(w.owner, long, "")
	w.send(w.owner, short, "")
	w.send(w.owner, short, "SpaceLimitExceeded")
	w.epoch()
	w.send(w.owner, long, "")
	w.send(w.owner, vector(0, 1), "")
}

// BenchmarkIdle reads a full subnet with 16 validators, a billion blocks after its last call.
func BenchmarkIdle(b *testing.B) {
	w := newWorld(b, 0, nil)
	w.ok(w.db.Write(b.Context(), func(tx *sql.Tx) error {
		return state{tx, 10}.changeSubnet(1, func(sub *subnet) error {
			var row []chain.Weight
			for uid := range uint16(255) {
				row = append(row, chain.Weight{UID: uid + 1, Value: uid * 7})
				sub.Neurons = append(sub.Neurons, neuron{Hotkey: account.ID{byte(uid)}, LastUpdate: 10})
			}
			for uid := range 16 {
				n := &sub.Neurons[uid]
				n.Permit, n.Weights = true, row
				sub.addStake(n.Hotkey, 1000*chain.TAO)
			}
			return nil
		})
	}))
	head := w.step(maxStep)
	for b.Loop() {
		w.at(head)
	}
}
