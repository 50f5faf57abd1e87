package cert

import (
	"testing"

	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/station"
)

func TestACustomersOwnSuiteEarnsNoCertificate(t *testing.T) {
	for slug, want := range map[string]bool{"robustness": true, "premium": true, "track-acme": false} {
		l := station.Lane{Driver: new(round.Driver)}
		var found bool
		if l.Challenge, found = catalogue.Find(slug); !found {
			t.Fatalf("there is no %s", slug)
		}
		if l.Slug = slug; vouched(l) != want {
			t.Errorf("%s is vouched for: %v", slug, !want)
		}
	}
}
