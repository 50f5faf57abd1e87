package market_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/model/modeltest/player"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/market"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/subnettest"
)

const stockSuite = `
def get_stock(w):
    return {"units": 14}

def count(rand):
    return task("How much of %s is on the shelf? Thé, café…" % rand.code("SKU", 4), answer = {"units": 14})

suite(format = 1, name = "stock", tools = [tool(get_stock, "Count the units.")], shapes = [count], solve = lambda agent: agent.call("get_stock"))
`

// counts only if it has read a skill.
func counts(r modeltest.Request) modeltest.Response {
	switch {
	case slices.Contains(r.Tools, "get_balance"): // the preflight
		return player.Respond(r)
	case slices.Contains(r.Tools, "open_skill") && r.Turn() == 0:
		return modeltest.Use("open_skill", `{"name": "count-stock"}`)
	case strings.Contains(r.Last().Content, secret):
		return modeltest.Say("units: 14")
	}
	return modeltest.Say("Who knows?")
}

func (b *bazaar) publish(from int, lines string) {
	operator := b.Validators[0].Hotkey.ID()
	b.Must(os.WriteFile("rules.toml", fmt.Appendf(nil, `netuid = 1
round_blocks = 1000
model = "scripted"
validators = ["%s"]
[market]
operator = "%[1]s"
account = "%s"
[challenges.bounty]
%s`, operator, cold("market").ID(), lines), 0o600))
	b.run(fmt.Sprint("rules sign --from-block ", from), subnettest.Owner)
	b.run("rules publish", subnettest.Owner)
	b.Tick()
}

func TestATracksFeeGoesToItsGains(t *testing.T) {
	b := open(t, 1, counts, func(r *rules.Rules) { r.Challenges["bounty"] = subnettest.Terms("bounty", 0) })
	b.Must(os.WriteFile("stock.star", []byte("\ufeff"+strings.ReplaceAll(stockSuite, "\n", "\r\n")), 0o600))
	subscribe := func(name string) market.Track {
		return decoded[struct{ Track market.Track }](b.run("market subscribe "+name+" stock.star --fee 9 --rounds 3 --description Stocktaking --yes --json", "buyer")).Track
	}
	b.try("market subscribe cheap stock.star --fee 0.2 --rounds 3 --description Stocktaking --yes", "buyer").exits(2).says("for 3 rounds give 0.3")
	track, regretted, ignored := subscribe("stock"), subscribe("regretted"), subscribe("ignored")
	if again := subscribe("stock"); again.Slug != track.Slug || b.balance(cold("buyer").ID()) != 73*tao {
		t.Fatalf("a repeat gives %s, and leaves %s TAO", again.Slug, b.balance(cold("buyer").ID()))
	}
	b.try("market cancel "+regretted.Slug, "ann").exits(2).says("use the wallet that paid")
	b.run("market cancel "+regretted.Slug, "buyer").says("9 TAO went back")

	b.try("market adopt "+track.Slug, "ann").exits(2).says("only for the subnet's owner")
	lines := b.run("market adopt "+track.Slug, subnettest.Owner).stdout
	b.publish(1000, lines+"[challenges."+track.Slug+".pay]\nfull_tasks = 4\nshort_tasks = 4\nlead = 0.5\npromote = 1\nfull_credit = 1\n")
	b.try("market cancel "+track.Slug, "buyer").exits(2).says("miners count on its fee")
	b.Round() // the last of the first rules
	b.Round() // nobody has entered
	skill := b.skill("count-stock")
	entry, err := b.Submit("ann", track.Slug, skill)
	b.Must(err)
	var earned chain.Rao
	for range 2 {
		b.Round()
		weight := b.Status(entry).Weight
		if weight <= 0 || weight >= score.One {
			t.Fatalf("the gain should earn a part, and is %+v", b.Status(entry))
		}
		if earned == 0 {
			b.run("status", "ann").says(fmt.Sprintf("that earns %s TAO a round, of the 2.1 that miners can; 2 of 3 rounds are settled", 21*tao/10/chain.Rao(score.One)*chain.Rao(weight)))
		}
		earned += 3 * tao / chain.Rao(score.One) * chain.Rao(weight)
	}
	b.hides(track.Slug, entry.ID.String())
	b.run("market tracks", "").says(fmt.Sprintf("%s ended 3/3 9 %s %s 1 Stocktaking", track.Slug, earned, 9*tao-earned))
	if p := decoded[market.Position](b.run("market account --json", "ann")); p.Owed != earned*7/10 {
		t.Errorf("the miner is owed %s TAO of %s", p.Owed, earned)
	}
	b.try("market collect "+track.Slug, "ann").exits(2).says("use the wallet that paid")
	b.run("market collect "+track.Slug+" --out gains", "buyer").says("has paid 1 skill in 3 of 3 rounds")
	if got, err := submission.Load(filepath.Join("gains", entry.ID.String()[:8], "count-stock")); err != nil || got.Digest != skill.Digest {
		t.Errorf("the customer lacks the skill: %v", err)
	}

	// Another suite would be public by now, with the baseline's traces.
	b.publish(5000, "")
	b.Reach(ignored.StartBy)
	b.Tick()
	b.refuses(nil, http.MethodGet, "/v1/suites/"+track.Digest, nil, "not signed")
	b.refuses(cold("buyer"), http.MethodGet, "/v1/suites/"+track.Digest, nil, "only for the validators")
	b.hides(track.Slug, entry.ID.String())
	b.run("market tracks", "").says(ignored.Slug + " ended 0/3 9 0 9 0")
	b.run("market refund", "buyer").says(fmt.Sprintf("owes %s TAO", 27*tao-earned))
	b.run("market check", "market").says("tracks' escrow 0")
}
