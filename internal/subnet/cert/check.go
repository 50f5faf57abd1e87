package cert

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"skillforest/internal/arena/run"
	"skillforest/internal/arena/verify"
	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/signed"
)

const (
	// RevocationsDomain is that of a signed list, and names its format.
	RevocationsDomain = "skillforest-revocations-v1"
	// clockSlack is how far an issuer's clock may be ahead of a reader's.
	clockSlack = 10 * time.Minute
)

// Revocations lists an issuer's certificates that were revoked, and had not expired, at a time.
type Revocations struct {
	Issuer  account.ID   `json:"-"`
	At      time.Time    `json:"at"`
	Revoked []Revocation `json:"revoked"`
}

// A Revocation is final.
type Revocation struct {
	// IDHash stands for the ID, which would let anyone read a customer's certificate.
	IDHash string    `json:"id_sha256"`
	At     time.Time `json:"at"`
	Reason string    `json:"reason"`
}

func hashOf(id string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(id))) }

// ReadRevocations checks a signed list.
func ReadRevocations(data []byte) (*Revocations, error) {
	var r Revocations
	d, err := signed.Open(data, RevocationsDomain, &r)
	r.Issuer = d.Signer
	return &r, err
}

// Problems says why a certificate is not to be relied on at a time. The list may be nil.
func (c *Certificate) Problems(now time.Time, list *Revocations) (problems []string) {
	p := c.Predicate
	add := func(format string, args ...any) { problems = append(problems, fmt.Sprintf(format, args...)) }
	if level, _ := p.Earned(); level != p.Level {
		add("it claims the level %.20q, and its figures earn %s", p.Level, level)
	}
	if !now.Before(p.ExpiresAt) {
		add("it expired on %s", Day(p.ExpiresAt))
	} else if p.IssuedAt.After(now.Add(clockSlack)) {
		add("it is dated %s, which is yet to come", Day(p.IssuedAt))
	}
	if list == nil {
		return problems
	}
	if list.Issuer != p.Issuer {
		add("the revocations are those of %s, and not its issuer's", list.Issuer)
	} else if i := slices.IndexFunc(list.Revoked, func(r Revocation) bool { return r.IDHash == hashOf(c.ID) }); i >= 0 {
		add("it was revoked on %s: %s", Day(list.Revoked[i].At), list.Revoked[i].Reason)
	} else if list.At.Before(p.IssuedAt) {
		add("the revocations are older than it is; get them again")
	}
	return problems
}

// Day writes a date.
func Day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// Replay says why a run does not bear the certificate out, or gives "".
func (c *Certificate) Replay(ctx context.Context, dir string) (problem string, _ error) {
	r, err := run.Open(dir)
	if err != nil {
		return "", err
	}
	defer r.Close()
	report, err := verify.Run(ctx, r)
	if err != nil {
		return "", err
	} else if !report.OK {
		return fmt.Sprintf("the run does not verify: %s", report.Problems[0]), nil
	} else if report.Root != c.Predicate.Run.Root {
		return "it is of another run, whose root is " + c.Predicate.Run.Root, nil
	}
	if _, found, err := Find(dir, c.Digest()); err != nil || string(world.JSON(found)) != string(world.JSON(c.Predicate.Finding)) {
		return "its figures do not follow from its run", nil //nolint:nilerr // a run that verifies can be read
	}
	return "", nil
}
