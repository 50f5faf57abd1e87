package validator_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/store"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/validator"
)

// A renamed chain passes for the one that a stored folder was used on.
type renamed struct {
	chain.Chain
	genesis chain.Hash
}

func (c renamed) Info() chain.Info { return chain.Info{Genesis: c.genesis, Local: true} }

// The folder stands for what validators have; never regenerate it.
func TestAStoredDataFolderStillReads(t *testing.T) {
	t.Parallel()
	o := newSubnet(t).operator(first)
	o.must(os.CopyFS(o.config.Data, os.DirFS("testdata/data-1")))
	file := filepath.Join(o.config.Data, "validator.json")
	var stored struct {
		Genesis chain.Hash
		Seeds   []struct{ Anchor commitment.Anchor }
	}
	data, err := os.ReadFile(file)
	o.must(err)
	o.must(json.Unmarshal(data, &stored))
	o.parts.Chain = renamed{o.chain, stored.Genesis}
	o.start().tick()
	if got := o.board().Posted[key(first).ID()].Validator.Anchor; got != stored.Seeds[0].Anchor {
		t.Errorf("it announces %v, and not its stored anchor", got)
	}
	o.has(o.get(o.as(second), "/v1/suites/a8c03fdb202c5abeb21be1690447db9ab902eb5b66a69a854d9cc640963545ed"), "a suite\n")

	o.stop()
	for text, want := range map[string]string{`{"format": 2}`: "upgrade", `{"form`: "damaged"} {
		o.must(os.WriteFile(file, []byte(text), 0o600))
		_, err := validator.Open(t.Context(), o.config, o.parts)
		o.has(err, want)
	}
}

func TestAStoredFindIsEntered(t *testing.T) {
	o := withAttacks(t)
	o.parts.Finder = key(cat)
	o.start()
	find, err := os.ReadFile("../challenge/contest/testdata/attack-v1.txt")
	o.must(err)
	journal := store.Folder(filepath.Join(o.config.Data, "journal"))
	o.must(journal.Save(t.Context(), "redteam-robustness", []byte(`{"format":2}`)))
	o.has(o.Tick(t.Context()), "upgrade")
	o.must(journal.Save(t.Context(), "redteam-robustness", fmt.Appendf(nil, `{"format":1,"round":1,"package":%q}`, base64.StdEncoding.EncodeToString(find))))
	o.tick()
	o.epoch()
	if _, entered := o.board().Posted[key(cat).ID()].Entry(commitment.AttackTrack(robustness)); !entered {
		t.Error("the find is not on the chain")
	}
}
