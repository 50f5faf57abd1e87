package owner_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/subnet/owner"
	"skillforest/internal/subnet/remote"
)

func TestANoticeWaitsForAValidatorThatLagsTheRules(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) == 1 {
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	o := owner.Owner{Hotkey: wallet.FromSeed([32]byte{1}), Client: remote.New(remote.Policy{AllowPrivate: true})}
	board := remote.Noticeboard{Hosts: []remote.Validator{{Address: server.URL}}}
	board.Challenge, board.Owner, board.Alone = "bounty", o.Hotkey.ID(), true
	if done, err := o.Post(t.Context(), board, nil, struct{}{}); err != nil || done.Hosts[0].Trouble != "" {
		t.Errorf("got %+v, %v", done, err)
	}
}
