package alone

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"skillforest/internal/arena/score"
	"skillforest/internal/arena/suite"
	"skillforest/internal/arena/suite/private"
	"skillforest/internal/digests"
	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/rules"
)

const (
	blockTime = 12 * time.Second
	maxRound  = 365 * 24 * time.Hour
	// suiteRounds is how long a suite of the host's own stays in use.
	suiteRounds = 30
	// suiteTries is how many designs may fail their self-check before that is an error.
	suiteTries = 3
)

// checkedSeeds is lower in tests.
var checkedSeeds = private.CheckedSeeds

// readRules keeps this challenge's part of the operator's rules, under its slug.
func (h *Host) readRules(ctx context.Context) (err error) {
	r, path := new(rules.Defaults()), h.RulesFile
	if h.Rules != "" {
		path = filepath.Join(h.Dir, "CHALLENGE_RULES") // so that an error names the variable
		if err := os.WriteFile(path, []byte(h.Rules), 0o600); err != nil {
			return err
		}
		defer os.Remove(path)
	}
	if path == "" {
		r.Challenges[h.Kind] = catalogue.Defaults(h.Kind)
		err = r.Pin(ctx, "")
	} else {
		r, err = rules.Read(ctx, path, catalogue.Defaults)
	}
	if err != nil {
		return err
	}
	terms := cmp.Or(r.Challenges[h.Slug], r.Challenges[h.Kind])
	if terms == nil {
		return fmt.Errorf("%s says nothing of %s; add [challenges.%[2]s]", path, h.Kind)
	}
	terms.Percent = 100 * score.One // its share is the master's to set
	h.Netuid = cmp.Or(r.Netuid, h.Netuid)
	h.Round = cmp.Or(h.Round, time.Duration(min(r.RoundBlocks, uint64(maxRound/blockTime)))*blockTime)
	r.Netuid, r.RoundBlocks, r.Model = h.Netuid, uint64(max(1, h.Round/blockTime)), cmp.Or(r.Model, h.Machine.Model.Name)
	r.Challenges, h.rules = map[string]*rules.Challenge{h.Slug: terms}, r

	set := suite.NewSet(nil)
	defer set.Close()
	for _, s := range terms.Suites {
		if s.Path != "" {
			if _, err := set.Open(ctx, s.Path); err != nil {
				return err
			}
		}
	}
	h.sources = map[string][]byte{}
	for _, source := range set.Sources() {
		h.sources[digests.Of(source)] = source
	}
	return r.Validate()
}

func (h *Host) lacksModel() bool { return h.Machine.Model.URL == "" || h.rules.Model == "" }

// rulesOf signs and keeps a round's rules. With no chain, a suite's from_block and
// until_block count rounds.
func (h *Host) rulesOf(ctx context.Context, number uint64) (rules.Signed, error) {
	r, terms := *h.rules, *h.rules.Challenges[h.Slug]
	if c, ok := h.Challenge.(interface{ NeedsPrivateSuite() bool }); ok && c.NeedsPrivateSuite() && !slices.ContainsFunc(terms.SuitesAt(number), rules.Suite.Private) {
		own, err := h.ownSuite(ctx, number)
		if err != nil {
			return rules.Signed{}, fmt.Errorf("write a private suite: %w", err)
		}
		terms.Suites = append(terms.SuitesAt(number), own)
	}
	r.Challenges = map[string]*rules.Challenge{h.Slug: &terms}
	s, err := rules.Sign(h.driver.Signer, &r)
	if err == nil {
		_, err = h.db.ExecContext(ctx, `INSERT OR IGNORE INTO rules VALUES (?, ?)`, s.Digest(), s.Document.JSON())
	}
	return s, err
}

// ownSuite gives the host's suite for a round. Its source is stored, as a later
// release may draw another from the same secret.
func (h *Host) ownSuite(ctx context.Context, number uint64) (s rules.Suite, err error) {
	last := (number + suiteRounds - 1) / suiteRounds * suiteRounds
	err = h.db.QueryRowContext(ctx, `SELECT name, version, digest FROM suites WHERE last_round = ?`, last).Scan(&s.Name, &s.Version, &s.Digest)
	if !errors.Is(err, sql.ErrNoRows) {
		return s, err
	}
	var design *private.Design
	for try := range uint64(suiteTries) {
		secret := h.seed.Derive("suite").At(last).At(try)
		design = private.New(secret[:])
		if err = design.Check(ctx, checkedSeeds); err == nil {
			break
		}
	}
	if err != nil {
		return s, err
	}
	set, source := suite.NewSet(nil), []byte(design.Source())
	defer set.Close()
	loaded, err := set.Script(ctx, design.Name, source)
	if err != nil {
		return s, err
	}
	info := loaded.Info()
	h.Log.Info("private suite written", "suite", info.Name, "digest", info.Digest, "last_round", last)
	_, err = h.db.ExecContext(ctx, `INSERT INTO suites VALUES (?, ?, ?, ?, ?)`, last, info.Name, info.Version, info.Digest, source)
	return rules.Suite{Name: info.Name, Version: info.Version, Digest: info.Digest}, err
}

func (h *Host) suiteSource(digest string) (source []byte, err error) {
	if source, ok := h.sources[digest]; ok {
		return source, nil
	}
	err = h.db.QueryRow(`SELECT source FROM suites WHERE digest = ?`, digest).Scan(&source)
	if errors.Is(err, sql.ErrNoRows) {
		err = errors.New("the rules give no path for it")
	}
	return source, err
}
