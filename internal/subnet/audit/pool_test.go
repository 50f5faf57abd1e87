package audit

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/signed"
)

// A bench signs rounds as its members would if all had one ledger, which is the first's.
type bench struct {
	*testing.T
	*Ledger
	keys   []*wallet.Key
	closes []round.Close
	signed [][]byte
}

func (b *bench) must(err error) {
	if b.Helper(); err != nil {
		b.Fatal(err)
	}
}

func secret(number uint64) commitment.Hash {
	return commitment.Anchor{Round: 1}.Secret(commitment.Hash{}, number)
}

var anchor = commitment.NewAnchor(commitment.Hash{}, 1)

func newBench(t *testing.T, stakes ...uint64) *bench {
	b := &bench{T: t}
	c := round.Close{Deadline: 1, Terms: challenge.Terms{Challenge: *rules.DefaultChallenge()}}
	for i, stake := range stakes {
		b.keys = append(b.keys, wallet.FromSeed([32]byte{byte(i + 1)}))
		c.Members, c.Registered = append(c.Members, round.Member{Hotkey: b.keys[i].ID(), Stake: stake, Anchor: anchor}), append(c.Registered, b.keys[i].ID())
	}
	b.closes = []round.Close{c}
	b.Ledger = b.ledger()
	return b
}

// ledger gives one that has only the closes.
func (b *bench) ledger() *Ledger {
	driver, err := round.NewDriver(b.Context(), round.Config{Dir: b.TempDir(), Slug: "one", Signer: b.keys[0], Machine: challenge.Machine{Log: slog.New(slog.DiscardHandler)}})
	b.must(err)
	b.Cleanup(func() { b.must(driver.Release()) })
	l := &Ledger{Driver: driver, Client: remote.New(remote.Policy{AllowPrivate: true})}
	for _, c := range b.closes[1:] {
		b.must(l.Record(b.Context(), c))
	}
	return l
}

func (b *bench) sign(member int, number uint64, change func(*round.Round)) []byte {
	r := round.Round{Challenge: "one", Number: number, Validator: b.keys[member].ID(), Secret: secret(number), Seats: []reward.Seat{{ID: reward.Baseline, Tasks: b.closes[0].Terms.Pay.FullTasks}}}
	b.must(b.Attest(b.Context(), &r))
	if change != nil {
		change(&r)
	}
	document, err := signed.Sign(b.keys[member], round.Domain, r)
	b.must(err)
	return document.JSON()
}

// play closes a round, which some members sign.
func (b *bench) play(change func(member int, r *round.Round), members ...int) {
	c := b.closes[0]
	c.Number = uint64(len(b.closes))
	b.closes = append(b.closes, c)
	b.must(b.Record(b.Context(), c))
	for _, member := range members {
		b.add(b.sign(member, c.Number, func(r *round.Round) {
			if change != nil {
				change(member, r)
			}
		}))
	}
}

func (b *bench) add(data []byte) {
	b.signed = append(b.signed, data)
	b.must(b.AddRound(b.Context(), data, 0))
}

func (b *bench) report(l *Ledger) *Report {
	b.must(l.Pool(b.Context(), 1))
	r, err := l.Report(b.Context())
	b.must(err)
	return r
}

func (b *bench) want(number uint64, member int, fate Fate) {
	b.Helper()
	if p := b.report(b.Ledger).Rounds[len(b.closes)-1-int(number)].Validators[member]; p.Fate != fate {
		b.Errorf("round %d of member %d is %s (%s), want %s", number, member, p.Fate, p.Why, fate)
	}
}

func (b *bench) file(filer int, signedRound []byte, seat string) (Filed, error) {
	filing, _, err := NewFiling(b.keys[filer], signedRound, seat, "")
	b.must(err)
	return b.File(b.Context(), filing, 0)
}

func (b *bench) serve() string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, err := b.Document(r.Context(), path.Base(r.URL.Path))
		if after, notPage := strconv.ParseInt(r.URL.Query().Get("after"), 10, 64); notPage == nil {
			page, _ := b.Page(r.Context(), after)
			data = world.JSON(page)
		} else if err != nil {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write(data)
	}))
	b.Cleanup(server.Close)
	return server.URL
}

func TestSettledHistoryIsFinalInAnyOrder(t *testing.T) {
	b := newBench(t, 4, 3, 3)
	b.play(nil, 0, 2) // so the ruling that member 1 skipped it needs member 2's word in round 3
	b.play(nil, 0, 1)
	b.play(nil, 0, 2)
	for range 3 {
		b.play(nil, 0, 1)
	}
	settled := b.report(b.Ledger).Standing

	// Member 2 has left. It signs two old rounds again and one that it skipped, and disputes another falsely.
	var versions [][]byte
	for tokens := range int64(2) {
		for _, number := range []uint64{1, 3} {
			versions = append(versions, b.sign(2, number, func(r *round.Round) { r.Tokens, r.Heard = tokens+1, nil }))
		}
	}
	for _, data := range [][]byte{versions[0], versions[1], b.sign(2, 2, nil), b.sign(1, 1, nil)} {
		b.add(data)
	}
	filing, _, err := NewFiling(b.keys[2], b.signed[0], "", "")
	b.must(err)
	b.must(b.AddDispute(t.Context(), filing.Dispute, 0))
	b.want(1, 1, Skipped)
	b.want(3, 2, Counted)
	if b.report(b.Ledger).Standing != settled {
		t.Error("settled history has changed")
	}

	// A joiner is first given enough versions to crowd out the true ones, and then some of the rest.
	for seed := range uint64(3) {
		joiner, order := b.ledger(), slices.Clone(b.signed)
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		for _, data := range slices.Concat(versions, order[:int(seed)*len(order)/2]) {
			if err := joiner.AddRound(t.Context(), data, 0); !refused(err) {
				b.must(err)
			}
		}
		b.report(joiner)
		var cursor Cursor
		for address, i := b.serve(), 0; i < 2; i++ {
			b.must(joiner.Sync(t.Context(), remote.Validator{Hotkey: b.keys[0].ID(), Address: address}, &cursor, func() uint64 { return 0 }))
		}
		if b.report(joiner).Standing != settled {
			t.Errorf("with seed %d a joiner has another standing", seed)
		}
	}

	// A round that is not settled is still struck, and stays so.
	b.add(b.sign(1, 6, func(r *round.Round) { r.Tokens++ }))
	b.want(6, 1, Struck)
	b.play(nil, 0, 1)
	b.play(nil, 0, 1)
	b.want(6, 1, Struck)
	b.want(7, 1, Counted)
}

func TestASplitIsSettledAsSkipped(t *testing.T) {
	b := newBench(t, 2, 2, 1)
	b.play(nil, 0, 1, 2)
	b.play(nil, 0, 1)
	b.play(func(member int, r *round.Round) {
		if member == 1 {
			r.Heard[2] = round.Statement{Validator: r.Heard[2].Validator, Fate: string(Skipped)}
		}
	}, 0, 1)
	b.want(1, 2, Counted)
	b.play(nil, 0, 1)
	b.play(nil, 0, 1)
	b.want(1, 2, Skipped)
}

func TestASilentMemberLeavesTheQuorum(t *testing.T) {
	b := newBench(t, 1, 1, 2)
	for _, paid := range []uint64{0, 0, 0, 4} {
		if b.play(nil, 0, 1); b.report(b.Ledger).Round != paid {
			t.Fatalf("after round %d the last paid is not %d", len(b.closes)-1, paid)
		}
	}
	b.play(nil, 0, 1, 2)
	if b.play(nil, 0, 1); b.report(b.Ledger).Round != 5 {
		t.Error("it has signed again, and is not waited for")
	}
}

// notes is a challenge whose evidence is no run: a seat's folder must hold the word that the round binds.
type notes struct{}

func (notes) Audit(_ context.Context, c challenge.Case) (challenge.Finding, error) {
	word, _ := os.ReadFile(filepath.Join(c.Dir, c.Seat.ID, "deep", "word"))
	if _, leaked := os.Stat(filepath.Join(c.Dir, c.Seat.ID, "link")); leaked == nil || string(word) != c.Measured.Results[c.Seat.ID].Fault {
		return challenge.Finding{}, challenge.ErrUnbound
	}
	return challenge.Finding{}, nil
}

func seated(id, word string) func(*round.Round) {
	return func(r *round.Round) {
		r.Seats = append(r.Seats, reward.Seat{ID: id, Tasks: 1})
		r.Results = map[string]challenge.Result{id: {Result: reward.Result{Tasks: []reward.Rate{0}}, Fault: word}}
	}
}

func TestAnotherReleaseIsLeftOutAndNeverStruck(t *testing.T) {
	b, id := newBench(t, 2, 2, 1), commitment.Hash{1}.String()
	b.Auditor, b.closes[0].Terms.Pay.Rule = notes{}, reward.Booked
	newer := func(from int) func(int, *round.Round) {
		return func(member int, r *round.Round) {
			if seated(id, "word")(r); member >= from {
				r.Scoring = "another"
			}
		}
	}
	b.play(newer(2), 0, 1, 2)
	b.want(1, 2, OtherRelease)
	_, err := b.file(1, b.signed[2], id)
	blockAt := func(context.Context, uint64) (chain.Block, error) { return chain.Block{}, nil }
	b.must(errors.Join(err, b.Decide(t.Context(), 0, nil), b.Audit(t.Context(), unseenBlocks, nil, blockAt)))
	d := slices.DeleteFunc(b.report(b.Ledger).Rounds[0].Disputes, func(d Filed) bool { return d.Accused != b.keys[2].ID() })
	if len(d) != 1 || d[0].Verdict != Unexamined {
		t.Errorf("the disputes of its round are %+v", d)
	}
	b.play(newer(1), 0, 1, 2)
	b.want(2, 0, OtherRelease)
	b.want(2, 2, Counted)
	b.play(newer(1), 0, 1)
	if r := b.report(b.Ledger); r.Round != 2 || r.Credibility[b.keys[2].ID().String()] != 920_000 {
		t.Errorf("with no release over half, round %d is paid, and credibility is %v", r.Round, r.Credibility)
	}
}

func TestABooksSeatsAreDisputedByTheirFolders(t *testing.T) {
	b, id := newBench(t, 1, 1), commitment.Hash{1}.String()
	b.closes[0].Terms.Pay.Rule = reward.Booked
	refuses := func(seat, why string) {
		t.Helper()
		if _, err := b.file(1, b.signed[len(b.signed)-1], seat); !refused(err) || !strings.Contains(err.Error(), why) {
			t.Errorf("a dispute of %s gives %v, want %q", seat, err, why)
		}
	}
	b.play(nil, 0)
	refuses(reward.Baseline, "no way to examine a seat")
	b.Auditor = notes{}
	for _, word := range []string{"", "word"} { // the first leaves no folder
		b.play(func(_ int, r *round.Round) { seated(id, word)(r) }, 0)
		refuses(reward.Baseline, "a result for no seat")
		if dir := filepath.Join(b.Evidence(uint64(len(b.closes)-1)), id); word != "" {
			b.must(os.MkdirAll(filepath.Join(dir, "deep"), 0o700))
			b.must(errors.Join(os.WriteFile(filepath.Join(dir, "deep", "word"), []byte(word), 0o600), os.Symlink("deep/word", filepath.Join(dir, "link"))))
		}
		_, err := b.file(1, b.signed[len(b.signed)-1], id)
		b.must(errors.Join(err, b.Decide(t.Context(), 0, nil)))
		d := b.report(b.Ledger).Rounds[0].Disputes[0]
		evidence, err := b.Exhibit(t.Context(), d.Round, id)
		public := OnlyRuns(strings.NewReader(string(evidence)), int64(len(evidence)))
		if b.must(err); d.Verdict != False || public != (word == "") {
			t.Errorf("with the word %q the dispute is %s, and the evidence public: %v", word, d.Verdict, public)
		}
	}
}
