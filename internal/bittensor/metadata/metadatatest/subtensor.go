package metadatatest

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"skillforest/internal/bittensor/metadata"
)

// Subtensor describes a runtime with subtensor's names but none of its numbers.
// Each shift gives other indices to its pallets, calls, events and errors, and
// another layout to its keys and its metagraph.
func Subtensor(version int, shift byte) *metadata.Metadata {
	s := shapes{
		shift: shift, u8: Uint(8), u16: Uint(16), u32: Uint(32), u64: Uint(64), truth: &metadata.Type{Kind: metadata.Bool},
		netuid: Tuple(Uint(16)), id: Tuple(Array(32, Uint(8))), call: Enum(0), event: Enum(0),
	}
	s.address = Enum(1, "Index", Tuple(Compact(Tuple())), "Id", Tuple(s.id))
	m := &metadata.Metadata{
		Version: version,
		Pallets: map[string]*metadata.Pallet{
			"System": s.system(), "SubtensorModule": s.subtensor(), "Commitments": s.commitments(),
			"Timestamp": {Constants: map[string]metadata.Constant{"MinimumPeriod": {Type: s.u16, Data: []byte{0xb8, 0x0b}}}}, // 3 s
			"Utility":   {Calls: Enum(shift, "batch_all", Struct("calls", List(s.call)))},
			"Balances": {
				Calls:  Enum(shift, "transfer_keep_alive", Struct("dest", s.address, "value", Compact(s.u64))),
				Events: Enum(shift, "Transfer", Struct("from", s.id, "to", s.id, "amount", Uint(128))),
			},
		},
		Extrinsic: s.extrinsic(),
		APIs:      map[string]*metadata.Type{"SubnetInfoRuntimeApi_get_metagraph": s.metagraph()},
	}
	for i, name := range slices.Sorted(maps.Keys(m.Pallets)) {
		p := m.Pallets[name]
		p.Index = 40 + shift + byte(i)
		for outer, inner := range map[*metadata.Type]*metadata.Type{s.call: p.Calls, s.event: p.Events} {
			if inner != nil {
				outer.Cases = append(outer.Cases, metadata.Case{Name: name, Index: p.Index, Body: Tuple(inner)})
			}
		}
	}
	return m
}

type shapes struct {
	shift                                                      byte
	u8, u16, u32, u64, truth, netuid, id, address, call, event *metadata.Type
}

func (s shapes) item(t *metadata.Type, fallback any, keys ...*metadata.Type) *metadata.Item {
	data, err := metadata.Encode(t, Complete(t, fallback))
	if err != nil {
		panic(err)
	}
	hashers := []byte{metadata.TwoxConcat, metadata.Blake2Concat, metadata.Identity}
	return &metadata.Item{Type: t, Default: data, Keys: Tuple(keys...).Fields, Hashers: hashers[s.shift%2:][:len(keys)]}
}

func (s shapes) extrinsic() metadata.Extrinsic {
	era := Enum(0, "Immortal")
	for i := 1; i < 256; i++ {
		era.Cases = append(era.Cases, metadata.Case{Name: "Mortal" + strconv.Itoa(i), Index: byte(i), Body: Tuple(s.u8)})
	}
	none, signature := Tuple(), Tuple(Array(64, s.u8))
	return metadata.Extrinsic{
		Versions: []byte{4}, Address: s.address, Call: s.call, Signature: Enum(3, "Sr25519", signature, "Ed25519", signature),
		Extensions: []metadata.Extension{
			{Name: "CheckNonce", Extra: Tuple(Compact(s.u32)), Implicit: none},
			{Name: "CheckTxVersion", Extra: none, Implicit: s.u32},
			{Name: "SomethingNew", Extra: Tuple(none), Implicit: none},
			{Name: "CheckMetadataHash", Extra: Struct("mode", Enum(0, "Disabled", "Enabled")), Implicit: Enum(0, "None", "Some", Tuple(s.id))},
			{Name: "CheckMortality", Extra: Tuple(era), Implicit: s.id},
			{Name: "CheckGenesis", Extra: none, Implicit: s.id},
			{Name: "ChargeTransactionPayment", Extra: Tuple(Compact(s.u64)), Implicit: none},
			{Name: "CheckSpecVersion", Extra: none, Implicit: s.u32},
		},
	}
}

func (s shapes) system() *metadata.Pallet {
	failure := Enum(s.shift, "BadOrigin", "Token", Tuple(Enum(0, "FundsUnavailable", "NotExpendable")),
		"Module", Tuple(Struct("index", s.u8, "error", Array(4, s.u8))))
	phase := Enum(0, "Initialization", "ApplyExtrinsic", Tuple(s.u32))
	return &metadata.Pallet{
		Events: Enum(s.shift, "ExtrinsicSuccess", Struct("weight", s.u64), "ExtrinsicFailed", Struct("weight", s.u64, "dispatch_error", failure)),
		Storage: map[string]*metadata.Item{
			"Account": s.item(Struct("data", Struct("reserved", s.u64, "free", Uint(128)), "nonce", s.u32), nil, s.id),
			"Events":  s.item(List(Struct("phase", phase, "event", s.event, "topics", List(s.id))), nil),
		},
	}
}

func (s shapes) commitments() *metadata.Pallet {
	sealed := Struct("encrypted", List(s.u8), "reveal_round", s.u64)
	kinds := []any{
		"BigRaw", Tuple(List(s.u8)), "None", "ResetBondsFlag", "Sha256", Tuple(Array(32, s.u8)),
		"TimelockEncrypted", sealed, "TimelockRevealFailed", sealed, "RawPower", Tuple(s.u64),
	}
	for n := range 129 {
		kinds = append(kinds, "Raw"+strconv.Itoa(n), Tuple(Array(n, s.u8)))
	}
	info := Struct("fields", Tuple(List(Enum(s.shift, kinds...))))
	stored := s.item(Struct("deposit", s.u64, "block", s.u32, "info", info), nil, s.netuid, s.id)
	stored.Optional = true
	return &metadata.Pallet{
		Calls:   Enum(s.shift, "set_commitment", Struct("netuid", s.netuid, "info", info)),
		Errors:  Enum(s.shift, "AccountNotAllowedCommit"),
		Storage: map[string]*metadata.Item{"CommitmentOf": stored},
	}
}

func (s shapes) subtensor() *metadata.Pallet {
	delegations := List(Tuple(s.u64, s.id))
	storage := map[string]*metadata.Item{
		"StakeThreshold":             s.item(s.u64, 77),
		"TaoWeight":                  s.item(s.u64, uint64(1)<<62),
		"CommitRevealWeightsVersion": s.item(s.u16, 9),
		"CommitRevealWeightsEnabled": s.item(s.truth, true, s.netuid),
		"Tempo":                      s.item(s.u16, 20, s.netuid),
		"Keys":                       s.item(s.id, nil, s.netuid, s.u16),
		"BlockAtRegistration":        s.item(s.u64, nil, s.netuid, s.u16),
		"Owner":                      s.item(s.id, nil, s.id),
		"TotalHotkeyAlpha":           s.item(s.u64, nil, s.id, s.netuid),
		"ParentKeys":                 s.item(delegations, nil, s.id, s.netuid),
		"ChildKeys":                  s.item(delegations, nil, s.id, s.netuid),
		"Weights":                    s.item(List(Tuple(s.u16, s.u16)), nil, s.netuid, s.u16),
		"TimelockedWeightCommits":    s.item(List(Tuple(s.id, s.u64, List(s.u8), s.u64)), nil, s.netuid, s.u64),
	}
	for names, t := range map[string]*metadata.Type{
		"NetworksAdded": s.truth, "SubnetOwner SubnetOwnerHotkey": s.id,
		"SubnetworkN MaxAllowedUids ImmunityPeriod MinAllowedWeights MaxWeightsLimit": s.u16,
		"Burn WeightsSetRateLimit WeightsVersionKey RevealPeriodEpochs":               s.u64,
		"LastEpochBlock PendingEpochAt SubnetEpochIndex BlocksSinceLastStep":          s.u64,
		"LastUpdate Emission": List(s.u64), "Consensus Incentive Dividends": List(s.u16), "ValidatorPermit": List(s.truth),
	} {
		for name := range strings.FieldsSeq(names) {
			storage[name] = s.item(t, nil, s.netuid)
		}
	}
	return &metadata.Pallet{
		Storage: storage,
		Calls: Enum(s.shift+20,
			"burned_register", Struct("netuid", s.netuid, "hotkey", s.id),
			"register_limit", Struct("limit_price", s.u64, "netuid", s.netuid, "hotkey", s.id),
			"set_weights", Struct("netuid", s.netuid, "dests", List(s.u16), "weights", List(s.u16), "version_key", s.u64),
			"commit_timelocked_weights", Struct("netuid", s.netuid, "commit", List(s.u8), "reveal_round", s.u64, "commit_reveal_version", s.u16),
		),
		Errors: Enum(s.shift, "HotKeyAlreadyRegisteredInSubNet", "HotKeyNotRegisteredInSubNet", "RegistrationPriceLimitExceeded",
			"NotEnoughBalanceToStake", "NeuronNoValidatorPermit", "CommitRevealEnabled", "CommitRevealDisabled",
			"IncorrectCommitRevealVersion", "IncorrectWeightVersionKey", "CommittingWeightsTooFast"),
	}
}

func (s shapes) metagraph() *metadata.Type {
	number := Compact(Tuple(s.u64))
	fields := []any{
		"name", &metadata.Type{Kind: metadata.Text}, "price", &metadata.Type{Kind: metadata.Opaque, Size: 16},
		"symbol", Array(int(s.shift), s.u8), "owner_hotkey", s.id, "owner_coldkey", s.id, "hotkeys", List(s.id), "coldkeys", List(s.id),
		"validator_permit", List(s.truth), "commit_reveal_weights_enabled", s.truth,
	}
	for name := range strings.FieldsSeq("immunity_period max_uids burn weights_rate_limit weights_version min_allowed_weights max_weights_limit") {
		fields = append(fields, name, number)
	}
	for name := range strings.FieldsSeq("last_update block_at_registration total_stake consensus incentives dividends emission") {
		fields = append(fields, name, List(number))
	}
	return Enum(0, "None", "Some", Tuple(Struct(fields...)))
}
