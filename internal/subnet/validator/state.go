package validator

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/store"
	"skillforest/internal/subnet/commitment"
)

// The data folder holds these, and the gateway's database.
const (
	stateName     = "validator"
	challengesDir = "challenges"
	rulesDir      = "rules"
	suitesDir     = "suites"
	journalDir    = "journal"
)

const stateFormat = 1

// A state is what the validator itself must remember.
type state struct {
	Format int `json:"format"`
	identity
	// Seeds are of its last few anchors, oldest first.
	Seeds []seed `json:"seeds"`
	// Rules is the last announcement that could be followed.
	Rules *announcement `json:"rules"`
	// WeightsDue is the first epoch whose weights are yet to be set.
	WeightsDue uint64 `json:"weights_due"`
}

// An identity is whose folder it is.
type identity struct {
	Genesis chain.Hash `json:"genesis"`
	Netuid  uint16     `json:"netuid"`
	Hotkey  account.ID `json:"hotkey"`
}

func (i identity) String() string {
	return fmt.Sprintf("hotkey %s on subnet %d of chain %.10s", i.Hotkey, i.Netuid, i.Genesis)
}

type seed struct {
	Anchor commitment.Anchor `json:"anchor"`
	Seed   commitment.Hash   `json:"seed"`
}

type announcement struct {
	Owner  account.ID      `json:"owner"`
	Digest commitment.Hash `json:"digest"`
}

// seedOf finds the seed of an anchor on the chain.
func (s state) seedOf(posted *commitment.Validator) (seed, bool) {
	i := slices.IndexFunc(s.Seeds, func(own seed) bool { return posted != nil && own.Anchor == posted.Anchor })
	if i < 0 {
		return seed{}, false
	}
	return s.Seeds[i], true
}

// A stateFile never shows a state that is not on disk.
type stateFile struct {
	dir store.Folder
	mu  sync.Mutex
	now state
}

// readState gives format 0 for a folder that has none.
func readState(ctx context.Context, dir string) (*stateFile, error) {
	f := &stateFile{dir: store.Folder(dir)}
	data, err := f.dir.Load(ctx, stateName)
	if err != nil || data == nil {
		return f, err
	}
	if err := json.Unmarshal(data, &f.now); f.now.Format > stateFormat {
		return nil, fmt.Errorf("a newer release wrote the data folder %s; upgrade skillforest", dir)
	} else if err != nil || f.now.Format != stateFormat {
		return nil, fmt.Errorf("%s.json in %s is damaged; remove it, which costs at most a round", stateName, dir)
	}
	return f, nil
}

func (f *stateFile) get() state {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.now
}

func (f *stateFile) change(ctx context.Context, change func(*state)) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	next := f.now
	change(&next)
	next.Format = stateFormat
	data, err := json.Marshal(next)
	if err == nil {
		err = f.dir.Save(ctx, stateName, data)
	}
	if err == nil {
		f.now = next
	}
	return err
}
