package web_test

import (
	"strings"
	"testing"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/model/modeltest/player"
	"skillforest/internal/arena/submission"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/store"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/market"
	"skillforest/internal/subnet/market/client"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/subnettest"
	"skillforest/internal/subnet/validator"
)

// openMarket has sold a skill for 2 TAO, and a track for 9.
func openMarket(t *testing.T) *subnettest.Subnet {
	ctx, model, buyer := t.Context(), modeltest.New(t, player.Respond), client.Buyer{Key: subnettest.Key("buyer")}
	s := subnettest.New(t, subnettest.Options{
		Config: func(c *validator.Config) { c.Model.URL, c.Market.Operate = model.URL, true },
		Rules: func(r *rules.Rules) {
			c := subnettest.Terms("premium", 0)
			c.Pay.FullTasks, c.Pay.ShortTasks, c.PublicTasks, c.Suites = 1, 1, 0, []rules.Suite{{Name: "workflow"}}
			r.Model, r.Market, r.Challenges["premium"] = "scripted", rules.DefaultMarket(), c
			r.Validators = []account.ID{subnettest.Key("validator a").ID()}
			r.Market.Operator, r.Market.Account = r.Validators[0], subnettest.Key("market").ID()
			if err := r.Pin(ctx, ""); err != nil {
				t.Fatal(err)
			}
		},
	})
	s.Must(s.Chain.Faucet(ctx, buyer.Key.ID(), 100*chain.TAO))
	data, err := submission.NewBundle("files", map[string][]byte{
		"SKILL.md": []byte("---\nname: check-first\ndescription: " + secretWords + ".\n---\n" + secretWords + ": " + player.Advice + ".\n"),
	}).Pack()
	s.Must(err)
	skill, err := submission.FromArchive(data)
	s.Must(err)
	_, err = s.Submit("ann", "premium", skill)
	s.Must(err)
	s.Round()
	c, err := client.Dial(ctx, s.Miner(), store.Folder(t.TempDir()))
	s.Must(err)
	pitch := "Checks who is asking. " + strings.ReplaceAll(hostile, "\u202e", "")
	listing, err := c.Offer(ctx, subnettest.Key("ann"), skill.Digest, func(o *market.Offer) { o.Price, o.Description = 2*chain.TAO, pitch })
	s.Must(err)
	_, _, err = c.Buy(ctx, buyer, listing, listing.Price)
	s.Must(err)
	_, _, err = c.Subscribe(ctx, buyer, client.Subscription{Name: "refunds", Description: pitch, Rounds: 3, Fee: 9 * chain.TAO, Suite: []byte(secretWords)})
	s.Must(err)
	s.Tick()
	return s
}

func TestTheMarket(t *testing.T) {
	shown := walk(openMarket(t), "/leaderboards/premium")
	shown["/market"].says(`Stage 2 now`, `check-first .* Checks who is asking. </title>.* too few tasks \S+ 1 task, round 1 \S+ 1 2 TAO`, `market buy [0-9a-f]{12} --max-price 2 --network local\S* --netuid \d`,
		`track-refunds-\w+ Checks .* not begun 0 of 3 0 0 TAO 9 TAO`, `In all 2 TAO To miners 1.4 TAO To operations 0.3 TAO To buybacks 0.3 TAO`)
	shown["/"].says(`stage 2 of 3`, `No entry is paid yet`)
	shown["/leaderboards/premium"].says(`Their sales pay for them`, `check-first`)
}

func TestAMarketThatIsKeptElsewhere(t *testing.T) {
	c := newCrowd(t)
	r := c.publish(0, map[string]*rules.Challenge{"robustness": share(100)})
	c.get("/market").says(`Stage 1 now`, `Nothing is on sale`)
	r.Market = rules.DefaultMarket()
	r.Market.Stage, r.Market.Operator, r.Market.MaxBurnPercent = rules.Burning, account.ID{7}, 20
	c.get("/market").says(`Stage 3 now`, `not open`, `this stage burns nothing`)

	c.now.Posted[c.now.OwnerHotkey] = commitment.Posted{Commitment: commitment.Commitment{Coverage: []commitment.Coverage{{UntilEpoch: 9, Revenue: chain.TAO, Emission: 4 * chain.TAO}}}}
	for address, want := range map[string]string{"https://shop.example/": `href="https://shop.example/market"`, "javascript:alert(1)": "is not open"} {
		c.now.Posted[r.Market.Operator] = commitment.Posted{Commitment: commitment.Commitment{Validator: &commitment.Validator{Address: address}}}
		if d := c.get("/market").says(`was 1 TAO, against emission worth 4 TAO. So this stage burns 20.0%`).lacks("javascript", "Revenue</h2>"); !strings.Contains(d.html, want) {
			t.Errorf("with the operator at %s, the page lacks %s", address, want)
		}
	}
}
