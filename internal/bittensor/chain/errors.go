package chain

import "errors"

var (
	ErrNoSubnet = errors.New("there is no such subnet on this chain; check --netuid and --network")
	ErrNoBlock  = errors.New("the chain has not reached that block")
	ErrPruned   = errors.New("the node no longer keeps that block's state; use an archive node")
	ErrExpired  = errors.New("the transaction was not included in time, and now never will be")
)

// A Refusal is the chain's answer that a transaction failed.
type Refusal struct {
	// Name is the runtime's own, such as SettingWeightsTooFast.
	Name string
	// Detail is the runtime's explanation, if it gave one.
	Detail string
}

func (r *Refusal) Error() string {
	text := "the chain refused it with " + r.Name
	if cure := cures[r.Name]; cure != "" {
		return text + ": " + cure
	}
	if r.Detail != "" {
		return text + ": " + r.Detail
	}
	return text
}

// Refused reports whether err is a Refusal with that name.
func Refused(err error, name string) bool {
	r, ok := errors.AsType[*Refusal](err)
	return ok && r.Name == name
}

// cures are by the runtime's name for an error, in a block or in the pool.
var cures = map[string]string{
	// Weights.
	"SettingWeightsTooFast":        "wait out the subnet's rate limit, which also follows registration",
	"CommittingWeightsTooFast":     "wait out the subnet's rate limit, which also follows registration",
	"NotEnoughStakeToSetWeights":   "stake more on the hotkey, to reach the chain's threshold",
	"NeuronNoValidatorPermit":      "stake enough on the hotkey to be among the subnet's validators, then wait for the next epoch",
	"CommitRevealEnabled":          "the subnet has just turned commit-reveal on; set the weights again",
	"CommitRevealDisabled":         "the subnet has just turned commit-reveal off; set the weights again",
	"IncorrectCommitRevealVersion": "the chain's commit-reveal has changed; try again, then upgrade skillforest",
	"IncorrectWeightVersionKey":    "the subnet demands a newer validator; upgrade skillforest",
	"InvalidRevealRound":           "the round to reveal at has passed; set this machine's clock right, and try again",
	"TooManyUnrevealedCommits":     "the hotkey has ten commits in this epoch; wait for the next, and check that only one validator uses it",
	"DuplicateUids":                "name each UID once",
	"UidVecContainInvalidOne":      "a UID is not on the subnet; read the metagraph again",
	"UidsLengthExceedUidsInSubNet": "there are more weights than UIDs; read the metagraph again",
	"WeightVecNotEqualSize":        "give one weight for each UID",
	"InputLengthsUnequal":          "give one weight for each UID",
	"WeightVecLengthIsLow":         "weigh at least as many UIDs as the subnet's min_allowed_weights",
	"MaxWeightExceeded":            "spread the weights, so that none is over the subnet's max_weights_limit",
	"CanNotSetRootNetworkWeights":  "subnet 0 takes no weights; check --netuid",

	// Registration.
	"HotKeyNotRegisteredInSubNet":          "register the hotkey on this subnet; if it was, it has lost its UID",
	"HotKeyNotRegisteredInNetwork":         "register the hotkey on this subnet",
	"HotKeyAccountNotExists":               "the chain has never seen this hotkey; register it, or check --wallet-hotkey",
	"HotKeyAlreadyRegisteredInSubNet":      "the hotkey has a UID already, so there is nothing to do",
	"RegistrationPriceLimitExceeded":       "wait for the price to fall, or allow a higher one",
	"NotEnoughBalanceToStake":              "send the coldkey enough TAO for the price and the fee",
	"NonAssociatedColdKey":                 "the hotkey belongs to another coldkey; use that wallet, or a new hotkey",
	"SubNetRegistrationDisabled":           "the subnet takes no registrations now; ask its owner",
	"TooManyRegistrationsThisBlock":        "try again in the next block",
	"TooManyRegistrationsThisInterval":     "the subnet has had its fill of registrations; try again after its next epoch",
	"NoNeuronIdAvailable":                  "the subnet is full and every UID is immune; try again when an immunity ends",
	"RegistrationNotPermittedOnRootSubnet": "subnet 0 takes no miners; check --netuid",
	"SubnetNotExists":                      "check --netuid and --network",
	"SubNetworkDoesNotExist":               "check --netuid and --network",
	"MechanismDoesNotExist":                "check --netuid and --network",
	"ColdkeySwapAnnounced":                 "the coldkey is being swapped, and can do nothing else; finish the swap",
	"ColdkeySwapDisputed":                  "the coldkey is frozen until the dispute over its swap is settled",

	// Commitments.
	"AccountNotAllowedCommit":       "register the hotkey on this subnet first",
	"SpaceLimitExceeded":            "the hotkey has used up its bytes for this epoch; commit again in the next",
	"TooManyFieldsInCommitmentInfo": "commit fewer bytes",
	"FreeCommitmentDisabled":        "the subnet charges for commitments, which skillforest cannot pay; ask its owner",

	// Balances.
	"FundsUnavailable":          "send the account more TAO, or spend less",
	"InsufficientBalance":       "send the account more TAO, or spend less",
	"Underflow":                 "send the account more TAO, or spend less",
	"BalanceWithdrawalError":    "send the account more TAO, or spend less",
	"NotExpendable":             "leave a little TAO in the account, for the fee and to keep it open",
	"Expendability":             "leave a little TAO in the account, for the fee and to keep it open",
	"ZeroBalanceAfterWithdrawn": "leave a little TAO in the account, for the fee and to keep it open",
	"BelowMinimum":              "the amount is too small to open the receiving account; send more",
	"ExistentialDeposit":        "the amount is too small to open the receiving account; send more",
	"Frozen":                    "that part of the balance is locked; spend less",
	"LiquidityRestrictions":     "that part of the balance is locked; spend less",

	// Any transaction.
	"Payment":           "the signer cannot pay the fee; send it some TAO",
	"Stale":             "another transaction of this key took its turn; send it again, and use a key in one process at a time",
	"Future":            "an earlier transaction of this key is missing; send it again",
	"BadProof":          "the signature does not fit the key, the chain or a runtime just upgraded; send it again, then check the wallet",
	"AncientBirthBlock": "it is too old, or for another chain; send it again",
	"BadSigner":         "this key may not sign it; check the wallet",
	"BadOrigin":         "this key may not make that call; check the wallet",
	"ExhaustsResources": "it does not fit in a block; make it smaller",
	"RateLimitExceeded": "the key has done this too recently; wait some blocks",
	"BadRequest":        "the runtime gave no reason; check the key's registration and stake, and --netuid",
	"CallFiltered":      "the chain is in safe mode, or has turned this call off; try again later",
	"Call":              "the chain does not take this call now; try again later",
	"CallDisabled":      "the chain has turned this call off; try again later, then upgrade skillforest",
	"Deprecated":        "the chain has retired this call; upgrade skillforest",
}
