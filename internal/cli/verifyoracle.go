package cli

import (
	"context"
	"crypto/rand"
	"strings"

	"skillforest/internal/subnet/cert"
	"skillforest/internal/subnet/signed"
)

// An oracleVerification is what verify prints of the oracle's answer.
type oracleVerification struct {
	verdict
	// Fresh means that it answers this command's own nonce.
	Fresh  bool         `json:"fresh"`
	Answer *cert.Answer `json:"answer"`
}

// askOracle sends a nonce of its own, so that no earlier answer can pass for a new one.
func (a *app) askOracle(ctx context.Context, address string, f verifyFlags) error {
	address, _, _ = strings.Cut(address, "?")
	_, digest, _ := strings.Cut(address, cert.OraclePath)
	asked := cert.Answer{Digest: "sha256:" + digest[strings.LastIndexByte(digest, ':')+1:], Nonce: rand.Text()}
	data, err := fileOrURL(ctx, address+"?nonce="+asked.Nonce, cert.MaxBytes)
	if err != nil {
		return err
	}
	return a.verifyAnswer(address, data, f, &asked)
}

// verifyAnswer is not told what was asked if the answer comes from a file.
func (a *app) verifyAnswer(arg string, data []byte, f verifyFlags, asked *cert.Answer) error {
	if err := f.only("an oracle's answer"); err != nil {
		return err
	}
	v, answer := oracleVerification{verdict: newVerdict()}, new(cert.Answer)
	if d, err := signed.Open(data, cert.OracleDomain, answer); err != nil {
		v.add(err.Error())
	} else {
		v.Answer = answer
		v.signedBy(d.Signer, f.signer)
		if v.Fresh = asked != nil && answer.Nonce == asked.Nonce && answer.Digest == asked.Digest; asked != nil && !v.Fresh {
			v.add("it answers another question than the one that was asked")
		}
	}
	return a.conclude(arg, &v.verdict, &v, func() { a.printAnswer(v, f.signer) })
}

func (a *app) printAnswer(v oracleVerification, signer string) {
	answer := v.Answer
	a.say("Verified the oracle's answer about %s", answer.Digest)
	if answer.Robustness == nil {
		a.say("It knows no score: no round has run that digest, or its trial has closed.")
	}
	for _, m := range answer.Challenges {
		a.say("Robustness %.3f in round %d of the challenge %s, as the validators' median.", m.Robustness.Float(), m.Round, m.Challenge)
	}
	if answer.Certificate != "" {
		a.say("Its certificate is %s.", answer.Certificate)
	}
	a.say("Signed by %s at %s, for block %d of subnet %d.", v.Signer, minute(answer.At), answer.Block.Number, answer.Netuid)
	if !v.Fresh {
		a.say("Not checked: whether it still holds. Give the oracle's address, to ask anew.")
	}
	if signer == "" {
		a.say("Anyone can sign an answer. Give --signer, with a hotkey that you trust.")
	}
}
