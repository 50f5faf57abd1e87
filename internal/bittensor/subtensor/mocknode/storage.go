package mocknode

import (
	"bytes"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/metadata"
	"skillforest/internal/bittensor/metadata/metadatatest"
)

func encode(t *metadata.Type, value any) []byte {
	return must(metadata.Encode(t, metadatatest.Complete(t, value)))
}

func column[T any](w *World, get func(chain.Neuron) T) (all []T) {
	for _, n := range w.Subnet.Neurons {
		all = append(all, get(n))
	}
	return all
}

// A fact about the subnet has a name in the metagraph, in storage, or in both.
type fact struct {
	field, item string
	value       any
}

func (b *block) facts() []fact {
	w, s, p := b.world, b.world.Subnet, b.world.Subnet.Params
	return []fact{
		{"", "NetworksAdded", true},
		{"", "LastEpochBlock", w.lastEpoch},
		{"", "BlocksSinceLastStep", b.Number - w.lastEpoch},
		{"", "SubnetEpochIndex", s.Epoch},
		{"num_uids", "SubnetworkN", len(s.Neurons)},
		{"tempo", "Tempo", p.Tempo},
		{"commit_reveal_period", "RevealPeriodEpochs", p.RevealPeriodEpochs},
		{"owner_hotkey", "SubnetOwnerHotkey", s.OwnerHotkey},
		{"owner_coldkey", "SubnetOwner", s.OwnerColdkey},
		{"max_uids", "MaxAllowedUids", p.MaxUIDs},
		{"immunity_period", "ImmunityPeriod", p.ImmunityPeriod},
		{"burn", "Burn", p.RegistrationPrice},
		{"weights_rate_limit", "WeightsSetRateLimit", p.WeightsRateLimit},
		{"weights_version", "WeightsVersionKey", p.WeightsVersionKey},
		{"min_allowed_weights", "MinAllowedWeights", p.MinAllowedWeights},
		{"max_weights_limit", "MaxWeightsLimit", p.MaxWeightsLimit},
		{"commit_reveal_weights_enabled", "CommitRevealWeightsEnabled", p.CommitReveal},
		{"last_update", "LastUpdate", column(w, func(n chain.Neuron) uint64 { return n.LastUpdate })},
		{"validator_permit", "ValidatorPermit", column(w, func(n chain.Neuron) bool { return n.Permit })},
		{"consensus", "Consensus", column(w, func(n chain.Neuron) uint16 { return n.Consensus })},
		{"incentives", "Incentive", column(w, func(n chain.Neuron) uint16 { return n.Incentive })},
		{"dividends", "Dividends", column(w, func(n chain.Neuron) uint16 { return n.Dividends })},
		{"emission", "Emission", column(w, func(n chain.Neuron) chain.Rao { return n.Emission })},
		{"hotkeys", "", column(w, func(n chain.Neuron) account.ID { return n.Hotkey })},
		{"coldkeys", "", column(w, func(n chain.Neuron) account.ID { return n.Coldkey })},
		{"block_at_registration", "", column(w, func(n chain.Neuron) uint64 { return n.RegisteredAt })},
		{"total_stake", "", column(w, func(n chain.Neuron) chain.Rao { return n.Stake })},
	}
}

func (b *block) metagraph(result *metadata.Type) []byte {
	fields := metadata.Fields{}
	for _, f := range b.facts() {
		fields[f.field] = f.value
	}
	return encode(result, metadata.Variant{Name: "Some", Body: fields})
}

// stored gives the block's storage. Defaults are left out, as a chain may leave them.
func (b *block) stored() map[string][]byte {
	if b.storage != nil {
		return b.storage
	}
	b.storage = map[string][]byte{}
	put := func(pallet, name string, value any, keys ...any) {
		if item := b.maker.Item(pallet, name); item != nil {
			if data := encode(item.Type, value); item.Optional || !bytes.Equal(data, item.Default) {
				b.storage[string(must(item.Key(keys...)))] = data
			}
		}
	}
	w, netuid := b.world, b.world.Subnet.Netuid
	put("System", "Events", b.events)
	for id, free := range w.Balances {
		put("System", "Account", metadata.Fields{"nonce": w.Nonces[id], "data": metadata.Fields{"free": free}}, id)
	}
	for hotkey, c := range w.Commitments {
		put("Commitments", "CommitmentOf", metadata.Fields{"block": c.Block, "info": metadata.Fields{"fields": c.Fields}}, netuid, hotkey)
	}
	put(subtensor, "StakeThreshold", w.Subnet.Params.StakeThreshold)
	for _, f := range b.facts() {
		put(subtensor, f.item, f.value, netuid)
	}
	for _, n := range w.Subnet.Neurons {
		put(subtensor, "Keys", n.Hotkey, netuid, n.UID)
		put(subtensor, "Uids", n.UID, netuid, n.Hotkey)
		put(subtensor, "BlockAtRegistration", n.RegisteredAt, netuid, n.UID)
		put(subtensor, "Owner", n.Coldkey, n.Hotkey)
		put(subtensor, "TotalHotkeyAlpha", n.Stake, n.Hotkey, netuid)
		var row [][2]uint16
		for _, weight := range w.Rows[n.UID] {
			row = append(row, [2]uint16{weight.UID, weight.Value})
		}
		put(subtensor, "Weights", row, netuid, n.UID)
	}
	dated, undated := map[uint64][][]any{}, map[uint64][][]any{}
	for _, s := range w.Sealed {
		dated[s.Epoch] = append(dated[s.Epoch], []any{s.Hotkey, s.Block, s.Ciphertext, s.Round})
		undated[s.Epoch] = append(undated[s.Epoch], []any{s.Hotkey, s.Ciphertext, s.Round})
	}
	for epoch := range dated {
		if put(subtensor, "TimelockedWeightCommits", dated[epoch], netuid, epoch); b.maker.HasCall(subtensor, "commit_crv3_weights") {
			put(subtensor, "CRV3WeightCommits", undated[epoch], netuid, epoch)
		}
	}
	for _, e := range w.Extra {
		put(subtensor, e.Item, e.Value, e.Keys...)
	}
	return b.storage
}
