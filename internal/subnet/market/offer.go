package market

import (
	"fmt"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/challenge/premium"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/market/ledger"
	"skillforest/internal/subnet/signed"
	"skillforest/internal/textfile"
)

const (
	// OfferDomain is that of a signed offer, and names its format.
	OfferDomain = "skillforest-offer-v1"
	// MaxDescription is in characters.
	MaxDescription = 500
	// MinPrice keeps a sale from costing more to pay out than it brings.
	MinPrice = chain.TAO / 1000
)

// An Offer is what a seller's hotkey signs.
type Offer struct {
	Netuid uint16 `json:"netuid"`
	// Market is the account that is paid.
	Market      account.ID `json:"market"`
	Digest      string     `json:"digest"`
	Price       chain.Rao  `json:"price_rao"`
	Description string     `json:"description"`
	Withdrawn   bool       `json:"withdrawn"`
	// Serial is one more than that of the offer before, and 1 at first.
	Serial uint64 `json:"serial"`
}

// Check says what a seller must mend.
func (o Offer) Check() error {
	if o.Price < MinPrice || o.Price > ledger.MaxAmount {
		return fmt.Errorf("the price is %s TAO; give %s to %s", o.Price, MinPrice, ledger.MaxAmount)
	}
	return CheckDescription(o.Description)
}

// CheckDescription refuses text that is not safe to print.
func CheckDescription(text string) error {
	if text != textfile.OneLine(text, MaxDescription) {
		return fmt.Errorf("the description is unfit; give one line of up to %d printable characters", MaxDescription)
	}
	return nil
}

// OpenOffer checks a stranger's document, and gives the ID of the entry that it offers.
func OpenOffer(d signed.Document, netuid uint16, market account.ID) (o Offer, id string, err error) {
	if _, err := signed.Open(d.JSON(), OfferDomain, &o); err != nil {
		return o, "", fmt.Errorf("the offer: %w", err)
	} else if o.Netuid != netuid || o.Market != market {
		return o, "", fmt.Errorf("the offer is for the account %s on subnet %d, and this is %s on subnet %d; its seller must list it again", o.Market, o.Netuid, market, netuid)
	}
	return o, commitment.EntryID(netuid, premium.Slug, d.Signer, o.Digest).String(), o.Check()
}
