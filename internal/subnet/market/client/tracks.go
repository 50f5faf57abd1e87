package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite"
	"skillforest/internal/arena/suite/script"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/digests"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/market"
	"skillforest/internal/subnet/market/ledger"
	"skillforest/internal/subnet/rules"
)

// A Subscription is a customer's order for a track.
type Subscription struct {
	Name, Description string
	Rounds            int
	Fee               chain.Rao
	// Suite is a script's source.
	Suite []byte
}

// ReadSuite gives the source of a suite that rounds can use.
func ReadSuite(ctx context.Context, path string) ([]byte, error) {
	set := suite.NewSet(nil)
	defer set.Close()
	s, err := set.Open(ctx, path)
	if err != nil {
		return nil, err
	} else if _, scripted := s.(*script.Suite); !scripted || s.Info().Size > 0 {
		return nil, fmt.Errorf("%s is no script that makes fresh tasks, and rounds need one; write it with: skillforest new suite DIR", path)
	}
	return set.Sources()[0], nil
}

// Subscribe pays for a track, and hands its suite over. Repeated, it resumes, or changes the description.
// The track is zero while the invoice waits to be paid by hand.
func (c *Client) Subscribe(ctx context.Context, b Buyer, s Subscription) (ledger.Invoice, market.Track, error) {
	o := market.TrackOrder{Name: s.Name, Rounds: s.Rounds, Digest: digests.Of(s.Suite)}
	if err := errors.Join(o.Check(c.Terms, s.Fee), market.CheckDescription(s.Description)); err != nil {
		return ledger.Invoice{}, market.Track{}, err
	}
	inv, err := c.purchase(ctx, b, market.Order{Track: &o}, fixed(s.Fee))
	if err != nil || inv.State != ledger.Paid {
		return inv, market.Track{}, err
	}
	t, err := call[market.Track](ctx, c, b.Key, http.MethodPut, trackPath(o.Slug(inv.ID)), market.Proposal{Description: s.Description, Suite: string(s.Suite)})
	if err == nil && t.State == market.Ended {
		err = fmt.Errorf("%s has ended, and nothing more was paid; to subscribe again, give another name", t.Slug)
	}
	return inv, t, err
}

func trackPath(slug string) string { return "/tracks/" + url.PathEscape(slug) }

// Tracks lists them. Their text is the market's.
func (c *Client) Tracks(ctx context.Context) ([]market.Track, error) {
	all, err := call[market.TrackList](ctx, c, nil, http.MethodGet, "/tracks", nil)
	return all.Tracks, err
}

// Track finds one.
func (c *Client) Track(ctx context.Context, slug string) (market.Track, error) {
	if commitment.CheckSlug(slug) != nil || !rules.IsTrack(slug) {
		return market.Track{}, fmt.Errorf("%.60q is no track; give one from: skillforest market tracks", slug)
	}
	t, err := call[market.Track](ctx, c, nil, http.MethodGet, trackPath(slug), nil)
	t.Slug = slug
	return t, err
}

// Cancel ends a track that the rules have not adopted, and returns its fee to the customer's balance.
func (c *Client) Cancel(ctx context.Context, customer account.Signer, t market.Track) (market.Track, error) {
	return call[market.Track](ctx, c, customer, http.MethodDelete, trackPath(t.Slug), nil)
}

// Collect downloads one of a track's gains, which must be what its miner committed to.
func (c *Client) Collect(ctx context.Context, customer account.Signer, t market.Track, g market.Gain) (*submission.Submission, error) {
	hotkey, err := account.Parse(g.Hotkey)
	if err != nil || commitment.EntryID(c.miner.Netuid, t.Slug, hotkey, g.Digest).String() != g.ID {
		return nil, errors.New("the market lists a gain that is no entry of the track; tell its operator")
	}
	return c.download(ctx, customer, trackPath(t.Slug)+"/gains/"+g.ID, g.Digest)
}

// Suite gives the owner a track's source, which is a stranger's.
func (c *Client) Suite(ctx context.Context, owner account.Signer, t market.Track) ([]byte, error) {
	source, err := c.send(ctx, owner, http.MethodGet, trackPath(t.Slug)+"/suite", nil, script.MaxBytes)
	if err == nil && digests.Of(source) != t.Digest {
		return nil, errors.New("the market sent another suite than the track's; tell its operator")
	}
	return source, err
}
