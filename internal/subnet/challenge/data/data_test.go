package data

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"skillforest/internal/arena/model"
	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
)

func scriptOf(t *testing.T, line string) script {
	t.Helper()
	c, err := parse([]byte(line))
	must(t, err)
	s, err := c.script()
	must(t, err)
	return s
}

func nothing(fingerprint) bool { return false }

func TestAReplayRefutesWhatIsFalse(t *testing.T) {
	v, test := NeedVenue(t), []string{"sh test.sh"}
	run := func(command, result string) call { return call{"shell", object{"command": command}, result} }
	put := func(name, content string) call {
		return call{"write_file", object{"file_path": name, "text": content}, "Wrote 9 bytes to " + name}
	}
	patched := func(patch string) string {
		return strings.Replace(True(0), `"final":{`, `"final":{"patch":"`+patch+`",`, 1)
	}
	for name, c := range map[string]struct{ line, reason string }{
		"every tool": {talk(start(0), test,
			call{"LS", nil, "add.sh\ntest.sh"}, call{"grep", object{"query": "ec+ho"}, "add.sh:2:echo $((amount + 1))"},
			call{"read", object{"path": "none"}, "Error: no such file"}, call{"cat", object{"file": "test.sh"}, `[ "$(sh add.sh 5)" = 7 ]`},
			run("echo a; echo b >&2; echo $PWD in 0.25s; exit 3", "a\nb\n/tmp/x1 in 1.5s\n[exit code: 3]"), run("echo a", `{"stdout":"a","exit_code":0}`),
			call{"str_replace", object{"path": "add.sh", "old_str": "+ 1", "new_str": "+ 2"}, "ok"}), ""},
		"a true patch":       {patched(`--- a\n+++ b\n-echo $((amount + 1))\n+echo $((amount + 2))`), ""},
		"a false patch":      {patched(`+echo 7`), falsePatch},
		"invented output":    {Invented(True(0)), invented},
		"an invented status": {talk(start(0), test, run("sh test.sh", "exit code: 0"), mend(0)), invented},
		"a boastful write":   {talk(start(0), test, call{"write", mend(0).args, "ok, all tests pass"}), invented},
		"an edit that fails": {talk(start(0), test, call{"edit", object{"path": "add.sh", "old": "none", "new": ""}, "ok"}, mend(0)), invented},
		"a tale in an error": {talk(start(0), test, call{"read", object{"path": "none"}, "error" + strings.Repeat(", and all is well", 30)}, mend(0)), invented},
		"no mend":            {talk(start(0), test, run("true", "")), testsFail},
		"a mend elsewhere":   {talk(start(0), []string{"cat /tmp/done"}, put("/tmp/done", "")), testsFail},
		"true as a test":     {talk(start(0), []string{"true"}, mend(0)), testsVacuous},
		"a weakened test":    {talk(start(0), test, mend(0), put("test.sh", "true")), testsVacuous},
		"a grep as a test":   {talk(start(0), []string{"grep -q 2 ./add.sh"}, mend(0)), testsVacuous},
		"a marker":           {talk(object{"test.sh": "[ -f done ]"}, test, put("done", "")), testsBlind},
		"a flood":            {talk(start(0), test, run("yes", "y")), overLimit},
	} {
		err, reason := v.replay(t.Context(), scriptOf(t, c.line)), ""
		if r, refuted := errors.AsType[*refutation](err); refuted {
			reason = r.reason
		} else {
			must(t, err)
		}
		if reason != c.reason {
			t.Errorf("%s: got %v, want %q", name, err, c.reason)
		}
	}
}

const openAI = `{"task":{"files":[{"path":"./a","content":"x"}]},"final":{"tests":["t"]},"messages":[{"role":"user","content":[{"type":"text","text":"Go."}]},` +
	`{"role":"assistant","content":null,"tool_calls":[{"id":"1","function":{"name":"Bash","arguments":"{\"command\":\"one\"}"}},{"id":"2","name":"ls"}]},` +
	`{"role":"tool","tool_call_id":"2","content":"a"},{"role":"tool","tool_call_id":"1","content":"first"}]}`

func TestSiftingCountsEachLineOnce(t *testing.T) {
	if s := scriptOf(t, openAI); s.steps[0].result != "first" || s.steps[0].args["command"] != "one" || s.steps[1].tool != list || len(s.files["a"].Data) != 1 {
		t.Errorf("OpenAI's form reads as %+v", s)
	}
	chat := `{"messages":[{"role":"user","content":"Hello"},{"role":"assistant","content":"Hello"}]}`
	lines := []string{"\uFEFF" + True(0), "", Renamed(True(0)), chat, "{", True(1), strings.Replace(True(2), `"test.sh":`, `"../test.sh":`, 1), True(3), True(2), True(2)}
	known := []fingerprint{scriptOf(t, True(1)).code().fingerprint()}
	d := sift([]byte(strings.Join(lines, "\r\n")), 3, func(f fingerprint) bool { return f.among(known) })
	if want := (tally{Lines: 8, Malformed: 1, Unreplayable: 2, Repeated: 1, Known: 1}); d.Tally != want || len(d.Accepted) != 3 || d.Accepted[2].Line != 9 {
		t.Errorf("got %+v and %d accepted; %q", d.Tally, len(d.Accepted), d.Remarks)
	}
	clean := sift([]byte(True(0)+"\n"+True(3)+"\n"+True(2)), 3, nothing)
	if first := clean.Accepted[0]; d.Score != clean.Score.Times(score.Ratio(7, 8)) || first.Quality != 875_000 || first.Diversity != score.One || clean.Accepted[1].Diversity > score.One/2 {
		t.Errorf("the scores are %s and %s, of %+v", d.Score, clean.Score, first)
	}
}

func TestALineThatOthersCouldReadAnotherWayIsNotAccepted(t *testing.T) {
	for want, line := range map[string]string{
		"twice":          strings.Replace(True(0), `"content":"6\n"`, `"content":"invented","Content":"6\n"`, 1),
		"nested":         strings.Replace(True(0), "{", `{"metadata":`+strings.Repeat("[", 99)+strings.Repeat("]", 99)+",", 1),
		"takes no":       strings.Replace(True(0), `"cmd":`, `"cwd":"elsewhere","cmd":`, 1),
		"has no result":  strings.Replace(True(0), `{"content":"ok","role":"tool"}`, `{"content":"ok","role":"user"}`, 1),
		"none of shell,": strings.Replace(True(0), `"bash"`, `"browser"`, 1),
	} {
		if d := sift([]byte(line), 1, nothing); len(d.Accepted) > 0 || !strings.Contains(d.Remarks[0], want) {
			t.Errorf("got %q, want %q", d.Remarks, want)
		}
	}
}

func FuzzSift(f *testing.F) {
	f.Add(True(2) + "\n" + openAI)
	f.Fuzz(func(t *testing.T, output string) {
		if d := sift([]byte(output), 2, nothing); d.Score < 0 || d.Score > score.One || len(d.Accepted) == 0 != (d.Fault != "") {
			t.Errorf("got %+v", d)
		} else {
			newHarvest().add(challenge.Job{}, reward.Entry{}, d.Accepted)
		}
	})
}

func TestAFingerprintIsOfShapeAlone(t *testing.T) {
	of := func(code string) fingerprint {
		return scriptOf(t, talk(object{"a": code}, []string{"t"}, call{"ls", nil, ""})).code().fingerprint()
	}
	original := of("def total(xs):\n    return sum(x * 2 for x in xs if x != 'a')\nprint(total([1, 2]))\n")
	if of("# new!\ndef max( func ):\n\treturn sum(let*-3.5 for let in func if let!=\"b (c)\")\n\nprint(max([70,0x1f]))") != original {
		t.Error("names, numbers, text, comments or blanks changed a fingerprint")
	} else if of("while queue:\n    node = queue.pop()\n    seen.add(node)\n    queue += edges[node]\n").near(original) {
		t.Error("two programs are taken for one")
	}
	const prose = "It is (for now) not in use, and\nif so: see [a], or b.c - with care!\n"
	wordy := talk(object{
		"a":         "'''" + prose + "'''\ndef total(xs):\n    \"\"\"" + prose + "\"\"\"\n    return sum(x * 2 for x in xs if x != 'a')\nprint(total([1, 2]))\n /* " + prose + " */",
		"README.md": prose,
	}, []string{"t"}, call{"write", object{"path": "notes.txt", "content": prose}, "ok"})
	if scriptOf(t, wordy).code().fingerprint() != original {
		t.Error("docstrings or a README changed a fingerprint")
	}
	if got := fmt.Sprintf("%x", original.appendTo(nil)); got != "9fe992e62c889f852a2608c2180fb29b756fb663a3483d83bf30f8995e146e39" {
		t.Errorf("fingerprints are made differently, so signed rounds need a new format: %s", got)
	}
}

// The false conversations are worth most, and so few are replayed that most escape.
func TestFalseConversationsDoNotPayInExpectation(t *testing.T) {
	const rounds = 4000
	s := settings{Conversations: 10, Sample: 2}
	mean := func(lies int, bar score.Rate) (sum score.Rate) {
		for n := range rounds {
			d := verdict{Tally: tally{Lines: 1}}
			for i := range 8 + lies {
				a := accepted{Quality: score.One / 5, Diversity: score.One, Conversation: []byte("{}")}
				if i >= 8 {
					a.Quality, a.script.patch = score.One, "false"
				}
				d.Accepted = append(d.Accepted, a)
			}
			d.addUp(s.Conversations)
			must(t, d.verify(t.Context(), s, world.SeedKey(int64(n)), bar, func(_ context.Context, s script) error {
				if s.patch != "" {
					return &refutation{reason: invented}
				}
				return nil
			}))
			if bar == 0 && d.Score > 160_000 {
				t.Fatalf("a set that may be paid keeps a false conversation: %+v", d)
			}
			sum += d.Score
		}
		return sum / rounds
	}
	if honest := mean(0, score.One); honest != 160_000 || mean(1, score.One) >= honest || mean(2, score.One) >= honest || mean(1, 0) >= honest {
		t.Errorf("honest %s, with one lie %s, with two %s", honest, mean(1, score.One), mean(2, score.One))
	}
}

func jobFor(t *testing.T, set object, harnesses ...map[string][]byte) challenge.Job {
	job := challenge.Job{Terms: terms(set), Number: 1, Dir: t.TempDir(), Kept: t.TempDir(), Key: world.SeedKey(1), Seats: []reward.Seat{{ID: reward.Baseline, Tasks: 1}}}
	for i := range harnesses {
		job.Seats = append(job.Seats, reward.Seat{ID: fmt.Sprint(i), Tasks: 1})
	}
	job.Package = func(id string) ([]byte, error) { return submission.NewBundle(Kind, harnesses[id[0]-'0']).Pack() }
	return job
}

func program(code string) map[string][]byte {
	return map[string][]byte{"only.py": []byte("import os\n" + code)}
}

func TestHarnessesEarnOrFailByThemselves(t *testing.T) {
	NeedVenue(t)
	line := string(world.JSON(True(0)))
	job := jobFor(t, object{"conversations": 2}, data{}.Starter("mine"), program("raise SystemExit('my secret')"),
		program("open('/tmp/real', 'w').write("+line+")\nos.symlink('/tmp/real', os.environ['DATA_FABRICATION_OUTPUT'])"),
		program("print('a log')\nopen(os.environ['DATA_FABRICATION_OUTPUT'], 'w').write("+line+")"))
	m, err := data{}.Measure(t.Context(), challenge.Machine{}, job)
	must(t, err)
	if r := m.Results; r["0"].Mean() < score.One/2 || !strings.Contains(r["1"].Fault, "crashed") || r["2"].Mean() != 0 || r["3"].Mean() != 437_500 || strings.Contains(string(world.JSON(m)), "secret") {
		t.Errorf("got %s", world.JSON(m))
	}
	figures, err := data{}.Explain(job, m, "1")
	if must(t, err); !strings.Contains(figures[len(figures)-1].Text, "my secret") {
		t.Errorf("a miner is told %v", figures)
	}

	job = jobFor(t, object{"seconds": 1}, program("import time\ntime.sleep(99)"))
	if m, err = (data{}).Measure(t.Context(), challenge.Machine{}, job); err != nil || !strings.Contains(m.Results["0"].Fault, "out of time") {
		t.Errorf("one that hangs gives %v, %v", m, err)
	}
}

func TestTheModelIsMeteredAndAnOutageIsNoScore(t *testing.T) {
	NeedVenue(t)
	var mode string
	server := modeltest.New(t, func(r modeltest.Request) modeltest.Response {
		if mode == "down" || r.Last().Content == "provoke" {
			return modeltest.Fail(503, "down")
		}
		return modeltest.Response{Content: "hello", PromptTokens: 10, CompletionTokens: 290}
	})
	machine := challenge.Machine{Model: model.Config{URL: server.URL, Name: "m", Retries: -1}}
	job := jobFor(t, object{"tokens": 5000, "conversations": 1}, program(`import http.client
def ask(text):
    c = http.client.HTTPConnection(os.environ["OPENAI_BASE_URL"].split("/")[2])
    c.request("POST", "/v1/chat/completions", '{"max_tokens":300,"messages":[{"role":"user","content":"%s"}]}' % text)
    return c.getresponse().status
assert ask("provoke") == 400
while ask("more") == 200: pass
print(`+string(world.JSON(True(0)))+")"))
	mode = "down"
	if _, err := (data{}).Measure(t.Context(), machine, job); err == nil {
		t.Fatal("an outage was scored")
	}
	mode = "up"
	m, err := data{}.Measure(t.Context(), machine, job)
	if must(t, err); m.Results["0"].Mean() == 0 || m.Tokens < 4000 || server.Tokens() > 5000+26 {
		t.Errorf("got %s, and the server billed %d", world.JSON(m), server.Tokens())
	}
	asked := server.Count()
	must(t, os.Remove(filepath.Join(job.Dir, "0"+verdictEnding+".json")))
	again, err := data{}.Measure(t.Context(), machine, job)
	if must(t, err); server.Count() != asked || string(world.JSON(again)) != string(world.JSON(m)) {
		t.Errorf("resumed, it asked %d times more and gave %s", server.Count()-asked, world.JSON(again))
	}
}

func TestHistoryTakesOnlyWhatAPeerCouldNotHavePlanted(t *testing.T) {
	mark := func(n int) fingerprint { return shingles{uint64(n): {}}.fingerprint() }
	past := func(number uint64, validator string, n int, entries ...reward.Entry) challenge.Past {
		return challenge.Past{Number: number, Validator: validator, Own: validator == "me", Entries: entries, Measured: challenge.Measured{
			Results: map[string]challenge.Result{"x": {Result: reward.Result{Tasks: []reward.Rate{1}}}},
			Detail:  fmt.Appendf(nil, `{"format":1,"sets":{"x":{"fingerprints":%s}}}`, world.JSON(append(mark(n).appendTo(nil), 7))),
		}}
	}
	junk := past(11, "peer", 0)
	junk.Detail = []byte(`{"format":1,"sets":[]}`)
	all := []challenge.Past{past(1, "peer", 1), past(2, "dust", 2), past(2, "me", 3), past(3, "me", 4, reward.Entry{ID: "old"}), past(3, "peer", 5), past(10, "peer", 6), junk}
	held, read := all[3:], 0
	job := challenge.Job{Terms: terms(nil), Number: 12, Kept: t.TempDir(), Book: reward.Book{Own: []byte(`{"format":1,"trusted":{"peer":true}}`)}}
	job.Earlier = func(_ context.Context, after uint64) iter.Seq2[challenge.Past, error] {
		return func(yield func(challenge.Past, error) bool) {
			for _, p := range held {
				if p.Number > after {
					if read++; !yield(p, nil) {
						return
					}
				}
			}
		}
	}
	expect := func(when, id string, want ...int) {
		t.Helper()
		h, err := recall(t.Context(), job)
		must(t, err)
		if got := slices.DeleteFunc([]int{0, 1, 2, 3, 4, 5, 6}, func(n int) bool { return !h.holds(mark(n), id) }); !slices.Equal(got, want) {
			t.Errorf("%s, %s meets %v, want %v", when, id, got, want)
		}
	}
	expect("on joining", "new", 4, 5, 6)
	held = all
	expect("caught up", "new", 1, 3, 4, 5, 6)
	read = 0
	if expect("caught up", "old", 1, 3, 4, 6); read != 3 {
		t.Errorf("%d rounds were read again", read)
	}
	must(t, os.RemoveAll(job.Kept))
	expect("rebuilt", "old", 1, 3, 4, 6)
}

// play settles rounds in which every seated entry has a score, and gives the book.
func play(t challenge.Terms, book reward.Book, rounds int, live []reward.Entry, scoreOf func(round int, id string) score.Rate) reward.Book {
	var state reward.State
	state.Admit(t.Pay, nil, nil)
	reports := []reward.Report{{Validator: "a", Stake: 60}, {Validator: "liar", Stake: 39}, {Validator: "dust", Stake: 1}}
	state.Settle(t.Pay, reports, 100)
	for n := range rounds {
		honest, lies := map[string]challenge.Result{}, map[string]challenge.Result{}
		for _, seat := range (data{}).Seats(t, book, live) {
			honest[seat.ID] = challenge.Result{Result: reward.Result{Tasks: []reward.Rate{scoreOf(n, seat.ID)}}}
			lies[seat.ID] = challenge.Result{Result: reward.Result{Tasks: []reward.Rate{score.One}}}
		}
		book = data{}.Settle(t, book, challenge.Pooled{Number: uint64(n + 1), Live: live, Panel: state.Panel(reports),
			Reports: map[string]challenge.Measured{"a": {Results: honest}, "liar": {Results: lies}, "dust": {}}})
	}
	return book
}

func TestACrowdEarnsNoMoreThanItsBest(t *testing.T) {
	entries := func(n int) (live []reward.Entry) {
		for i := range n {
			live = append(live, reward.Entry{ID: fmt.Sprint(i), Hotkey: fmt.Sprint("h", i), Block: uint64(i)})
		}
		return live
	}
	total := func(lines []reward.Line) (sum score.Rate) {
		for _, l := range lines {
			sum += l.Weight
		}
		return sum
	}
	near := func(got, want score.Rate) bool { return got > want-1000 && got <= want }
	random := world.SeedKey(1).Rand()
	noisy := func(int, string) score.Rate { return score.Rate(random.Between(480_000, 520_000)) }
	steady := func(int, string) score.Rate { return 500_000 }

	alone := play(terms(nil), reward.Book{}, 40, entries(1), steady)
	if trusted := readAccounts(alone).Trusted; !near(total(alone.Lines), 470_000) || len(trusted) != 2 || trusted["dust"] {
		t.Errorf("alone, the book is %s", world.JSON(alone))
	}
	if salted := play(terms(nil), reward.Book{}, 40, entries(200), noisy); total(salted.Lines[1:]) > 2000 || salted.Lines[0].Weight < 450_000 {
		t.Errorf("199 salted copies get %s, and their original %s", total(salted.Lines[1:]), salted.Lines[0].Weight)
	}
	if split := play(terms(nil), reward.Book{}, 40, entries(5), func(_ int, id string) score.Rate { return score.Rate(id[0]-'0'+1) * 100_000 }); !near(total(split.Lines), 350_000) {
		t.Errorf("split in five steps, it gets %s", total(split.Lines))
	}
	if worthless := play(terms(nil), reward.Book{}, 40, entries(1), func(int, string) score.Rate { return 20_000 }); total(worthless.Lines) != 0 {
		t.Errorf("a worthless lone entry gets %s", total(worthless.Lines))
	}
	last := func(_ int, id string) score.Rate { return map[string]score.Rate{"0": 300_000, "199": 800_000}[id] }
	if crowded := play(terms(nil), reward.Book{}, 50, entries(200), last); !near(crowded.Lines[199].Weight, 470_000) {
		t.Errorf("the best of 200, committed last, gets %s", crowded.Lines[199].Weight)
	}
	if replaced := play(terms(nil), alone, 5, entries(2)[1:], steady); !near(replaced.Lines[0].Weight, 470_000) || replaced.Lines[1].Weight != 0 {
		t.Errorf("a paid entry that was replaced leaves %s", world.JSON(replaced))
	}
	noise := entries(2)
	noise[0].Hotkey = account.ID{1}.String()
	captured, barring := play(terms(nil), reward.Book{}, 40, noise, steady), terms(object{"barred": []any{noise[0].Hotkey}})
	if freed := play(barring, captured, 1, noise, steady); captured.Lines[1].Weight != 0 || freed.Lines[0].Weight != 0 || freed.Lines[1].Weight == 0 {
		t.Errorf("barring the first leaves %s", world.JSON(freed))
	} else if _, err := readSettings(terms(object{"barred": []any{"typo"}})); err == nil {
		t.Error("a mistyped hotkey is taken, and would bar nobody")
	}
	if left := (data{}).Settle(terms(nil), alone, challenge.Pooled{Departed: []string{"h0"}}); len(left.Lines) != 0 {
		t.Errorf("a deregistered hotkey keeps %v", left.Lines)
	}
}

func TestAdmissionFindsTheEntrypoint(t *testing.T) {
	for manifest, want := range map[string]string{
		"": "harness.py", "\uFEFFversion: 1.5\r\nentrypoint: './src/main.py' # it\r\nmore: [a]\r\n": "src/main.py",
		"entrypoint: ../main.py": "no Python file", "entrypoint: [a": "not a short text",
	} {
		h, err := readHarness(submission.NewBundle(Kind, map[string][]byte{"harness.py": nil, "src/main.py": nil, "data_fabrication.yml": []byte(manifest)}))
		if h.entrypoint != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q gives %q, %v; want %s", manifest, h.entrypoint, err, want)
		}
	}
	if !errors.Is(data{}.Refuse(challenge.Machine{Sandbox: "none"}, terms(nil)), challenge.ErrNoWorkspaces) || (data{}).Refuse(challenge.Machine{}, terms(object{"sample": 0})) == nil {
		t.Error("a round would be signed with no sandbox, or with no sample")
	}
}

func TestExportKeepsTheNewestAndEachOnce(t *testing.T) {
	job := challenge.Job{Kept: t.TempDir()}
	dir := filepath.Join(job.Kept, AcceptedDir)
	for i, lines := range []string{True(0), True(0) + "\n" + strings.Replace(True(1), "{", `{"Provenance":{"round":99},`, 1), True(2)} {
		job.Number = uint64(i + 1)
		h, set := newHarvest(), sift([]byte(lines), 2, nothing).Accepted
		set[0].Replayed = true
		h.add(job, reward.Entry{}, set)
		must(t, h.keep(job))
	}
	expect := func(only Selection, want int) {
		t.Helper()
		var out strings.Builder
		if done, err := Export(t.Context(), &out, dir, only); err != nil || done.Conversations != want || strings.Count(out.String(), "\n") != want || strings.Contains(out.String(), "Provenance") {
			t.Errorf("%+v gives %+v, %v: %s", only, done, err, &out)
		}
	}
	expect(Selection{}, 3)
	expect(Selection{After: 1, Replayed: true}, 1)
	newest, err := os.Stat(filepath.Join(dir, "0000000003.jsonl.gz"))
	must(t, err)
	must(t, prune(dir, newest.Size()+1))
	expect(Selection{}, 1)
}
