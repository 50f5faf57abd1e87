package subnettest_test

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"skillforest/internal/arena/run"
	"skillforest/internal/arena/verify"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/digests"
	"skillforest/internal/store"
	"skillforest/internal/subnet/audit"
	"skillforest/internal/subnet/cert"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/market/client"
	"skillforest/internal/subnet/market/ledger"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/subnettest"
	"skillforest/internal/subnet/validator"
)

const (
	factsName = "facts"
	// ownAddress stands for the validator's, which is new at each start.
	ownAddress = "http://validator.invalid"
	// unpaidCredits are those of a purchase that the buyer has begun.
	unpaidCredits = 30_000
)

// facts are what the release that stored a subnet said of it.
type facts struct {
	Secret, Key, Invoice string
	Revocations          json.RawMessage
	Answers              []answer
	// Episodes is by run folder: how many verify replayed.
	Episodes map[string]int
	Audit    *audit.Verification
	Scoring  string
	Rounds   uint64
	Paid     []string
}

// An answer is to a GET, signed by the key named As. A body that is not JSON is given by its digest.
type answer struct {
	Path string
	As   string `json:",omitempty"`
	Body any
}

// A stored subnet is one validator's data folder, its chain, and a buyer's journal.
type stored struct {
	*subnettest.Subnet
	facts
	dir string
}

// stopClock keeps certificates and evaluations from growing old.
func stopClock(v *subnettest.Validator) {
	now := func() time.Time { return time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC) }
	v.Services().Issuer.Now, v.Services().Evaluations.Now = now, now
}

// reopen lets the validator call nobody, as its peer's old port may be anyone's by now.
func reopen(t *testing.T, dir, model string) *stored {
	s := &stored{dir: dir, Subnet: subnettest.Reopen(t, subnettest.Options{Dir: dir, Config: func(c *validator.Config) {
		c.Model.URL, c.Market.Operate, c.Fetch.AllowPrivate = model, true, new(false)
	}})}
	data, err := store.Folder(dir).Load(t.Context(), factsName)
	s.Must(errors.Join(err, json.Unmarshal(data, &s.facts)))
	v := s.Validators[0]
	stopClock(v)
	s.Tick()
	if announced := s.Board().Posted[v.Hotkey.ID()].Validator.Address; announced != v.Config.Address {
		t.Fatalf("the validator still announces %s", announced)
	}
	return s
}

func (s *stored) ask(a answer) (body any) {
	s.Helper()
	v, caller := s.Validators[0], s.Client
	request, err := http.NewRequestWithContext(s.Context(), http.MethodGet, v.Config.Address+a.Path, nil)
	if s.Must(err); a.As != "" {
		caller = caller.Signed(subnettest.Key(a.As), v.Hotkey.ID())
	} else {
		request.Header.Set("Authorization", "Bearer "+s.Secret)
	}
	data, err := caller.Do(request, 16<<20)
	if err != nil {
		s.Fatalf("%s: %v", a.Path, err)
	} else if json.Unmarshal([]byte(strings.ReplaceAll(string(data), v.Config.Address, ownAddress)), &body) != nil {
		return digests.Of(data)
	}
	return body
}

// lacks names the first thing of was that is not in now, which may have more fields.
func lacks(at string, now, was any) string {
	switch was := was.(type) {
	case map[string]any:
		fields, _ := now.(map[string]any)
		for name, value := range was {
			if what := lacks(at+"."+name, fields[name], value); what != "" {
				return what
			}
		}
	case []any:
		items, _ := now.([]any)
		if len(items) != len(was) {
			return fmt.Sprintf("%s has %d items, and had %d", at, len(items), len(was))
		}
		for i := range was {
			if what := lacks(fmt.Sprint(at, ".", i), items[i], was[i]); what != "" {
				return what
			}
		}
	default:
		if now != was {
			return fmt.Sprintf("%s is %.200v, and was %.200v", at, fmt.Sprint(now), fmt.Sprint(was))
		}
	}
	return ""
}

// replay verifies every run in the folder.
func (s *stored) replay() map[string]int {
	episodes := map[string]int{}
	s.Must(fs.WalkDir(os.DirFS(s.dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if dir, file := filepath.Split(name); file == run.SealFile {
			r, err := run.Open(filepath.Join(s.dir, dir))
			s.Must(err)
			defer r.Close()
			report, err := verify.Run(s.Context(), r)
			if s.Must(err); !report.OK {
				s.Errorf("%s: %+v", dir, report.Problems)
			}
			episodes[dir] = report.Episodes.Verified + report.Episodes.Unchecked
		}
		return err
	}))
	return episodes
}

func (s *stored) audit() *audit.Verification {
	v, err := audit.Verify(s.Context(), s.Client, s.Validators[0].Config.Address, catalogue.Find)
	if s.Must(err); !v.OK {
		s.Errorf("from outside it has the problems %v", v.Problems)
	}
	v.URL = ownAddress
	return v
}

func shop(s *subnettest.Subnet, dir string) *client.Client {
	c, err := client.Dial(s.Context(), s.Miner(), store.Folder(filepath.Join(dir, "journal")))
	s.Must(err)
	return c
}

// Each file was written by the release that brought in its formats. Never regenerate one.
func TestAStoredSubnetGoesOn(t *testing.T) {
	if *storeTo != "" {
		t.Run("store", storeSubnet)
	}
	files, _ := filepath.Glob("testdata/subnet-*.tar.zst")
	if len(files) == 0 {
		t.Fatal("there is no stored subnet")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			model := equip(t)
			s := reopen(t, unpack(t, file), model)
			s.answersAsBefore()
			s.finishesAPurchase()
			s.playsOn()
		})
	}
}

func (s *stored) answersAsBefore() {
	for _, a := range s.Answers {
		if what := lacks("", s.ask(a), a.Body); what != "" {
			s.Errorf("%s: %s", a.Path, what)
		}
	}
	for _, path := range []string{"/leaderboards/premium", "/forest/premium", "/market"} {
		if page, err := s.Get(path); !strings.Contains(string(page), "for-sale") {
			s.Errorf("%s does not show the stored skill (%v)", path, err)
		}
	}
	if list, err := cert.ReadRevocations(s.Revocations); err != nil || len(list.Revoked) != 1 {
		s.Errorf("a buyer's copy of the revocations gives %+v, %v", list, err)
	}
	if got := s.replay(); fmt.Sprint(got) != fmt.Sprint(s.Episodes) {
		s.Errorf("its runs have the episodes %v, and had %v", got, s.Episodes)
	}
	// An audit replays only the rounds that were scored as its own release scores.
	if v := s.audit(); v.Rounds != s.Audit.Rounds || s.Scoring == challenge.Scoring() && v.Episodes != s.Audit.Episodes {
		s.Errorf("from outside it gives %+v, and gave %+v", v, s.Audit)
	}
}

func (s *stored) finishesAPurchase() {
	c := shop(s.Subnet, s.dir)
	paid, err := c.BuyCredits(s.Context(), client.Buyer{Key: subnettest.Key("cold buyer")}, s.Key, unpaidCredits)
	if s.Must(err); paid.ID != s.Invoice || paid.State != ledger.Paid {
		s.Errorf("the buyer had the invoice %s, and now has %+v", s.Invoice, paid)
	}
	check, err := c.Check(s.Context(), subnettest.Key("cold market"))
	if s.Must(err); len(check.Problems) > 0 || check.OnChain < chain.TAO {
		s.Errorf("the ledger's check gives %+v", check)
	}
}

func (s *stored) playsOn() {
	s.Round()
	for _, slug := range catalogue.Slugs() {
		signed := func(number uint64) (*round.Round, string) {
			data, err := s.Get(fmt.Sprintf("/challenges/%s/v1/rounds/%d", slug, number))
			s.Must(err)
			r, document, err := round.Open(data)
			s.Must(err)
			return r, document.Digest()
		}
		_, last := signed(s.Rounds)
		if next, _ := signed(s.Rounds + 1); next.Previous != last || len(next.Entries) == 0 {
			s.Errorf("%s goes on with %+v", slug, next)
		}
	}
	weights := s.Weights(s.Validators[0])
	if slices.ContainsFunc(s.Paid, func(name string) bool { return weights[subnettest.Key(name).ID().String()] == 0 }) {
		s.Errorf("%q were paid, and the weights are now %v", s.Paid, weights)
	}
}

func unpack(t *testing.T, file string) string {
	f, err := os.Open(file)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	plain, _ := zstd.NewReader(f) // it has no options to refuse
	defer plain.Close()
	dir, archive := t.TempDir(), tar.NewReader(plain)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return dir
		} else if err != nil {
			t.Fatal(err)
		}
		path := filepath.Join(dir, header.Name)
		data, err := io.ReadAll(archive)
		if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}
