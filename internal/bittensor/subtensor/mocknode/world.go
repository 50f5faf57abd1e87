package mocknode

import (
	"bytes"
	"math"
	"slices"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/metadata"
	"skillforest/internal/bittensor/scale"
	"skillforest/internal/bittensor/timelock"
	"skillforest/internal/bittensor/vectortest"
)

// Round is the one round of drand's quicknet whose signature the node has, and
// so the only one whose commits it can open.
const Round = 1000

// A World is the state after a block.
type World struct {
	Runtime     *Runtime
	Subnet      chain.Subnet // but for Block and NextEpoch
	Balances    map[account.ID]chain.Rao
	Nonces      map[account.ID]uint64
	Commitments map[account.ID]Commitment
	Rows        map[uint16][]chain.Weight
	Sealed      []Sealed
	// Extra is storage that the node serves and does not act on.
	Extra     []Entry
	lastEpoch uint64
}

type Commitment struct {
	Block  uint64
	Fields []metadata.Variant
}

// Sealed is a timelocked commit of weights.
type Sealed struct {
	chain.Pending
	Epoch, Round uint64
	Ciphertext   []byte
}

// An Entry is a value in SubtensorModule's storage.
type Entry struct {
	Item  string
	Keys  []any
	Value any
}

func (w World) clone() *World {
	w.Subnet.Neurons, w.Sealed, w.Extra = slices.Clone(w.Subnet.Neurons), slices.Clone(w.Sealed), slices.Clone(w.Extra)
	w.Balances, w.Nonces, w.Commitments, w.Rows = clone(w.Balances), clone(w.Nonces), clone(w.Commitments), clone(w.Rows)
	return &w
}

const subtensor = "SubtensorModule"

func (b *block) emit(pallet, name string, body metadata.Fields) {
	b.events = append(b.events, metadata.Fields{
		"phase": metadata.Variant{Name: "ApplyExtrinsic", Body: len(b.extrinsics) - 1},
		"event": metadata.Variant{Name: pallet, Body: metadata.Variant{Name: name, Body: body}},
	})
}

func (b *block) apply(tx transaction, extrinsic []byte) {
	b.extrinsics = append(b.extrinsics, extrinsic)
	b.world.Nonces[tx.signer]++
	b.world.Balances[tx.signer] -= tx.fee
	before, events := b.world.clone(), len(b.events)
	name := b.dispatch(tx.signer, tx.call)
	if name == "" {
		b.emit("System", "ExtrinsicSuccess", metadata.Fields{})
		return
	}
	b.world, b.events = before, b.events[:events]
	failure := metadata.Variant{Name: "Token", Body: metadata.Variant{Name: name}}
	for _, pallet := range []string{subtensor, "Commitments"} {
		if p := b.maker.Pallets[pallet]; p.Errors.Case(name) != nil {
			failure = metadata.Variant{Name: "Module", Body: metadata.Fields{"index": p.Index, "error": [4]byte{p.Errors.Case(name).Index}}}
		}
	}
	b.emit("System", "ExtrinsicFailed", metadata.Fields{"dispatch_error": failure})
}

// dispatch gives the name of the call's error, if it has one.
func (b *block) dispatch(signer account.ID, call metadata.Value) string {
	w, params := b.world, b.world.Subnet.Params
	neuron, registered := w.Subnet.Neuron(signer)
	switch name, args := split(call); name {
	case "batch_all":
		for _, inner := range args.Field("calls").Items() {
			if failure := b.dispatch(signer, inner); failure != "" {
				return failure
			}
		}
	case "transfer_keep_alive":
		_, to := args.Field("dest").Variant()
		amount := chain.Rao(args.Field("value").Uint())
		if amount >= w.Balances[signer] {
			return "FundsUnavailable"
		}
		w.Balances[signer] -= amount
		w.Balances[to.Bytes32()] += amount
		b.emit("Balances", "Transfer", metadata.Fields{"from": signer, "to": to.Bytes32(), "amount": amount})
	case "register_limit":
		if params.RegistrationPrice > chain.Rao(args.Field("limit_price").Uint()) {
			return "RegistrationPriceLimitExceeded"
		}
		fallthrough
	case "burned_register":
		return b.register(signer, args.Field("hotkey").Bytes32())
	case "set_commitment":
		if !registered || args.Field("netuid").Uint16() != w.Subnet.Netuid {
			return "AccountNotAllowedCommit"
		}
		c := Commitment{Block: b.Number}
		for _, field := range args.Field("info").Field("fields").Items() {
			kind, body := field.Variant()
			c.Fields = append(c.Fields, metadata.Variant{Name: kind, Body: metadata.Encoded(body.Raw())})
		}
		w.Commitments[signer] = c
	case "set_weights", "set_mechanism_weights":
		if params.CommitReveal {
			return "CommitRevealEnabled"
		}
		failure := w.setWeights(signer, scale.NewReader(slices.Concat(args.Field("dests").Raw(), args.Field("weights").Raw(), args.Field("version_key").Raw())))
		w.Subnet.Neurons[neuron.UID].LastUpdate = b.Number
		return failure
	case "commit_timelocked_weights", "commit_timelocked_mechanism_weights":
		if !bytes.Equal(args.Field("commit_reveal_version").Raw(), b.maker.Item(subtensor, "CommitRevealWeightsVersion").Default) {
			return "IncorrectCommitRevealVersion"
		}
		fallthrough
	case "commit_crv3_weights":
		switch {
		case !params.CommitReveal:
			return "CommitRevealDisabled"
		case !registered:
			return "HotKeyNotRegisteredInSubNet"
		case b.Number-neuron.LastUpdate < params.WeightsRateLimit:
			return "CommittingWeightsTooFast"
		}
		w.Subnet.Neurons[neuron.UID].LastUpdate = b.Number
		w.Sealed = append(w.Sealed, Sealed{
			chain.Pending{Hotkey: signer, Block: b.Number}, w.Subnet.Epoch, args.Field("reveal_round").Uint(), args.Field("commit").Bytes(),
		})
	default:
		panic("the mock node has no call " + name)
	}
	return ""
}

func (b *block) register(coldkey, hotkey account.ID) string {
	w, price := b.world, b.world.Subnet.Params.RegistrationPrice
	if _, registered := w.Subnet.Neuron(hotkey); registered {
		return "HotKeyAlreadyRegisteredInSubNet"
	} else if w.Balances[coldkey] < price {
		return "NotEnoughBalanceToStake"
	}
	w.Balances[coldkey] -= price
	w.Subnet.Neurons = append(w.Subnet.Neurons, chain.Neuron{
		UID: uint16(len(w.Subnet.Neurons)), Hotkey: hotkey, Coldkey: coldkey, RegisteredAt: b.Number, LastUpdate: b.Number,
	})
	return ""
}

// setWeights takes UIDs, values and the version key from r.
func (w *World) setWeights(hotkey account.ID, r *scale.Reader) string {
	row := make([]chain.Weight, r.Count(2))
	for i := range row {
		row[i].UID = uint16(r.Uint(2))
	}
	largest := uint16(1)
	for i := range r.Count(2) {
		row[i].Value = uint16(r.Uint(2))
		largest = max(largest, row[i].Value)
	}
	neuron, registered := w.Subnet.Neuron(hotkey)
	switch {
	case !registered:
		return "HotKeyNotRegisteredInSubNet"
	case r.Uint(8) < w.Subnet.Params.WeightsVersionKey || r.Finish() != nil:
		return "IncorrectWeightVersionKey"
	case !neuron.Permit:
		return "NeuronNoValidatorPermit"
	}
	for i := range row {
		row[i].Value = uint16(math.Round(float64(row[i].Value) * math.MaxUint16 / float64(largest)))
	}
	w.Rows[neuron.UID] = row
	return ""
}

// runEpoch, if one is due, opens commits and gives permits.
func (b *block) runEpoch() {
	w, tempo := b.world, b.world.Subnet.Params.Tempo
	due := b.Number-w.lastEpoch >= tempo
	if b.maker.Item(subtensor, "LastEpochBlock") == nil {
		due = (b.Number+uint64(w.Subnet.Netuid)+1)%(tempo+1) == tempo
	}
	if !due {
		return
	}
	w.lastEpoch = b.Number
	w.Subnet.Epoch++
	w.Sealed = slices.DeleteFunc(w.Sealed, func(s Sealed) bool {
		if s.Epoch+w.Subnet.Params.RevealPeriodEpochs > w.Subnet.Epoch {
			return false
		}
		payload, err := timelock.Decrypt(s.Ciphertext, vectortest.Round1000())
		r := scale.NewReader(payload)
		if err == nil && (b.maker.HasCall(subtensor, "commit_crv3_weights") || bytes.Equal(r.Bytes(), s.Hotkey[:])) {
			w.setWeights(s.Hotkey, r)
		}
		return true
	})
	for i, neuron := range w.Subnet.Neurons {
		w.Subnet.Neurons[i].Permit = neuron.Stake > 0
	}
}
