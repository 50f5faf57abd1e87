package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"skillforest/internal/arena/submission"
	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/subnet/station"
)

const guestCredits = 1000

// MarketWallet has the market's coldkey, so that a guest can pay out what it is owed.
const MarketWallet = "market"

// Guest is what a visitor needs beside the wallet.
type Guest struct {
	// KeyID and Key are an API key's ID and secret, and Sample is a file to evaluate with it.
	KeyID, Key, Sample string
	// Listing is the ID of a skill on sale, or empty.
	Listing string
}

// prepareGuest saves a registered wallet, so that joining takes one command.
func (d *Demo) prepareGuest(ctx context.Context) error {
	p, err := newPerson()
	if err != nil {
		return err
	}
	w := wallet.Wallet{Path: d.Wallets(), Name: wallet.DefaultName}
	coldkey, _ := w.Coldkey() // the names are valid
	hotkey, _ := w.Hotkey(wallet.DefaultName)
	till, _ := wallet.Wallet{Path: d.Wallets(), Name: MarketWallet}.Coldkey()
	if err := errors.Join(coldkey.Save(p.coldkey, ""), hotkey.Save(p.hotkey, ""), till.Save(d.treasury.coldkey, "")); err != nil {
		return fmt.Errorf("save the guest's wallet: %w", err)
	}
	key, secret, err := d.operators[0].Services().Evaluations.NewKey(ctx, "you", guestCredits)
	// A manifest stands for its whole folder, so it has one to itself.
	dir := d.path("sample")
	d.guest, d.Guest = p.hotkey.ID(), Guest{KeyID: key.ID, Key: secret, Sample: filepath.Join(dir, submission.ManifestFile)}
	if err := errors.Join(err, os.Mkdir(dir, 0o700), os.WriteFile(d.Sample, builtin("sample", "1.0.0", "careful")[submission.ManifestFile], 0o600)); err != nil {
		return fmt.Errorf("prepare the guest's API key: %w", err)
	}
	return d.register(ctx, p)
}

// serve runs the jobs for which customers wait, and which need no new block. The next tick tells of a failure.
func (d *Demo) serve(ctx context.Context) {
	services := d.operators[0].Services()
	for _, service := range []station.Service{services.Market, services.Evaluations} {
		for _, job := range service.Jobs() {
			_ = job(ctx)
		}
	}
}
