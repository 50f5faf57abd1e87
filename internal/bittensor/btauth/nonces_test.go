package btauth

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"skillforest/internal/bittensor/account"
)

func TestFloodLocksNoRegisteredHotkeyOut(t *testing.T) {
	running(t, func(t *testing.T, v *Verifier) {
		v.config.Registered = func(id account.ID) bool { return id == miner.ID() || id == validator }
		n, now := v.nonces, time.Now().UnixNano()
		n.strangers.capacity = 100
		before, underWay := signed(&validator, -2*time.Second), signed(&validator, -time.Second)
		expect(t, v, request(before), nil)
		for i := range int64(2 * registeredCapacity) {
			if err := errors.Join(n.use(account.ID{byte(i), byte(i >> 8)}, now+i, false), n.use(validator, now+i, true)); err != nil {
				t.Fatal(err)
			}
		}
		if len(n.strangers.seen) != 100 || len(n.registered[validator].seen) != registeredCapacity {
			t.Error("a ledger has outgrown its capacity")
		}
		expect(t, v, request(before), ErrReplayed)
		expect(t, v, request(underWay), nil)
		if err := n.use(stranger, now+time.Millisecond.Nanoseconds(), false); err != nil {
			t.Errorf("a stranger's new request: %v", err)
		}
	})
}

func TestFullLedgerAdmitsNoReplay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, now, accepted := newNonces(), time.Now().Add(time.Hour).UnixNano(), map[[2]int]bool{}
		n.strangers.capacity = 4
		for range 60 {
			pair := [2]int{rapid.IntRange(0, 3).Draw(t, "hotkey"), rapid.IntRange(0, 12).Draw(t, "nonce")}
			if n.use(account.ID{byte(pair[0])}, now+int64(pair[1]), false) == nil {
				if accepted[pair] {
					t.Fatalf("%v is accepted twice", pair)
				}
				accepted[pair] = true
			}
		}
	})
}

func TestRegistrationAdmitsNoReplay(t *testing.T) {
	for _, registered := range []bool{false, true} {
		n, now := newNonces(), time.Now().UnixNano()
		if first, second := n.use(stranger, now, registered), n.use(stranger, now, !registered); first != nil || !errors.Is(second, ErrReplayed) {
			t.Errorf("from registered = %v: %v, then %v", registered, first, second)
		}
	}
}

func TestOldNoncesAreForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNonces()
		err := errors.Join(n.use(stranger, time.Now().UnixNano(), false), n.use(validator, time.Now().UnixNano(), true))
		time.Sleep(MaxUpload + time.Minute)
		if err = errors.Join(err, n.use(stranger, time.Now().UnixNano(), false)); err != nil || len(n.registered) != 0 || len(n.strangers.seen) != 1 {
			t.Errorf("%d ledgers, %d strangers, %v", len(n.registered), len(n.strangers.seen), err)
		}
	})
}
