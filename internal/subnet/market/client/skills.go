package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/premium"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/market"
	"skillforest/internal/subnet/market/ledger"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/signed"
	"skillforest/internal/textfile"
)

// IsID reports whether text could be a listing's ID, or its start.
func IsID(text string) bool {
	return len(text) >= 8 && len(text) <= 64 && strings.Trim(text, "0123456789abcdef") == ""
}

// check holds a listing to what its seller signed. The scores are the operator's word.
func (c *Client) check(l market.Listing) error {
	o, id, err := market.OpenOffer(l.Offer, c.miner.Netuid, c.Terms.Account)
	if err == nil && (id != l.ID || l.Offer.Signer != l.Hotkey || o.Digest != l.Digest || o.Price != l.Price || o.Description != l.Description || o.Withdrawn && l.State == market.OnSale) {
		err = errors.New("the market's listing is not what its seller signed; tell its operator")
	}
	return err
}

// Listings are those on sale whose sellers' signatures hold.
func (c *Client) Listings(ctx context.Context) ([]market.Listing, error) {
	all, err := call[market.ListingList](ctx, c, nil, http.MethodGet, "/listings", nil)
	sound := []market.Listing{}
	for _, l := range all.Listings {
		if err := c.check(l); err != nil {
			c.report("The listing %.8s is left out: %v", l.ID, err)
		} else {
			sound = append(sound, l)
		}
	}
	return sound, err
}

// Listing finds one by the start of its ID.
func (c *Client) Listing(ctx context.Context, id string) (market.Listing, error) {
	if !IsID(id) {
		return market.Listing{}, fmt.Errorf("%.70q is no listing's ID; give 8 or more digits of one from: skillforest market list", id)
	}
	l, err := call[market.Listing](ctx, c, nil, http.MethodGet, "/listings/"+id, nil)
	if err == nil && !strings.HasPrefix(l.ID, id) {
		err = errors.New("the market answers with another listing; tell its operator")
	} else if err == nil {
		err = c.check(l)
	}
	return l, err
}

// OtherScores are a listing's last skill_score by each validator but the operator that still has one, lowest first.
func (c *Client) OtherScores(ctx context.Context, l market.Listing) (scores []score.Rate, _ error) {
	status, err := c.miner.Status(ctx, l.Hotkey)
	for _, e := range status.Entries {
		for _, seen := range e.Sightings {
			if e.ID == l.ID && seen.Validator != c.Terms.Operator && seen.Status != nil && seen.Status.Score != nil {
				scores = append(scores, *seen.Status.Score)
			}
		}
	}
	slices.Sort(scores)
	return scores, err
}

// Offer lists a skill that the hotkey has entered in premium, or changes its listing.
// change is given the offer as it stands, which at first has no price.
func (c *Client) Offer(ctx context.Context, hotkey account.Signer, digest string, change func(*market.Offer)) (market.Listing, error) {
	id := commitment.EntryID(c.miner.Netuid, premium.Slug, hotkey.ID(), digest)
	l, err := call[market.Listing](ctx, c, nil, http.MethodGet, "/listings/"+id.String(), nil)
	if err != nil && !remote.NotFound(err) {
		return l, err
	}
	var o market.Offer
	if d, err := signed.Open(l.Offer.JSON(), market.OfferDomain, &o); err != nil || d.Signer != hotkey.ID() || o.Digest != digest {
		o = market.Offer{} // the hotkey signs nothing that the market made up
	}
	o.Netuid, o.Market, o.Digest, o.Withdrawn, o.Serial = c.miner.Netuid, c.Terms.Account, digest, false, o.Serial+1
	if change(&o); o.Price == 0 {
		return l, errors.New("this hotkey has not listed that skill; list it with a price, or use the hotkey that did")
	} else if err := o.Check(); err != nil {
		return l, err
	}
	d, err := signed.Sign(hotkey, market.OfferDomain, o)
	if err != nil {
		return l, err
	}
	return call[market.Listing](ctx, c, hotkey, http.MethodPost, "/listings", d)
}

// Buy pays at most most for a listed skill, unless the buyer has it already, and downloads it.
// The skill is nil while the invoice waits to be paid by hand.
func (c *Client) Buy(ctx context.Context, b Buyer, l market.Listing, most chain.Rao) (ledger.Invoice, *submission.Submission, error) {
	inv, err := c.purchase(ctx, b, market.Order{Listing: l.ID}, func(open ledger.Invoice) (chain.Rao, error) {
		price := min(l.Price, cmp.Or(open.Amount, l.Price)) // an invoice holds its price, and its goods
		if l.State != market.OnSale && price != open.Amount {
			return 0, errors.New("that skill is no longer on sale; see: skillforest market list")
		} else if price > most {
			return 0, fmt.Errorf("it costs %s TAO, and the most that you allow is %s; raise --max-price, or choose another", price, most)
		}
		return price, nil
	})
	if err != nil || inv.State != ledger.Paid {
		return inv, nil, err
	}
	s, err := c.download(ctx, b.Key, "/listings/"+l.ID+"/package", l.Digest)
	return inv, s, err
}

func (c *Client) download(ctx context.Context, key account.Signer, path, digest string) (*submission.Submission, error) {
	data, err := c.send(ctx, key, http.MethodGet, path, nil, challenge.MaxPackageBytes)
	if err != nil {
		return nil, err
	}
	s, err := submission.FromArchive(data)
	if err != nil || s.Digest != digest || s.Kind != submission.Skill {
		return nil, Unfinished{fmt.Errorf("the market sent something other than the skill %s, and nothing was written; tell its operator", digest)}
	}
	return s, nil
}

// Folder is a skill's name, unless that is a path or hidden: a seller must not choose .claude or .vscode.
func Folder(s *submission.Submission) string {
	if s.Name == "" || strings.ContainsAny(s.Name[:1], ".-~") || strings.ContainsAny(s.Name, `/\`) {
		return fmt.Sprintf("skill-%.8s", strings.TrimPrefix(s.Digest, "sha256:"))
	}
	return s.Name
}

// Save unpacks a skill as a new folder, whole or not at all. One that holds it already is left as it is.
func Save(s *submission.Submission, dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if held, err := os.ReadDir(dir); len(held) > 0 {
		if there, err := submission.Load(dir); err == nil && there.Digest == s.Digest {
			return nil
		}
		return fmt.Errorf("%s holds something else, and is left as it is; name a new folder with --out, which costs nothing more", dir)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return textfile.PathError(dir, err)
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return textfile.PathError(dir, err)
	}
	partial, err := os.MkdirTemp(filepath.Dir(dir), ".partial-")
	if err != nil {
		return textfile.PathError(dir, err)
	}
	defer os.RemoveAll(partial)
	if err := s.Unpack(partial); err != nil {
		return err
	}
	_ = os.Remove(dir) // it is empty, or is not there
	return os.Rename(partial, dir)
}
