package owner

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/rules"
)

type sizes struct {
	Width int `json:"width"`
	Depth int `json:"depth"`
}

type trialSettings struct {
	Bytes     int64       `json:"bytes"`
	Share     reward.Rate `json:"share"`
	Day       string      `json:"day"`
	Until     time.Time   `json:"until"`
	Languages []string    `json:"languages"`
	Model     sizes       `json:"model"`
}

func trialDefaults() trialSettings {
	return trialSettings{Bytes: 1, Share: 500_000, Languages: []string{"go", "python"}, Model: sizes{8, 2}}
}

// signSettings takes them all the way from an owner's file to a validator's terms.
func signSettings(t *testing.T, text string) (challenge.Terms, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "rules.toml")
	if err := os.WriteFile(path, []byte("[challenges.trial.settings]\n"+text), 0o600); err != nil {
		t.Fatal(err)
	}
	r, err := rules.Read(t.Context(), path, func(string) *rules.Challenge {
		c := rules.DefaultChallenge()
		c.Settings = challenge.Settings(trialDefaults())
		return c
	})
	if err != nil {
		return challenge.Terms{}, err
	}
	s, err := rules.Sign(wallet.FromSeed([32]byte{1}), r)
	if err != nil {
		return challenge.Terms{}, err
	}
	return challenge.TermsAt(s.Rules, "trial", 0), nil
}

func TestSettingsSurviveSigning(t *testing.T) {
	terms, err := signSettings(t, `bytes = 9_007_199_254_740_991
share = 1e-6
day = 2027-01-31
until = 2027-01-31T12:00:00Z
languages = ["c"]
model.width = 64.0`)
	if err != nil {
		t.Fatal(err)
	}
	want := trialSettings{1<<53 - 1, 1, "2027-01-31", time.Date(2027, 1, 31, 12, 0, 0, 0, time.UTC), []string{"c"}, sizes{64, 2}}
	later := trialDefaults()
	later.Model.Depth = 3 // what is signed must not depend on a release's defaults
	if got, err := challenge.ReadSettings(terms, later); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if later.Languages[0] != "go" {
		t.Errorf("reading changed the defaults to %v", later.Languages)
	}
	if got, err := challenge.ReadSettings(challenge.Terms{}, later); err != nil || !reflect.DeepEqual(got, later) {
		t.Errorf("with no settings, got %+v, %v", got, err)
	}
}

func TestMistakenSettingsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"byts = 1":                      `settings has no key "byts"; did you mean bytes?`,
		"colour = 1":                    "use bytes, day, languages, model, share, until",
		"model.widht = 1":               `settings.model has no key "widht"; did you mean width?`,
		"bytes = 1.5":                   "settings.bytes cannot be 1.5; write it as its default is written: 1",
		"bytes = '1'":                   `settings.bytes cannot be "1"`,
		"share = 101":                   "settings.share cannot be 101",
		"model = 3":                     `settings.model cannot be 3; write it as its default is written: {"depth":2,"width":8}`,
		"until = 2027-01-31":            `settings.until cannot be "2027-01-31"`,
		"share = nan":                   "holds nan or inf",
		"bytes = 9_007_199_254_740_993": "too large to be signed",
	} {
		terms, err := signSettings(t, text)
		if err == nil {
			_, err = challenge.ReadSettings(terms, trialDefaults())
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestNoChallengeLetsAnUnknownSettingBeSigned(t *testing.T) {
	for _, slug := range catalogue.Slugs() {
		if _, _, err := Review(read(t, "[challenges."+slug+".settings]\nno_such_key = 1")); err == nil || !strings.Contains(err.Error(), "no_such_key") {
			t.Errorf("%s: got %v", slug, err)
		}
	}
}

func TestOneCommitmentHoldsAnEntryInEveryChallenge(t *testing.T) {
	var c commitment.Commitment
	for _, track := range append(catalogue.Slugs(), commitment.AttackTrack("robustness")) {
		c.SetEntry(commitment.Entry{Challenge: track, Address: strings.Repeat("x", 120)})
	}
	for i := range commitment.MaxVotes {
		c.Votes = append(c.Votes, commitment.Vote{Rules: commitment.Hash{byte(i)}})
	}
	if _, err := c.Encode(); err != nil {
		t.Error(err)
	}
}
