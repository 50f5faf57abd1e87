package audit

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/remote"
)

func TestARoundThatItsServerReportsAsStruckFails(t *testing.T) {
	own, peer := account.ID{1}, account.ID{2}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { // as a ledger's page, this is an empty one
		_, _ = w.Write(world.JSON(Overview{Hotkey: own, Challenges: map[string]*Report{"one": {Rounds: []Heard{
			{Number: 2, Validators: []Part{{Validator: own, Fate: Counted}, {Validator: peer, Fate: Struck}}},
			{Number: 1, Validators: []Part{{Validator: own, Fate: Struck}, {Validator: peer, Fate: Counted}}},
		}}}}))
	}))
	defer server.Close()
	v, err := Verify(t.Context(), remote.New(remote.Policy{AllowPrivate: true}), server.URL, func(string) (challenge.Challenge, bool) { return nil, false })
	if err != nil || v.OK || len(v.Problems) != 1 || v.Problems[0].Round != 1 {
		t.Errorf("it gives %+v: %v", v, err)
	}
}
