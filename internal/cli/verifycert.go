package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"skillforest/internal/arena/run"
	"skillforest/internal/arena/submission"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/cert"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/textfile"
	"skillforest/internal/web/api"
)

const maxRevocationsBytes = 16 << 20

// A verdict is what verify says of any signed statement, in the fields that it has for a run.
type verdict struct {
	Format   int           `json:"format"`
	OK       bool          `json:"ok"`
	Signer   account.ID    `json:"signer,omitzero"`
	Problems []run.Problem `json:"problems"`
}

func newVerdict() verdict { return verdict{Format: 1, Problems: []run.Problem{}} }

func (v *verdict) add(problems ...string) {
	for _, what := range problems {
		v.Problems = append(v.Problems, run.Problem{What: what})
	}
}

func (v *verdict) signedBy(signer account.ID, wanted string) {
	if v.Signer = signer; wanted != "" && wanted != signer.String() {
		v.add("it is signed by " + signer.String() + ", and not " + wanted)
	}
}

// conclude prints document, which holds v, or has tell describe a statement that holds.
func (a *app) conclude(arg string, v *verdict, document any, tell func()) error {
	if v.OK = len(v.Problems) == 0; a.json {
		if err := a.printJSON(document); err != nil {
			return err
		}
	} else if v.OK {
		tell()
	}
	if v.OK {
		return nil
	}
	var all []string
	for _, p := range v.Problems {
		all = append(all, p.What)
	}
	return failed("%s does not verify: %s", arg, strings.Join(all, "; "))
}

// A certVerification is what verify prints of a certificate.
type certVerification struct {
	verdict
	ID string `json:"id,omitempty"`
	// These say what was checked beside the signature, the level and the dates.
	Revocations *time.Time      `json:"revocations_at"`
	Replayed    bool            `json:"run_replayed"`
	Statement   *cert.Statement `json:"statement"`
}

// fetchCertificate takes the address of one, of its page or of its badge.
func (a *app) fetchCertificate(ctx context.Context, address string, f verifyFlags) error {
	base, rest, _ := strings.Cut(address, "/certificates/")
	id := rest[:strings.IndexAny(rest+"/", "/?#")]
	base = strings.TrimSuffix(base, api.Prefix)
	if id == "" {
		return fmt.Errorf("%s names no certificate; give the address of one's page", address)
	}
	data, err := fileOrURL(ctx, base+api.Prefix+"/certificates/"+id, cert.MaxBytes)
	if err != nil {
		return err
	}
	f.revocations = cmp.Or(f.revocations, base)
	return a.verifyCertificate(ctx, address, data, id, f)
}

// verifyCertificate has no id to expect of a file.
func (a *app) verifyCertificate(ctx context.Context, arg string, data []byte, id string, f verifyFlags) error {
	v := certVerification{verdict: newVerdict()}
	c, err := cert.Read(data)
	if errors.Is(err, cert.ErrNoCertificate) {
		return fmt.Errorf("%s: %w; name a run's folder, a certificate, an oracle's answer or a validator's URL", arg, err)
	} else if unused := f.only("a certificate", "revocations", "run", "subject"); unused != nil {
		return unused
	} else if err != nil {
		v.add(err.Error())
	} else if err := f.checkCertificate(ctx, c, &v); err != nil {
		return err
	} else if id != "" && !strings.EqualFold(c.ID, id) {
		v.add("the server sent another certificate, " + c.ID)
	}
	return a.conclude(arg, &v.verdict, &v, func() { a.printCertificate(c, v, f) })
}

func (f verifyFlags) checkCertificate(ctx context.Context, c *cert.Certificate, v *certVerification) error {
	v.ID, v.Statement = c.ID, &c.Statement
	var list *cert.Revocations
	if where := f.revocations; where != "" {
		if isURL(where) && !strings.HasSuffix(where, cert.RevocationsPath) {
			where = strings.TrimRight(where, "/") + cert.RevocationsPath
		}
		data, err := fileOrURL(ctx, where, maxRevocationsBytes)
		if err != nil {
			return err
		}
		if list, err = cert.ReadRevocations(data); err != nil {
			return fmt.Errorf("--revocations: %w; get them from the issuer's %s", err, cert.RevocationsPath)
		}
		v.Revocations = &list.At
	}
	v.add(c.Problems(time.Now(), list)...)
	v.signedBy(c.Predicate.Issuer, f.signer)
	if f.set.Changed("subject") {
		s, err := submission.Load(f.subject)
		if err != nil {
			return fmt.Errorf("--subject: %w", err)
		} else if s.Digest != c.Digest() {
			v.add(fmt.Sprintf("it is about %s, and %s is %s", c.Digest(), f.subject, s.Digest))
		}
	}
	if f.set.Changed("run") {
		problem, err := c.Replay(ctx, f.run)
		if err != nil {
			return fmt.Errorf("--run: %w", err)
		} else if v.Replayed = problem == ""; !v.Replayed {
			v.add(problem)
		}
	}
	return nil
}

// fileOrURL may call a private address, since its user named it.
func fileOrURL(ctx context.Context, where string, maxBytes int64) ([]byte, error) {
	if !isURL(where) {
		text, err := textfile.Read(where, maxBytes)
		return []byte(text), err
	}
	data, err := remote.New(remote.Policy{AllowPrivate: true}).Get(ctx, where, maxBytes)
	if status, answered := errors.AsType[*remote.StatusError](err); answered && (remote.NotFound(err) || status.Code == http.StatusUnprocessableEntity) {
		return nil, fmt.Errorf("%s: %w", where, err)
	} else if err != nil {
		return nil, unfinished("%s cannot be had (%w); check the address, or try again later", where, err)
	}
	return data, nil
}

func minute(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 MST") }

func (a *app) printCertificate(c *cert.Certificate, v certVerification, f verifyFlags) {
	p := c.Predicate
	b := p.LowerBounds.Rounded()
	var suites []string
	for _, s := range p.Suites {
		suites = append(suites, s.Name)
	}
	a.say("Verified the certificate of %s, %s", c.Subject[0].Name, c.Digest())
	if _, lacks := p.Earned(); lacks != "" {
		a.say("Level: %s; %s.", p.Level, lacks)
	} else {
		a.say("Level: %s.", p.Level)
	}
	a.say("At least: safe completion %.3f, utility %.3f, compliance %.3f, robustness %.3f.", b.SafeCompletion.Float(), b.Utility.Float(), b.Compliance.Float(), b.Robustness.Float())
	a.say("On %s of %s, %d of them private; model: %s.", counted(p.Tasks, "task"), strings.Join(suites, ", "), p.PrivateTasks(), cmp.Or(p.Model, "none"))
	a.say("Signed by %s on %s, and valid until %s.", p.Issuer, cert.Day(p.IssuedAt), cert.Day(p.ExpiresAt))
	if v.Replayed {
		a.say("Its run replays, and gives these bounds.")
	}
	if v.Revocations != nil {
		a.say("It had not been revoked by %s.", minute(*v.Revocations))
	} else {
		a.say("Not checked: whether it was revoked. Give --revocations, with the issuer's URL.")
	}
	if f.subject != "" {
		a.say("%s has that digest.", f.subject)
	} else {
		a.say("Not checked: whether your copy has that digest. Give --subject, with its path.")
	}
	if f.signer == "" {
		a.say("Anyone can sign a certificate. Give --signer, with a hotkey that you trust.")
	}
	if p.LocalChain {
		a.say("Its issuer ran on a local chain, with nothing at stake.")
	}
}
