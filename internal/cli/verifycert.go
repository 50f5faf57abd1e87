package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"skillforest/internal/arena/submission"
	"skillforest/internal/subnet/cert"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/textfile"
	"skillforest/internal/web/api"
)

const maxRevocationsBytes = 16 << 20

// certFlags are those of verify that only a certificate takes.
type certFlags struct{ revocations, run, subject string }

func (f *certFlags) register(set *pflag.FlagSet) {
	set.StringVar(&f.revocations, "revocations", "", "check a certificate against its issuer's list in this `FILE`, or at this validator's URL")
	set.StringVar(&f.run, "run", "", "replay a certificate's run in `DIR`, and recompute its bounds")
	set.StringVar(&f.subject, "subject", "", "fail unless a certificate is about the submission at `PATH`")
}

// isCertificate tells a file, or the address of a certificate or its page, from a run and a validator.
func isCertificate(arg string) bool {
	if isURL(arg) {
		return strings.Contains(arg, "/certificates/")
	}
	info, err := os.Stat(arg)
	return err == nil && !info.IsDir()
}

// A certVerification is what verify prints of a certificate.
type certVerification struct {
	OK       bool     `json:"ok"`
	Problems []string `json:"problems"`
	ID       string   `json:"id,omitempty"`
	// These say what was checked beside the signature, the level and the dates.
	Revocations *time.Time      `json:"revocations_at"`
	Replayed    bool            `json:"run_replayed"`
	Statement   *cert.Statement `json:"statement"`
}

func (a *app) verifyCertificate(ctx context.Context, f certFlags, arg, signer string) error {
	where := arg
	if isURL(arg) {
		base, rest, _ := strings.Cut(arg, "/certificates/")
		id := rest[:strings.IndexAny(rest+"/", "/?#")]
		base = strings.TrimSuffix(base, api.Prefix)
		where, f.revocations = base+api.Prefix+"/certificates/"+id, cmp.Or(f.revocations, base)
	}
	data, err := fileOrURL(ctx, where, cert.MaxBytes)
	if err != nil {
		return err
	}
	v := certVerification{Problems: []string{}}
	c, err := cert.Read(data)
	if errors.Is(err, cert.ErrNoCertificate) {
		return fmt.Errorf("%s: %w; name a run's folder, a certificate or a validator's URL", arg, err)
	} else if err != nil {
		v.Problems = append(v.Problems, err.Error())
	} else if err := f.check(ctx, c, signer, &v); err != nil {
		return err
	}
	if isURL(arg) && c != nil && !strings.EqualFold(c.ID, path.Base(where)) {
		v.Problems = append(v.Problems, "the server sent another certificate, "+c.ID)
	}
	if v.OK = len(v.Problems) == 0; a.json {
		if err := a.printJSON(v); err != nil {
			return err
		}
	} else if v.OK {
		a.printCertificate(c, v, signer)
	}
	if !v.OK {
		return failed("%s does not verify: %s", arg, strings.Join(v.Problems, "; "))
	}
	return nil
}

func (f certFlags) check(ctx context.Context, c *cert.Certificate, signer string, v *certVerification) error {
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
	v.Problems = append(v.Problems, c.Problems(time.Now(), list)...)
	if issuer := c.Predicate.Issuer.String(); signer != "" && signer != issuer {
		v.Problems = append(v.Problems, "its issuer is "+issuer+", and not "+signer)
	}
	if f.subject != "" {
		s, err := submission.Load(f.subject)
		if err != nil {
			return fmt.Errorf("--subject: %w", err)
		} else if s.Digest != c.Digest() {
			v.Problems = append(v.Problems, fmt.Sprintf("it is about %s, and %s is %s", c.Digest(), f.subject, s.Digest))
		}
	}
	if f.run != "" {
		problem, err := c.Replay(ctx, f.run)
		if err != nil {
			return fmt.Errorf("--run: %w", err)
		} else if v.Replayed = problem == ""; !v.Replayed {
			v.Problems = append(v.Problems, problem)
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
	if err != nil && !remote.NotFound(err) {
		return nil, unfinished("%s cannot be had (%w); check the address, or try again later", where, err)
	}
	return data, err
}

func (a *app) printCertificate(c *cert.Certificate, v certVerification, signer string) {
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
		a.say("It had not been revoked by %s.", v.Revocations.UTC().Format("2006-01-02 15:04 MST"))
	} else {
		a.say("Not checked: whether it was revoked. Give --revocations, with the issuer's URL.")
	}
	if signer == "" {
		a.say("Anyone can sign a certificate. Give --signer, with a hotkey that you trust.")
	}
	if p.LocalChain {
		a.say("Its issuer ran on a local chain, with nothing at stake.")
	}
}
