package subtensor

import (
	"fmt"
	"strings"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/subtensor/rpc"
)

// invalid lists Substrate's reasons for keeping a transaction out of the pool,
// in their order, each with some words of a node's text for it.
var invalid = [...]struct{ name, words string }{
	{"Call", "call is not expected"},
	{"Payment", "inability to pay"},
	{"Future", "valid in the future"},
	{"Stale", "outdated"},
	{"BadProof", "bad signature"},
	{"AncientBirthBlock", "ancient birth block"},
	{"ExhaustsResources", "exhaust the block limits"},
	{"Custom", "custom error"},
	{"BadMandatory", "labelled as mandatory"},
	{"MandatoryValidation", "must not be validated"},
	{"BadSigner", "invalid signing address"},
}

// invalidity reads a runtime's TransactionValidity. It gives nil unless that says Invalid.
func invalidity(validity []byte, call string) *chain.Refusal {
	const failed, isInvalid = 1, 0
	if len(validity) < 3 || validity[0] != failed || validity[1] != isInvalid {
		return nil
	}
	reason := int(validity[2])
	switch {
	case reason >= len(invalid):
		return &chain.Refusal{Name: "InvalidTransaction", Detail: fmt.Sprintf("reason %d", reason)}
	case invalid[reason].name == "Custom" && len(validity) > 3:
		return custom(validity[3], call)
	}
	return &chain.Refusal{Name: invalid[reason].name}
}

// rejection reads a node's answer to a submission. It gives nil for one that
// finds no fault with the transaction, such as "already imported" or "pool full".
func rejection(answer *rpc.Error, call string) *chain.Refusal {
	const invalidTransaction = 1010
	if answer.Code != invalidTransaction {
		return nil
	}
	text := strings.ToLower(answer.Error())
	for _, reason := range invalid {
		// Chopsticks gives JSON where a node gives words.
		for _, sign := range []string{reason.words, `{"` + strings.ToLower(reason.name) + `"`} {
			_, after, found := strings.Cut(text, sign)
			if !found {
				continue
			}
			var code byte
			if _, err := fmt.Sscanf(after, ":%d", &code); err == nil && reason.name == "Custom" {
				return custom(code, call)
			}
			return &chain.Refusal{Name: reason.name}
		}
	}
	return &chain.Refusal{Name: "InvalidTransaction", Detail: answer.Error()}
}

// custom names one of subtensor's own pool errors, which no metadata describes,
// as the same fault is named when it happens in a block.
func custom(code byte, call string) *chain.Refusal {
	names := map[byte]string{
		0: "ColdkeySwapAnnounced", 1: "StakeAmountTooLow", 2: "NotEnoughBalanceToStake", 3: "SubnetNotExists",
		4: "HotKeyAccountNotExists", 6: "RateLimitExceeded", 10: "HotKeyNotRegisteredInNetwork", 15: "InvalidRevealRound",
		18: "InputLengthsUnequal", 19: "HotKeyNotRegisteredInSubNet", 21: "ColdkeySwapDisputed", 25: "NonAssociatedColdKey",
		255: "BadRequest",
	}
	switch weights := strings.HasSuffix(call, "_weights"); {
	case weights && strings.HasPrefix(call, "commit_"):
		names[1], names[6] = "NotEnoughStakeToSetWeights", "CommittingWeightsTooFast"
	case weights:
		names[1], names[6] = "NotEnoughStakeToSetWeights", "SettingWeightsTooFast"
	case strings.Contains(call, "register"):
		names[6] = "TooManyRegistrationsThisInterval"
	}
	refusal := &chain.Refusal{Name: "Custom", Detail: fmt.Sprintf("custom error %d of the transaction pool", code)}
	if name, ok := names[code]; ok {
		refusal.Name = name
	}
	return refusal
}
