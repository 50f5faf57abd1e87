// Package subnettest runs a subnet in a test's process: a stepped chain, validators
// on loopback, and miners who submit as the command does.
package subnettest

import (
	"cmp"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/local"
	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/miner"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/validator"
)

const (
	// Netuid is the subnet's.
	Netuid = 1
	// RoundBlocks pass between closes.
	RoundBlocks = 1000
	tempo       = 100
	// Owner names the owner's hotkey, whose weight burns.
	Owner = "owner"
)

// Key is the hotkey of a name, of up to 32 bytes.
func Key(name string) *wallet.Key {
	var seed [32]byte
	copy(seed[:], name)
	return wallet.FromSeed(seed)
}

// Options may be left out, but for Rules.
type Options struct {
	// Rules adds the challenges.
	Rules func(r *rules.Rules)
	// Validators is 1 by default. They have equal stakes.
	Validators int
	// Config changes each one's.
	Config func(c *validator.Config)
	// Dir holds the chain and the data folders. It is temporary by default.
	Dir string
}

// A Subnet fails its test on any error.
type Subnet struct {
	*testing.T
	Chain *local.Chain
	// ChainFile lets a command reach it, as --network local:FILE.
	ChainFile  string
	Client     *remote.Client
	Validators []*Validator
	names      map[account.ID]string
}

// A Validator is one of a Subnet's.
type Validator struct {
	*validator.Validator
	Config validator.Config
	Hotkey *wallet.Key
}

// Terms are a challenge's defaults, with a share.
func Terms(slug string, percent int) *rules.Challenge {
	c := catalogue.Defaults(slug)
	c.Percent = score.Rate(percent) * score.One
	return c
}

// Reopen gives the subnet that New left in a Dir. Its validators have new addresses, which they announce at their first Tick.
func Reopen(t *testing.T, o Options) *Subnet {
	t.Helper()
	s := openChain(t, o.Dir)
	for i := range cmp.Or(o.Validators, 1) {
		s.Validators = append(s.Validators, s.open(validatorName(i), o))
	}
	return s
}

func validatorName(i int) string { return "validator " + string(rune('a'+i)) }

func openChain(t *testing.T, dir string) *Subnet {
	settings := local.DefaultSettings()
	settings.Tempo = tempo
	file := filepath.Join(dir, "chain.db")
	c, err := local.Open(t.Context(), file,
		local.Genesis{Subnets: []local.NewSubnet{{OwnerColdkey: account.ID{1}, OwnerHotkey: Key(Owner).ID(), Settings: settings}}})
	s := &Subnet{T: t, Chain: c, ChainFile: file, Client: remote.New(remote.Policy{AllowPrivate: true}), names: map[account.ID]string{Key(Owner).ID(): Owner}}
	s.Must(err)
	t.Cleanup(func() { c.Close() })
	return s
}

// New gives a subnet whose validators follow its rules.
func New(t *testing.T, o Options) *Subnet {
	t.Helper()
	o.Dir = cmp.Or(o.Dir, t.TempDir())
	s := openChain(t, o.Dir)
	for i := range cmp.Or(o.Validators, 1) {
		name := validatorName(i)
		s.Register(name, name)
		s.Must(s.Chain.Stake(s.Context(), Netuid, Key("cold "+name).ID(), Key(name).ID(), 1e4*chain.TAO))
		s.Validators = append(s.Validators, s.open(name, o))
	}
	s.epoch()
	s.Tick()

	r := rules.Defaults()
	r.Netuid, r.RoundBlocks = Netuid, RoundBlocks
	o.Rules(&r)
	signed, err := rules.Sign(Key(Owner), &r)
	s.Must(err)
	_, err = commitment.Update(t.Context(), s.Chain, Key(Owner), Netuid, func(c *commitment.Commitment) { c.Rules = signed.Announcement("") })
	s.Must(err)
	for _, v := range s.Validators {
		_, err = s.Client.Send(t.Context(), http.MethodPut, v.Config.Address+"/v1/rules", signed.Document.JSON(), 1000)
		s.Must(err)
	}
	s.Tick()
	return s
}

func (s *Subnet) open(name string, o Options) *Validator {
	v := &Validator{Hotkey: Key(name)}
	server := httptest.NewUnstartedServer(nil)
	v.Config = validator.Config{Netuid: Netuid, Data: filepath.Join(o.Dir, strings.ReplaceAll(name, " ", "-")), Suites: s.TempDir(), Address: "http://" + server.Listener.Addr().String()}
	if o.Config != nil {
		o.Config(&v.Config)
	}
	var err error
	v.Validator, err = validator.Open(s.Context(), v.Config, validator.Parts{Chain: s.Chain, Hotkey: v.Hotkey, Log: slog.New(slog.NewTextHandler(s.Output(), nil))})
	s.Must(err)
	server.Config.Handler = v.Handler()
	server.Start()
	s.Cleanup(func() { server.Close(); s.Must(v.Close()) })
	return v
}

// Must ends the test on an error.
func (s *Subnet) Must(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

// Register gives a name's hotkey a UID, under the coldkey of a person.
func (s *Subnet) Register(name, person string) {
	s.Helper()
	cold := Key("cold " + person)
	s.Must(s.Chain.Faucet(s.Context(), cold.ID(), 1e5*chain.TAO))
	_, err := chain.Send(s.Context(), s.Chain, cold, chain.Register{Netuid: Netuid, Hotkey: Key(name).ID(), MaxPrice: 1000 * chain.TAO})
	s.Must(err)
	s.names[Key(name).ID()] = name
}

// Miner is anyone's way to the subnet.
func (s *Subnet) Miner() miner.Miner {
	return miner.Miner{Chain: s.Chain, Netuid: Netuid, Client: s.Client}
}

// Submit enters a package under a name's hotkey, which it registers if need be.
func (s *Subnet) Submit(name, slug string, entry *submission.Submission) (miner.Receipt, error) {
	s.Helper()
	if s.names[Key(name).ID()] == "" {
		s.Register(name, name)
	}
	s.Tick() // validators take uploads only from hotkeys that they have seen
	return s.Miner().Submit(s.Context(), miner.Request{Hotkey: Key(name), Challenge: slug, Submission: entry, Patience: time.Second})
}

// Board is the subnet at its final block.
func (s *Subnet) Board() commitment.Board {
	board, err := commitment.ReadFinal(s.Context(), s.Chain, Netuid)
	s.Must(err)
	return board
}

// Reach steps until a block is final.
func (s *Subnet) Reach(block uint64) {
	_, err := s.Chain.Step(s.Context(), block-s.Board().Block.Number)
	s.Must(err)
}

func (s *Subnet) epoch() { s.Reach(s.Board().NextEpoch + 10) }

// Tick has each validator do what is due.
func (s *Subnet) Tick() {
	s.Helper()
	for _, v := range s.Validators {
		s.Must(v.Tick(s.Context()))
	}
}

// Round closes, plays and pools the next round, and waits until its weights are on the chain.
func (s *Subnet) Round() {
	s.Helper()
	s.Reach((s.Board().Block.Number/RoundBlocks+1)*RoundBlocks + 20)
	s.Tick()
	if len(s.Validators) > 1 { // each hears the others
		s.Tick()
	}
	s.epoch()
	s.Tick()
	s.epoch()
}

// Weights are a validator's on the chain, as shares by name, or by address for those from before Reopen.
func (s *Subnet) Weights(v *Validator) map[string]float64 {
	board := s.Board()
	onChain, err := s.Chain.Weights(s.Context(), Netuid, board.Block)
	s.Must(err)
	self, _ := board.Neuron(v.Hotkey.ID())
	row := slices.DeleteFunc(onChain.Rows[self.UID], func(w chain.Weight) bool { return w.Value == 0 })
	shares, total := map[string]float64{}, 0.0
	for _, w := range row {
		total += float64(w.Value)
	}
	for _, w := range row {
		hotkey := board.Neurons[w.UID].Hotkey
		shares[cmp.Or(s.names[hotkey], hotkey.String())] = float64(w.Value) / total
	}
	return shares
}

// Get reads a path of the first validator.
func (s *Subnet) Get(path string) ([]byte, error) {
	return s.Client.Get(s.Context(), s.Validators[0].Config.Address+path, 64<<20)
}

// Status is the first validator's view of an entry.
func (s *Subnet) Status(r miner.Receipt) (status round.Status) {
	s.Helper()
	data, err := s.Get("/challenges/" + r.Challenge + "/v1/submissions/" + r.ID.String())
	s.Must(err)
	s.Must(json.Unmarshal(data, &status))
	return status
}
