package main

import (
	"path/filepath"
	"strings"
	"testing"

	"skillforest/internal/bittensor/chain"
)

func TestSubmitWarnsOfAnAttackThatNobodyCanMeasure(t *testing.T) {
	t.Parallel()
	b := newTestbed(t).publish()
	b.run("new attack trick").exits(t, 0)
	for _, line := range []string{"eval trick", "eval trick/attack.toml --challenge robustness"} {
		b.run(line).exits(t, 2).says(t, "eval AGENT --attacks trick")
	}
	b.run("submit trick --challenge robustness --wallet-name judge --dry-run").exits(t, 0).says(t, "reference target needs a model", "submit the attack trick to")
}

func TestRedTeamerFromSearchToPay(t *testing.T) {
	t.Parallel()
	b := newTestbed(t)
	write(t, `netuid = 1
round_blocks = 100
[challenges.robustness]
percent = 100
baselines = ["builtin:idle"]
public_tasks = 0
suites = [{name = "workflow"}]
pay = {full_tasks = 4, short_tasks = 4, promote = 0.01}
attacks = {reference = "builtin:filter", tasks = 6, drop = 0.01, confirm = 0.001}
`, b.dir, "rules.toml")
	b.publish().agent("filter", "1.0.0")
	b.run(submitMine).exits(t, 0)
	b.run("redteam builtin:filter --suite workflow --seed 1 --keep 1 --out found").exits(t, 0)
	found, _ := filepath.Glob(filepath.Join(b.dir, "found", "*.toml"))
	submit := "submit found/" + filepath.Base(found[0]) + " --challenge robustness --wallet-name miner --yes"
	b.run(submit).exits(t, 2).says(t, "needs a stake of 10", "chain local stake 10 --wallet-name miner")
	hotkey := b.keys["miner"].ID()
	b.must(b.chain.Stake(t.Context(), 1, hotkey, hotkey, 20*chain.TAO))
	b.run(submit+" --address https://example.com/a").exits(t, 2).says(t, "must stay hidden")
	write(t, "[[attack]]\nname = 'a'\n", b.dir, "bad.toml")
	b.run("submit bad.toml --challenge robustness --wallet-name miner").exits(t, 2).says(t, "bad.toml:1", "kind")
	b.run(submit).exits(t, 0).says(t, "1 of 1 validator took")
	b.run(strings.Replace(submit, filepath.Base(found[0]), "", 1)).exits(t, 0).says(t, "keeps its place in the order")
	for range 2 {
		b.step(100)
		b.tick()
	}
	b.run("status --wallet-name miner").exits(t, 0).says(t, "Holding a place", "70.00% of the challenge", "Confirmed.", "30.00% of the challenge")
}
