package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"skillforest/internal/subnet/audit"
	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/remote"
)

func isURL(arg string) bool {
	return strings.HasPrefix(arg, "http://") || strings.HasPrefix(arg, "https://")
}

// hostAndPort matches an address that lacks its scheme.
var hostAndPort = regexp.MustCompile(`^([\w.-]+|\[[\da-fA-F:]+\]):\d+(/|$)`)

// verifyValidator may call a private address, since its user named it.
func (a *app) verifyValidator(ctx context.Context, address string, f verifyFlags) error {
	if err := cmp.Or(remote.CheckURL(address), f.only("a validator's rounds", "strict")); err != nil {
		return err
	}
	// The address of one of its routes names the validator as well.
	for _, route := range []string{"/challenges/", "/v1/"} {
		address, _, _ = strings.Cut(address, route)
	}
	address = strings.TrimRight(address, "/")
	v, err := audit.Verify(ctx, remote.New(remote.Policy{AllowPrivate: true}), address, catalogue.Find)
	if _, absent := errors.AsType[audit.Absent](err); absent {
		return fmt.Errorf("%s: %w; give a validator's address, or that of a round's, an episode's or a certificate's page", address, err)
	} else if err != nil {
		return unfinished("%s cannot be verified (%w); check the address, or try again later", address, err)
	}
	n := v.Episodes
	if f.signer != "" && f.signer != v.Validator.String() {
		v.Problems = append(v.Problems, audit.Problem{What: "its hotkey is " + v.Validator.String() + ", and not " + f.signer})
	}
	if f.strict && v.OK && n.Withheld+n.Unchecked > 0 {
		v.Problems = append(v.Problems, audit.Problem{What: counted(n.Withheld+n.Unchecked, "episode") + " withheld or unchecked, which --strict forbids"})
	} else if f.strict && v.OK && n.Verified == 0 {
		v.Problems = append(v.Problems, audit.Problem{What: "it has no episode to replay, which --strict forbids"})
	}
	if v.OK = len(v.Problems) == 0; a.json {
		if err := a.printJSON(v); err != nil {
			return err
		}
	} else {
		a.printHistory(v, f)
	}
	if !v.OK {
		return failed("%s does not verify: %s", address, v.Problems[0])
	}
	return nil
}

func (a *app) printHistory(v *audit.Verification, f verifyFlags) {
	for _, p := range v.Problems {
		a.say("%s", p)
	}
	n, word := v.Episodes, "Verified"
	switch {
	case !v.OK:
		word = "Checked"
	case v.Rounds == 0:
		a.say("Nothing was verified: validator %s has signed no round.", v.Validator)
		return
	case n.Withheld+n.Unchecked > 0:
		word = "Partly verified"
	}
	what := counted(v.Rounds, "round")
	if v.Part != "" {
		what = v.Part + ","
	}
	a.say("%s %s signed by validator %s.", word, what, v.Validator)
	a.say("Episodes: %d verified, %d withheld (for validators alone), %d unchecked.", n.Verified, n.Withheld, n.Unchecked)
	if !v.OK {
		return
	}
	if n.Withheld > 0 {
		a.say("Only validators can find a forgery in what is withheld. Another validator's page /validators has their verdicts.")
	}
	a.say("No chain was read, so each round's block, rules and entries are the server's word.")
	if f.signer == "" {
		a.say("Any server can sign rounds. Give --signer, with a validator's hotkey from: skillforest chain metagraph")
	}
}
