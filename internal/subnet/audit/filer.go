package audit

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/signed"
)

// FindRound gets a validator's recent signed round from whichever validator has it.
func FindRound(ctx context.Context, client *remote.Client, validators []remote.Validator, slug string, author account.ID, number uint64) ([]byte, error) {
	return remote.First(ctx, first(validators, author), func(ctx context.Context, v remote.Validator) (data []byte, err error) {
		if v.Hotkey == author {
			data, err = client.Get(ctx, fmt.Sprintf("%s/challenges/%s/v1/rounds/%d", v.Address, url.PathEscape(slug), number), MaxDocumentBytes)
		} else {
			data, err = Server{client, v.Address, slug}.relayed(ctx, author, number)
		}
		if err != nil {
			return nil, err
		}
		if r, _, err := round.Open(data); err != nil || r.Validator != author || r.Number != number || r.Challenge != slug {
			return nil, errors.New("another document is served in its place")
		}
		return data, nil
	})
}

func overview(ctx context.Context, client *remote.Client, address string) (Overview, error) {
	return decode[Overview](client.Get(ctx, address+Path, MaxDocumentBytes))
}

func (s Server) relayed(ctx context.Context, author account.ID, number uint64) ([]byte, error) {
	o, err := overview(ctx, s.Client, s.Address)
	if err != nil {
		return nil, err
	}
	if report := o.Challenges[s.Slug]; report != nil {
		for _, r := range report.Rounds {
			for _, p := range r.Validators {
				if r.Number == number && p.Validator == author && p.Digest != "" {
					return s.Document(ctx, p.Digest)
				}
			}
		}
	}
	return nil, errors.New("no validator has it")
}

// NewFiling signs a dispute of a signed round. seat and episode may be empty.
func NewFiling(filer account.Signer, signedRound []byte, seat, episode string) (Filing, Dispute, error) {
	r, document, err := round.Open(signedRound)
	if err != nil {
		return Filing{}, Dispute{}, err
	}
	d := Dispute{Netuid: r.Netuid, Challenge: r.Challenge, Number: r.Number, Round: document.Digest(), Seat: seat, Episode: episode}
	dispute, err := signed.Sign(filer, DisputeDomain, d)
	return Filing{dispute.JSON(), document.JSON()}, d, err
}

// An Answer is one validator's to a filing. Its text is that validator's own.
type Answer struct {
	Validator account.ID `json:"validator"`
	Verdict   Verdict    `json:"verdict,omitempty"`
	Why       string     `json:"reason,omitempty"`
	Err       error      `json:"-"`
}

// Send hands a filing to validators, side by side.
func Send(ctx context.Context, client *remote.Client, validators []remote.Validator, slug string, f Filing) []Answer {
	answers := make([]Answer, len(validators))
	var group sync.WaitGroup
	for i, v := range validators {
		group.Go(func() {
			filed, err := Server{client, v.Address, slug}.File(ctx, f)
			if answers[i] = (Answer{v.Hotkey, filed.Verdict, filed.Why, err}); err != nil {
				answers[i] = Answer{Validator: v.Hotkey, Why: err.Error(), Err: err}
			}
		})
	}
	group.Wait()
	return answers
}
