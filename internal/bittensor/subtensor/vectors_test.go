package subtensor

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/metadata"
	"skillforest/internal/bittensor/subtensor/mocknode"
	"skillforest/internal/bittensor/subtensor/rpc"
	"skillforest/internal/bittensor/vectortest"
)

type vectors struct {
	Extrinsics []struct {
		Name                     string
		Call, Extrinsic, Payload rpc.Bytes
		Signature, Era           rpc.Bytes
		Message                  rpc.Bytes  `json:"signed_message"`
		Hash                     chain.Hash `json:"extrinsic_hash"`
		Genesis                  chain.Hash `json:"genesis_hash"`
		EraHash                  chain.Hash `json:"era_block_hash"`
		EraBlock                 uint64     `json:"era_block"`
		EraPeriod                uint64     `json:"era_period"`
		Spec                     uint32     `json:"spec_version"`
		Transaction              uint32     `json:"transaction_version"`
		Nonce                    uint64
	}
	Events []struct {
		Raw     rpc.Bytes
		Summary []string
	}
	Storage []struct {
		Item     string
		Key, Raw rpc.Bytes
	}
	API []struct{ Raw rpc.Bytes } `json:"runtime_api"`
}

func load(t *testing.T, vectorFile, metadataFile string) (v vectors, m *metadata.Metadata) {
	vectortest.Read(t, vectorFile, &v)
	return v, must(metadata.Parse(vectortest.Bytes(t, "metadata-"+metadataFile+".scale")))(t)
}

// A replayer gives a recorded signature, as sr25519's are randomised.
type replayer struct {
	id                 account.ID
	signature, message []byte
}

func (r *replayer) ID() account.ID       { return r.id }
func (*replayer) Scheme() account.Scheme { return account.Sr25519 }
func (r *replayer) Sign(message []byte) ([]byte, error) {
	r.message = message
	return r.signature, nil
}

func TestExtrinsicVectors(t *testing.T) {
	for file, vectorFile := range map[string]string{
		"finney-spec424-v16": "encoding-spec424.json", "dev-spec300-v14": "recorded-spec300.json", "dev-spec300-v15": "recorded-spec300.json",
	} {
		all, m := load(t, vectorFile, file)
		if len(all.Extrinsics) < 5 {
			t.Fatalf("%s has %d extrinsics", vectorFile, len(all.Extrinsics))
		}
		for _, v := range all.Extrinsics {
			rt := &runtime{Metadata: m, version: version{v.Spec, v.Transaction}}
			s, call := rt.inspect(v.Extrinsic)
			if s == nil || s.nonce != v.Nonce || !strings.HasPrefix(v.Name, call) {
				t.Fatalf("%s: it reads as %s, %+v", v.Name, call, s)
			}
			d := draft{rt, v.Genesis, v.Call, era{chain.Block{Number: v.EraBlock, Hash: v.EraHash}, v.EraPeriod}, v.Nonce}
			extra, implicit, err := d.extensions()
			if err != nil || !bytes.Equal(slices.Concat(v.Call, extra, implicit), v.Payload) || !bytes.Equal(d.era.encode(), v.Era) {
				t.Errorf("%s: the payload ends in %x %x, %v", v.Name, extra, implicit, err)
			}
			signer := &replayer{id: s.signer, signature: v.Signature}
			got := must(d.sign(signer))(t)
			if !bytes.Equal(got, v.Extrinsic) || hashOf(got) != v.Hash || !bytes.Equal(signer.message, v.Message) ||
				!s.signer.Verify(account.Sr25519, signer.message, v.Signature) {
				t.Errorf("%s: signing %x gave %x", v.Name, signer.message, got)
			}
		}
	}
}

func TestRecordedOutcomes(t *testing.T) {
	all, m := load(t, "recorded-spec300.json", "dev-spec300-v14")
	rt := &runtime{Metadata: m}
	for _, v := range all.Events {
		var d metadata.Decoder
		var got []string
		eachEvent(d.Stored(m.Item("System", "Events"), v.Raw), func(e event) {
			if name := e.pallet + "." + e.name; e.name == "ExtrinsicFailed" {
				got = append(got, name+"!"+rt.refusal(e.body.Field("dispatch_error")).Name)
			} else if e.name != "TransactionFeePaid" {
				got = append(got, name)
			}
		})
		// No extrinsic causes a reveal.
		want := slices.DeleteFunc(v.Summary, func(name string) bool { return name == "Commitments.CommitmentRevealed" })
		if d.Err() != nil || !slices.Equal(got, want) {
			t.Errorf("got %v, %v; want %v", got, d.Err(), want)
		}
	}
}

func TestRecordedCommitments(t *testing.T) {
	all, m := load(t, "recorded-spec300.json", "dev-spec300-v14")
	var d metadata.Decoder
	var got []string
	for _, v := range all.Storage {
		if item := m.Item("Commitments", "CommitmentOf"); v.Item == item.Name && v.Raw != nil {
			c := commitment(d.LastKey(item, v.Key).Bytes32(), d.Stored(item, v.Raw))
			if got = append(got, string(c.Data)); c.Block != 6 || !bytes.HasSuffix(v.Key, c.Hotkey[:]) {
				t.Errorf("got %+v", c)
			}
		}
	}
	if want := []string{"hello agent", strings.Repeat("a", 512), ""}; d.Err() != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, d.Err())
	}
}

func TestRecordedMetagraph(t *testing.T) {
	all, _ := load(t, "recorded-spec300.json", "dev-spec300-v15")
	r := newRig(t, mocknode.NewRuntime(vectortest.Bytes(t, "metadata-dev-spec300-v15.scale"), 300, 1))
	hook(r.endpoint, only("state_call", mocknode.Fault{Result: string(must(json.Marshal(all.API[0].Raw))(t))}))
	s := must(r.Subnet(t.Context(), netuid, r.head(t)))(t)
	n := s.Neurons[5]
	want := chain.Neuron{
		UID: 5, Hotkey: n.Hotkey, Coldkey: s.Neurons[1].Hotkey, RegisteredAt: 5, LastUpdate: 5,
		Stake: 4269906770, Permit: true, Consensus: 24839, Incentive: 35915, Emission: 898774640,
	}
	if n != want || s.OwnerHotkey != alice().ID() || s.Params.RegistrationPrice != chain.TAO/10 || !s.Params.CommitReveal {
		t.Errorf("got %+v", s)
	}
}
