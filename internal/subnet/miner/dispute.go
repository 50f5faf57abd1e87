package miner

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/audit"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/round"
)

// TryDispute decides a dispute as validators would, from what is public. It gives the
// fault, or none if the dispute is false. An error says why an outsider cannot tell,
// or is the *audit.Refusal that validators would give.
func (m Miner) TryDispute(ctx context.Context, view View, d audit.Dispute, signedRound []byte) (fault string, _ error) {
	validators := view.Validators()
	r, _, err := round.Open(signedRound)
	if err != nil {
		return "", err
	} else if err := audit.InTime(d.Number, view.Next.Number-1); err != nil {
		return "", err
	} else if d.Seat == "" {
		return m.secondVersion(ctx, validators, d, r)
	}
	found, known := catalogue.Find(d.Challenge)
	if !known || r.Scoring != challenge.Scoring() {
		return "", errors.New("another release scored the round")
	}
	auditor, _ := found.(challenge.Auditor)
	server := func(v remote.Validator) audit.Server {
		return audit.Server{Client: m.Client, Address: v.Address, Slug: d.Challenge}
	}
	isAccused := func(v remote.Validator) bool { return v.Hotkey == r.Validator }
	// A close is not signed, so the accused could make one up to fit its round.
	witnesses := slices.DeleteFunc(slices.Clone(validators), isAccused)
	if len(witnesses) == 0 {
		witnesses = validators
	}
	c, err := remote.First(ctx, witnesses, func(ctx context.Context, v remote.Validator) (round.Close, error) {
		return server(v).Close(ctx, d.Number)
	})
	if err != nil {
		return "", fmt.Errorf("the round's close cannot be had: %w", err)
	} else if err := audit.Examinable(auditor, &c, r, d.Seat); err != nil {
		return "", err
	} else if err := r.Check(&c); err != nil {
		return err.Error(), nil //nolint:nilerr // that is the round's fault, and no failure to check it
	}
	author := slices.IndexFunc(validators, isAccused)
	if author < 0 {
		return "", errors.New("the round's author announces no address")
	}
	evidence, err := server(validators[author]).Evidence(ctx, d.Round, d.Seat)
	if status, ok := errors.AsType[*remote.StatusError](err); ok && status.Code == http.StatusUnauthorized {
		return "", errors.New("that seat's evidence is for validators alone")
	} else if err != nil {
		return "", fmt.Errorf("that seat's evidence cannot be had: %w", err)
	}
	o, err := audit.Examine(ctx, auditor, &c, r, d.Seat, evidence, func(episodes []string) []string {
		if slices.Contains(episodes, d.Episode) {
			return []string{d.Episode}
		}
		return episodes
	})
	switch {
	case err != nil:
		return "", err
	case o.Withheld:
		return "", challenge.ErrUnbound
	case o.Fault != "":
		return o.String(), nil
	}
	return "", nil
}

// secondVersion asks every validator, since the author may have shown each another round.
func (m Miner) secondVersion(ctx context.Context, validators []remote.Validator, d audit.Dispute, r *round.Round) (fault string, _ error) {
	differs, errs := askAll(ctx, validators, func(ctx context.Context, v remote.Validator) (bool, error) {
		data, err := audit.FindRound(ctx, m.Client, []remote.Validator{v}, d.Challenge, r.Validator, d.Number)
		if err != nil {
			return false, err
		}
		other, document, err := round.Open(data)
		return err == nil && other.Netuid == d.Netuid && document.Digest() != d.Round, err
	})
	if slices.Contains(differs, true) {
		return "its author signed two rounds with this number", nil
	} else if !slices.Contains(errs, nil) {
		return "", errors.New("no validator gave a version of the round to compare it with")
	}
	return "", nil
}

func (m Miner) disputeName(filer account.ID, d audit.Dispute) string {
	return fmt.Sprintf("dispute-%.16x", sha256.Sum256(fmt.Appendf(nil, "%s %s %s", m.Chain.Info().Genesis, filer, world.JSON(d))))
}

// HasFiled reports whether a validator has taken the dispute before, so that sending it again risks nothing more.
// It goes by the journal, as the accused would gain by saying so.
func (m Miner) HasFiled(ctx context.Context, filer account.ID, d audit.Dispute) bool {
	kept, _ := m.Journal.Load(ctx, m.disputeName(filer, d)) // without it, the filer is only asked again
	return kept != nil
}

// FileDispute hands a dispute to validators, and gives their answers.
func (m Miner) FileDispute(ctx context.Context, validators []remote.Validator, filer account.ID, d audit.Dispute, f audit.Filing) []audit.Answer {
	answers := audit.Send(ctx, m.Client, validators, d.Challenge, f)
	if slices.ContainsFunc(answers, func(a audit.Answer) bool { return a.Err == nil }) {
		if err := m.Journal.Save(ctx, m.disputeName(filer, d), f.Dispute); err != nil {
			m.report(Warning, "it is filed, but the journal cannot note that (%v), so the next run will ask again", err)
		}
	}
	return answers
}
