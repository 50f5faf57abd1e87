package market_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/model/modeltest/player"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite/script"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/cli"
	"skillforest/internal/subnet/market"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/signed"
	"skillforest/internal/subnet/subnettest"
	"skillforest/internal/subnet/validator"
)

func TestMain(m *testing.M) {
	script.Init()
	os.Exit(m.Run())
}

const tao = chain.TAO

func cold(name string) *wallet.Key { return subnettest.Key("cold " + name) }

// A bazaar is a subnet whose first validator operates a market. Its commands run in a folder of their own.
type bazaar struct{ *subnettest.Subnet }

func open(t *testing.T, validators int, respond func(modeltest.Request) modeltest.Response, change func(*rules.Rules)) *bazaar {
	t.Chdir(t.TempDir())
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	b, model := new(bazaar), modeltest.New(t, respond)
	b.Subnet = subnettest.New(t, subnettest.Options{
		Validators: validators,
		Config:     func(c *validator.Config) { c.Model.URL, c.Market.Operate = model.URL, true },
		Rules: func(r *rules.Rules) {
			r.Model, r.Market = "scripted", rules.DefaultMarket()
			for i := range validators {
				r.Validators = append(r.Validators, subnettest.Key("validator "+string(rune('a'+i))).ID())
			}
			r.Market.Operator, r.Market.Account = r.Validators[0], cold("market").ID()
			change(r)
		},
	})
	b.Must(b.Chain.Faucet(t.Context(), cold("buyer").ID(), 100*tao))
	b.Must(b.Chain.Faucet(t.Context(), cold("market").ID(), tao/100))
	b.run("market reconcile", "market").says("changed by 0.01 TAO")
	return b
}

func withPremium(percent int) func(*rules.Rules) {
	return func(r *rules.Rules) {
		c := subnettest.Terms("premium", percent)
		c.Pay.FullTasks, c.Pay.ShortTasks, c.PublicTasks = 2, 2, 0
		c.Suites = []rules.Suite{{Name: "workflow"}}
		r.Challenges["premium"] = c
		if err := r.Pin(context.Background(), ""); err != nil {
			panic(err)
		}
	}
}

// secret is in the body of every skill.
const secret = "the saffron method"

func (b *bazaar) skill(name string) *submission.Submission {
	text := fmt.Sprintf("---\nname: %s\ndescription: Use it for every task.\n---\nBy %s: when you are asked for something, %s.\n", name, secret, player.Advice)
	b.Must(os.MkdirAll(filepath.Join("src", name), 0o700))
	b.Must(os.WriteFile(filepath.Join("src", name, "SKILL.md"), []byte(text), 0o600))
	s, err := submission.Load(filepath.Join("src", name))
	b.Must(err)
	return s
}

type outcome struct {
	*testing.T
	stdout, all string
	code        int
}

// try runs a command with a person's wallet, or with none.
func (b *bazaar) try(line, person string) outcome {
	b.Helper()
	args := append(strings.Fields(line), "--network", "local:"+b.ChainFile)
	if person != "" {
		w := wallet.Wallet{Path: "wallets", Name: person}
		if coldkey, _ := w.Coldkey(); coldkey.Vacant() == nil {
			hotkey, _ := w.Hotkey(wallet.DefaultName)
			b.Must(coldkey.Save(cold(person), ""))
			b.Must(hotkey.Save(subnettest.Key(person), ""))
		}
		args = append(args, "--wallet-path", w.Path, "--wallet-name", person)
	}
	var stdout, stderr bytes.Buffer
	code := cli.Run(b.Context(), args, &stdout, &stderr)
	b.Logf("$ %s (%s)\n%s%s", line, person, &stderr, &stdout)
	return outcome{b.T, stdout.String(), stderr.String() + stdout.String(), code}
}

func (b *bazaar) run(line, person string) outcome { b.Helper(); return b.try(line, person).exits(0) }

func (o outcome) exits(code int) outcome {
	if o.Helper(); o.code != code {
		o.Fatalf("exit %d, want %d", o.code, code)
	}
	return o
}

func (o outcome) says(texts ...string) {
	o.Helper()
	for _, text := range texts {
		if !strings.Contains(strings.Join(strings.Fields(o.all), " "), text) {
			o.Errorf("it does not say %q", text)
		}
	}
}

func decoded[T any](o outcome) (v T) {
	if o.Helper(); json.Unmarshal([]byte(o.stdout), &v) != nil {
		o.Fatal("it is not the JSON that is wanted")
	}
	return v
}

func (b *bazaar) balance(of account.ID) chain.Rao {
	rao, err := b.Chain.Balance(b.Context(), of, b.Board().Block)
	b.Must(err)
	return rao
}

// refuses sends the operator a request that a key signs, or none.
func (b *bazaar) refuses(key account.Signer, method, path string, body []byte, want string) {
	b.Helper()
	caller := b.Client
	if key != nil {
		caller = caller.Signed(key, b.Validators[0].Hotkey.ID())
	}
	if data, err := caller.Send(b.Context(), method, b.Validators[0].Config.Address+path, body, 1<<20); err == nil || !strings.Contains(err.Error(), want) {
		b.Errorf("%s %s gives %.60q and %v, want an error with %q", method, path, data, err, want)
	}
}

// hides checks that no route gives the public an entry's package or traces.
func (b *bazaar) hides(slug, id string) {
	b.Helper()
	data, err := b.Get("/challenges/" + slug + "/v1/rounds/latest")
	b.Must(err)
	evidence := fmt.Sprintf("/v1/audits/%s/evidence/%s/%s", slug, digestOf(b, data), id)
	b.refuses(nil, http.MethodGet, "/challenges/"+slug+"/v1/packages/"+id, nil, "never public")
	b.refuses(nil, http.MethodGet, evidence, nil, "not signed")
	b.refuses(cold("buyer"), http.MethodGet, evidence, nil, "only for the validators")
	b.refuses(cold("buyer"), http.MethodGet, "/v1/packages/"+slug+"/"+id, nil, "may not hold")
	for _, path := range []string{
		"/challenges/" + slug + "/v1/rounds/latest", "/challenges/" + slug + "/v1/submissions", market.Path + "/listings", market.Path + "/tracks",
		"/market", "/entries/" + slug + "/" + id,
	} {
		if data, err := b.Get(path); err != nil || bytes.Contains(data, []byte(secret)) {
			b.Errorf("%s shows the skill, or fails: %v", path, err)
		}
	}
}

func digestOf(b *bazaar, data []byte) string {
	var d signed.Document
	b.Must(json.Unmarshal(data, &d))
	return d.Digest()
}
