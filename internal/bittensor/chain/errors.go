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

var cures = map[string]string{
	"SettingWeightsTooFast": "wait out the subnet's rate limit, which also follows registration",
}
