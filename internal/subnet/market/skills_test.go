package market_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"strings"
	"testing"

	"skillforest/internal/arena/model/modeltest/player"
	"skillforest/internal/arena/submission"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/store"
	"skillforest/internal/subnet/market"
	"skillforest/internal/subnet/market/client"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/subnettest"
)

func TestASkillGoesFromListingToPayout(t *testing.T) {
	b := open(t, 1, player.Respond, func(r *rules.Rules) {
		withPremium(100)(r)
		r.Challenges["premium"].Pay.FullTasks, r.Challenges["premium"].Pay.ShortTasks = 3, 3
	})
	skill, till := b.skill("check-first"), cold("market").ID().String()
	entry, err := b.Submit("ann", "premium", skill)
	b.Must(err)
	_, err = b.Submit("bob", "premium", skill)
	b.Must(err)
	id := entry.ID.String()
	b.try("market sell src/check-first --price 3", "ann").exits(2).says("has no score")
	b.Round()

	b.try("market sell src/check-first --price 1", "bob").exits(2).says("entered that very skill first")
	first := decoded[market.Listing](b.run("market sell src/check-first --price 3 --description Careful --json", "ann"))
	if first.ID != id || first.Lift <= 0 || first.Round != 1 {
		t.Fatalf("the listing is %+v", first)
	} else if i := first.LiftInterval; first.Tasks != 3 || i == nil || i.Low >= first.Lift || i.High < first.Lift {
		t.Errorf("a lift of %v has %d tasks, and the interval %v", first.Lift, first.Tasks, i)
	}
	b.run("market sell "+id[:8]+" --price 2", "ann").says("Each sale pays 1.4 TAO to " + cold("ann").ID().String())
	b.refuses(subnettest.Key("ann"), http.MethodPost, market.Path+"/listings", first.Offer.JSON(), "serial is 1, and the next is 3")
	b.refuses(subnettest.Key("bob"), http.MethodPost, market.Path+"/listings", first.Offer.JSON(), "a request that this hotkey signs")
	b.run("market list", "buyer").says(id[:12]+" check-first", "95% INTERVAL TASKS", "3 1 2 0 - Careful")

	if b.Status(entry).Weight == 0 {
		t.Fatal("the entry is not paid, so it would be hidden in any challenge")
	}
	b.hides("premium", id)
	// The baseline's episode shows its task, and the skill's must not.
	for seat, shown := range map[string]bool{"baseline": true, id: false} {
		page, _ := b.Get("/episodes/premium/1/" + seat + "/1.workflow.0.clean.none.1")
		if strings.Contains(string(page), "All done.") != shown || strings.Contains(string(page), secret) {
			t.Errorf("the episode of %.8s has a page of %d bytes", seat, len(page))
		}
	}
	view, err := b.Miner().Look(t.Context())
	b.Must(err)
	if _, err := b.Miner().Leader(t.Context(), view, "premium"); err == nil || !strings.Contains(err.Error(), "private") {
		t.Errorf("fetching the leader gives %v", err)
	}
	download := market.Path + "/listings/" + id + "/package"
	b.refuses(nil, http.MethodGet, download, nil, "not signed")

	buy := "market buy " + id[:8]
	b.try(buy, "buyer").exits(2).says("costs 2 TAO", "on the local chain", "nothing was spent", "No other validator", "3 tasks, the 95% interval of its lift")
	b.try(buy+" --yes --max-price 1.9", "buyer").exits(2).says("raise --max-price")
	b.try(buy+" --yes --max-price 2", "pauper").exits(2).says("has 0; send it more")
	b.run(buy+" --invoice", "buyer").says("Send 2 TAO")
	b.run("market refund", "buyer").says("invoice is cancelled", "no balance")
	b.try("market refund", "buyer").exits(2).says("no balance")
	b.run(buy+" --invoice", "buyer")
	b.run("chain transfer 0.5 "+till+" --yes", "buyer")
	b.run("market account", "buyer").says("balance of 0.5 TAO", "skill 2 open 1.5 "+id[:12])
	b.refuses(cold("buyer"), http.MethodGet, download, nil, "has not bought")
	b.run("market sell "+id[:8]+" --price 50", "ann")
	b.run(buy+" --yes --max-price 2", "buyer").says("Sent 1.5 TAO", "is in the folder check-first")
	b.refuses(cold("pauper"), http.MethodGet, download, nil, "has not bought")

	// To a buyer whose operator were another, this validator would be a witness.
	witness, err := client.Dial(t.Context(), b.Miner(), nil)
	b.Must(err)
	witness.Terms = new(rules.Market)
	if scores, err := witness.OtherScores(t.Context(), first); err != nil || len(scores) != 1 || scores[0] != first.Score {
		t.Errorf("the other validators give %v: %v", scores, err)
	}

	// A transfer lands, and its reply is lost.
	b.Must(b.Chain.Faucet(t.Context(), cold("unlucky").ID(), 200*tao))
	m, journal := b.Miner(), store.Folder(t.TempDir())
	m.Chain = &deaf{Chain: b.Chain}
	c, err := client.Dial(t.Context(), m, journal)
	b.Must(err)
	listing, err := c.Listing(t.Context(), id)
	b.Must(err)
	if _, _, err := c.Buy(t.Context(), client.Buyer{Key: cold("unlucky")}, listing, 50*tao); !errors.As(err, new(client.Unfinished)) {
		t.Fatalf("got %v", err)
	}
	if _, got, err := c.Buy(t.Context(), client.Buyer{Key: cold("unlucky")}, listing, 50*tao); err != nil || got.Digest != skill.Digest || b.balance(cold("unlucky").ID()) != 150*tao {
		t.Fatalf("after a second try the buyer has %s TAO: %v", b.balance(cold("unlucky").ID()), err)
	}

	// The market goes on asking for what was sent.
	b.Must(b.Chain.Faucet(t.Context(), cold("cheated").ID(), 200*tao))
	m.Chain = astray{b.Chain}
	c, err = client.Dial(t.Context(), m, journal)
	b.Must(err)
	for range 2 {
		if _, _, err := c.Buy(t.Context(), client.Buyer{Key: cold("cheated")}, listing, 50*tao); err == nil || !strings.Contains(err.Error(), "no more is sent") || b.balance(cold("cheated").ID()) != 150*tao {
			t.Fatalf("the buyer has %s TAO: %v", b.balance(cold("cheated").ID()), err)
		}
	}

	// The market shows a balance, and then asks for the whole price.
	m = b.Miner()
	m.Chain = astray{b.Chain}
	b.Must(b.Chain.Faucet(t.Context(), cold("misled").ID(), 200*tao))
	b.run("chain transfer 1 "+till+" --yes", "misled")
	c, err = client.Dial(t.Context(), m, journal)
	b.Must(err)
	misled := client.Buyer{Key: cold("misled"), Confirm: func(_, _ chain.Rao) error { _, err := c.Contribute(t.Context(), cold("misled")); return err }}
	if _, _, err := c.Buy(t.Context(), misled, listing, 50*tao); err == nil || !strings.Contains(err.Error(), "you agreed to 49 of 50") || b.balance(cold("misled").ID()) != 199*tao {
		t.Fatalf("the buyer has %s TAO: %v", b.balance(cold("misled").ID()), err)
	}

	// The listing keeps its score, and the buyers their skill, when the challenge has forgotten it.
	for _, name := range []string{"ann", "bob"} {
		_, err = b.Submit(name, "premium", b.skill("by-"+name))
		b.Must(err)
	}
	lane, _ := b.Validators[0].Services().Station.Lane("premium")
	for range 2 {
		b.Round()
	}
	for range 2 {
		b.try("market sell src/by-bob --price 1", "bob").exits(2).says("100% of the instructions of the earlier listing " + id[:12])
	}
	if l := decoded[market.Listing](b.run("market unlist "+id[:8]+" --json", "ann")); l.Score != first.Score || l.Round != 1 || l.Sales != 2 {
		t.Errorf("the listing is %+v", l)
	}
	b.Round()
	b.Must(lane.Prune(t.Context(), 1))
	if _, err := lane.Package(t.Context(), id); err == nil {
		t.Fatal("the entry is not pruned")
	}
	b.run("market list", "").says("No skill is on sale")
	b.try(buy, "pauper").exits(2).says("no longer on sale")
	b.try(buy+" --out src", "buyer").exits(2).says("holds something else")
	b.run(buy, "buyer")
	b.run(buy+" --out again", "buyer")
	if got, err := submission.Load("again"); err != nil || got.Digest != skill.Digest || b.balance(cold("buyer").ID()) != 98*tao {
		t.Errorf("the buyer has %s TAO, and the skill: %v", b.balance(cold("buyer").ID()), err)
	}

	b.run("chain transfer 2 "+till+" --yes", "buyer")
	b.run("market refund", "buyer").says("owes 2 TAO")
	b.try("market pay --daily-cap 100 --yes", "buyer").exits(2).says("that is for the operator")
	b.run("market withdraw buybacks 7.8 "+cold("operator").ID().String()+" --yes", "market")
	before := b.balance(cold("ann").ID())
	b.try("market pay --daily-cap 10 --first --yes", "market").exits(3).says("raise the cap")
	b.run("market pay --daily-cap 100 --yes", "market").says("36.4 sent")
	b.run("market pay --daily-cap 100 --yes", "market").says("Nothing is to be paid")
	if ann, buyer := b.balance(cold("ann").ID())-before, b.balance(cold("buyer").ID()); ann != 364*tao/10 || buyer != 98*tao {
		t.Errorf("the seller got %s TAO, and the buyer has %s", ann, buyer)
	}
	b.run("market check", "market").says("has 8.81 TAO on the chain, and 8.81 in the ledger", "operations 8.81")
	b.run("market status", "").says("Stage 2", "Revenue so far is 52 TAO, of which miners earned 36.4")
	if own := b.run("market statement", "ann").stdout; strings.Count(own, "\n") != 4 || !strings.Contains(own, ",payout,") {
		t.Error("the seller's statement is not its two sales and its payout")
	}
	b.run("market statement --out all.csv", "market")
	if all, _ := os.ReadFile("all.csv"); !strings.Contains(string(all), ",refund,") {
		t.Error("the operator's statement lacks the refund")
	}

	// A transfer that nobody ordered stops the payouts until it is written off.
	b.run("chain transfer 8.805 "+cold("thief").ID().String()+" --yes", "market")
	b.try("market check", "market").exits(1).says("more than it was owed")
	b.try("market pay --daily-cap 100 --yes", "market").exits(2).says("fails its check")
	b.run("market write-off "+cold("thief").ID().String(), "market")
	b.run("chain transfer 1 "+till+" --yes", "buyer")
	b.run("market contribute --yes", "buyer")
	b.run("market check", "market").says("operations 1.005")
}

func TestASellerNamesNoHiddenFolder(t *testing.T) {
	for name, want := range map[string]string{"count-stock": "count-stock", ".claude": "skill-01234567", "a/.git": "skill-01234567"} {
		if got := client.Folder(&submission.Submission{Name: name, Digest: "sha256:0123456789"}); got != want {
			t.Errorf("%s is saved in %s", name, got)
		}
	}
}

// An astray chain sends transfers where the market does not see them.
type astray struct{ chain.Chain }

func (a astray) Sign(ctx context.Context, key account.Signer, call chain.Call) (chain.Tx, error) {
	return a.Chain.Sign(ctx, key, chain.Transfer{To: cold("elsewhere").ID(), Amount: call.(chain.Transfer).Amount})
}

// A deaf chain loses its first reply.
type deaf struct {
	chain.Chain
	lost bool
}

func (d *deaf) Submit(ctx context.Context, tx chain.Tx) (chain.Receipt, error) {
	receipt, err := d.Chain.Submit(ctx, tx)
	if !d.lost {
		d.lost, err = true, errors.New("the connection broke")
	}
	return receipt, err
}
