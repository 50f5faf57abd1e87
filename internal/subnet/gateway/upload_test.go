package gateway_test

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/gateway"
)

// byHand signs a format as BASE describes the message, without SignUpload.
func (r *rig) byHand(signer account.Signer, format, nonce string, skew int64) *http.Request {
	at := fmt.Sprint(r.config.Now().Unix() + skew)
	signature, err := signer.Sign(fmt.Appendf(nil, format, fmt.Sprintf("POST:/v1/challenges/echo/submissions:%s:%s:%s:%x", signer.ID(), nonce, at, sha256.Sum256([]byte("zip")))))
	r.must(err)
	req := httptest.NewRequest("POST", "/v1/challenges/echo/submissions?x=y", strings.NewReader("zip"))
	gateway.Proof{Hotkey: signer.ID().String(), Signature: hex.EncodeToString(signature), Nonce: nonce, Timestamp: at}.Set(req.Header)
	return req
}

const plain = "base-upload-v1:7:echo:%s"

func TestUploadChecks(t *testing.T) {
	r := newRig(t, gateway.Config{})
	edwards, err := wallet.Generate(account.Ed25519)
	r.must(err)
	r.subnet.Neurons = append(r.subnet.Neurons, chain.Neuron{UID: 4, Hotkey: edwards.ID()})
	r.g.Update(r.subnet, nil, 0)
	with := func(name, value string) *http.Request {
		req := r.signed(key(1), "echo", "zip")
		req.Header.Set(name, value)
		return req
	}
	swapped := r.signed(key(1), "echo", "zip")
	swapped.Body = io.NopCloser(strings.NewReader("ZIP"))
	for _, c := range []struct {
		req    *http.Request
		status int
		says   string
	}{
		{r.signed(key(0), "echo", "zip"), 201, key(0).ID().String() + " sent zip"}, // UID 0 is not the owner here
		{r.signed(edwards, "echo", "zip"), 201, "sent"},
		{r.byHand(key(1), plain, "a", 300), 201, "sent"},
		{r.byHand(key(1), "platform-upload-v1:7:echo:%s", "b", -300), 201, "sent"},
		{r.byHand(key(1), "<Bytes>"+plain+"</Bytes>", "c", 0), 201, "sent"},
		{r.byHand(key(1), plain, "b", 0), 409, "nonce"},
		{r.byHand(key(3), plain, "b", 0), 201, "sent"},
		{r.byHand(key(1), plain, "d", 301), 401, "clock"},
		{r.byHand(key(1), plain, "d", -301), 401, "clock"},
		{r.byHand(key(1), "base-upload-v1:8:echo:%s", "d", 0), 401, "signature is wrong"},
		{r.byHand(key(1), "base-upload-v1:7:other:%s", "d", 0), 401, "signature is wrong"},
		{r.byHand(key(1), plain, "d", 0), 201, "sent"}, // no refusal spent it
		{r.byHand(key(1), plain, strings.Repeat("n", 257), 0), 401, "shorter"},
		{swapped, 401, "signature is wrong"},
		{with("X-Hotkey", key(3).ID().String()), 401, "signature is wrong"},
		{with("X-Hotkey", "me"), 401, "SS58"},
		{with("X-Signature", "0xzz"), 401, "signature is wrong"},
		{with("X-Nonce", ""), 401, "not signed"},
		{with("X-Timestamp", "1.5"), 401, "whole number"},
		{with("X-Timestamp", "-9223372036854775808"), 401, "clock"},
		{r.signed(key(9), "echo", "zip"), 401, "not registered"},
		{r.signed(key(2), "echo", "zip"), 401, "owner"},
		{r.signed(key(1), "nobody", "zip"), 404, "/v1/registry"},
		{r.signed(key(1), "echo", strings.Repeat("z", challenge.MaxPackageBytes+1)), 413, "smaller"},
	} {
		r.has(r.send(c.req, c.status), c.says)
	}

	flood, body := r.signed(key(1), "echo", ""), &endless{}
	flood.Body, flood.ContentLength = io.NopCloser(body), -1
	if r.send(flood, 413); body.read > challenge.MaxPackageBytes+1 {
		t.Errorf("it read %d bytes", body.read)
	}
}

func TestOnlyAnErrorForThePublicIsShown(t *testing.T) {
	r := newRig(t, gateway.Config{})
	r.g.Mount(gateway.Inside{Slug: "in", Upload: func(_ context.Context, _ account.ID, data []byte) (any, error) {
		if len(data) == 0 {
			return nil, gateway.Errorf(400, "it is empty")
		}
		return nil, errors.New("/private/path")
	}})
	r.has(r.send(r.signed(key(1), "in", ""), 400), `{"detail":"it is empty"}`)
	if text := r.send(r.signed(key(1), "in", "zip"), 500); strings.Contains(text, "private") {
		t.Error(text)
	}
}

func TestNoncesAndQuotasOutliveARestart(t *testing.T) {
	r := newRig(t, gateway.Config{UploadsPerHour: 2})
	r.send(r.byHand(key(1), plain, "a", 0), 201)
	r.ahead = 10 * time.Minute
	r.send(r.byHand(key(1), plain, "b", 0), 201)
	r.restart()
	r.send(r.byHand(key(1), plain, "a", 0), 409)
	w := httptest.NewRecorder()
	if r.g.ServeHTTP(w, r.byHand(key(1), plain, "c", 0)); w.Code != 429 || w.Header().Get("Retry-After") != "3000" {
		t.Error(w.Code, w.Header())
	}
	r.send(r.byHand(key(3), plain, "c", 0), 201)
	r.ahead = time.Hour
	r.send(r.byHand(key(1), plain, "c", 0), 201)
	r.send(r.byHand(key(1), plain, "d", 0), 429)
	r.ahead = 25 * time.Hour
	r.send(r.byHand(key(1), plain, "a", 0), 201)
}

func TestOneOfManyReplaysWins(t *testing.T) {
	r := newRig(t, gateway.Config{})
	codes := make([]int, 6)
	var group sync.WaitGroup
	for i := range codes {
		req := r.byHand(key(1), plain, "a", 0)
		group.Go(func() {
			w := httptest.NewRecorder()
			r.g.ServeHTTP(w, req)
			codes[i] = w.Code
		})
	}
	if group.Wait(); strings.Count(fmt.Sprint(codes), "201") != 1 || strings.Count(fmt.Sprint(codes), "409") != 5 {
		t.Error(codes)
	}
}

func TestStalledUploadsAreBounded(t *testing.T) {
	r := newRig(t, gateway.Config{})
	var group sync.WaitGroup
	var stalled []*io.PipeWriter
	from := func(address string) *http.Request {
		req := r.signed(key(1), "echo", "zip")
		req.RemoteAddr = address
		req.Header.Set("X-Body-Sha256", "not what was signed")
		return req
	}
	hold := func(req *http.Request) {
		body, sender := io.Pipe()
		req.Body, stalled = body, append(stalled, sender)
		group.Go(func() { r.g.ServeHTTP(httptest.NewRecorder(), req) })
		_, _ = sender.Write([]byte("z")) // it returns once the upload has its slot
	}
	stall := func(address string) {
		for range 8 {
			hold(from(address))
		}
	}
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	stall("[2001:db8::1]:1")
	r.has(r.send(from("[2001:db8::2]:1").WithContext(impatient), 503), "in flight")
	r.send(from("192.0.2.9:1"), 201)
	for _, address := range []string{"192.0.2.1:1", "192.0.2.2:1", "192.0.2.3:1"} {
		stall(address)
	}
	r.send(from("192.0.2.9:1").WithContext(impatient), 503)
	r.send(r.signed(key(1), "echo", "zip"), 201) // strangers do not keep out one who is proved at once
	hold(r.signed(key(1), "echo", "zip"))
	hold(r.signed(key(1), "echo", "zip"))
	r.send(r.signed(key(1), "echo", "zip").WithContext(impatient), 503)
	r.send(r.signed(key(3), "echo", "zip"), 201)
	for _, sender := range stalled {
		sender.Close()
	}
	group.Wait()
	r.send(from("[2001:db8::2]:1"), 201)
}

func TestBridge(t *testing.T) {
	b := newBackend(t, "out", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "its own answer", http.StatusUnprocessableEntity)
	})
	r := newRig(t, gateway.Config{Outside: []gateway.Outside{b.Outside}})
	req := r.signed(key(3), "out", "zip")
	req.URL.RawQuery = "name=x"
	req.Header.Set("X-Submission-Filename", "a.zip")
	req.Header.Set("X-Base-Verified-Hotkey", key(1).ID().String())
	r.has(r.send(req, 422), "its own answer")
	got := b.take()[0]
	if body, _ := io.ReadAll(got.Body); string(body) != "zip" || got.RequestURI != "/internal/v1/bridge/submissions?name=x" {
		t.Errorf("%s got %q", got.RequestURI, body)
	}
	for name, want := range map[string]string{
		"Authorization": "Bearer token-of-out", "X-Base-Challenge-Slug": "out", "X-Base-Verified-Hotkey": key(3).ID().String(),
		"X-Platform-Verified-Uid": "3", "X-Base-Verified-Nonce": req.Header.Get("X-Nonce"), "X-Submission-Filename": "a.zip",
		"X-Base-Request-Hash": fmt.Sprintf("%x", sha256.Sum256([]byte("zip"))), "X-Signature": "",
	} {
		if value := strings.Join(got.Header.Values(name), ","); value != want {
			t.Errorf("%s is %q, want %q", name, value, want)
		}
	}
}
