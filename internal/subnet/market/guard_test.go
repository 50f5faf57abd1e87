package market_test

import (
	"net/http"
	"strings"
	"testing"

	"skillforest/internal/subnet/market"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/subnettest"
	"skillforest/internal/subnet/validator"
)

func TestAFloodOfRequestsIsSlowedBeforeAnySignatureIsChecked(t *testing.T) {
	s := subnettest.New(t, subnettest.Options{
		Rules:  func(r *rules.Rules) { r.Challenges["bounty"] = subnettest.Terms("bounty", 0) },
		Config: func(c *validator.Config) { c.Market.RequestsPerMinute = 1 },
	})
	for _, c := range [][2]string{{"/account", "not signed"}, {"/account", "slow down"}, {"/listings", "operates no market"}} {
		(&bazaar{s}).refuses(nil, http.MethodGet, market.Path+c[0], nil, c[1])
	}
	if data, err := s.Get(market.Path); err != nil || !strings.Contains(string(data), "emission only") {
		t.Errorf("with no market, the stage is %s: %v", data, err)
	}
}
