package mocknode

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/crypto/blake2b"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/scale"
	"skillforest/internal/bittensor/subtensor/rpc"
)

func parse[T any](param json.RawMessage) (v T) {
	if err := json.Unmarshal(param, &v); err != nil {
		panic(err)
	}
	return v
}

// answer gives a result or an *rpc.Error.
func (e *Endpoint) answer(method string, params []json.RawMessage) any {
	n := e.node
	if len(params) > 0 || !strings.HasPrefix(method, "chain_") {
		e.waiting = ""
	} else if e.waiting == method {
		n.build(func(*World) {})
	} else {
		e.waiting = method
	}
	known := n.chain[:len(n.chain)-int(e.Behind)]
	hashAt := func(number uint64) any {
		if number >= uint64(len(known)) {
			return nil
		}
		return known[number].Hash
	}
	switch method {
	case "system_health":
		return map[string]bool{"isSyncing": e.Syncing, "shouldHavePeers": e.Time != 0}
	case "state_getStorage": // asked only for the time
		return rpc.Bytes(scale.AppendUint(nil, uint64(e.Time), 8))
	case "system_accountNextIndex":
		return n.nextNonce(parse[account.ID](params[0]))
	case "author_submitExtrinsic":
		return n.submit(parse[rpc.Bytes](params[0]))
	case "chain_getFinalizedHead":
		return known[min(n.final, len(known)-1)].Hash
	case "chain_getBlockHash":
		if len(params) == 0 {
			return known[len(known)-1].Hash
		} else if params[0][0] != '[' {
			return hashAt(parse[uint64](params[0]))
		}
		var hashes []any
		for _, number := range parse[[]uint64](params[0]) {
			hashes = append(hashes, hashAt(number))
		}
		return hashes
	}
	switch b, state := n.blocks[parse[chain.Hash](params[len(params)-1])], strings.HasPrefix(method, "state_"); {
	case b == nil && !state:
		return nil
	case b == nil:
		return &rpc.Error{Code: 4003, Message: "Client error: UnknownBlock: Header was not found in the database"}
	case state && b.Number < e.Pruned:
		return &rpc.Error{Code: 4003, Message: "Client error: UnknownBlock: State already discarded for " + b.Hash.String()}
	default:
		return n.answerAt(b, method, params)
	}
}

func (n *Node) answerAt(b *block, method string, params []json.RawMessage) any {
	rt := b.world.Runtime
	switch method {
	case "chain_getHeader":
		return map[string]any{"number": fmt.Sprintf("%#x", b.Number), "parentHash": b.parent}
	case "chain_getBlock":
		var extrinsics []rpc.Bytes
		for _, extrinsic := range b.extrinsics {
			extrinsics = append(extrinsics, extrinsic)
		}
		return map[string]any{"block": map[string]any{"extrinsics": extrinsics}}
	case "state_getRuntimeVersion":
		return map[string]uint32{"specVersion": rt.Spec, "transactionVersion": rt.Transaction}
	case "state_getMetadata":
		return rpc.Bytes(rt.data)
	case "state_call":
		return n.callRuntime(b, parse[string](params[0]), parse[rpc.Bytes](params[1]))
	case "state_getKeysPaged":
		prefix, count, after := parse[rpc.Bytes](params[0]), parse[int](params[1]), parse[rpc.Bytes](params[2])
		keys := []rpc.Bytes{}
		for _, key := range slices.Sorted(maps.Keys(b.stored())) {
			if strings.HasPrefix(key, string(prefix)) && key > string(after) && len(keys) < count {
				keys = append(keys, rpc.Bytes(key))
			}
		}
		return keys
	case "state_queryStorageAt":
		var changes [][2]any
		for _, key := range parse[[]rpc.Bytes](params[0]) {
			change := [2]any{key, nil}
			if value, ok := b.stored()[string(key)]; ok {
				change[1] = rpc.Bytes(value)
			}
			changes = append(changes, change)
		}
		return []any{map[string]any{"block": b.Hash, "changes": changes}}
	}
	return &rpc.Error{Code: -32601, Message: "Method not found"}
}

func (n *Node) callRuntime(b *block, name string, args []byte) any {
	switch rt := b.world.Runtime; {
	case name == "Metadata_metadata_at_version" && rt.Version > 14:
		if int(args[0]) != rt.Version {
			return rpc.Bytes{0}
		}
		return rpc.Bytes(scale.AppendBytes([]byte{1}, rt.data))
	case name == "SubnetInfoRuntimeApi_get_metagraph" && rt.APIs[name] != nil:
		if scale.NewReader(args).Uint(2) != uint64(b.world.Subnet.Netuid) {
			return rpc.Bytes{0}
		}
		return rpc.Bytes(b.metagraph(rt.APIs[name]))
	case name == "TaggedTransactionQueue_validate_transaction":
		if _, fault := n.validate(b.world, b.Number+1, args[1:len(args)-32]); fault != nil {
			return append(rpc.Bytes{1, 0}, fault.code...)
		}
		return make(rpc.Bytes, 20)
	}
	return &rpc.Error{Code: 4003, Message: "Client error: Execution failed: Exported method " + name + " is not found"}
}

// pooled finds the waiting extrinsic with a signer's nonce.
func (n *Node) pooled(signer account.ID, nonce uint64) []byte {
	for _, extrinsic := range n.pool {
		if tx, _ := n.open(n.head().world.Runtime, n.head().Number+1, extrinsic); tx.signer == signer && tx.nonce == nonce {
			return extrinsic
		}
	}
	return nil
}

func (n *Node) nextNonce(signer account.ID) uint64 {
	nonce := n.head().world.Nonces[signer]
	for n.pooled(signer, nonce) != nil {
		nonce++
	}
	return nonce
}

func (n *Node) submit(extrinsic []byte) any {
	tx, fault := n.validate(n.head().world, n.head().Number+1, extrinsic)
	if fault != nil {
		return &rpc.Error{Code: 1010, Message: "Invalid Transaction", Data: must(json.Marshal(fault.words))}
	}
	switch rival := n.pooled(tx.signer, tx.nonce); {
	case bytes.Equal(rival, extrinsic):
		return &rpc.Error{Code: 1013, Message: "Transaction Already Imported"}
	case rival != nil:
		return &rpc.Error{Code: 1014, Message: "Priority is too low: (0 vs 0)"}
	}
	n.pool = append(n.pool, extrinsic)
	return chain.Hash(blake2b.Sum256(extrinsic))
}
