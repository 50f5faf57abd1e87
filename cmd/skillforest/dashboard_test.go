package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"skillforest/internal/need"
	"skillforest/internal/web/page"
)

const (
	phoneWidth, desktopWidth = 390, 1280
	// shotsVariable names a folder for screenshots of each kind of page, and of all with hostile text.
	shotsVariable = "SKILLFOREST_SCREENSHOTS"
)

// expectedKinds must each be reached by links from the home page.
var expectedKinds = []string{
	"/", "/leaderboards", "/leaderboards/robustness", "/leaderboards/skills", "/leaderboards/premium", "/leaderboards/bounty",
	"/red-team", "/validators", "/forest", "/forest/robustness", "/rounds?challenge", "/bounties", "/rules", "/market",
	"/entries/robustness/ID", "/entries/skills/ID", "/entries/premium/ID", "/entries/bounty/ID", "a baseline", "a filter",
	"/rounds/robustness/N", "/rounds/skills/N", "/rounds/bounty/N", "/episodes/robustness/N/ID/EPISODE", "/episodes/skills/N/ID/EPISODE",
	"/episodes/robustness/N/ID/", "/certificates", "/certificates/ID",
}

var (
	numberPart, idPart, episodePart = regexp.MustCompile(`/\d+(/|$)`), regexp.MustCompile(`[0-9a-f]{64}`), regexp.MustCompile(`^(/episodes/.*/)[^/]+$`)
	// notAPage is what links lead to for programs, and for download.
	notAPage = regexp.MustCompile(`^/(api|v1|challenges)/|\.(json|svg)$`)
)

// kindOf gives a page's kind, and how many of that kind are walked. All entries are, as each has text of its own.
func kindOf(u *url.URL) (kind string, sample int) {
	kind = episodePart.ReplaceAllString(idPart.ReplaceAllString(numberPart.ReplaceAllString(u.Path, "/N$1"), "ID"), "${1}EPISODE")
	switch {
	case u.Query().Has("challenge"):
		return kind + "?challenge", 1
	case u.RawQuery != "":
		return "a filter", 1
	case strings.Contains(kind, "/baseline"):
		return "a baseline", 1
	case strings.HasPrefix(kind, "/entries/"), strings.HasPrefix(kind, "/certificates/"):
		return kind, 10
	}
	return kind, 1
}

// walk follows links from the home page at a phone's width, and gives the text of all that it saw.
func (b *tab) walk(site string) string {
	var text strings.Builder
	queued, walked := map[string]bool{site + "/": true}, map[string]int{}
	for queue := []string{site + "/"}; len(queue) > 0; queue = queue[1:] {
		u, err := url.Parse(queue[0])
		b.must(err)
		kind, sample := kindOf(u)
		if walked[kind] == sample {
			continue
		}
		if walked[kind]++; notAPage.MatchString(u.Path) {
			fetch(b.T, http.MethodGet, queue[0], "", nil)
			continue
		}
		seen := b.check(queue[0], fmt.Sprint(kind, "-", walked[kind]))
		text.WriteString(seen.Text)
		for _, link := range seen.Links {
			if link, _, _ = strings.Cut(link, "#"); !strings.HasPrefix(link, site+"/") {
				b.Errorf("%s links to another site: %s", queue[0], link)
			} else if !queued[link] {
				queued[link], queue = true, append(queue, link)
			}
		}
	}
	for _, kind := range expectedKinds {
		if walked[kind] == 0 {
			b.Errorf("no link leads to %s; it walked %v", kind, walked)
		}
	}
	return text.String()
}

// check opens a page that must have no problem.
func (b *tab) check(address, name string) sight {
	b.resize(phoneWidth)
	seen := b.open(address)
	for _, problem := range seen.Problems {
		b.Errorf("%s: %s", address, problem)
	}
	if dir := os.Getenv(shotsVariable); dir != "" && (strings.HasSuffix(name, "-1") || strings.Contains(seen.Text, "onerror")) {
		b.must(os.MkdirAll(dir, 0o755))
		for _, width := range []int{phoneWidth, desktopWidth} {
			b.shoot(filepath.Join(dir, fmt.Sprintf("%s-%d.png", strings.NewReplacer("/", "_", "?", "+").Replace(name), width)), width)
		}
	}
	return seen
}

// fetch makes a request that must succeed.
func fetch(t *testing.T, method, address, key string, body io.Reader) string {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), method, address, body)
	if err != nil {
		t.Fatal(err)
	} else if key != "" {
		r.Header.Set("Authorization", "Bearer "+key)
	}
	reply, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode >= 300 {
		t.Fatalf("%s %s: status %d, %v: %s", method, address, reply.StatusCode, err, data)
	}
	return string(data)
}

func (b *tab) shows(text string, fields ...string) {
	b.Helper()
	for _, field := range fields {
		if !strings.Contains(text, mark(field)) {
			b.Errorf("no page shows %s as text", mark(field))
		}
	}
}

func TestChromiumWalksTheDashboard(t *testing.T) {
	playsRounds(t)
	b := openTab(t)
	b.noticesAPlantedPage()
	guest := visitDemo(t)
	guest.enterHostileText()
	b.shows(b.walk(guest.site), "name", "ver", "skill", "answer", "argument", "wording", "listing", "track")
	b.shows(b.check(guest.site+"/leaderboards/robustness?find="+url.QueryEscape(mark("name")), "/find").Text, "name")

	if lost := b.open(guest.site + "/" + url.PathEscape(hostile("path"))); !strings.Contains(lost.Text, "no page at this address") ||
		slices.ContainsFunc(lost.Problems, func(p string) bool { return !strings.Contains(p, "404") }) {
		t.Errorf("a lost page is %+v", lost)
	}

	// A round shows a program's episodes only once it is paid, but its customer gets the same telling of them.
	t.Run("a customer's program", func(t *testing.T) {
		if reason := lacks("python3") + lacks("auto"); reason != "" {
			need.Skip(t, reason)
		}
		outer := b.T
		defer func() { b.T = outer }()
		b.T, guest.T = t, t
		report := guest.evaluateHostileProgram()
		b.call("Network.setExtraHTTPHeaders", object{"headers": object{"Authorization": "Bearer " + guest.key}}, nil)
		b.shows(b.check(report, "/report").Text, "upload", "answer", "argument", "stderr")
	})
}

// noticesAPlantedPage shows that each check can fail.
func (b *tab) noticesAPlantedPage() {
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	planted := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/guarded" {
			w.Header().Set("Content-Security-Policy", page.Policy)
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		fmt.Fprintf(w, "<!doctype html><script>console.log(1)</script><img src=%s/a.png><p>\u202e%s", other.URL, longWord)
	}))
	defer planted.Close()
	b.resize(phoneWidth)
	for path, problems := range map[string][]string{
		"/guarded": {"Content Security Policy", "live markup: <script>", "a request failed"},
		"/bare":    {"a script ran", "a request to another origin", "overflows sideways", "a bidirectional control"},
	} {
		outcome{stdout: strings.Join(b.open(planted.URL+path).Problems, "\n")}.says(b.T, problems...)
	}
}
