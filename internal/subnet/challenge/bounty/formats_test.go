package bounty_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/bounty"
	"skillforest/internal/subnet/challenge/bounty/desk"
	"skillforest/internal/subnet/notice"
	"skillforest/internal/subnet/practice"
	"skillforest/internal/subnet/reward"
)

func fixture(t testing.TB, name string) []byte {
	data, err := os.ReadFile("testdata/" + name)
	must(t, err)
	return data
}

// The key is part of the format: were it derived another way, no sealed work would open.
func TestFormat1(t *testing.T) {
	s, err := notice.Open(fixture(t, "notice-v1.json"))
	must(t, err)
	n, err := bounty.Read(s)
	must(t, err)
	key := bounty.KeyOf(ownerKey, 1, "essay")
	if n.Briefs[0].Key != key.Public || n.Briefs[0].Deadline != 2000 || n.Awards[0].Weight != 500_000 || n.Awards[0].Until != 9000 {
		t.Errorf("the notice reads %+v", n)
	}
	sealed, err := bounty.ReadSealed(fixture(t, "sealed-v1.zip"))
	must(t, err)
	if w, err := sealed.Open(key); err != nil || string(w.Files["essay.md"]) != "Moss." {
		t.Errorf("the work reads %v, %v", w, err)
	}
	_, err = sealed.Open(bounty.KeyOf(ownerKey, 1, "poem"))
	refused(t, err, "not sealed to")
}

func TestWrittenFilesOfFormat1(t *testing.T) {
	read := func(format string) (bounty.Brief, bounty.Cover, error, error) {
		path := filepath.Join(t.TempDir(), "brief.toml")
		must(t, os.WriteFile(path, []byte(format+"project_id = 'essay'\ntitle = 'Moss'\ndeadline_block = 2000\nstatus = 'paused'\n"), 0o600))
		b, badBrief := desk.ReadBrief(path)
		c, badCover := bounty.CoverOf(bounty.NewWork(map[string][]byte{bounty.CoverFile: []byte(format + "name = 'Lichen'\n[metadata]\nwords = '40'\n")}))
		return b, c, badBrief, badCover
	}
	if b, c, badBrief, badCover := read("format = 1\n"); b.ID != "essay" || b.Deadline != 2000 || b.Status != bounty.Paused || c.Metadata["words"] != "40" || badBrief != nil || badCover != nil {
		t.Errorf("they read %+v (%v) and %+v (%v)", b, badBrief, c, badCover)
	}
	_, _, badBrief, badCover := read("format = 2\nnovelty = 1\n")
	refused(t, badBrief, "upgrade")
	refused(t, badCover, "upgrade")
}

func TestWhatIsRefused(t *testing.T) {
	s, err := notice.Open(fixture(t, "notice-v1.json"))
	must(t, err)
	for want, change := range map[string]func(n *bounty.Notice){
		"project_id":     func(n *bounty.Notice) { n.Briefs[0].ID = ".." },
		"https://":       func(n *bounty.Notice) { n.Briefs[0].AssetsURL = "javascript:alert(1)" },
		"two briefs":     func(n *bounty.Notice) { n.Briefs = append(n.Briefs, n.Briefs[0]) },
		"two awards":     func(n *bounty.Notice) { n.Awards = append(n.Awards, n.Awards[0]) },
		"up to 1":        func(n *bounty.Notice) { n.Awards[0].Weight = -1 },
		"is over":        func(n *bounty.Notice) { n.Briefs[0].Goals = strings.Repeat("x", 1<<14) },
		"not in the not": func(n *bounty.Notice) { n.Briefs = nil },
		"upgrade":        func(n *bounty.Notice) { n.Format++ },
	} {
		n, err := bounty.Read(s)
		must(t, err)
		change(&n)
		refused(t, bounty.New().(challenge.Reader).CheckNotice(world.JSON(n)), want)
	}

	plain, err := work("essay.md", "Moss.").Pack()
	must(t, err)
	_, err = bounty.New().Admit(plain)
	refused(t, err, "must be sealed")
	if e, err := practice.Admit(bounty.New(), work("essay.md", "Moss.")); err != nil || !e.Private {
		t.Errorf("at home the work is admitted as %+v, %v", e.Package, err)
	}
	_, err = bounty.CoverOf(work(bounty.CoverFile, `github_url = "https://github.com/a/b"`))
	refused(t, err, "commit_sha")
}

// The quotas that are not the book's are a seat's fault.
func TestSizeAndStake(t *testing.T) {
	s, err := notice.Open(fixture(t, "notice-v1.json"))
	must(t, err)
	key := bounty.KeyOf(ownerKey, 1, "essay").Public
	for want, c := range map[string]struct {
		label  bounty.Label
		text   string
		tokens uint64
	}{
		"":                                    {bounty.Label{Netuid: 1, Brief: "essay", Key: key}, "Moss.", 5},
		"its hotkey has a stake of under 5":   {bounty.Label{Netuid: 1, Brief: "essay", Key: key}, "Moss.", 4},
		"it is over 1024 bytes":               {bounty.Label{Netuid: 1, Brief: "essay", Key: key}, string(fixture(t, "sealed-v1.zip")) + string(s.Body), 5},
		"the owner has no such brief":         {bounty.Label{Netuid: 2, Brief: "essay", Key: key}, "Moss.", 5},
		"it is not sealed to the brief's key": {bounty.Label{Netuid: 1, Brief: "essay", Key: bounty.KeyOf(ownerKey, 1, "poem").Public}, "Moss.", 5},
	} {
		c.label.Format, c.label.Hotkey = bounty.Format, ownerKey.ID()
		sealed, err := c.label.Seal(work("essay.md", c.text), [32]byte{})
		must(t, err)
		hotkey := c.label.Hotkey.String()
		job := challenge.Job{
			Notice: s, Seats: []reward.Seat{{ID: "e", Tasks: 1}}, Entries: map[string]reward.Entry{"e": {Hotkey: hotkey}}, Tokens: map[string]uint64{hotkey: c.tokens},
			Package: func(string) ([]byte, error) { return sealed.Pack() },
		}
		job.Settings = map[string]any{"max_bytes": 1024, "min_stake": 5}
		m, err := bounty.New().Measure(t.Context(), challenge.Machine{}, job)
		if must(t, err); m.Results["e"].Fault != want {
			t.Errorf("the fault is %q, want %q", m.Results["e"].Fault, want)
		}
		advice := bounty.New().(challenge.Adviser).Advise(challenge.Prospect{Terms: job.Terms, Tokens: c.tokens, Get: func(string) ([]byte, error) { return []byte("{}"), nil }})
		if len(advice) > 0 != strings.Contains(want, "stake") {
			t.Errorf("with a stake of %d, submit says %q", c.tokens, advice)
		}
	}
}

func FuzzPackagesAndNotices(f *testing.F) {
	sealed, key := fixture(f, "sealed-v1.zip"), bounty.KeyOf(ownerKey, 1, "essay")
	s, err := notice.Open(fixture(f, "notice-v1.json"))
	must(f, err)
	f.Add(sealed, []byte(s.Body))
	f.Fuzz(func(t *testing.T, data, body []byte) {
		if p, err := bounty.ReadSealed(data); err == nil {
			if w, err := p.Open(key); err == nil && !bytes.Equal(w.Files["essay.md"], []byte("Moss.")) {
				t.Error("a changed package opens as other work")
			}
		}
		if n, err := bounty.Read(&notice.Signed{Notice: notice.Notice{Body: body}}); err == nil {
			must(t, bounty.New().(challenge.Reader).CheckNotice(world.JSON(n)))
		}
	})
}
