package validator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"sync"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/audit"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/host"
	"skillforest/internal/subnet/round"
)

// A lane is one challenge's driver, with what its jobs remember.
type lane struct {
	*round.Driver
	validator *Validator
	ledger    *audit.Ledger
	readers   readers
	caughtUp  bool                      // under the readers' lock
	recovered uint64                    // recoverCloses': the newest close when it last asked,
	recoverAt uint64                    // and the block at which it asks again
	lacking   []uint64                  // recoverCloses': the closes that were missing then, newest first,
	countedBy announcement              // by these rules
	retries   map[round.Committed]retry // prefetch's
	checked   string                    // checkAhead's
	tidied    uint64                    // play's: the last close after which it pruned

	mu sync.Mutex
	// Closes are read at once, before the node forgets them, and wait here while a round runs.
	closes []closing
}

func (l *lane) jobs() []job {
	return []job{
		{"notice " + l.Slug, l.followNotice},
		{"fetch " + l.Slug, l.prefetch}, {"recover " + l.Slug, l.recoverCloses}, {"listen " + l.Slug, l.listen}, {"play " + l.Slug, l.play}, {"redteam " + l.Slug, l.redteam},
		{"audit " + l.Slug, l.audit}, {"disputes " + l.Slug, l.decide}, {"pool " + l.Slug, l.pool},
	}
}

func (v *Validator) lane(slug string) *lane {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.lanes[slug]
}

func (v *Validator) sibling(slug string) (challenge.Sibling, bool) {
	if l := v.lane(slug); l != nil {
		return l.Driver, true
	}
	return nil, false
}

func (v *Validator) allLanes() []*lane {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.SortedFunc(maps.Values(v.lanes), func(a, b *lane) int { return cmp.Compare(a.Slug, b.Slug) })
}

// openLanes opens every challenge of the live rules that runs here.
func (v *Validator) openLanes(ctx context.Context, now view) error {
	var failure, unknown error
	for _, s := range now.live() {
		for _, slug := range s.Slugs() {
			if _, outside := v.config.Outside[slug]; outside || v.lane(slug) != nil {
				continue
			}
			if found, ok := v.parts.Find(slug); ok {
				failure = errors.Join(failure, v.openLane(ctx, slug, found))
			} else if !v.servedOutside(slug) {
				unknown = waitf("the rules name the challenge %s, which this skillforest lacks, so its share is lost; upgrade, or add [outside.%[1]s] to the configuration", slug)
			}
		}
	}
	return cmp.Or(failure, unknown)
}

// servedOutside reports whether a challenge that was added by the admin routes gave weights.
func (v *Validator) servedOutside(slug string) bool {
	sealed := v.gateway.Latest()
	return sealed != nil && slices.ContainsFunc(sealed.Sources, func(s gateway.Source) bool { return s.Slug == slug && s.OK })
}

func (v *Validator) openLane(ctx context.Context, slug string, c challenge.Challenge) (err error) {
	auditor, _ := c.(challenge.Auditor)
	l := &lane{validator: v, ledger: &audit.Ledger{Auditor: auditor, Client: v.client}}
	if l.Driver, err = round.NewDriver(ctx, round.Config{
		Dir: filepath.Join(v.config.Data, challengesDir, slug), Netuid: v.config.Netuid, Slug: slug,
		Challenge: c, OnMeasured: v.metrics.meter(slug), Machine: v.machine, Signer: v.parts.Hotkey, Fetch: l.fetch, Finder: v.finder(), Attest: l.ledger.Attest,
		Noticeboard: noticeboard{l}, FetchNotice: l.fetchNotice,
	}); err != nil {
		return err
	}
	l.ledger.Driver = l.Driver
	v.gateway.Mount(host.Inside(l.Driver, l.committed))
	v.mu.Lock()
	defer v.mu.Unlock()
	v.lanes[slug] = l
	return nil
}

// committed finds the entry that an upload must match. Its miner may have seen a
// final block that the view has not.
func (l *lane) committed(ctx context.Context, hotkey account.ID, attack bool) (round.Committed, error) {
	unreachable := l.validator.observe(ctx)
	for _, e := range round.Commitments(l.validator.current().Board, l.Slug) {
		if e.Hotkey == hotkey && e.Attack == attack {
			return e, nil
		}
	}
	if unreachable != nil {
		return round.Committed{}, gateway.Errorf(http.StatusServiceUnavailable, "this validator cannot read the chain; try again later")
	}
	return round.Committed{}, gateway.Errorf(http.StatusConflict, "%s has no final commitment to an entry in %s; commit first, as submit does", hotkey, l.Slug)
}

// play records the closes that wait, and plays the newest.
func (l *lane) play(ctx context.Context, now view) error {
	if err := l.recordCloses(ctx); err != nil {
		return err
	}
	closed, pending, err := l.Progress(ctx)
	if err != nil || !pending && closed == l.tidied || !l.heard() {
		return err
	}
	if err := l.pool(ctx, now); err != nil { // the standing gives the seats
		return err
	}
	keep := uint64(cmp.Or(l.validator.config.KeepRounds, defaultKeepRounds))
	if len(l.validator.fellows(now)) > 0 {
		keep = max(keep, audit.EvidenceRounds)
	}
	l.validator.playing.Add(1)
	defer l.validator.playing.Add(-1)
	// It prunes after a failure too, as packages keep coming through an outage.
	if err := errors.Join(l.Play(ctx), l.Prune(ctx, keep)); err != nil {
		return awaitNotice(err)
	}
	l.tidied = closed
	return nil
}

// nextTerms are those of the next round, if it has the challenge.
func (now view) nextTerms(slug string) (terms challenge.Terms, digest string, ok bool) {
	if len(now.history) == 0 {
		return terms, "", false
	}
	next := now.history.Round(now.history.Closed(now.Block.Number) + 1)
	if next.Rules.Challenges[slug] == nil {
		return terms, "", false
	}
	return challenge.TermsAt(next.Rules.Rules, slug, next.Close), next.Rules.Digest(), true
}

// checkTerms fails while a challenge refuses its next round's terms. The validator
// goes on, since it must take the rules that mend them, and keep its weights alive.
func (v *Validator) checkTerms(_ context.Context, now view) error {
	var refusals []error
	others := len(v.config.Outside)
	for _, l := range v.allLanes() {
		terms, _, ok := now.nextTerms(l.Slug)
		if !ok {
			continue
		}
		if err := challenge.Refusal(l.Challenge, l.Machine, terms); err != nil {
			refusals = append(refusals, fmt.Errorf("%s refuses to start, and signs no round: %w", l.Slug, err))
		} else {
			others++
		}
	}
	err := errors.Join(refusals...)
	if err != nil && others == 0 {
		return fmt.Errorf("%w; until then, this validator has no other challenge to run", err)
	}
	return err
}

// checkAhead says that a challenge cannot measure its next round while there is time
// to mend that. It checks again when the rules or the suites change.
func (l *lane) checkAhead(ctx context.Context, now view) error {
	terms, digest, ok := now.nextTerms(l.Slug)
	subject := fmt.Sprint(digest, terms.SuitesAt(terms.Block))
	if !ok || subject == l.checked || challenge.Refusal(l.Challenge, l.Machine, terms) != nil {
		return nil //nolint:nilerr // checkTerms reports a refusal
	}
	forecast, err := l.Challenge.Check(ctx, l.Machine, terms)
	if err != nil {
		return err
	}
	for _, warning := range forecast.Warnings {
		l.Machine.Log.Warn(warning)
	}
	l.checked = subject
	return nil
}
