package cli

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"skillforest/internal/bittensor/account"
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
func (a *app) verifyValidator(ctx context.Context, address, signer string, strict bool) error {
	if err := remote.CheckURL(address); err != nil {
		return err
	}
	// The address of one of its rounds or pages names the validator as well.
	for _, route := range []string{"/challenges/", "/v1/"} {
		address, _, _ = strings.Cut(address, route)
	}
	address = strings.TrimRight(address, "/")
	if _, err := account.Parse(signer); signer != "" && err != nil {
		return fmt.Errorf("--signer: %w", err)
	}
	v, err := audit.Verify(ctx, remote.New(remote.Policy{AllowPrivate: true}), address, catalogue.Find)
	if err != nil {
		return unfinished("%s cannot be verified (%w); give a validator's address, or try again later", address, err)
	}
	n, why := v.Episodes, ""
	switch {
	case !v.OK:
		why = v.Problems[0].String()
	case signer != "" && signer != v.Validator.String():
		why = "its hotkey is " + v.Validator.String() + ", and not " + signer
	case strict && n.Withheld+n.Unchecked > 0:
		why = counted(n.Withheld+n.Unchecked, "episode") + " withheld or unchecked, which --strict forbids"
	}
	if v.OK = why == ""; a.json {
		if err := a.printJSON(v); err != nil {
			return err
		}
	} else {
		for _, p := range v.Problems {
			a.say("%s", p)
		}
		a.say("Checked %s that validator %s signed.", counted(v.Rounds, "round"), v.Validator)
		a.say("Episodes: %d verified, %d withheld (for validators alone), %d unchecked.", n.Verified, n.Withheld, n.Unchecked)
		a.say("No chain was read, so the closes are the server's word.")
	}
	if !v.OK {
		return failed("%s does not verify: %s", address, why)
	}
	return nil
}
