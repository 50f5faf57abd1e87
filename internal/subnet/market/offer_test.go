package market_test

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"skillforest/internal/subnet/market"
	"skillforest/internal/subnet/signed"
)

func TestAStoredOfferOpensOnlyAsAndWhereItWasSigned(t *testing.T) {
	data, err := os.ReadFile("testdata/offer-v1.json")
	var d signed.Document
	if err != nil || json.Unmarshal(data, &d) != nil {
		t.Fatal("the fixture is unreadable:", err)
	}
	account := cold("market").ID()
	if o, id, err := market.OpenOffer(d, 1, account); err != nil || o.Price != 3*tao || !strings.HasPrefix(id, "757ed59db19b") {
		t.Errorf("got %+v, %s, %v", o, id, err)
	}
	if _, _, err := market.OpenOffer(d, 2, account); err == nil {
		t.Error("it opens on another subnet")
	}
	if _, _, err := market.OpenOffer(d, 1, cold("other").ID()); err == nil {
		t.Error("it opens at another market")
	}
	d.Body = bytes.Replace(d.Body, []byte(":3000"), []byte(":1000"), 1)
	if _, _, err := market.OpenOffer(d, 1, account); err == nil {
		t.Error("it opens with another price")
	}
}
