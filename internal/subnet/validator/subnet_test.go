package validator_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"skillforest/internal/arena/score"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/local"
	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/validator"
)

const (
	tempo       = 100
	roundBlocks = 1000
)

// Keys are numbered. The owner's UID is 0, and burns.
const (
	owner byte = iota
	first
	second
	ann
	bob
	cat
	dan
	coldkey
)

func key(n byte) *wallet.Key { return wallet.FromSeed([32]byte{1, n}) }

// A fixed challenge gives the package "70 name" 0.70 on every task.
type fixed struct {
	// during, if set, runs in each round and may fail it.
	during atomic.Pointer[func(context.Context) error]
}

func (*fixed) Admit(data []byte) (challenge.Package, error) {
	_, err := fmt.Sscan(string(data), new(int))
	return challenge.Package{Digest: "of " + string(data)}, err
}

func (*fixed) Check(_ context.Context, m challenge.Machine, t challenge.Terms) (challenge.Forecast, error) {
	for _, s := range t.SuitesAt(t.Block) {
		if _, err := m.Suite(s.Digest); err != nil {
			return challenge.Forecast{}, err
		}
	}
	return challenge.Forecast{PromptTokens: 3e6, CompletionTokens: 1e6}, nil
}

func (f *fixed) Measure(ctx context.Context, m challenge.Machine, job challenge.Job) (challenge.Measured, error) {
	measured := challenge.Measured{Results: map[string]challenge.Result{}, Tokens: 5}
	_, err := f.Check(ctx, m, job.Terms)
	err = errors.Join(err, os.MkdirAll(job.Dir, 0o700))
	if during := f.during.Load(); during != nil {
		err = errors.Join(err, (*during)(ctx))
	}
	for _, seat := range job.Seats {
		points := 0
		if data, err := job.Package(seat.ID); err == nil {
			_, _ = fmt.Sscan(string(data), &points)
		}
		measured.Results[seat.ID] = challenge.Result{Result: reward.Result{Tasks: slices.Repeat([]reward.Rate{score.One / 100 * score.Rate(points)}, seat.Tasks)}}
	}
	return measured, err
}

// A subnet is a stepped chain, on which first and second have permits.
type subnet struct {
	*testing.T
	chain  *local.Chain
	file   string
	client *remote.Client
	rules  rules.Signed // the newest
}

func (s *subnet) must(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

func openSubnet(t *testing.T, file string) *subnet {
	settings := local.DefaultSettings()
	settings.Tempo, settings.ImmunityPeriod = tempo, 0
	c, err := local.Open(t.Context(), file, local.Genesis{Subnets: []local.NewSubnet{{OwnerColdkey: account.ID{1}, OwnerHotkey: key(owner).ID(), Settings: settings}}})
	s := &subnet{T: t, chain: c, file: file, client: remote.New(remote.Policy{AllowPrivate: true})}
	s.must(err)
	t.Cleanup(func() { c.Close() })
	return s
}

func newSubnet(t *testing.T) *subnet {
	s := openSubnet(t, filepath.Join(t.TempDir(), "chain.db"))
	s.must(s.chain.Faucet(t.Context(), key(coldkey).ID(), 1e6*chain.TAO))
	for n := first; n <= cat; n++ {
		if s.register(n); n <= second {
			s.must(s.chain.Stake(t.Context(), 1, key(coldkey).ID(), key(n).ID(), chain.Rao(3-n)*1e4*chain.TAO))
		}
	}
	s.epoch()
	return s
}

func (s *subnet) register(n byte) {
	_, err := chain.Send(s.Context(), s.chain, key(coldkey), chain.Register{Netuid: 1, Hotkey: key(n).ID(), MaxPrice: 10 * chain.TAO})
	s.must(err)
}

func (s *subnet) board() commitment.Board {
	board, err := commitment.ReadFinal(s.Context(), s.chain, 1)
	s.must(err)
	return board
}

// reach steps until a block is final.
func (s *subnet) reach(block uint64) {
	_, err := s.chain.Step(s.Context(), block-s.board().Block.Number)
	s.must(err)
}

func (s *subnet) epoch() { s.reach(s.board().NextEpoch + 10) }

// close makes the next close final, and an epoch with it.
func (s *subnet) close() { s.reach((s.board().Block.Number/roundBlocks+1)*roundBlocks + 20) }

func (s *subnet) update(n byte, change func(*commitment.Commitment)) {
	_, err := commitment.Update(s.Context(), s.chain, key(n), 1, change)
	s.must(err)
}

// terms pay each entry by its last score.
func terms(percent int) *rules.Challenge {
	c := rules.DefaultChallenge()
	c.Percent, c.PublicTasks = score.Rate(percent)*score.One, 0
	c.Pay.Rule, c.Pay.Smoothing, c.Pay.FullTasks, c.Pay.ShortTasks = reward.Proportional, score.One, 4, 4
	return c
}

// announce signs and announces rules, with one challenge unless change says otherwise.
func (s *subnet) announce(address string, change func(*rules.Rules)) {
	r := rules.Defaults()
	r.Netuid, r.RoundBlocks, r.Challenges["one"] = 1, roundBlocks, terms(100)
	if s.rules.Rules != nil {
		r.Previous = s.rules.Digest()
	}
	if change != nil {
		change(&r)
	}
	var err error
	s.rules, err = rules.Sign(key(owner), &r)
	s.must(err)
	s.update(owner, func(c *commitment.Commitment) { c.Rules = s.rules.Announcement(address) })
}

func (s *subnet) commit(miner byte, slug, digest, address string) commitment.Hash {
	id := commitment.EntryID(1, slug, key(miner).ID(), digest)
	s.update(miner, func(c *commitment.Commitment) {
		c.SetEntry(commitment.Entry{Challenge: slug, ID: id, Address: address})
	})
	return id
}

func (s *subnet) host(handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	s.Cleanup(server.Close)
	return server.URL
}

func (s *subnet) hostFile(data []byte) string {
	return s.host(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(data) })
}

// wantWeights compares a validator's weights on the chain, as percents by key.
func (s *subnet) wantWeights(of byte, want map[byte]int) {
	s.Helper()
	got, total := map[byte]int{}, 0.0
	board, row := s.board(), s.row(of)
	for _, w := range row {
		total += float64(w.Value)
	}
	for n := range coldkey {
		neuron, registered := board.Neuron(key(n).ID())
		if i := slices.IndexFunc(row, func(w chain.Weight) bool { return w.UID == neuron.UID && w.Value > 0 }); registered && i >= 0 {
			got[n] = int(math.Round(100 * float64(row[i].Value) / total))
		}
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.Errorf("the weights are %v, want %v", got, want)
	}
}

func (s *subnet) row(of byte) []chain.Weight {
	board := s.board()
	onChain, err := s.chain.Weights(s.Context(), 1, board.Block)
	s.must(err)
	self, _ := board.Neuron(key(of).ID())
	return onChain.Rows[self.UID]
}

// A node stands between a validator and the chain.
type node struct {
	chain.Chain
	down, live atomic.Bool
	oldest     atomic.Uint64
	// around hears of each step of a transaction.
	around func(step string)
}

func (n *node) Info() chain.Info {
	info := n.Chain.Info()
	info.Local = !n.live.Load()
	return info
}

func (n *node) Finalized(ctx context.Context) (chain.Block, error) {
	if n.down.Load() {
		return chain.Block{}, errors.New("the node at /secret is down")
	}
	return n.Chain.Finalized(ctx)
}

func (n *node) Subnet(ctx context.Context, netuid uint16, at chain.Block) (chain.Subnet, error) {
	if at.Number < n.oldest.Load() {
		return chain.Subnet{}, chain.ErrPruned
	}
	return n.Chain.Subnet(ctx, netuid, at)
}

func (n *node) Sign(ctx context.Context, signer account.Signer, call chain.Call) (chain.Tx, error) {
	defer n.around("signed")
	return n.Chain.Sign(ctx, signer, call)
}

func (n *node) Submit(ctx context.Context, tx chain.Tx) (chain.Receipt, error) {
	n.around("sending")
	defer n.around("sent")
	return n.Chain.Submit(ctx, tx)
}

// An operator runs a validator, whose address outlasts restarts.
type operator struct {
	*subnet
	*validator.Validator
	config   validator.Config
	parts    validator.Parts
	node     node
	one, two fixed
	handler  atomic.Value

	mu    sync.Mutex
	log   strings.Builder
	onLog func(line string)
}

func (o *operator) Write(line []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.onLog(string(line))
	return o.log.Write(line)
}

func (o *operator) logged() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.log.String()
}

// operator does not start its validator.
func (s *subnet) operator(n byte) *operator {
	o := &operator{subnet: s, node: node{Chain: s.chain, around: func(string) {}}, onLog: func(string) {}}
	o.config = validator.Config{Netuid: 1, Data: filepath.Join(s.TempDir(), "data"), Suites: s.TempDir()}
	o.config.Address = s.host(func(w http.ResponseWriter, r *http.Request) { o.handler.Load().(http.Handler).ServeHTTP(w, r) })
	o.parts = validator.Parts{Chain: &o.node, Hotkey: key(n), Log: slog.New(slog.NewTextHandler(o, nil)), Find: func(slug string) (challenge.Challenge, bool) {
		if c := map[string]*fixed{"one": &o.one, "two": &o.two}[slug]; c != nil {
			return c, true
		}
		return catalogue.Find(slug)
	}}
	s.Cleanup(func() {
		if o.stop(); s.Failed() {
			s.Log(o.logged())
		}
	})
	return o
}

func (o *operator) stop() {
	if o.Validator != nil {
		o.must(o.Close())
		o.Validator = nil
	}
}

func (o *operator) start() *operator {
	o.stop()
	var err error
	o.Validator, err = validator.Open(o.Context(), o.config, o.parts)
	o.must(err)
	o.handler.Store(o.Handler())
	return o
}

// running gives first's validator, which has announced itself and follows rules.
func running(t *testing.T, change func(*rules.Rules)) *operator {
	t.Parallel()
	o := newSubnet(t).operator(first).start()
	o.tick()
	o.publish(change)
	return o
}

func (o *operator) publish(change func(*rules.Rules)) {
	o.announce("", change)
	_, err := o.client.Send(o.Context(), http.MethodPut, o.config.Address+"/v1/rules", o.rules.Document.JSON(), 1000)
	o.must(err)
	o.tick()
}

func (o *operator) tick() {
	o.Helper()
	o.must(o.Tick(o.Context()))
}

// round plays the next one, and waits for its weights to be revealed.
func (o *operator) round() {
	o.Helper()
	o.close()
	o.tick()
	o.epoch()
}

func (o *operator) upload(miner byte, slug string, data []byte) error {
	request, err := http.NewRequestWithContext(o.Context(), http.MethodPost, o.config.Address+gateway.UploadPath(slug), bytes.NewReader(data))
	o.must(err)
	o.must(gateway.SignUpload(request, key(miner), 1, slug, data))
	_, err = o.client.Do(request, 1<<20)
	return err
}

func (o *operator) submit(miner byte, slug, data string) commitment.Hash {
	o.Helper()
	id := o.commit(miner, slug, "of "+data, "")
	o.must(o.upload(miner, slug, []byte(data)))
	return id
}

// get gives a body, or else the error as text.
func (o *operator) get(c *remote.Client, path string) string {
	body, err := c.Get(o.Context(), o.config.Address+path, 1<<20)
	if status, ok := errors.AsType[*remote.StatusError](err); ok {
		return fmt.Sprint(status.Code, " ", status.Detail)
	}
	o.must(err)
	return string(body)
}

func (o *operator) as(n byte) *remote.Client { return o.client.Signed(key(n), o.parts.Hotkey.ID()) }

// signed gives nil for a round that was not.
func (o *operator) signed(slug string, number int) *round.Round {
	r, _, _ := round.Open([]byte(o.get(o.client, fmt.Sprintf("/challenges/%s/v1/rounds/%d", slug, number))))
	return r
}

func (s *subnet) has(got any, want string) {
	if s.Helper(); !strings.Contains(fmt.Sprint(got), want) {
		s.Errorf("got %v, want %q in it", got, want)
	}
}

func (s *subnet) eventually(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatal("waited in vain for " + what)
		}
	}
}
