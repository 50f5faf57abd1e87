package gateway_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"skillforest/internal/subnet/gateway"
)

// loosely reads a path as the most forgiving chain of servers would.
func loosely(sent string) string {
	sent, _, _ = strings.Cut(sent, "?")
	for range 4 {
		if decoded, err := url.PathUnescape(sent); err == nil {
			sent = decoded
		}
	}
	sent = regexp.MustCompile(`;[^/]*|[\x00\t ]|[?#].*`).ReplaceAllString(strings.ReplaceAll(sent, `\`, "/"), "")
	return strings.ToLower(strings.ToUpper(path.Clean("/" + sent)))
}

var internal = regexp.MustCompile(`^/(internal|health|version|benchmark-executions)\.*(/|$)`)

func respelled(word string) *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) (spelled string) {
		for _, c := range []byte(word) {
			spellings := []string{strings.ToUpper(string(c)), fmt.Sprintf("%%%02x", c), fmt.Sprintf("%%25%02X", c), string(c)}
			spelled += spellings[min(3, rapid.IntRange(0, 20).Draw(t, "how"))]
		}
		return spelled
	})
}

// wire parses a request as the server would, and gives nil for one that it would refuse.
func wire(target, headers string) *http.Request {
	req, _ := http.ReadRequest(bufio.NewReader(strings.NewReader("GET " + target + " HTTP/1.1\r\nHost: gateway\r\n" + headers + "\r\n")))
	return req
}

// proxyRig serves one challenge as "out", and the same as "in".
func proxyRig(t *testing.T) (*rig, *backend) {
	b := newBackend(t, "out", says("public"))
	r := newRig(t, gateway.Config{Outside: []gateway.Outside{b.Outside}})
	r.g.Mount(gateway.Inside{Slug: "in", Routes: http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		req.RequestURI = req.URL.RequestURI()
		b.mu.Lock()
		defer b.mu.Unlock()
		b.seen = append(b.seen, req)
	})})
	return r, b
}

func TestNoSpellingReachesAnInternalRoute(t *testing.T) {
	r, b := proxyRig(t)
	var passed, stopped int
	rapid.Check(t, func(t *rapid.T) {
		pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "part") }
		for range 20 {
			target := pick("/challenges/out", "/challenges/in", "/v1/challenges/out/submissions") +
				pick("/", "/", "/", "//", "/./", "/v1/../", "/v1/%2e%2e/", "/v1/..;/", "/;x/", `/\`, `/v1\..\`, "/%2f", "/..%2f..%2f", "/%09", "/../out/", "/v1/%252e%252e/") +
				respelled(pick("internal", "health", "version", "benchmark-executions", "ınternal", "board", "internals")).Draw(t, "word") +
				pick("", "", "", ".", ";x", "%20", "%00", "%3f", "%23") + pick("", "/", "/v1/get_weights", `\v1`, "%2Fv1", "?a=b")
			req := wire(target, "")
			if req == nil {
				continue
			}
			r.g.ServeHTTP(httptest.NewRecorder(), req)
			seen := b.take()
			if len(seen) == 0 {
				stopped++
			} else if passed++; internal.MatchString(loosely(seen[0].RequestURI)) {
				t.Fatalf("%s arrived as %s", target, seen[0].RequestURI)
			}
		}
	})
	if passed == 0 || stopped == 0 {
		t.Errorf("%d passed and %d were stopped", passed, stopped)
	}
}

func FuzzPath(f *testing.F) {
	f.Add("v1/leader")
	f.Add("v1/..%2Finternal;/x")
	g, err := gateway.Open(f.Context(), gateway.Config{Dir: f.TempDir()})
	if err != nil {
		f.Fatal(err)
	}
	defer g.Close()
	f.Fuzz(func(t *testing.T, target string) {
		g.Mount(gateway.Inside{Slug: "in", Routes: http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
			if internal.MatchString(loosely(req.URL.RequestURI())) {
				t.Errorf("%q arrived as %s", target, req.URL)
			}
		})})
		if req := wire("/challenges/in/"+target, ""); req != nil {
			g.ServeHTTP(httptest.NewRecorder(), req)
		}
	})
}

func TestNoSpellingOfATrustHeaderPasses(t *testing.T) {
	r, b := proxyRig(t)
	rapid.Check(t, func(t *rapid.T) {
		headers := "Accept: text/plain\r\nConnection: X-Base-Proxy, X-Base-Challenge-Slug\r\n"
		for _, name := range []string{
			"Authorization", "Proxy-Authorization", "Cookie", "X-Admin-Token", "X-Base-Verified-Hotkey", "X-Platform-Verified-Hotkey", "X-Base-Request-Hash",
			"X-Base-Challenge-Slug", "X-Base-Internal-Token", "X-Hotkey", "X-Signature", "X-Original-Url", "X-Forwarded-For", "X-Http-Method-Override",
		} {
			name = strings.ReplaceAll(name, "-", rapid.SampledFrom([]string{"-", "_", "."}).Draw(t, "joint"))
			headers += rapid.SampledFrom([]string{name, strings.ToLower(name), strings.ToUpper(name)}).Draw(t, "name") + ": forged\r\n"
		}
		slug := rapid.SampledFrom([]string{"in", "out"}).Draw(t, "slug")
		r.g.ServeHTTP(httptest.NewRecorder(), wire("/challenges/"+slug+"/v1/leader?a=b", headers))
		got := b.take()[0]
		if all := fmt.Sprint(got.Header); strings.Contains(all, "forged") || strings.Contains(all, b.Token) {
			t.Fatal(all)
		}
		if got.RequestURI != "/v1/leader?a=b" || got.Header.Get("Accept") != "text/plain" || got.Header.Get("X-Base-Proxy") != "true" || got.Header.Get("X-Platform-Challenge-Slug") != slug {
			t.Fatal(got.RequestURI, got.Header)
		}
	})
}

func TestProxyAnswers(t *testing.T) {
	moved := newBackend(t, "moved", func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "a", Value: "b"})
		http.Redirect(w, r, "http://"+r.Host+"/there", http.StatusFound)
	})
	dead := newBackend(t, "dead", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	r := newRig(t, gateway.Config{Outside: []gateway.Outside{moved.Outside, dead.Outside}})
	r.get("/challenges/nobody/x", 404)
	r.get("/challenges/nobody/internal", 403)
	r.get("/challenges/moved/benchmarks/x/run", 403)
	r.send(httptest.NewRequest("TRACE", "/challenges/moved/x", nil), 405)
	if text := r.get("/challenges/dead/x", 502); strings.Contains(text, "127.0.0.1") {
		t.Error(text)
	}

	w := httptest.NewRecorder()
	r.g.ServeHTTP(w, httptest.NewRequest("GET", "/v1/challenges/moved/submissions/abc", nil))
	if seen := moved.take(); len(seen) != 1 || seen[0].RequestURI != "/v1/submissions/abc" {
		t.Errorf("it saw %v", seen)
	}
	if h := w.Header(); w.Code != 302 || h.Get("Location") != "/challenges/moved/there" || h.Get("Set-Cookie") != "" || !strings.HasPrefix(h.Get("Content-Security-Policy"), "sandbox") {
		t.Error(w.Code, h)
	}

	r.send(httptest.NewRequest("POST", "/challenges/moved/x", strings.NewReader("hello")), 302)
	if body, _ := io.ReadAll(moved.take()[0].Body); string(body) != "hello" {
		t.Errorf("it got %q", body)
	}
	r.send(httptest.NewRequest("POST", "/challenges/moved/x", &endless{}), 413)
}

func TestEventsAreStreamed(t *testing.T) {
	b := newBackend(t, "out", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintln(w, "data: first")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	r := newRig(t, gateway.Config{Outside: []gateway.Outside{b.Outside}})
	server := httptest.NewServer(r.g)
	defer server.Close()
	answer, err := http.Get(server.URL + "/challenges/out/events")
	r.must(err)
	defer answer.Body.Close()
	line, _ := bufio.NewReader(answer.Body).ReadString('\n')
	r.has(line, "data: first")
}

type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) { e.read += len(p); return len(p), nil }
