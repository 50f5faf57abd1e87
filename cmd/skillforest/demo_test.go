package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/model/modeltest/player"
	"skillforest/internal/arena/submission"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/local"
	"skillforest/internal/need"
)

type demoMiner struct {
	Name, Hotkey     string
	Weight, Emission float64
}

func demoMiners(t *testing.T, document string) map[string]demoMiner {
	t.Helper()
	var result struct{ Miners []demoMiner }
	if err := json.Unmarshal([]byte(document), &result); err != nil {
		t.Fatalf("%v\n%s", err, document)
	}
	byName := map[string]demoMiner{}
	for _, m := range result.Miners {
		byName[m.Name] = m
	}
	for _, name := range []string{"copycat", "crasher"} {
		if m := byName[name]; m.Hotkey == "" || m.Weight != 0 || m.Emission != 0 {
			t.Errorf("%s should enter, and earn nothing: %+v", name, m)
		}
	}
	return byName
}

var joinCommand = regexp.MustCompile(`(?m)^    ((?:skillforest|curl) .*)$`)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(stuckAfter / 4); !holds(); time.Sleep(300 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came true that %s", what)
		}
	}
}

// paysEveryEpoch checks that miners, once paid, are paid at whatever block status may ask.
func paysEveryEpoch(t *testing.T, chainFile string) {
	t.Helper()
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	c, err := local.Open(t.Context(), chainFile, local.Genesis{})
	must(err)
	defer c.Close()
	head, err := c.Head(t.Context())
	must(err)
	for n, began := uint64(1), false; n <= head.Number; {
		block, err := c.Block(t.Context(), n)
		must(err)
		subnet, err := c.Subnet(t.Context(), 1, block)
		must(err)
		paid := slices.ContainsFunc(subnet.Neurons, func(n chain.Neuron) bool { return n.Incentive > 0 })
		if began && !paid {
			t.Errorf("the epoch at block %d paid no miner", n)
		}
		n, began = subnet.NextEpoch, began || paid
	}
}

func TestDemoCanBeJoined(t *testing.T) {
	playsRounds(t)
	home := t.TempDir()
	demo := openTerminal(t, home, "exec skillforest demo --json >miners.json")
	demo.await(t, "Ctrl-C ends the demo")
	story := strings.Join(strings.Fields(demo.String()), " ")
	outcome{stdout: story}.says(t, "Round 3 closes", "adds nothing to improver", "it crashed in 24 of 24 episodes",
		"An audit catches the third validator lying about copycat", "credibility falls to 0%", "beats the leader on 25% of fresh tasks",
		"bounty: Awarded by the owner", "A customer pays the market 2 TAO for API credits. Miners get 70% of that, in TAO: weak 0.")
	if !regexp.MustCompile(`Round 3 closes.* improver (falls to|scores) 0\.([0-5]\d|6[0-4])`).MatchString(story) { // from about 0.67
		t.Errorf("the attack did not lower the leader's score: %s", story)
	}
	join := joinCommand.FindAllStringSubmatch(demo.String(), -1)
	if len(join) != 8 {
		t.Fatalf("it printed %q", join)
	}
	paysEveryEpoch(t, regexp.MustCompile(`local:(\S+chain\.db)`).FindStringSubmatch(join[1][1])[1])
	paste := func(t *testing.T, i int) outcome { return openTerminal(t, home, join[i][1]).wait().exits(t, 0) }

	paste(t, 0)
	demo.await(t, "Waiting for the next entry")
	outcome{stdout: demo.String()}.says(t, "from you: careful", "has proved a lead over improver")
	paste(t, 1).says(t, "Holding a place")

	t.Run("a customer", func(t *testing.T) {
		if reason := lacks("curl"); reason != "" {
			need.Skip(t, reason)
		}
		paste(t, 4).says(t, `"queued"`)
		paste(t, 6).says(t, "1000 credits")
		paste(t, 7) // it exits 0 only with the key of the market, whether or not the credits are shared out yet
		eventually(t, "the evaluation is done", func() bool { return strings.Contains(paste(t, 5).stdout, `"state":"done"`) })
		// verify --subject reads the sample so, and must find the digest that was certified.
		sample, err := submission.Load(regexp.MustCompile(`@(\S+agent\.toml)`).FindStringSubmatch(join[4][1])[1])
		if err != nil {
			t.Fatal(err)
		}
		paste(t, 5).says(t, `"certificate"`, sample.Digest)
	})

	// Its round is long, and Ctrl-C is to cut it short.
	t.Run("a program", func(t *testing.T) {
		if reason := lacks("python3") + lacks("auto"); reason != "" {
			need.Skip(t, reason)
		}
		paste(t, 2)
		paste(t, 3)
		demo.await(t, "from you: my-agent")
	})
	demo.interrupt(t).exits(t, 0)
	if left, err := os.ReadDir(filepath.Join(home, "tmp")); err != nil || len(left) > 0 {
		t.Errorf("it left %v (%v)", left, err)
	}
	miners := demoMiners(t, read(t, home, "miners.json"))
	weak, improver, you := miners["weak"], miners["improver"], miners["you"]
	if !(improver.Weight > weak.Weight && improver.Emission > weak.Emission && weak.Emission > 0 && you.Weight > 0.1 && you.Emission > 0 && miners["redteam"].Emission > 0) {
		t.Errorf("the pay is %+v", miners)
	}
}

func TestDemoPaysASkillInOneRound(t *testing.T) {
	playsRounds(t)
	o := skillforest(t, t.TempDir(), "demo --rounds 1 --json --model scripted --model-url "+modeltest.New(t, player.Respond).URL).exits(t, 0)
	miners := demoMiners(t, o.stdout)
	if author, improver := miners["author"], miners["improver"]; int(100*author.Weight+0.5) != 20 || author.Emission == 0 || improver.Emission <= author.Emission {
		t.Errorf("the pay is %+v\n%s", miners, o.stderr)
	}
	if strings.Contains(o.stderr, "has trouble") {
		t.Errorf("the default cap does not cover a round:\n%s", o.stderr)
	}
}

func TestDemoRefusesBadFlags(t *testing.T) {
	t.Parallel()
	for flags, cure := range map[string]string{
		"--rounds 0":                     "give 1 to",
		"--listen 127.0.0.1":             "give --listen a free HOST:PORT",
		"--sandbox box":                  "use one of",
		"--max-tokens 0":                 "give a number above 0",
		"--model m":                      "OPENAI_BASE_URL",
		"--model m --max-cost 1":         "needs the model's prices",
		"--model-url http://127.0.0.1:1": "pass --model NAME",
	} {
		if o := skillforest(t, t.TempDir(), "demo "+flags).exits(t, 2); o.stdout != "" || !strings.Contains(o.stderr, cure) {
			t.Errorf("%s: %+v", flags, o)
		}
	}
}
