package bounty_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/challenge/bounty"
	"skillforest/internal/subnet/challenge/bounty/desk"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/miner"
	"skillforest/internal/subnet/notice"
	"skillforest/internal/subnet/owner"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/signed"
	"skillforest/internal/subnet/subnettest"
	"skillforest/internal/subnet/validator"
)

var ownerKey = subnettest.Key(subnettest.Owner)

// roundTime is a round of the test's chain, by the usual time of a block.
const roundTime = subnettest.RoundBlocks * 12 * time.Second

func essay(topic string) string {
	var text strings.Builder
	for i := range 30 {
		fmt.Fprintf(&text, "Point %d on %s.\n", i, topic)
	}
	return text.String()
}

func work(file, text string) *submission.Submission {
	return bounty.NewWork(map[string][]byte{file: []byte(text)})
}

func refused(t *testing.T, err error, want string) {
	if t.Helper(); err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want an error with %q", err, want)
	}
}

type subnet struct{ *subnettest.Subnet }

func newSubnet(t *testing.T, validators int) subnet {
	return subnet{subnettest.New(t, subnettest.Options{Validators: validators, Rules: func(r *rules.Rules) {
		terms := subnettest.Terms(bounty.Slug, 100)
		terms.Settings["entries_per_hotkey"], terms.Settings["entries_per_coldkey"] = 1, 1
		r.Challenges[bounty.Slug] = terms
	}})}
}

func (s subnet) desk() *desk.Desk {
	s.Helper()
	d, err := desk.OnChain(s.Context(), s.Miner())
	s.Must(err)
	return d
}

func (s subnet) publish(d *desk.Desk, id string, deadline uint64) bounty.Brief {
	s.Helper()
	b, _, err := d.Publish(s.Context(), ownerKey, bounty.Brief{ID: id, Title: "Write about it", Deadline: deadline}, time.Now())
	s.Must(err)
	return b
}

func (s subnet) enter(name, brief string, w *submission.Submission) miner.Receipt {
	s.Helper()
	s.Tick()
	r, err := s.Miner().Submit(s.Context(), miner.Request{Hotkey: subnettest.Key(name), Challenge: bounty.Slug, Brief: brief, Submission: w, Patience: time.Second})
	s.Must(err)
	return r
}

// warnings are those of a submit that commits nothing.
func (s subnet) warnings(name, brief string) (all string) {
	s.Helper()
	m := s.Miner()
	m.Report = func(step miner.Step, text string) {
		if step == miner.Warning {
			all += text
		}
	}
	_, err := m.Submit(s.Context(), miner.Request{Hotkey: subnettest.Key(name), Challenge: bounty.Slug, Brief: brief, Submission: work("new", "new"), DryRun: true})
	s.Must(err)
	return all
}

// force enters a package with none of submit's checks.
func (s subnet) force(name string, p *submission.Submission) (miner.Receipt, error) {
	s.Helper()
	hotkey := subnettest.Key(name)
	r := miner.Receipt{Challenge: bounty.Slug, ID: commitment.EntryID(subnettest.Netuid, bounty.Slug, hotkey.ID(), p.Digest)}
	_, err := commitment.Update(s.Context(), s.Chain, hotkey, subnettest.Netuid, func(c *commitment.Commitment) {
		c.SetEntry(commitment.Entry{Challenge: bounty.Slug, ID: r.ID})
	})
	s.Must(err)
	data, err := p.Pack()
	s.Must(err)
	s.Tick()
	_, err = s.Client.Upload(s.Context(), remote.Validator{Address: s.Validators[0].Config.Address}, hotkey, subnettest.Netuid, bounty.Slug, data)
	return r, err
}

func (s subnet) notes(want map[*miner.Receipt]string) {
	s.Helper()
	for r, text := range want {
		if got := s.Status(*r).Note; !strings.Contains(got, text) {
			s.Errorf("entry %.8s has the note %q, want %q", r.ID, got, text)
		}
	}
}

func (s subnet) pays(want map[string]float64) {
	s.Helper()
	for i, v := range s.Validators {
		got := s.Weights(v)
		for name, share := range want {
			if len(got) != len(want) || math.Abs(got[name]-share) > 0.001 {
				s.Fatalf("validator %d sets %v, want %v", i, got, want)
			}
		}
	}
}

func (s subnet) ask(name string, r miner.Receipt) error {
	request, err := signed.Sign(subnettest.Key(name), bounty.RequestDomain, bounty.Request{Entry: r.ID.String(), At: time.Now()})
	s.Must(err)
	_, err = s.Client.Send(s.Context(), http.MethodPost, s.Validators[0].Config.Address+"/challenges/bounty/v1/sealed", request.JSON(), 1<<20)
	return err
}

func TestFromSubmitToWeights(t *testing.T) {
	s, ctx := newSubnet(t, 2), t.Context()
	for _, name := range []string{"good", "better", "copier", "thief", "late", "spammer"} {
		s.Register(name, name)
	}
	s.Register("spammer 2", "spammer")
	d := s.desk()
	d.Hosts = d.Hosts[1:] // the first must get the notice from its peer
	brief := s.publish(d, "essay", 1990)
	if brief.Deadline != 2000 {
		t.Fatalf("the deadline is block %d, and not the next close", brief.Deadline)
	}

	goodWork := work("essay.md", essay("moss"))
	good, better := s.enter("good", "", goodWork), s.enter("better", "essay", work("essay.md", essay("ferns")))
	if again := s.enter("good", "essay", goodWork); !again.Resumed || again.ID != good.ID {
		t.Fatal("the same work gave another entry")
	}
	copied := s.enter("copier", "essay", work("mine.txt", strings.ToUpper(essay("moss"))+"And a line of my own.\n"))
	spam, moreSpam := s.enter("spammer", "essay", work("a", "a")), s.enter("spammer 2", "essay", work("b", "b"))

	// The thief has the good miner's package. It is refused as it is, and admitted under a new label.
	secret, err := miner.SealingSecret(subnettest.Key("good"))
	s.Must(err)
	label := bounty.Label{Format: bounty.Format, Netuid: subnettest.Netuid, Brief: "essay", Hotkey: subnettest.Key("good").ID(), Key: brief.Key}
	loot, err := label.Seal(goodWork, secret)
	if s.Must(err); loot.Digest != good.Package.Digest {
		t.Fatal("that is not the good miner's package")
	}
	_, err = s.force("thief", loot)
	refused(t, err, "bound to the hotkey")
	label.Hotkey = subnettest.Key("thief").ID()
	stolen, err := s.force("thief", submission.NewBundle(loot.Kind, map[string][]byte{"label.json": world.JSON(label), "work.box": loot.Files["work.box"]}))
	s.Must(err)

	s.Round()
	s.notes(map[*miner.Receipt]string{&good: "sealed until", &spam: "sealed until", &moreSpam: "coldkey has used its quota"})
	for name, want := range map[string]string{"good": "hotkey has used its quota", "spammer 2": "coldkey has used its quota", "late": ""} {
		if got := s.warnings(name, "essay"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("submit warns %s of %q, want %q", name, got, want)
		}
	}
	refused(t, s.ask(subnettest.Owner, good), "sealed until")
	_, err = s.Client.Signed(ownerKey, s.Validators[0].Hotkey.ID()).Get(ctx, s.Validators[0].Config.Address+"/v1/packages/bounty/"+good.ID.String(), 1<<20)
	refused(t, err, "only after its deadline")
	_, _, err = s.desk().Award(ctx, ownerKey, good.ID.String(), score.One, roundTime, "")
	refused(t, err, "is open until")

	// A hotkey goes on to another brief, and keeps its place in the first.
	s.publish(s.desk(), "poem", 9000)
	poem, secondSpam := s.enter("good", "poem", work("poem.md", "Moss.")), s.enter("spammer", "essay", work("c", "c"))
	s.Round()
	s.notes(map[*miner.Receipt]string{&good: "in time", &poem: "sealed until", &secondSpam: "hotkey has used its quota"})

	lateWork := work("essay.md", essay("lichen"))
	_, err = s.Submit("late", bounty.Slug, lateWork) // the only open brief is the other
	s.Must(err)
	_, err = s.Miner().Submit(ctx, miner.Request{Hotkey: subnettest.Key("late"), Challenge: bounty.Slug, Brief: "essay", Submission: lateWork})
	refused(t, err, "has passed")
	label.Hotkey = subnettest.Key("late").ID()
	sealedLate, err := label.Seal(lateWork, secret)
	s.Must(err)
	late, err := s.force("late", sealedLate)
	s.Must(err)

	refused(t, s.ask("thief", good), "only for the owner")
	opened, err := s.desk().Open(ctx, ownerKey, "essay", t.TempDir())
	if s.Must(err); len(opened) != 5 {
		t.Fatalf("the owner opened %+v", opened)
	}
	for _, o := range opened {
		if isCopy := o.Copy != nil && o.Copy.Of == good.ID.String(); isCopy != (o.ID == copied.ID.String()) || strings.Contains(o.Trouble, "stolen") != (o.ID == stolen.ID.String()) {
			t.Errorf("the owner is shown %+v", o)
		}
	}
	if text, _ := os.ReadFile(filepath.Join(opened[0].Dir, "essay.md")); string(text) != essay("moss") {
		t.Errorf("the first entry reads %q", text)
	}

	_, _, err = s.desk().Award(ctx, ownerKey, better.ID.String()[:8], score.One/2, 10*roundTime, "the best")
	s.Must(err)
	_, _, err = s.desk().Award(ctx, ownerKey, good.ID.String(), score.One*6/10, roundTime, "")
	refused(t, err, "leave 0.5")
	_, _, err = s.desk().Award(ctx, ownerKey, good.ID.String(), score.One/5, roundTime, "")
	s.Must(err)

	// Nor can the owner, past the desk's checks, reopen the brief for a friend.
	d = s.desk()
	_, last, err := s.Miner().Notice(ctx, s.view(), bounty.Slug)
	s.Must(err)
	d.Briefs[0].Deadline = 9000
	d.Awards = append(d.Awards, bounty.Award{Brief: "essay", Entry: late.ID, Hotkey: label.Hotkey, Weight: score.One / 10, Until: 9000})
	_, err = owner.Owner{Chain: s.Chain, Hotkey: ownerKey, Client: s.Client}.Post(ctx, d.Noticeboard, last, d.Notice)
	s.Must(err)

	// The thief signs an award of its own, sends it, and announces it.
	d.Awards = []bounty.Award{{Brief: "essay", Entry: stolen.ID, Hotkey: subnettest.Key("thief").ID(), Weight: score.One, Until: 9000}}
	forged, err := notice.Sign(subnettest.Key("thief"), notice.Notice{Netuid: subnettest.Netuid, Challenge: bounty.Slug, Body: world.JSON(d.Notice)})
	s.Must(err)
	_, err = s.Client.Send(ctx, http.MethodPut, d.Hosts[0].Address+"/v1/notices", forged.Document.JSON(), 1000)
	refused(t, err, "the owner's hotkey")
	_, err = commitment.Update(ctx, s.Chain, subnettest.Key("thief"), subnettest.Netuid, func(c *commitment.Commitment) { s.Must(c.SetNotice(bounty.Slug, forged.Digest())) })
	s.Must(err)

	s.Round()
	s.pays(map[string]float64{"better": 0.5, "good": 0.2, subnettest.Owner: 0.3})
	s.notes(map[*miner.Receipt]string{&better: "Awarded", &copied: "no award", &late: "after the deadline"})
	_, err = s.Get("/challenges/bounty/v1/packages/" + better.ID.String())
	refused(t, err, "never public")
	data, err := s.Get("/challenges/bounty/v1/awards?project_id=essay")
	s.Must(err)
	var public bounty.Overview
	if s.Must(json.Unmarshal(data, &public)); len(public.Awards) != 3 || public.Awards[0].Paid != score.One/2 || public.Awards[2].Paid != 0 {
		t.Errorf("the awards are served as %s", data)
	}

	s.Round()
	s.pays(map[string]float64{"better": 0.5, subnettest.Owner: 0.5})
	s.notes(map[*miner.Receipt]string{&good: "expired"})
	_, _, err = s.desk().Revoke(ctx, ownerKey, better.ID.String())
	s.Must(err)
	s.Round()
	s.pays(map[string]float64{subnettest.Owner: 1})
}

func (s subnet) view() miner.View {
	view, err := s.Miner().Look(s.Context())
	s.Must(err)
	return view
}

func TestARoundWaitsForItsNotice(t *testing.T) {
	s, ctx := newSubnet(t, 1), t.Context()
	v := s.Validators[0]
	unsent, err := notice.Sign(ownerKey, notice.Notice{Netuid: subnettest.Netuid, Challenge: bounty.Slug, Body: world.JSON(bounty.Notice{Format: bounty.Format})})
	s.Must(err)
	_, err = commitment.Update(ctx, s.Chain, ownerKey, subnettest.Netuid, func(c *commitment.Commitment) { s.Must(c.SetNotice(bounty.Slug, unsent.Digest())) })
	s.Must(err)
	s.Round()
	if _, err := s.Get("/challenges/bounty/v1/rounds/1"); err == nil || v.Health().Waiting["play bounty"] == "" {
		t.Fatalf("the round did not wait: %+v", v.Health())
	}
	_, err = s.Client.Send(ctx, http.MethodPut, v.Config.Address+"/challenges/bounty/v1/notices", unsent.Document.JSON(), 1000)
	s.Must(err)
	s.Tick()
	if data, err := s.Get("/challenges/bounty/v1/rounds/1"); err != nil || !strings.Contains(string(data), unsent.Digest()) {
		t.Fatalf("the round does not name its notice: %s, %v", data, err)
	}

	backup := filepath.Join(t.TempDir(), "backup")
	s.Must(validator.Backup(ctx, v.Config.Data, backup))
	if kept, _ := os.ReadDir(filepath.Join(backup, "challenges", bounty.Slug, round.NoticesDir)); len(kept) != 1 {
		t.Errorf("the backup has %d notices", len(kept))
	}
}

func TestTheOwnerRestartsAfterALostNotice(t *testing.T) {
	s, ctx := newSubnet(t, 1), t.Context()
	s.publish(s.desk(), "essay", 9000)
	s.Register("good", "good")
	good, earlier := s.enter("good", "", work("a", "a")), s.desk().Digest
	_, err := s.desk().Restart(ctx, ownerKey, "")
	refused(t, err, "no notice is lost")

	announce := func(c *commitment.Commitment) { s.Must(c.SetNotice(bounty.Slug, strings.Repeat("1", 64))) }
	_, err = commitment.Update(ctx, s.Chain, ownerKey, subnettest.Netuid, announce)
	s.Must(err)
	s.Round()
	d, err := desk.OnChain(ctx, s.Miner())
	if !errors.Is(err, remote.ErrNoNotice) {
		t.Fatal(err)
	}
	_, err = d.Restart(ctx, subnettest.Key("good"), earlier)
	refused(t, err, "for the owner's")
	_, err = d.Restart(ctx, ownerKey, earlier)
	s.Must(err)
	if s.Tick(); !strings.Contains(s.warnings("good", "essay"), "no round has heard") {
		t.Error("submit does not warn that an entry would be withdrawn")
	}
	s.Round()
	s.notes(map[*miner.Receipt]string{&good: "sealed until"})
}
