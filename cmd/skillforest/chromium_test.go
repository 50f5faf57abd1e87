package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"skillforest/internal/need"
)

// A tab is one of headless Chromium's, driven by the DevTools protocol over a pipe.
type tab struct {
	*testing.T
	to      *os.File
	from    *bufio.Reader
	session string
	calls   int

	// These are of the page that was last opened.
	origin   string
	loaded   bool
	problems []string
}

func openTab(t *testing.T) *tab {
	path, err := exec.LookPath("chromium")
	if err != nil {
		need.Skip(t, "chromium is not installed")
	}
	profile := t.TempDir()
	args := []string{
		"--headless", "--remote-debugging-pipe", "--user-data-dir=" + profile, "--disable-gpu", "--hide-scrollbars", "--no-first-run",
		// It resolves no name, and so reaches nothing but the test's servers.
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server",
		"--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		// These spare it a process for each page.
		"--disable-extensions", "--disable-features=BackForwardCache,RenderDocument,SpareRendererForSitePerProcess,ProactivelySwapBrowsingInstance",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it does not start as root with one
	}
	b := &tab{T: t}
	commands, to, err := os.Pipe()
	b.must(err)
	from, replies, err := os.Pipe()
	b.must(err)
	ctx, kill := context.WithTimeout(context.Background(), stuckAfter)
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.ExtraFiles, cmd.Env = []*os.File{commands, replies}, append(os.Environ(), "HOME="+profile, "XDG_CONFIG_HOME=", "XDG_CACHE_HOME=")
	b.must(cmd.Start())
	commands.Close()
	replies.Close()
	t.Cleanup(func() {
		to.Close() // that tells it to quit
		defer time.AfterFunc(20*time.Second, kill).Stop()
		_ = cmd.Wait()
		kill()
		from.Close()
	})
	b.to, b.from = to, bufio.NewReader(from)

	var made struct{ TargetID, SessionID string }
	b.call("Target.createTarget", object{"url": "about:blank"}, &made)
	b.call("Target.attachToTarget", object{"targetId": made.TargetID, "flatten": true}, &made)
	b.session = made.SessionID
	for _, domain := range []string{"Page", "Runtime", "Log", "Network"} {
		b.call(domain+".enable", object{}, nil)
	}
	return b
}

func (b *tab) must(err error) {
	if b.Helper(); err != nil {
		b.Fatal(err)
	}
}

type devtoolsMessage struct {
	ID                    int
	Method                string
	Params, Result, Error json.RawMessage
}

func (b *tab) call(method string, params object, result any) {
	b.Helper()
	b.calls++
	request := object{"id": b.calls, "method": method, "params": params}
	if b.session != "" {
		request["sessionId"] = b.session
	}
	data, _ := json.Marshal(request) // it is plain data
	_, err := b.to.Write(append(data, 0))
	b.must(err)
	m := b.receive()
	for m.ID != b.calls {
		m = b.receive()
	}
	if m.Error != nil {
		b.Fatalf("%s: %s", method, m.Error)
	} else if result != nil {
		b.must(json.Unmarshal(m.Result, result))
	}
}

// receive reads one message, and notes what it says of the page.
func (b *tab) receive() (m devtoolsMessage) {
	data, err := b.from.ReadBytes(0)
	if err != nil {
		b.Fatalf("Chromium has gone: %v", err)
	}
	b.must(json.Unmarshal(data[:len(data)-1], &m))
	var event struct {
		Entry    struct{ Level, Text string }
		Request  struct{ URL string }
		Response struct {
			URL    string
			Status int
		}
		ErrorText string
		Canceled  bool
	}
	_ = json.Unmarshal(m.Params, &event) // other events have other shapes
	switch m.Method {
	case "Page.loadEventFired":
		b.loaded = true
	case "Log.entryAdded": // breaches of the content security policy are among these
		if event.Entry.Level == "error" || event.Entry.Level == "warning" {
			b.report("the console says: %s", event.Entry.Text)
		}
	case "Runtime.consoleAPICalled", "Runtime.exceptionThrown":
		b.report("a script ran: %s", m.Params)
	case "Page.javascriptDialogOpening":
		b.Fatalf("a script opened a dialog: %s", m.Params)
	case "Network.requestWillBeSent":
		if address := event.Request.URL; !strings.HasPrefix(address, b.origin+"/") && !strings.HasPrefix(address, "data:") {
			b.report("a request to another origin: %s", address)
		}
	case "Network.responseReceived":
		if event.Response.Status >= 400 {
			b.report("status %d for %s", event.Response.Status, event.Response.URL)
		}
	case "Network.loadingFailed":
		if !event.Canceled {
			b.report("a request failed: %s", event.ErrorText)
		}
	}
	return m
}

func (b *tab) report(format string, args ...any) {
	b.problems = append(b.problems, fmt.Sprintf(format, args...))
}

func (b *tab) resize(width int) {
	b.call("Emulation.setDeviceMetricsOverride", object{"width": width, "height": 844, "deviceScaleFactor": 1, "mobile": false}, nil)
}

// A sight is a page as the browser has it.
type sight struct {
	Text     string
	Links    []string
	Problems []string
}

// inspect is run by the debugger, which the page's policy does not bind. It looks with
// every fold open, and leaves them as they were.
const inspect = `(() => {
	const problems = [], all = selector => [...document.querySelectorAll(selector)], root = document.documentElement;
	for (const e of all("*")) {
		if (e.matches("script, iframe, object, embed, img[src^=x], [href^='javascript:' i], [src^='javascript:' i]") ||
			e.getAttributeNames().some(name => name.startsWith("on"))) problems.push("live markup: " + e.outerHTML.slice(0, 200));
	}
	const folded = all("details:not([open])");
	folded.forEach(e => e.open = true);
	if (root.scrollWidth > root.clientWidth) problems.push("it overflows sideways, to " + root.scrollWidth + " pixels");
	folded.forEach(e => e.open = false);
	const text = document.body.textContent, control = /.{0,40}[\u202a-\u202e\u2066-\u2069]/.exec(document.title + text);
	if (control) problems.push("a bidirectional control follows " + control[0].slice(0, -1));
	return {text, links: all("a[href]").map(a => new URL(a.getAttribute("href"), location).href), problems};
})()`

func (b *tab) open(address string) sight {
	b.Helper()
	u, err := url.Parse(address)
	b.must(err)
	b.origin, b.loaded, b.problems = "http://"+u.Host, false, nil
	for b.call("Page.navigate", object{"url": address}, nil); !b.loaded; {
		b.receive()
	}
	var reply struct {
		Result           struct{ Value sight }
		ExceptionDetails json.RawMessage
	}
	if b.call("Runtime.evaluate", object{"expression": inspect, "returnByValue": true}, &reply); reply.ExceptionDetails != nil {
		b.Fatalf("inspect %s: %s", address, reply.ExceptionDetails)
	}
	seen := reply.Result.Value
	seen.Problems = append(seen.Problems, b.problems...)
	return seen
}

// maxShotHeight is in pixels.
const maxShotHeight = 4000

func (b *tab) shoot(file string, width int) {
	b.resize(width)
	var layout struct{ CSSContentSize struct{ Height float64 } }
	b.call("Page.getLayoutMetrics", object{}, &layout)
	var shot struct{ Data []byte }
	b.call("Page.captureScreenshot", object{
		"captureBeyondViewport": true, "clip": object{"x": 0, "y": 0, "width": width, "height": min(layout.CSSContentSize.Height, maxShotHeight), "scale": 1},
	}, &shot)
	b.must(os.WriteFile(file, shot.Data, 0o644))
}
