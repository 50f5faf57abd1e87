package subtensor

import (
	"context"
	"math"
	"math/bits"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/metadata"
	"skillforest/internal/bittensor/scale"
	"skillforest/internal/bittensor/subtensor/rpc"
)

const metagraphCall = "SubnetInfoRuntimeApi_get_metagraph"

// A graph gives the fields of a metagraph: one value, or a list by UID.
type graph func(field string) metadata.Value

// Subnet asks the runtime for its metagraph. Where the metadata does not
// describe that (V14), it gathers the same from storage.
func (c *Client) Subnet(ctx context.Context, netuid uint16, at chain.Block) (chain.Subnet, error) {
	s, err := c.state(ctx, at)
	if err != nil {
		return chain.Subnet{}, err
	}
	next, err := c.runtimeAfter(ctx, at)
	if err != nil {
		return chain.Subnet{}, err
	}
	threshold, epochs := s.want(subtensor, "StakeThreshold"), s.wantEpochs(netuid)
	var g graph
	var neurons []chain.Neuron
	// In the block of an upgrade, the call would run new code on old storage.
	if result := s.rt.APIs[metagraphCall]; result != nil && next.version == s.rt.version {
		g, neurons = s.calledGraph(ctx, netuid, result)
	} else {
		g, neurons = s.storedGraph(ctx, netuid)
	}
	if err := s.done(); err != nil {
		return chain.Subnet{}, err
	}
	column(g("last_update"), neurons, func(n *chain.Neuron, v metadata.Value) { n.LastUpdate = v.Uint() })
	column(g("validator_permit"), neurons, func(n *chain.Neuron, v metadata.Value) { n.Permit = v.Bool() })
	column(g("consensus"), neurons, func(n *chain.Neuron, v metadata.Value) { n.Consensus = v.Uint16() })
	column(g("incentives"), neurons, func(n *chain.Neuron, v metadata.Value) { n.Incentive = v.Uint16() })
	column(g("dividends"), neurons, func(n *chain.Neuron, v metadata.Value) { n.Dividends = v.Uint16() })
	column(g("emission"), neurons, func(n *chain.Neuron, v metadata.Value) { n.Emission = chain.Rao(v.Uint()) })
	schedule := epochs()
	subnet := chain.Subnet{
		Netuid: netuid, Block: at, Neurons: neurons,
		OwnerHotkey: g("owner_hotkey").Bytes32(), OwnerColdkey: g("owner_coldkey").Bytes32(),
		Epoch: schedule.count(at.Number), NextEpoch: schedule.next(at.Number),
		Params: chain.Params{
			Tempo:              schedule.Tempo,
			ImmunityPeriod:     g("immunity_period").Uint(),
			MaxUIDs:            g("max_uids").Uint16(),
			RegistrationPrice:  chain.Rao(g("burn").Uint()),
			StakeThreshold:     chain.Rao(threshold.Uint()),
			WeightsRateLimit:   g("weights_rate_limit").Uint(),
			WeightsVersionKey:  g("weights_version").Uint(),
			MinAllowedWeights:  g("min_allowed_weights").Uint16(),
			MaxWeightsLimit:    g("max_weights_limit").Uint16(),
			CommitReveal:       g("commit_reveal_weights_enabled").Bool(),
			RevealPeriodEpochs: schedule.RevealPeriodEpochs,
		},
	}
	if err := s.done(); err != nil {
		return chain.Subnet{}, err
	}
	return subnet, nil
}

// column reads a list by UID. The runtime takes what a short one lacks for zero.
func column(list metadata.Value, neurons []chain.Neuron, set func(*chain.Neuron, metadata.Value)) {
	for uid, v := range list.Items() {
		if uid >= len(neurons) {
			break
		}
		set(&neurons[uid], v)
	}
}

func (s *state) calledGraph(ctx context.Context, netuid uint16, result *metadata.Type) (graph, []chain.Neuron) {
	var data rpc.Bytes
	if s.fetchSubnet(ctx, netuid); s.done() == nil {
		s.err = s.nodes.call(ctx, &data, "state_call", metagraphCall, rpc.Bytes(scale.AppendUint(nil, uint64(netuid), 2)), s.at.Hash)
	}
	_, metagraph := s.Decode(result, data).Variant()
	var neurons []chain.Neuron
	for uid, hotkey := range metagraph.Field("hotkeys").Items() {
		if uid > math.MaxUint16 {
			s.Failf("a subnet has too many hotkeys")
		}
		neurons = append(neurons, chain.Neuron{UID: uint16(uid), Hotkey: hotkey.Bytes32()})
	}
	column(metagraph.Field("coldkeys"), neurons, func(n *chain.Neuron, v metadata.Value) { n.Coldkey = v.Bytes32() })
	column(metagraph.Field("block_at_registration"), neurons, func(n *chain.Neuron, v metadata.Value) { n.RegisteredAt = v.Uint() })
	column(metagraph.Field("total_stake"), neurons, func(n *chain.Neuron, v metadata.Value) { n.Stake = chain.Rao(v.Uint()) })
	return metagraph.Field, neurons
}

func (s *state) storedGraph(ctx context.Context, netuid uint16) (graph, []chain.Neuron) {
	cells := map[string]*cell{}
	for field, item := range map[string]string{
		"num_uids": "SubnetworkN", "max_uids": "MaxAllowedUids", "owner_hotkey": "SubnetOwnerHotkey", "owner_coldkey": "SubnetOwner",
		"immunity_period": "ImmunityPeriod", "burn": "Burn", "commit_reveal_weights_enabled": "CommitRevealWeightsEnabled",
		"weights_rate_limit": "WeightsSetRateLimit", "weights_version": "WeightsVersionKey",
		"min_allowed_weights": "MinAllowedWeights", "max_weights_limit": "MaxWeightsLimit",
		"last_update": "LastUpdate", "validator_permit": "ValidatorPermit",
		"consensus": "Consensus", "incentives": "Incentive", "dividends": "Dividends", "emission": "Emission",
	} {
		cells[field] = s.want(subtensor, item, netuid)
	}
	s.fetchSubnet(ctx, netuid)

	neurons := make([]chain.Neuron, cells["num_uids"].Uint16())
	var hotkeys, registered, coldkeys []*cell
	for uid := range neurons {
		hotkeys = append(hotkeys, s.want(subtensor, "Keys", netuid, uid))
		registered = append(registered, s.want(subtensor, "BlockAtRegistration", netuid, uid))
	}
	s.fetch(ctx)
	for uid := range neurons {
		neurons[uid] = chain.Neuron{UID: uint16(uid), Hotkey: hotkeys[uid].Bytes32(), RegisteredAt: registered[uid].Uint()}
		coldkeys = append(coldkeys, s.want(subtensor, "Owner", neurons[uid].Hotkey))
	}
	s.storedStakes(ctx, netuid, neurons)
	for uid := range neurons {
		neurons[uid].Coldkey = coldkeys[uid].Bytes32()
	}
	return func(field string) metadata.Value { return cells[field].Value }, neurons
}

// storedStakes works out each neuron's stake as the runtime does, to a few rao:
// its own, less what it gives to child keys, plus what parent keys give it.
func (s *state) storedStakes(ctx context.Context, netuid uint16, neurons []chain.Neuron) {
	const root = 0
	type holding struct{ alpha, tao *cell }
	holdings := map[[32]byte]holding{}
	hold := func(hotkey [32]byte) {
		if _, ok := holdings[hotkey]; !ok {
			holdings[hotkey] = holding{s.want(subtensor, "TotalHotkeyAlpha", hotkey, netuid), s.want(subtensor, "TotalHotkeyAlpha", hotkey, root)}
		}
	}
	taoWeight := s.want(subtensor, "TaoWeight")
	var parents, children []*cell
	for _, n := range neurons {
		hold(n.Hotkey)
		parents = append(parents, s.want(subtensor, "ParentKeys", n.Hotkey, netuid))
		children = append(children, s.want(subtensor, "ChildKeys", n.Hotkey, netuid))
	}
	s.fetch(ctx)
	for _, list := range parents {
		for _, parent := range list.Items() {
			if hold(parent.At(1).Bytes32()); len(holdings) > maxEntries {
				s.Failf("a subnet has over %d parent keys", maxEntries)
			}
		}
	}
	if s.fetch(ctx); s.done() != nil {
		return
	}
	own := func(hotkey [32]byte) uint64 {
		return holdings[hotkey].alpha.Uint() + share(holdings[hotkey].tao.Uint(), taoWeight.Uint())
	}
	for uid, n := range neurons {
		stake := own(n.Hotkey)
		for _, child := range children[uid].Items() {
			stake -= min(stake, share(own(n.Hotkey), child.At(0).Uint()))
		}
		for _, parent := range parents[uid].Items() {
			stake += share(own(parent.At(1).Bytes32()), parent.At(0).Uint())
		}
		neurons[uid].Stake = chain.Rao(stake)
	}
}

// share takes a part of amount, where the largest uint64 means all of it.
func share(amount, part uint64) uint64 {
	high, low := bits.Mul64(amount, part)
	quotient, _ := bits.Div64(high, low, math.MaxUint64)
	return quotient
}
