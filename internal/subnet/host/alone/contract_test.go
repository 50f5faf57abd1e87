package alone_test

import (
	"os"
	"path/filepath"
	"testing"

	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite/script"
	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/host/alone/contracttest"
)

func TestMain(m *testing.M) {
	script.Init()
	os.Exit(m.Run())
}

// TestContract needs an entry in testdata/SLUG for each challenge of the catalogue.
func TestContract(t *testing.T) {
	for _, slug := range catalogue.Slugs() {
		t.Run(slug, func(t *testing.T) {
			entry, err := submission.Load(filepath.Join("testdata", slug))
			must(t, err)
			sample, err := entry.Pack()
			must(t, err)
			c, _ := catalogue.Find(slug)
			contracttest.Run(t, slug, c, sample)
		})
	}
}

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}
