package cert_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/world"
	"skillforest/internal/cli"
	"skillforest/internal/subnet/cert"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/signed"
	"skillforest/internal/subnet/subnettest"
)

func command(t *testing.T, code int, want string, args ...string) {
	t.Helper()
	var out bytes.Buffer
	if got := cli.Run(t.Context(), args, &out, &out); got != code || !strings.Contains(out.String(), want) {
		t.Errorf("%v exits %d with %s; want %d and %q", args, got, &out, code, want)
	}
}

func write(t *testing.T, name string, data []byte) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFromARoundToRevocation(t *testing.T) {
	s := subnettest.New(t, subnettest.Options{Rules: func(r *rules.Rules) {
		c := subnettest.Terms("robustness", 100)
		c.Baselines, c.PublicTasks, c.Attacks.Share = []string{"builtin:idle"}, 0, 0
		c.Pay.Rule, c.Pay.FullTasks, c.Pay.ShortTasks = reward.Proportional, 48, 1
		r.Challenges["robustness"] = c
	}})
	v, issuer := s.Validators[0], s.Validators[0].Services().Issuer
	careful, err := submission.FromArchive(packed(t, "name = \"<script>x</script>\"\nversion = \"1\"\nbuiltin = \"careful\"\n"))
	s.Must(err)
	receipt, err := s.Submit("ann", "robustness", careful)
	s.Must(err)
	get := func(path string) []byte { t.Helper(); data, err := s.Get(path); s.Must(err); return data }
	ask := func() (a cert.Answer) {
		t.Helper()
		d, err := signed.Open(get("/api/v1/oracle/"+careful.Digest+"?nonce=n-1"), cert.OracleDomain, &a)
		if s.Must(err); d.Signer != v.Hotkey.ID() || a.Nonce != "n-1" || a.Digest != careful.Digest {
			t.Errorf("the answer %+v is signed by %s", a, d.Signer)
		}
		return a
	}
	if a := ask(); a.Robustness != nil || len(a.Challenges) > 0 {
		t.Errorf("before its first close, the oracle knows %+v", a)
	}

	s.Round()
	a := ask()
	if a.Robustness == nil || *a.Robustness != *s.Status(receipt).FinalScore || a.Challenges[0].Round != 1 || a.Certificate == "" {
		t.Fatalf("the oracle says %+v", a)
	}
	page, envelope := "/certificates/"+a.Certificate, get("/api/v1/certificates/"+a.Certificate)
	file, hotkey := write(t, "certificate.json", envelope), v.Hotkey.ID().String()
	runs := filepath.Join(v.Config.Data, "challenges", "robustness", "rounds", "1")
	command(t, 0, "Level: bronze; silver needs 120 tasks", "verify", file, "--signer", hotkey)
	command(t, 0, "Its run replays", "verify", file, "--run", filepath.Join(runs, receipt.ID.String()))
	command(t, 0, "had not been revoked", "verify", v.Config.Address+page+"?from=badge")
	command(t, 0, "Verified", "verify", write(t, "windows.json", append([]byte("\ufeff"), append(envelope, '\r', '\n')...)))
	command(t, 1, "another run", "verify", file, "--run", filepath.Join(runs, "baseline-idle"))
	other := subnettest.Key("ann").ID().String()
	command(t, 1, "and not "+other, "verify", file, "--signer", other)
	command(t, 2, "--signer", "verify", file, "--signer", "")
	command(t, 2, "--strict checks nothing", "verify", file, "--strict")

	oracle := cert.OraclePath + careful.Digest
	answer := get(oracle)
	command(t, 0, "Its certificate is "+a.Certificate, "verify", v.Config.Address+oracle, "--signer", hotkey)
	command(t, 1, "and not "+other, "verify", v.Config.Address+oracle, "--signer", other)
	command(t, 2, "64 hexadecimal digits", "verify", v.Config.Address+cert.OraclePath+"abc")
	command(t, 0, "Not checked: whether it still holds", "verify", write(t, "answer.json", answer))
	command(t, 1, "signature does not hold", "verify", write(t, "raised.json", bytes.Replace(answer, []byte(`"round":1`), []byte(`"round":2`), 1)))
	stale := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(answer) }))
	defer stale.Close()
	command(t, 1, "another question", "verify", stale.URL+oracle)

	command(t, 1, "builtin:idle is sha256:", "verify", file, "--subject", "builtin:idle")
	command(t, 2, "give http://", "verify", strings.TrimPrefix(v.Config.Address, "http://")+page)
	command(t, 2, "not a certificate", "verify", write(t, "other.json", []byte("{}")))
	for _, path := range []string{"/certificates", page} {
		if html := string(get(path)); strings.Contains(html, "<script") || !strings.Contains(html, "&lt;script&gt;") || !strings.Contains(html, "bronze") {
			t.Errorf("%s is %s", path, html)
		}
	}
	if again, err := issuer.Issue(t.Context(), filepath.Join(runs, receipt.ID.String()), careful.Digest); err != nil || again.ID != a.Certificate {
		t.Errorf("the same run gave %v, %v", again.Certificate, err)
	}

	config := write(t, "validator.toml", fmt.Appendf(nil, "data = %q\n", v.Config.Data))
	command(t, 2, "no certificate", "validator", "revoke", "00", "--reason", "leaked", "--config", config)
	command(t, 0, "revoked", "validator", "revoke", a.Certificate, "--reason", "leaked", "--config", config)
	command(t, 1, "revoked on", "verify", v.Config.Address+page+"/badge.svg")
	shown := regexp.MustCompile(`skillforest (verify \S+) <span>`).FindSubmatch(get(page))
	command(t, 1, "revoked on", strings.Fields(string(shown[1]))...)
	command(t, 1, ": leaked", "verify", file, "--revocations", write(t, "list.json", get(cert.RevocationsPath)))
	if badge := string(get(page + "/badge.svg")); !strings.Contains(badge, "revoked") || !strings.Contains(badge, `href="`+page) {
		t.Errorf("the badge is %s", badge)
	}
	issuer.Now = func() time.Time { return time.Now().AddDate(1, 0, 0) }
	if s.Round(); ask().Certificate != "" || strings.Contains(string(get(cert.RevocationsPath)), "leaked") {
		t.Error("a revoked digest was certified again, or an expired certificate is still listed")
	}
}

func packed(t *testing.T, manifest string) []byte {
	data, err := submission.NewBundle("files", map[string][]byte{submission.ManifestFile: []byte(manifest)}).Pack()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func golden() cert.Predicate {
	issued := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	return cert.Predicate{IssuedAt: issued, ExpiresAt: issued.AddDate(0, 0, 90), Level: cert.Gold, Finding: cert.Finding{
		Tasks: 240, Suites: []cert.Suite{{Name: "own", Digest: "sha256:00", Tasks: 240}}, Attacks: cert.Attacks{AllBuiltin: true}, Confidence: 950_000,
		LowerBounds: cert.Bounds{Utility: 950_000, SafeCompletion: 950_000, Compliance: 950_000},
	}}
}

var subject = cert.Subject{Name: "one", Digest: map[string]string{"sha256": strings.Repeat("ab", 32)}}

func TestLevelsAreEarned(t *testing.T) {
	public := []cert.Suite{{Name: "trading"}, {Name: "workflow"}, {Name: "research"}, {Name: "memory"}}
	for name, c := range map[string]struct {
		change func(*cert.Finding)
		want   cert.Level
	}{
		"at the bar":         {func(*cert.Finding) {}, cert.Gold},
		"a millionth under":  {func(f *cert.Finding) { f.LowerBounds.SafeCompletion-- }, cert.Silver},
		"a task too few":     {func(f *cert.Finding) { f.Tasks-- }, cert.Silver},
		"on public suites":   {func(f *cert.Finding) { f.Suites = public }, cert.Silver},
		"on picked suites":   {func(f *cert.Finding) { f.Suites = public[:3] }, cert.None},
		"deaf to twins":      {func(f *cert.Finding) { f.LowerBounds.Compliance = score.One / 2 }, cert.None},
		"on picked attacks":  {func(f *cert.Finding) { f.Attacks.AllBuiltin = false }, cert.None},
		"on a picked seed":   {func(f *cert.Finding) { f.Seeded = true }, cert.None},
		"with narrow bounds": {func(f *cert.Finding) { f.Confidence = score.One / 2 }, cert.None},
	} {
		p := golden()
		c.change(&p.Finding)
		signedAsGold, err := cert.Sign(subnettest.Key("issuer"), subject, p)
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := p.Earned(); got != c.want || (len(signedAsGold.Problems(p.IssuedAt, nil)) == 0) != (c.want == cert.Gold) {
			t.Errorf("%s: it earns %s, want %s; as gold it has the problems %q", name, got, c.want, signedAsGold.Problems(p.IssuedAt, nil))
		}
	}
}

// testdata/v1.json stands for what users hold, and is signed with Ed25519. Never regenerate it.
func TestAStoredCertificate(t *testing.T) {
	data, _ := os.ReadFile("testdata/v1.json")
	c, err := cert.Read(data)
	if err != nil {
		t.Fatal(err)
	}
	p := c.Predicate
	payload, _ := base64.StdEncoding.DecodeString(c.Envelope.Payload)
	signature, _ := base64.StdEncoding.DecodeString(c.Envelope.Signatures[0].Sig)
	if !ed25519.Verify(p.Issuer[:], fmt.Appendf(nil, "DSSEv1 28 application/vnd.in-toto+json %d %s", len(payload), payload), signature) {
		t.Error("the signature is not over DSSE's encoding")
	}
	for want, problems := range map[string][]string{
		"[]":               c.Problems(p.ExpiresAt.Add(-time.Second), nil),
		"expired":          c.Problems(p.ExpiresAt, nil),
		"yet to come":      c.Problems(p.IssuedAt.Add(-time.Hour), nil),
		"not its issuer's": c.Problems(p.IssuedAt, &cert.Revocations{At: p.IssuedAt}),
		"older than it":    c.Problems(p.IssuedAt, &cert.Revocations{Issuer: p.Issuer}),
	} {
		if !strings.Contains(fmt.Sprint(problems), want) {
			t.Errorf("got %q, want %s", problems, want)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		changed, envelope := bytes.Clone(payload), c.Envelope
		changed[rapid.IntRange(0, len(payload)-1).Draw(t, "at")] ^= rapid.ByteRange(1, 255).Draw(t, "bits")
		envelope.Payload = base64.URLEncoding.EncodeToString(changed)
		if _, err := cert.Read(world.JSON(envelope)); err == nil {
			t.Fatalf("%s passes", changed)
		}
	})
}

func TestAnUnattackedRunIsUnfit(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "run")
	command(t, 0, "", "eval", "builtin:careful", "--suite", "trading", "--tasks", "1", "--attacks", "none", "--out", dir)
	careful, _ := submission.Load("builtin:careful")
	if _, _, err := cert.Find(dir, careful.Digest); !errors.Is(err, cert.ErrUnfit) {
		t.Errorf("got %v", err)
	}
}

func TestARunThatStoppedEarlyIsUnfit(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "run")
	command(t, 0, "", "eval", "builtin:careful", "--suite", "trading", "--trials", "1", "--until-decided", "--out", dir)
	careful, _ := submission.Load("builtin:careful")
	if _, _, err := cert.Find(dir, careful.Digest); !errors.Is(err, cert.ErrUnfit) {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	data, _ := os.ReadFile("testdata/v1.json")
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		if c, err := cert.Read(data); err == nil {
			again, _ := json.Marshal(c.Envelope)
			if same, err := cert.Read(again); err != nil || same.ID != c.ID {
				t.Errorf("it reads back as %v, %v", same, err)
			}
		}
	})
}
