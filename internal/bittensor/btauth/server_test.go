package btauth

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/vectortest"
	"skillforest/internal/bittensor/wallet"
)

var (
	miner     = wallet.FromSeed([32]byte{1})
	validator = wallet.FromSeed([32]byte{2}).ID()
	stranger  = wallet.FromSeed([32]byte{3}).ID()
)

const body, maxBody = "package", 20

// signed gives the headers of a request from miner, whose clock is ahead by skew.
func signed(receiver *account.ID, skew time.Duration) http.Header {
	c := claim{hotkey: miner.ID(), receiver: receiver, scheme: account.Sr25519, nonce: time.Now().Add(skew).UnixNano()}
	c.signature, _ = miner.Sign(c.payload("POST", "/entries?round=1", []byte(body)))
	h := http.Header{}
	c.write(h)
	return h
}

func request(h http.Header) *http.Request {
	r := httptest.NewRequest("POST", "/entries?round=1", strings.NewReader(body))
	r.Header = h
	return r
}

func expect(t *testing.T, v *Verifier, r *http.Request, want error) {
	t.Helper()
	hotkey, err := v.Verify(r, maxBody)
	if !errors.Is(err, want) || (hotkey == miner.ID()) != (want == nil) {
		t.Errorf("got %s, %v; want %v", hotkey, err, want)
	}
}

// running runs a test on a fake clock, with a verifier that started a minute ago.
func running(t *testing.T, test func(*testing.T, *Verifier)) {
	synctest.Test(t, func(t *testing.T) {
		v := NewVerifier(Config{Receiver: validator})
		time.Sleep(time.Minute)
		test(t, v)
	})
}

func TestVectors(t *testing.T) {
	var vectors struct {
		Body, Method, Nonce, Target string
		Receiver                    account.ID
		Cases                       []struct {
			Payload, Seed string
			Scheme        account.Scheme
			Sender        account.ID
			Signature     vectortest.Hex
		}
	}
	vectortest.Read(t, "btauth.json", &vectors)
	nonce, err := strconv.ParseInt(vectors.Nonce, 10, 64)
	if err != nil || len(vectors.Cases) == 0 {
		t.Fatal("no vectors")
	}
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Unix(0, nonce)))
		v := NewVerifier(Config{Receiver: vectors.Receiver})
		for _, vector := range vectors.Cases {
			c := claim{vector.Sender, &vectors.Receiver, vector.Scheme, nonce, vector.Signature}
			payload := c.payload(vectors.Method, vectors.Target, []byte(vectors.Body))
			r := httptest.NewRequest(vectors.Method, vectors.Target, strings.NewReader(vectors.Body))
			c.write(r.Header)
			if hotkey, err := v.Verify(r, maxBody); err != nil || hotkey != vector.Sender || string(payload) != vector.Payload {
				t.Errorf("%s: %v\n%s", vector.Scheme, err, payload)
			}
			if vector.Seed != "" {
				key, _ := wallet.FromSecret(vector.Seed, vector.Scheme)
				if signature, _ := key.Sign(payload); !bytes.Equal(signature, vector.Signature) {
					t.Errorf("%s: signed as %x", vector.Scheme, signature)
				}
			}
		}
	})
}

func TestChangedRequest(t *testing.T) {
	set := func(name, value string) func(*http.Request) {
		return func(r *http.Request) { r.Header.Set(name, value) }
	}
	for name, c := range map[string]struct {
		change func(*http.Request)
		want   error
	}{
		"method":         {func(r *http.Request) { r.Method = "PUT" }, ErrSignature},
		"path":           {func(r *http.Request) { r.RequestURI = "/%65ntries?round=1" }, ErrSignature},
		"query":          {func(r *http.Request) { r.RequestURI += "0" }, ErrSignature},
		"body":           {func(r *http.Request) { r.Body = http.NoBody }, ErrSignature},
		"hotkey":         {set(hotkeyHeader, stranger.String()), ErrSignature},
		"scheme":         {set(schemeHeader, "ed25519"), ErrSignature},
		"nonce":          {func(r *http.Request) { r.Header.Set(nonceHeader, strconv.FormatInt(time.Now().UnixNano()-1, 10)) }, ErrSignature},
		"receiver":       {set(receiverHeader, stranger.String()), ErrReceiver},
		"no receiver":    {func(r *http.Request) { r.Header.Del(receiverHeader) }, ErrReceiver},
		"least nonce":    {set(nonceHeader, "-9223372036854775808"), ErrStale},
		"greatest nonce": {set(nonceHeader, "9223372036854775807"), ErrStale},
		"two hotkeys":    {func(r *http.Request) { r.Header.Add(hotkeyHeader, stranger.String()) }, ErrUnsigned},
		"bad version":    {set(versionHeader, "2"), ErrUnsigned},
		"bad hotkey":     {set(hotkeyHeader, "me"), ErrUnsigned},
		"bad receiver":   {set(receiverHeader, "-"), ErrUnsigned},
		"bad nonce":      {set(nonceHeader, "1e18"), ErrUnsigned},
		"bad scheme":     {set(schemeHeader, "ecdsa"), ErrUnsigned},
		"bad signature":  {set(signatureHeader, "0x00"), ErrUnsigned},
	} {
		t.Run(name, func(t *testing.T) {
			running(t, func(t *testing.T, v *Verifier) {
				h := signed(&validator, 0)
				r := request(h.Clone())
				c.change(r)
				expect(t, v, r, c.want)
				expect(t, v, request(h), nil) // the forgery has not spent the nonce
			})
		})
	}
}

func TestUnaddressed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := NewVerifier(Config{Receiver: validator, AllowUnaddressed: true})
		forwarded := signed(&stranger, 0)
		expect(t, v, request(forwarded), ErrReceiver)
		forwarded.Del(receiverHeader)
		expect(t, v, request(forwarded), ErrSignature)
		expect(t, v, request(signed(nil, 0)), nil)
	})
}

func TestFreshness(t *testing.T) {
	running(t, func(t *testing.T, v *Verifier) {
		for skew, want := range map[time.Duration]error{-MaxAge - 1: ErrStale, -MaxAge: nil, MaxAhead: nil, MaxAhead + 1: ErrStale} {
			expect(t, v, request(signed(&validator, skew)), want)
		}
	})
}

func TestAcceptedOnce(t *testing.T) {
	running(t, func(t *testing.T, v *Verifier) {
		h := signed(&validator, 0)
		var accepted atomic.Int32
		var copies sync.WaitGroup
		for range 8 {
			copies.Go(func() {
				if _, err := v.Verify(request(h), maxBody); err == nil {
					accepted.Add(1)
				}
			})
		}
		if copies.Wait(); accepted.Load() != 1 {
			t.Errorf("accepted %d times", accepted.Load())
		}
		expect(t, v, request(h), ErrReplayed)
		expect(t, v, request(signed(&validator, -time.Second)), nil) // order does not matter
	})
}

func TestRestartAdmitsNoReplay(t *testing.T) {
	for _, skew := range []time.Duration{0, MaxAhead} {
		running(t, func(t *testing.T, v *Verifier) {
			h := signed(&validator, skew)
			expect(t, v, request(h), nil)
			time.Sleep(time.Millisecond)
			v = NewVerifier(Config{Receiver: validator})
			expect(t, v, request(h), ErrStale)
			expect(t, v, request(signed(&validator, 0)), nil)
		})
	}
}

// A pause is a reader that takes its time to give nothing.
type pause time.Duration

func (p pause) Read([]byte) (int, error) {
	time.Sleep(time.Duration(p))
	return 0, io.EOF
}

func TestSlowBody(t *testing.T) {
	slowly := func(h http.Header, d time.Duration) *http.Request {
		r := request(h)
		r.Body = io.NopCloser(io.MultiReader(pause(d), r.Body))
		return r
	}
	running(t, func(t *testing.T, v *Verifier) {
		expect(t, v, slowly(signed(&validator, 0), MaxUpload-time.Second), nil)
		// A replay cannot outwait the memory of its nonce.
		for wait, want := range map[time.Duration]error{MaxUpload / 2: ErrReplayed, 2 * MaxUpload: ErrStale} {
			h := signed(&validator, 0)
			expect(t, v, request(h), nil)
			expect(t, v, slowly(h, wait), want)
		}
	})
}

func TestBodyIsCappedWhileItIsRead(t *testing.T) {
	running(t, func(t *testing.T, v *Verifier) {
		for length, mostRead := range map[int64]int{-1: maxBody + 1, 1000: 0} {
			r, source := request(signed(&validator, 0)), bytes.NewReader(make([]byte, 1000))
			r.Body, r.ContentLength = io.NopCloser(source), length
			if expect(t, v, r, ErrTooLarge); 1000-source.Len() > mostRead {
				t.Errorf("with a length of %d, it read %d bytes", length, 1000-source.Len())
			}
		}
		if _, err := v.Verify(request(signed(&validator, 0)), int64(len(body))); err != nil {
			t.Errorf("at the limit: %v", err)
		}
	})
}

func FuzzHeaders(f *testing.F) {
	f.Add(miner.ID().String(), validator.String(), "1", "ED25519", strings.Repeat("ab", 64))
	f.Fuzz(func(t *testing.T, hotkey, receiver, nonce, scheme, signature string) {
		h := http.Header{versionHeader: {"1"}, hotkeyHeader: {hotkey}, receiverHeader: {receiver},
			nonceHeader: {nonce}, schemeHeader: {scheme}, signatureHeader: {signature}}
		c, err := parseClaim(h)
		if err != nil {
			return
		}
		c.write(h)
		payload := c.payload("GET", "/", nil)
		if again, err := parseClaim(h); err != nil || !bytes.Equal(again.payload("GET", "/", nil), payload) || bytes.Count(payload, []byte("\n")) != 7 {
			t.Errorf("%v:\n%s", err, payload)
		}
	})
}

func BenchmarkVerify(b *testing.B) {
	v := NewVerifier(Config{Receiver: validator})
	for b.Loop() {
		b.StopTimer()
		r := request(signed(&validator, 0))
		b.StartTimer()
		if _, err := v.Verify(r, maxBody); err != nil {
			b.Fatal(err)
		}
	}
}
