package subtensor

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"golang.org/x/crypto/blake2b"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/metadata"
	"skillforest/internal/bittensor/scale"
)

// The layout that sign writes. V16 metadata lists it among those that a runtime takes.
const extrinsicFormat, signedBit = 4, 0x80

func hashOf(data []byte) chain.Hash { return blake2b.Sum256(data) }

// An era is the blocks that may include a transaction: period of them, from first.
type era struct {
	first  chain.Block
	period uint64 // a power of two, from 4 to 4096
}

func (e era) last() uint64 { return e.first.Number + e.period - 1 }

func (e era) encode() metadata.Encoded {
	return scale.AppendUint(nil, uint64(bits.TrailingZeros64(e.period)-1)|e.first.Number%e.period<<4, 2)
}

// A draft is a transaction that lacks only its signature.
type draft struct {
	rt      *runtime
	genesis chain.Hash
	call    []byte
	era     era
	nonce   uint64
}

// extensions gives what the runtime's extensions add to the transaction, and to what is signed.
func (d draft) extensions() (extra, implicit []byte, err error) {
	known := map[string][2]any{
		"CheckSpecVersion":         {nil, d.rt.Spec},
		"CheckTxVersion":           {nil, d.rt.Transaction},
		"CheckGenesis":             {nil, d.genesis},
		"CheckMortality":           {d.era.encode(), d.era.first.Hash},
		"CheckNonce":               {d.nonce, nil},
		"ChargeTransactionPayment": {0, nil}, // no tip
		"CheckMetadataHash":        {metadata.Variant{Name: "Disabled"}, metadata.Variant{Name: "None"}},
	}
	// Submit's promise rests on these: no replay, an end, and no other chain.
	for _, name := range []string{"CheckNonce", "CheckMortality", "CheckGenesis"} {
		if !slices.ContainsFunc(d.rt.Extrinsic.Extensions, func(e metadata.Extension) bool { return e.Name == name }) {
			return nil, nil, fmt.Errorf("its transactions have no %s", name)
		}
	}
	for _, e := range d.rt.Extrinsic.Extensions {
		// One that we do not know gets nothing, which only an empty type accepts.
		sent, err1 := metadata.Encode(e.Extra, known[e.Name][0])
		signed, err2 := metadata.Encode(e.Implicit, known[e.Name][1])
		if err1 != nil || err2 != nil {
			return nil, nil, fmt.Errorf("its transactions need %s, which this client cannot fill in", e.Name)
		}
		extra, implicit = append(extra, sent...), append(implicit, signed...)
	}
	return extra, implicit, nil
}

func (d draft) sign(signer account.Signer) ([]byte, error) {
	x := d.rt.Extrinsic
	if !slices.Contains(x.Versions, extrinsicFormat) {
		return nil, d.rt.unfit(errors.New("it takes no transactions of the form that this client writes"))
	}
	extra, implicit, err := d.extensions()
	if err != nil {
		return nil, d.rt.unfit(err)
	}
	message := slices.Concat(d.call, extra, implicit)
	if len(message) > 256 {
		hash := hashOf(message)
		message = hash[:]
	}
	signature, err := signer.Sign(message)
	if err != nil {
		return nil, err
	}
	scheme := map[account.Scheme]string{account.Sr25519: "Sr25519", account.Ed25519: "Ed25519"}[signer.Scheme()]
	address, err1 := metadata.Encode(x.Address, metadata.Variant{Name: "Id", Body: signer.ID()})
	signature, err2 := metadata.Encode(x.Signature, metadata.Variant{Name: scheme, Body: signature})
	if err := errors.Join(err1, err2); err != nil {
		return nil, d.rt.unfit(err)
	}
	return scale.AppendBytes(nil, slices.Concat([]byte{signedBit | extrinsicFormat}, address, signature, extra, d.call)), nil
}

// inspect reads back what sign wrote. It gives no slot for a transaction that
// was made for a runtime with another layout.
func (rt *runtime) inspect(extrinsic []byte) (_ *slot, call string) {
	var d metadata.Decoder
	r := scale.NewReader(scale.NewReader(extrinsic).Bytes())
	r.Byte()
	_, address := d.Next(rt.Extrinsic.Address, r).Variant()
	s := slot{signer: address.Bytes32()}
	d.Next(rt.Extrinsic.Signature, r)
	for _, e := range rt.Extrinsic.Extensions {
		if extra := d.Next(e.Extra, r); e.Name == "CheckNonce" {
			s.nonce = extra.Uint()
		}
	}
	_, inner := d.Next(rt.Extrinsic.Call, r).Variant()
	if call, _ = inner.Variant(); d.Err() != nil || r.Finish() != nil {
		return nil, ""
	}
	return &s, call
}
