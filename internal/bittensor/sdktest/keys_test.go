package sdktest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/btauth"
	"skillforest/internal/bittensor/vectortest"
	"skillforest/internal/bittensor/wallet"
)

// passwords has one encrypted coldkey and one plain.
var passwords = map[account.Scheme]string{account.Sr25519: "pässword 密码", account.Ed25519: ""}

var message = vectortest.Hex(strings.Repeat("longer than any that is hashed first ", 10))

func generate(t *testing.T, scheme account.Scheme) *wallet.Key {
	key, err := wallet.Generate(scheme)
	check(t, err)
	return key
}

func files(t *testing.T) (path string, coldkey, hotkey wallet.File) {
	w := wallet.Wallet{Path: t.TempDir(), Name: "w"}
	coldkey, err := w.Coldkey()
	check(t, err)
	hotkey, err = w.Hotkey("hot")
	check(t, err)
	return w.Path, coldkey, hotkey
}

func (s sdk) opensOurWallets(t *testing.T) {
	for scheme, password := range passwords {
		path, coldFile, hotFile := files(t)
		cold, hot := generate(t, scheme), generate(t, scheme)
		check(t, coldFile.Save(cold, password))
		check(t, hotFile.Save(hot, ""))
		got := call[struct {
			Coldkey, Hotkey     account.ID
			Hotkeys             []string
			ByColdkey, ByHotkey vectortest.Hex
		}](t, s, "open_wallet", args{"path": path, "name": "w", "password": password, "message": message})
		if got.Coldkey != cold.ID() || got.Hotkey != hot.ID() || !slices.Equal(got.Hotkeys, []string{"hot"}) {
			t.Errorf("%s: it reads %s, %s, %q", scheme, got.Coldkey, got.Hotkey, got.Hotkeys)
		}
		if !cold.ID().Verify(scheme, message, got.ByColdkey) || !hot.ID().Verify(scheme, message, got.ByHotkey) {
			t.Errorf("%s: its signature fails", scheme)
		}
	}
}

func (s sdk) makesWallets(t *testing.T) {
	for scheme, password := range passwords {
		path, coldFile, hotFile := files(t)
		made := call[map[string]account.ID](t, s, "make_wallet", args{"path": path, "name": "w", "scheme": scheme, "password": password})
		for role, file := range map[string]wallet.File{"coldkey": coldFile, "hotkey": hotFile} {
			want := wallet.Info{ID: made[role], Scheme: scheme, Secret: wallet.Plain}
			if role == "coldkey" && password != "" {
				want.Secret = wallet.Encrypted
			}
			if info, err := file.Describe(); err != nil || info != want {
				t.Errorf("%s %s: %+v, %v", scheme, role, info, err)
			}
			key, err := file.Open(func() (string, error) { return password, nil })
			check(t, err)
			if key.Mnemonic() == "" {
				t.Errorf("%s %s: its mnemonic does not give its address", scheme, role)
			}
			signature, err := key.Sign(message)
			check(t, err)
			verifies := func(message vectortest.Hex) bool {
				return call[bool](t, s, "verify", args{"scheme": scheme, "address": made[role], "message": message, "signature": vectortest.Hex(signature)})
			}
			if !verifies(message) || verifies(message[1:]) {
				t.Errorf("%s %s: it misjudges our signature", scheme, role)
			}
		}
	}
}

const target, body = "/entries/a%2Fb%20c?z=1&a=%C3%A9", `{"é": 1}`

func (s sdk) verifiesOurRequests(t *testing.T) {
	arrived := make(chan *http.Request, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { arrived <- r.Clone(t.Context()) }))
	defer server.Close()
	receiver := generate(t, account.Sr25519).ID()
	for scheme := range passwords {
		key := generate(t, scheme)
		client := http.Client{Transport: &btauth.Transport{Hotkey: key, Receiver: receiver, Base: server.Client().Transport}}
		response, err := client.Post(server.URL+target, "application/json", strings.NewReader(body))
		check(t, err)
		response.Body.Close()
		r := <-arrived
		// Its clock is set to the nonce, so that a slow machine fails nothing.
		now := json.Number(r.Header.Get("X-Bittensor-Nonce"))
		for _, c := range [][2]string{{body + " ", "BadSignature"}, {body, key.ID().String()}, {body, "ReplayedRequest"}} {
			got := call[string](t, s, "verify_request", args{"headers": r.Header, "target": r.RequestURI, "body": c[0], "receiver": receiver, "now": now})
			if got != c[1] {
				t.Errorf("%s: got %s, want %s", scheme, got, c[1])
			}
		}
	}
}

func (s sdk) signsRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // whose clock stands still
		receiver := generate(t, account.Sr25519).ID()
		verifier := btauth.NewVerifier(btauth.Config{Receiver: receiver, AllowUnaddressed: true})
		for scheme := range passwords {
			for _, to := range []*account.ID{&receiver, nil} {
				key := generate(t, scheme)
				r := httptest.NewRequest(http.MethodPost, target, strings.NewReader(body))
				for name, value := range call[map[string]string](t, s, "sign_request", args{"mnemonic": key.Mnemonic(), "scheme": scheme,
					"target": target, "body": body, "receiver": to, "nonce": time.Now().UnixNano()}) {
					r.Header.Set(name, value)
				}
				if hotkey, err := verifier.Verify(r, 100); err != nil || hotkey != key.ID() {
					t.Errorf("%s to %v: %s, %v", scheme, to, hotkey, err)
				}
			}
		}
	})
}
