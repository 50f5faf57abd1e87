package validator_test

import (
	"fmt"
	"testing"

	"skillforest/internal/arena/score"
	"skillforest/internal/subnet/launch"
	"skillforest/internal/subnet/miner"
	"skillforest/internal/subnet/rules"
)

func TestAFoundingMinerIsFavouredForAWhileAndRecordedForGood(t *testing.T) {
	o := running(t, func(r *rules.Rules) {
		r.Challenges["one"].Launch.Miners = launch.Schedule{Multiplier: 3 * score.One, BeforeBlock: 2 * roundBlocks, UntilBlock: 4 * roundBlocks}
	})
	status := func() string {
		s, err := miner.Miner{Chain: o.chain, Netuid: 1, Client: o.client}.Status(t.Context(), key(ann).ID())
		o.must(err)
		return s.Text()
	}
	o.submit(ann, "one", "40 early")
	o.round()
	better := o.submit(bob, "one", "60 late")
	o.round()
	o.wantWeights(first, map[byte]int{ann: 67, bob: 33})
	o.has(o.get(o.client, "/challenges/one/v1/leader"), `"round":2,"id":"`+better.String())
	o.submit(ann, "one", "40 again")
	o.start().round()
	o.wantWeights(first, map[byte]int{ann: 57, bob: 43})
	o.has(status(), "counts 2.00 times")
	o.round()
	o.wantWeights(first, map[byte]int{ann: 40, bob: 60})
	o.has(status(), "founding miner 1 of one")
	o.has(o.get(o.client, "/challenges/one/v1/founders"), fmt.Sprintf(`"miners":[{"id":"%s","round":1,"block":1000}]`, key(ann).ID()))
}
