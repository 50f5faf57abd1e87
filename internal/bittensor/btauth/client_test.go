package btauth

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

// pipes is a listener in memory, so that client and server share the fake clock.
type pipes chan net.Conn

func (p pipes) Addr() net.Addr { return &net.UnixAddr{} }
func (p pipes) Close() error   { close(p); return nil }

func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	p <- far
	return near, nil
}

// serving gives miner's client of a server that has handler behind a router and the middleware.
func serving(t *testing.T, handler http.HandlerFunc) *http.Client {
	listener := make(pipes)
	server := http.Server{Handler: http.StripPrefix("/v1", NewVerifier(Config{Receiver: validator}).Middleware(maxBody, handler))}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	return &http.Client{Transport: &Transport{Hotkey: miner, Receiver: validator, Base: &http.Transport{DialContext: listener.dial}}}
}

func echo(w http.ResponseWriter, r *http.Request) {
	hotkey, _ := Hotkey(r.Context())
	sent, _ := io.ReadAll(r.Body)
	fmt.Fprintf(w, "%s sent %q", hotkey, sent)
}

func answers(t *testing.T, client *http.Client, method, path, body, want string) {
	t.Helper()
	// A body that can be read only once, and has no known length.
	r, _ := http.NewRequest(method, "http://server.invalid/v1"+path, io.MultiReader(strings.NewReader(body)))
	response, err := client.Do(r)
	got := fmt.Sprint(err)
	if err == nil {
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		got = fmt.Sprintf("%d %s", response.StatusCode, text)
	}
	if !strings.Contains(got, want) || len(r.Header) > 0 {
		t.Errorf("%s %s: got %s, want %s; the caller's headers are %v", method, path, got, want, r.Header)
	}
}

func TestClientAndServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := serving(t, echo)
		for range 3 { // in the same nanosecond
			answers(t, client, "POST", "/a%2Fb/é?x=%20&x", body, fmt.Sprintf("200 %s sent %q", miner, body))
		}
		answers(t, client, "", "/", "", `sent ""`)
		answers(t, client, "PUT", "/", strings.Repeat("x", maxBody+1), `413 {"error":"the body is too large: the limit is 20 bytes"}`)

		transport := client.Transport.(*Transport)
		answers(t, &http.Client{Transport: transport.Base}, "GET", "/", "", `401 {"error":"the request is not signed`)
		answers(t, &http.Client{Transport: &Transport{Hotkey: miner, Base: transport.Base}}, "GET", "/", "", "needs its receiver")
		transport.Receiver = stranger
		answers(t, client, "GET", "/", "", "must be "+validator.String())
	})
}

func TestRedirect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := serving(t, func(w http.ResponseWriter, r *http.Request) {
			if to := r.URL.Query().Get("to"); to != "" {
				http.Redirect(w, r, to, http.StatusFound)
				return
			}
			echo(w, r)
		})
		answers(t, client, "GET", "/?to=/v1/there", "", "200 "+miner.ID().String())
		answers(t, client, "GET", "/?to=http://other.invalid/v1/", "", "another host")
	})
}

func TestLostReply(t *testing.T) {
	for method, c := range map[string]struct {
		want    string
		handled int32
	}{"GET": {"200 ", 3}, "POST": {"EOF", 2}} {
		synctest.Test(t, func(t *testing.T) {
			var handled atomic.Int32
			client := serving(t, func(http.ResponseWriter, *http.Request) {
				if handled.Add(1) == 2 {
					panic(http.ErrAbortHandler)
				}
			})
			answers(t, client, method, "/", "", "200 ")
			synctest.Wait() // for the connection to be free again
			if answers(t, client, method, "/", "", c.want); handled.Load() != c.handled {
				t.Errorf("%s was handled %d times", method, handled.Load())
			}
		})
	}
}
