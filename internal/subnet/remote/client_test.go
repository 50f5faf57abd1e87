package remote_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/need"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/remote"
)

// Check is pure: none of these addresses is contacted.
func TestWhichAddressesAreAllowed(t *testing.T) {
	for _, kind := range []struct {
		byDefault, withPrivate bool
		addresses              string
	}{
		{true, true, "1.1.1.1 100.63.255.255 100.128.0.0 172.32.0.1 223.255.255.255 ::ffff:8.8.8.8 2606:4700::1 2001:4860::1"},
		{false, true, "127.0.0.1 127.9.9.9 10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 ::1 ::1%lo fd12::1 ::ffff:127.0.0.1 ::ffff:10.0.0.1"},
		{false, false, `0.0.0.0 0.1.2.3 169.254.169.254 ::ffff:169.254.169.254 100.100.100.200 168.63.129.16 fd00:ec2::254 192.0.0.192 192.0.2.1
			198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::7f00:1 fe80::1 fe80::1%eth0 fec0::1 ff02::1
			64:ff9b::7f00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1 2001:db8::1`},
	} {
		for text := range strings.FieldsSeq(kind.addresses) {
			ip := netip.MustParseAddr(text)
			own := ip.WithZone("").Unmap()
			strict, lax := remote.Policy{}.Check(ip), remote.Policy{AllowPrivate: true}.Check(ip)
			named := remote.Policy{Allow: []netip.Prefix{netip.PrefixFrom(own, own.BitLen())}}.Check(ip)
			if (strict == nil) != kind.byDefault || (lax == nil) != kind.withPrivate || named != nil {
				t.Errorf("%s: by default %v; with private %v; by name %v", text, strict, lax, named)
			}
		}
	}
	if (remote.Policy{AllowPrivate: true}).Check(netip.Addr{}) == nil {
		t.Error("no address at all is allowed")
	}
	for _, address := range []string{"", "host:80", "ftp://host", "http://", "http://user:word@host", "http://a b"} {
		if remote.CheckURL(address) == nil {
			t.Errorf("%q passes for a web address", address)
		}
	}
}

func hostileServer(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestThePolicyHoldsWhenDialling(t *testing.T) {
	var reached atomic.Int32
	target := hostileServer(t, func(http.ResponseWriter, *http.Request) { reached.Add(1) })
	for _, address := range []string{target, strings.Replace(target, "127.0.0.1", "[::ffff:127.0.0.1]", 1)} {
		if _, err := remote.New(remote.Policy{}).Get(t.Context(), address, 10); err == nil || !strings.Contains(err.Error(), "not a public address") {
			t.Errorf("%s: %v", address, err)
		}
	}
	if reached.Load() != 0 {
		t.Error("a forbidden server was reached")
	}
}

func TestThePolicyHoldsOnARedirect(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.2:0")
	if err != nil {
		need.Skip(t, "there is no second loopback address")
	}
	target := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.NotFoundHandler()}}
	target.Start()
	defer target.Close()
	first := hostileServer(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, target.URL, http.StatusFound) })
	c := remote.New(remote.Policy{Allow: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}})
	if _, err := c.Get(t.Context(), first, 10); err == nil || !strings.Contains(err.Error(), "127.0.0.2 is not a public address") {
		t.Errorf("got %v", err)
	}
}

func TestRedirects(t *testing.T) {
	var reached atomic.Int32
	target := hostileServer(t, func(w http.ResponseWriter, _ *http.Request) { reached.Add(1); fmt.Fprint(w, "here") })
	first := hostileServer(t, func(w http.ResponseWriter, r *http.Request) {
		to := map[string]string{"/away": target, "/loop": "/loop", "/password": strings.Replace(target, "//", "//a:b@", 1)}[r.URL.Path]
		http.Redirect(w, r, to, http.StatusTemporaryRedirect)
	})
	c := remote.New(remote.Policy{AllowPrivate: true})
	withHeader, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, first+"/away", nil)
	withHeader.Header.Set("X-Signature", "mine")
	_, header := c.Do(withHeader, 10)
	_, signed := c.Signed(wallet.FromSeed([32]byte{1}), account.ID{2}).Get(t.Context(), first+"/away", 10)
	_, put := c.Send(t.Context(), http.MethodPut, first+"/away", []byte("private"), 10)
	_, loop := c.Get(t.Context(), first+"/loop", 10)
	_, password := c.Get(t.Context(), first+"/password", 10)
	if header == nil || signed == nil || put == nil || loop == nil || password == nil || reached.Load() != 0 {
		t.Errorf("%d were followed: %v, %v, %v, %v, %v", reached.Load(), header, signed, put, loop, password)
	}
	if body, err := c.Get(t.Context(), first+"/away", 10); string(body) != "here" {
		t.Errorf("a plain GET gives %q, %v", body, err)
	}
}

func TestAnswersAreBounded(t *testing.T) {
	var bomb bytes.Buffer
	zipper := gzip.NewWriter(&bomb)
	_, _ = zipper.Write(make([]byte, 100_000))
	zipper.Close()
	server := hostileServer(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/endless":
			for r.Context().Err() == nil {
				_, _ = w.Write(make([]byte, 1000))
			}
		case "/drip":
			for ; r.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
				_, _ = w.Write([]byte{1})
				http.NewResponseController(w).Flush()
			}
		case "/headers":
			w.Header().Set("X-Long", strings.Repeat("a", 100_000))
		case "/short":
			w.Header().Set("Content-Length", "100")
		case "/gzip":
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = w.Write(bomb.Bytes())
		default:
			w.WriteHeader(http.StatusNotFound)
			fmt.Fprint(w, `{"detail": "no\u001b\nsuch"}`)
		}
	})
	c := remote.New(remote.Policy{AllowPrivate: true})
	for path, want := range map[string]string{"/endless": "is over", "/headers": "headers exceeded", "/short": "cut short", "/other": "no such"} {
		_, err := c.Get(t.Context(), server+path, 1000)
		if _, status := errors.AsType[*remote.StatusError](err); err == nil || !strings.Contains(err.Error(), want) || status != remote.NotFound(err) {
			t.Errorf("%s: %v, want %q", path, err, want)
		}
	}
	if body, err := c.Get(t.Context(), server+"/gzip", int64(bomb.Len())); !bytes.Equal(body, bomb.Bytes()) {
		t.Errorf("a compressed answer gives %d bytes, %v", len(body), err)
	}
	hasty := remote.New(remote.Policy{AllowPrivate: true, Timeout: 100 * time.Millisecond})
	if _, err := hasty.Get(t.Context(), server+"/drip", 1<<30); err == nil || !strings.Contains(err.Error(), "within 100ms") {
		t.Errorf("a drip gives %v", err)
	}
}

func TestOnlyRealValidatorsAreListed(t *testing.T) {
	board := commitment.Board{Posted: map[account.ID]commitment.Posted{}}
	board.Params.StakeThreshold = 10
	for i, n := range []struct {
		stake   chain.Rao
		permit  bool
		address string
	}{{10, true, "http://small/"}, {50, true, "http://large"}, {1, true, "http://miner"}, {90, false, "http://new"}, {99, true, "nonsense"}} {
		hotkey := account.ID{byte(i + 1)}
		board.Neurons = append(board.Neurons, chain.Neuron{Hotkey: hotkey, Stake: n.stake, Permit: n.permit})
		board.Posted[hotkey] = commitment.Posted{Commitment: commitment.Commitment{Validator: &commitment.Validator{Address: n.address}}}
	}
	for want, named := range map[string][]account.ID{"http://large http://small ": nil, "http://new http://miner ": {{3}, {4}, {9}}} {
		got := ""
		for _, v := range remote.Validators(board, named) {
			got += v.Address + " "
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
