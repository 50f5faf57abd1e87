package subtensor

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/metadata"
	"skillforest/internal/bittensor/subtensor/mocknode"
	"skillforest/internal/bittensor/subtensor/rpc"
)

func FuzzCommitment(f *testing.F) {
	item := usual().Item("Commitments", "CommitmentOf")
	fields := []metadata.Variant{{Name: "Raw2", Body: []byte("hi")}, {Name: "BigRaw", Body: []byte("there")}, {Name: "None"}}
	f.Add(must(metadata.Encode(item.Type, []any{0, 7, fields}))(f))
	f.Add(append(make([]byte, 12), 0xfe, 0xff, 0xff, 0xff))
	f.Fuzz(func(t *testing.T, data []byte) {
		var d metadata.Decoder
		if c := commitment(account.ID{}, d.Stored(item, data)); len(c.Data) > len(data) {
			t.Errorf("%d bytes became %d", len(data), len(c.Data))
		}
	})
}

// FuzzNodeBytes gives the same bytes to every other reader of what a node sends.
func FuzzNodeBytes(f *testing.F) {
	rt := &runtime{Metadata: usual().Metadata}
	records := rt.Item("System", "Events")
	failure := metadata.Variant{Name: "Module", Body: []any{200, [4]byte{}}}
	failed := metadata.Variant{Name: "System", Body: metadata.Variant{Name: "ExtrinsicFailed", Body: []any{0, failure}}}
	f.Add(must(metadata.Encode(records.Type, [][]any{{metadata.Variant{Name: "ApplyExtrinsic", Body: 1}, failed, []any{}}}))(f))
	f.Add([]byte{1, 0, 7, 6})
	f.Add([]byte("Custom error: \x1b[2J\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		refusals := []*chain.Refusal{invalidity(data, ""), rejection(&rpc.Error{Code: 1010, Message: string(data)}, "")}
		var d metadata.Decoder
		eachEvent(d.Stored(records, data), func(e event) { refusals = append(refusals, rt.refusal(e.body.Field("dispatch_error"))) })
		rt.inspect(data)
		for _, r := range refusals {
			if r != nil && strings.ContainsFunc(r.Error(), unicode.IsControl) {
				t.Errorf("%q is not one plain line", r)
			}
		}
	})
}

// Each request of each read is answered in turn with nonsense.
func TestNonsenseFromANodeIsAnError(t *testing.T) {
	ctx := t.Context()
	for _, version := range []int{14, 16} {
		r := newRig(t, generated(version, 0))
		r.node.Change(crowd(3))
		head := r.head(t)
		for _, method := range []string{"state_queryStorageAt", "state_getKeysPaged", "state_call"} {
			for _, nonsense := range []any{7, "0x", "0x01ffffffff", []string{"0x00"}, []any{map[string]any{"changes": [][]any{{"0x00", nil}}}}} {
				hook(r.endpoint, only(method, mocknode.Fault{Result: string(must(json.Marshal(nonsense))(t))}))
				_, subnetErr := r.Subnet(ctx, netuid, head)
				_, commitmentsErr := r.Commitments(ctx, netuid, head)
				_, weightsErr := r.Weights(ctx, netuid, head)
				subnetAsks := method == "state_queryStorageAt" || method == "state_call" && version > 14
				if (subnetErr != nil) != subnetAsks || (commitmentsErr != nil && weightsErr != nil) != (method != "state_call") {
					t.Errorf("V%d, %s answered with %v: %v; %v; %v", version, method, nonsense, subnetErr, commitmentsErr, weightsErr)
				}
			}
		}
	}
}
