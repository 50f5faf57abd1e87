package validator_test

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/validator"
)

// A timed chain claims a clock.
type timed struct{ chain.Chain }

func (c timed) Info() chain.Info {
	info := c.Chain.Info()
	info.BlockTime = 24 * time.Hour / (2 * roundBlocks)
	return info
}

func TestCheckBesideARunningValidator(t *testing.T) {
	o := running(t, func(r *rules.Rules) { r.Challenges["one"] = terms(75) })
	o.submit(ann, "one", "60")
	o.round()
	config, parts := o.config, o.parts
	config.Model.PromptPrice, config.Model.CompletionPrice, parts.Chain = 1, 2, timed{o.chain}
	r, err := validator.Check(t.Context(), config, parts)
	if o.must(err); !r.Ready || *r.DailyTokens != 8e6 || *r.DailyUSD != 10 || *r.Burn < 0.249 || *r.Burn > 0.251 {
		t.Errorf("the report is %+v", r)
	}

	config.Data, parts.Hotkey = filepath.Join(t.TempDir(), "none"), key(bob)
	r, err = validator.Check(t.Context(), config, parts)
	o.must(err)
	o.has(r.Findings, "too little stake")
	if _, err := os.Stat(config.Data); r.Ready || err == nil {
		t.Error("a miner is ready, or the check left a data folder")
	}
}

func TestCheckForetellsNoBurnBeforeTheFirstRound(t *testing.T) {
	o := running(t, nil)
	r, err := validator.Check(t.Context(), o.config, o.parts)
	if o.must(err); !r.Ready || r.Burn != nil {
		t.Errorf("the report is %+v", r)
	}
}

func TestCheckWarnsOfRulesToCome(t *testing.T) {
	o := running(t, nil)
	warnings := func() (all []string) {
		r, err := validator.Check(t.Context(), o.config, o.parts)
		o.must(err)
		for _, f := range r.Findings {
			all = append(all, f.Warnings...)
		}
		return all
	}
	if got := warnings(); len(got) > 0 {
		t.Errorf("with no rules to come, it warns %q", got)
	}
	o.publish(func(r *rules.Rules) { r.FromBlock = 100_000 })
	o.has(warnings(), "other rules take force at block 100000")
}

func TestRealMoneyNeedsAPrivateSuite(t *testing.T) {
	o := running(t, func(r *rules.Rules) { r.Challenges = map[string]*rules.Challenge{"robustness": terms(100)} })
	o.node.live.Store(true)
	r, err := validator.Check(t.Context(), o.config, o.parts)
	o.must(err)
	o.has(r.Findings, "{robustness false no private suite")
	o.has(r.Findings, "{address false 127.0.0.1 is not a public address")

	o.has(o.start().Tick(t.Context()), "robustness refuses to start")
	o.has(o.logged(), "this validator has no other challenge to run")
	o.close() // on nobody, so there is nothing to measure
	o.has(o.Tick(t.Context()), "round 1: no private suite")
	o.submitBuiltin(ann, "careful")
	o.close()
	o.has(o.Tick(t.Context()), "round 2: no private suite")
	o.epoch()
	if o.wantWeights(first, nil); o.signed("robustness", 1) != nil || o.signed("robustness", 2) != nil || o.Health().OK {
		t.Error("it signed a round, or calls itself healthy")
	}

	o.announce(o.host(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(o.rules.Document.JSON()) }), nil)
	o.config.Fetch.AllowPrivate = new(true)
	if _ = o.start().Tick(t.Context()); o.Health().Failing["terms"] != "" {
		t.Errorf("under rules without it, the health is %+v", o.Health())
	}
}

func TestConfiguration(t *testing.T) {
	s, dir := &subnet{T: t}, t.TempDir()
	read := func(text string) (validator.Config, error) {
		path := filepath.Join(dir, validator.ConfigFile)
		s.must(os.WriteFile(path, []byte(text), 0o600))
		c, err := validator.ReadConfig(path)
		if err == nil {
			err = c.ReadSecrets()
		}
		return c, err
	}
	for _, name := range []string{"model-key", "admin-token", "vision-token"} {
		s.must(os.WriteFile(filepath.Join(dir, name), []byte("\ufeffthe-"+name+" \r\n"), 0o600))
	}
	t.Setenv("OPENAI_API_KEY", "from-the-environment")
	if c, err := read(validator.Starter); err != nil || c.Address != "http://127.0.0.1:8091" || c.Data != filepath.Join(dir, "data") || c.Model.Key != "from-the-environment" {
		t.Errorf("the starter gives %+v, %v", c, err)
	}
	everyKey := regexp.MustCompile(`(?m)^# (\w+ = |\[)`).ReplaceAllString(validator.Starter, "$1")
	if c, err := read(everyKey); err != nil || c.Model.Key != "the-model-key" || c.Gateway.AdminToken != "the-admin-token" || c.Outside["vision"].Token != "the-vision-token" {
		t.Errorf("with every key, it gives %+v, %v", c, err)
	}
	for text, want := range map[string]string{
		"keep_round = 3":                      "keep_rounds",
		"[model]\nmax_token = 3":              "max_tokens",
		"[model]\nkey = 'hunter2'":            "key",
		"[model]\nkey_file = 'hunter2'":       "model.key_file must name a file",
		"[model]\nmax_cost = 5":               "needs prices",
		"[model]\nprompt_price = -1":          "model.prompt_price",
		"[fetch]\nallow = ['10.0.0.1']":       "10.1.2.3/32",
		"format = 2":                          "upgrade",
		"keep_rounds = 0":                     "1 or more",
		"listen = '8091'":                     "HOST:PORT",
		"sandbox = 'docker'":                  "gvisor",
		"address = 'http://me:hunter2@host'":  "no password",
		"network = 'finney'":                  "netuid is missing",
		"network = 'finney'\nnetuid = 7":      "address is missing",
		"[outside.prism]\nurl = 'http://a:1'": "outside.prism",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v, want %q", text, err, want)
		}
	}
}
