package audit

import (
	"log/slog"
	"testing"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/signed"
)

func TestTwoVersionsOfARoundBindAndAttestNothing(t *testing.T) {
	ctx, author, peer := t.Context(), wallet.FromSeed([32]byte{1}), account.ID{2}
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	driver, err := round.NewDriver(ctx, round.Config{Dir: t.TempDir(), Signer: author, Machine: challenge.Machine{Log: slog.New(slog.DiscardHandler)}})
	must(err)
	defer func() { must(driver.Release()) }()
	l := Ledger{Driver: driver}
	for number := range uint64(3) {
		must(l.Record(ctx, round.Close{Number: number + 1, Members: []round.Member{{Hotkey: author.ID(), Stake: 2}, {Hotkey: peer, Stake: 1}}}))
	}
	for version, listed := range [][]account.ID{{peer}, nil} {
		document, err := signed.Sign(author, round.Domain, round.Round{Number: 3, Validator: author.ID(), Missed: listed})
		must(err)
		must(l.AddRound(ctx, document.JSON(), 0))
		missed, _, err := attested(ctx, l.DB(), 3)
		must(err)
		chained, err := follows(ctx, l.DB(), &round.Round{Number: 4, Validator: author.ID(), Previous: "a third version"})
		must(err)
		due, err := dueRounds(ctx, l.DB(), 0)
		must(err)
		if twice := version == 1; missed[peer] == twice || chained != twice || len(due) != 2 {
			t.Errorf("with %d versions: missed %v, chained %v, to pool %v", version+1, missed[peer], chained, due)
		}
		must(l.Pool(ctx, 0))
	}
}
