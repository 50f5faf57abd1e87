package alone_test

import (
	"os"
	"path/filepath"
	"testing"

	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/suite/script"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/bounty"
	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/host/alone/contracttest"
)

func TestMain(m *testing.M) {
	sandbox.Init()
	script.Init()
	os.Exit(m.Run())
}

// TestContract needs an entry in testdata/SLUG for each challenge of the catalogue.
func TestContract(t *testing.T) {
	for _, slug := range catalogue.Slugs() {
		t.Run(slug, func(t *testing.T) {
			c, _ := catalogue.Find(slug)
			entry, err := challenge.Load(c, filepath.Join("testdata", slug))
			must(t, err)
			contracttest.RunBound(t, slug, c, func(hotkey account.ID) []byte {
				entered := entry
				if slug == bounty.Slug {
					label := bounty.Label{Format: bounty.Format, Brief: "a-brief", Hotkey: hotkey, Key: bounty.KeyOf(contracttest.Key(0), 0, "a-brief").Public}
					entered, err = label.Seal(entry, [32]byte{})
					must(t, err)
				}
				sample, err := entered.Pack()
				must(t, err)
				return sample
			})
		})
	}
}

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}
