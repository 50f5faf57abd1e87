package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/model/modeltest/player"
	"skillforest/internal/arena/run"
	"skillforest/internal/arena/submission"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/local"
	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/need"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/miner"
	"skillforest/internal/subnet/validator"
)

// A testbed is a stepped chain whose subnet 1 has an owner, a miner and a real
// validator. The validator works only when it is ticked.
type testbed struct {
	*testing.T
	dir       string
	chain     *local.Chain
	keys      map[string]*wallet.Key
	validator *validator.Validator
	// tamper, if set, serves in the validator's place.
	tamper atomic.Pointer[http.HandlerFunc]
}

const quickRules = `netuid = 1
round_blocks = 100
[challenges.robustness]
percent = 60
baselines = ["builtin:idle"]
pay = {full_tasks = 8, short_tasks = 4, promote = 0.3}
[challenges.skills]
percent = 40
`

func (b *testbed) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func newTestbed(t *testing.T) *testbed {
	b := &testbed{T: t, dir: t.TempDir(), keys: map[string]*wallet.Key{}}
	for i, name := range []string{"owner", "miner", "judge", "stranger", "outsider"} {
		b.keys[name] = wallet.FromSeed([32]byte{byte(i + 1)})
		file, err := wallet.Wallet{Path: filepath.Join(b.dir, ".bittensor/wallets"), Name: name}.Hotkey("default")
		b.must(err)
		b.must(file.Save(b.keys[name], ""))
	}
	var err error
	b.chain, err = local.Open(t.Context(), filepath.Join(b.dir, ".local/share/skillforest/chain.db"),
		local.Genesis{Subnets: []local.NewSubnet{{OwnerHotkey: b.keys["owner"].ID(), Settings: local.DefaultSettings()}}})
	b.must(err)
	t.Cleanup(func() { b.chain.Close() })
	for _, name := range []string{"miner", "judge", "stranger"} {
		key := b.keys[name]
		b.must(b.chain.Faucet(t.Context(), key.ID(), 9000*chain.TAO))
		_, err := chain.Send(t.Context(), b.chain, key, chain.Register{Netuid: 1, Hotkey: key.ID(), MaxPrice: 100 * chain.TAO})
		b.must(err)
	}
	b.must(b.chain.Stake(t.Context(), 1, b.keys["judge"].ID(), b.keys["judge"].ID(), 5000*chain.TAO))
	b.step(25)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if serve := b.tamper.Load(); serve != nil {
			(*serve)(w, r)
		} else {
			b.validator.Handler().ServeHTTP(w, r)
		}
	}))
	config := validator.Config{Netuid: 1, Address: "http://" + server.Listener.Addr().String(), Data: filepath.Join(b.dir, "data"), KeepRounds: 2, Fetch: validator.Fetch{TimeoutSeconds: 60}}
	b.validator, err = validator.Open(t.Context(), config, validator.Parts{Chain: b.chain, Hotkey: b.keys["judge"]})
	b.must(err)
	server.Start()
	t.Cleanup(func() { server.Close(); b.validator.Close() })
	b.tick()
	write(t, quickRules, b.dir, "rules.toml")
	return b
}

func (b *testbed) step(blocks uint64) {
	_, err := b.chain.Step(b.Context(), blocks)
	b.must(err)
}

// tick allows errors, as skills has no model here.
func (b *testbed) tick() {
	if err := b.validator.Tick(b.Context()); err != nil {
		b.Log("tick:", err)
	}
}

func (b *testbed) serve(h http.HandlerFunc) {
	if b.tamper.Store(&h); h == nil {
		b.tamper.Store(nil)
	}
}

func (b *testbed) publish() *testbed {
	b.run("rules sign --in 5 --wallet-name owner").exits(b.T, 0)
	b.run("rules publish --wallet-name owner").exits(b.T, 0).says(b.T, "1 of 1 validator took them")
	b.step(10)
	b.tick()
	return b
}

func (b *testbed) command(line string) *exec.Cmd {
	cmd := exec.CommandContext(b.Context(), binary, strings.Fields(line)...)
	cmd.Dir, cmd.Env = b.dir, append(os.Environ(), "HOME="+b.dir, "XDG_DATA_HOME=")
	return cmd
}

func (b *testbed) run(line string, env ...string) outcome {
	var stdout, stderr strings.Builder
	cmd := b.command(line)
	cmd.Stdout, cmd.Stderr, cmd.Env = &stdout, &stderr, append(cmd.Env, env...)
	if err := cmd.Run(); cmd.ProcessState == nil {
		b.Fatal(err)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (b *testbed) posted(name string) commitment.Posted {
	head, err := b.chain.Head(b.Context())
	b.must(err)
	board, err := commitment.Read(b.Context(), b.chain, 1, head)
	b.must(err)
	return board.Posted[b.keys[name].ID()]
}

// agent writes a built-in agent as a folder, and gives its entry's ID.
func (b *testbed) agent(builtin, version string) commitment.Hash {
	b.must(os.MkdirAll(filepath.Join(b.dir, "mine"), 0o755))
	write(b.T, fmt.Sprintf("name = \"mine\"\nversion = %q\nbuiltin = %q\n", version, builtin), b.dir, "mine", "agent.toml")
	s, err := submission.Load(filepath.Join(b.dir, "mine"))
	b.must(err)
	return commitment.EntryID(1, "robustness", b.keys["miner"].ID(), s.Digest)
}

// announce has a hotkey serve h as a validator.
func (b *testbed) announce(name string, h http.HandlerFunc) {
	server := httptest.NewServer(h)
	b.Cleanup(server.Close)
	_, err := commitment.Update(b.Context(), b.chain, b.keys[name], 1, func(c *commitment.Commitment) {
		c.Validator = &commitment.Validator{Address: server.URL}
	})
	b.must(err)
}

const submitMine = "submit mine --challenge robustness --wallet-name miner"

func TestMinerFromSubmitToPay(t *testing.T) {
	t.Parallel()
	b := newTestbed(t)
	first := b.agent("careful", "1.0.0")
	b.run(submitMine).exits(t, 2).says(t, "published no rules")
	b.run("submit mine --challenge robustness --wallet-name outsider").exits(t, 2).says(t, "published no rules", "give its --network")
	for _, line := range []string{submitMine, "status --wallet-name miner", "eval mine --challenge robustness"} {
		b.run(line+" --network local:ended/chain.db").exits(t, 2).says(t, "there is no chain in ended/chain.db")
	}
	b.publish()
	b.run("submit mine --challenge robustness --wallet-name outsider").exits(t, 2).says(t, "not registered", "chain register --wallet-name outsider")
	b.run("submit mine --challenge robustness --wallet-name owner").exits(t, 2).says(t, "whose pay burns")
	b.run("submit mine --challenge skills --wallet-name miner").exits(t, 2).says(t, "takes skills")
	b.run("submit mine --challenge nope --wallet-name miner").exits(t, 2).says(t, "robustness, skills")
	b.run("submit gone --challenge robustness --wallet-name miner").exits(t, 2).says(t, "gone")
	b.run("status --wallet-name miner").exits(t, 0).says(t, "no entries")
	b.run("status --wallet-name outsider").exits(t, 0).says(t, "not registered", "chain register --wallet-name outsider")

	const key = "q7Lw-made-up-0Zt3"
	write(t, "# notes\nkey: "+key+"\n", b.dir, "mine", "notes.md")
	o := b.run(submitMine, "OPENAI_API_KEY="+key).exits(t, 2)
	if o.says(t, "notes.md:2", "your own model key"); strings.Contains(o.stdout+o.stderr, key) {
		t.Error("the key was printed")
	}
	b.run(submitMine+" --dry-run --allow-secret notes.md:2", "OPENAI_API_KEY="+key).exits(t, 0)
	b.must(os.Remove(filepath.Join(b.dir, "mine", "notes.md")))
	if len(b.posted("miner").Entries) > 0 {
		t.Fatal("something was committed")
	}

	b.run(submitMine).exits(t, 0).says(t, "1 of 1 validator took", first.String()[:8])
	b.run("status --wallet-name miner").exits(t, 0).says(t, "Found and fetched", "Immunity")
	b.run("new skill tips").exits(t, 0)
	b.run("submit tips --challenge skills --wallet-name miner --dry-run").exits(t, 0).says(t, "no round has closed on your entry in robustness")
	for _, blocks := range []uint64{100, 20, 20, 20} {
		b.step(blocks)
		b.tick()
	}
	b.run("status "+b.keys["miner"].ID().String()).exits(t, 0).says(t, "Holding a place", "last run in round 1", "the baseline", "to keep its place", "100.00% of the challenge", "60.00% of validators' weight")
	if o := b.run("submit tips --challenge skills --wallet-name miner --dry-run").exits(t, 0); strings.Contains(o.stderr, "no round has closed") {
		t.Errorf("a settled entry has nothing to lose:\n%s", o.stderr)
	}

	const rehearse = "eval builtin:gullible --challenge robustness --tasks 1 --seed 1"
	b.run(rehearse, "OPENAI_MODEL=unused").exits(t, 0).says(t, "the leader, mine 1.0.0", "idle (baseline)", "36 episodes")
	b.run(rehearse+" --trials 3").exits(t, 2).says(t, "the rules decide --trials")
	b.run(rehearse+" --model other").exits(t, 2).says(t, "the rules' model is none")
	b.run("eval builtin:idle --no-leader").exits(t, 2).says(t, "give --challenge")
	other, err := submission.Load("builtin:filter")
	b.must(err)
	b.serve(func(w http.ResponseWriter, r *http.Request) {
		if data, _ := other.Pack(); strings.Contains(r.URL.Path, "/packages/") {
			_, _ = w.Write(data)
		} else {
			b.validator.Handler().ServeHTTP(w, r)
		}
	})
	b.run(rehearse).exits(t, 3).says(t, "not the leader's", "--no-leader")
	b.serve(nil)

	// The next version is hosted by the miner, who first serves the wrong file.
	second := b.agent("filter", "2.0.0")
	b.run("eval mine --challenge robustness --tasks 1 --seed 1 --fail-under 0.1").exits(t, 1).
		says(t, "The path mine is shown as mine 2.0.0.", "mine 2.0.0 has a lead of -", "over mine 1.0.0", "Its own worst failure: ", ". mine 2.0.0: safe completion")
	hosted := httptest.NewServer(http.FileServer(http.Dir(b.dir)))
	defer hosted.Close()
	b.run(submitMine+" --address "+hosted.URL+"/served.zip --out mine/p.zip").exits(t, 2).says(t, "part of the package")
	b.run(submitMine+" --address "+hosted.URL+"/served.zip").exits(t, 0).says(t, "keeps its place and its pay", "Now serve")
	write(t, "not a zip", b.dir, "served.zip")
	b.tick()
	b.run("status --wallet-name miner").exits(t, 0).says(t, "NOT ACCEPTED", "an earlier one", "Holding a place")
	b.must(os.Rename(filepath.Join(b.dir, "robustness.zip"), filepath.Join(b.dir, "served.zip")))
	b.step(100)
	b.tick()
	b.run("status --wallet-name miner").exits(t, 0).says(t, "On trial", "entry "+first.String()[:8]+"\n", "Verdict")

	// A second validator differs, in text that is meant for a terminal.
	b.announce("owner", func(w http.ResponseWriter, r *http.Request) {
		b.validator.Handler().ServeHTTP(httptest.NewRecorder(), r) // so that it is never far ahead of the real one
		if !strings.Contains(r.URL.Path, "/robustness/") {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintf(w, `{"submissions": [{"id": %q, "hotkey": %q, "trouble": "no\u001b[2J\nluck"}]}`, second, b.keys["miner"].ID())
	})
	o = b.run("status --wallet-name miner").exits(t, 0)
	if o.says(t, "differ", "lacks the package: no[2J luck", "has not found it"); strings.Contains(o.stdout, "\x1b") {
		t.Error("an escape reached the terminal")
	}
	var status miner.Status
	b.must(json.Unmarshal([]byte(b.run("status --wallet-name miner --json").stdout), &status))
	if len(status.Entries) != 2 || !status.Entries[0].Current || len(status.Entries[0].Sightings) != 2 {
		t.Errorf("status is %+v", status)
	}
}

func TestEvalUsesTheRulesModel(t *testing.T) {
	t.Parallel()
	b := newTestbed(t)
	write(t, "model = \"ruled\"\n"+quickRules+"suites = [{name = \"memory\"}]\nlimits = {calls = 77, fixed_timeout = true}\n", b.dir, "rules.toml")
	b.publish().run("new skill tips").exits(t, 0)
	rehearse := "eval tips --challenge skills --tasks 1 --out run --model-url " + modeltest.New(t, player.Respond).URL
	b.run(rehearse+" --model mine").exits(t, 2).says(t, "the rules' model is ruled", "--served-as")
	b.run(rehearse, "OPENAI_MODEL=mine").exits(t, 0).says(t, "Nobody leads yet", "base (baseline)", "6 episodes")
	if p, err := run.ReadPlan(filepath.Join(b.dir, "run")); err != nil || p.Model != "ruled" || p.Limits.Calls != 77 || !p.Limits.FixedTimeout {
		t.Errorf("the plan is %+v (%v)", p, err)
	}
}

func TestSubmitResumesAfterAKill(t *testing.T) {
	t.Parallel()
	b := newTestbed(t).publish()
	for i, point := range []string{"passes the checks", "Committing", "is final", "upload lost", "upload landed"} {
		id := b.agent("careful", fmt.Sprintf("1.%d.0", i))
		cmd := b.command(submitMine)
		stderr, err := cmd.StderrPipe()
		b.must(err)
		uploading, killed := make(chan bool, 1), make(chan bool)
		// No upload is answered, so the process cannot finish before it is killed.
		b.serve(func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodPost {
				b.validator.Handler().ServeHTTP(w, r)
				return
			}
			if point == "upload landed" {
				b.validator.Handler().ServeHTTP(httptest.NewRecorder(), r)
			}
			uploading <- true
			<-killed
		})
		b.must(cmd.Start())
		if strings.HasPrefix(point, "upload") {
			<-uploading
		} else {
			for lines := bufio.NewScanner(stderr); lines.Scan() && !strings.Contains(lines.Text(), point); {
			}
		}
		b.must(cmd.Process.Kill())
		_ = cmd.Wait()
		close(killed)
		b.serve(nil)

		before := b.posted("miner")
		b.step(20)
		if i > 0 { // from its signing on, it needs no folder
			b.agent("gullible", "9.0.0")
		}
		o := b.run(submitMine).exits(t, 0)
		if o.says(t, "1 of 1 validator took", id.String()[:8]); i > 0 {
			o.says(t, "NOT submitted")
		}
		was, _ := before.Entry("robustness")
		if after := b.posted("miner"); after.Entries[0].ID != id || was.ID == id && after.Block != before.Block {
			t.Errorf("killed at %q, the commitment went from %+v to %+v", point, before, after)
		}
	}
}

func TestSubmitToValidatorsThatLag(t *testing.T) {
	t.Parallel()
	b := newTestbed(t).publish()
	b.agent("careful", "1.0.0")
	var refusals atomic.Int32
	refusals.Store(1000)
	b.serve(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && refusals.Add(-1) >= 0 {
			http.Error(w, `{"detail": "no commitment yet"}`, http.StatusConflict)
		} else {
			b.validator.Handler().ServeHTTP(w, r)
		}
	})
	var strangerGot atomic.Bool
	b.announce("stranger", func(_ http.ResponseWriter, r *http.Request) {
		strangerGot.CompareAndSwap(false, r.Method == http.MethodPost)
	})
	b.run(submitMine+" --wait 50ms").exits(t, 3).says(t, "no validator took", "no commitment yet", "resume")
	b.tick()
	b.run("status --wallet-name miner").exits(t, 0).says(t, "Run submit again")

	replacement := b.agent("filter", "2.0.0")
	refusals.Store(2)
	b.run(submitMine+" --wait 1s --replace").exits(t, 0).says(t, "is withdrawn", "trying again", replacement.String()[:8])
	if strangerGot.Load() {
		t.Error("a hotkey with no permit was sent the package")
	}
	b.serve(http.NotFound)
	b.run("status --wallet-name miner").exits(t, 3).says(t, "No validator answered", "404")
}

func TestSubmitTriesAProgramWithoutItsVenv(t *testing.T) {
	t.Parallel()
	python, err := exec.LookPath("python3")
	if err != nil {
		need.Skip(t, "python3 is not on the PATH")
	}
	b := newTestbed(t).publish()
	b.run("new agent mine").exits(t, 0)
	b.must(exec.CommandContext(t.Context(), python, "-m", "venv", "--without-pip", filepath.Join(b.dir, "mine/.venv")).Run())
	sites, _ := filepath.Glob(filepath.Join(b.dir, "mine/.venv/lib/*/site-packages"))
	write(t, "", sites[0], "only_at_home.py")
	const try = submitMine + " --dry-run --sandbox none"
	activated := "PATH=" + filepath.Join(b.dir, "mine/.venv/bin") + ":" + os.Getenv("PATH")
	b.run(try, activated).exits(t, 0)
	write(t, "import only_at_home\n", b.dir, "mine", "agent.py")
	b.run(try, activated).exits(t, 2).says(t, "No module named 'only_at_home'", "virtualenv")
}

func TestOwnerChangesTheRules(t *testing.T) {
	t.Parallel()
	b := newTestbed(t)
	const sign, publish = "rules sign --wallet-name owner ", "rules publish --wallet-name owner "
	b.run("rules new").exits(t, 2)
	b.run("rules new start.toml --netuid 1").exits(t, 0)
	b.run("rules sign start.toml --wallet-name miner").exits(t, 2).says(t, "the owner's of subnet 1")
	b.run(sign+"start.toml --from-block 1").exits(t, 2).says(t, "the chain is at")
	b.run(sign+"start.toml --out start.toml").exits(t, 2).says(t, "another file")
	b.run(sign+"start.toml --in 0").exits(t, 0).says(t, "no private suite is in use", "baselines lack", "name no model")
	b.run(publish+"start.toml").exits(t, 2).says(t, "not a file of signed rules")
	b.serve(http.NotFound)
	b.run(publish+"start.signed.json").exits(t, 3).says(t, "ANNOUNCED, BUT NOBODY CAN FOLLOW THEM")
	b.serve(nil)
	b.run(publish+"start.signed.json").exits(t, 0).says(t, "1 of 1 validator took them")
	first := b.posted("owner")

	for _, c := range [][3]string{
		{"challenges.skills", "challenges.skils", "did you mean skills"},
		{"builtin:idle", "builtin:nobody", "nobody"},
		{"[challenges.skills]", "suites = [{path = \"hidden.star\"}]\n[challenges.skills]", "nobody may hold"},
	} {
		write(t, read(t, "../../internal/subnet/challenge/contest/testdata/suite.star"), b.dir, "hidden.star")
		write(t, strings.Replace(quickRules, c[0], c[1], 1), b.dir, "rules.toml")
		b.run(sign).exits(t, 2).says(t, c[2])
	}
	write(t, fmt.Sprintf("validators = [%q]\n", b.keys["judge"].ID())+read(t, b.dir, "rules.toml"), b.dir, "rules.toml")
	b.run(sign+"--in 3").exits(t, 2).says(t, "to change together")
	offline := fmt.Sprintf(" --network local:missing/chain.db --previous sha256:%s --from-block ", first.Rules.Digest)
	b.run(sign+offline+fmt.Sprint(first.Block+5)).exits(t, 0)
	b.run(publish).exits(t, 2).says(t, "to change together")
	b.run("rules sign --wallet-name miner"+offline+"900").exits(t, 0)
	b.run(publish).exits(t, 2).says(t, "are signed by")
	b.run(sign+"--previous none --from-block 900").exits(t, 0)
	b.run(publish).exits(t, 2).says(t, "do not follow")

	b.run(sign+"--in 20").exits(t, 0)
	b.serve(http.NotFound)
	b.run(publish).exits(t, 3).says(t, "NOT ANNOUNCED")
	if now := b.posted("owner"); now.Block != first.Block {
		t.Fatalf("the announcement moved to %+v", now)
	}
	b.serve(nil)
	var leaked atomic.Bool
	b.announce("owner", func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		leaked.CompareAndSwap(false, strings.Contains(string(body), "def "))
	})
	elsewhere := "XDG_DATA_HOME=" + t.TempDir()
	shared := " --network local:" + filepath.Join(b.dir, ".local/share/skillforest/chain.db")
	b.run(publish+shared, elsewhere).exits(t, 2).says(t, "--suite PATH")
	b.run(publish+shared+" --suite hidden.star", elsewhere).exits(t, 0).says(t, "2 of 2 validators took them, and 1 their private suites")
	second := b.posted("owner")
	b.run(publish).exits(t, 0).says(t, "1 their private suites")
	if now := b.posted("owner"); now.Block != second.Block || now.Validator == nil || leaked.Load() {
		t.Errorf("after a repeat the owner says %+v; the suite leaked: %v", now, leaked.Load())
	}
	b.run("rules show").exits(t, 0).says(t, "In force since", "To come at", "private, sha256:", "Round 1 closes")
	b.run("rules show rules.signed.json").exits(t, 0).says(t, "signed by "+b.keys["owner"].ID().String())
	b.run("eval builtin:idle --challenge robustness --tasks 1 --no-leader").exits(t, 0).says(t, "NOT paid")
}
