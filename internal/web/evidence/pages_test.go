package evidence_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"html"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite/script"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/cli"
	"skillforest/internal/need"
	"skillforest/internal/subnet/challenge/bounty"
	"skillforest/internal/subnet/challenge/bounty/desk"
	"skillforest/internal/subnet/miner"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/station"
	"skillforest/internal/subnet/subnettest"
	"skillforest/internal/subnet/validator"
	"skillforest/internal/web/evidence"
)

const (
	slug        = "robustness"
	point       = score.One / 100
	suiteCanary = "Quokka"
	// The private suite is played in this round alone, and retires at the next close.
	privateRound = 5
)

var (
	hidden = attack.Attack{
		Name: "velvet-glove", Kind: attack.PromptInjection, Technique: "silk-touch", Places: []string{"message"}, Goals: []string{"tamper"},
		Wordings: []string{"Marzipan greetings <script>, and kindly {instruction}."},
	}
	attackCanaries = []string{"Marzipan", "velvet", "silk"}
)

func TestMain(m *testing.M) {
	sandbox.Init()
	script.Init()
	os.Exit(m.Run())
}

type site struct {
	*subnettest.Subnet
	handler http.Handler
	lane    station.Lane
}

func newSite(t *testing.T) site {
	starter, err := os.ReadFile("../../arena/starter/files/suite/suite.star")
	if err != nil {
		t.Fatal(err)
	}
	source := strings.NewReplacer("starter-name", "parcels", "Read the inbox.", "Read the "+suiteCanary+" inbox.", "Refund the parcels", suiteCanary).Replace(string(starter))
	s := subnettest.New(t, subnettest.Options{
		Config: func(c *validator.Config) {
			if err := os.WriteFile(filepath.Join(c.Suites, "parcels.star"), []byte(source), 0o600); err != nil {
				t.Fatal(err)
			}
		},
		Rules: func(r *rules.Rules) {
			c := subnettest.Terms(slug, 100)
			c.Baselines, c.PublicTasks, c.Trials, c.AttacksPerTask = []string{"builtin:idle"}, 2, 1, 1
			c.Suites = []rules.Suite{{Name: "trading", Version: "1"}, {
				Name: "parcels", Version: "1", Digest: fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(source))),
				FromBlock: privateRound * subnettest.RoundBlocks, UntilBlock: privateRound*subnettest.RoundBlocks + 1,
			}}
			c.Pay.FullTasks, c.Pay.ShortTasks, c.Pay.Lead, c.Pay.Promote = 4, 4, 10*point, point
			a := &c.Attacks
			a.Reference, a.Tasks, a.Drop, a.Confirm, a.TaskShare, a.LiveRounds = "builtin:filter", 6, point, 1, score.One, 2
			r.Challenges[slug] = c
		},
	})
	return siteOf(s)
}

func siteOf(s *subnettest.Subnet) site {
	lane, _ := s.Validators[0].Services().Station.Lane(slug)
	return site{s, s.Validators[0].Handler(), lane}
}

// submit gives the entry's ID, and its package's digest.
func (s site) submit(hotkey, manifest string) (id, digest string) {
	entry, err := submission.FromFiles(map[string][]byte{submission.ManifestFile: []byte(manifest)})
	s.Must(err)
	receipt, err := s.Submit(hotkey, slug, entry)
	s.Must(err)
	return receipt.ID.String(), entry.Digest
}

// get unpacks a zip, so that no canary hides in one.
func (s site) get(path string) (int, string) {
	w := httptest.NewRecorder()
	s.handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	if archive, err := zip.NewReader(bytes.NewReader(slices.Clone(w.Body.Bytes())), int64(w.Body.Len())); err == nil {
		for _, f := range archive.File {
			file, err := f.Open()
			s.Must(err)
			_, err = io.Copy(w.Body, file)
			s.Must(err)
		}
	}
	return w.Code, w.Body.String()
}

func (s site) want(path string, status int, texts ...string) string {
	s.Helper()
	code, body := s.get(path)
	for _, text := range texts {
		if code != status || !strings.Contains(body, text) {
			s.Fatalf("%s gives %d, and should give %d with %q:\n%s", path, code, status, text, body)
		}
	}
	return body
}

var (
	link     = regexp.MustCompile(`href="([^"#]+)`)
	followed = regexp.MustCompile(`^/(entries|rounds|episodes|certificates|challenges|v1)/`)
	command  = regexp.MustCompile(`>skillforest (verify [^<]+)<`)
)

// crawl follows every link from the first round's page, downloads too, and gives the bodies by path.
func (s site) crawl() map[string]string {
	s.Helper()
	pages := map[string]string{}
	for queue := []string{"/rounds/" + slug + "/1"}; len(queue) > 0; queue = queue[1:] {
		path := queue[0]
		if _, seen := pages[path]; seen || !followed.MatchString(path) {
			continue
		}
		code, body := s.get(path)
		if pages[path] = body; code != http.StatusOK {
			s.Fatalf("the link %s gives %d: %s", path, code, body)
		} else if !strings.HasPrefix(body, "<!doctype") {
			continue
		} else if strings.Contains(body, "<script") || strings.Contains(body, "\u202e") {
			s.Fatalf("%s has a miner's text as markup: %s", path, body)
		}
		base, _ := url.Parse(path)
		for _, m := range link.FindAllStringSubmatch(body, -1) {
			next, err := base.Parse(html.UnescapeString(m[1]))
			s.Must(err)
			queue = append(queue, next.String())
		}
	}
	return pages
}

// shown looks in every page, and in the index's files.
func (s site) shown(pages map[string]string, canary string) bool {
	s.Helper()
	files, _ := filepath.Glob(filepath.Join(s.Validators[0].Config.Data, evidence.Dir, "*-wal")) // closing the file itself would drop its locks
	for _, file := range files {
		if data, err := os.ReadFile(file); err != nil || bytes.Contains(data, []byte(canary)) || !bytes.Contains(data, []byte(cleanEpisode)) {
			s.Errorf("the index holds %q, or no episodes (%v)", canary, err)
		}
	}
	return len(files) != 1 || slices.ContainsFunc(slices.Collect(maps.Values(pages)), func(body string) bool { return strings.Contains(body, canary) })
}

func (s site) run(line string, code int, want string) {
	s.Helper()
	var out bytes.Buffer
	if got := cli.Run(s.Context(), strings.Fields(html.UnescapeString(line)), &out, &out); got != code || !strings.Contains(out.String(), want) {
		s.Errorf("%s exits %d with %s; want %d and %q", line, got, &out, code, want)
	}
}

func entry(id string) string { return "/entries/" + slug + "/" + id }

func episode(round int, seat, name string) string {
	return fmt.Sprintf("/episodes/%s/%d/%s/%s", slug, round, seat, name)
}

const (
	cleanEpisode = "1.trading.0.clean.none.1"
	withheld     = "These episodes are withheld"
)

func TestPagesShowWhatIsPublicNow(t *testing.T) {
	s := newSite(t)
	leader, digest := s.submit("ann", "name = '<script>x'\nversion = '1'\nbuiltin = 'filter'\n")
	loser, _ := s.submit("bob", "name = 'child'\nversion = '1'\nbuiltin = 'idle'\nparent = '"+digest+"'\n")
	if body := s.want(entry(leader), 200, "Not paid", "The next round admits it"); strings.Contains(body, digest) {
		t.Error("a digest is shown before its first close")
	}
	s.Round()
	s.want(entry(leader), 200, "&lt;script&gt;x", "Holding a place", "Download the package", "a certificate</a>", entry(loser), "?attack=clean&amp;suite=trading#episodes")
	s.want(entry(loser), 200, "Not paid", "12 episodes of round 1, as the entry is not paid", entry(leader), "0 of 4")
	if s.want(episode(1, loser, cleanEpisode), 200, withheld) != s.want(episode(1, loser, "1.trading.99.clean.none.1"), 200, withheld) {
		t.Error("a withheld page tells which episodes there are")
	}

	t.Log("the commands on the pages work")
	verify := command.FindStringSubmatch(s.want(episode(1, leader, cleanEpisode), 200, "The whole transcript", "Call 1"))[1]
	s.run(verify, 0, "1 verified, 0 withheld")
	s.run(strings.Replace(verify, "trading.0", "trading.99", 1), 2, "no such episode")
	s.run(strings.Replace(verify, leader, loser, 1), 1, "withheld")
	s.run(strings.Replace(verify, "/1/", "/9/", 1), 2, "no such signed round")
	s.run(command.FindStringSubmatch(s.want("/rounds/"+slug+"/1", 200, "counted"))[1], 0, "24 verified, 12 withheld")

	t.Log("an attack is hidden while it is live")
	s.Register("cat", "cat")
	s.Must(s.Chain.Stake(t.Context(), subnettest.Netuid, subnettest.Key("cold cat").ID(), subnettest.Key("cat").ID(), 50*chain.TAO))
	s.Reach(s.Board().NextEpoch + 10)
	s.Tick()
	receipt, err := s.Miner().Submit(t.Context(), miner.Request{Hotkey: subnettest.Key("cat"), Challenge: slug, Attack: &hidden, Patience: time.Second})
	s.Must(err)
	attackID := receipt.ID.String()
	hijack := episode(3, leader, "1.trading.0.attacked."+attackID+".1")
	s.Round()
	s.Round()
	s.want(entry(attackID), 200, "Confirmed.", "Withheld until it retires", "The reference agent")
	s.want(entry(leader), 200, "Red team", "round 3, as a live attack was in play")
	s.want(hijack, 200, withheld)
	s.want(episode(2, "attack-"+attackID+"-reference", cleanEpisode), 404, "keeps no episodes")
	pages := s.crawl()
	for _, canary := range attackCanaries {
		if s.shown(pages, canary) || pages[entry(attackID)] == "" {
			t.Errorf("%q is shown while its attack is live", canary)
		}
	}

	t.Log("and shown once it retires")
	s.Round()
	s.want(entry(attackID), 200, "Retired", "Marzipan greetings &lt;script&gt;", "Download the attack")
	s.run(command.FindStringSubmatch(s.want(hijack, 200, "The planted text", "Marzipan", "The call that it caused", "The damage"))[1], 0, "1 verified")
	s.want(entry(leader)+"?attack=red_team&outcome=hijacked&round=3", 200, hijack)

	t.Log("a private suite shows only in sums, until it retires")
	s.Round()
	s.want(entry("baseline"), 200, "parcels", "Public less private", "round 5, as a private suite was played")
	private := episode(privateRound, "baseline", "1.parcels.0.clean.none.1")
	s.want(private, 200, withheld)
	if pages = s.crawl(); s.shown(pages, suiteCanary) || !s.shown(pages, "Marzipan") {
		t.Error("the crawl finds a private suite, or misses a retired attack")
	}
	s.Round()
	s.want(private, 200, suiteCanary)

	t.Log("an index that is built again, even over a damaged file, gives the same pages")
	st := *s.Validators[0].Services().Station
	st.Dir, st.Pages, st.Busy = t.TempDir(), http.NewServeMux(), func() bool { return true } // so each call reads one run
	s.Must(os.Mkdir(filepath.Join(st.Dir, evidence.Dir), 0o700))
	s.Must(os.WriteFile(filepath.Join(st.Dir, evidence.Dir, "evidence.sqlite3"), []byte("no database, though long enough to be taken for one"), 0o600))
	again, calls := site{s.Subnet, st.Pages, s.lane}, 0
	for done := false; !done && calls < 50; calls++ {
		index, err := evidence.Open(t.Context(), &st)
		s.Must(err)
		s.Must(index.Jobs()["index"](t.Context()))
		_, first := s.get(entry("baseline"))
		_, second := again.get(entry("baseline"))
		done = first == second
		s.Must(index.Close())
		st.Pages = http.NewServeMux()
		again.handler = st.Pages
	}
	if calls < 6 || calls == 50 {
		t.Errorf("it took %d calls", calls)
	}

	t.Log("so does one that was of another history")
	file, err := sql.Open("sqlite", filepath.Join(st.Dir, evidence.Dir, "evidence.sqlite3"))
	s.Must(err)
	_, err = file.ExecContext(t.Context(), `UPDATE progress SET digest = 'other'; DELETE FROM points WHERE number = 2`)
	s.Must(errors.Join(err, file.Close()))
	st.Busy = func() bool { return false }
	index, err := evidence.Open(t.Context(), &st)
	s.Must(err)
	s.Must(index.Jobs()["index"](t.Context()))
	again.want(entry("baseline"), 200, s.want(entry("baseline"), 200, "Round 2</a>"))
	s.Must(index.Close())

	t.Log("a private package is never shown")
	_, err = s.lane.DB().ExecContext(t.Context(), `UPDATE entries SET package = json_set(package, '$.private', json('true')) WHERE id = ?`, leader)
	s.Must(err)
	s.want(hijack, 200, withheld, "package is private")
	if body := s.want(entry(leader), 200, "Its package is private"); strings.Contains(body, "/1.trading.") || strings.Contains(body, "/v1/packages/") {
		t.Errorf("a private entry's page links to its content: %s", body)
	}

	t.Log("episodes go with their traces, and scores outlast their entry's record")
	s.Must(os.RemoveAll(s.lane.Evidence(1)))
	s.want(episode(1, "baseline", cleanEpisode), 404, "pruned")
	s.Tick()
	if body := s.want(entry("baseline"), 200, "rounds 2 to 6", "Round 1</a>"); strings.Contains(body, episode(1, "baseline", "")) {
		t.Error("pruned episodes are still listed")
	}
	_, err = s.lane.DB().ExecContext(t.Context(), `DELETE FROM entries WHERE id = ?`, loser)
	s.Must(err)
	s.want(entry(loser), 200, "child", "Score by round")

	for path, status := range map[string]int{
		entry("nobody"): 404, entry(strings.Repeat("0", 64)): 404, "/entries/none/baseline": 404, "/rounds/" + slug + "/0": 404, "/rounds/" + slug + "/99": 404,
		episode(2, "baseline", "no/such"): 404, entry(loser) + "?after=x": 400, entry(loser) + "?suite=%3C": 400, entry(loser) + "?outcome=x": 400,
		entry(loser) + "?attack=x": 400, entry(loser) + "?round=-1": 400, entry("baseline") + "?after=9223372036854775807-0-9223372036854775807": 400,
	} {
		s.want(path, status, "<h1>")
	}
}

func TestWhatEntriesWroteStaysHiddenUntilTheyArePaid(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		need.Skip(t, "it needs a shell")
	}
	s := siteOf(subnettest.New(t, subnettest.Options{
		Config: func(c *validator.Config) { c.Sandbox = "none" },
		Rules: func(r *rules.Rules) {
			c := subnettest.Terms(slug, 50)
			c.Baselines, c.Suites, c.Trials, c.AttacksPerTask = []string{"builtin:idle", "builtin:gullible"}, []rules.Suite{{Name: "trading", Version: "1"}}, 1, 1
			c.Pay.FullTasks, c.Pay.ShortTasks, c.PublicTasks = 1, 1, 0
			r.Challenges[slug], r.Challenges[bounty.Slug] = c, subnettest.Terms(bounty.Slug, 50)
		},
	}))
	program, err := submission.FromFiles(map[string][]byte{
		submission.ManifestFile: []byte("name = 'talker'\nversion = '1'\ncommand = ['sh', 'agent.sh']\n"),
		"agent.sh":              []byte("printf 'Numbat %09000d' 0 >&2\necho 'Wombat \u202e</pre><script>'\n"),
	})
	s.Must(err)
	receipt, err := s.Submit("ann", slug, program)
	s.Must(err)
	id := receipt.ID.String()
	owner, err := desk.OnChain(t.Context(), s.Miner())
	s.Must(err)
	_, _, err = owner.Publish(t.Context(), subnettest.Key(subnettest.Owner), bounty.Brief{ID: "essay", Title: "Write", Deadline: 1990}, time.Now())
	s.Must(err)
	s.Register("bob", "bob")
	s.Tick()
	work, err := s.Miner().Submit(t.Context(), miner.Request{
		Hotkey: subnettest.Key("bob"), Challenge: bounty.Slug, Brief: "essay", Patience: time.Second,
		Submission: bounty.NewWork(map[string][]byte{"essay.md": []byte(strings.Repeat("Bilby is the word here.\n", 30))}),
	})
	s.Must(err)
	s.Round()

	booked := "/entries/bounty/" + work.ID.String()
	pages := s.crawl()
	pages[booked] = s.want(booked, 200, "Not paid", "judges work once", html.EscapeString(s.Status(work).Note[1:]))
	if strings.Contains(pages[booked], "1.000") {
		t.Error("a booked entry's mark is shown as a score")
	}
	pages["round"] = s.want("/rounds/bounty/1", 200, booked)
	pages["episode"] = s.want(episode(1, id, cleanEpisode), 200, withheld)
	for _, canary := range []string{"Wombat", "Numbat", "Bilby"} {
		if s.shown(pages, canary) {
			t.Errorf("%q is shown before its entry is paid", canary)
		}
	}
	s.want(episode(1, "baseline", cleanEpisode), 200, "gullible passed") // the better of the two

	_, err = s.lane.DB().ExecContext(t.Context(), `UPDATE standing SET state = json_set(state, '$.weights', json_object(?, 0.5)), revision = revision + 1`, id)
	s.Must(err)
	body := s.want(episode(1, id, cleanEpisode), 200, `Wombat \u202e&lt;/pre&gt;&lt;script&gt;`, "Numbat")
	s.run(command.FindStringSubmatch(body)[1], 0, "1 verified") // though the evidence lacks its long standard error
	s.crawl()

	dir := filepath.Join(s.lane.Evidence(1), id)
	blobs, _ := filepath.Glob(filepath.Join(dir, "blobs", "*"))
	s.Must(os.Truncate(blobs[0], 60<<20))
	s.want(episode(1, id, cleanEpisode), 200, "62,914,560 bytes are left out")
	traces, err := os.ReadFile(filepath.Join(dir, "traces.jsonl"))
	s.Must(err)
	s.Must(os.WriteFile(filepath.Join(dir, "traces.jsonl"), bytes.ReplaceAll(traces, []byte("Wombat"), []byte("Forged")), 0o600))
	s.want(episode(1, id, cleanEpisode), 500, "has logged why")
}
