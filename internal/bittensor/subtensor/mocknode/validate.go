package mocknode

import (
	"fmt"
	"slices"

	"golang.org/x/crypto/blake2b"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/metadata"
	"skillforest/internal/bittensor/scale"
)

// Fee is the price of any call but those of a hotkey.
const Fee chain.Rao = 12_345

type transaction struct {
	signer account.ID
	nonce  uint64
	call   metadata.Value
	fee    chain.Rao
}

// An invalidity is a pool's reason, as the runtime encodes it and as a node words it.
type invalidity struct {
	code  []byte
	words string
}

func custom(code byte) *invalidity {
	return &invalidity{[]byte{7, code}, fmt.Sprint("Custom error: ", code)}
}

// validate judges an extrinsic for the block of that number, which starts from w.
func (n *Node) validate(w *World, number uint64, extrinsic []byte) (transaction, *invalidity) {
	tx, signed := n.open(w.Runtime, number, extrinsic)
	if !signed {
		return tx, &invalidity{[]byte{4}, "Transaction has a bad signature"}
	}
	if tx.nonce < w.Nonces[tx.signer] {
		return tx, &invalidity{[]byte{3}, "Transaction is outdated"}
	}
	name, _ := split(tx.call)
	switch neuron, registered := w.Subnet.Neuron(tx.signer); name {
	case "set_weights", "set_mechanism_weights":
		if registered && number-neuron.LastUpdate < w.Subnet.Params.WeightsRateLimit {
			return tx, custom(6)
		}
		fallthrough
	case "commit_crv3_weights", "commit_timelocked_weights", "commit_timelocked_mechanism_weights":
		if neuron.Stake < w.Subnet.Params.StakeThreshold {
			return tx, custom(1)
		}
	case "set_commitment":
	default:
		if tx.fee = Fee; w.Balances[tx.signer] < Fee {
			return tx, &invalidity{[]byte{1}, "Inability to pay some fees (e.g. account balance too low)"}
		}
	}
	return tx, nil
}

// open decodes an extrinsic, and reports whether it is well signed.
func (n *Node) open(rt *Runtime, number uint64, extrinsic []byte) (tx transaction, signed bool) {
	var d metadata.Decoder
	outer := scale.NewReader(extrinsic)
	r := scale.NewReader(outer.Bytes())
	format := r.Byte()
	_, address := d.Next(rt.Extrinsic.Address, r).Variant()
	scheme, signature := d.Next(rt.Extrinsic.Signature, r).Variant()
	var extra, implicit []byte
	for _, e := range rt.Extrinsic.Extensions {
		v := d.Next(e.Extra, r)
		extra = append(extra, v.Raw()...)
		switch e.Name {
		case "CheckNonce":
			tx.nonce = v.Uint()
		case "CheckSpecVersion":
			implicit = scale.AppendUint(implicit, uint64(rt.Spec), 4)
		case "CheckTxVersion":
			implicit = scale.AppendUint(implicit, uint64(rt.Transaction), 4)
		case "CheckGenesis":
			implicit = append(implicit, n.chain[0].Hash[:]...)
		case "CheckMetadataHash":
			implicit = append(implicit, 0)
		case "CheckMortality":
			era := scale.NewReader(v.Raw()).Uint(2)
			period, phase := uint64(2)<<(era&15), era>>4
			birth := (max(number, phase)-phase)/period*period + phase
			if birth >= number {
				return tx, false
			}
			implicit = append(implicit, n.chain[birth].Hash[:]...)
		}
	}
	tx.signer, tx.call = address.Bytes32(), d.Next(rt.Extrinsic.Call, r)
	message := slices.Concat(tx.call.Raw(), extra, implicit)
	if len(message) > 256 {
		hash := blake2b.Sum256(message)
		message = hash[:]
	}
	schemes := map[string]account.Scheme{"Sr25519": account.Sr25519, "Ed25519": account.Ed25519}
	return tx, tx.signer.Verify(schemes[scheme], message, signature.Bytes()) &&
		format == 0x84 && d.Err() == nil && r.Finish() == nil && outer.Finish() == nil
}

func split(call metadata.Value) (name string, args metadata.Value) {
	_, inner := call.Variant()
	return inner.Variant()
}
